"""Parses tegrastats lines one at a time.

A line is split into its numbers and its shape: `GR3D 36%@420` is [3, 36, 420] in the shape `GR0D 0%@0`.
Each shape is compiled once into a `LinePlan`, which turns the numbers into readings. A token is judged
by its form and never by its place, with each value replaced by its slot: `GR3D_FREQ <41>%@<42>`.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from math import inf, nan
from typing import Any, NamedTuple

from jettop.model.arithmetic import Values
from jettop.model.metrics import engine_part, slug, zone_part
from jettop.model.timeline import Timeline
from jettop.sources.source import check_columns
from jettop.sources.tegrastats.dates import Date, date_of
from jettop.sources.tegrastats.stamps import StampFormat, stamp_of

_NUMBER = re.compile(rb"([0-9.]+)")
_TERMINAL_CODE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_NULS = re.compile(rb"\0+")
# Cutting the average off a rail leaves its reading whole; any other number at the end may have lost digits.
_DOUBTFUL_END = re.compile(rb"(?<!\S)(?![0-9]+(?:mW)?/)\S*[0-9]\Z")
_OLD_GPU_END = re.compile(rb" GR3D [0-9]+%@[0-9]{2,}\Z")
_CUT_LINE = b"(cut)\n"

SHAPES_KEPT = 1024

_LONGEST_SHAPE = 4096  # bytes; real ones stay under 600
_NAME_DIGITS = 8  # a longer number in a name is noise, and is left out
_MARK = b"RAM"  # every sample has it
_RAM_AS_WRITTEN = re.compile(rb"RAM\s+[0-9.]+/[0-9.]+MB")
_CORES = re.compile(rb"CPU|cpu")
_START = re.compile(rb"RAM\s+0/0MB")
_NAME_OR_NUMBER = re.compile(rb"(?<!\S)([A-Za-z][\w-]*)|0")


LARGEST = 1e9  # no sensor gives more: beyond it, a number is damaged
_SENSOR_OFF_C = -200  # zones that are powered down read -256
_UPPER_CASE_L4T = 28.2  # the first release to write `CPU [`
_MILLIWATTS_L4T = 34  # the first after 32, which is the last to write rails without a unit
_PER_MIB = {"MB": 1, "kB": 2**10, "B": 2**20}
# Without this, a rail that is cut after its first number would pass for an engine and its clock.
_RAIL_NAME = re.compile(r"(?:VDD|VIN|POM|SYS).*|CPU|GPU|SOC|CV|NC")


class Field(NamedTuple):
    """The source of one reading: the number in `slot` over `divisor`, if that lies above `floor`.

    Where several fields have one name, the largest counts.
    """

    name: str
    slot: int
    divisor: float = 1
    floor: float = -1
    ceiling: float = inf  # larger values are held to it, which turns a clock into an on/off flag


@dataclass(eq=False)
class LinePlan:
    """The recipe that turns the numbers of every line of one shape into readings."""

    fields: list[Field] = field(default_factory=list)
    constants: dict[str, float] = field(default_factory=dict)
    averages: list[tuple[int, int]] = field(default_factory=list)  # the slots of each rail's now and mean
    before_l4t: float = inf  # the first release that no longer writes such a line

    def add(self, name: str, text: str | None, *how: float) -> None:
        self.fields += (Field(name, slot, *how) for slot in _slots(text))

    def has(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name, *_ in self.fields)

    def readings(self, numbers: Sequence[float]) -> dict[str, float]:
        found = dict(self.constants)
        for name, slot, divisor, floor, ceiling in self.fields:
            value = numbers[slot] / divisor
            if floor < value < LARGEST and not (name in found and found[name] > value):
                found[name] = value if value < ceiling else float(ceiling)
        return found

    @cached_property
    def needs_root(self) -> tuple[str, ...]:
        """What such a line leaves out for lack of root."""
        if self.has("emc.clock_mhz") or self.has("gpu.clock_mhz"):
            return ()
        missing = ["gpu.clock_mhz", "emc.load_pct", "engine"]
        if not self.has("gpu.load_pct") and not self.has("temp.tj_c"):  # Thor has no load even for root
            missing.append("gpu.load_pct")
        # L4T 31 to 35 hide the rails of some boards. Of those with four cores, the Nano 2GB has none to hide.
        if self.has("emc.load_pct") and not self.has("rail.") and "cpu.4.on" in self.constants:
            missing.append("rail")
        return tuple(missing)


def _slots(text: str | None) -> list[int]:
    return [int(slot) for slot in re.findall(r"<(\d+)>", text or "")]


def _memory(plan: LinePlan, name: str, used: str, total: str, unit: str, detail: str) -> None:
    kind = name.lower()
    plan.add(f"{kind}.used_mib", used, _PER_MIB[unit])
    plan.add(f"{kind}.total_mib", total, _PER_MIB[unit])
    if blocks := re.fullmatch(r"lfb\s+(<\d+>)x(<\d+>)([Mk]?B)", detail if kind == "ram" else ""):
        plan.add("ram.lfb_count", blocks[1])
        plan.add("ram.lfb_mib", blocks[2], _PER_MIB[blocks[3]])
    elif cached := re.fullmatch(r"cached\s+(<\d+>)([Mk]?B)", detail if kind == "swap" else ""):
        plan.add("swap.cached_mib", cached[1], _PER_MIB[cached[2]])


def _cores(plan: LinePlan, name: str, cores: str, shared_clock: str) -> None:
    if name == "cpu":
        plan.before_l4t = _UPPER_CASE_L4T
    for core, text in enumerate(map(str.strip, cores.split(","))):
        if running := re.fullmatch(r"(<\d+>)%(?:@(<\d+>)|@-<\d+>)?", text):
            plan.add(f"cpu.{core}.load_pct", running[1])
            plan.add(f"cpu.{core}.clock_mhz", running[2] or shared_clock)
        if running or text == "off":
            plan.constants[f"cpu.{core}.on"] = float(bool(running))


def _temperature(plan: LinePlan, name: str, minus: str, now: str) -> None:
    if (zone := zone_part(name)) != "pmic":  # it reports a constant
        plan.add(f"temp.{zone}_c", now, -1 if minus else 1, _SENSOR_OFF_C)


def _rail(plan: LinePlan, name: str, minus: str, now: str, average: str = "") -> None:
    if name == "NC":  # not connected
        return
    plan.add(f"rail.{slug(name)}_w", now, -1000 if minus else 1000, -LARGEST)
    if average and name != "VIN":  # Thor starts this one average at half its reading
        plan.averages += zip(_slots(now), _slots(average), strict=True)


def _bare_rail(plan: LinePlan, *parts: str) -> None:
    plan.before_l4t = min(plan.before_l4t, _MILLIWATTS_L4T)
    _rail(plan, *parts)


def _code_optimiser(plan: LinePlan, foreground: str, background: str) -> None:
    plan.add("engine.mts_fg.load_pct", foreground)
    plan.add("engine.mts_bg.load_pct", background)


def _gpu(plan: LinePlan, cluster: str, load: str, clocks: str) -> None:
    # GR3D2 is a second cluster of the same GPU. Without root, it is printed with a made-up clock.
    if not cluster:
        plan.add("gpu.load_pct", load)
    if not cluster or plan.has("gpu.clock_mhz"):
        plan.add("gpu.clock_mhz", clocks, 1, -1 if load or "[" in clocks else 0)


def _memory_controller(plan: LinePlan, load: str, clock: str) -> None:
    # Without root there is no clock, and the load is printed as 0 whatever it is.
    plan.add("emc.load_pct", load, 1, -1 if clock else 0)
    plan.add("emc.clock_mhz", clock)


def _engine(plan: LinePlan, name: str, off: str, bare_clock: str, load: str, clock: str) -> None:
    if _RAIL_NAME.fullmatch(name) or not (off or bare_clock or load or clock):
        return
    engine = f"engine.{engine_part(name)}"
    floor = 0 if bare_clock else -1  # a bare 0 is a clock that could not be read
    plan.add(f"{engine}.load_pct", load)
    plan.add(f"{engine}.clock_mhz", bare_clock or clock, 1, floor)
    plan.add(f"{engine}.on", bare_clock or clock, 1, floor, 1)
    if not (bare_clock or clock):
        plan.constants[f"{engine}.on"] = float(not off)


_N = r"<\d+>"
_LOAD_AND_CLOCK = rf"({_N}%|\[{_N}%(?:,{_N}%)*\])?(?:@({_N}|\[{_N}(?:,{_N})*\]))?"
_NAME = r"[A-Za-z][\w-]{0,39}"
_UPPER_NAME = r"[A-Z][A-Z0-9_]{0,39}"
_END = r"(?![\w%@/<\[])"

# The first form that fits is taken. A word that fits none is passed over.
_FORMS = [
    (re.compile(pattern + _END, re.ASCII), explain)
    for pattern, explain in (
        (rf"(RAM|SWAP|IRAM)\s+({_N})/({_N})(MB|kB)(?:\s*\(([^()]{{0,40}})\))?", _memory),
        (rf"(CPU|cpu)\s+\[([^\]\[]*)\](?:@({_N})|@-{_N})?", _cores),
        (rf"({_NAME})@(-?)({_N})C(?:/-?{_N}C)*", _temperature),
        (rf"({_NAME})\s+(-?)({_N})mW(?:/-?({_N})(?:mW)?)?(?:/\S*)?", _rail),
        (rf"({_UPPER_NAME})\s+(-?)({_N})/-?({_N})?(?:m|(?:/-?{_N})*)", _bare_rail),
        (rf"MTS\s+fg\s+({_N})%\s+bg\s+({_N})%", _code_optimiser),
        (rf"GR3D(\d?)(?:_FREQ)?\s+(?=\S*[%@]){_LOAD_AND_CLOCK}", _gpu),
        (rf"EMC(?:_FREQ)?\s+(?=\S*[%@]){_LOAD_AND_CLOCK}", _memory_controller),
        (r"(?:GR3D\d?|EMC)(?:_FREQ)?", lambda _plan: None),
        (rf"({_UPPER_NAME})\s+(?=[<\[@o])(?:(off)|({_N})|{_LOAD_AND_CLOCK})", _engine),
    )
]
_WORD = re.compile(r"\S+")


def _plan_of(text: str) -> LinePlan:
    plan, position = LinePlan(), 0
    while word := _WORD.search(text, position):
        position = word.end()
        for pattern, explain in _FORMS:
            if token := pattern.match(text, word.start()):
                explain(plan, *token.groups(""))
                position = max(position, token.end())
                break
    clocks = [each for each in plan.fields if each.name == "gpu.clock_mhz"]
    if len(clocks) > 1:
        plan.fields += (each._replace(name=f"gpu.{at}.clock_mhz") for at, each in enumerate(clocks))
    return plan


def _split_numbers(line: bytes) -> tuple[bytes, list[bytes]]:
    pieces = _NUMBER.split(line)
    return b"0".join(pieces[::2]), pieces[1::2]


def to_numbers(digits: list[bytes]) -> list[float]:
    try:
        return list(map(float, digits))
    except ValueError:
        return list(map(_number_or_nan, digits))


def _number_or_nan(digits: bytes) -> float:
    try:
        return float(digits)
    except ValueError:  # a full stop, or a version such as 1.2.3
        return nan


def clean(lines: bytes) -> bytes:
    """Removes terminal codes, carriage returns, and the half line and NULs that a power cut leaves."""
    if b"\r" in lines:
        lines = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\xc2" in lines:  # text copied from a web page
        lines = lines.replace("\N{NO-BREAK SPACE}".encode(), b" ")
    if b"\0" in lines:
        *before_cuts, rest = _NULS.split(lines)
        lines = b"".join([*map(_without_half_line, before_cuts), rest])
    return _TERMINAL_CODE.sub(b"", lines) if b"\x1b" in lines else lines


def _without_half_line(lines: bytes) -> bytes:
    whole, newline, half = lines.rpartition(b"\n")
    return whole + newline + _CUT_LINE if half else lines


def complete(last: bytes, previous: bytes) -> bytes:
    """What can be trusted of a last line that has no newline, with one.

    `previous` is the line before. If there is none, this one was more likely pasted than cut.
    """
    shape, previous_shape = _split_numbers(last)[0], _split_numbers(previous.rstrip())[0]
    if len(shape) < len(previous_shape) and previous_shape.startswith(shape):
        return _CUT_LINE if last.strip() else b""
    if not previous and _OLD_GPU_END.search(last):
        return last + b"\n"
    return _DOUBTFUL_END.sub(b"?", last) + b"\n"


class Layout(NamedTuple):
    """What all lines of one shape share. They may still differ in the digits of names: `soc0`, `soc1`."""

    stamp: StampFormat
    skip: int  # the count of numbers before RAM; the slots of `names` and of plans start after them
    body: bytes
    names: tuple[int, ...]


class ParsedLine(NamedTuple):
    """One line's layout and plan, with its numbers before `RAM` and from there on."""

    layout: Layout
    plan: LinePlan
    prefix: list[float]
    numbers: list[float]


