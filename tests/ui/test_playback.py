"""Moving through time, in replay and live."""

import math

from jettop.analysis.analyst import Analyst
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.runtime.session import Session
from jettop.specs.overrides import Overrides
from jettop.ui.history import History
from jettop.ui.playback import Player
from jettop.ui.seekbar import Seekbar
from tests.ui.harness import ORIN, Given, loaded, showing, working


def ramp(count=100, kind="file"):
    """Its GPU load is its time, it draws 10 W, and its mode changes at 40 s."""
    rails = {"rail.vdd_gpu_soc_w": 6.0, "rail.vdd_cpu_cv_w": 1.0, "rail.vin_sys_5v0_w": 3.0}
    modes = [{**ORIN, "power.mode": name} for name in ("MAXN", "MODE_30W")]
    samples = (
        Sample(float(at), {"gpu.load_pct": at, **rails}, 3600.0 + at, modes[at >= 40]) for at in range(count)
    )
    return Given(kind, Timeline(samples))


async def test_keys_and_the_mouse_move_the_cursor():
    async with showing(ramp()) as screen:
        assert "0:02 / 1:39" in await screen.press("full_stop", "full_stop", "full_stop", "comma")
        assert "0:11 / 1:39" in await screen.press("right")
        assert "1:39 / 1:39" in await screen.press("end")
        text = await screen.press("left_square_bracket")
        assert "0:40 / 1:39" in text
        assert "MAXN → MODE_30W" in text
        assert "1:10 / 1:39" in await screen.press("g", *"70s", "enter")
        assert "0:25 / 1:39" in await screen.press("g", *"01:00:25", "enter")
        assert "+0:30" in await screen.press("g", *"0:30", "enter")  # a time of day before the log
        await screen.press("escape")
        assert "is not a place" in await screen.press("g", *"soon", "enter")
        await screen.press("escape")
        await screen.pilot.click(Seekbar, offset=(40, 0))
        assert "0:50 / 1:39" in screen.text


async def test_replay_opens_on_the_whole_log_with_its_events_and_times_of_day():
    modes = [{**ORIN, "power.mode": name} for name in ("MAXN", "MODE_30W")]
    rows = (Sample(60.0 * at, {"gpu.load_pct": 0.0}, 3600.0 + 60 * at, modes[at >= 60]) for at in range(241))
    async with showing(Given("file", Timeline(rows)), (120, 40)) as screen:
        whole = await screen.press("2")
        *chart, strip, caption, _ = whole.splitlines()
        assert (strip.split()[0], strip.split()[-1]) == ("01:00", "05:00")
        assert "1 event" in caption
        assert "busy % · 4 h" in whole
        assert next(row for row in chart if "01:00" in row and "03:00" in row).split()[1:6:2] == [
            "01:00",
            "03:00",
            "05:00",
        ]
        assert chart[3].index("◆") == 7 + 51 // 4  # after a quarter of the log
        assert "busy % · 3 h" in await screen.press("plus")
        assert await screen.press("0") == whole


async def test_a_marked_range_gives_its_energy_mean_and_peak():
    async with showing(ramp()) as screen:
        text = await screen.press("v", "g", *"20s", "enter")
        assert "marked 20 s · 200 J · mean 10.00 W peak 10.00 W · GPU mean 10% peak 20%" in text


async def test_choosing_an_event_goes_to_it():
    async with showing(ramp()) as screen:
        assert "0:40 / 1:39" in await screen.press("9", "enter")


async def test_a_paused_live_view_holds_still_while_sampling_goes_on():
    session = await loaded(ramp(60, kind="root"))
    async with showing(session) as screen:
        await screen.press("space")
        session.add(Sample(60.0, {"gpu.load_pct": 7.0}, None, ORIN))
        screen.dashboard.redraw()
        assert "PAUSED -0:01" in screen.text
        assert "59%" in screen.text
        text = await screen.press("space")
        assert "LIVE" in text
        assert " 7%" in text


def test_playing_goes_at_its_speed_then_loops_or_stops():
    player = Player(next(ramp().produce()), following=False)
    player.change_speed(1)
    player.advance(10, growing=False)
    assert player.time_s == 20
    player.advance(100, growing=False)
    assert (player.time_s, player.playing) == (99, False)
    player.looping = player.playing = True
    player.advance(1, growing=False)
    assert (player.time_s, player.playing) == (0, True)


def test_a_gap_is_blank_in_charts_and_skipped_in_play():
    times = [(0.0, None), (1.0, None), (1000.0, "gap"), (1001.0, None)]
    timeline = Timeline(Sample(at, {"x": 1.0}, after=after) for at, after in times)
    history = History(Analyst.of(timeline))
    drawn = history.over("x", history.window(0, 200, 6))
    assert [math.isnan(value) for value in drawn] == [False, True, True, True, True, False]
    player = Player(timeline, following=False)
    player.advance(3, growing=False)
    assert player.time_s == 1000


async def test_energy_and_mean_cover_rows_that_history_has_dropped():
    session = Session(Given("root"), Overrides(), history=600)
    for at in range(3001):
        session.add(Sample(float(at), {"rail.vdd_in_w": 10.0}, None, {"board.device": "orin-nano-8gb"}))
    assert len(session.timeline) < 700
    assert (session.energy.joules["power.total_w"], session.energy.mean_w()) == (30_000, 10)


async def test_a_marked_range_does_not_relabel_work_of_another_precision():
    async with showing(Given("file", Timeline(working(30, {}, 9.8e12)))) as screen:
        assert "measured mean 9.80 TFLOPS" in await screen.press("v", "end")
        assert "9.80" not in await screen.press("p")
