"""The help, pickers and prompts."""

import gc
import subprocess
import sys
import weakref

import pytest
from textual import events

from jettop.ui.dialogs import Picker, Prompt, confirmation, notice
from tests.ui.harness import showing, story
from tests.ui.terminal import Terminal
from tests.waiting import until_async

LEFT, HOME, DELETE = "\x1b[D", "\x1b[H", "\x1b[3~"
NUMBERS = [([(f"option {number}.", "text")], number) for number in range(40)]


async def ask(screen, dialog):
    """Open it, and give the list that its answer will go to."""
    answers = []
    await screen.pilot.app.push_screen(dialog, answers.append)
    await screen.press()
    return answers


async def test_a_closed_dialog_is_freed():
    async with showing(story(count=5)) as screen:
        await screen.press("question_mark")
        drawing = weakref.ref(screen.pilot.app.screen._styles_cache)
        await screen.press("escape", "question_mark", "escape")
        gc.collect()
        assert drawing() is None


async def test_a_prompt_is_edited_at_its_cursor():
    async with showing(story()) as screen:
        answers = await ask(screen, Prompt("Name", "Which?", "bd"))
        await screen.press("left", "c", "home", "a", "end", "q", "question_mark", "backspace")
        screen.pilot.app.post_message(events.Paste("[b]\x1b[2J\nsecond line"))
        await screen.shows("abcdq[b]?[2J")
        await screen.press("enter")
        assert answers == ["abcdq[b]?[2J"]


async def test_a_long_answer_scrolls_with_the_cursor():
    async with showing(story()) as screen:
        await ask(screen, Prompt("Name", "Which?", "first" + "-" * 100 + "last"))
        await screen.shows("-last")
        assert "first-" in await screen.press("home")


@pytest.mark.parametrize("size", [(80, 24), (30, 6), (20, 3)])
async def test_a_picker_keeps_its_highlight_on_show(size):
    async with showing(story(), size) as screen:
        answers = await ask(screen, Picker("Pick", NUMBERS, selected=30, text="Some words. " * 9))
        await screen.shows("option 30.")
        assert "option 31." in await screen.press("down")
        assert "option 39." in await screen.press("end")
        await screen.press("enter")
        assert answers == [39]


async def test_a_picker_says_which_rows_show():
    async with showing(story()) as screen:
        await ask(screen, Picker("Pick", NUMBERS))
        await screen.shows("1–22 of 40")
        await screen.press("end")
        await screen.shows("19–40 of 40")


async def test_one_click_highlights_an_option_and_the_next_chooses_it():
    async with showing(story()) as screen:
        answers = await ask(screen, confirmation("Fan", "Stop it?"))
        await screen.click("Yes")
        assert answers == []
        await screen.click("Yes")
        assert answers == [True]


@pytest.mark.parametrize(("hint", "answer"), [("choose", False), ("close", None)])
async def test_a_click_on_a_dialogs_hint_answers(hint, answer):
    async with showing(story()) as screen:
        answers = await ask(screen, confirmation("Fan", "Stop it?"))
        await screen.click(hint)
        await until_async(lambda: answers)
        assert answers == [answer]


async def test_a_click_outside_closes():
    async with showing(story()) as screen:
        answers = await ask(screen, Prompt("Name", "Which?"))
        await screen.click("Which?")
        assert answers == []
        await screen.pilot.click(offset=(0, 0))
        assert answers == [None]


async def test_text_is_never_markup():
    async with showing(story()) as screen:
        await ask(screen, Picker("Pick", [([("[/row]", "text")], 1)], text="[/bold]\x1b[2J"))
        assert "[/row]" in screen.text
        assert "[/bold]?[2J" in screen.text


async def test_text_is_wrapped_again_when_the_terminal_narrows():
    async with showing(story()) as screen:
        await ask(screen, notice("Not done", "word " * 10 + "end."))
        await screen.pilot.resize_terminal(24, 10)
        await screen.shows("end.")


async def test_the_help_fits_80_by_24_and_scrolls_on_less():
    async with showing(story()) as screen:
        text = await screen.press("question_mark")
        assert "q        quit" in text
        assert "↑/↓ 1–" not in text
        assert "…" not in text
        await screen.pilot.resize_terminal(40, 10)
        assert "l        loop" not in await screen.press()
        assert "l        loop" in await screen.press(*["pagedown"] * 6)


@pytest.mark.parametrize(
    ("line", "env", "sound"),
    [
        ("jettop demo --ascii", {}, bytes.isascii),
        ("jettop demo", {"NO_COLOR": "1"}, lambda output: b"38;" not in output and b"48;" not in output),
        ("jettop demo --theme ansi", {}, lambda output: b"38;" not in output and b"48;" not in output),
    ],
)
def test_dialogs_keep_to_what_the_terminal_has(line, env, sound):
    with Terminal(line, (80, 20), **env) as terminal:
        terminal.shows("Achieved")
        for keys, sign in (("?", "The gauge"), ("d", "As detected"), ("g", "Go to")):
            terminal.type(keys)
            terminal.shows(sign)
            terminal.type("é\x1b[B")
            terminal.type("\x1b[27u")  # Escape, in the form that cannot start another key
            terminal.until(lambda sign=sign: sign not in terminal.text)
        assert sound(terminal.output)


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}])
def test_the_prompt_shows_its_cursor(env):
    with Terminal("jettop demo", **env) as terminal:
        terminal.shows("Achieved")
        terminal.type("g")
        terminal.shows("Go to")
        terminal.type(f"x123s{HOME}{DELETE}\x1b[F{LEFT}{LEFT}")
        terminal.shows("│ 123s")
        cells = terminal.screen.buffer[
            next(n for n, row in enumerate(terminal.screen.display) if "123s" in row)
        ]
        terminal.until(lambda: [cell.data for cell in cells.values() if cell.reverse] == ["3"])


def test_dialogs_are_loaded_on_first_use():
    program = """
import asyncio, sys
import jettop.ui.fleet, jettop.ui.launch
from tests.ui.harness import showing, story

def loaded():
    return "jettop.ui.dialogs" in sys.modules

async def main():
    async with showing(story(count=5)) as screen:
        await screen.press(*"23456789")
        before = loaded()
        await screen.press("g")
    print(before, loaded())

asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout == "False True\n"


def test_dialogs_survive_a_storm_of_resizes():
    with Terminal("jettop demo --interval 100ms") as terminal:
        terminal.shows("Achieved")
        for key, sign in (("?", "The gauge"), ("m", "As detected"), ("g", "Go to")):
            terminal.type(key)
            terminal.shows(sign)
            for step in range(30):
                terminal.resize(1 + step * 37 % 90, 1 + step * 11 % 30)
                terminal.type("\x1b[B")
            terminal.resize(80, 24)
            terminal.type("\x1b[27u")
            terminal.until(lambda sign=sign: "? help" in terminal.text and sign not in terminal.text)
        terminal.type("q")
        assert terminal.status() == 0


@pytest.mark.parametrize("size", [(1, 1), (5, 2), (8, 4)])
async def test_dialogs_answer_on_a_terminal_too_small_to_show_them(size):
    async with showing(story(), size) as screen:
        typed = await ask(screen, Prompt("Name", "Which?"))
        await screen.press("a", "enter")
        picked = await ask(screen, Picker("Pick", NUMBERS))
        await screen.press("down", "enter")
        assert (typed, picked) == (["a"], [1])
