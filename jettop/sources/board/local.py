"""The files of this machine, or of a folder that stands for its root."""

import errno
import fcntl
import fnmatch
import heapq
import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from jettop.sources.board.files import (
    MAX_FILE_BYTES,
    POWERED,
    Files,
    Frame,
    Plan,
    Text,
    Texts,
    decode,
    failure_of,
    is_wild,
)
from jettop.sources.board.pacing import FIRST_FRAME_S, RESTING_LOAD, ROUND_S, FrameSchedule, LoadSchedule
from jettop.sources.board.stuck import Pace, ReadWatchdog, Steps

_WILD_PART = re.compile(r"(/[^/*[]*[*[][^/]*)")
_KERNEL_FOLDERS = ("/sys/", "/proc/")
_LOAD_SLOT_S = 0.1
_MAX_LINKS = 40
_ONE_VALUE = 64  # bytes; most files hold a number, and a small buffer is much cheaper
_CHUNK = 16384
_DESCRIPTORS = 256  # more than a board's frame keeps open
_SHORT = 1024  # a read that gives less has reached the end, which saves another call into the driver


class OpenFile:
    """An open descriptor. It closes when the last reference goes, so never under a blocked thread."""

    __slots__ = ("_descriptor", "_is_long", "is_replaceable", "is_spent")

    def __init__(self, descriptor: int, is_replaceable: bool) -> None:
        self._descriptor = descriptor
        self.is_replaceable = is_replaceable
        self._is_long = False
        self.is_spent = False  # it cannot seek, as most of debugfs cannot, and so gives its text only once

    def read(self) -> str:
        try:
            if not self._is_long and len(content := os.pread(self._descriptor, _ONE_VALUE, 0)) < _ONE_VALUE:
                return decode(content)
        except OSError as error:
            if error.errno != errno.ESPIPE:
                raise
            return self._read_once()
        self._is_long = True
        content = chunk = os.pread(self._descriptor, _CHUNK, 0)
        while len(chunk) >= _SHORT:
            chunk = os.pread(self._descriptor, max(_CHUNK, len(content)), len(content))
            content = _within_limit(content + chunk)
        return decode(content)

    def read_at(self, moments: list[float], sleep_until: Callable[[float], bool], into: list[bytes]) -> None:
        """One value at each moment, until a read fails. Every call in this loop runs on cold caches."""
        with suppress(OSError):
            for moment in moments:
                if sleep_until(moment):
                    into.append(os.pread(self._descriptor, _ONE_VALUE, 0))

    def _read_once(self) -> str:
        self.is_spent, content = True, b""
        while chunk := os.read(self._descriptor, max(_SHORT, len(content))):
            content = _within_limit(content + chunk)
        return decode(content)

    def is_unlinked(self) -> bool:
        """Removed or replaced."""
        return not os.fstat(self._descriptor).st_nlink

    def __del__(self, close: Callable[[int], None] = os.close) -> None:  # `os` may be gone at exit
        close(self._descriptor)


class FileTree:
    """The files under a root, with links resolved inside it. It caches paths, so use one for each batch."""

    def __init__(self, root: str) -> None:
        self._root = root.rstrip("/")
        self._resolved = {"": ""}

    def open(self, path: str) -> OpenFile:
        return OpenFile(os.open(self._locate(path), os.O_RDONLY | os.O_NOCTTY), self.is_replaceable(path))

    def is_replaceable(self, path: str) -> bool:
        """Whether another file can take the path while the old one still reads. The kernel's fail to."""
        return bool(self._root) or not path.startswith(_KERNEL_FOLDERS)

    def read(self, path: str) -> Text | None:
        try:
            return self.open(path).read()
        except OSError as error:
            return failure_of(error)

    def identify(self, path: str) -> tuple[int, int] | None:
        """The file's device and inode, if there is such a file. Asking does not call its driver."""
        try:
            status = os.stat(self._locate(path))
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def expand(self, patterns: Iterable[str]) -> list[str]:
        """The paths that may match. Only the parts with a wildcard are known to exist."""
        names_in, found = cache(self._names_in), []
        for pattern in patterns:
            paths = [""]
            for part in _WILD_PART.split(pattern):
                if is_wild(part):
                    shape = part[1:]
                    paths = [f"{at}/{name}" for at in paths for name in fnmatch.filter(names_in(at), shape)]
                else:
                    paths = [at + part for at in paths]
            found += paths
        return list(dict.fromkeys(found))

    def _names_in(self, folder: str) -> list[str]:
        try:
            return os.listdir(self._locate(folder) or "/")
        except OSError:
            return []

    def _locate(self, path: str) -> str:
        return self._root + self._resolve(path) if self._root else path

    def _resolve(self, path: str, depth: int = 0) -> str:
        if (known := self._resolved.get(path)) is not None:
            return known
        if depth > _MAX_LINKS:
            raise OSError(errno.ELOOP, "too many links")
        folder, _, name = path.rpartition("/")
        folder = self._resolve(folder, depth)
        if name in ("", ".", ".."):
            resolved = folder.rpartition("/")[0] if name == ".." else folder
        elif target := self._link(f"{folder}/{name}"):
            resolved = self._resolve(target if target[0] == "/" else f"{folder}/{target}", depth + 1)
        else:
            resolved = f"{folder}/{name}"
        self._resolved[path] = resolved
        return resolved

    def _link(self, path: str) -> str | None:
        try:
            return os.readlink(self._root + path)
        except OSError as error:
            if error.errno == errno.EINVAL:
                return None
            raise


