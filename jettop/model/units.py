"""Quantities as people type and read them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import get_args

from jettop.model.errors import MisuseError
from jettop.probe.labels import Precision as Precision

PRECISIONS: tuple[Precision, ...] = get_args(Precision)


@dataclass(frozen=True)
class Unit:
    """A unit of measure, and how many decimals it is shown with."""

    symbol: str
    decimals: int = 0
    to_base: float = 1.0  # the factor to ratios, hertz, bytes and the other base units


PERCENT = Unit("%", to_base=0.01)
MEGAHERTZ = Unit("MHz", to_base=1e6)
MEBIBYTES = Unit("MiB", to_base=2**20)
GIGABYTES_PER_S = Unit("GB/s", 1, 1e9)
CELSIUS = Unit("°C", 1)
WATTS = Unit("W", 2)
VOLTS = Unit("V", 2)
AMPERES = Unit("A", 2)
RPM = Unit("rpm")
PER_S = Unit("/s", 1)
OPS_PER_S = Unit("ops/s")
OPS_PER_J = Unit("ops/J")
COUNT = Unit("")
FLAG = Unit("", 2)  # 1 or 0, so its mean is a share of the time

_SI = {"": 1.0, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_SMALL = ((1e-3, "m"), (1e-6, "µ"), (1e-9, "n"))
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_NUMBER = r"(?:\d{1,24}(?:\.\d{0,24})?|\.\d{1,24})(?:[eE][-+]?\d{1,2})?"
_DURATION_PART = rf"({_NUMBER})\s*(us|ms|min|s|m|h|d)\s*"
MIN_INTERVAL_S = 0.001
MAX_INTERVAL_S = 86400.0


def format_value(value: float, unit: Unit) -> str:
    if unit is OPS_PER_S:
        return format_si(value, "ops/s")
    if unit is MEBIBYTES and value >= 1024:
        return f"{value / 1024:.1f} GiB"
    space = " " if unit.symbol[:1].isalpha() else ""
    return f"{value:.{unit.decimals}f}{space}{unit.symbol}"


def si_prefix(value: float) -> tuple[float, str]:
    """The size and letter of the largest prefix that leaves `value` at 1 or more."""
    for letter, size in reversed(_SI.items()):
        if size <= abs(value) * 1.0005:
            return size, letter
    return 1, ""


def three_digits(value: float) -> str:
    decimals = 0 if abs(value) >= 99.95 or not value else 1 if abs(value) >= 9.995 else 2
    return f"{value:.{decimals}f}"


def format_si(value: float, symbol: str) -> str:
    size, letter = si_prefix(value)
    return f"{three_digits(value / size)} {letter}{symbol}".rstrip()


def known_precision(name: str | None) -> Precision | None:
    return next((each for each in PRECISIONS if each == name), None)


def rate_symbol(precision: str) -> str:
    return "OPS" if precision.startswith("int") else "FLOPS"


def format_rate(ops_per_s: float, precision: str) -> str:
    """`4.36 TFLOPS`, or `2.19 TOPS` for integers."""
    return format_si(ops_per_s, rate_symbol(precision))


def format_energy(joules: float) -> str:
    if not 0 < abs(joules) < 0.9995:
        return format_si(joules, "J")
    size, letter = next((each for each in _SMALL if abs(joules) >= each[0] * 0.9995), _SMALL[-1])
    return f"{three_digits(joules / size)} {letter}J"


def bound_sign(may_be_more: object, may_be_less: object) -> str:
    """What goes before a figure whose true value may lie above it, below it, or either way."""
    return ("", "≥ ", "≤ ", "~ ")[bool(may_be_more) + 2 * bool(may_be_less)]


def format_share(share: float, sign: str = "") -> str:
    """A bound, which has a sign, is rounded so that it stays one."""
    if sign:
        return f"{sign}{(ceil if '≤' in sign else int)(round(100 * share, 3))}%"
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def counted(count: float, noun: str) -> str:
    number = f"{count:,.0f}" if count >= 10_000 else f"{count:.0f}"
    return f"{number} {noun if count == 1 else noun + 's'}"


def joined(names: Sequence[str], last_word: str) -> str:
    """`a, b and c`"""
    *others, last = names
    return f"{', '.join(others)} {last_word} {last}" if others else last


def format_duration(seconds: float) -> str:
    """`250 ms`, `42.5 s`, `3 min 02 s`, `5 h 07 min`, `3 d 04 h`."""
    if 0 < seconds < 0.9995:
        return f"{seconds * 1e3:.3g} ms"
    if seconds < 59.95:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours:02} h"
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min {rest:02} s"


def format_offset(seconds: float) -> str:
    """A position in a log: `3:02` or `1:03:02`."""
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def parse_duration(text: str) -> float:
    """Seconds in `125ms`, `2s` or `1h30m`."""
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text.strip()):
        raise MisuseError(f"{text!r} is not a length of time; write it like 125ms, 2s or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION_PART, text))


def parse_interval(text: str) -> float:
    """A duration, or a bare number of milliseconds from 100 up, as tegrastats takes."""
    bare = re.fullmatch(_NUMBER, text)
    if bare and float(text) < 100:
        raise MisuseError(f"{text} could be seconds or milliseconds; write {text}s or {text}ms")
    seconds = float(text) / 1000 if bare else parse_duration(text)
    if not MIN_INTERVAL_S <= seconds <= MAX_INTERVAL_S:
        raise MisuseError(f"{text} is not between 1ms and 1d")
    return seconds


def parse_count(text: str) -> float:
    """A positive number, with or without a prefix: `1000`, `8.18e9`, `8.18G`."""
    match = re.fullmatch(rf"({_NUMBER})\s*([^\d\s]*)", text.strip())
    if not match or not float(match[1]):
        raise MisuseError(f"{text!r} is not a positive number; write it like 1000, 8.18e9 or 8.18G")
    if not (size := _SI.get(match[2].replace("K", "k"))):
        raise MisuseError(f"{text!r} ends in {match[2]!r}; a number takes k, M, G, T or P, and no unit")
    return float(match[1]) * size


def parse_watts(text: str) -> float:
    """`4.7`, `4.7W` or `4700mW`."""
    if not (match := re.fullmatch(rf"({_NUMBER})\s*(m?W)?", text.strip())):
        raise MisuseError(f"{text!r} is not a power; write it like 4.7, 4.7W or 4700mW")
    return float(match[1]) / (1000 if match[2] == "mW" else 1)


def printable(text: str) -> str:
    """Text from a log, a process or a host, with nothing left that a terminal would act on."""
    return text if text.isprintable() else "".join(char if char.isprintable() else "?" for char in text)
