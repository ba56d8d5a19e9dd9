"""The Textual application: one screen, its theme, and the sessions that feed it."""

import asyncio
import gc
import os
import shutil
import signal
from collections.abc import Awaitable, Callable, Sequence

from textual.app import App
from textual.screen import Screen

from jettop.ui import THEMES, keys, terminal
from jettop.ui.theme import Theme

_EXIT_TIMEOUT_S = 3


class JettopApp(App[None]):
    """The Textual application. It holds the theme, runs the feeds, and looks after the terminal."""

    CSS_PATH = "jettop.tcss"
    TITLE = "jettop"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS = keys.bindings(keys.APP)

    def __init__(
        self,
        home: Screen[None],
        feeds: Sequence[Callable[[], Awaitable[None]]] = (),
        *,
        theme: str | None = None,
        usual_theme: str | None = None,
        ascii_only: bool = False,
    ) -> None:
        super().__init__(ansi_color=True)
        self.animation_level = "none"
        self._home = home
        self._feeds = feeds
        self.exit_messages: list[str] = []  # printed once the terminal is back
        # Rich would turn our greys into black on a terminal of 16 colours.
        usual = usual_theme if self.console.color_system in ("256", "truecolor") else "ansi"
        self.ui_theme = Theme("mono" if self.no_color else theme or usual or "dark", ascii_only)

    def get_default_screen(self) -> Screen[None]:
        return self._home

    def on_mount(self) -> None:
        if not self.is_headless:
            # Textual's own handlers can deadlock on a write that they interrupt, and restart on any SIGCONT.
            signal.signal(signal.SIGCONT, signal.SIG_DFL)
            asyncio.get_running_loop().add_signal_handler(signal.SIGTSTP, self._stop_until_resumed)

    def action_stop_job(self) -> None:
        os.killpg(0, signal.SIGTSTP)  # the whole pipeline, as the terminal itself would

    def _stop_until_resumed(self) -> None:
        with self.suspend():
            terminal.stop_until_in_front()

    def can_draw(self) -> bool:
        """Whether the terminal takes output now. A blocked write would stop sampling and recording too."""
        if self.is_headless:
            return True
        if terminal.has_hung_up():
            self.leave()
            return False
        if tuple(shutil.get_terminal_size()) != tuple(self.size):
            signal.raise_signal(signal.SIGWINCH)  # in a storm of them, Textual can end on a size that is past
        return not terminal.is_stalled()

    def leave(self) -> None:
        """Exit, even if the terminal will never take the codes that restore it."""
        if terminal.has_hung_up():
            terminal.discard_output()
        elif terminal.is_stalled():
            signal.alarm(_EXIT_TIMEOUT_S)
        self.exit()

    def on_ready(self) -> None:
        gc.freeze()  # what start-up made stays for good, and scanning it would lengthen every collection
        for feed in self._feeds:
            self.run_worker(feed())

    def action_next_theme(self) -> None:
        if self.ui_theme.name not in THEMES:
            return
        theme = THEMES[(THEMES.index(self.ui_theme.name) + 1) % len(THEMES)]
        self.ui_theme = Theme(theme, self.ui_theme.ascii_only)
        self.screen.refresh()
