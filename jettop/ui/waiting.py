"""The wait for a pipe's first sample, during which the program that feeds it may ask for a password."""

import asyncio
import os
import select
import sys
import termios
import tty
from contextlib import suppress
from typing import Any

from jettop.model.units import printable
from jettop.sources.source import Source
from jettop.ui import terminal
from jettop.ui.terminal import KEYBOARD, SCREEN

_UNANNOUNCED_S = 0.5
_LOOK_S = 0.1
# A shell waits for a whole pipeline, and a program that writes nothing never learns that its reader has gone.
_STILL_RUNNING = "\nIf the prompt does not come back, Ctrl-C ends the program that feeds the pipe"


async def user_gives_up(starting: asyncio.Task[None], source: Source[Any]) -> bool:
    """Waits for the task, or for `q`. The terminal stays as a prompt needs it, except that q ends a line."""
    if (await asyncio.wait([starting], timeout=_UNANNOUNCED_S))[0] or not os.isatty(SCREEN):
        return False
    terminal.take_keyboard()
    is_announced = was_unread = False
    with suppress(termios.error, OSError):  # the terminal is gone
        usual_end = termios.tcgetattr(KEYBOARD)[tty.CC][termios.VEOL]
        try:
            while not starting.done():
                echoes = _end_lines_with(b"q")  # each time, because a prompt puts back the mode that it found
                if echoes and not is_announced:
                    print(f"Waiting for a sample from {printable(source.name)}; q quits", file=sys.stderr)
                    is_announced = True
                # A prompt takes its answer at once, so what lies unread for a while is meant for us.
                is_unread = echoes and bool(select.select([KEYBOARD], [], [], 0)[0])
                if is_unread and was_unread and terminal.read_keys().endswith(b"q"):
                    print(_STILL_RUNNING * (source.kind == "pipe"), file=sys.stderr)
                    return True
                was_unread = is_unread
                await asyncio.wait([starting], timeout=_LOOK_S)
        finally:
            _end_lines_with(usual_end)
    return False


def _end_lines_with(key: bytes) -> bool:
    """Returns whether typing shows, as it does but for a password."""
    mode = termios.tcgetattr(KEYBOARD)
    if mode[tty.CC][termios.VEOL] != key:
        mode[tty.CC][termios.VEOL] = key
        termios.tcsetattr(KEYBOARD, termios.TCSANOW, mode)
    return bool(mode[tty.LFLAG] & termios.ECHO)
