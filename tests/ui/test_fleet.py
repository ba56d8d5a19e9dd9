"""Remote boards on screen, through a real sshd."""

import getpass
import os
import subprocess
import sys

from jettop.runtime.fleet import Member
from jettop.sources.opening import SourceOptions
from jettop.ui.app import JettopApp
from jettop.ui.fleet import Fleet
from tests import boards
from tests.sources.remote.sshd import Wire, free_port
from tests.ui.harness import Screen
from tests.ui.terminal import Terminal
from tests.waiting import until_async


async def test_the_table_shows_each_board_and_a_dead_host_holds_up_no_other(remote, tmp_path):
    hosts = [
        remote.add(tmp_path, "a-dead", Port=free_port()),
        remote.add(boards.unpack("orin-nano", tmp_path / "small"), "b-small"),
        remote.add(boards.unpack("agx-orin-30w", tmp_path / "big"), "c-big"),
    ]
    for folder, load in (("small", 250), ("big", 870)):
        for file in (tmp_path / folder).rglob("load"):
            file.write_text(f"{load}\n")
    members = [Member(host, SourceOptions(interval_s=0.2)) for host in hosts]
    async with JettopApp(Fleet(members), [member.follow for member in members]).run_test(
        size=(160, 20)
    ) as pilot:
        screen = Screen(pilot, None)
        await screen.shows("2 of 3 boards live")
        await screen.shows("connection refused")
        by_load = (await screen.press("right", "right", "right")).splitlines()[2:17:5]
        assert [line.split()[1] for line in by_load] == ["c-big", "b-small", "a-dead"]
        for wanted in ("AGX Orin", "MODE_30W", "87%", "19%", "(≤ 8.72 TFLOPS)"):  # 8 SMs at 612 MHz
            assert wanted in by_load[0]
        for size, has_charts in (((200, 50), True), ((80, 14), False), ((160, 9), False)):
            await pilot.resize_terminal(*size)
            text = await screen.press()
            assert "MAXN is up to 4.3× as fast" in text  # 16 SMs at 1300 MHz
            assert text.count("╭─ Total power") == 2 * has_charts
        await pilot.resize_terminal(160, 20)
        assert "RAM the share in use" in await screen.press("question_mark")
        await screen.press("escape", "enter")
        await screen.shows("Achieved ≤ 8.72 TFLOPS")
        assert "boards live" in await screen.press("escape")
        for size in ((80, 24), (80, 5), (8, 3), (1, 1)):
            await pilot.resize_terminal(*size)
            assert ("87%" in await screen.press()) == (size[0] == 80)
    await until_async(lambda: all(member.session.source.stopping.is_set() for member in members[1:]))


def test_a_lost_link_shows_as_stale_and_comes_back_with_a_gap(remote, tmp_path):
    wire = Wire(remote.sshd)
    host = remote.add(boards.unpack("orin-nano", tmp_path), Port=wire.port)
    try:
        with Terminal(f"jettop ssh {host} --interval 200ms") as terminal:
            terminal.shows("LIVE")
            terminal.type("9")
            wire.silent = True
            wire.reset()
            terminal.shows("STALE")
            wire.silent = False
            terminal.shows("Gap of")
            terminal.shows("LIVE")
            terminal.type("q")
            assert terminal.status() == 0
    finally:
        wire.close()


def test_a_group_opens_a_table_with_each_boards_work_and_its_own_processes(remote, tmp_path, config_file):
    idle = remote.add(boards.unpack("orin-nano", tmp_path / "a"), "z", {"JETTOP_RUN_DIR": tmp_path})
    busy = remote.add(boards.unpack("agx-orin-30w", tmp_path / "b"))
    config_file.write_text(f"groups:\n  lab: [{idle}, {busy}]")
    program = "import jettop, time\nwith jettop.workload('n', 1e9) as w:\n while 1: w.add(5); time.sleep(0.1)"
    work = subprocess.Popen(
        [sys.executable, "-c", program], env={**os.environ, "JETTOP_RUN_DIR": str(remote.reports)}
    )
    try:
        with Terminal("jettop ssh lab --interval 200ms") as terminal:
            terminal.shows("2 of 2 boards live")
            terminal.shows(" items/s")
            terminal.type("\r")
            terminal.shows("LIVE")
            terminal.type("6/")
            terminal.shows("Part of a command")
            terminal.type(f"{work.pid} \r")
            terminal.shows(f"{work.pid} {getpass.getuser()[:8]}")
            terminal.type("k")
            terminal.shows("Signals are off")
    finally:
        work.kill()
        work.wait()
