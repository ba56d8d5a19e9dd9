"""The one list of keys, and the hints that are made from it."""

import re
from pathlib import Path

import pytest

from jettop.ui import keys
from tests.ui.harness import showing, steady, story
from tests.ui.terminal import Terminal

WIDE = 200, 50


def test_the_help_has_every_described_key_of_the_dashboard():
    listed = [binding for rows in keys.DASHBOARD_HELP.values() for row in rows for binding in row]
    missing = [each for each in (*keys.APP, *keys.DASHBOARD) if each.description and each not in listed]
    assert missing == [*keys.HELP, *keys.BACK]


def test_the_manual_has_every_key_of_the_help():
    manual = (Path(__file__).parents[2] / "docs/reference/dashboard.md").read_text(encoding="utf-8")
    documented = {name.lower() for name in re.findall("`([^`\n]+)`", manual)}
    rows = [row for rows in keys.DASHBOARD_HELP.values() for row in rows]
    named = {name for row in rows for name, _ in keys.names(row) if isinstance(name, keys.Clickable)}
    assert named - documented == {"1-9"}  # which have a table of their own


def test_a_click_on_quit_quits():
    with Terminal("jettop demo", WIDE) as terminal:
        terminal.shows("q quit")
        column = terminal.screen.display[-1].index("quit") + 1
        terminal.type(f"\x1b[<0;{column};50M\x1b[<0;{column};50m")
        assert terminal.status() == 0


async def test_a_click_on_a_hint_does_what_it_says():
    async with showing(steady(100, {"gpu.load_pct": 50.0}), WIDE) as screen:
        player = screen.dashboard.player
        await screen.click("seek")
        assert player.time_s == 9.9
        await screen.click("←/→")
        assert player.time_s == 0
        await screen.click("+- zoom")
        assert player.span_s == 60
        await screen.click("speed")
        assert (player.speed, player.time_s) == (2, 0)
        assert "Go to" in await screen.click("go to")
        await screen.click("esc close")
        assert "The gauge" in await screen.click("? help")


@pytest.mark.parametrize(
    ("page", "hint", "sign"), [("6", "filter", "Part of a"), ("8", "m mode", "Assume a")]
)
async def test_a_click_on_a_cards_hint_does_what_it_says(page, hint, sign):
    async with showing(story()) as screen:
        await screen.press(page)
        assert sign in await screen.click(hint)


async def test_a_click_between_the_tabs_and_the_hints_does_nothing():
    async with showing(story(), WIDE) as screen:
        before = screen.text
        assert await screen.click("9 Events", offset=20) == before
