import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.model import facts as fact
from jettop.sources.tegrastats.dates import date_of
from tests.sources.tegrastats.lines import orin, run_of, timeline_of

UTC, LOCAL = "2019-07-04T21:10:00+00:00", "2019-07-04T21:10:00"
DATE = "Thu Jul  4 21:{:02}:{:02} UTC 2019\n"


@pytest.mark.parametrize(
    ("line", "when"),
    [
        ("Thu Jul  4 21:10:00 UTC 2019", UTC),
        ("Thu Jul  4 09:10:00 PM UTC 2019", UTC),
        ("Thu 04 Jul 2019 09:10:00 PM CEST", LOCAL),
        ("Thu Jul  4 21:10:00 -03 2019", f"{LOCAL}-03:00"),
        ("Thu, 04 Jul 2019 21:10:00 +0530", f"{LOCAL}+05:30"),
        ("2019-07-04T21:10:00,250000000+02:00", f"{LOCAL}.250000+02:00"),
        ("# Start: Thu Jul  4 21:10:00 UTC 2019", UTC),
        ("Do 4. Jul 21:10:00 CEST 2019", LOCAL),
        ("jeu. 04 juil. 2019 21:10:00 CEST", LOCAL),
        ("mar 02 jul 2019 21:10:00 UTC", "2019-07-02T21:10:00+00:00"),
        ("czw, 4 lip 2019, 21:10:00 UTC", UTC),
        ("Чт 04 июл 2019 21:10:00 MSK", LOCAL),
        ("2019年  7月  4日 木曜日 21:10:00 JST", LOCAL),
        ("2019. 07. 04. (목) 21:10:00 KST", LOCAL),
        ("04.07.2019 21:10:00", LOCAL),
        ("1562274600", UTC),
        ("07/04/19 21:10:00", None),
        ("2019-07-04 21:10:00 INFO loaded the model", None),
        ("Last login: Thu Jul  4 21:10:00 2019", None),
    ],
)
def test_a_date_line_times_the_next_sample(tmp_path, line, when):
    found = timeline_of(tmp_path, f"{line}\n{orin()}").sample(0).when
    assert (found and found.isoformat()) == when


def test_a_date_in_an_unknown_language_still_gives_the_spacing(tmp_path):
    text = "".join(f"to 4 heinäkuu 2019 21:{minute}:00 EEST\n{orin()}" for minute in (10, 15, 20))
    assert list(timeline_of(tmp_path, text).time_s) == [0, 300, 600]


def test_lines_that_stop_long_before_the_next_date_leave_a_gap(tmp_path):
    text = "".join(DATE.format(minute, 0) + orin() * 3 for minute in (10, 30))
    assumed, told = (timeline_of(tmp_path, text, interval=interval_s) for interval_s in (None, 2))
    assert (list(assumed.time_s), assumed.breaks) == ([0, 1, 2, 1200, 1201, 1202], {3: "gap"})
    assert list(told.time_s) == [0, 2, 4, 1200, 1202, 1204]
    assert [fact.ASSUMED_PERIOD_S in each.facts_at(1) for each in (assumed, told)] == [True, False]


def test_two_dates_give_the_period_of_the_lines_between(tmp_path):
    timeline = timeline_of(tmp_path, DATE.format(10, 0) + orin() * 4 + DATE.format(10, 2))
    assert list(timeline.time_s) == [0, 0.5, 1, 1.5]
    assert fact.ASSUMED_PERIOD_S not in timeline.facts_at(1)


def test_lines_with_stamps_keep_them(tmp_path):
    assert timeline_of(tmp_path, DATE.format(10, 0) + run_of(3)).sample(0).when.year == 2025


PIECES = st.sampled_from(["Jul", "PM", "UTC", "+19", "-0130", "2019", "4", "99999", ".", " ", "/", "²", "年"])


@given(st.lists(PIECES, max_size=6), st.lists(PIECES, max_size=4))
def test_any_text_around_a_time_is_a_date_or_is_not(before, after):
    date = date_of(f"{' '.join(before)} 21:10:00 {' '.join(after)}".encode())
    assert date is None or abs(date.stamp) < 5e9
