"""What each of jtop's columns means.

That differs between its releases; docs/reference/logs.md has a table.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from math import isnan, nan
from typing import NamedTuple

from jettop.model.metrics import JTOP_TOTAL, engine_part, slug, zone_part
from jettop.sources.logs.jtop.header import ENGINE

_BEFORE_4_2 = {"power cur", "power avg", "fan", "MTS FG", "MTS BG"}
_SENSOR_OFF_C = -200  # zones that are powered down read -256
_LEAST_RAM_KB = 100_000
_LEAST_KHZ = 10_000  # an engine's clock was in MHz before 4.2
_LARGEST = 1e9

POWER_IN_DOUBT = (
    "jtop 4.0 or 4.1 wrote this log, and its total power may be wrong: "
    "4.0 gave just one rail of an AGX Orin, and 4.1 added VDD_IN to the rails that it feeds."
)


class Column(NamedTuple):
    """One metric from the cells under a heading. `convert` raises ValueError for what is no such reading."""

    heading: str
    metric: str
    convert: Callable[[str], float]


def columns_of(cells: Mapping[str, Sequence[str]]) -> list[Column]:
    """`cells` are the first rows, by heading: where a table has few columns, only they tell the release."""
    has_amounts = any(_number(cell) > 100 for name in ("RAM", "SWAP") for cell in cells.get(name, ()))
    is_later = any(name.startswith(("Power ", "Fan ")) for name in cells)
    has_fractions = is_later or not (_BEFORE_4_2 & cells.keys() or has_amounts)
    fans = [name for name in cells if name == "fan" or name.startswith("Fan ")]
    return [
        Column(name, metric, convert)
        for name in cells
        for metric, convert in _meanings(name, cells, has_fractions, fans)
    ]


def _is_4_0_or_4_1(names: Mapping[str, object]) -> bool:
    """Only they called the first GPU `GPU1`."""
    return "GPU1" in names and "GPU" not in names


def power_is_in_doubt(names: Mapping[str, object]) -> bool:
    """Those releases were right on a Nano and an AGX Xavier, which their sensors give away."""
    is_nano = "Temp PLL" in names and "Temp BCPU" not in names
    is_agx_xavier = "Temp AUX" in names and "Temp Tdiode" in names
    return "power cur" in names and _is_4_0_or_4_1(names) and not (is_nano or is_agx_xavier)


def _meanings(
    name: str, cells: Mapping[str, Sequence[str]], has_fractions: bool, fans: list[str]
) -> Iterator[tuple[str, Callable[[str], float]]]:
    kind, _, part = name.partition(" ")
    if re.fullmatch(r"CPU\d+", name):
        yield f"cpu.{int(name[3:]) - 1}.load_pct", _unless_off(_percent)
        yield f"cpu.{int(name[3:]) - 1}.on", _is_on
    elif name == ("GPU1" if _is_4_0_or_4_1(cells) else "GPU"):
        yield "gpu.load_pct", _percent
    elif name == "EMC" and _is_4_0_or_4_1(cells):  # 3 repeats RAM here, and 4.2 rounds the share down to 0
        yield "emc.load_pct", _percent
    elif name in ("RAM", "SWAP") and has_fractions:
        yield f"{name.lower()}.used_pct", _fraction
    elif name == "RAM":
        yield "ram.used_mib", lambda cell: _within(float(cell), _LEAST_RAM_KB, _LARGEST) / 1024
    elif name == "SWAP":
        yield "swap.used_mib", lambda cell: _within(float(cell), 0, _LARGEST)
    elif kind == "MTS":
        yield f"engine.{slug(name)}.load_pct", _percent
    elif re.fullmatch(ENGINE, name):
        yield f"engine.{engine_part(name)}.clock_mhz", _unless_off(_megahertz)
        yield f"engine.{engine_part(name)}.on", _is_on
    elif name in fans:
        yield f"fan.{fans.index(name)}.duty_pct", _percent
    elif kind == "Temp" and zone_part(part) != "pmic":  # it reports a constant
        yield f"temp.{zone_part(part)}_c", _celsius
    elif name in ("power cur", "Power TOT") and not _is_sum_of_rails(name, cells):
        yield f"rail.{JTOP_TOTAL}_w", lambda cell: _watts(cell) or nan  # 0 where jtop found no rails
    elif name in _rails(cells):
        yield f"rail.{slug(part)}_w", _watts


def _rails(cells: Mapping[str, object]) -> list[str]:
    """Early releases of 4.2 wrote just one rail, and under the name of the last thermal zone."""
    others = ("Power TOT", "Power NC", "Power tj", "Power thermal")
    return [name for name in cells if name.startswith("Power ") and name not in others]


def _is_sum_of_rails(total: str, cells: Mapping[str, Sequence[str]]) -> bool:
    """Without an input rail jtop adds up the others, even those that overlap. Our own sum is better."""
    watts = [_number(cells[name][0]) for name in _rails(cells)]
    return len(watts) > 2 and sum(watts) == _number(cells[total][0])


def _number(cell: str) -> float:
    with suppress(ValueError):
        return float(cell)
    return nan


def _within(value: float, least: float, most: float) -> float:
    if not least <= value <= most:
        raise ValueError(value)
    return value


def _percent(cell: str) -> float:
    return _within(float(cell.rstrip("% ")), 0, 100)


def _fraction(cell: str) -> float:
    return _percent(cell) if "%" in cell else 100 * _within(float(cell), 0, 1)


def _celsius(cell: str) -> float:
    return nan if (celsius := float(cell)) < _SENSOR_OFF_C else _within(celsius, _SENSOR_OFF_C, 300)


def _watts(cell: str) -> float:
    return _within(float(cell), -_LARGEST, _LARGEST) / 1000


def _megahertz(cell: str) -> float:
    clock = _within(float(cell), 0, _LARGEST)
    return (clock / 1000 if clock >= _LEAST_KHZ else clock) or nan


def _is_off(cell: str) -> bool:
    return cell.upper() == "OFF"


def _unless_off(convert: Callable[[str], float]) -> Callable[[str], float]:
    return lambda cell: nan if _is_off(cell) else convert(cell)


def _is_on(cell: str) -> float:
    return 0.0 if _is_off(cell) else nan if isnan(_number(cell)) else 1.0
