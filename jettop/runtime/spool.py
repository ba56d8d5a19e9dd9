"""Keeps the samples of a run in a temporary file, so that memory stays flat however long it lasts."""

import os
import tempfile
import weakref

from jettop.model.errors import JettopError
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.sources.recording.reader import RecordingReader
from jettop.sources.recording.recorder import Encoder

_CHUNK_BYTES = 2**20
_ON_DISK = "/var/tmp"  # /tmp may be RAM


class Spool:
    """A recording in a file that has no name, and so is gone however the program ends."""

    def __init__(self, most_bytes: float) -> None:
        folder = _ON_DISK if not os.environ.get("TMPDIR") and os.access(_ON_DISK, os.W_OK) else None
        with tempfile.TemporaryFile(dir=folder) as file:  # a file object would warn if it were open at exit
            self._descriptor, self._encoder = os.dup(file.fileno()), Encoder()
        self.size, self._most_bytes = 0, most_bytes
        self.close = weakref.finalize(self, os.close, self._descriptor)
        self.close.atexit = False  # a program may ask for its summary as it exits

    def write(self, sample: Sample) -> None:
        if self.size >= self._most_bytes:
            raise JettopError(f"its samples reached the limit of {self._most_bytes / 2**20:g} MiB")
        self.size += os.write(self._descriptor, self._encoder.encode(sample))

    def read(self, size: int) -> Timeline:
        """What it held at that `size`. Another thread may go on writing."""
        timeline, reader, rest = Timeline(), RecordingReader("the run's samples"), b""
        for start in range(0, size, _CHUNK_BYTES):
            chunk = os.pread(self._descriptor, min(_CHUNK_BYTES, size - start), start)
            lines, newline, rest = (rest + chunk).rpartition(b"\n")
            timeline.extend(reader.read(lines + newline))
        return timeline
