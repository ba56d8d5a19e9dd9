"""Finds the numbered files that one `record --max-size` wrote, which together are one log."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from jettop.model.saved_files import COMPRESSED_ENDING
from jettop.sources.logs.chunks import ChunkReader
from jettop.sources.recording.format import TITLE, title
from jettop.sources.source import UnreadableLogError

_NUMBERED = re.compile(r"(.+)\.([0-9]{1,18})(\.[^.]+)?")
_ANY_NUMBER = re.compile(r"\.\*(?=(\.[^.]+)?\Z)")


class Part(NamedTuple):
    """A file with a recorder's kind of name."""

    series: str  # the path that the recorder was given, made absolute
    number: int
    path: str


def group(paths: Iterable[str]) -> list[tuple[str, ...]]:
    """The logs that some paths name, in the order given: a recorder's files, oldest first, or one file.

    Where there is no such file, `robot.jettop` and `robot.*.jettop` stand for all of that recorder's.
    """
    logs: dict[str | int, list[Part]] = {}
    for place, path in enumerate(paths):
        if path != "-" and not os.path.lexists(path):
            parts = _parts_of(_ANY_NUMBER.sub("", path))
        else:
            parts = [part] if (part := _part(path)) and _is_rotated(path) else []
        logs.setdefault(parts[0].series if parts else place, []).extend(parts or [Part("", 0, path)])
    return [_in_order(parts) for parts in logs.values()]


def after(path: str) -> tuple[str, ...]:
    """The files that the recorder of this one went on to."""
    part = _part(path)
    return _in_order(_parts_of(part.series, part.number + 1)) if part else ()


def name_of(paths: Sequence[str]) -> str:
    """`robot.*.jettop` for several files."""
    match = _NUMBERED.fullmatch(COMPRESSED_ENDING.sub("", paths[0]))
    return f"{match[1]}.*{match[3] or ''}" if match and len(paths) > 1 else paths[0]


def count_missing(paths: Sequence[str]) -> int:
    """Of the numbers between the first and the last."""
    numbers = [part.number for part in map(_part, paths) if part]
    return numbers[-1] - numbers[0] + 1 - len(numbers) if numbers else 0


def _part(path: str) -> Part | None:
    folder, name = os.path.split(path)
    match = _NUMBERED.fullmatch(COMPRESSED_ENDING.sub("", name))
    series = match and os.path.abspath(os.path.join(folder, match[1] + (match[3] or "")))
    return Part(series, int(match[2]), path) if match and series else None


def _parts_of(series: str, least: int = 0) -> list[Part]:
    folder, name = os.path.split(series)
    try:
        names = [other for other in os.listdir(folder or ".") if other.startswith(os.path.splitext(name)[0])]
    except OSError:
        return []
    parts = filter(None, (_part(os.path.join(folder, other)) for other in names))
    series = os.path.abspath(series)
    return [
        part for part in parts if part.series == series and part.number >= least and _is_rotated(part.path)
    ]


def _in_order(parts: Iterable[Part]) -> tuple[str, ...]:
    """Of a file and its compressed copy, which may be unfinished, the plain one."""
    paths: dict[int, str] = {}
    for part in sorted(parts, key=lambda part: (part.number, bool(COMPRESSED_ENDING.search(part.path)))):
        paths.setdefault(part.number, part.path)
    return tuple(paths.values())


def _is_rotated(path: str) -> bool:
    """Its title says so, or it has no whole title, as when the power failed just after it was made."""
    with suppress(OSError, UnreadableLogError):
        if os.path.isfile(path):
            with closing(ChunkReader(os.open(path, os.O_RDONLY), threading.Event(), live=False)) as file:
                head = next(file.chunks(), b"")
            said = TITLE.match(head)
            return bool(said and said[2]) or title(rotating=True).startswith(head.rstrip(b"\0"))
    return False
