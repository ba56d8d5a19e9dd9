"""Every page, at every size, on every kind of data.

After a deliberate change of looks: UPDATE_SNAPSHOTS=1 pytest tests/ui/test_pages.py, and read the diff.
"""

import os
import re
from pathlib import Path

import numpy  # noqa: F401  (once imported it is used, and rounds a little differently)
import pytest

from jettop.model.sample import Sample
from jettop.sources.opening import SourceOptions, open_source
from jettop.ui.draw.line import FILL, fit, framed, length
from jettop.ui.history import History
from jettop.ui.pages import panelled
from jettop.ui.playback import Player
from jettop.ui.session_screen import SessionWidget
from jettop.ui.view_state import ViewState
from tests.ui.harness import Given, loaded, showing, steady, story

SNAPSHOTS = Path(__file__).parent / "snapshots"
PAGE_KEYS = "123456789"
OLD_BOARD = {"ram.used_mib": 600.0, "ram.total_mib": 1892.0, "cpu.0.load_pct": 12.0}
OLD_BOARD |= {f"cpu.{core}.on": float(core == 0) for core in range(4)}


@pytest.mark.parametrize(
    ("name", "source", "size", "appearance"),
    [
        ("vision-80x24", lambda: story("vision"), (80, 24), {}),
        ("llm-120x40", lambda: story("llm"), (120, 40), {}),
        ("thermal-200x50", lambda: story("thermal", 420), (200, 50), {}),
        ("starved-80x24-ascii", lambda: story("starved"), (80, 24), {"ascii_only": True}),
        ("old-log-80x24", lambda: steady(30, OLD_BOARD, {"missing.gpu.load_pct": "root"}), (80, 24), {}),
    ],
)
async def test_pages_look_as_they_did(name, source, size, appearance):
    async with showing(source(), size, **appearance) as screen:
        shown = "\n\n".join([await screen.press(key) for key in PAGE_KEYS]) + "\n"
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(shown, encoding="utf-8")
    assert shown == snapshot.read_text(encoding="utf-8")
    assert shown.isascii() == bool(appearance)


async def test_every_page_shrinks_to_the_essentials_and_grows_back():
    async with showing(story()) as screen:
        for key in PAGE_KEYS:
            whole = await screen.press(key)
            await screen.pilot.resize_terminal(20, 5)
            assert "TFLOPS" in await screen.press()
            await screen.pilot.resize_terminal(80, 24)
            assert await screen.press() == whole


async def test_only_the_page_on_show_is_drawn():
    async with showing(story()) as screen:
        await screen.press("2", "6", "3")
        assert {view.id for view in screen.dashboard.widgets if view.id} == {"total", "cores"}
        assert len(screen.dashboard.query(SessionWidget)) == len(screen.dashboard.widgets)


async def test_a_click_on_a_tab_opens_its_page():
    async with showing(story()) as screen:
        await screen.pilot.click(offset=(screen.text.splitlines()[-1].index("Power"), 23))
        await screen.shows("Rails")


def draw_all_panels(session, sizes):
    view = ViewState(
        session, Player(session.timeline, following=True), History(session.analyst, bulk=session.bulk)
    )
    pages = ("overview", "gpu_page", "cpu_page", "memory_page", "power_page")
    for paint in {panel.paint for page in pages for panel in getattr(panelled, page)()}:
        for width, height in sizes:
            lines = framed(paint(view, width - 4, height - 2), width, height)
            assert [length(fit(line, width) if FILL in line else line) for line in lines] == [
                width
            ] * height, paint


async def test_panels_fill_their_frames_exactly_at_any_size():
    sizes = [(width, height) for width in (12, 19, 26, 33, 47, 80, 133) for height in (2, 3, 4, 7, 9, 12, 30)]
    hostile = {"temp.gpu_c": -40.0, "rail.vin_w": -0.4, "ram.total_mib": 0.0, "flops.measured": 1e30}
    for source in (story(), steady(1, {}), steady(3, OLD_BOARD, {}), Given("root", Sample(0.0, hostile))):
        draw_all_panels(await loaded(source), sizes)


async def test_every_real_log_replays(shared):
    logs = sorted((shared / "logs").glob("*.log"))
    assert logs
    for log in logs:
        draw_all_panels(await loaded(open_source(SourceOptions(file=str(log)))), [(40, 8), (100, 14)])


async def test_bandwidth_stands_for_the_emc_load_where_the_clock_needs_root():
    facts = {"board.device": "xavier-nx", "power.mode": "MODE_15W_6CORE", "missing.emc.clock_mhz": "root"}
    async with showing(steady(5, {"emc.busy_mhz": 1200.0}, facts, kind="board")) as screen:
        for text in (screen.text, await screen.press("4")):
            assert "38.4 GB/s" in text
            assert "75% of the mode's cap" in text
        assert "Clock  needs root" in screen.text


async def test_the_power_page_warns_of_a_rail_near_its_limit_and_lists_a_drive():
    rail = {"rail.vdd_in_w": 24.0, "rail.vdd_in_a": 4.8, "rail.vdd_in.limit_a": 5.0}
    async with showing(steady(5, {**rail, "temp.gpu_c": 50.0, "drive.nvme0.temp_c": 71.0})) as screen:
        text = await screen.press("5")
        assert all(part in text for part in ("▲ 0.20", "NVME0", "71°", "Hottest 50.0°C"))


@pytest.mark.parametrize(
    ("second", "note"),
    [
        ({}, "fan 40% 2000 rpm"),
        ({"fan.1.duty_pct": 100.0, "fan.1.rpm": 5000.0}, "fans 40%, 100%"),
        ({"fan.1.rpm": 5000.0}, "fans 40%, 5000 rpm"),
    ],
)
async def test_the_overview_shows_every_fan(second, note):
    readings = OLD_BOARD | {"temp.cpu_c": 50.0, "fan.0.duty_pct": 40.0, "fan.0.rpm": 2000.0} | second
    async with showing(steady(3, readings)) as screen:
        assert note in await screen.press("1")


async def test_the_heat_chart_keeps_its_label_beside_the_fans():
    async with showing(story(), (100, 30)) as screen:
        assert re.search(r"│ fan \d+% \d+ rpm .*─ hottest[^─]* 2 min ─", screen.text, re.S)


async def test_a_stalled_fan_is_an_alarm_wherever_the_fan_shows():
    async with showing(story("thermal", 420)) as screen:
        assert "─ ▲ Fan stalled ─" in screen.text
        assert "│ ▲ Fan stalled " in await screen.press("5")


async def test_the_events_page_keeps_up_with_the_cursor_until_its_highlight_is_moved():
    async with showing(story("llm")) as screen:
        count = len(screen.dashboard.session.event_log.events)
        assert f"–{count} of {count}" in await screen.press("9")
        assert " 1–10 of " in await screen.press("space", "home")
        assert " 1–10 of " in await screen.press("down", "end", "space")
