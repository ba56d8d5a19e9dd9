"""The Processes page: a signal goes only after a confirmation, and only on this machine."""

import signal
import subprocess
import sys
from itertools import count
from types import SimpleNamespace

import psutil
import pytest

from jettop.model.sample import GpuProcess, Sample
from jettop.sources import host
from jettop.sources.host import ThisHost
from tests.ui.harness import ORIN, Given, showing, story
from tests.waiting import until


@pytest.fixture
def sleeper():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", "[bold]needle\x1b[2J"])
    yield child
    child.kill()
    child.wait()


async def test_a_process_is_found_and_signalled_only_after_confirming(sleeper):
    sample = Sample(0.0, {}, None, ORIN, gpu_processes=(GpuProcess(sleeper.pid, "python", 512.0),))
    async with showing(Given("board", sample), (200, 30)) as screen:
        await screen.press("6", "slash", *f"{sleeper.pid} ", "enter")
        await screen.shows("[bold]needle?[2J")
        assert "512 MiB" in screen.text
        assert f"({sleeper.pid})" in await screen.press("k")
        await screen.press("enter")
        assert sleeper.poll() is None
        assert f"({sleeper.pid})" in await screen.press("k")
        assert "Sent SIGTERM" in await screen.press("down", "enter")
    assert sleeper.wait(30) == -signal.SIGTERM


async def test_another_board_lists_none_of_our_processes_and_takes_no_orders():
    async with showing(story(kind="remote"), (200, 30)) as screen:
        assert "Only the GPU's users show" in await screen.press("6")
        assert not screen.pilot.app.workers
        assert "Signals are off" in await screen.press("k")
        assert "Controls are off" in await screen.press("c")


def test_a_process_that_ends_during_the_scan_is_left_out(sleeper, monkeypatch):
    listed = [sleeper.pid, psutil.Process().pid]
    sleeper.kill()
    sleeper.wait()
    monkeypatch.setattr(psutil, "pids", lambda: listed)
    (survivor,) = ThisHost().processes()
    assert (survivor.pid, survivor.cpu_pct) == (psutil.Process().pid, None)


def test_a_scan_agrees_with_psutil_whatever_the_name(monkeypatch):
    code = "open('/proc/self/comm', 'w').write('a) b (c'); print(flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            process, here = psutil.Process(child.pid), ThisHost()
            monkeypatch.setattr(psutil, "pids", lambda: [child.pid])
            monkeypatch.setattr(host, "time", SimpleNamespace(monotonic=count(step=2).__next__))

            def scan():
                process.suspend()
                until(lambda: process.status() == psutil.STATUS_STOPPED)
                return *here.processes(), sum(process.cpu_times()[:2])

            _, before_s = scan()
            process.resume()
            until(lambda: sum(process.cpu_times()[:2]) > before_s + 0.02)
            found, after_s = scan()
            assert (found.name, found.started) == ("a) b (c", process.create_time())
            assert found.cpu_pct == pytest.approx(100 * (after_s - before_s) / 2)
            assert found.ram_mib == pytest.approx(process.memory_info().rss / 2**20, abs=2)
        finally:
            child.kill()
