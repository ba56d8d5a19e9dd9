"""Which workloads lead a summary, and what they and the others achieved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from jettop.analysis.analyst import Analyst
from jettop.analysis.setup import shown_work
from jettop.analysis.work import WorkTable, evaluate, uncounted_in
from jettop.model import facts as fact
from jettop.model.timeline import Timeline
from jettop.model.work import Workload, WorkloadResult, listed
from jettop.workloads.old_recordings import StoredResult

_MOST_LISTED, _MOST_TESTS = 20, 500


class Results(NamedTuple):
    """What a summary says of its work."""

    workload: WorkloadResult | None  # those that lead, added up
    each: Sequence[WorkloadResult]
    others: list[Workload]  # in another precision, or on another engine
    notes: Sequence[str]


def leading(work: WorkTable, analyst: Analyst) -> WorkTable | None:
    """Workloads add up if they share a rank, an engine and a precision. Of such groups, one leads.

    It is one that the rows show, so that the summary's gauge is also the dashboard's.
    """
    precision, changes = analyst.overrides.precision, analyst.timeline.fact_changes
    shown = {
        shown_work(facts, analyst.overrides).group for _, facts in changes if fact.WORKLOAD_NAME in facts
    }

    def claim(key: tuple[int, str, str | None]) -> tuple[float, ...]:
        _, engine, its_precision = key
        part = work.only(lambda each: _group(each) == key)
        is_chosen = precision is None or its_precision in (precision, None)
        return (
            (engine, its_precision) in shown,
            engine == "gpu",
            is_chosen,
            np.nansum(part.ops),
            np.nansum(part.items),
        )

    lowest = min((each.rank for each in work.present), default=0)
    groups = dict.fromkeys(_group(each) for each in work.present if each.rank == lowest)
    best = max(groups, key=claim, default=None)
    return work.only(lambda each: _group(each) == best) if best else None


def results(
    work: WorkTable,
    lead: WorkTable | None,
    reported: WorkTable,
    stored: StoredResult | None,
    timeline: Timeline,
    precision: str,
) -> Results:
    """`reported` also holds workloads that finished nothing, since those can still name uncounted work."""
    workload = evaluate(lead, timeline, precision) if lead else None
    named = list(dict.fromkeys(map(_itself, work.present)))
    distinct = named[: _MOST_TESTS if named and named[0].is_test else _MOST_LISTED]
    alone = (work.only(lambda each, one=one: _itself(each) == one) for one in distinct)  # type: ignore[misc]
    each = [workload if workload and one is lead else evaluate(one, timeline, precision) for one in alone]
    notes = [*dict.fromkeys(note for one in work.present for note in one.notes)]
    if len(named) > len(distinct):
        notes.append(f"Of {len(named):,} workloads, only the first {len(distinct)} are listed.")
    if stored:
        workload, each, notes = stored.workload, stored.tests, stored.notes
    others = [one for one in work.present if not (lead and one.group == lead.present[0].group)]
    if workload:
        left_out = {one.precision or "unstated" for one in others} - {workload.precision or ""}
        workload = structs.replace(workload, left_out=tuple(sorted(left_out)))
    # Work of an unknown precision may belong with the lead.
    unstated = (lead.present[0].rank, lead.present[0].engine, None) if lead else (0, "gpu", None)
    unplaced = reported.only(lambda each: _group(each) == unstated)
    if missed := uncounted_in(unplaced, beside_ops=bool(workload and workload.ops_per_s)):
        if workload:
            missed = tuple(dict.fromkeys(workload.uncounted + missed))
            workload = structs.replace(workload, at_least=True, uncounted=missed)
        else:
            notes = [*notes, f"Not counted: {listed(missed)}."]
    return Results(workload, each, others, notes)


def _itself(workload: Workload) -> Workload:
    """It stays the same workload when more of its work turns out to be uncounted."""
    return structs.replace(workload, uncounted=(), missed="")


def _group(workload: Workload) -> tuple[int, str, str | None]:
    return workload.rank, workload.engine, workload.precision
