"""The figures of a summary that a condition can name, each with how far it can be trusted."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import reduce
from typing import NamedTuple

from jettop.analysis.events import KINDS
from jettop.analysis.runs.schema import RunEntry
from jettop.model import units
from jettop.model.errors import MisuseError
from jettop.model.metrics import (
    BANDWIDTH,
    CATALOGUE,
    ITEMS_PER_S,
    OPS_PER_J,
    OPS_PER_S,
    PROMPT_TOKENS_PER_S,
    TOTAL,
    Metric,
    describe,
)

_STATISTICS = ("min", "mean", "p50", "p95", "max")
PARTIAL_POWER = "total power leaves out rails"
_OLDER = "this summary is an older jettop's, which does not say whether it could see such events"


def _count(value: float) -> str:
    return f"{value:,.0f}" if value.is_integer() else f"{value:,.6g}"


def _time(seconds: float) -> str:
    return f"{seconds:.5g} s" if seconds >= 1 else f"{seconds * 1e3:.4g} ms"


def _rate(per_s: float) -> str:
    return f"{per_s:,.1f}/s" if per_s >= 100 else f"{per_s:.4g}/s"


class _Total(NamedTuple):
    format: Callable[[float], str]
    rests_on: str = ""  # the metric whose gaps and bounds it shares


_TOTALS = {
    "samples": _Total(_count),
    "skipped_lines": _Total(_count),
    "duration_s": _Total(_time),
    "energy_j": _Total(units.format_energy, TOTAL),
    "workload.items": _Total(_count, ITEMS_PER_S),
    "workload.ops": _Total(lambda ops: units.format_si(ops, "ops"), OPS_PER_S),
    "workload.prompt_tokens": _Total(_count, PROMPT_TOKENS_PER_S),
    "workload.items_per_s": _Total(_rate, ITEMS_PER_S),
    "workload.ops_per_s": _Total(lambda ops: units.format_si(ops, "ops/s"), OPS_PER_S),
    "workload.bandwidth_gb_s": _Total(lambda gb_s: f"{gb_s:.4g} GB/s", BANDWIDTH),
    "workload.energy_per_item_j": _Total(units.format_energy, TOTAL),
    "workload.power_w": _Total(lambda watts: units.format_value(watts, units.WATTS), TOTAL),
    **{f"workload.latency_s.{rank}": _Total(_time) for rank in ("p50", "p95", "p99")},
}


class Reading(NamedTuple):
    """One figure of one run."""

    value: float
    amount: str  # for people, with its unit
    sign: str = ""  # of a bound
    may_be_more: str = ""  # why the truth may lie above the value
    may_be_less: str = ""
    blind: str = ""  # why it does not cover the whole run

    @property
    def text(self) -> str:
        return self.sign + self.amount


class Figure(NamedTuple):
    """A number that summaries can have, such as `temp.gpu_c.max`."""

    name: str
    metric: Metric | None = None  # if it is a statistic of one

    @property
    def _stem(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def _rests_on(self) -> str:
        return _TOTALS[self.name].rests_on if self.name in _TOTALS else self._stem

    @property
    def needs_power(self) -> bool:
        return self._rests_on in (TOTAL, OPS_PER_J)

    @property
    def is_of_the_work(self) -> bool:
        """Whether each of a benchmark's tests has its own."""
        return self.name in _TOTALS and self.name.startswith("workload.")

    @property
    def unit(self) -> units.Unit | None:
        return self.metric.unit if self.metric else None

    def of(self, run: RunEntry) -> Reading | None:
        last = self.name.rpartition(".")[2]
        if self._lacks_a_log(run):
            return None
        if self._stem == "events":
            count = sum(event.kind == last for event in run.events)
            unseen = _OLDER if run.blind_spots is None else run.blind_spots.get(self.name, "")
            return Reading(count, str(count), may_be_more=unseen) if count or not unseen else None
        start, path = (run.metrics.get(self._stem), [last]) if self.metric else (run, self.name.split("."))
        value = reduce(lambda part, key: getattr(part, key, None), path, start)
        if not isinstance(value, float | int):
            return None
        more, less = self._bounds(run)
        if self.metric:
            text = units.format_value(value, self.metric.unit)
        else:
            text = _TOTALS[self.name].format(float(value))
        sign = units.bound_sign(more, less) or (self.metric.sign() if self.metric else "")
        return Reading(value, text, sign, more, less, (run.blind_spots or {}).get(self._rests_on, ""))

    def why_missing(self, run: RunEntry) -> str:
        if self._lacks_a_log(run):
            return "there is no log beside the benchmark's output"
        if self._stem == "events":
            return _OLDER if run.blind_spots is None else run.blind_spots[self.name]
        return f"there is no reading for {self.name}"

    def _lacks_a_log(self, run: RunEntry) -> bool:
        return not (run.samples or self.name == "samples" or self.name.startswith("workload."))

    def _bounds(self, run: RunEntry) -> tuple[str, str]:
        work, base = run.workload, self._rests_on
        power = PARTIAL_POWER if run.energy and run.energy.lower_bound else ""
        items = "the count may have missed requests" if work and work.missed else ""
        ops = items or ("the count leaves out operations" if work and work.at_least else "")
        if self.name == "workload.energy_per_item_j":
            return power, items
        if base == OPS_PER_J:
            return ops, power
        if base in (ITEMS_PER_S, PROMPT_TOKENS_PER_S):
            return items, ""
        if describe(base).metric.sign(partial_ops=True) == "≥ ":
            return ops, ""
        return power if base == TOTAL else "", ""


def figure_named(name: str) -> Figure:
    stem, _, last = name.rpartition(".")
    if name in _TOTALS or (stem == "events" and last in KINDS):
        return Figure(name)
    if last in _STATISTICS and (metric := describe(stem).metric) in CATALOGUE:
        return Figure(name, metric)
    raise MisuseError(f"a summary has no {name!r}; {_remedy(name)}")


def _remedy(name: str) -> str:
    if describe(name).metric in CATALOGUE:
        return f"add one of {', '.join(_STATISTICS)}, as in {name}.max"
    metrics = (re.sub(r"\{(\w+)\}", lambda part: part[1].upper(), metric.name) for metric in CATALOGUE)
    known = [f"{metric}.{statistic}" for metric in metrics for statistic in _STATISTICS]
    close = get_close_matches(name, [*known, *_TOTALS, *(f"events.{kind}" for kind in KINDS)], n=1)
    if close:
        return f"did you mean {close[0]}?"
    return "names look like workload.items_per_s, energy_j or temp.gpu_c.max, and --json lists the metrics"
