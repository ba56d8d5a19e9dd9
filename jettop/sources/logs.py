"""A file or a pipe of tegrastats text or a recording, however it was saved, as a source of samples."""

import codecs
import os
import re
import select
import stat
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from io import BufferedIOBase
from itertools import chain, repeat
from typing import cast

from xopen import xopen

from jettop.model.errors import JettopError
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.sources.recording.reader import RecordingReader, is_recording
from jettop.sources.source import Item, Source, UnreadableLogError, check_columns
from jettop.sources.tegrastats.clock import DEFAULT_PERIOD_S
from jettop.sources.tegrastats.reader import TegrastatsReader

MAX_LINE_BYTES = 2**20
_FIRST_CHUNK = 2**18
_CHUNK = MAX_LINE_BYTES  # no more, so that any longer line spans two and is noticed
_INFLATE_STEP = 2048  # small, as the step in which a cut stream ends is lost
_POLL_S = 0.1
_BACKLOG_BYTES = 4096  # a writer that sent this much at once probably has more, so it is waited for
_LINE_END = re.compile(rb"[\r\n]")
_NULS = re.compile(rb"\0\0+")

MAX_BYTES_BEFORE_A_SAMPLE = 16 * 2**20  # keeps a wrong file cheap to refuse
_MOST_SINGLE_SAMPLES = 32
_LONG_BACKLOG_BYTES = 2**20  # takes longer to parse row by row than NumPy takes to import


class ChunkReader:
    """An open file or pipe, read as chunks of whole lines. If `live`, a chunk ends where a pipe pauses."""

    def __init__(self, fd: int, stopping: threading.Event, *, live: bool) -> None:
        self._file = open(fd, "rb")  # noqa: SIM115
        self._stopping = stopping
        self.is_file = stat.S_ISREG(os.fstat(fd).st_mode)
        self._live = live and not self.is_file
        self.bytes_read = 0
        self.ends_early = False  # a compressed stream was cut

    def close(self) -> None:
        self._file.close()

    @property
    def progress(self) -> float | None:
        size = os.fstat(self._file.fileno()).st_size if self.is_file else 0
        return min(1.0, self._file.tell() / size) if size else None

    def chunks(self, follow: str | None = None) -> Iterator[bytes]:
        """`follow` is the file's path: wait at its end, and start again if it is emptied or replaced."""
        while self._wait():
            yield from _whole_lines(_as_utf8(self._pieces(follow)))
            if follow is None or not self._replaced(follow):
                return
            self._file.close()
            self._file = open(follow, "rb")  # noqa: SIM115

    def _pieces(self, follow: str | None) -> Iterator[bytes]:
        stream = self._decompressed()
        plain = stream is self._file
        for size in chain([_FIRST_CHUNK], repeat(_CHUNK)):
            if not plain:
                piece, paused = self._inflate(stream, size), False
            else:
                piece, paused = self._read_pipe(size) if self._live else (stream.read(size), False)
            self.bytes_read += len(piece)
            if piece:
                yield piece
            elif follow and plain and self.is_file and not self._replaced(follow):
                paused = True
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

    def _replaced(self, path: str) -> bool:
        with suppress(OSError):  # in the middle of a rotation there is no file
            now = os.stat(path)
            return self.is_file and (
                not os.path.samestat(now, os.fstat(self._file.fileno())) or now.st_size < self._file.tell()
            )
        return False


def _as_utf8(pieces: Iterable[bytes]) -> Iterator[bytes]:
    decoder, started = None, False
    for piece in pieces:
        if piece and not started:
            started, piece = True, piece.removeprefix(codecs.BOM_UTF8)
            if piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                decoder = codecs.getincrementaldecoder("utf-16")("replace")
        yield decoder.decode(piece).encode() if decoder else piece


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        if not piece:
            yield piece
            continue
        if b"\0" in piece:  # a power cut can leave more of them than a line may hold
            piece = _NULS.sub(b"\0", piece)
        line_end = _LINE_END.search(piece)
        if len(rest) + (line_end.start() if line_end else len(piece)) > MAX_LINE_BYTES:
            raise UnreadableLogError(f"has a line of over {MAX_LINE_BYTES >> 20} MiB, so it is not a log")
        end = max(map(piece.rfind, (b"\n", b"\r", b"\0"))) + 1
        if end:
            yield rest + memoryview(piece)[:end]
        rest = piece[end:] if end else rest + piece
    if rest:
        yield rest


