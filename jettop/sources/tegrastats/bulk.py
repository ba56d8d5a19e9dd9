"""Parses thousands of tegrastats lines at a time with NumPy. The result equals that of `parse_each`."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from itertools import chain, compress, islice
from operator import ne
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from jettop.sources.source import check_columns
from jettop.sources.tegrastats import grammar
from jettop.sources.tegrastats.dates import date_of
from jettop.sources.tegrastats.grammar import Dialect, Layout, LinePlan, UntimedRows
from jettop.sources.tegrastats.stamps import StampFormat

Indices: TypeAlias = NDArray[np.intp]
Words: TypeAlias = NDArray[np.uint64]

_WORD = 8  # bytes: a number this short is converted inside one integer
_NUL_TO_ZERO = bytes.maketrans(b"\0", b"0")
_POWERS = 10.0 ** np.array([*range(_WORD), 0])  # by the bytes after a dot; all eight means that there is none
_ONE, _FOUR, _EIGHT = np.uint64(1), np.uint64(4), np.uint64(8)
_TOP_BYTE = np.uint64(56)
_BIT_0_OF_EACH_BYTE, _BIT_4_OF_EACH_BYTE = np.uint64(0x0101010101010101), np.uint64(0x1010101010101010)

# Freeing one large block teaches glibc to keep memory of that size. Otherwise it returns each chunk's
# temporary arrays to the system, and faulting them in again takes a tenth of the time.
np.empty(2**24, np.uint8)

_MOST_GROUPS = 256  # in a chunk; beyond it they are so small that going line by line is quicker


class NumberScan:
    """The shapes of many clean lines, and all their numbers in one sequence."""

    def __init__(self, lines: bytes) -> None:
        self._text = text = b"".join((b"\n", lines, bytes(_WORD)))
        chars = np.frombuffer(text, np.uint8)
        in_number = (chars - np.uint8(ord(".")) <= ord("9") - ord(".")) & (chars != ord("/"))

        # A NUL stands in for each number while the digits are deleted: clean lines have none of their own.
        marked = chars[1:] * (in_number[1:] <= in_number[:-1]).view(np.uint8)
        self.shapes = BytesIO(marked[:-_WORD].tobytes().translate(_NUL_TO_ZERO, b"0123456789.")).readlines()

        edges = np.flatnonzero(in_number[1:] != in_number[:-1])
        self._starts, self._stops = edges[::2], edges[1::2]  # in `lines`
        self._words = np.ndarray((len(lines),), "<u8", text, offset=1, strides=(1,))[self._starts]
        padding = self._starts - self._stops
        padding += _WORD
        padding <<= 3
        self._words <<= padding.view(np.uint64)

    def digits(self, numbers: Indices) -> list[bytes]:
        starts, stops = (self._starts[numbers] + 1).tolist(), (self._stops[numbers] + 1).tolist()
        return [self._text[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def words(self, numbers: Indices) -> Words:
        """Each number's characters in one integer, after padding of zero bytes; 0 if they are over eight."""
        return self._words[numbers]

    def values(self, numbers: Indices) -> NDArray[np.float64]:
        """`numbers` has a row for each slot of a shape, so most rows hold no dot at all."""
        words = self.words(numbers)
        decimal = np.flatnonzero(_dots(words).any(axis=1))
        words[decimal], powers = _without_dot(words[decimal])
        unusual = np.flatnonzero(words == 0)  # too long, or no number
        values = _integers(words).astype(float)
        values[decimal] /= powers
        values.put(unusual, grammar.to_numbers(self.digits(numbers.take(unusual))))
        return values


def _dots(words: Words) -> Words:
    """Bit 4 of each byte that is a dot. Digits have both of the bits 0x30, padding neither, a dot one."""
    dots = words >> _ONE
    dots ^= words
    dots &= _BIT_4_OF_EACH_BYTE
    return dots


