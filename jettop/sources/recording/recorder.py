"""Writes samples to a recording: one file that survives a power cut, or numbered ones under a size."""

from __future__ import annotations

import errno
import fcntl
import os
import re
import select
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG

import msgspec

from jettop.model import units
from jettop.model.errors import JettopError, MisuseError
from jettop.model.facts import Facts
from jettop.model.metrics import describe
from jettop.model.newfile import STANDARD_OUTPUT, new_file
from jettop.model.sample import Sample
from jettop.model.saved_files import COMPRESSED_ENDING
from jettop.model.timeline import SIGNIFICANT_DIGITS
from jettop.model.work import Workload
from jettop.sources.recording import writer_id
from jettop.sources.recording.format import (
    CHANGE,
    CLEAN,
    FULL,
    LARGEST_READING,
    ROTATED,
    TITLE,
    WORK,
    Statement,
    seal,
    title,
    work_names,
)

ROWS_PER_FULL_STATEMENT = 300  # the most that one damaged statement can cost
_EPOCH_DRIFT_S = 0.005
# Readings that come from a division or a product have more digits than their sensors.
_DECIMALS = {units.PERCENT: 1, units.MEBIBYTES: 1, units.WATTS: 3}
_NOTHING_NEW = Statement()

SYNC_EVERY_S = 2.0
_END_BYTES = 64  # kept free in each file for its last line
_FILES = 8  # so deleting the oldest costs an eighth of the history
_ROOMY = 64_000  # each file starts with a few kB of names, so a small limit is split in fewer


class Encoder:
    """Turns the samples of one recording, in order, into its lines. With a `writer`, finish with `end`."""

    def __init__(self, writer: str | None = None) -> None:
        self._writer = writer
        self._facts: Facts = {}
        self._workloads: list[Workload] = []
        self._vary: dict[str, None] = {}  # an ordered set
        self._moved: set[str] = set()  # since the last full statement
        self._latest: dict[str, float] = {}
        self._epoch: float | None = None
        self._time_s: float | None = None
        self._previous_s: float | None = None
        self._rows_left = 0
        self._seed = 0

    def encode(self, sample: Sample) -> bytes:
        readings = {
            name: value
            for name, value in sample.readings.items()
            if abs(value) <= LARGEST_READING and not describe(name).metric.derived
        }
        for place, work in enumerate(sample.work):
            figures = round(work.start_s, 4), round(work.end_s, 4), *work.amounts
            readings.update({n: v for n, v in zip(work_names(place), figures, strict=True) if v is not None})
        changed = {name for name, _ in readings.items() ^ self._latest.items()}
        if self._time_s is not None:
            self._moved |= changed
        self._latest = readings
        self._previous_s, self._time_s = self._time_s, round(sample.time_s, 4)
        if not self._rows_left:
            return self.restate(sample)
        return self._amend(sample, changed) + self._row()

    def restate(self, sample: Sample) -> bytes:
        """The sample that was encoded last, as lines that need none before them."""
        self._vary = dict.fromkeys(name for name in self._latest if name in self._moved)
        fixed = {name: value for name, value in self._latest.items() if name not in self._vary}
        self._facts, self._epoch = sample.facts, _epoch(sample)
        self._workloads = [work.workload for work in sample.work]
        self._rows_left, self._seed = ROWS_PER_FULL_STATEMENT, 0
        statement = Statement(
            facts=_fact_changes({}, sample.facts),
            fixed={name: _rounded(name, value) for name, value in fixed.items()},
            vary=list(self._vary),
            epoch=self._epoch,
            after=sample.after,
            previous=self._previous_s,
            work=self._workloads or None,
            writer=self._writer,
        )
        return self._state(FULL, statement) + self._row()

    def end(self, how: str) -> bytes:
        """A full statement, which holds even if a signal kept the line before it from being written."""
        return seal(FULL + msgspec.json.encode(Statement(previous=self._time_s, end=how)), 0)[0]

    def _amend(self, sample: Sample, changed: set[str]) -> bytes:
        if self._rows_left == ROWS_PER_FULL_STATEMENT - 1:  # not reset by `restate`, which may come twice
            self._moved = changed
        statement = Statement(vary=sorted(changed - self._vary.keys()), after=sample.after)
        self._vary.update(dict.fromkeys(statement.vary))
        if sample.facts is not self._facts:
            statement.facts, self._facts = _fact_changes(self._facts, sample.facts), sample.facts
        if (workloads := [work.workload for work in sample.work]) != self._workloads[: len(workloads)]:
            statement.work = self._workloads = workloads
        if not _alike(epoch := _epoch(sample), self._epoch):
            statement.epoch = self._epoch = epoch
        return b"" if statement == _NOTHING_NEW else self._state(CHANGE, statement)

    def _state(self, mark: bytes, statement: Statement) -> bytes:
        line, self._seed = seal(mark + msgspec.json.encode(statement), self._seed)
        return line

    def _row(self) -> bytes:
        self._rows_left -= 1
        latest = self._latest
        cells = (_cell(name, latest[name]) if name in latest else "nan" for name in self._vary)
        return seal(",".join((f"{self._time_s:.15g}", *cells)).encode(), self._seed)[0]


