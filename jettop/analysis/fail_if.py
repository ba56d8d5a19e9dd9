"""Conditions on a summary, such as `temp.gpu_c.max>85`, that fail a soak test."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches

from jettop.analysis.events import CONDITIONS, KINDS
from jettop.analysis.summary import Statistics, Summary
from jettop.model.errors import MisuseError
from jettop.model.metrics import CATALOGUE, describe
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

Figure = Callable[[Summary], float | None]


@dataclass(frozen=True)
class Limit:
    """One `--fail-if` condition."""

    text: str
    name: str
    figure: Figure
    breached_by: Callable[[float], bool]

    def failure(self, summary: Summary) -> str | None:
        """Why the summary fails. A figure that it lacks is a failure too: nothing was checked."""
        if (value := self.figure(summary)) is None:
            return f"cannot check {self.text}: there is no reading for {self.name}"
        if not self.breached_by(value):
            return None
        bound = summary.gauge.sign(self.name.rpartition(".")[0])
        return f"{self.text} is true, at {bound}{value:.7g}"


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
        return lambda summary: _count(summary, last)
    if last in Statistics._fields and describe(stem).metric in CATALOGUE:
        return lambda summary: getattr(summary.metrics.get(stem), last, None)
    raise MisuseError(f"a summary has no {name!r}; {_remedy(name)}")


def _count(summary: Summary, kind: str) -> int | None:
    """No events of a kind means something only if the readings could have shown one."""
    telling = {condition.inputs[0] for condition in CONDITIONS if condition.kind == kind}
    if telling and telling.isdisjoint(summary.metrics):
        return None
    return sum(event.kind == kind for event in summary.events)


def _remedy(name: str) -> str:
    if describe(name).metric in CATALOGUE:
        return f"add one of {', '.join(Statistics._fields)}, as in {name}.max"
    metrics = (re.sub(r"\{(\w+)\}", lambda part: part[1].upper(), metric.name) for metric in CATALOGUE)
    known = [f"{metric}.{statistic}" for metric in metrics for statistic in Statistics._fields]
    known += [*_TOTALS, "energy_j", *_WORKLOAD, *(f"events.{kind}" for kind in KINDS)]
    close = get_close_matches(name, known, n=1)
    return f"did you mean {close[0]}?" if close else "--json lists the metrics"