def parse_line(line: bytes) -> dict[str, float] | None:
    """The readings in a line, or None if it is not a sample."""
    parsed = read_line(clean(line).replace(b"\n", b" "))
    return None if parsed is None else parsed.plan.readings(parsed.numbers)


def may_hold_samples(lines: bytes) -> bool:
    """A quick test, so that a large file of something else is refused at once."""
    return b"[" in lines and bool(_RAM_AS_WRITTEN.search(lines) and _CORES.search(lines))


def read_line(line: bytes) -> ParsedLine | None:
    """`line` has been through `clean`."""
    if _MARK not in line:
        return None
    shape, digits = _split_numbers(line)
    layout = layout_of(shape)
    plan = layout and plan_for(layout, [digits[layout.skip + slot] for slot in layout.names])
    if layout is None or plan is None:
        return None
    numbers = to_numbers(digits)
    return ParsedLine(layout, plan, numbers[: layout.skip], numbers[layout.skip :])


def layout_of(shape: bytes) -> Layout | None:
    return _layout(shape) if _MARK in shape and len(shape) <= _LONGEST_SHAPE else None


@lru_cache(SHAPES_KEPT)
def _layout(shape: bytes) -> Layout | None:
    # Where a line is cut and the next follows with no newline between, the last one is the whole one.
    starts = [0, *(found.start() for found in _START.finditer(shape))]
    if len(starts) == 1:
        return None
    prefix, body = shape[: starts[-1]], shape[starts[-1] :]
    stamp = stamp_of(prefix)
    if len(starts) > 2:
        stamp = stamp._replace(numbers=(), wrapper=None)  # they are the cut line's
    return Layout(stamp, prefix.count(b"0"), body, _name_slots(body))


