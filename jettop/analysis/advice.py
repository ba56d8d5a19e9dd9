"""What to change about a verdict, with the most that it could gain."""

from jettop.analysis.gauge import Readings
from jettop.analysis.setup import Setup
from jettop.analysis.verdict import Finding
from jettop.model import facts as fact
from jettop.model.facts import Facts

_Q4_BITS = 4.5  # for each weight, with its scales; under that, models lose much of their quality
_WORTH_SAYING = 1.15


def advise(finding: Finding, means: Readings, setup: Setup, facts: Facts) -> str:
    """`means` cover the time that the finding does. Empty where there is nothing to change."""
    return _fewer_bytes(facts) if finding.kind == "memory_bound" else ""


def _fewer_bytes(facts: Facts) -> str:
    if fact.WORKLOAD_WEIGHT_BITS not in facts:
        return "Smaller weights or larger batches read less for each item"
    gain = float(facts[fact.WORKLOAD_WEIGHT_BITS]) / _Q4_BITS
    if gain >= _WORTH_SAYING:
        return f"A smaller quantisation is what helps: Q4 gives up to {gain:.1f}× the tokens"
    return "A smaller model is what helps, or parallel requests, which share each read"