@lru_cache(maxsize=4096)
def _decimals(name: str) -> int | None:
    return _DECIMALS.get(describe(name).metric.unit)


def _cell(name: str, value: float) -> str:
    if name.startswith(WORK):  # counts are exact
        return f"{value:.15g}"
    decimals = _decimals(name)
    return f"{value if decimals is None else round(value, decimals):.{SIGNIFICANT_DIGITS}g}"


def _rounded(name: str, value: float) -> float:
    number = float(_cell(name, value))
    return int(number) if number.is_integer() and abs(number) < 1e9 else number  # 1, not 1.0


def _epoch(sample: Sample) -> float | None:
    return None if sample.timestamp is None else round(sample.timestamp - round(sample.time_s, 4), 4)


def _alike(epoch: float | None, other: float | None) -> bool:
    return epoch is other if epoch is None or other is None else abs(epoch - other) < _EPOCH_DRIFT_S


def _fact_changes(old: Facts, new: Facts) -> dict[str, str | None]:
    changed = {name: text for name, text in new.items() if old.get(name) != text}
    withdrawn = dict.fromkeys(name for name in old if name not in new)
    return {**{name: units.printable(text) for name, text in changed.items()}, **withdrawn}


class Recorder:
    """A recording that is being written. It is created at once, and never over another file.

    Derived metrics are left out. With `max_size`, in bytes, it writes numbered files and deletes its oldest
    to keep them under that.
    """

    def __init__(self, path: str | os.PathLike[str], max_size: int | None = None) -> None:
        path = Path(path)
        if COMPRESSED_ENDING.match(path.suffix):
            raise MisuseError(
                f"recordings are plain text; leave out {path.suffix}, and compress it afterwards"
            )
        if max_size is not None and (path == STANDARD_OUTPUT or not path.name or path.is_dir()):
            raise MisuseError(f"--max-size needs a file name to number, such as run.jettop, not {path}")
        self._rotation = None if max_size is None else Rotation(path, max_size)
        self._file = self._rotation.next_file() if self._rotation else DurableFile(path)
        self._encoder = Encoder(writer_id.of_this_process())
        self.samples = 0

    @property
    def path(self) -> Path:
        """The file being written."""
        return self._file.path

    def write(self, sample: Sample) -> None:
        lines, rotation = self._encoder.encode(sample), self._rotation
        if rotation and self._file.size and self._file.size + len(lines) + _END_BYTES > rotation.file_size:
            self._file.close(self._encoder.end(ROTATED))
            self._file, lines = rotation.next_file(), self._encoder.restate(sample)
        if not self._file.size:
            lines = title(rotating=bool(rotation)) + lines
            if rotation:
                rotation.make_room(len(lines) + _END_BYTES)
        self._file.write(lines)
        self.samples += 1

    def close(self) -> None:
        self._file.close(self._encoder.end(CLEAN))

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class DurableFile:
    """A file whose writes reach the kernel at once, and the disk within seconds.

    It syncs in a thread of its own, because an SD card can take seconds over it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.descriptor = new_file(path, os.O_WRONLY | os.O_APPEND)
        self.size = 0
        self._synced = 0
        self._failure: OSError | None = None
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._keep_syncing, name="jettop sync", daemon=True)
        self._syncer.start()

    def write(self, data: bytes) -> None:
        """After one failure every write fails, so that nothing follows a cut line."""
        try:
            while data and not self._failure:
                written = os.write(self.descriptor, data)
                self.size += written
                data = data[written:]
        except OSError as error:
            self._failure = error
        self._raise_failure()

    def close(self, last_line: bytes) -> None:
        """Waits for the disk. A file that got nothing is removed, so that its name is free again."""
        if self._closing.is_set():
            return
        reported = self._failure
        if self.size and not reported:
            self._write_last(last_line)
        self._closing.set()
        self._syncer.join()
        with suppress(OSError):
            ours = os.fstat(self.descriptor)
            if S_ISREG(ours.st_mode) and not ours.st_size and os.path.samestat(ours, self.path.lstat()):
                self.path.unlink()
        os.close(self.descriptor)
        self.descriptor = -1  # its number may go to another file
        if not reported:
            self._raise_failure()

    def _write_last(self, line: bytes) -> None:
        """A pipe's reader may have stalled or gone, and neither may hold up the end or make it a failure."""
        room = select.poll()
        room.register(self.descriptor, select.POLLOUT)
        try:
            if room.poll(1000 * SYNC_EVERY_S):
                self.write(line)
        except BrokenPipeError:
            self._failure = None
        except JettopError:  # raised again once the file is closed
            pass

    def _keep_syncing(self) -> None:
        with suppress(OSError):  # the file's name must outlast a power cut too
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        while not self._closing.wait(SYNC_EVERY_S):
            self._sync()
        self._sync()

    def _sync(self) -> None:
        if self._synced == self.size:
            return
        self._synced = self.size
        try:
            os.fsync(self.descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # a pipe has no disk
                self._failure = self._failure or error

    def _raise_failure(self) -> None:
        failure = self._failure
        if failure is None:
            return
        if isinstance(failure, BrokenPipeError):
            raise failure
        kept = " What is recorded so far still opens." if self.size else ""
        if failure.errno in (errno.ENOSPC, errno.EDQUOT):
            raise JettopError(
                f"cannot write {self.path}: the disk is full.{kept}\n"
                "Free some space, or keep recordings within it with 'jettop record --max-size'."
            )
        raise JettopError(f"cannot write {self.path}: {failure.strerror}.{kept}")


class Rotation:
    """Numbered files that together stay under a size: `run.jettop` stands for `run.000001.jettop` and on."""

    def __init__(self, path: Path, max_size: int) -> None:
        self.file_size = max(max_size // _FILES, min(max_size // 2, _ROOMY))
        self._path, self._max_size = path, max_size
        self._pattern = re.compile(rf"{re.escape(path.stem)}\.([0-9]{{6,18}}){re.escape(path.suffix)}")

    def next_file(self) -> DurableFile:
        numbered = self._numbered()
        if any(_in_use(path) for path in self._ours()[-1:]):
            raise JettopError(f"another jettop is recording to {self._path}; stop it, or name another file")
        number = max(numbered, default=0) + 1
        file = DurableFile(self._path.with_name(f"{self._path.stem}.{number:06}{self._path.suffix}"))
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(file.descriptor, fcntl.LOCK_EX)
        return file

    def make_room(self, first_bytes: int) -> None:
        """Delete our oldest files, until one more of full size fits. That one starts with `first_bytes`."""
        if first_bytes > self.file_size:
            enough = 4 * (first_bytes // 1000 + 1)
            raise MisuseError(
                f"--max-size is too small for two files of this board's readings; give {enough}k or more"
            )
        room = self._max_size - self.file_size
        for path in reversed(self._ours()):
            try:
                room -= path.stat().st_size
                if room < 0:
                    path.unlink()
            except FileNotFoundError:  # moved away meanwhile, as by an upload job
                pass
            except OSError as error:
                raise JettopError(
                    f"cannot delete {path} to stay under --max-size: {error.strerror}"
                ) from None

    def _numbered(self) -> dict[int, Path]:
        try:
            paths = list(self._path.parent.iterdir())
        except OSError as error:
            raise JettopError(f"cannot record in {self._path.parent}: {error.strerror}") from None
        return {int(match[1]): path for path in paths if (match := self._pattern.fullmatch(path.name))}

    def _ours(self) -> list[Path]:
        """Oldest first."""
        return [path for _, path in sorted(self._numbered().items()) if _says_rotating(path)]


def _says_rotating(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                title = TITLE.match(file.readline(80))
            return bool(title and title[2])
    return False


def _in_use(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
