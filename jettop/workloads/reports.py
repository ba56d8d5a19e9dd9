"""Turns the running totals in report files into the work done since the sample before."""

from __future__ import annotations

import os
import pwd
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from math import inf
from typing import Annotated, NamedTuple

import msgspec

from jettop.model.facts import PhaseStart
from jettop.model.sample import Draft
from jettop.model.units import Precision, printable
from jettop.model.work import Engine, ItemUnit, Rates, Work, Workload
from jettop.probe import folder
from jettop.probe.folder import MAX_TEXT, SHORTEST_SPAN_S, ReportFile
from jettop.workloads.live import Sighting

DEAD_AFTER_S = 3.0
MAX_PER_OWNER = 1024  # so that one user's files cannot crowd out another's

_IMPOSSIBLE = 1e12, 1e17  # items and operations a second, fifty times any module's: they would swamp the rest
_REMEMBERED = 8192  # files, so that a program that was stopped for a while is not counted twice
_GONE_AFTER_S = 120.0  # no reader fetches a file that has not been written for so long
_SHORTEST_STALL_S = 0.5
_STEPS_KEPT = 4
_SECOND_CALL_S = 1.0  # how long a model's first call is held back, to learn how much of it was loading
_CLOCK_SLACK_S = 1.5  # over ssh, the age of a file is known only to a second
_LONGEST_WAIT_S = folder.LINGER_S / 3

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e30)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e10)]


class Count(msgspec.Struct, frozen=True):
    """A workload's totals at a moment when it had just finished something."""

    counted_s: Seconds = 0.0
    items: Amount = 0.0
    ops: Amount | None = None

    def is_before(self, other: Count) -> bool:
        return (
            self.counted_s < other.counted_s or self.items < other.items or (self.ops or 0) < (other.ops or 0)
        )


class PhaseChange(msgspec.Struct, frozen=True):
    """When a workload last began or left a phase."""

    at_s: Seconds = 0.0
    items: Amount = 0.0  # the total by then
    ended_s: Seconds = 1e10  # when the phase before ended, if that was earlier
    number: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = 0  # of phases begun so far


class Report(msgspec.Struct, frozen=True):
    """The contents of a report file. Times are seconds since the workload began, on its own clock."""

    name: str
    elapsed_s: Seconds
    items: Amount
    ops: Amount | None = None
    precision: Precision | None = None
    engine: Engine = "gpu"
    unit: ItemUnit = "items"
    of_images: bool = False
    uncounted: tuple[str, ...] = ()
    found: bool = False  # by the probe, so that it runs only while it is being called
    began_s: Seconds | None = None  # when its work began, as against loading; the second call tells
    phase: str | None = None
    phase_start: PhaseChange | None = None
    counted_s: Seconds | None = None
    earlier: Count | None = None
    locked: bool = False
    done: bool = False

    @property
    def count(self) -> Count:
        counted_s = self.elapsed_s if self.counted_s is None else min(self.counted_s, self.elapsed_s)
        return Count(counted_s, self.items, self.ops)


_DECODER = msgspec.json.Decoder(Report)


def decode(content: bytes) -> Report | None:
    """None for anything but a well-formed report: anyone on the board can write one."""
    try:
        return _DECODER.decode(content) if len(content) <= folder.MAX_BYTES else None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


class _Step(NamedTuple):
    items: float
    ops: float
    seconds: float
    gap_s: float  # between its last two counts


