"""A dashboard for a test to drive: SIGUSR1 adds a sample, and SIGUSR2 asks what Textual would repaint."""

import asyncio
import random
import signal
import sys
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

from textual._compositor import LayoutUpdate
from textual._context import visible_screen_stack

from jettop.api.demo import simulate
from jettop.model import facts as fact
from jettop.model.timeline import Timeline
from jettop.ui.app import JettopApp
from jettop.ui.dashboard import Dashboard
from tests.ui.harness import Given, loaded

NAMES = ["MAXN", "省電力", "a全b角c", "🚀 fast", "cafe\u0301", "模型" * 30]


async def main(seed, repaint):
    chance, samples, numbers = random.Random(seed), simulate("vision"), count(1)
    session = await loaded(Given("demo", Timeline(islice(samples, 60)), next(samples)))
    dashboard = Dashboard(session)
    dashboard._plan_frame = lambda wait_s: None  # a timed frame could repair the screen while the test waits

    def add_sample():
        sample = next(samples)
        names = {name: chance.choice(NAMES) for name in (fact.POWER_MODE, fact.WORKLOAD_NAME, fact.JETPACK)}
        session.add(replace(sample, facts={**sample.facts, **chance.choice([names, {}])}))
        dashboard.redraw()

    def answer():
        """Textual's own escape codes for the whole screen. The icon name marks this moment in the output."""
        visible_screen_stack.set(app._background_screens)
        strips = [[strip] for strip in app.screen._compositor.render_strips()]
        repaint.write_text(LayoutUpdate(strips, app.size.region).render_segments(app.console), "utf-8")
        app._driver.write(f"\x1b]1;{next(numbers)}\x07")

    async def listen():
        for number, action in ((signal.SIGUSR1, add_sample), (signal.SIGUSR2, answer)):
            asyncio.get_running_loop().add_signal_handler(number, action)
        app._driver.write("\x1b]1;0\x07")

    app = JettopApp(dashboard, [listen])
    await app.run_async()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), Path(sys.argv[2])))