def _without_dot(words: Words) -> tuple[Words, NDArray[np.float64]]:
    """The digits closed up, or 0 where there are several dots; and the power of ten to divide by."""
    dot = _dots(words) >> _FOUR
    before = dot - np.minimum(dot, _ONE)
    after = ~(before | (dot << _EIGHT) - dot)
    digits = (words & before) << _EIGHT | words & after
    digits[dot & before != 0] = 0
    bytes_after = (after & _BIT_0_OF_EACH_BYTE) * _BIT_0_OF_EACH_BYTE >> _TOP_BYTE  # the product adds them up
    return digits, _POWERS.take(bytes_after.view(np.int64))


def _integers(words: Words) -> NDArray[np.int64]:
    """Joins eight digits in three steps: into pairs, into fours, into one. Overwrites `words`."""
    for digits, mask in ((1, 0x0F0F0F0F0F0F0F0F), (2, 0x00FF00FF00FF00FF), (4, 0x0000FFFF0000FFFF)):
        words &= np.uint64(mask)
        words *= np.uint64((10**digits << 8 * digits) + 1)
        words >>= np.uint64(8 * digits)
    return words.view(np.int64)


class LineGroup(NamedTuple):
    """The lines of a chunk that share a plan."""

    layout: Layout
    plan: LinePlan
    lines: Indices
    firsts: Indices  # each line's first number in the scan, which also puts lines in order


class ArrayPlan:
    """A `LinePlan` as arrays. It takes the numbers as a matrix, with a row for each slot."""

    def __init__(self, plan: LinePlan) -> None:
        # A reading's last field makes its row. Any others, as for the GPU's clocks, are folded into it.
        leading = {field.name: field for field in plan.fields}
        others = [field for field in plan.fields if field is not leading[field.name]]
        fields = [*leading.values(), *others]
        self.names = [*leading, *(name for name in plan.constants if name not in leading)]
        self.slots = np.array([*(field.slot for field in fields), *sum(plan.averages, ())], np.intp)
        self._leading = len(leading)
        self._folds = [(self.names.index(field.name), row) for row, field in enumerate(others, len(leading))]
        self._start = np.array([plan.constants.get(name, np.nan) for name in self.names], np.float32)[:, None]
        self._divisors, self._floors, self._ceilings = (
            np.array([field[2:] for field in fields], float).reshape(-1, 3).T[:, :, None]
        )

    def readings(self, numbers: NDArray[np.float64]) -> NDArray[np.float32]:
        """`LinePlan.readings`, with a row for each name."""
        values = numbers[: len(self._divisors)] / self._divisors
        np.putmask(values, (values <= self._floors) | (values >= grammar.LARGEST), np.nan)
        np.minimum(values, self._ceilings, out=values)
        for row, other in self._folds:
            np.fmax(values[row], values[other], out=values[row])
        found = self._start.repeat(values.shape[1], axis=1)
        leading = found[: self._leading]
        np.fmax(leading, values[: self._leading].astype(np.float32), out=leading)
        return found

    def rails(self, numbers: NDArray[np.float64]) -> list[tuple[NDArray[np.float64], NDArray[np.float64]]]:
        pairs = numbers[len(self._divisors) :]
        return list(zip(pairs[::2], pairs[1::2], strict=True))


_as_arrays = lru_cache(grammar.SHAPES_KEPT)(ArrayPlan)


def parse_all(lines: bytes) -> UntimedRows:
    """Parse clean lines that end in a newline."""
    scan = NumberScan(lines)
    shapes, shape_of_line = _distinct(scan.shapes)
    groups = list(islice(_groups(scan, shapes, shape_of_line), _MOST_GROUPS + 1))
    if len(groups) > _MOST_GROUPS:
        return grammar.parse_each(lines)
    with np.errstate(all="ignore"):  # damaged numbers may overflow on their way to being dropped
        parsed, columns = _run(scan, groups) if groups else (UntimedRows(), {})
    has_text = np.array([bool(shape.strip()) for shape in shapes])
    parsed.fill(columns, skipped_lines=int(has_text[shape_of_line].sum()) - len(parsed))
    if parsed.readings.skipped_lines:
        parsed.other_lines = _other_lines(lines.split(b"\n")[:-1], groups)
        parsed.dates = {row: date for row, line in parsed.other_lines if (date := date_of(line))}
    return parsed


