"""The dashboard. Live, replay, remote and demo are all this one screen."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from textual.app import ComposeResult

from jettop.model.errors import JettopError
from jettop.model.facts import WORKLOAD_PRECISION, workload_in
from jettop.model.units import printable
from jettop.runtime.session import Session
from jettop.specs.catalogue import all_devices
from jettop.specs.overrides import Overrides
from jettop.specs.peaks import gpu_precisions, verified_precisions
from jettop.specs.schema import Device
from jettop.ui import keys
from jettop.ui.bars import LEAST_COLUMNS, LEAST_ROWS, Brief, Footer, Header
from jettop.ui.draw.line import Line
from jettop.ui.pages import PAGES
from jettop.ui.panels.common import sms_at
from jettop.ui.playback import Player
from jettop.ui.seekbar import Seekbar
from jettop.ui.session_screen import SessionScreen

if TYPE_CHECKING:
    from jettop.ui.recording import Recording

_USUAL_RAILS = 4
_WITHOUT_PROCESSES = ("demo", "file", "pipe", "capture")
_DETECT: Line = [("As detected", "text")]


class Dashboard(SessionScreen):
    """The screen of one board: its pages, its bars, and what each key does."""

    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "-tiny"), (LEAST_COLUMNS, "-narrow"), (110, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-flat"), (LEAST_ROWS, "-short"), (32, "-tall"), (44, "-tallest")]  # noqa: RUF012
    BINDINGS = keys.bindings(keys.DASHBOARD)

    def __init__(self, session: Session, player: Player | None = None, message: str = "") -> None:
        super().__init__(session, player, message)
        self._recording: Recording | None = None
        self._seekbar, self._footer = Seekbar(), Footer()
        self._turning = asyncio.Lock()

    def compose(self) -> ComposeResult:
        header = Header(lambda: bool(self._recording and self._recording.active))
        yield from (Brief(), header, PAGES[0].build(), self._seekbar, self._footer)

    def on_unmount(self) -> None:
        if self._recording and self._recording.active:
            self._recording.close()

    async def action_page(self, number: int) -> None:
        async with self._turning:  # a click and a key arrive by different routes
            if number == self._footer.page:
                return
            self._footer.page, page = number, PAGES[number - 1].build()
            with self.app.batch_update():
                self.set_class(len(self.view.parts("rail.{rail}_w")) > _USUAL_RAILS, "-many-rails")
                self.set_class(self.session.source.kind in _WITHOUT_PROCESSES, "-few-processes")
                await self.query(".page").remove()
                await self.mount(page, before=self._seekbar)
        self.set_focus(next((child for child in page.children if child.can_focus), None))
        self.say("")

    async def action_turn_page(self, by: int) -> None:
        await self.action_page((self._footer.page - 1 + by) % len(PAGES) + 1)

    def action_play(self) -> None:
        with self.moving() as player:
            player.toggle()

    def action_seek(self, strides: int) -> None:
        with self.moving() as player:
            player.skip(strides, self.view.span_s, self.view.period_s)

    def action_step(self, rows: int) -> None:
        with self.moving() as player:
            player.step(rows)

    def action_start(self) -> None:
        with self.moving() as player:
            player.seek(player.first_s)

    def action_end(self) -> None:
        with self.moving() as player:
            player.to_end(growing=self.growing)

    def action_event(self, direction: int) -> None:
        with self.moving() as player:
            event = player.to_event(self.session.event_log.events, direction)
        self.say(event.text if event else f"No {'later' if direction > 0 else 'earlier'} event")

    def action_speed(self, direction: int) -> None:
        with self.moving() as player:
            player.change_speed(direction)

    def action_zoom(self, direction: int) -> None:
        with self.moving() as player:
            player.zoom(direction, self.view.span_s)

    def action_reset_zoom(self) -> None:
        with self.moving() as player:
            player.reset_zoom()

    def action_mark(self) -> None:
        with self.moving() as player:
            player.mark_s = player.time_s if player.mark_s is None else None
        if player.mark_s is not None:
            self.say("Marked. Move to the other end of the range; v clears it")

    def action_loop(self) -> None:
        with self.moving() as player:
            player.looping = not player.looping
        self.say(f"Loop {'on' if player.looping else 'off'}")

    def action_go_to(self) -> None:
        from jettop.analysis.time_range import doubts, parse_moment, rows_between
        from jettop.ui.dialogs import Prompt, notice

        def go(typed: str | None) -> None:
            if not typed:
                return
            try:
                timeline, moment = self.session.timeline, parse_moment(typed.strip())
                self.player.seek(timeline.time_s[rows_between(timeline, moment, None).start])
                if doubt := " ".join(doubts(timeline, moment)):
                    self.app.push_screen(notice("Go to", doubt))
            except JettopError as error:
                self.app.push_screen(notice("Go to", str(error)))
            self.say("")

        question = "90s, 1h30m or +3:02 from the start, -30s from the end, or a time of day such as 14:02:31."
        self.app.push_screen(Prompt("Go to", question), go)

    # These keys choose what the gauge assumes. They change nothing on the board.

    def action_precision(self) -> None:
        setup = self.view.setup
        known = gpu_precisions(setup.spec, setup.sparse) if setup.spec else []
        if not (setup.spec and known):
            self.say("There is no peak without a module: press d to pick one")
            return
        place = known.index(setup.precision) + 1 if setup.precision in known else 0
        turn = known[place:] + known[:place]
        # A rate that is not verified is offered only while work runs in it.
        running = {self.view.fact(WORKLOAD_PRECISION), *(p for p in known if self.view.fact(workload_in(p)))}
        offered = {*verified_precisions(setup.spec, setup.sparse), *running}
        precision = next((each for each in turn if each in offered), turn[0])
        self.session.prefer(precision)
        self.redraw()

    def action_sparse(self) -> None:
        setup, session = self.view.setup, self.session
        if setup.sparse or (setup.spec and setup.precision in gpu_precisions(setup.spec, sparse=True)):
            session.choose(replace(session.analyst.overrides, sparse=not setup.sparse))
            self.redraw()
        else:
            self.say(f"This module has no sparse {setup.precision.upper()} peak")

    def action_device(self) -> None:
        overrides, likely = self.session.analyst.overrides, self.view.setup.identity.candidates
        detected = Overrides(usual_precision=overrides.usual_precision)

        def option(device: Device) -> tuple[Line, Overrides]:
            mark = "" if device not in likely else "chosen" if overrides.device else "fits the data"
            row = [(f"{printable(device.name):<26}", "text"), (sms_at(device), "dim"), (f"  {mark}", "gpu")]
            if (overrides.precision or "fp16") in gpu_precisions(device, bool(overrides.sparse)):
                return row, replace(overrides, device=device, mode=None)
            return row, replace(detected, device=device)

        devices = [*likely, *(device for device in all_devices() if device not in likely)]
        self._offer("Assume a device", [(_DETECT, detected), *map(option, devices)], selected=1)

    def action_mode(self) -> None:
        overrides, setup = self.session.analyst.overrides, self.view.setup
        device = setup.device
        if device is None or not device.modes:
            self.say("No power modes are known for this module; d picks another")
            return
        # A mode's name can mean other caps on a sister module, so the choice settles the module too.
        settled = overrides if setup.identity.certain else replace(overrides, device=device)
        options = [(_DETECT, replace(overrides, mode=None))]
        for mode in device.modes:
            row: Line = [(f"{printable(mode.name):<20}", "text"), (sms_at(mode), "dim")]
            options.append((row, replace(settled, mode=mode.name)))
        on_the_board = "; c changes the board" * self.session.source.is_this_machine
        text = f"Modes of {device.name}. This changes only the gauge{on_the_board}."
        self._offer("Assume a power mode", options, text=text)

    def _offer(
        self, heading: str, options: list[tuple[Line, Overrides]], selected: int = 0, text: str = ""
    ) -> None:
        from jettop.ui.dialogs import Picker

        def use(overrides: Overrides | None) -> None:
            if overrides:
                self.session.choose(overrides)
                self.redraw()

        self.app.push_screen(Picker(heading, options, selected, text), use)

    # These load their modules on first use.

    def action_controls(self) -> None:
        from jettop.ui.controls import offer_controls

        self.run_worker(offer_controls(self))

    def action_help(self) -> None:
        from jettop.ui.dialogs import Help

        self.app.push_screen(Help(keys.DASHBOARD_HELP))

    def action_record(self) -> None:
        from jettop.ui.recording import Recording

        if self._recording and self._recording.active:
            self._recording.stop()
        elif not self.session.live:
            self.say("This is a file already; r records a live board")
        else:
            try:
                self._recording = Recording(self)
                self.say(f"Recording to {self._recording.path}; r stops")
            except JettopError as error:
                self.say(str(error))
