"""Parses thousands of tegrastats lines at a time with NumPy. The result equals that of `parse_each`.

Lines that share a plan are of one kind. All kinds are read together, as a matrix with a column for each line
and a row for each field that any of them has, so a log costs little more when its engines switch on and off.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from math import inf, isnan, nan
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from jettop.sources.source import MAX_COLUMNS, check_columns
from jettop.sources.tegrastats import grammar
from jettop.sources.tegrastats.dates import date_of
from jettop.sources.tegrastats.grammar import Dialect, Field, Layout, LinePlan, UntimedRows
from jettop.sources.tegrastats.scan import Indices, NumberScan

Floats: TypeAlias = NDArray[np.float64]

# In a chunk. Beyond these, going line by line is quicker, or takes less memory.
_MOST_KINDS = grammar.SHAPES_KEPT
_MOST_CELLS = 2**21

_ABSENT = -1  # the slot of a field that a kind lacks; the number found there is masked


class _TooVariedError(Exception):
    """The lines have too little in common for one matrix."""


class _Lines(NamedTuple):
    """Some lines of a scan."""

    places: Indices  # among all of its lines
    kinds: Indices
    firsts: Indices  # the place of each line's first number

    def spread(self, by_kind: Sequence[Sequence[Any]], dtype: type) -> NDArray[Any]:
        """A column for each line, from a list for each kind. A lone kind's is left to broadcast."""
        if len(by_kind[0]) * len(self.kinds) > _MOST_CELLS:
            raise _TooVariedError
        table: NDArray[Any] = np.array(by_kind, dtype).T
        return table if len(by_kind) == 1 else table.take(self.kinds, axis=1)


def parse_all(lines: bytes) -> UntimedRows:
    """Parse clean lines that end in a newline."""
    scan = NumberScan(lines)
    try:
        samples, kinds = _sort(scan)
        with np.errstate(all="ignore"):  # damaged numbers may overflow on their way to being dropped
            parsed, columns = _read(scan, samples, kinds) if kinds else (UntimedRows(), {})
    except _TooVariedError:
        return grammar.parse_each(lines)
    is_other = np.array([bool(shape.strip()) for shape in scan.shapes]).take(scan.shape_of_line)
    is_other[samples.places] = False
    others = np.flatnonzero(is_other)
    parsed.fill(columns, skipped_lines=len(others))
    if len(others):
        texts, rows = lines.split(b"\n"), samples.places.searchsorted(others).tolist()
        parsed.other_lines = list(zip(rows, map(texts.__getitem__, others.tolist()), strict=True))
        parsed.dates = {row: date for row, line in parsed.other_lines if (date := date_of(line))}
    return parsed


def _sort(scan: NumberScan) -> tuple[_Lines, list[tuple[Layout, LinePlan]]]:
    """The lines that are samples, and their kinds: a shape, with the same digits in its names."""
    every_line = _Lines(np.arange(len(scan.shape_of_line)), scan.shape_of_line, scan.first_of_line)
    lines, layouts = _known(every_line, list(map(grammar.layout_of, scan.shapes)))
    if not layouts:
        return lines, []
    slots = lines.spread(_padded([[each.skip + slot for slot in each.names] for each in layouts]), np.intp)
    names = slots + lines.firsts
    examples, kind_of_line = _distinct(np.vstack([lines.kinds, scan.spellings(names) * (slots != _ABSENT)]))
    if len(examples) > _MOST_KINDS:
        raise _TooVariedError
    digits, kinds = scan.texts(names[:, examples].ravel()), []
    for place, layout in enumerate(layouts[kind] for kind in lines.kinds[examples].tolist()):
        plan = grammar.plan_for(layout, digits[place :: len(examples)][: len(layout.names)])
        kinds.append(plan and (layout, plan))
    return _known(lines._replace(kinds=kind_of_line), kinds)


def _distinct(keys: NDArray[np.int64]) -> tuple[list[int], Indices]:
    """One of each different column, and every column's place among those. Most are like the one before."""
    changes = np.flatnonzero(np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)))
    changed = keys[:, changes].T.copy().view(f"V{keys[:, 0].nbytes}").ravel().tolist()
    examples = dict(zip(changed, changes.tolist(), strict=True))
    places = {key: place for place, key in enumerate(examples)}
    lengths = np.diff(changes, append=keys.shape[1])
    return list(examples.values()), np.repeat([places[key] for key in changed], lengths)


def _known(lines: _Lines, kinds: Sequence[Any]) -> tuple[_Lines, list[Any]]:
    """Without the kinds that are None, and their lines."""
    is_known = np.array([kind is not None for kind in kinds])
    if not is_known.all():
        lines = _Lines(*(column[is_known[lines.kinds]] for column in lines))
        lines = lines._replace(kinds=(is_known.cumsum() - 1)[lines.kinds])
    return lines, [kind for kind in kinds if kind is not None]


