"""Conditions on a summary, such as `temp.gpu_c.max>85` or `workload.items_per_s<-5%`."""

import operator
import re
from typing import NamedTuple

from jettop.analysis.runs.figures import Figure, figure_named
from jettop.model import units
from jettop.model.errors import MisuseError

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"\s*([\w.]+)\s*([<>]=?)\s*([-+]?)([^\s%]+)\s*(%?)\s*")
_CAN_BE_NEGATIVE = (units.CELSIUS, units.AMPERES)


class Limit(NamedTuple):
    """One `--fail-if` condition."""

    text: str
    figure: Figure
    comparison: str
    number: float
    relative: bool  # the number is a change from the baseline, in percent

    def breached_by(self, value: float) -> bool:
        return bool(_COMPARISONS[self.comparison](value, self.number))

    @property
    def is_ceiling(self) -> bool:
        return self.comparison.startswith(">")


def parse_limit(text: str, *, has_baseline: bool = False) -> Limit:
    """Refuses what could be read in two ways, since one of those may never fail."""
    if not (match := _FORM.fullmatch(text)):
        raise MisuseError(f"{text!r} is not a condition; write it in quotes, like 'temp.gpu_c.max>85'")
    name, comparison, sign, digits, percent = match.groups()
    size = 0 if re.fullmatch(r"0+(\.0*)?", digits) else units.parse_count(digits)
    limit = Limit(text, figure_named(name), comparison, -size if sign == "-" else size, bool(percent))
    plain, unit = f"{name}{comparison}{digits}", limit.figure.unit
    change = f"{name}{comparison}{sign or ('+' if limit.is_ceiling else '-')}{digits}%"
    if percent and not sign and unit is units.PERCENT:
        raise MisuseError(
            f"{text!r}: write {plain!r} for that level, or {change!r} for a change from --baseline"
        )
    if percent and not has_baseline:
        raise MisuseError(f"{text!r} is about a change, so it needs --baseline FILE.json")
    if percent and size and not sign and (size >= 100 or not limit.is_ceiling):
        raise MisuseError(f"{text!r}: a percentage is the change from the baseline; give it a sign, + or -")
    if percent and limit.number <= -100 and comparison == "<":
        raise MisuseError(f"{text!r} is never true, since nothing falls by more than 100%")
    if not percent and (sign == "+" or (sign and has_baseline and unit not in _CAN_BE_NEGATIVE)):
        raise MisuseError(
            f"{text!r}: write {change!r} for a change from --baseline, or {plain!r} for that level"
        )
    return limit
