"""Keeps the samples of a run in a temporary file, so that memory stays flat however long it lasts."""

import os
import tempfile
import weakref
from collections.abc import Iterable

from jettop.model.sample import Sample, silence_limit_s
from jettop.model.timeline import Timeline
from jettop.model.work import Work
from jettop.sources.recording.reader import RecordingReader
from jettop.sources.recording.recorder import Encoder

_CHUNK_BYTES = 2**20


class Spool:
    """A recording in a file that has no name, and so is gone however the program ends."""

    def __init__(self) -> None:
        self._file, self._encoder = tempfile.TemporaryFile(buffering=0), Encoder()  # noqa: SIM115
        self.size = 0
        self.close = weakref.finalize(self, self._file.close)
        self.close.atexit = False  # a program may ask for its summary as it exits

    def write(self, sample: Sample) -> None:
        self.size += self._file.write(self._encoder.encode(sample))

    def read(self, size: int) -> Timeline:
        """What it held at that `size`. Another thread may go on writing."""
        timeline, reader, rest = Timeline(), RecordingReader("the run's samples"), b""
        for start in range(0, size, _CHUNK_BYTES):
            chunk = os.pread(self._file.fileno(), min(_CHUNK_BYTES, size - start), start)
            lines, newline, rest = (rest + chunk).rpartition(b"\n")
            timeline.extend(reader.read(lines + newline))
        return timeline


def moved(sample: Sample, time_s: float, interval_s: float) -> Sample:
    """A sample at another time. Readings do not outlast a silence, nor events happen twice."""
    shift_s = time_s - sample.time_s
    readings = {name: value for name, value in sample.items() if name != "overcurrent.new_count"}
    is_fresh = abs(shift_s) <= silence_limit_s(interval_s)
    timestamp = None if sample.timestamp is None else sample.timestamp + shift_s
    return Sample(time_s, readings if is_fresh else {}, timestamp, sample.facts)


def shifted(records: Iterable[Work], by_s: float) -> tuple[Work, ...]:
    return tuple(each._replace(start_s=each.start_s + by_s, end_s=each.end_s + by_s) for each in records)