def _read(
    scan: NumberScan, lines: _Lines, kinds: list[tuple[Layout, LinePlan]]
) -> tuple[UntimedRows, dict[str, array[float]]]:
    layouts, plans = zip(*kinds, strict=True)
    bodies = lines._replace(firsts=lines.firsts + lines.spread([[each.skip] for each in layouts], np.intp)[0])
    stamps, prefixes, zones = _clocks(scan, lines, layouts)
    average_mw, at_average = _averages(scan, bodies, plans)
    dialects = np.empty(len(kinds), object)
    dialects[:] = list(map(Dialect.of, layouts, plans))
    parsed = UntimedRows(
        stamps=array("d", stamps.tobytes()),
        prefixes=array("d", prefixes.tobytes()),
        zones=array("d", zones.tobytes()),
        dialects=dialects.take(lines.kinds).tolist(),
        average_mw=array("d", average_mw.tobytes()),
        at_average=bytearray(at_average.tobytes()),
        assumed=bytearray(len(stamps)),
    )
    return parsed, _readings(scan, bodies, plans)


def _clocks(scan: NumberScan, lines: _Lines, layouts: Sequence[Layout]) -> Floats:
    clocks, prefixes = np.empty((3, len(lines.kinds))), [(layout.stamp, layout.skip) for layout in layouts]
    for stamp, skip in set(prefixes):
        rows = np.flatnonzero(np.array([each == (stamp, skip) for each in prefixes]).take(lines.kinds))
        numbers = scan.values(np.arange(skip)[:, None] + lines.firsts[rows])
        clocks[0, rows], clocks[1, rows], clocks[2, rows] = stamp.read(list(numbers))
    return clocks


def _averages(scan: NumberScan, lines: _Lines, plans: Sequence[LinePlan]) -> tuple[Floats, NDArray[np.bool_]]:
    numbers = _numbers(scan, lines, _padded([list(chain(*plan.averages)) for plan in plans]), absent=0.0)
    average_mw, at_average = grammar.rail_averages(list(zip(numbers[::2], numbers[1::2], strict=True)))
    has_rails = np.array([bool(plan.averages) for plan in plans]).take(lines.kinds)
    return np.broadcast_to(average_mw, len(has_rails)), at_average & has_rails


def _readings(scan: NumberScan, lines: _Lines, plans: Sequence[LinePlan]) -> dict[str, array[float]]:
    """`LinePlan.readings`, as columns."""
    slot_maps, constant_maps = zip(*map(_keyed, plans), strict=True)
    fields, slots = _side_by_side(slot_maps, _ABSENT)
    names, constants = _side_by_side(constant_maps, nan)
    check_columns({*names, *(field.name for field in fields)})
    values = _numbers(scan, lines, slots, absent=nan)
    for field, row in zip(fields, values, strict=True):
        if field.divisor != 1:
            row /= field.divisor
    floors = np.array([field.floor for field in fields])
    np.copyto(values, nan, where=(values <= floors[:, None]) | (values >= grammar.LARGEST))

    starts = np.empty((len(names), len(lines.kinds)), np.float32)
    starts[:] = lines.spread(constants, np.float32)
    found = dict(zip(names, starts, strict=True))
    for field, row in zip(fields, values.astype(np.float32), strict=True):
        held = row if field.ceiling == inf else np.minimum(row, field.ceiling)
        found[field.name] = np.fmax(found[field.name], held) if field.name in found else held
    return {name: array("f", row.tobytes()) for name, row in found.items() if not _is_blank(row)}


def _is_blank(row: NDArray[np.float32]) -> bool:
    return isnan(row[0]) and bool(np.isnan(row).all())


@lru_cache(grammar.SHAPES_KEPT)
def _keyed(plan: LinePlan) -> tuple[dict[Field, int], dict[str, float]]:
    """A plan's slots and constants, under keys that other plans share. A key's own slot counts namesakes."""
    slots, seen = {}, Counter[str]()
    for field in plan.fields:
        slots[_interned(field._replace(slot=seen[field.name]))] = field.slot
        seen[field.name] += 1
    return slots, {_interned(name): value for name, value in plan.constants.items()}


@lru_cache(4 * MAX_COLUMNS)
def _interned(key: Any) -> Any:
    """Keys that are identical compare faster than those that are only equal."""
    return key


def _padded(slots_by_kind: list[list[int]]) -> list[list[int]]:
    most = max(map(len, slots_by_kind))
    return [slots + [_ABSENT] * (most - len(slots)) for slots in slots_by_kind]


def _side_by_side(mappings: Sequence[Mapping[Any, Any]], absent: float) -> tuple[list[Any], list[list[Any]]]:
    """The keys that any of them has, and the values of each for those keys."""
    keys: dict[Any, Any] = {}
    for each in mappings:
        keys.update(each)
    blank = dict.fromkeys(keys, absent)
    return list(keys), [list({**blank, **each}.values()) for each in mappings]


def _numbers(scan: NumberScan, lines: _Lines, slots_by_kind: list[list[int]], absent: float) -> Floats:
    slots = lines.spread(slots_by_kind, np.intp)
    values = scan.values(slots + lines.firsts)
    if len(slots_by_kind) > 1:
        np.copyto(values, absent, where=slots == _ABSENT)
    return values
