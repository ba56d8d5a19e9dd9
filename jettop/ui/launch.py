"""Starts a dashboard, and gives the terminal back however it ends."""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jettop.model.errors import JettopError
from jettop.model.units import printable
from jettop.specs.catalogue import all_devices
from jettop.ui import startup, terminal

if TYPE_CHECKING:
    from textual.screen import Screen

    from jettop.runtime.fleet import Member
    from jettop.runtime.session import Session
    from jettop.workloads.benchmarks.result import Benchmark


@dataclass(frozen=True)
class Appearance:
    """The choices of --theme and --ascii."""

    theme: str | None = None
    ascii_only: bool = False
    usual_theme: str | None = None  # it gives way on a terminal that lacks the colours


def show(
    session: Session,
    appearance: Appearance,
    *,
    message: str = "",
    speed: float = 1.0,
    loop: bool = False,
    follow: bool = False,
    benchmark: Benchmark | None = None,
) -> None:
    """Show a session's dashboard until the user quits. The last four options are those of `replay`."""
    startup.load_asyncio()
    import asyncio

    async def start(message: str) -> None:
        # The first sample is read while Textual loads, and before Textual takes the terminal from any prompt.
        starting = asyncio.create_task(session.start())
        await asyncio.sleep(0)
        startup.load_textual()
        from jettop.ui.dashboard import Dashboard
        from jettop.ui.playback import Player
        from jettop.ui.waiting import user_gives_up

        all_devices()  # the first sample will need them
        if session.source.kind in ("pipe", "file") and await user_gives_up(starting, session.source):
            return
        await starting
        terminal.require()
        player = Player(session.timeline, following=session.live or follow, speed=speed, looping=loop)
        if benchmark:
            began_s, notes = await session.attach(benchmark)
            player.seek(began_s)
            message = " ".join(notes)
        dashboard = Dashboard(session, player, " ".join([*session.source.notes, message]).strip())
        await _run(dashboard, [session.follow], appearance)

    try:
        asyncio.run(start(message))
    finally:
        session.source.stop()
    if session.failure:
        raise session.failure


def show_fleet(members: Sequence[Member], appearance: Appearance) -> None:
    startup.load_asyncio()
    startup.load_textual()
    import asyncio

    async def start() -> None:
        from jettop.ui.fleet import Fleet

        await _run(Fleet(members), [member.follow for member in members], appearance)

    asyncio.run(start())


async def _run(
    home: Screen[None], feeds: Sequence[Callable[[], Awaitable[None]]], appearance: Appearance
) -> None:
    from jettop.ui.app import JettopApp

    terminal.take_keyboard()
    ascii_only = appearance.ascii_only or terminal.lacks_unicode()
    app = JettopApp(
        home, feeds, theme=appearance.theme, usual_theme=appearance.usual_theme, ascii_only=ascii_only
    )
    await app.run_async()
    for message in app.exit_messages:
        print(*map(printable, message.splitlines()), sep="\n", file=sys.stderr)
    if app.return_code:
        raise JettopError("the dashboard stopped on an internal error, shown above; please report it")
