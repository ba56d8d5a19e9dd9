"""What `jettop.workload()` gives a program: its reporter, and the board's energy while it runs."""

import os
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from jettop.analysis.analyst import BRIEF_HISTORY, Analyst
from jettop.analysis.energy import EnergyMeter
from jettop.model.metrics import TOTAL
from jettop.model.sample import Sample, silence_limit_s
from jettop.probe.reporter import Reporter
from jettop.sources.opening import SourceOptions, open_board
from jettop.sources.source import Source

_INTERVAL_S = 0.25  # the sensor smooths over more than twice this
_FIRST_READING_S = 2.0


class _Reading(NamedTuple):
    at: float
    watts: float


class BoardEnergy:
    """The board's energy, sampled in a thread. Whatever goes wrong costs that figure, and nothing else."""

    def __init__(self, root: str | os.PathLike[str] | None) -> None:
        self._meter = EnergyMeter()
        self._state: tuple[_Reading, _Reading, float, float] | None = None
        self._source: Source[Sample] | None = None
        self._ready = threading.Event()
        try:
            place = None if root is None else Path(root)
            self._source = open_board(SourceOptions(place, interval_s=_INTERVAL_S), power_only=True)
            threading.Thread(target=self._sample, name="jettop energy", daemon=True).start()
            # Finding the rails would otherwise slow the first items, or be caught half done by a fork.
            self._ready.wait(_FIRST_READING_S)
        except Exception as error:
            if root is not None:
                warnings.warn(f"jettop: root={root!r} gives no energy: {error}", stacklevel=3)

    def stop(self) -> None:
        if self._source:
            self._source.stop()

    def joules(self, start: float, end: float) -> float | None:
        """The first and last readings stand for the edges. None if the sensor missed a part."""
        if self._state is None:
            return None
        first, last, joules, seconds = self._state
        if end - start - seconds > silence_limit_s(_INTERVAL_S):
            return None
        return max(0.0, joules + first.watts * (first.at - start) + last.watts * (end - last.at))

    def _sample(self) -> None:
        analyst = Analyst(history=BRIEF_HISTORY)
        with suppress(Exception):
            for raw in self._source or ():
                at, sample = monotonic(), analyst.add(raw)
                self._meter.add(sample.time_s, sample.readings, bool(sample.after))
                if TOTAL in sample:
                    last = _Reading(at, sample[TOTAL])
                    totals = self._meter.joules.get(TOTAL, 0.0), self._meter.seconds.get(TOTAL, 0.0)
                    self._state = (self._state[0] if self._state else last), last, *totals
                self._ready.set()
        self._ready.set()


class MeteredWorkload(Reporter):
    """A running workload that also knows the energy: of the whole board, not of this program alone."""

    def __init__(
        self, energy: BoardEnergy, name: str, ops_per_item: float | None, precision: str | None, engine: str
    ) -> None:
        self._energy: BoardEnergy | None = energy
        super().__init__(name, ops_per_item, precision, engine)

    def close(self) -> None:
        super().close()
        if self._energy:
            self._energy.stop()

    @property
    def energy_j(self) -> float | None:
        return self._energy.joules(self._started, self._started + self.duration_s) if self._energy else None

    @property
    def energy_per_item_j(self) -> float | None:
        joules = self.energy_j
        return joules / self.items if joules is not None and self.items else None

    def _begin_anew_in_child(self) -> None:
        super()._begin_anew_in_child()
        self._energy = None  # its thread stayed behind
