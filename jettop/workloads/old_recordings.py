"""Recordings of jettop 0.1, which hold sampled rates in place of counts, and a run's result as a fact."""

from math import nan
from operator import mul, sub

import msgspec

from jettop.model import facts as fact
from jettop.model.metrics import ITEMS_PER_S, OPS_PER_S
from jettop.model.timeline import Timeline
from jettop.model.units import known_precision
from jettop.model.work import Work, Workload, WorkloadResult

_RESULT = "workload.result"


class StoredResult(msgspec.Struct):
    """What `jettop run` reported, as it was kept in the last row of its recording."""

    workload: WorkloadResult
    tests: list[WorkloadResult]
    notes: list[str]
    sparse: bool
    section: tuple[float, float] | None  # its start and end, in seconds before that row

    def __post_init__(self) -> None:
        self.tests = [msgspec.structs.replace(test, is_test=len(self.tests) > 1) for test in self.tests]


def stored_result(timeline: Timeline) -> StoredResult | None:
    """None unless there is exactly one."""
    stored = [facts[_RESULT] for _, facts in timeline.fact_changes if _RESULT in facts]
    return _decoded(stored[0]) if len(stored) == 1 else None


class Converter:
    """Turns the rates in one recording into work: each held for the step before its row."""

    def __init__(self) -> None:
        self._time_s: float | None = None
        self._has_rates = False  # in this run

    def convert(self, part: Timeline) -> None:
        """`part` is some rows that have the same columns."""
        times, columns = part.time_s, part.columns
        if "flops.measured" in columns:
            columns[OPS_PER_S] = columns.pop("flops.measured")
        self._has_rates &= part.breaks.get(0) != "new_run"
        if ITEMS_PER_S in columns or OPS_PER_S in columns:
            steps = list(map(sub, times, [times[0] if self._time_s is None else self._time_s, *times[:-1]]))
            for row in part.breaks:
                steps[row] = 0.0
            blank = [nan] * len(part)
            items, ops = (
                list(map(mul, columns.get(name, blank), steps)) for name in (ITEMS_PER_S, OPS_PER_S)
            )
            starts = [
                -step if a >= 0 or b >= 0 else nan for step, a, b in zip(steps, items, ops, strict=True)
            ]
            workloads: list[Workload] = []
            for start, stop, facts in part.fact_spans():
                precision = known_precision(facts.get(fact.WORKLOAD_PRECISION))
                workloads += [Workload(facts.get(fact.WORKLOAD_NAME, ""), precision, counted=False)] * (
                    stop - start
                )
            part.work.add_columns(
                workloads, range(len(part)), start_s=starts, end_s=[0.0] * len(part), items=items, ops=ops
            )
            self._has_rates |= bool(len(part.work))
        if not self._has_rates and _RESULT in (facts := part.facts_at(len(part) - 1)):
            for work in _as_work(_decoded(facts[_RESULT])):
                part.work.append(len(part) - 1, work)
        self._time_s = times[-1]


def _as_work(stored: StoredResult | None) -> list[Work]:
    if stored is None or not stored.workload.items_per_s:
        return []
    result = stored.workload
    timed = bool(stored.section and result.duration_s)
    seconds, end_s = result.duration_s or 1.0, -stored.section[1] if stored.section else 0.0
    workload = Workload(
        result.name or "", known_precision(result.precision), sparse=stored.sparse, timed=timed
    )
    items, ops = stored.workload.items_per_s * seconds, result.ops_per_s and result.ops_per_s * seconds
    return [Work(workload, end_s - seconds, end_s, items, ops)]


def _decoded(text: str) -> StoredResult | None:
    try:
        return msgspec.json.decode(text, type=StoredResult)
    except msgspec.MsgspecError:
        return None