class _Tracker:
    """Follows one report file. Its times are the workload's own, and `origin` is their zero on our clock."""

    def __init__(self, origin: float, base: Count) -> None:
        self.origin = origin
        self.base = base  # the totals that have been passed on
        self.ended = False
        self.forget_at = inf  # on our clock
        self._covered_s = base.counted_s
        self._steps = deque[_Step](maxlen=_STEPS_KEPT)
        self._stalled = True
        self._phase: tuple[str | None, float] = None, 0.0  # and a time just before it began
        self._change: PhaseChange | None = None
        self.phase_start: PhaseStart | None = None

    def follow(self, report: Report, workload: Workload, now_s: float, waited_s: float) -> Work | None:
        """What was done since the last look, which was `waited_s` ago. None for a model that is at rest."""
        count, base, start_s = report.count, self.base, self._covered_s
        if report.phase != self._phase[0]:
            self._phase = report.phase, start_s
        items, ops = count.items - base.items, (count.ops or 0) - (base.ops or 0)
        self._time_phase(report, items, now_s, is_first_look=not waited_s)
        # A model's work goes on while its program waits for the GPU.
        if advanced := items > 0 or ops > 0 or (report.found and count.counted_s > base.counted_s):
            # After a pause, several counts were all made since the last look. One may have taken the whole
            # pause, or at least its last phase.
            if not self._stalled:
                start_s = base.counted_s
            elif not (report.earlier and report.earlier.counted_s > base.counted_s):
                start_s = max(base.counted_s, self._phase[1])
            self.base = count
        gap_s = count.counted_s - (report.earlier or base).counted_s if advanced else 0.0
        usual_s = max([gap_s, *(step.gap_s for step in self._steps)])
        # The rate drops to zero when no item has finished for twice the usual time.
        self._stalled = not (advanced or self._steps) or now_s - self.base.counted_s > max(
            _SHORTEST_STALL_S, 2 * usual_s
        )
        end_s = self._covered_s = max(
            start_s, count.counted_s if advanced and not self.ended else report.elapsed_s
        )
        if report.found and (advanced or self._steps):
            if not advanced and (self._stalled or self.ended):
                return None
            end_s = count.counted_s
            start_s = min(max(start_s, report.began_s or 0), end_s)
        if advanced:
            whole_wait = self.ended or self._stalled or not self._steps
            self._steps.append(_Step(items, ops, max(end_s - start_s, waited_s * whole_wait, 1e-3), gap_s))
        if not self._steps:
            rates = Rates()
        else:
            holds = advanced or not (self._stalled or self.ended)
            items_per_s, ops_per_s = self._smoothed(usual_s if report.earlier else 0) if holds else (0, 0)
            rates = Rates(items_per_s, None if count.ops is None else ops_per_s)
        return Work(workload, start_s, end_s, items, None if count.ops is None else ops, smoothed=rates)

    def _time_phase(self, report: Report, new_items: float, now_s: float, is_first_look: bool) -> None:
        if (change := report.phase_start) is None or change == self._change:
            return
        begun = 0 if is_first_look else change.number - (self._change or PhaseChange()).number
        self._change = change
        self.phase_start = PhaseStart(
            age_s=round(max(0.0, now_s - change.at_s), 6),
            share=min(1.0, max(0.0, report.items - change.items) / new_items) if new_items > 0 else 0.0,
            pause_s=round(max(0.0, change.at_s - change.ended_s), 6),
            unseen=max(0, begun - bool(report.phase)),
        )

    def _smoothed(self, usual_s: float) -> tuple[float, float]:
        """Counts that come close together, as from several threads, share the time before them."""
        items = ops = seconds = 0.0
        for step in reversed(self._steps):
            if seconds < max(SHORTEST_SPAN_S, 0.9 * usual_s):
                items, ops, seconds = items + step.items, ops + step.ops, seconds + step.seconds
        return items / seconds, ops / seconds