def plan_for(layout: Layout, name_digits: Sequence[bytes]) -> LinePlan | None:
    names = [digits if len(digits) <= _NAME_DIGITS else b"" for digits in name_digits]
    return _compile(layout.body, tuple(names))


@lru_cache(SHAPES_KEPT)
def _name_slots(body: bytes) -> tuple[int, ...]:
    in_name = [bool(word[1]) for word in _NAME_OR_NUMBER.finditer(body) for _ in range(word[0].count(b"0"))]
    return tuple(slot for slot, named in enumerate(in_name) if named)


@lru_cache(SHAPES_KEPT)
def _compile(body: bytes, name_digits: tuple[bytes, ...]) -> LinePlan | None:
    spelled = dict(zip(_name_slots(body), name_digits, strict=True))
    first, *rest = body.split(b"0")
    text = first + b"".join(spelled.get(slot, b"<%d>" % slot) + after for slot, after in enumerate(rest))
    plan = _plan_of(text.decode("latin-1"))
    has_cores = any(name.startswith("cpu.") for name in plan.constants)  # as every real line has
    return plan if has_cores else None


class Dialect(NamedTuple):
    """What a line's form shows of the tegrastats that wrote it."""

    needs_root: tuple[str, ...]
    has_own_stamp: bool
    has_number: bool  # in its prefix
    before_l4t: float

    @staticmethod
    def of(layout: Layout, plan: LinePlan) -> Dialect:
        stamp = layout.stamp
        return _interned(plan.needs_root, stamp.own is not None, bool(stamp.numbers), plan.before_l4t)


