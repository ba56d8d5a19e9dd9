"""A timeline's columns as NumPy arrays, for whole-log work. NumPy is imported only when one is asked for."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jettop.model.timeline import Timeline

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_SLAB = 32_768  # rows at a time, so that temporary arrays stay in the cache


def slabs(start: int, stop: int) -> Iterator[tuple[int, int]]:
    return ((first, min(stop, first + _SLAB)) for first in range(start, stop, _SLAB))


def view(column: array[float]) -> NDArray[np.floating]:
    """Shares the column's memory. The timeline cannot grow while a view is held."""
    import numpy

    return numpy.frombuffer(column, dtype=column.typecode)


def views(timeline: Timeline, start: int = 0, stop: int | None = None) -> dict[str, NDArray[np.floating]]:
    return {name: view(column)[start:stop] for name, column in timeline.columns.items()}


def steps_s(timeline: Timeline) -> NDArray[np.floating]:
    """The time from the row before to each row; none for the first, or across a break."""
    import numpy

    times = view(timeline.time_s)
    steps = numpy.zeros(len(times))
    numpy.subtract(times[1:], times[:-1], out=steps[1:])
    steps[list(timeline.breaks)] = 0
    return steps
