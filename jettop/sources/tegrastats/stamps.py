"""The clocks of a line, from whatever stands before `RAM`. The arithmetic works on numbers and on columns."""

import re
from collections.abc import Sequence
from itertools import islice
from math import inf, nan
from typing import NamedTuple

from jettop.model.arithmetic import Values, floor, known, or_else, where

NO_ZONE = inf

# A clock that lacks part of a date is put far in the past, each kind in a range of its own.
EARLIEST_DATED = -1e9  # before this: `ts` and journald, which give no year
EARLIEST_CALENDAR = -3e9
NO_DATE = -50_000 * 86400.0  # from this midnight: a time of day, or `ts -s`
COUNTER = 2 * NO_DATE  # from here: a bare number, which may be seconds

_UNKNOWN_YEAR = 1901
_MONTHS = b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_NATIVE = re.compile(rb"0-0-0\s+0:0:0(?=\s*\Z)")
_ISO = re.compile(rb"0[-/]0[-/]0[T _]0:0:0(?:(Z)|\s?([-+])0(:0)?)?")
_SYSLOG = re.compile(rb"(%b) +0 0:0:0" % b"|".join(_MONTHS))
_TIME_OF_DAY = re.compile(rb"(?<!:)0:0:0(?!:0)")
_LONE_NUMBER = re.compile(rb"(?<![A-Za-z])0(?![A-Za-z])")
_EPOCH_TRIES = 3


class DateSlots(NamedTuple):
    """The places of a written date and time among a line's numbers."""

    first: int  # the slot of its first number
    month: int | None = 0  # where it is given by name; None for a time without a date
    zone_sign: int | None = None  # 0 for Z
    zone_has_colon: bool = False


class StampFormat(NamedTuple):
    """The way to read the clocks from every line with one shape of prefix."""

    own: int | None  # the slot of tegrastats' own stamp, or of a date like it
    wrapper: DateSlots | None  # of `ts`, journald or Docker
    numbers: tuple[int, ...]  # slots that may count seconds

    def read(self, numbers: Sequence[Values]) -> tuple[Values, Values, Values]:
        """The own stamp and the prefix's, in seconds since 1970 or NaN; and the latter's UTC offset."""
        own = nan if self.own is None else _native(numbers[self.own :])
        written, zone = (
            _wrapper(self.wrapper, numbers[self.wrapper.first :]) if self.wrapper else (nan, NO_ZONE)
        )
        if not self.numbers:
            return own, written, zone
        epoch: Values = nan
        for slot in self.numbers:
            epoch = or_else(epoch, _epoch(numbers[slot]))
        first = numbers[self.numbers[0]]
        count = where(first < 1e9, COUNTER + first, nan)
        return own, or_else(epoch, or_else(written, count)), where(known(epoch), 0.0, zone)


def stamp_of(prefix: bytes) -> StampFormat:
    """`prefix` is a shape."""

    def slot(match: re.Match[bytes]) -> int:
        return prefix.count(b"0", 0, match.start())

    native = _NATIVE.search(prefix)
    own, rest = (slot(native), prefix[: native.start()]) if native else (None, prefix)
    date = _ISO.search(rest) or _SYSLOG.search(rest) or _TIME_OF_DAY.search(rest)
    lone = (n for n in _LONE_NUMBER.finditer(rest) if not (date and date.start() <= n.start() < date.end()))
    numbers = tuple(map(slot, islice(lone, _EPOCH_TRIES)))
    if not date:
        return StampFormat(own, None, numbers)
    if date.re is _SYSLOG:
        return StampFormat(own, DateSlots(slot(date), month=_MONTHS.index(date[1]) + 1), numbers)
    if date.re is _TIME_OF_DAY:
        return StampFormat(own, DateSlots(slot(date), month=None), numbers)
    sign = 0 if date[1] else {b"+": 1, b"-": -1}.get(date[2])
    if own is None and sign is None and numbers:  # a local date, which a number beside it has to agree with
        return StampFormat(slot(date), None, numbers)
    return StampFormat(own, DateSlots(slot(date), zone_sign=sign, zone_has_colon=bool(date[3])), ())


def _native(numbers: Sequence[Values]) -> Values:
    month, day, year, hour, minute, second = numbers[:6]
    # `ts "%F %T"` has this shape too, with the year first. Other digits come from a cut line just before.
    year_first = (month > 1900) & (year <= 31)
    last_two = month - floor(month / 100) * 100
    date = where(year_first, month, year), where(year_first, day, last_two), where(year_first, year, day)
    return calendar_seconds(*date, hour, minute, second)


def _wrapper(calendar: DateSlots, numbers: Sequence[Values]) -> tuple[Values, Values]:
    if calendar.month is None:
        seconds = numbers[0] * 3600 + numbers[1] * 60 + numbers[2]
        return where(seconds < 1e9, NO_DATE + seconds, nan), NO_ZONE
    if calendar.month:
        return calendar_seconds(_UNKNOWN_YEAR, calendar.month, *numbers[:4]), NO_ZONE
    local = calendar_seconds(*numbers[:6])
    if not calendar.zone_sign:
        return local, NO_ZONE if calendar.zone_sign is None else 0.0
    hours, minutes = (numbers[6], numbers[7]) if calendar.zone_has_colon else divmod(numbers[6], 100)
    offset = (hours * 3600 + minutes * 60) * calendar.zone_sign
    return where(abs(offset) < 86400, local - offset, nan), where(abs(offset) < 86400, offset, NO_ZONE)


def _epoch(number: Values) -> Values:
    """Takes seconds, or milli-, micro- or nanoseconds, from 2001 to 2096."""
    seconds: Values = nan
    for scale in (1, 1e3, 1e6, 1e9):
        seconds = where((number >= 1e9 * scale) & (number < 4e9 * scale), number / scale, seconds)
    return seconds


def calendar_seconds(
    year: Values, month: Values, day: Values, hour: Values, minute: Values, second: Values
) -> Values:
    valid = (year > 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    valid = valid & (hour < 24) & (minute < 60) & (second < 61)
    # Years that start in March end with their leap day, and in this range every fourth has one.
    early = month < 3
    days = floor((year - early) * 1461 / 4) + floor(((month + 12 * early) * 153 - 457) / 5) + day - 719_484
    return where(valid, days * 86400 + hour * 3600 + minute * 60 + second, nan)
