"""The terminal's chores: its modes, keys, signals, size and output."""

import codecs
import os
import select
import shutil
import signal
import sys
import termios
import time
import tty
from asyncio import TimerHandle
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rich.console import COLOR_SYSTEMS
from textual import constants, events
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.driver import Driver
from textual.geometry import Size
from textual.message import Message

from jettop.ui import terminal
from jettop.ui.cells import Cells, Patch
from jettop.ui.terminal import KEYBOARD, SCREEN

_PATIENCE_S = 3.0  # for a terminal that will not take the codes that restore it

# The alternate screen; clicks, drags and the wheel; bracketed paste. No cursor, and no wrapping.
_ENTER = "\x1b[?1049h\x1b[?1000h\x1b[?1002h\x1b[?1006h\x1b[?2004h\x1b[?25l\x1b[?7l"
_LEAVE = "\x1b[0m\x1b[?7h\x1b[?2004l\x1b[?1006l\x1b[?1002l\x1b[?1000l\x1b[?1049l\x1b[?25h"
_AT_ONCE = "\x1b[?2026h{}\x1b[?2026l"  # synchronized output


class TerminalDriver(Driver):
    """A Textual driver that runs on the event loop, sleeps until a key comes, and sends only what changed.

    It never waits for the terminal, because that would stop sampling and recording too. While the terminal
    is stalled or lent to another program, frames are dropped, and a repaint follows.
    """

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self._encoding = sys.stderr.encoding, sys.stderr.errors or "replace"
        self._usual_mode: list[Any] | None = None  # set while the terminal is ours
        self._parser = XTermParser()
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._escape_timer: TimerHandle | None = None
        self._terminal_size = Size()
        self._cells = Cells(0, 0, None)
        self._unsent = b""
        self._is_stalled = self._dropped_frames = False
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            self._loop.add_signal_handler(number, app.exit)
        self._loop.add_signal_handler(signal.SIGTSTP, self._stop_until_in_front)
        self._loop.add_signal_handler(signal.SIGCONT, self._start_afresh)
        self._loop.add_signal_handler(signal.SIGWINCH, self._start_afresh)

    @property
    def can_suspend(self) -> bool:
        return True

    def start_application_mode(self) -> None:
        try:
            self._usual_mode = termios.tcgetattr(KEYBOARD)
        except termios.error:
            self._hang_up()
            return
        self._start_afresh()
        self._loop.add_reader(KEYBOARD, self._read_keys)
        self.write(_ENTER)

    def disable_input(self) -> None:
        self._loop.remove_reader(KEYBOARD)

    def stop_application_mode(self) -> None:
        if self._usual_mode is None:
            return
        self.disable_input()
        self.write(_LEAVE)
        usual_mode, self._usual_mode = self._usual_mode, None
        deadline = time.monotonic() + _PATIENCE_S
        while self._unsent and select.select([], [SCREEN], [], max(0, deadline - time.monotonic()))[1]:
            self._send()
        with suppress(termios.error):
            termios.tcflush(KEYBOARD, termios.TCIFLUSH)
            termios.tcsetattr(KEYBOARD, termios.TCSANOW, usual_mode)

    def close(self) -> None:
        if self._unsent:  # still stalled, so whatever is printed at exit would block
            self._discard_output()

    def suspend_application_mode(self) -> None:
        self.stop_application_mode()

    def write(self, data: str) -> None:
        if self._usual_mode is not None:
            self._unsent += data.encode(*self._encoding)
            self._send()

    def paint(self, patches: Iterable[Patch], laid_out_for: Size) -> None:
        """Send the cells of the patches that differ from what the terminal shows."""
        if self._usual_mode is None or laid_out_for != self._terminal_size:
            return  # resuming and resizing both end in a repaint
        if self._unsent:
            self._dropped_frames = True
        elif codes := self._cells.update(patches):
            self.write(_AT_ONCE.format(codes))

    def send_message(self, message: Message) -> None:
        self._app.post_message(message)

    def _start_afresh(self) -> None:
        """After a resize or a stop, nothing is known of the terminal: a shell may have used it."""
        if self._usual_mode is None:
            return
        with suppress(termios.error):
            termios.tcsetattr(KEYBOARD, termios.TCSANOW, _raw(self._usual_mode))
        columns, rows = shutil.get_terminal_size()
        size = self._terminal_size = Size(columns or 80, rows or 24)
        self._cells = Cells(*size, COLOR_SYSTEMS.get(self._app.console.color_system or ""))
        self.send_message(events.Resize(size, size))
        self._app.refresh()

    def _stop_until_in_front(self) -> None:
        """Returns after `fg`. After `bg` there is no screen to draw on, so it stops again."""
        was_ours = self._usual_mode is not None
        self.stop_application_mode()
        os.kill(os.getpid(), signal.SIGSTOP)
        with suppress(OSError):  # the terminal is gone
            while os.tcgetpgrp(KEYBOARD) != os.getpgrp():
                os.kill(os.getpid(), signal.SIGSTOP)
        if was_ours:
            self.start_application_mode()

    def _read_keys(self) -> None:
        try:
            typed = terminal.read_keys()
        except OSError:
            self._hang_up()
            return
        if text := self._decode(typed):
            self._deliver(self._parser.feed(text))
            # Only the silence after it tells the escape key from the start of an escape code.
            if self._escape_timer:
                self._escape_timer.cancel()
            wait_s = constants.ESCAPE_DELAY + 0.01
            self._escape_timer = self._loop.call_later(wait_s, lambda: self._deliver(self._parser.tick()))

    def _deliver(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.process_message(message)

    def _send(self) -> None:
        try:
            self._unsent = self._unsent[terminal.write(self._unsent) :]
        except OSError:
            self._hang_up()
        if self._unsent:
            self._loop.add_writer(SCREEN, self._send)
        elif self._is_stalled and self._loop.remove_writer(SCREEN) and self._dropped_frames:
            self._dropped_frames = False
            self._app.refresh()
        self._is_stalled = bool(self._unsent)

    def _hang_up(self) -> None:
        """The terminal is gone. A program that its shell has disowned gets no SIGHUP."""
        self.disable_input()
        self._discard_output()
        self._app.exit()

    def _discard_output(self) -> None:
        self._loop.remove_writer(SCREEN)
        self._unsent = b""
        with open(os.devnull, "wb") as nowhere:
            for descriptor in (1, SCREEN):
                os.dup2(nowhere.fileno(), descriptor)


def _raw(usual_mode: list[Any]) -> list[Any]:
    """Every key comes at once and as typed, ctrl+c and ctrl+s included."""
    mode: list[Any] = [*usual_mode[: tty.CC], list(usual_mode[tty.CC])]
    mode[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN | termios.ISIG)
    mode[tty.IFLAG] &= ~(termios.IXON | termios.IXOFF | termios.ICRNL | termios.INLCR | termios.IGNCR)
    mode[tty.CC][termios.VMIN] = 1
    return mode