_interned = cache(Dialect)  # there are few, and lists compare quickly when their items are identical


def _doubles() -> array[float]:
    return array("d")


@dataclass
class UntimedRows:
    """Lines that have been parsed but have no times yet. Each sequence has an entry for each row."""

    readings: Timeline = field(default_factory=Timeline)  # its times are blank
    stamps: array[float] = field(default_factory=_doubles)  # tegrastats' own, until one has been chosen
    prefixes: array[float] = field(default_factory=_doubles)  # the clock before that
    zones: array[float] = field(default_factory=_doubles)
    dialects: list[Dialect] = field(default_factory=list)
    average_mw: array[float] = field(default_factory=_doubles)  # the sum of the rails' running averages
    at_average: bytearray = field(default_factory=bytearray)  # 1 where every rail equals its average
    assumed: bytearray = field(default_factory=bytearray)  # 1 where the stamp rests on an assumed period
    dates: dict[int, Date] = field(default_factory=dict)  # by the row that follows, which may be yet to come
    other_lines: Iterable[tuple[int, bytes]] = ()  # likewise, and only as they come from a parser

    def __len__(self) -> int:
        return len(self.stamps)

    def _sequences(self) -> tuple[Any, ...]:
        clocks = self.stamps, self.prefixes, self.zones
        return *clocks, self.dialects, self.average_mw, self.at_average, self.assumed

    def extend(self, later: UntimedRows) -> None:
        start = len(self)
        self.dates.update({start + row: date for row, date in later.dates.items()})
        self.readings.extend(later.readings)
        for ours, theirs in zip(self._sequences(), later._sequences(), strict=True):
            ours.extend(theirs)

    def split(self, count: int) -> UntimedRows:
        """Keep the first rows, and return the rest. Only those are copied."""
        rest = self._copy(lambda sequence: sequence[count:])
        rest.dates = {row - count: date for row, date in self.dates.items() if row >= count}
        self.dates = {}
        readings = self.readings
        for sequence in (*self._sequences(), readings.time_s, readings.timestamp, *readings.columns.values()):
            del sequence[count:]
        return rest

    def head(self, count: int) -> UntimedRows:
        """A copy of the first rows, without their readings."""
        return UntimedRows(Timeline(), *(sequence[:count] for sequence in self._sequences()))

    def take(self, rows: Sequence[int]) -> UntimedRows:
        """Those rows, in that order."""
        in_place = next((place for place, row in enumerate(rows) if row != place), len(rows))
        moved = rows[in_place:]

        def picked(sequence: Any) -> Any:
            part = sequence[:in_place]
            part.extend(map(sequence.__getitem__, moved))
            return part

        return self._copy(picked, self.readings.skipped_lines)

    def _copy(self, part_of: Callable[[Any], Any], skipped_lines: int = 0) -> UntimedRows:
        part = UntimedRows(Timeline(), *map(part_of, self._sequences()))
        part.fill({name: part_of(column) for name, column in self.readings.columns.items()}, skipped_lines)
        return part

    def fill(self, columns: dict[str, array[float]], skipped_lines: int) -> None:
        self.readings.time_s, self.readings.timestamp = (array("d", bytes(8 * len(self))) for _ in range(2))
        self.readings.columns, self.readings.skipped_lines = columns, skipped_lines


