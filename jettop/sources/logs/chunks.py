"""The bytes of one file or pipe, decompressed and decoded, as chunks of whole lines."""

import codecs
import os
import re
import select
import stat
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BufferedIOBase, BufferedReader, FileIO
from itertools import chain, repeat
from typing import Any, cast

from xopen import xopen

from jettop.model.saved_files import is_utf16
from jettop.sources.logs.limits import MAX_LINE_BYTES
from jettop.sources.source import UnreadableLogError

_FIRST_CHUNK = 2**18
_CHUNK = MAX_LINE_BYTES  # no more, so that any longer line spans two and is noticed
_INFLATE_STEP = 2048  # small, as the step in which a cut stream ends is lost
_POLL_S = 0.1
_BACKLOG_BYTES = 4096  # a writer that sent this much at once probably has more, so it is waited for
_LINE_ENDS = (b"\n", b"\r", b"\0")
_LONG_LINE = b"(too long)\n"
_NULS = re.compile(rb"\0\0+")


class _CountedFile(FileIO):
    """Knows how much has been read from it, which a pipe cannot `tell`."""

    bytes_read = 0

    def readinto(self, buffer: Any, /) -> int:
        count = super().readinto(buffer) or 0
        self.bytes_read += count
        return count


class ChunkReader:
    """An open file or pipe, read as chunks of whole lines. If `live`, a chunk ends where a pipe pauses."""

    def __init__(self, fd: int, stopping: threading.Event, *, live: bool) -> None:
        self._stored = _CountedFile(fd)
        self._file = BufferedReader(self._stored)
        self._stopping = stopping
        self.is_file = stat.S_ISREG(os.fstat(fd).st_mode)
        self._live = live and not self.is_file
        self.bytes_read = 0
        self.ends_early = False  # a compressed stream was cut

    def close(self) -> None:
        self._file.close()

    @property
    def stored_bytes_read(self) -> int:
        """Before they were decompressed."""
        return self._stored.bytes_read

    @property
    def progress(self) -> float | None:
        size = os.fstat(self._file.fileno()).st_size if self.is_file else 0
        return min(1.0, self._file.tell() / size) if size else None

    def chunks(self, may_grow: Callable[[], bool] = bool) -> Iterator[bytes]:
        """An empty chunk is a pause. The end of a plain file is one too, for as long as it `may_grow`."""
        if self._wait():
            yield from _whole_lines(_as_utf8(self._pieces(may_grow)))

    def is_replaced(self, path: str) -> bool:
        """Whether the path now names another file, or this one emptied."""
        with suppress(OSError):  # in the middle of a rotation there is no file
            now = os.stat(path)
            return self.is_file and (
                not os.path.samestat(now, os.fstat(self._file.fileno())) or now.st_size < self._file.tell()
            )
        return False

    def _pieces(self, may_grow: Callable[[], bool]) -> Iterator[bytes]:
        stream = self._decompressed()
        plain = stream is self._file
        growing = plain and self.is_file
        for size in chain([_FIRST_CHUNK], repeat(_CHUNK)):
            if not plain:
                piece, paused = self._inflate(stream, size), False
            else:
                piece, paused = self._read_pipe(size) if self._live else (stream.read(size), False)
            self.bytes_read += len(piece)
            if piece:
                yield piece
            elif growing:  # it is read once more after its writer has moved on, for the last lines
                paused = growing = may_grow()
            else:
                return
            if paused:
                yield b""
                self._wait(_POLL_S)
            if self._stopping.is_set():
                return

    def _decompressed(self) -> BufferedIOBase:
        try:
            return cast(BufferedIOBase, xopen(self._file, "rb", threads=0))
        except ImportError as error:  # as for zstd, whose module is optional
            raise UnreadableLogError(f"cannot be decompressed: {error}") from error

    def _inflate(self, stream: BufferedIOBase, size: int) -> bytes:
        pieces = []
        try:
            while size and not self.ends_early and (piece := stream.read1(min(size, _INFLATE_STEP))):
                pieces.append(piece)
                size -= len(piece)
        except EOFError:
            self.ends_early = True
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has an exception of its own
            raise UnreadableLogError(f"is damaged and cannot be decompressed: {error}") from error
        return b"".join(pieces)

    def _read_pipe(self, size: int) -> tuple[bytes, bool]:
        """What has come, and whether the writer then paused."""
        piece = b""
        while len(piece) < size and (more := self._file.read1(size - len(piece))):
            piece += more
            if not self._readable(_POLL_S if len(piece) >= _BACKLOG_BYTES else 0):
                return piece, True
        return piece, False

    def _wait(self, for_file_s: float = 0) -> bool:
        """Until there may be something to read. False if told to stop."""
        if self.is_file:
            return not self._stopping.wait(for_file_s)
        while not self._stopping.is_set():
            if self._readable(5 * _POLL_S):
                return True
        return False

    def _readable(self, timeout_s: float) -> bool:
        return bool(select.select([self._file], [], [], timeout_s)[0])


def _as_utf8(pieces: Iterable[bytes]) -> Iterator[bytes]:
    decoder, started = None, False
    for piece in pieces:
        if piece and not started:
            started, piece = True, piece.removeprefix(codecs.BOM_UTF8)
            if is_utf16(piece):
                decoder = codecs.getincrementaldecoder("utf-16")("replace")
        yield decoder.decode(piece).encode() if decoder else piece


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """A line that is too long becomes a short one that no reader takes, and so is counted as skipped."""
    rest, skipping = b"", False
    for piece in pieces:
        if not piece:
            yield piece
            continue
        if b"\0" in piece:  # a power cut can leave more of them than a line may hold
            piece = _NULS.sub(b"\0", piece)
        ends = [end for mark in _LINE_ENDS if (end := piece.find(mark)) >= 0]
        first_end = min(ends, default=len(piece))
        if skipping or len(rest) + first_end > MAX_LINE_BYTES:
            yield b"\n" if skipping else _LONG_LINE  # even a blank line lets the limits be checked
            rest, piece, skipping = b"", piece[first_end:], not ends
        end = max(map(piece.rfind, _LINE_ENDS)) + 1
        if end:
            yield rest + memoryview(piece)[:end]
        rest = piece[end:] if end else rest + piece
    if rest:
        yield rest
