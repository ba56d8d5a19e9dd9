"""Captures: a board's files as one text file. Users keep them, so every release must read version 1.

    # jettop capture 1
    /sys/class/thermal/thermal_zone0/temp = 47250
    /sys/class/thermal/thermal_zone1/temp ! EAGAIN
    /proc/meminfo =
    | MemTotal: 7802816 kB
    | MemFree: 5210044 kB

A path that is given twice was read twice: the first read here gives the first text, and all others the last.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from jettop import __version__
from jettop.model.errors import JettopError
from jettop.sources.board.files import (
    Failure,
    Files,
    Frame,
    Plan,
    Text,
    Texts,
    decode,
    in_natural_order,
    matcher,
)
from jettop.sources.board.pacing import FrameSchedule
from jettop.sources.board.readers import boot, cpu, fans, gpu, identity, power_mode
from jettop.sources.board.source import CONTAINER_MARKS, CUDA_FILES, LIBRARIES, BoardSource

VERSION = 1
MAX_BYTES = 2**20  # a board comes to about 50 kB, and its seconds beside tegrastats to 150 kB
MADE_BY = f"Made by jettop {__version__}. Read it with: jettop --root FILE"

Entry = tuple[str, Text]

_HEADING = re.compile(rb"(?:\xef\xbb\xbf)?\s*# jettop capture (\d{1,9})\s")
_ENTRY = re.compile(rb"(/\S+) (?:=(?: (.*))?|! (\w+))")
_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")
_UNSAFE_IN_TEXT = re.compile(rb"[^ -~]|\\| $")
_UNSAFE_IN_PATH = re.compile(rb"[^!-~]|\\")


def render(entries: Iterable[Entry], comment: str) -> str:
    lines = [f"# jettop capture {VERSION}", f"# {comment}"]
    for path, text in entries:
        name = _escaped(path, _UNSAFE_IN_PATH)
        if isinstance(text, Failure):
            lines.append(f"{name} ! {text.code}")
        elif "\n" in text:
            lines += [f"{name} =", *(f"| {_escaped(line)}".rstrip() for line in text.split("\n"))]
        else:
            lines.append(f"{name} = {_escaped(text)}".rstrip())
    return "\n".join(lines) + "\n"


def load(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    heading = _HEADING.match(content)
    if heading is None:
        raise JettopError(
            f"{path} is not a capture from 'jettop doctor --capture'; for a log, use 'jettop replay'"
        )
    if int(heading[1]) > VERSION:
        raise JettopError(f"{path} is a capture of version {int(heading[1])}; upgrade jettop to read it")
    if len(content) > MAX_BYTES:
        raise JettopError(f"{path} is over {MAX_BYTES >> 20} MiB, which no capture is; make it again")
    return [
        (name, body if isinstance(body, Failure) else decode(_unescaped(b"\n".join(body))))
        for name, body in _parse(content.removeprefix(b"\xef\xbb\xbf"), path)
    ]


class CaptureFiles(Files):
    """The files of a capture, served as a board that never changes."""

    def __init__(self, entries: list[Entry], interval_s: float) -> None:
        self.entries = entries
        self._last = dict(entries)
        self._unread = dict(reversed(entries))
        self._frames = FrameSchedule(interval_s, first_s=0.0)

    def fetch(self, patterns: Iterable[str]) -> Texts:
        return self._read(self.find(patterns))

    def find(self, patterns: Iterable[str]) -> list[str]:
        found = (path for pattern in patterns for path in filter(matcher(pattern), self._last))
        return list(dict.fromkeys(found))

    def next_frame(self, plan: Plan) -> Frame | None:
        if not self._frames.sleep_until(self._frames.due):
            return None
        self._frames.advance()
        load = self._last.get(plan.load or "")
        return Frame(self._read(plan.paths), [(1.0, load)] if isinstance(load, str) else [])

    def close(self) -> None:
        self._frames.closed.set()

    def _read(self, paths: Iterable[str]) -> Texts:
        return Texts({path: self._unread.pop(path, self._last[path]) for path in paths if path in self._last})


def _parse(content: bytes, source: Path) -> list[tuple[str, list[bytes] | Failure]]:
    entries: list[tuple[str, list[bytes] | Failure]] = []
    for number, line in enumerate(map(bytes.strip, content.splitlines()), 1):
        if line.startswith(b"|") and entries and isinstance(body := entries[-1][1], list):
            body.append(line[1:].removeprefix(b" "))
        elif entry := _ENTRY.fullmatch(line):
            name = _unescaped(entry[1]).decode(errors="replace")
            entries.append((name, Failure(entry[3].decode()) if entry[3] else [entry[2] or b""]))
        elif line and not line.startswith(b"#"):
            raise JettopError(f"{source}, line {number}: expected 'PATH = TEXT', 'PATH ! ERROR' or '| TEXT'")
    return entries


def _escaped(text: str, unsafe: re.Pattern[bytes] = _UNSAFE_IN_TEXT) -> str:
    return unsafe.sub(lambda byte: rb"\x%02x" % ord(byte[0]), text.encode(errors="replace")).decode()


def _unescaped(content: bytes) -> bytes:
    return _ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), content)


def entries_of(source: BoardSource, earlier_stat: Text | None) -> list[Entry]:
    """The files that the readers use, fit to share.

    CPU load needs two reads of /proc/stat, so `earlier_stat` is kept as the first.
    """
    files = source.files
    texts = power_mode.as_default_config(source.decoder.read_everything()) | files.fetch(CUDA_FILES)
    texts |= dict.fromkeys(files.find([*LIBRARIES.values(), *CONTAINER_MARKS]), "")
    entries: list[Entry] = []
    for path, text in shareable(texts):
        entries += shareable({path: earlier_stat}) if path == cpu.STAT and earlier_stat else []
        entries.append((path, text))
    return entries


def shareable(texts: Mapping[str, Text]) -> list[Entry]:
    """These files, less whatever could tell whose board it is."""
    paths = in_natural_order(texts.keys() - {*identity.HOSTNAMES, boot.BOOT_ID})
    return [(path, _scrubbed(path, texts[path])) for path in paths]


def _scrubbed(path: str, text: Text) -> Text:
    return _SCRUBBERS[path](text) if isinstance(text, str) and path in _SCRUBBERS else text


def _lines_like(pattern: str) -> Callable[[str], str]:
    start = re.compile(rf"^[ \t]*(?:{pattern})", re.M)
    return lambda text: "\n".join(map(str.rstrip, start.findall(text)))


def _core_package(packages: str) -> str:
    package = identity.CORE_PACKAGE.search(packages)
    return f"Package: nvidia-l4t-core\nVersion: {package[1]}" if package else ""


# People write in these files, or name things in them, so only the parts that jettop decodes are kept.
_SCRUBBERS: dict[str, Callable[[str], str]] = {
    identity.RELEASE: _lines_like(r"#? *R\d+ \(release\), REVISION: [\d.]+"),
    identity.BOOT_CONTROL: _lines_like(r"TNSPEC \d{4}-\w*-\d{4}-"),
    identity.KERNEL: _lines_like(r"[\d.]+(?:-\d+)?(?:-rt\d*)?(?:-tegra)?"),
    identity.PACKAGES: _core_package,
    power_mode.CONFIG: _lines_like(r"<[^#\n]*|\w+[ \t]+\w+[ \t]+-?\d\w*"),
    fans.CONFIG: _lines_like(r"FAN_(?:DEFAULT_)?PROFILE[ \t]+\w+"),
    cpu.STAT: _lines_like(r"cpu.*"),
    boot.VMSTAT: _lines_like(r"oom_kill \d+"),
    gpu.CLIENTS: lambda table: gpu.CLIENT_ROW.sub(r"\1 process \3 \4K", table),
}