def rail_averages(rails: Sequence[tuple[Values, Values]]) -> tuple[Values, Values]:
    """`UntimedRows.average_mw` and `UntimedRows.at_average`, from each rail's reading and running average."""
    average_mw, at_average = 0.0, bool(rails)
    for now, average in rails:
        average_mw, at_average = average_mw + average, at_average & (now == average)
    return average_mw, at_average


def parse_each(lines: bytes) -> UntimedRows:
    """Parse clean lines one by one."""
    parsed, others = UntimedRows(), []
    rows: list[dict[str, float]] = []
    names: dict[str, float] = {}
    for text in lines.split(b"\n"):
        line = read_line(text)
        if line is None:
            if text.strip():
                others.append((len(rows), text))
            if date := date_of(text):
                parsed.dates[len(rows)] = date
            continue
        layout, plan, prefix, numbers = line
        rows.append(plan.readings(numbers))
        names.update(rows[-1])
        stamp, prefix_stamp, zone = layout.stamp.read(prefix)
        average_mw, at_average = rail_averages([(numbers[now], numbers[mean]) for now, mean in plan.averages])
        parsed.stamps.append(stamp)
        parsed.prefixes.append(prefix_stamp)
        parsed.zones.append(zone)
        parsed.dialects.append(Dialect.of(layout, plan))
        parsed.average_mw.append(average_mw)
        parsed.at_average.append(at_average)
        parsed.assumed.append(0)
    check_columns(names)
    parsed.fill({name: array("f", [row.get(name, nan) for row in rows]) for name in names}, len(others))
    parsed.other_lines = others
    return parsed
