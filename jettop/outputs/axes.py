"""The axes of the HTML report's charts."""

from math import ceil, floor, log10
from typing import NamedTuple


class Tick(NamedTuple):
    """A label on an axis."""

    percent: float
    text: str


def round_levels(low: float, high: float) -> list[float]:
    """Up to seven round values that take in a range."""
    rough = (high - low or 1) / 5
    power = 10.0 ** floor(log10(rough))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= rough)
    first = floor(low / step)
    return [level * step for level in range(first, max(ceil(high / step), first + 1) + 1)]