class ReportReader:
    """Follows the report files of one board, however they are fetched.

    `label` gives the report to use and its rank, from a file's name and contents; None leaves it out.
    """

    def __init__(self, label: Callable[[str, Report], tuple[Report, int] | None] | None = None) -> None:
        self._label = label
        self._trackers: dict[str, _Tracker] = {}  # by file name, the latest seen last
        self._looked_at: float | None = None
        self._sightings: list[Sighting] = []

    def look(self, files: Sequence[ReportFile], now: float) -> None:
        """Take in the files as they are at a monotonic time. Work done before the first look is left out."""
        if not (files or self._trackers or self._sightings):  # as on most boards, most of the time
            self._looked_at = now
            return
        # Earlier looks keep their counts, but only this one's rates are live.
        self._sightings = [s._replace(work=s.work._replace(smoothed=Rates())) for s in self._sightings]
        owned = Counter[str]()
        for file in sorted(files, key=lambda file: (file.name not in self._trackers, file.name)):
            if owned[file.owner] < MAX_PER_OWNER and (seen := self._sight(file, now)):
                owned[file.owner] += 1
                self._sightings.append(seen)
        self._looked_at = now
        self._trackers = {name: each for name, each in self._trackers.items() if now < each.forget_at}
        while len(self._trackers) > _REMEMBERED:
            del self._trackers[next(iter(self._trackers))]

    def take(self) -> list[Sighting]:
        """What has been seen since it was last taken."""
        sightings, self._sightings = self._sightings, []
        return sightings

    def _sight(self, file: ReportFile, now: float) -> Sighting | None:
        if file.age_s < -DEAD_AFTER_S or (report := decode(file.content)) is None:
            return None
        if (labelled := self._label(file.name, report) if self._label else (report, 0)) is None:
            return None
        report, rank = labelled
        is_last = report.done or (report.locked and file.unlocked)
        ended = is_last or file.age_s > DEAD_AFTER_S
        is_new = report.found and report.began_s is None
        if is_new and not ended and report.elapsed_s - report.count.counted_s < _SECOND_CALL_S:
            return None
        tracker = self._tracker(file, report, now)
        tracker.forget_at = now + _GONE_AFTER_S if is_last else inf
        has_news = tracker.base.items < report.items or (tracker.base.ops or 0) < (report.ops or 0)
        was_over, tracker.ended = tracker.ended, ended
        if ended and (self._looked_at is None or (was_over and not has_news)):
            tracker.base = report.count
            return None
        name, *uncounted = (printable(text[:MAX_TEXT]) for text in (report.name, *report.uncounted[:8]))
        labels = report.precision, report.engine, report.unit
        workload = Workload(name, *labels, rank=rank, uncounted=tuple(uncounted), of_images=report.of_images)
        waited_s = 0.0 if self._looked_at is None else now - self._looked_at
        work = tracker.follow(report, workload, now - tracker.origin, waited_s)
        if work is None or any(
            (rate or 0) > most for rate, most in zip(work.rates[:2], _IMPOSSIBLE, strict=True)
        ):
            return None
        if self._looked_at is None:  # it gives a first rate, but was done before we came
            work = work._replace(start_s=work.end_s, items=0.0, ops=work.ops and 0.0)
        work = work._replace(start_s=tracker.origin + work.start_s, end_s=tracker.origin + work.end_s)
        return Sighting(work, file.owner, report.phase and report.phase[:MAX_TEXT], tracker.phase_start)

    def _tracker(self, file: ReportFile, report: Report, now: float) -> _Tracker:
        origin = now - max(0.0, file.age_s) - report.elapsed_s
        tracker = self._trackers.pop(file.name, None)
        if tracker is None or report.count.is_before(tracker.base):
            earlier = report.earlier if self._looked_at is None else None  # else it is new, and all counts
            tracker = _Tracker(
                origin, earlier if earlier and not report.count.is_before(earlier) else Count()
            )
        elif abs(origin - tracker.origin) > _CLOCK_SLACK_S or tracker.origin + report.elapsed_s > now:
            tracker.origin = origin
        self._trackers[file.name] = tracker
        return tracker


class LocalReports:
    """The reports in this machine's folder, as an origin of work."""

    def __init__(self, interval_s: float = 1.0, reader: ReportReader | None = None) -> None:
        self._folder = folder.run_folder()
        self._reader = reader or ReportReader()
        self._lock = threading.RLock()  # `close` comes from any thread
        self._closed = threading.Event()
        self._watch: int | None = None
        self._interval_s = interval_s
        self._looked_at: float | None = None
        self._sweep_at = 0.0

    def sightings(self, draft: Draft) -> list[Sighting]:
        with self._lock:
            if self._looked_at is None and self._interval_s > _LONGEST_WAIT_S:
                threading.Thread(target=self._keep_looking, name="jettop reports", daemon=True).start()
            self._look()
            return self._reader.take()

    def close(self, ended_prefix: str | None = None) -> None:
        """The last reader to leave takes the finished reports with it."""
        with self._lock:
            self._closed.set()
            if self._watch is not None:
                watch, self._watch = self._watch, None
                os.close(watch)
                folder.sweep(self._folder, ended_prefix)

    def _keep_looking(self) -> None:
        """Samples are so far apart that a workload's last report could be gone before the next."""
        while not self._closed.wait(_LONGEST_WAIT_S):
            with self._lock:
                self._look()

    def _look(self) -> None:
        if self._watch is None and not self._closed.is_set():
            with suppress(OSError):
                os.makedirs(self._folder, exist_ok=True)
            self._watch = folder.watch(self._folder)
        now = time.monotonic()
        oldest_s = inf if self._looked_at is None else DEAD_AFTER_S + now - self._looked_at
        files = folder.read_files(self._folder, -DEAD_AFTER_S, oldest_s)
        self._looked_at = time.monotonic()
        self._reader.look([file._replace(owner=_user_name(file.owner)) for file in files], self._looked_at)
        if now >= self._sweep_at:
            self._sweep_at = now + folder.LINGER_S
            folder.sweep(self._folder)


@lru_cache(maxsize=256)
def _user_name(uid: str) -> str:
    try:
        return pwd.getpwuid(int(uid)).pw_name
    except KeyError:  # a user of some container
        return uid
