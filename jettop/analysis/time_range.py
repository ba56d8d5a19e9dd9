"""Places in a log as people type them: an offset, a time of day, a date and time, or an epoch time."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time, timezone
from math import copysign
from typing import Literal, NamedTuple

from jettop.model.arithmetic import Values
from jettop.model.errors import JettopError, MisuseError
from jettop.model.timeline import Timeline
from jettop.model.units import format_duration, parse_duration

_HAIR_S = 1e-5
_TIME_OF_DAY = re.compile(r"(\d?\d):(\d\d)(?::(\d\d)([.,]\d+)?)?\s?(?i:([AP])M)?")
_FRACTION = re.compile(r"(?<=:\d\d:\d\d)[.,](\d+)")


class Moment(NamedTuple):
    """A place in a log, as it was typed and as seconds of one kind or another."""

    text: str
    kind: Literal["from_start", "from_end", "time_of_day", "date", "epoch"]
    seconds: float


def parse_moment(text: str) -> Moment:
    """`90s`, `1h30m` and `+3:02` count from the start, `-30s` from the end; `14:02` is a time of day."""
    bare = text.lstrip("+-")
    kind: Literal["from_start", "from_end"] = "from_end" if text.startswith("-") else "from_start"
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return of_number(text, float(text))
    if re.fullmatch(r"[-+]\d{1,9}(:[0-5]\d){0,2}(\.\d+)?", text):
        return Moment(text, kind, sum(float(n) * 60**i for i, n in enumerate(reversed(bare.split(":")))))
    try:
        if text[-1:] in "smnhd ":
            with suppress(MisuseError):
                return Moment(text, kind, parse_duration(bare))
        return _time_of_day(text) or _date(text)
    except ValueError:
        raise _no_place(text) from None


def of_number(text: str, number: float, unit_s: float = 1.0) -> Moment:
    """Seconds, or milli-, micro- or nanoseconds, since 1970 if that gives 2001 to 2096; else an offset."""
    if abs(offset_s := number * unit_s) < 1e9:
        return Moment(text, "from_end" if number < 0 else "from_start", abs(offset_s))
    for scale in (1, 1e3, 1e6, 1e9):
        if 1e9 <= number / scale < 4e9:
            return Moment(text, "epoch", number / scale)
    raise _no_place(text)


def _time_of_day(text: str) -> Moment | None:
    if not (match := _TIME_OF_DAY.fullmatch(text)):
        return None
    hour, minute, second, fraction, half = match.groups("")
    at = time(int(hour) % 12 + 12 * (half in "Pp") if half else int(hour), int(minute), int(second or 0))
    return Moment(
        text, "time_of_day", at.hour * 3600 + at.minute * 60 + at.second + float(f"0.{fraction[1:]}")
    )


def _date(text: str) -> Moment:
    """Python 3.10 reads neither a Z nor any but three or six decimals."""
    whole, fraction, zone = [*_FRACTION.split(text, 1), "", ""][:3]
    date = datetime.fromisoformat((whole + zone).replace("Z", "+00:00"))
    seconds = date.replace(tzinfo=date.tzinfo or timezone.utc).timestamp() + float(f"0.{fraction}")
    return Moment(text, "epoch" if date.tzinfo else "date", seconds)


def _no_place(text: str) -> MisuseError:
    return MisuseError(
        f"{text[:60]!r} is not a place in a log; write an offset like 90s, +3:02 or -30s (from the end), "
        "the board's time like 14:02:31 or 2026-05-04T14:02, or seconds since 1970"
    )


def times_of(timeline: Timeline, moments: Sequence[Moment]) -> tuple[Values, list[str]]:
    """The `time_s` of many moments, with notes on how they were found. One that is ambiguous is refused."""
    import numpy as np

    from jettop.analysis.board_clock import BoardClock

    _, kinds, seconds = zip(*moments, strict=True)
    times, clock = np.array(seconds, float), None
    for kind in set(kinds):
        own = np.array([each == kind for each in kinds])
        if kind in ("from_start", "from_end"):
            times[own] = (
                timeline.time_s[0] + times[own] if kind == "from_start" else timeline.time_s[-1] - times[own]
            )
        else:
            clock = clock or BoardClock(timeline)
            find = {
                "time_of_day": clock.of_times_of_day,
                "date": clock.of_dates,
                "epoch": clock.of_epoch_times,
            }
            times[own] = find[kind](times[own])
    return times, clock.notes if clock else []


def span_words(timeline: Timeline) -> str:
    """`lasts 40 s, from … to …`"""
    began, ended = timeline.sample(0).when, timeline.sample(len(timeline) - 1).when
    clock = f", from {began:%F %T} to {ended:%F %T}" if began and ended else ""
    return f"lasts {format_duration(timeline.time_s[-1] - timeline.time_s[0])}{clock}"


def _without_epochs(timeline: Timeline, *moments: Moment | None) -> tuple[list[Moment | None], list[str]]:
    """Epoch times become offsets. They are found together, since each narrows down the log's time zone."""
    if not (epochs := [moment for moment in moments if moment and moment.kind == "epoch"]):
        return list(moments), []
    times, notes = times_of(timeline, epochs)
    offsets = {
        old: Moment(old.text, "from_start", at - timeline.time_s[0])
        for old, at in zip(epochs, times, strict=True)
    }
    return [moment and offsets.get(moment, moment) for moment in moments], notes


def rows_between(timeline: Timeline, first: Moment | None, last: Moment | None) -> range:
    """Both ends are included. A time of day means the first time that the board's clock shows it."""
    times, ((first, last), _) = timeline.time_s, _without_epochs(timeline, first, last)
    start = bisect_left(times, _time_s(first, timeline, 0) - _HAIR_S / 2) if first else 0
    stop = len(times)
    if last and start < stop:
        stop = bisect_right(times, _time_s(last, timeline, start) + _HAIR_S / 2)
    if start >= stop:
        window = f"from {first.text if first else 'the start'} to {last.text if last else 'the end'}"
        by_clock = any(moment and moment.kind == "time_of_day" for moment in (first, last))
        hint = "\nFor minutes and seconds from the start, write +3:02." * by_clock
        raise JettopError(f"no samples {window}; it {span_words(timeline)}{hint}")
    return range(start, stop)


def doubts(timeline: Timeline, *moments: Moment | None) -> Iterator[str]:
    """A time of day outside the log cuts nothing off, and may have been meant as an offset."""
    times = timeline.time_s
    yield from _without_epochs(timeline, *moments)[1]
    for moment in moments:
        if moment and moment.kind == "time_of_day" and re.fullmatch(r"[\d:]+", moment.text):
            outside = not times[0] <= _time_s(moment, timeline, 0) <= times[-1]
            if outside and parse_moment(f"+{moment.text}").seconds <= times[-1] - times[0]:
                yield (
                    f"{moment.text} is read as a time of day, which lies outside the log. "
                    f"For an offset from the start, write +{moment.text}."
                )


def _time_s(moment: Moment, timeline: Timeline, start: int) -> float:
    if moment.kind == "from_start":
        return timeline.time_s[0] + moment.seconds
    if moment.kind == "from_end":
        return timeline.time_s[-1] - moment.seconds

    from jettop.analysis.board_clock import BoardClock

    row, past_s = BoardClock(timeline).first_row_at(moment.seconds, start, daily=moment.kind == "time_of_day")
    # A time that no row shows lies a hair to the side of the row next to it.
    return timeline.time_s[row] - (copysign(_HAIR_S, past_s) if past_s else 0)
