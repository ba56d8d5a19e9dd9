"""A board's files as the readers see them, whether from this machine, a capture or a remote shell.

Paths are absolute, as the board sees them. A pattern is a path with the shell's `*` and `[…]`.
Files are read in batches, since over ssh each request is a round trip.
"""

import errno
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

MAX_FILE_BYTES = 16 * 2**20  # the package database, at a few MiB, is the largest that we read

_NUMBER = re.compile(r"-?\d{1,20}(\.\d{1,20})?", re.ASCII)

_WILDCARD = re.compile(r"\*|\[(?:0-9|[0-9a-z]+)\]")
_DIGITS = re.compile(r"\d+")

POWERED = frozenset({"no", "active", "on", "1"})  # in is_railgated, runtime_status and gpu_powered_on


class Failure(NamedTuple):
    """The reason why a file that exists gave no text."""

    code: str  # the name of an errno, such as EAGAIN, or STUCK


DENIED = Failure("EACCES")
STUCK = Failure("STUCK")

Text = str | Failure


def decode(content: bytes) -> str:
    """The text without the newline, or the device tree's NUL, that ends a value."""
    return content.strip(b" \t\r\n\0").decode(errors="replace")


def failure_of(error: OSError) -> Failure | None:
    """None where there is no such file."""
    if isinstance(error, FileNotFoundError | NotADirectoryError | IsADirectoryError):
        return None
    if isinstance(error, PermissionError):
        return DENIED
    return Failure(errno.errorcode.get(error.errno or errno.EIO, "EIO"))


def to_number(text: Text | None) -> float | None:
    return float(text) if isinstance(text, str) and _NUMBER.fullmatch(text) else None


class Texts(dict[str, Text]):
    """The contents of some files, by path. A file that does not exist has no key."""

    def text(self, *paths: str) -> str:
        """The first of these files' texts that is not empty."""
        for path in paths:
            if isinstance(text := self.get(path), str) and text:
                return text
        return ""

    def number(self, path: str) -> float | None:
        return to_number(self.get(path))

    def matching(self, *patterns: str) -> list[str]:
        """The paths that fit each pattern in turn, zone 2 before zone 10, failed reads included."""
        found = []
        for pattern in patterns:
            if is_wild(pattern):
                tail = re.split(r"[*?\]]", pattern)[-1]  # rules out most paths, for far less than a match
                found += in_natural_order(filter(matcher(pattern), [path for path in self if tail in path]))
            elif pattern in self:
                found.append(pattern)
        return found

    def readable(self, *patterns: str) -> dict[str, str]:
        return {path: text for path in self.matching(*patterns) if isinstance(text := self[path], str)}


def is_wild(pattern: str) -> bool:
    return _WILDCARD.search(pattern) is not None


@lru_cache(maxsize=1024)
def matcher(pattern: str) -> Callable[[str], object]:
    """A test of whether a path fits the pattern. Slashes are counted, as fnmatch's `*` would cross one."""
    if not (wild := _WILDCARD.search(pattern)):
        return pattern.__eq__
    # Compiling whole paths would take longer than all the reading before the first sample.
    at, slashes = wild.start(), pattern.count("/")
    fixed, rest = pattern[:at], pattern[at:]
    return lambda path: path.startswith(fixed) and path.count("/") == slashes and fnmatchcase(path[at:], rest)


def in_natural_order(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: _DIGITS.sub(lambda digits: digits[0].zfill(8), path))


class Plan(NamedTuple):
    """The files to read for each frame. It changes only when the board does."""

    paths: tuple[str, ...]  # read for every frame
    checks: tuple[str, ...] = ()  # patterns, expanded and read for the checks, every few seconds
    load: str | None = None  # the GPU's load, read several times a frame while it is not 0
    # Set where the GPU may rail-gate. While it reads POWERED, each read of `load` keeps an idle GPU awake.
    power: str | None = None


class Frame(NamedTuple):
    """The contents of a plan's files at one moment."""

    texts: Texts
    loads: Sequence[tuple[float, str]] = ()  # (seconds that it stands for, text) for each read of the load
    checked: Texts | None = None  # in the frames in which the plan's checks were read


class Files(ABC):
    """Access to a board's files, paced into frames. A file that blocks reads as STUCK."""

    @abstractmethod
    def fetch(self, patterns: Iterable[str]) -> Texts:
        """Read now, from any thread. Raises JettopError if the board cannot be reached."""

    @abstractmethod
    def find(self, patterns: Iterable[str]) -> list[str]:
        """The paths that exist, without reading them. Otherwise like `fetch`."""

    def largest_processes(self, count: int) -> Callable[[], list[str] | None]:
        """Starts a scan. The call gives /proc/PID/status of those with the most RAM, or None until then."""
        return list

    @abstractmethod
    def next_frame(self, plan: Plan) -> Frame | None:
        """Block until a frame is due: the first almost at once, then one an interval.

        The plan is the same object from call to call until it changes. Returns None once closed.
        """

    @abstractmethod
    def close(self) -> None:
        """Safe from any thread, and more than once. Ends the wait in `next_frame`."""
