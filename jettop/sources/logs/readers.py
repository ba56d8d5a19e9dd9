"""The kinds of log, each behind the same few methods, and how to tell them apart."""

from collections.abc import Sequence
from typing import Protocol

from jettop.model.timeline import Timeline
from jettop.sources.logs.jtop.header import has_header
from jettop.sources.recording.reader import RecordingReader, is_recording
from jettop.sources.tegrastats.clock import DEFAULT_PERIOD_S
from jettop.sources.tegrastats.grammar import may_hold_samples
from jettop.sources.tegrastats.reader import TegrastatsReader


class Reader(Protocol):
    """Turns the lines of one kind of log into timed rows."""

    @property
    def period_s(self) -> float:
        """The usual time between rows."""

    @property
    def holds_rows(self) -> bool:
        """Some rows wait for what follows them, or for `flush`."""

    @property
    def needs_interval(self) -> bool:
        """Some row so far has had no time of its own."""

    @property
    def notes(self) -> Sequence[str]:
        """Sentences on what it could not read, or had to assume."""

    def read(self, lines: bytes, *, bulk: bool = False) -> Timeline:
        """Takes whole lines; only the last of a file may lack its newline. `bulk` allows NumPy."""

    def flush(self, waited_s: float | None = None) -> Timeline:
        """The rows held back. If they came live, `waited_s` is the time since those before."""

    def why_empty(self, where: str) -> str:
        """Says that there are no samples `where`, in a sentence that starts with the log's name."""


def is_log(head: bytes) -> bool:
    return is_recording(head) or may_hold_samples(head) or has_header(head)


def reader_for(lines: bytes, current: Reader, name: str, interval_s: float | None) -> Reader:
    """The reader for a log that has had no samples yet, and goes on with these lines."""
    if is_recording(lines):
        return current if isinstance(current, Recording) else Recording(name)
    if may_hold_samples(lines):
        return current if isinstance(current, Tegrastats) else Tegrastats(interval_s)
    if has_header(lines):
        from jettop.sources.logs.jtop.reader import JtopReader

        return JtopReader(interval_s)
    return current


class Tegrastats(TegrastatsReader):
    """tegrastats' text. It is also the reader of a log until that shows its kind."""

    notes: Sequence[str] = ()
    _head = b""

    def read(self, lines: bytes, *, bulk: bool = False) -> Timeline:
        self._head = self._head or lines[:4096].strip()
        return super().read(lines, bulk=bulk)

    def why_empty(self, where: str) -> str:
        if not self._head:
            return "is empty"
        if self._head.startswith(b"PK\3\4"):
            return "is a zip archive or a workbook; unzip it, or save it as CSV"
        if b"\0" in self._head:
            return "is a binary file, not a tegrastats log, a recording or jtop's CSV"
        return (
            f"has no samples{where}. jettop reads:\n"
            "  tegrastats lines, which hold 'RAM used/totalMB' and then 'CPU [...]'\n"
            "  its own recordings\n"
            "  jtop's CSV, headed as jtop spells it (time, GPU, Power TOT), but no other table"
        )


class Recording:
    """A recording, whose rows bring their own times and so never wait."""

    holds_rows = needs_interval = False
    notes: Sequence[str] = ()

    def __init__(self, name: str) -> None:
        self._reader = RecordingReader(name)
        self.period_s = DEFAULT_PERIOD_S

    def read(self, lines: bytes, *, bulk: bool = False) -> Timeline:
        block = self._reader.read(lines)
        if len(block) > 1:
            self.period_s = block.time_s[-1] - block.time_s[-2] or self.period_s
        return block

    def flush(self, waited_s: float | None = None) -> Timeline:
        return self._reader.finish()

    def why_empty(self, where: str) -> str:
        return f"is a recording with no samples{where or ' in it'}"
