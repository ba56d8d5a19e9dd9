"""Fitting a timeline to a chart."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.analysis.analyst import Analyst
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.ui.view_state import ChartWindow, History
from tests.ui.harness import showing, steady


async def test_the_whole_log_keeps_a_spike_of_one_sample():
    source = steady(20_000, {"gpu.load_pct": 0.0})
    next(source.produce()).columns["gpu.load_pct"][12_345] = 100
    async with showing(source) as screen:
        before = (await screen.press("2")).splitlines()[3][2:38]
        after = (await screen.press(*["minus"] * 9)).splitlines()[3][2:38]
        assert (before.strip(), len(after.strip())) == ("", 1)


@given(
    st.lists(st.none() | st.integers(-9, 9), min_size=1, max_size=30),
    st.integers(0, 999),
    st.integers(0, 999),
)
def test_the_peak_of_any_rows_is_their_largest_reading(pattern, start, stop):
    values = [pattern[at // 37 % len(pattern)] for at in range(1000)]
    timeline = Timeline(Sample(at, {} if value is None else {"x": value}) for at, value in enumerate(values))
    expected = max((value for value in values[start:stop] if value is not None), default=math.nan)
    for bulk in (False, True):
        peaks = History(Analyst.of(timeline), bulk=bulk).over("x", ChartWindow(0, 1, [(start, stop)]))
        assert peaks == pytest.approx([expected], nan_ok=True)