def _other_lines(lines: list[bytes], groups: list[LineGroup]) -> list[tuple[int, bytes]]:
    is_other = np.ones(len(lines), bool)
    for group in groups:
        is_other[group.lines] = False
    others = enumerate(np.flatnonzero(is_other).tolist())
    return [(line - earlier, lines[line]) for earlier, line in others if lines[line].strip()]


def _distinct(shapes: list[bytes]) -> tuple[list[bytes], Indices]:
    """Most lines are like the one before, and comparing is cheaper than hashing."""
    changes = [0, *compress(range(1, len(shapes)), map(ne, shapes[1:], shapes))]
    seen: dict[bytes, int] = {}
    numbers = [seen.setdefault(shapes[line], len(seen)) for line in changes]
    return list(seen), np.repeat(numbers, np.diff([*changes, len(shapes)]))


def _groups(scan: NumberScan, shapes: list[bytes], shape_of_line: Indices) -> Iterator[LineGroup]:
    counts = np.array([shape.count(b"0") for shape in shapes])[shape_of_line]
    first_of_line = np.cumsum(counts) - counts
    for index, shape in enumerate(shapes):
        if (layout := grammar.layout_of(shape[:-1])) is None:
            continue
        lines = np.flatnonzero(shape_of_line == index)
        name_slots = np.array(layout.names, np.intp) + layout.skip
        while len(lines):
            firsts = first_of_line[lines]
            names = scan.words(name_slots[:, None] + firsts)
            alike = (names == names[:, :1]).all(axis=0)
            if plan := grammar.plan_for(layout, scan.digits(firsts[0] + name_slots)):
                yield LineGroup(layout, plan, lines[alike], firsts[alike])
            lines = lines[~alike]


def _run(scan: NumberScan, groups: list[LineGroup]) -> tuple[UntimedRows, dict[str, array[float]]]:
    """Rows are worked on group by group, and put back in the order of their lines at the end."""
    plans = [_as_arrays(group.plan) for group in groups]
    places = {name: at for at, name in enumerate(dict.fromkeys(chain(*(plan.names for plan in plans))))}
    check_columns(places)
    firsts = np.concatenate([group.firsts for group in groups])
    sizes, count = [len(group.firsts) for group in groups], len(firsts)

    table = np.full((len(places), count), np.nan, np.float32)
    average_mw, at_average = np.empty(count), np.empty(count, bool)
    prefixes: dict[tuple[StampFormat, int], list[Indices]] = defaultdict(list)
    for (layout, _, _, own), plan, stop in zip(groups, plans, np.cumsum(sizes).tolist(), strict=True):
        rows = slice(stop - len(own), stop)
        numbers = scan.values(plan.slots[:, None] + (own + layout.skip))
        table[list(map(places.__getitem__, plan.names)), rows] = plan.readings(numbers)
        average_mw[rows], at_average[rows] = grammar.rail_averages(plan.rails(numbers))
        prefixes[layout.stamp, layout.skip].append(np.arange(rows.start, rows.stop))
    stamps, prefix_stamps, zones = np.empty((3, count))
    for (stamp, skip), parts in prefixes.items():
        alike = np.concatenate(parts)
        numbers = scan.values(np.arange(skip)[:, None] + firsts[alike])
        stamps[alike], prefix_stamps[alike], zones[alike] = stamp.read(list(numbers))

    order = firsts.argsort(kind="stable")
    dialects = [Dialect.of(layout, plan) for layout, plan, *_ in groups]
    group_of_row = np.arange(len(groups)).repeat(sizes)[order]
    parsed = UntimedRows(
        stamps=array("d", stamps[order].tobytes()),
        prefixes=array("d", prefix_stamps[order].tobytes()),
        zones=array("d", zones[order].tobytes()),
        dialects=list(map(dialects.__getitem__, group_of_row.tolist())),
        average_mw=array("d", average_mw[order].tobytes()),
        at_average=bytearray(at_average[order].tobytes()),
        assumed=bytearray(count),
    )
    if len(groups) > 1:
        table = table.take(order, axis=1)
    blank = np.isnan(np.fmax.reduce(table, axis=1))
    return parsed, {name: array("f", table[at].tobytes()) for name, at in places.items() if not blank[at]}
