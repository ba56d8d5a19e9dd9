"""A log as a source of samples: its files, through its reader, within the limits."""

import os
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from jettop.model.errors import JettopError
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.model.units import counted
from jettop.sources.logs.files import LogFiles, name_of, open_file
from jettop.sources.logs.limits import MAX_BYTES_BEFORE_A_SAMPLE, Limits
from jettop.sources.logs.readers import Reader, Tegrastats, reader_for
from jettop.sources.logs.rotated import count_missing
from jettop.sources.source import Item, Source, UnreadableLogError
from jettop.sources.tegrastats.clock import DEFAULT_PERIOD_S

_OWN_TIMES = "--interval is not used, since this log has times of its own."
_MOST_SINGLE_SAMPLES = 32
_LONG_BACKLOG_BYTES = 2**20  # takes longer to parse row by row than NumPy takes to import


class _TextSource(Source[Item]):
    """Reads blocks of raw rows from some files. `fd` is the first, already open, and is taken over.

    If `live`, rows are handed on whenever a pipe pauses, and NumPy is imported only for a long backlog
    after the first rows. A log that is followed has no end, and so its caller must drop old rows.
    """

    def __init__(
        self, fd: int, paths: Sequence[str], interval_s: float | None, *, live: bool, follow: bool
    ) -> None:
        super().__init__("file", name_of(paths), interval_s or DEFAULT_PERIOD_S)
        self._files = LogFiles(fd, paths, self.stopping, live=live, follow=follow)
        self._missing_files = count_missing(paths)
        self._limits = Limits(endless=follow)
        self._live = live
        self._given_interval_s = interval_s
        self._reader: Reader = Tegrastats(interval_s)
        self._gave_rows = False
        self.progress = self._files.progress

    @property
    def ends_early(self) -> bool:
        """It is compressed, and the end of the stream is missing."""
        return self._files.ends_early

    @property
    def notes(self) -> list[str]:
        missing = f"The log lacks {counted(self._missing_files, 'numbered file')} between its first and last."
        is_unused = bool(self._given_interval_s) and not self._reader.needs_interval
        return [*self._reader.notes, *[missing] * bool(self._missing_files), *[_OWN_TIMES] * is_unused]

    def blocks(self) -> Generator[Timeline, None, None]:
        try:
            with closing(self._files):
                yield from self._checked(self._unchecked())
        except UnreadableLogError as error:
            raise JettopError(f"{self.name} {error}") from None
        except OSError as error:  # as from a failing SD card
            raise JettopError(f"cannot read {self.name}: {error.strerror or error}") from None

    def _unchecked(self) -> Iterator[Timeline]:
        paused_at = time.monotonic()
        backlog_bytes = 0  # read since the input last paused
        for lines in self._files.chunks():
            self.progress = self._files.progress
            backlog_bytes = backlog_bytes + len(lines) if lines else 0
            if lines:
                self._limits.count_text(lines, self._files.bytes_read)
                if not self._has_samples:
                    self._reader = reader_for(lines, self._reader, self.name, self._given_interval_s)
                is_behind = self._gave_rows and backlog_bytes > _LONG_BACKLOG_BYTES
                began_s = time.thread_time()
                block = self._reader.read(lines, bulk=is_behind or not self._live)
                self._limits.count_cpu(time.thread_time() - began_s, self._files.stored_bytes_read)
                yield block
            elif self._reader.holds_rows:
                paused_at, before = time.monotonic(), paused_at
                yield self._reader.flush(paused_at - before)
            elif not self._gave_rows:
                self.trouble = "no samples yet"
        self.progress = 1.0
        yield self._reader.flush()

    def _checked(self, blocks: Iterator[Timeline]) -> Iterator[Timeline]:
        skipped = 0
        for block in blocks:
            skipped += block.skipped_lines
            if len(block):
                self._limits.count_rows(block)
                self._gave_rows, self.trouble, self.interval_s = True, None, self._reader.period_s
                block.skipped_lines, skipped = skipped, 0
                yield block
            elif block.endings:
                yield block
            elif self._files.bytes_read > MAX_BYTES_BEFORE_A_SAMPLE and not self._has_samples:
                where = f" in its first {MAX_BYTES_BEFORE_A_SAMPLE >> 20} MiB"
                raise UnreadableLogError(self._reader.why_empty(where))
        if not self._gave_rows and not self.stopping.is_set():
            cut = "is cut short before its first sample"
            raise UnreadableLogError(cut if self.ends_early else self._reader.why_empty(""))
        yield from _count_of(skipped)

    @property
    def _has_samples(self) -> bool:
        return self._gave_rows or self._reader.holds_rows


class LogSource(_TextSource[Timeline]):
    """A log of any kind, as blocks of rows. Several paths are a recorder's files, in order."""

    def __init__(self, paths: Sequence[str], interval_s: float | None, *, live: bool, follow: bool) -> None:
        super().__init__(open_file(paths[0]), paths, interval_s, live=live, follow=follow)

    def produce(self) -> Generator[Timeline, None, None]:
        return self.blocks()


class PipeSource(_TextSource[Sample | Timeline]):
    """Live text: a sample for each line as it arrives, and blocks for a backlog."""

    def __init__(self, fd: int, interval_s: float | None) -> None:
        super().__init__(os.dup(fd), ["-"], interval_s, live=True, follow=True)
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
