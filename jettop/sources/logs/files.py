"""The files of one log, read one after another."""

import os
import stat
import threading
from collections.abc import Generator, Sequence
from contextlib import closing, suppress

from jettop.model.errors import JettopError
from jettop.sources.logs import rotated
from jettop.sources.logs.chunks import ChunkReader


def open_file(path: str) -> int:
    """A descriptor. `-` is standard input."""
    try:
        fd = os.dup(0) if path == "-" else os.open(path, os.O_RDONLY)
    except OSError as error:
        raise JettopError(f"cannot read {name_of([path])}: {error.strerror}") from None
    if stat.S_ISDIR(os.fstat(fd).st_mode):
        os.close(fd)
        raise JettopError(f"{name_of([path])} is a folder; name a log in it, or all of them with /*")
    return fd


def name_of(paths: Sequence[str]) -> str:
    """What outputs call the log. They are UTF-8, which a file's name need not be."""
    name = "standard input" if paths[0] == "-" else rotated.name_of(paths)
    return os.fsencode(name).decode(errors="replace")


class LogFiles:
    """Gives the chunks of each file in turn. `fd` is the first, already open, and is taken over.

    To `follow` is to wait at the end of the last, until it grows, is replaced or has a successor.
    """

    def __init__(
        self, fd: int, paths: Sequence[str], stopping: threading.Event, *, live: bool, follow: bool
    ) -> None:
        self._paths = list(paths)
        self._place = 0
        self._stopping, self._live = stopping, live
        self._follow = follow and paths[0] != "-"
        self._file = ChunkReader(fd, stopping, live=live)
        self.progress = self._file.progress
        self.bytes_read = self.stored_bytes_read = 0
        self.ends_early = False  # a compressed stream was cut

    def close(self) -> None:
        self._file.close()

    def chunks(self) -> Generator[bytes, None, None]:
        while True:
            earlier_bytes, earlier_stored_bytes = self.bytes_read, self.stored_bytes_read
            with closing(self._file) as file:
                for chunk in file.chunks(lambda: self._follow and not self._has_next()):
                    self.bytes_read = earlier_bytes + file.bytes_read
                    self.stored_bytes_read = earlier_stored_bytes + file.stored_bytes_read
                    if (share := file.progress) is not None:
                        self.progress = (self._place + share) / len(self._paths)
                    yield chunk
                self.ends_early |= file.ends_early
                if self._stopping.is_set() or not (self._has_next() and self._open_next()):
                    return

    def _has_next(self) -> bool:
        path = self._paths[-1]
        if self._follow and self._place == len(self._paths) - 1:
            self._paths = [path, *([path] if self._file.is_replaced(path) else rotated.after(path))]
            self._place = 0
        return self._place < len(self._paths) - 1

    def _open_next(self) -> bool:
        while self._place < len(self._paths) - 1:
            self._place += 1
            with suppress(FileNotFoundError):  # its recorder has deleted it meanwhile
                fd = os.open(self._paths[self._place], os.O_RDONLY)
                self._file = ChunkReader(fd, self._stopping, live=self._live)
                return True
        return False