class LocalFiles(Files):
    """The files under a local root. Those of a plan stay open if they can: opening costs ten reads."""

    def __init__(self, root: Path, interval_s: float, first_s: float = FIRST_FRAME_S) -> None:
        _grow_descriptor_table()
        self._root = str(root.absolute())
        self._watchdog = ReadWatchdog()
        self._frames = FrameSchedule(interval_s, first_s)
        self._loads = LoadSchedule(_LOAD_SLOT_S)
        self._plan: Plan | None = None
        self._tree = FileTree(self._root)
        self._kept: dict[str, OpenFile] = {}
        self._opened: set[str] = set()
        self._unopenable: dict[str, Text | None] = {}  # tried again with the checks
        self._checked: Texts | None = None  # set once a frame goes on to its checks

    def fetch(self, patterns: Iterable[str]) -> Texts:
        tree, texts = FileTree(self._root), Texts()
        self._watchdog.run(_into(texts, tree.expand(patterns)), tree.read, tree.identify)
        return texts

    def find(self, patterns: Iterable[str]) -> list[str]:
        tree = FileTree(self._root)
        return list(filter(tree.identify, tree.expand(patterns)))

    def largest_processes(self, count: int) -> Callable[[], list[str]]:
        """`statm` is the cheapest file with a size. It never blocks, and so is read without the watchdog."""
        pages, folder = [], f"{self._root.rstrip('/')}/proc"
        with suppress(OSError):
            for pid in filter(str.isdigit, os.listdir(folder)):
                try:
                    descriptor = os.open(f"{folder}/{pid}/statm", os.O_RDONLY | os.O_NONBLOCK)
                    try:
                        pages.append((int(os.read(descriptor, _ONE_VALUE).split()[1]), pid))
                    finally:
                        os.close(descriptor)
                except (OSError, ValueError, IndexError):  # it may end at any moment
                    continue
        texts = self.fetch(f"/proc/{pid}/status" for _, pid in heapq.nlargest(count, pages))
        return lambda: [text for text in texts.values() if isinstance(text, str)]

    def next_frame(self, plan: Plan) -> Frame | None:
        if plan is not self._plan:
            self._plan, self._kept = plan, {}
            self._unopenable.clear()
        self._tree = FileTree(self._root)
        self._checked = None
        texts, loads = Texts(), list[tuple[float, str]]()
        pace = Pace(partial(self._frames.sleep_until, self._frames.read_by), partial(self._rest, plan))
        self._watchdog.run(self._gather(plan, texts, loads), self._read_kept, self._tree.identify, pace)
        if self._frames.closed.is_set():
            self._kept = {}
            return None
        return Frame(texts, loads, self._checked)

    def close(self) -> None:
        self._frames.closed.set()
        self._watchdog.close()
        self._kept = {}

    def _gather(self, plan: Plan, texts: Texts, loads: list[tuple[float, str]]) -> Steps:
        frames, schedule = self._frames, self._loads
        while plan.load and schedule.due < frames.due and not frames.closed.is_set():
            yield from self._round(plan.load, min(frames.due, schedule.due + ROUND_S), loads)
        if not frames.sleep_until(frames.due):
            return
        yield from _into(texts, plan.paths)
        if plan.power and texts.get(plan.power) not in POWERED:
            schedule.note_gated()
        if plan.load and not loads:
            if plan.power and schedule.rests_at(time.monotonic()):
                loads.append(RESTING_LOAD)
            else:
                yield from self._round(plan.load, frames.due, loads)
        if frames.advance():
            self._unopenable.clear()
            self._checked = Texts()
            yield from _into(self._checked, self._tree.expand(plan.checks))
            for gone in self._kept.keys() - {plan.load, *plan.paths, *self._checked}:
                self._kept.pop(gone, None)

    def _rest(self, plan: Plan) -> None:
        self._frames.sleep_until(min(self._frames.due, self._loads.due) if plan.load else self._frames.due)

    def _round(self, path: str, ends_at: float, loads: list[tuple[float, str]]) -> Steps:
        """The first read opens the file if need be. The rest are one step, to keep their wake-ups short."""
        reads, contents = self._loads.round(ends_at), list[bytes]()
        first, *later = (moment for moment, _ in reads)
        if self._frames.sleep_until(first):
            text = yield path
            if later and (file := self._kept.get(path)):
                yield path, lambda _: file.read_at(later, self._frames.sleep_until, contents)
            loads += self._loads.note(reads, [text, *map(decode, contents)])

    def _read_kept(self, path: str) -> Text | None:
        if self._checked is not None and self._tree.is_replaceable(path):
            return self._tree.read(path)  # a link may have been changed
        file = self._kept.get(path)
        try:
            if file is None or (file.is_replaceable and file.is_unlinked()):
                if path in self._unopenable:
                    return self._unopenable[path]
                file = self._kept[path] = self._tree.open(path)
                self._opened.add(path)
            text = file.read()
            if file.is_spent:
                self._kept.pop(path, None)
            return text
        except OSError as error:
            self._kept.pop(path, None)  # its device may have been removed and added again
            failure = failure_of(error)
            if path not in self._opened:
                self._unopenable[path] = failure
            return failure


def _grow_descriptor_table() -> None:
    """Once a process has a second thread, the kernel takes about 10 ms over each doubling of the table."""
    with suppress(OSError), open(os.devnull, "rb") as any_file:
        os.close(fcntl.fcntl(any_file, fcntl.F_DUPFD_CLOEXEC, _DESCRIPTORS - 1))


def _within_limit(content: bytes) -> bytes:
    if len(content) > MAX_FILE_BYTES:
        raise OSError(errno.EFBIG, "too large")
    return content


def _into(texts: Texts, paths: Iterable[str]) -> Steps:
    for path in paths:
        if (text := (yield path)) is not None:
            texts[path] = text
