"""The folder in which workloads leave their reports. docs/reference/workloads.md defines its rules.

Anyone may have put anything in it. Readers hold a shared lock on the folder, so that a workload that ends
can tell whether its last report is still wanted.
"""

from __future__ import annotations

import fcntl
import os
import re
import stat
import time
from contextlib import suppress
from typing import NamedTuple

FOLDER_VARIABLE = "JETTOP_RUN_DIR"
RUN_VARIABLE = "JETTOP_RUN_ID"  # set by `jettop run`, which knows its command's reports by it
DEFAULT_FOLDER = "/dev/shm"
PREFIX, SUFFIX = "jettop-", ".json"
MAX_BYTES = 4096
MAX_TEXT = 64  # characters of a name or a phase that are shown
SHORTEST_SPAN_S = 0.2  # a rate over less would mistake a burst of counts for speed
LINGER_S = 15.0  # how long the last report of a workload waits for readers

_ROOM_TO_GROW = 32  # a file that grows can be read half-written


class ReportFile(NamedTuple):
    """A report as it was found in the folder."""

    name: str
    owner: str
    content: bytes
    age_s: float  # since it was written, by the clock of the board that holds it
    unlocked: bool = False  # it is known that no process holds a lock on it


def run_folder() -> str:
    return os.path.abspath(os.environ.get(FOLDER_VARIABLE) or DEFAULT_FOLDER)


def read_files(folder: str, youngest_s: float, oldest_s: float) -> list[ReportFile]:
    """The small regular files with a report's name and an age in that range. Owners are user numbers."""
    files = []
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(PREFIX) and name.endswith(SUFFIX):
                with suppress(OSError):
                    status = os.lstat(f"{folder}/{name}")
                    age_s = time.time() - status.st_mtime
                    is_small = stat.S_ISREG(status.st_mode) and status.st_size <= MAX_BYTES
                    if is_small and youngest_s <= age_s <= oldest_s:
                        files.append(_read(folder, name))
    return files


def _read(folder: str, name: str) -> ReportFile:
    # The flags matter if the name has been swapped for a link or a pipe since it was looked at.
    descriptor = os.open(f"{folder}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        unlocked, content = _is_unlocked(descriptor), b""
        for _ in range(4):  # a file that is rewritten in place is whole once two reads agree
            status = os.fstat(descriptor)
            content, before = os.pread(descriptor, MAX_BYTES + 1, 0), content
            if content == before:
                break
        return ReportFile(name, str(status.st_uid), content, time.time() - status.st_mtime, unlocked)
    finally:
        os.close(descriptor)


def _is_unlocked(descriptor: int) -> bool:
    """An empty file is about to be locked by its writer, and must be left free for that."""
    return bool(os.fstat(descriptor).st_size) and _lock(descriptor, fcntl.LOCK_SH)


def watch(folder: str) -> int | None:
    """Tells writers that someone is reading, until the descriptor is closed. None if that failed."""
    return _locked_folder(folder, fcntl.LOCK_SH)


def is_watched(folder: str) -> bool:
    descriptor = _locked_folder(folder, fcntl.LOCK_EX)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None


def sweep(folder: str, ended_prefix: str | None = None) -> None:
    """Removes the reports that no reader needs. Those named with `ended_prefix` are known to be finished."""
    watched = is_watched(folder)
    for file in read_files(folder, LINGER_S if watched else -LINGER_S, float("inf")):
        import json  # a reader is spared its memory until there is something to remove

        # It may be no report at all, or another user's.
        with suppress(ValueError, RecursionError, KeyError, TypeError, OSError):
            report = json.loads(file.content)
            ended = file.age_s > LINGER_S or (ended_prefix and file.name.startswith(ended_prefix))
            if report["items"] >= 0 and (
                report.get("done") or (file.unlocked if report.get("locked") else ended)
            ):
                os.unlink(f"{folder}/{file.name}")


class ReportWriter:
    """One workload's file, locked for as long as its process lives. A failure costs only the report."""

    def __init__(self) -> None:
        self.folder = run_folder()
        run = os.environ.get(RUN_VARIABLE, "")
        tag = f"{run}-" if re.fullmatch(r"\w{1,32}", run) else ""
        self._path = f"{self.folder}/{PREFIX}{tag}{os.urandom(8).hex()}{SUFFIX}"
        self._descriptor, self._inode, self._size = -1, (0, 0), 0

    def write(self, content: bytes) -> None:
        if len(content) > self._size:
            self._size = len(content) + _ROOM_TO_GROW
        with suppress(OSError):
            if not self._links():
                self._create()
            os.pwrite(self._descriptor, content.ljust(self._size), 0)

    def close(self) -> None:
        if self._links() is not None:
            os.close(self._descriptor)
        self._descriptor = -1

    def _links(self) -> int | None:
        """None if the descriptor is no longer ours: the program may close it, and reuse its number."""
        try:
            status = os.fstat(self._descriptor)
        except OSError:
            return None
        return status.st_nlink if (status.st_dev, status.st_ino) == self._inode else None

    def _create(self) -> None:
        self.close()
        os.makedirs(self.folder, exist_ok=True)
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        status = os.fstat(self._descriptor)
        self._inode = status.st_dev, status.st_ino
        os.fchmod(self._descriptor, 0o644)
        _lock(self._descriptor, fcntl.LOCK_EX)


def _locked_folder(folder: str, kind: int) -> int | None:
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return None
    if _lock(descriptor, kind):
        return descriptor
    os.close(descriptor)
    return None


def _lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
