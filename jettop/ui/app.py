"""The Textual application: one screen, its theme, and the sessions that feed it."""

import gc
import os
import signal
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import RenderableType
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual.app import App
from textual.screen import Screen
from textual.strip import Strip

from jettop.ui import THEMES, keys
from jettop.ui.cells import Patch, pen_for
from jettop.ui.driver import TerminalDriver
from jettop.ui.theme import Theme


class JettopApp(App[None]):
    """The Textual application. It holds the theme, runs the feeds, and hands frames to the driver."""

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
        super().__init__(TerminalDriver, ansi_color=True)
        self.animation_level = "none"
        self._disable_tooltips = self._disable_notifications = True  # or each screen mounts a widget for both
        self._home = home
        self._feeds = feeds
        self.exit_messages: list[str] = []  # printed once the terminal is back
        # Rich would turn our greys into black on a terminal of 16 colours.
        usual = usual_theme if self.console.color_system in ("256", "truecolor") else "ansi"
        self.ui_theme = Theme("mono" if self.no_color else theme or usual or "dark", ascii_only)

    def get_default_screen(self) -> Screen[None]:
        # Textual would first lay it out and show it as if it had no breakpoints.
        home = self._home
        for length, breakpoints in zip(
            self.size, (home.HORIZONTAL_BREAKPOINTS, home.VERTICAL_BREAKPOINTS), strict=True
        ):
            if reached := [each for each in breakpoints or () if each[0] <= length]:
                home.add_class(max(reached)[1], update=False)
        return home

    def action_stop_job(self) -> None:
        os.killpg(0, signal.SIGTSTP)  # the whole pipeline, as the terminal itself would

    def paint(self, patches: Iterable[Patch]) -> None:
        """Put lines on the terminal, at places that nothing on the active screen covers."""
        if isinstance(self._driver, TerminalDriver):
            self._driver.paint(patches, self.screen.outer_size)

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        """Textual has no public way to take a frame before it becomes escape codes."""
        if self._batch_count:
            return
        if isinstance(renderable, LayoutUpdate):
            self.paint(_patch(0, y, strips) for y, strips in enumerate(renderable.strips))
        elif isinstance(renderable, ChopsUpdate):
            chops = ((x, y, strip) for y, row in enumerate(renderable.chops) for x, strip in row.items())
            self.paint(_patch(x, y, [strip]) for x, y, strip in chops if strip)

    @contextmanager
    def batch_update(self) -> Iterator[None]:
        with super().batch_update():
            yield
        self.refresh()  # Textual forgets the frames that it held back

    def on_ready(self) -> None:
        gc.freeze()  # what start-up made stays for good, and scanning it would lengthen every collection
        gc.enable()
        for feed in self._feeds:
            self.run_worker(feed())

    def action_next_theme(self) -> None:
        if self.ui_theme.name not in THEMES:
            return
        theme = THEMES[(THEMES.index(self.ui_theme.name) + 1) % len(THEMES)]
        self.ui_theme = Theme(theme, self.ui_theme.ascii_only)
        self.screen.refresh()


def _patch(x: int, y: int, strips: Iterable[Strip]) -> Patch:
    segments = [segment for strip in strips for segment in strip]
    pens = "".join([pen_for(style) * len(text) for text, style, _ in segments])
    return x, y, "".join([segment.text for segment in segments]), pens
