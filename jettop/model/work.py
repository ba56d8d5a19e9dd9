"""Work as counts. Reports, servers, `--items` and benchmarks all give the same record, `Work`."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import compress
from math import isnan, nan
from operator import le
from typing import Annotated, NamedTuple

import msgspec

from jettop.model import facts as fact
from jettop.model.units import Precision, printable
from jettop.probe.labels import Engine as Engine
from jettop.probe.labels import ItemUnit as ItemUnit

_NAMES_SHOWN = 4
AMOUNTS = ("items", "ops", "prompt_tokens", "gigabytes")  # of a `Work`, in the order of its `Rates`
FIGURES = ("start_s", "end_s", *AMOUNTS)

Group = tuple[Engine, str | None]  # an engine and a precision: only work that shares both adds up


class Latency(msgspec.Struct, frozen=True):
    """Percentiles of the seconds that one request took. One that was not stated is None."""

    p50: float | None = None
    p95: float | None = None
    p99: float | None = None


class Workload(msgspec.Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """What a piece of work belongs to: a named job, with its precision and the engine that runs it."""

    name: str
    precision: Precision | None = None
    engine: Engine = "gpu"
    unit: ItemUnit = "items"
    sparse: bool = False
    sm_count: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None  # where a benchmark states it
    rank: int = 0  # a summary leads with the lowest, and never adds up workloads of different ranks
    timed: bool = True  # False where the rate is known, but not when it was reached
    counted: bool = True  # False where the amounts are worked out from sampled rates
    uncounted: tuple[str, ...] = ()  # what its operations leave out
    missed: str = ""  # why whole requests may be missing from all of its counts
    weight_bits: float | None = None  # of a language model: the mean over the weights that a step reads
    latency_s: Latency | None = None  # where a benchmark states it
    notes: tuple[str, ...] = ()
    of_images: bool = False  # its items are known to be images
    batch: int | None = None  # items in one query, where a benchmark states it
    is_test: bool = False  # of a benchmark, and so it ran alone

    @property
    def group(self) -> Group:
        return self.engine, self.precision

    def not_in_ops(self, gave_only_items: bool) -> tuple[str, ...]:
        """What a sum of operations lacks: what it names, or all of it if it gave items and no operations."""
        return self.uncounted or (self.name,) * gave_only_items

    def facts(self) -> dict[str, str]:
        """How it shows in the samples during which it leads."""
        texts = {
            fact.WORKLOAD_NAME: self.name,
            fact.WORKLOAD_PRECISION: self.precision,
            fact.WORKLOAD_ENGINE: self.engine != "gpu" and self.engine,
            fact.WORKLOAD_UNIT: self.unit != "items" and self.unit,
            fact.WORKLOAD_OF_IMAGES: self.of_images and "yes",
            fact.WORKLOAD_SPARSE: self.sparse and "yes",
            fact.WORKLOAD_UNCOUNTED: listed(self.uncounted),
            fact.WORKLOAD_MISSED: self.missed,
            fact.WORKLOAD_WEIGHT_BITS: self.weight_bits and f"{self.weight_bits:.3g}",
        }
        return {name: text for name, text in texts.items() if text}


class Rates(NamedTuple):
    """Each of a work's amounts in a second."""

    items_per_s: float | None = None
    ops_per_s: float | None = None
    prompt_tokens_per_s: float | None = None
    gigabytes_per_s: float | None = None


class Work(NamedTuple):
    """What was done between two times, in seconds from the sample that has it. What is not known is None."""

    workload: Workload
    start_s: float
    end_s: float
    items: float  # of a language model, the tokens that it generated
    ops: float | None = None
    prompt_tokens: float | None = None
    gigabytes: float | None = None  # that had to cross the memory bus
    smoothed: Rates | None = None  # the figure for a live display; it is never stored

    @property
    def amounts(self) -> tuple[float | None, ...]:
        return self[3:-1]

    @property
    def rates(self) -> Rates:
        return self.smoothed or self.rates_over(self.end_s - self.start_s or 1.0)

    def rates_over(self, seconds: float) -> Rates:
        return Rates(*(amount and amount / seconds for amount in self.amounts))


class WorkloadResult(msgspec.Struct, frozen=True, kw_only=True):
    """What one or several workloads achieved. A figure that is not known is None."""

    name: str | None = None
    precision: str | None = None
    engine: Engine = "gpu"
    unit: ItemUnit = "items"
    of_images: bool = False
    batch: int | None = None
    is_test: bool = False
    items: float | None = None
    ops: float | None = None
    prompt_tokens: float | None = None
    at_least: bool = False  # the operations leave out what `uncounted` names, or all counts what is `missed`
    uncounted: tuple[str, ...] = ()
    missed: str | None = None
    latency_s: Latency | None = None
    items_per_s: float | None = None
    ops_per_s: float | None = None
    bandwidth_gb_s: float | None = None
    energy_per_item_j: float | None = None
    duration_s: float | None = None
    power_w: float | None = None
    left_out: tuple[str, ...] = ()  # other precisions that were reported, which do not add up with this one


class WorkLog:
    """The work of a timeline as columns, in the order of the rows that carried it. NaN is not known."""

    def __init__(self) -> None:
        self.workloads: list[Workload] = []
        self.rows = array("q")
        self.columns = {name: array("d") for name in FIGURES}

    def __len__(self) -> int:
        return len(self.rows)

    def append(self, row: int, work: Work) -> None:
        self.workloads.append(work.workload)
        self.rows.append(row)
        for column, figure in zip(self.columns.values(), work[1:-1], strict=True):
            column.append(nan if figure is None else figure)

    def add_columns(self, workloads: list[Workload], rows: Iterable[int], **figures: list[float]) -> None:
        """Many records at once, from the FIGURES that they have. One whose times are NaN is left out."""
        kept = list(map(le, figures["start_s"], figures["end_s"]))
        self.workloads += compress(workloads, kept)
        self.rows.extend(compress(rows, kept))
        for name, values in figures.items():
            self.columns[name].fromlist(values if all(kept) else list(compress(values, kept)))
        for column in self.columns.values():
            column.extend(array("d", [nan]) * (len(self) - len(column)))

    def extend(self, other: WorkLog, shift: int, start: int = 0, stop: int | None = None) -> None:
        """Add what another log has in the rows from `start` to `stop`, moved by `shift` rows."""
        part = slice(bisect_left(other.rows, start), None if stop is None else bisect_left(other.rows, stop))
        self.workloads += other.workloads[part]
        self.rows.extend(map(shift.__add__, other.rows[part]))
        for name, column in self.columns.items():
            column.extend(other.columns[name][part])

    def at(self, row: int) -> tuple[Work, ...]:
        return tuple(map(self._record, range(bisect_left(self.rows, row), bisect_right(self.rows, row))))

    def _record(self, place: int) -> Work:
        start_s, end_s, items, *others = (column[place] for column in self.columns.values())
        ops, prompt_tokens, gigabytes = (None if isnan(amount) else amount for amount in others)
        return Work(self.workloads[place], start_s, end_s, items, ops, prompt_tokens, gigabytes)


def total(amounts: Iterable[float | None]) -> float | None:
    """The sum of those that are known, or None if none is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def listed(texts: Iterable[str | None]) -> str:
    """`a, b, c, d and 2 more`"""
    names = list(dict.fromkeys(printable(text) for text in texts if text))
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