class _TextSource(Source[Item]):
    """Reads blocks of raw rows from a descriptor, which it takes over.

    If `live`, rows are handed on whenever a pipe pauses, and NumPy is imported only for a long backlog
    after the first rows. `follow` is the path of a file that may grow.
    """

    def __init__(
        self, fd: int, name: str, interval_s: float | None, *, live: bool, follow: str | None = None
    ) -> None:
        super().__init__("file", name, interval_s or DEFAULT_PERIOD_S)
        self._input = ChunkReader(fd, self.stopping, live=live)
        self._live = live
        self._follow = follow
        self._backlog_bytes = 0  # read since the input last paused
        self._tegrastats = TegrastatsReader(interval_s)
        self._recording: RecordingReader | None = None
        self._head = b""
        self._rows = 0
        self._names: set[str] = set()
        self.progress = self._input.progress

    @property
    def ends_early(self) -> bool:
        """It is compressed, and the end of the stream is missing."""
        return self._input.ends_early

    def blocks(self) -> Generator[Timeline, None, None]:
        try:
            with closing(self._input):
                yield from self._checked(self._unchecked())
        except UnreadableLogError as error:
            raise JettopError(f"{self.name} {error}") from None
        except OSError as error:  # as from a failing SD card
            raise JettopError(f"cannot read {self.name}: {error.strerror or error}") from None

    def _unchecked(self) -> Iterator[Timeline]:
        paused_at = time.monotonic()
        for lines in self._input.chunks(self._follow):
            self.progress = self._input.progress
            self._backlog_bytes = self._backlog_bytes + len(lines) if lines else 0
            if lines:
                yield self._read(lines)
            elif self._tegrastats.holds_rows:
                paused_at, before = time.monotonic(), paused_at
                yield self._tegrastats.flush(paused_at - before)
            elif not self._rows:
                self.trouble = "no samples yet"
        self.progress = 1.0
        yield self._recording.finish() if self._recording else self._tegrastats.flush()

    def _read(self, lines: bytes) -> Timeline:
        if not self._head.strip():
            self._head = lines[:4096]
            self._recording = RecordingReader(self.name) if is_recording(lines) else None
        if self._recording:
            return self._recording.read(lines)
        is_behind = self._rows > 0 and self._backlog_bytes > _LONG_BACKLOG_BYTES
        return self._tegrastats.read(lines, bulk=is_behind or not self._live)

    def _checked(self, blocks: Iterator[Timeline]) -> Iterator[Timeline]:
        skipped = 0
        for block in blocks:
            skipped += block.skipped_lines
            if len(block):
                self._note(block)
                block.skipped_lines, skipped = skipped, 0
                yield block
            elif block.endings:
                yield block
            elif self._input.bytes_read > MAX_BYTES_BEFORE_A_SAMPLE and not self._has_samples:
                where = f" in its first {MAX_BYTES_BEFORE_A_SAMPLE >> 20} MiB"
                raise UnreadableLogError(self._why_empty(where))
        if not self._rows and not self.stopping.is_set():
            raise UnreadableLogError(self._why_empty())
        yield from _count_of(skipped)

    @property
    def _has_samples(self) -> bool:
        return bool(self._rows) or self._tegrastats.holds_rows

    def _note(self, block: Timeline) -> None:
        self._names.update(block.columns)
        check_columns(self._names)
        self._rows += len(block)
        self.trouble = None
        if not self._recording:
            self.interval_s = self._tegrastats.period_s
        elif len(block) > 1:
            self.interval_s = block.time_s[-1] - block.time_s[-2] or self.interval_s

    def _why_empty(self, where: str = "") -> str:
        if self._recording:
            return "is a recording with no samples in it"
        if not self._head.strip():
            return "is cut short before its first sample" if self.ends_early else "is empty"
        if self._head.startswith(b"PK\3\4"):
            return "is a zip archive; unzip it, and name the log inside"
        if b"\0" in self._head:
            return "is a binary file, not a tegrastats log or a recording"
        return f"has no samples{where}: tegrastats lines hold 'RAM used/totalMB' and then 'CPU [...]'"


class LogSource(_TextSource[Timeline]):
    """A tegrastats log or a recording, as blocks of rows."""

    def produce(self) -> Generator[Timeline, None, None]:
        return self.blocks()


class PipeSource(_TextSource[Sample | Timeline]):
    """Live text: a sample for each line as it arrives, and blocks for a backlog."""

    def __init__(self, fd: int, interval_s: float | None) -> None:
        super().__init__(os.dup(fd), "standard input", interval_s, live=True)
        self.kind = "pipe"

    def produce(self) -> Generator[Sample | Timeline, None, None]:
        with closing(self.blocks()) as blocks:
            for block in blocks:
                if len(block) > _MOST_SINGLE_SAMPLES or block.endings:
                    yield block
                else:
                    yield from block
                    yield from _count_of(block.skipped_lines)


def _count_of(skipped_lines: int) -> Iterator[Timeline]:
    """A block without rows, to carry a count that no other can."""
    if skipped_lines:
        block = Timeline()
        block.skipped_lines = skipped_lines
        yield block
