"""Arithmetic that reads the same on one reading and on a NumPy column of them. NaN is a missing value.

`+`, `*` and comparisons already do; these are the rest. NumPy is imported only when a column arrives.
"""

from math import nan
from typing import Any, TypeAlias

Values: TypeAlias = Any  # a float or a NumPy array


def where(condition: Values, then: Values, otherwise: Values) -> Values:
    if isinstance(condition, bool):
        return then if condition else otherwise
    import numpy

    return numpy.where(condition, then, otherwise)


def floor(values: Values) -> Values:
    """On a column of floats, `//` is several times slower."""
    if isinstance(values, int | float):
        return values // 1
    import numpy

    return numpy.floor(values)


def known(values: Values) -> Values:
    return values == values


def or_else(values: Values, fallback: Values) -> Values:
    return where(values == values, values, fallback)


def positive(values: Values) -> Values:
    """For a divisor: NaN in place of zero or less."""
    return where(values > 0, values, nan)


def greater(first: Values, second: Values) -> Values:
    """The larger of two, or whichever is known."""
    return where((first != first) | (second > first), second, first)
