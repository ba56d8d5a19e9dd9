"""Gives each live sample the work of every origin, and names the workloads that lead."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import msgspec

from jettop.model import facts as fact
from jettop.model.sample import Draft
from jettop.model.work import Group, Rates, Work, Workload, listed, total

MAX_NAMES = 16  # in one sample; the work of any more is counted under one name
_TAKEOVER = 2  # times the operations of the leading workloads


class Sighting(NamedTuple):
    """Work that an origin has seen, with times on our monotonic clock."""

    work: Work
    owner: str = ""
    phase: str | None = None
    phase_start: fact.PhaseStart | None = None


class Origin(Protocol):
    """Report files, or language models' servers."""

    def sightings(self, draft: Draft) -> list[Sighting]:
        """What it has seen since the sample before this one."""

    def close(self) -> None: ...


class LiveWork:
    """The origins of one board's work, as a supplement to its files."""

    def __init__(self, *origins: Origin) -> None:
        self._origins = origins
        self._lead: Group | None = None

    @property
    def awaiting(self) -> bool:
        return any(getattr(origin, "awaiting", False) for origin in self._origins)

    def add_to(self, draft: Draft) -> None:
        sightings = [seen for origin in self._origins for seen in origin.sightings(draft)]
        self.add(sightings, draft, time.monotonic())

    def add(self, sightings: list[Sighting], draft: Draft, now: float) -> None:
        if sightings:
            draft.work += _merged((seen.work for seen in sightings), now)
            draft.facts.update(self._facts(sightings))

    def close(self) -> None:
        for origin in self._origins:
            origin.close()

    def _facts(self, sightings: list[Sighting]) -> dict[str, str]:
        groups: dict[Group, list[Sighting]] = {}
        for seen in sightings:
            groups.setdefault(seen.work.workload.group, []).append(seen)

        def claim(key: Group) -> tuple[float, ...]:
            """The gauge stays with one precision while that has work, unless another does far more."""
            items = sum(seen.work.rates.items_per_s or 0 for seen in groups[key])
            ops = sum(seen.work.rates.ops_per_s or 0 for seen in groups[key])
            leads = key == self._lead
            return bool(items or ops), key[0] == "gpu", ops * (_TAKEOVER if leads else 1), leads, items

        self._lead = max(groups, key=claim)
        lead = sorted(groups.pop(self._lead), key=lambda seen: seen.work.workload.unit != "tokens")
        start = lead[0].phase_start if len(sightings) == 1 else None  # several would each have their own
        texts = {
            **lead[0].work.workload.facts(),
            fact.WORKLOAD_NAME: _names(lead),
            fact.WORKLOAD_OF_IMAGES: "yes" * all(seen.work.workload.of_images for seen in lead),
            fact.WORKLOAD_OWNER: listed(sorted(seen.owner for seen in lead)),
            fact.WORKLOAD_PHASE: listed(sorted(seen.phase or "" for seen in lead)),
            fact.WORKLOAD_PHASE_START: start.text() if start else "",
            fact.WORKLOAD_UNCOUNTED: listed(_uncounted(lead, sightings)),
            fact.WORKLOAD_MISSED: max(seen.work.workload.missed for seen in lead),
            fact.WORKLOAD_OTHERS: listed(
                fact.workload_label(_names(group), *key) for key, group in groups.items()
            ),
            **{
                fact.workload_in(precision): _names(group)
                for (engine, precision), group in groups.items()
                if engine == "gpu" and precision
            },
        }
        return {name: text for name, text in texts.items() if text}


def _names(sightings: list[Sighting]) -> str:
    return listed(sorted(seen.work.workload.name for seen in sightings)) or "unnamed"


def _uncounted(lead: list[Sighting], sightings: list[Sighting]) -> Iterator[str]:
    """Work of an unknown precision may belong with the lead, and so may work that gives only its items."""
    first, has_ops = lead[0].work.workload, any(seen.work.ops is not None for seen in lead)
    for work in (seen.work for seen in sightings):
        workload = work.workload
        if workload.engine == first.engine and workload.precision in (first.precision, None):
            only_items = has_ops and work.ops is None and work.rates.items_per_s
            yield from workload.not_in_ops(bool(only_items))


def _merged(records: Iterable[Work], now: float) -> list[Work]:
    """One record for each workload, however many processes run it, with its times counted from now."""
    groups: dict[Workload, list[Work]] = {}
    for work in records:
        workload = work.workload
        if workload not in groups and len(groups) >= MAX_NAMES:
            workload = msgspec.structs.replace(
                workload, name="others", uncounted=workload.uncounted and ("others",)
            )
        groups.setdefault(workload, []).append(work)
    return [
        Work(
            workload,
            min(work.start_s for work in group) - now,
            max(work.end_s for work in group) - now,
            sum(work.items for work in group),
            total(work.ops for work in group),
            total(work.prompt_tokens for work in group),
            total(work.gigabytes for work in group),
            Rates(*map(total, zip(*(work.rates for work in group), strict=True))),
        )
        for workload, group in groups.items()
    ]
