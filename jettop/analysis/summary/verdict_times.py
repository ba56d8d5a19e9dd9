"""How long each verdict held, with the advice for that time."""

from __future__ import annotations

from collections import Counter
from math import isnan, nan
from typing import NamedTuple

import numpy as np

from jettop.analysis.advice import advise
from jettop.analysis.analyst import Analyst
from jettop.analysis.columns import view
from jettop.analysis.verdict import FINDINGS, Finding
from jettop.model import facts as fact
from jettop.model.arithmetic import Values
from jettop.model.timeline import Timeline

_ROWS_ASKED = 50  # for their busiest process


class VerdictTime(NamedTuple):
    """How long one verdict held."""

    kind: str
    title: str
    alarm: bool
    seconds: float
    share: float
    advice: str | None = None


def verdict_times(analyst: Analyst, gauged: Values, seconds: Values) -> list[VerdictTime]:
    places = np.zeros(len(seconds), np.uint8)
    places[gauged] = found = analyst.findings()[gauged]
    times = np.bincount(found, seconds[gauged], len(FINDINGS))
    weights = times if times.any() else np.bincount(found, minlength=len(FINDINGS))
    spent = []
    for place, (finding, time_s, weight) in enumerate(zip(FINDINGS, times, weights, strict=True)):
        if finding and weight:
            advice = _advice(analyst, finding, np.flatnonzero(places == place), seconds)
            share = float(weight / weights.sum())
            spent.append(
                VerdictTime(finding.kind, finding.title, finding.alarm, float(time_s), share, advice)
            )
    return sorted(spent, key=lambda verdict: -verdict.share)


class _Means:
    """The means over time of some rows, each worked out when it is asked for."""

    def __init__(self, timeline: Timeline, rows: Values, seconds: Values) -> None:
        self._timeline, self._rows, self._means = timeline, rows, dict[tuple[str, str], float]()
        self._seconds = seconds[rows] if seconds[rows].any() else np.ones(len(rows))

    def get(self, name: str, default: float = nan, /) -> float:
        return default if isnan(mean := self.weighted(name, "")) else mean

    def weighted(self, name: str, by: str) -> float:
        columns = self._timeline.columns
        if name not in columns or (by and by not in columns):
            return nan
        if (name, by) not in self._means:
            values = view(columns[name])[self._rows]
            weights = self._seconds * view(columns[by])[self._rows] if by else self._seconds
            if not (present := np.isfinite(values) & np.isfinite(weights)).all():
                values, weights = values[present], weights[present]
            total = weights.sum()
            self._means[name, by] = float(np.einsum("i,i", values, weights) / total) if total else nan
        return self._means[name, by]


def _advice(analyst: Analyst, finding: Finding, rows: Values, seconds: Values) -> str | None:
    """For the setup in the middle of those rows. A process is named only if most of them name it."""
    timeline, middle = analyst.timeline, int(rows[len(rows) // 2])
    spread = rows[:: len(rows) // _ROWS_ASKED + 1].tolist()
    named = Counter(timeline.facts_at(row).get(fact.BUSIEST_PROCESS, "") for row in spread)
    process, count = named.most_common(1)[0]
    facts = {**timeline.facts_at(middle), fact.BUSIEST_PROCESS: process if count > len(spread) / 2 else ""}
    advice = advise(finding, _Means(timeline, rows, seconds), analyst.setup_at(middle), facts)
    return str(advice) if advice else None
