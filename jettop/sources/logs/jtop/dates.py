"""The `time` and `uptime` cells of a table, as jtop wrote them or as a spreadsheet rewrote them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache, partial
from math import isnan, nan

_DAY_S = 86400
_SECONDS = r"(\d\d(?:[.,]\d{1,9})?)"
_DATE = r"(\d{1,4})([-/.]) ?(\d\d?)[-/.] ?(\d{1,4})\.?,?[ T_]+"
_ZONE = r"(?:Z|[-+]\d\d:?\d\d)"
_STAMP = re.compile(rf"\s*({_DATE})(\d\d?):(\d\d):{_SECONDS}(?i:\s*([AP])M)?(?:\s*{_ZONE})?\s*")
_TO_THE_MINUTE = re.compile(rf"\s*{_DATE}\d\d?:\d\d(?i:\s*[AP]M)?\s*")
_UPTIME = re.compile(rf"\s*(?:(\d{{1,5}}) days?,? )?(\d{{1,6}}):(\d\d):{_SECONDS}\s*")
DAYS_FROM_1900_TO_1970 = 25569  # as spreadsheets count them
_LEAST_DECIMALS = 5  # of a day, to tell seconds apart

Parse = Callable[[str], float]


class UnusableDatesError(Exception):
    """The message says what is wrong with them, and quotes one."""


def parser_for(cells: Sequence[str]) -> Parse:
    """The way to read a table's `time`, from its first cells: to seconds since 1970, or NaN."""
    ways: list[Parse] = [partial(written, day_first=False), partial(written, day_first=True), _number]
    found = [[way(cell) for cell in cells] for way in ways]
    failures = [sum(map(isnan, stamps)) for stamps in found]
    best = failures.index(min(failures))
    if failures[best] == len(cells) or 2 * sum(map(bool, map(_TO_THE_MINUTE.fullmatch, cells))) > len(cells):
        example = next(filter(None, map(str.strip, cells)), "")[:40]
        fault = (
            "has lost its seconds" if _TO_THE_MINUTE.fullmatch(example) else "is not a whole date and time"
        )
        raise UnusableDatesError(f"{example!r} {fault}")
    if best == 0 and failures[0] == failures[1]:
        for cell, month_first, day_first in zip(cells, found[0], found[1], strict=True):
            if abs(month_first - day_first) > 0:
                raise UnusableDatesError(f"{cell.strip()!r} may have the day or the month first")
    return ways[best]


def uptime_s(cell: str) -> float:
    if not (match := _UPTIME.fullmatch(cell)):
        return nan
    days, hours, minutes, seconds = match.groups("0")
    return int(days) * _DAY_S + int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))


def written(cell: str, day_first: bool) -> float:
    """As the board's clock showed it. jtop writes no zone."""
    if not (match := _STAMP.fullmatch(cell)):
        return nan
    day, hours, minutes, seconds, half = match.group(1, 6, 7, 8, 9)
    hour = int(hours) % 12 + 12 * (half in "Pp") if half else int(hours)
    return _midnight(day, day_first) + hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))


@lru_cache(maxsize=64)
def _midnight(text: str, day_first: bool) -> float:
    year, month, day = map(int, re.findall(r"\d+", text))
    if not text[:4].isdigit():  # with full stops, the day is always first
        day, month, year = (year, month, day) if day_first or "." in text else (month, year, day)
        year += 0 if year > 99 else 1900 if year >= 70 else 2000
    with suppress(ValueError):
        if 1900 < year < 2100:
            return (date(year, month, day) - date(1970, 1, 1)).days * _DAY_S
    return nan


def _number(cell: str) -> float:
    """Seconds since 1970, or a spreadsheet's count of days."""
    with suppress(ValueError):
        number = float(cell := cell.strip().replace(",", "."))
        if 1e9 <= number < 4e9:
            return number
        if DAYS_FROM_1900_TO_1970 <= number < 73_000 and len(cell.partition(".")[2]) >= _LEAST_DECIMALS:
            return round((number - DAYS_FROM_1900_TO_1970) * _DAY_S, 3)
    return nan
