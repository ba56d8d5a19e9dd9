"""Fitting a timeline to a chart."""

import math
import random
import re
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.analysis.analyst import Analyst
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.specs.overrides import Overrides
from jettop.ui.history import ChartWindow, History
from jettop.ui.panels.common import chart
from jettop.ui.playback import Player
from jettop.ui.view_state import ViewState
from tests.ui.harness import ORIN, Fresh, Given, loaded, showing, steady, story


async def test_the_whole_log_keeps_a_spike_of_one_sample():
    source = steady(20_000, {"gpu.load_pct": 0.0})
    next(source.produce()).columns["gpu.load_pct"][12_345] = 100
    async with showing(source) as screen:
        whole = (await screen.press("2")).splitlines()[3][3:38]
        zoomed = (await screen.press("plus", "plus")).splitlines()[3][3:38]
        assert (len(whole.strip()), zoomed.strip()) == (1, "")


@pytest.mark.parametrize("kind", ["board", "file"])
async def test_one_pause_lies_at_the_same_place_in_charts_of_every_width(kind):
    loads = (0.0 if 200 <= at < 230 else 100.0 for at in range(261))
    session = await loaded(Given(kind, Timeline(Sample(float(at), {"x": x}) for at, x in enumerate(loads))))
    view = ViewState(session, Player(session.timeline, following=session.live), History(session.analyst))
    start_s, span_s = (140, 120) if session.live else (0, 260)
    for cells in (14, 31, 51, 111, 191):
        drawn = view.history.over("x", view.window(2 * cells))
        middle = mean(dot + 0.5 for dot, value in enumerate(drawn) if value == 0) / (2 * cells)
        assert middle == pytest.approx((215 - start_s) / span_s, abs=1 / cells + 1 / span_s)


async def test_a_live_chart_changes_once_for_each_cell_and_has_no_blank_edge():
    session = await loaded(steady(200, {"x": 1.0}, kind="board"))
    player, history = Player(session.timeline, following=True), History(session.analyst)
    seen = {31: [], 51: [], 111: []}
    for at in range(200, 320):  # one whole span
        session.add(Sample(float(at), {"x": 1.0}, None, ORIN))
        for cells, windows in seen.items():
            windows.append(ViewState(session, player, history).window(2 * cells))
            assert history.over("x", windows[-1]) == [1] * 2 * cells
    for cells, windows in seen.items():
        assert len(set(map(id, windows))) == pytest.approx(cells, abs=1)


@pytest.mark.parametrize("kind", ["board", "file"])
@pytest.mark.parametrize("seed", range(3))
async def test_a_chart_that_has_scrolled_equals_one_drawn_afresh(kind, seed):
    chance, time_s = random.Random(seed), 0.0
    session = Fresh(Given(kind), Overrides(), history=160)
    player = history = revision = None
    top = 100
    for _ in range(400):
        after = "gap" if chance.random() < 0.02 else None
        time_s += 9 if after else chance.uniform(0.9, 1.1)
        readings = {"gpu.clock_mhz": 1300.0, "gpu.load_pct": chance.uniform(0, 100)}
        session.add(Sample(time_s, readings if chance.random() < 0.9 else {}, None, ORIN, after))
        player = player or Player(session.timeline, following=True)
        if chance.random() < 0.03:
            player.zoom(chance.choice([-1, 1]), player.span_s or 120)
        elif chance.random() < 0.05:
            player.step(chance.randint(-9, 9))
        elif chance.random() < 0.2:
            player.to_end(growing=True)
        if chance.random() < 0.05:
            top = chance.choice([100, 150])
        if revision != session.revision:
            revision, history = session.revision, History(session.analyst)
        views = [ViewState(session, player, each) for each in (history, History(session.analyst))]
        for name, unit, width in ("gpu.load_pct", 1, 9), ("gpu.load_pct", 1, 31), ("flops.busy", 5e11, 75):
            scrolled, afresh = (chart(view, name, top * unit, width, 3, "gpu") for view in views)
            assert scrolled == afresh
    assert session.timeline.dropped


async def test_only_the_end_of_a_live_chart_is_drawn_again():
    session = await loaded(steady(200, {"x": 1.0}, kind="board"))
    player, history, asked = Player(session.timeline, following=True), History(session.analyst), []

    def draw(part):
        asked.append(len(part.rows) // 2)
        return ["#" * asked[-1]]

    for at in range(200, 220):
        session.add(Sample(float(at), {"x": 1.0}, None, ORIN))
        assert ViewState(session, player, history).window(2 * 60).area("x", draw) == ["#" * 60]
    assert (asked[0], set(asked[1:])) == (60, {2})


async def test_every_chart_is_labelled_with_the_same_span():
    async with showing(story("starved"), (120, 40)) as screen:
        text = screen.text
    labels = re.findall(r"─ ([^─]+) · ([\d.]+ \w+) ─╯", text)
    assert text.count(" 2 min ─╯") == 6  # with Achieved, which has a legend
    shown = ["busy %", "EMC %", "busiest core 0–100%", "total W", "hottest"]
    assert labels == [(label, "2 min") for label in shown]


async def test_the_overview_charts_the_busiest_core():
    loads = {f"cpu.{core}.load_pct": 100.0 * (core == 2) for core in range(12)}
    async with showing(steady(300, loads, kind="board"), (120, 40)) as screen:
        assert [row[2:38] for row in screen.text.splitlines()[-6:-2]] == ["⣿" * 36] * 4


@given(
    st.lists(st.none() | st.integers(-9, 9), min_size=1, max_size=30),
    st.integers(0, 999),
    st.integers(0, 999),
)
def test_any_rows_give_the_peak_and_the_mean_of_their_readings(pattern, start, stop):
    values = [pattern[at // 37 % len(pattern)] for at in range(1000)]
    timeline = Timeline(Sample(at, {} if value is None else {"x": value}) for at, value in enumerate(values))
    known = [value for value in values[start:stop] if value is not None] or [math.nan]
    window = ChartWindow(0, 1, [(start, stop)])
    for bulk in (False, True):
        history = History(Analyst.of(timeline), bulk=bulk)
        found = history.over("x", window) + history.over("x", window, mean=True)
        assert found == pytest.approx([max(known), mean(known)], nan_ok=True)
