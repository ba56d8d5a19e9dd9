"""The lines that `date` prints between samples, and the stamps that they give to the rows after them."""

import re
from functools import lru_cache
from math import isnan, nan
from typing import NamedTuple

from jettop.sources.tegrastats.stamps import NO_DATE, NO_ZONE, calendar_seconds

_LONGEST_LINE = 100
_SLOWEST = 1.25  # tegrastats runs late, but lines that would be slower than this stopped before the next date

# As `date` prints them in English, Dutch, French, German, Italian, Polish, Portuguese, Russian, Spanish,
# Swedish and Turkish. Chinese, Japanese and Korean use numbers.
_MONTH_NAMES = (
    "jan january janv gen sty янв ene oca",
    "feb february févr lut fev фев şub",
    "mar march mrt mars mär мар",
    "apr april avril avr kwi abr апр nis",
    "may mei mai mag maj мая май",
    "jun june juin giu cze июн haz",
    "jul july juil lug lip июл tem",
    "aug august août ago sie авг ağu",
    "sep september sept set wrz сен eyl",
    "oct october okt ott paź out окт eki",
    "nov november lis ноя kas",
    "dec december déc dez dic gru дек ara",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_HALVES = {"am": 0, "pm": 12, "上午": 0, "下午": 12, "午前": 0, "午後": 12, "오전": 0, "오후": 12}

_EPOCH = re.compile(rb"\s*([12]\d{9})(?:\.?(\d{3,9}))?\s*")
_TIME = re.compile(rb"(?<!\d)([012]?\d):([0-5]\d):([0-6]\d(?:[.,]\d+)?)")
_AFTER_TIME = re.compile(
    r"\s*(?P<half>[AaPp][Mm])?\s*(?:(?P<name>Z|UTC|GMT|WIB|[A-Z]{2,4}T|MSK)?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d)?)?)\s*(?P<year>\d{4})?\W*"
)
_WORD = re.compile(r"[^\W\d_]{2,}")
_MOST_WORDS = 2  # beside the month: a weekday, and a label such as `Start`


class Date(NamedTuple):
    """A moment, as `StampFormat.read` gives a prefix's."""

    stamp: float
    zone: float


def date_of(line: bytes) -> Date | None:
    """None unless the line is a date and little else: another program's messages have dates too."""
    if len(line) > _LONGEST_LINE:
        return None
    if not (time := _TIME.search(line)):
        epoch = _EPOCH.fullmatch(line)
        return epoch and Date(float(b".".join(epoch.groups(b""))), 0.0)
    if not (day := _day(line[: time.start()], line[time.end() :])):
        return None
    (midnight, zone), half = day
    hour = int(time[1]) if half is None else int(time[1]) % 12 + half
    return Date(midnight + hour * 3600 + int(time[2]) * 60 + float(time[3].replace(b",", b".")), zone)


@lru_cache(64)
def _day(before_time: bytes, after_time: bytes) -> tuple[Date, int | None] | None:
    """The day's start, and the hour at which AM or PM begins."""
    before, after = before_time.decode(errors="replace"), _AFTER_TIME.fullmatch(after_time.decode("latin-1"))
    if not after:
        return None
    words = _WORD.findall(f"{before} {after['half'] or ''}".lower())
    months = [_MONTHS[word] for word in words if word in _MONTHS]  # `mar` is also Tuesday, which comes first
    halves = [_HALVES[word] for word in words if word in _HALVES]
    numbers = [*map(int, re.findall(r"[0-9]+", f"{before} {after['year'] or ''}"))]
    if len(words) - len(months) - len(halves) > _MOST_WORDS or (words and max(numbers, default=0) < 1970):
        return None
    midnight, zone = _midnight(numbers, months[-1] if months else None, before), NO_ZONE
    if isnan(midnight):
        midnight = NO_DATE
    elif after["sign"]:
        zone = float(f"{after['sign']}{int(after['hours']) * 3600 + int(after['minutes'] or 0) * 60}")
    elif after["name"] in ("Z", "UTC", "GMT"):  # other names are ambiguous: CST is three zones
        zone = 0.0
    return Date(midnight if zone == NO_ZONE else midnight - zone, zone), halves[0] if halves else None


def _midnight(numbers: list[int], month: int | None, text: str) -> float:
    """NaN where the day is in doubt, as in 07/04/19."""
    if month and len(numbers) == 2:
        day, year = sorted(numbers)
    elif len(numbers) == 3 and numbers[0] > 31:
        year, month, day = numbers
    elif len(numbers) == 3 and "." in text:
        day, month, year = numbers
    else:
        return nan
    return float(calendar_seconds(year, month, day, 0, 0, 0))


class DateClock:
    """Stamps rows from the date before them: the first at that date, and the rest a period apart."""

    def __init__(self) -> None:
        self.latest: Date | None = None  # of the last row stamped
        self._pace_s: float | None = None  # measured between two dates

    def stop(self) -> None:
        self.latest = self._pace_s = None

    def stamps(
        self, count: int, date: Date | None, until: tuple[int, Date] | None, period_s: float
    ) -> tuple[list[float], float, bool]:
        """Stamps after `date`, or else after the last; their zone; and whether they rest on `period_s`.

        `until` is the next date, and the number of rows before it.
        """
        if not (start := date or self.latest):
            return [nan] * count, NO_ZONE, False
        first = 0 if date else 1
        if until and until[0] + first > 1:
            pace_s = (until[1].stamp - start.stamp) / (until[0] + first)
            self._pace_s = pace_s if 0 <= pace_s <= _SLOWEST * period_s else None
        pace_s = period_s if self._pace_s is None else self._pace_s
        stamps = [start.stamp + pace_s * row for row in range(first, first + count)]
        self.latest = Date(stamps[-1], start.zone)
        assumed = self._pace_s is None and first + count > 1
        self._pace_s = self._pace_s or None  # two dates in one second say nothing of later rows
        return stamps, start.zone, assumed
