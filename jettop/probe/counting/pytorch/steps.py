"""The steps of a language model, which all differ, but only in the length of their cache."""

from __future__ import annotations

from bisect import bisect_left
from typing import Any

from ..ledger import Cost

_REACH = 1.25  # counts are extended this far and no further, since a sliding window ends their growth
_LEAST_REACH = 8


def without_cache(kwargs: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    """The length of the cache, and the arguments that do not grow with it. Its keyword varies."""
    for keyword, value in kwargs.items():
        if hasattr(type(value), "get_seq_length") or keyword == "past_key_values":
            if length := _length(value):
                return length, {
                    name: v for name, v in kwargs.items() if name != keyword and "mask" not in name
                }
            break
    return 0, kwargs


def _length(cache: Any) -> int:
    """0 where the cost does not grow: a static cache is read whole, and its length would wait for the GPU."""
    try:
        if isinstance(cache, (tuple, list)):
            return int(cache[0][0].shape[-2])
        return 0 if getattr(cache, "is_compileable", False) else int(cache.get_seq_length())
    except Exception:
        return 0


class Curve:
    """The cost of a step at any length, on straight lines through the lengths that were counted."""

    def __init__(self) -> None:
        self._counts: list[tuple[int, Cost]] = []

    def add(self, length: int, cost: Cost) -> None:
        self._counts = sorted({**dict(self._counts), length: cost}.items())

    def at(self, length: int) -> Cost | None:
        """None where a count is due."""
        counts = self._counts
        after = bisect_left(counts, (length,))
        if after < len(counts) and counts[after][0] == length:
            return counts[after][1]
        if len(counts) < 2 or not counts[0][0] / _REACH <= length <= counts[-1][0] * _REACH + _LEAST_REACH:
            return None
        after = min(max(after, 1), len(counts) - 1)
        (short, low), (long, high) = counts[after - 1 : after + 1]
        if short < length < long and long > short * _REACH * _REACH + 2 * _LEAST_REACH:
            return None  # the bend of a window may lie between them
        share, lows = (length - short) / (long - short), dict(low.ops)
        ops = [(at, n and n + (share - 1) * (n - (lows.get(at) or n))) for at, n in high.ops]
        return high._replace(ops=tuple(ops))
