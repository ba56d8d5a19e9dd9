"""Conditions on a summary, such as `temp.gpu_c.max>85`, that fail a soak test."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from jettop.analysis.events import KINDS
from jettop.analysis.summary import Statistics, Summary
from jettop.model.errors import JettopError, MisuseError
from jettop.model.metrics import CATALOGUE, TOTAL, describe
from jettop.model.units import parse_count

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"\s*([\w.]+)\s*([<>]=?)\s*(-?)(\S+)\s*")
_TOTALS = ("samples", "skipped_lines", "duration_s")
_WORKLOAD = [
    f"workload.{key}"
    for key in (
        "items",
        "ops",
        "prompt_tokens",
        "items_per_s",
        "ops_per_s",
        "bandwidth_gb_s",
        "energy_per_item_j",
    )
]
_BASES = {"energy_j": TOTAL, "workload.energy_per_item_j": TOTAL}

Figure = Callable[[Summary], float | None]


@dataclass(frozen=True)
class Limit:
    """One `--fail-if` condition."""

    text: str
    name: str
    figure: Figure
    breached_by: Callable[[float], bool]

    def failure(self, summary: Summary) -> str | None:
        """Why the summary fails. A figure that is missing, even for part of the time, is a failure too."""
        stem, value = self.name.rpartition(".")[0], self.figure(summary)
        blind = summary.blind_spots.get(self.name if stem == "events" else _BASES.get(self.name, stem))
        if value is None:
            return f"cannot check {self.text}: there is no reading for {self.name}"
        if self.breached_by(value) and not (blind and stem == "events" and not value):
            return f"{self.text} is true, at {summary.gauge.sign(stem)}{value:.7g}"
        return f"cannot check {self.text}: {blind}" if blind else None


@dataclass(frozen=True)
class Gate:
    """The conditions of one command."""

    limits: Sequence[Limit]

    def enforce(self, summaries: Sequence[Summary]) -> None:
        failures = (
            f"{each.name}: {why}"
            for each in summaries
            for limit in self.limits
            if (why := limit.failure(each))
        )
        if text := "\n".join(failures):
            raise JettopError(text)


def parse_limit(text: str) -> Limit:
    if not (match := _FORM.fullmatch(text)):
        raise MisuseError(f"{text!r} is not a condition; write it in quotes, like 'temp.gpu_c.max>85'")
    name, comparison, minus, digits = match.groups()
    number = (-1 if minus else 1) * (0 if re.fullmatch(r"0+(\.0*)?", digits) else parse_count(digits))
    return Limit(text, name, _figure(name), lambda value: bool(_COMPARISONS[comparison](value, number)))


def _figure(name: str) -> Figure:
    stem, _, last = name.rpartition(".")
    if name in _TOTALS:
        return operator.attrgetter(name)
    if name == "energy_j":
        return lambda summary: summary.energy.joules if summary.energy else None
    if name in _WORKLOAD:
        return lambda summary: getattr(summary.workload, last, None)
    if stem == "events" and last in KINDS:
        return lambda summary: sum(event.kind == last for event in summary.events)
    if last in Statistics._fields and describe(stem).metric in CATALOGUE:
        return lambda summary: getattr(summary.metrics.get(stem), last, None)
    raise MisuseError(f"a summary has no {name!r}; {_remedy(name)}")


def _remedy(name: str) -> str:
    if describe(name).metric in CATALOGUE:
        return f"add one of {', '.join(Statistics._fields)}, as in {name}.max"
    metrics = (re.sub(r"\{(\w+)\}", lambda part: part[1].upper(), metric.name) for metric in CATALOGUE)
    known = [f"{metric}.{statistic}" for metric in metrics for statistic in Statistics._fields]
    known += [*_TOTALS, "energy_j", *_WORKLOAD, *(f"events.{kind}" for kind in KINDS)]
    close = get_close_matches(name, known, n=1)
    return f"did you mean {close[0]}?" if close else "--json lists the metrics"
