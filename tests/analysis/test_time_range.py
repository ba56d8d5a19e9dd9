from datetime import datetime, timezone

import pytest

import jettop
from jettop.analysis.time_range import parse_moment, rows_between
from jettop.model import facts as fact
from jettop.model.errors import JettopError
from jettop.outputs.summary.text import render
from jettop.runtime.logs import summarise_log
from tests.analysis.timelines import analysed, words, write_log


def stamp(*parts):
    return datetime(*parts, tzinfo=timezone.utc).timestamp()


def between(rows, first, last):
    timeline = analysed(rows).timeline
    found = rows_between(timeline, *(text and parse_moment(text) for text in (first, last)))
    return found[0], found[-1]


OVER_MIDNIGHT = [{"stamp": stamp(2026, 3, 9, 23, 58) + second} for second in range(300)]


@pytest.mark.parametrize(
    ("first", "last", "rows"),
    [
        ("10s", "1m30s", (10, 90)),
        ("10", "+3:02", (10, 182)),
        ("-30s", None, (269, 299)),
        (None, "5h", (0, 299)),
        ("23:59", "0:01:30", (60, 210)),
        ("23:00", "01:00", (0, 299)),
        ("2026-03-10T00:00", "2026-03-10 00:00:05", (120, 125)),
    ],
)
def test_a_window_is_cut_by_offset_or_by_the_clock(first, last, rows):
    assert between(OVER_MIDNIGHT, first, last) == rows


def test_a_time_of_day_is_the_boards_own():
    rows = [row | {"facts": {fact.UTC_OFFSET_S: "7200"}} for row in OVER_MIDNIGHT]
    assert between(rows, "01:59", "02:00") == (60, 120)


def test_a_time_of_day_is_not_sought_in_1970():
    booting = [{"stamp": 30.0 + second} for second in range(10)]
    set_right = [{"stamp": stamp(2026, 3, 9, 9, 0) + second} for second in range(100)]
    set_right[0]["after"] = "clock_jump"
    assert between(booting + set_right, "09:01", None) == (70, 109)


@pytest.mark.parametrize(
    ("first", "last", "rows"),
    [
        ("14:00", None, (2, 42)),
        ("14:00", "13:00", (2, 20)),
        ("13:30", "15:30", (2, 3)),
        ("18:00", None, (25, 42)),  # the first day's is in the gap
        ("22:00", None, (5, 42)),
        ("2026-03-09T18:00", None, (5, 42)),
        (None, "2026-03-09T21:00", (0, 4)),
    ],
)
def test_a_time_that_comes_twice_is_the_first_that_the_clock_showed(first, last, rows):
    hours = [*range(5), *range(10, 48)]  # from noon, with a gap from 16:00 to 22:00
    log = [{"at": 3600.0 * hour, "stamp": stamp(2026, 3, 9, 12) + 3600 * hour} for hour in hours]
    log[5]["after"] = "gap"
    assert between(log, first, last) == rows


@pytest.mark.parametrize(
    ("rows", "first", "last", "message"),
    [
        (OVER_MIDNIGHT, "1h", None, "lasts 4 min 59 s, from 2026-03-09 23:58:00"),
        (OVER_MIDNIGHT, "20s", "10s", "no samples from 20s to 10s"),
        (OVER_MIDNIGHT, "03:00", None, "no samples from 03:00"),
        ([{}] * 5, "3:02", None, "no timestamps"),
        ([{}], "25:00", None, "not a place in a log"),
        ([{}], "soon", None, "not a place in a log"),
    ],
)
def test_a_window_that_holds_nothing_says_why(rows, first, last, message):
    with pytest.raises(JettopError, match=message):
        between(rows, first, last)


@pytest.mark.parametrize(
    ("text", "hinted"), [("1:30", True), ("01:59", True), ("2:01", False), ("1:59:00", False)]
)
def test_a_time_of_day_that_looks_like_an_offset_gets_a_hint(tmp_path, text, hinted):
    log = jettop.read(write_log(tmp_path / "a.log", [{}] * 200, datetime(2026, 3, 9, 2)))
    summary, _ = summarise_log(log, parse_moment(text))
    assert (f"write +{text}" in words(render(summary))) == hinted
