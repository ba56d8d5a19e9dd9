"""The pace at which the load is read, on a simulated clock."""

import os
import threading
from itertools import pairwise
from statistics import mean
from types import SimpleNamespace

import pytest

from jettop.sources.board import local, pacing
from jettop.sources.opening import SourceOptions, open_board
from tests import boards

GPU = "/sys/devices/platform/bus@0/17000000.gpu"
STAND_IN = "the load"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives each sample's load, and the times at which the file was read."""
    root, clock = boards.unpack("orin-nano", tmp_path), SimpleNamespace(now=0.0)
    boards.write(root, f"{GPU}/load", STAND_IN)

    def sleep_until(_, moment):
        if threading.current_thread().name == "jettop reader":  # its caller sleeps alongside
            clock.now = max(clock.now, moment)
        return True

    def run(load_at, seconds, interval_s=1.0):
        reads, real_read = [], os.pread

        def read(*arguments):
            if (content := real_read(*arguments)).strip() != STAND_IN.encode():
                return content
            reads.append(clock.now)
            return b"%d\n" % load_at(clock.now)

        monkeypatch.setattr(os, "pread", read)
        samples = iter(open_board(SourceOptions(root=root, interval_s=interval_s)))
        loads = [next(samples)["gpu.load_pct"] for _ in range(round(seconds / interval_s) + 1)]
        samples.close()
        return loads[1:], reads

    for module in (local, pacing):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(pacing.FrameSchedule, "sleep_until", sleep_until)
    return run


@pytest.mark.parametrize("period_s", [0.23, 0.1, 0.2, 0.05, 1 / 30, 0.5])
def test_bursts_are_averaged_whatever_their_period(run, period_s):
    loads, reads = run(lambda now: 1000 * ((now / period_s + 0.13) % 1 < 0.4), 30)
    assert mean(abs(load - 40) for load in loads) < 12
    assert mean(loads) == pytest.approx(40, abs=3)
    assert len(reads) == pytest.approx(300, abs=10)


@pytest.mark.parametrize("interval_s", [0.1, 1.0, 5.0])
def test_an_idle_gpu_is_left_alone_for_long_enough_to_rail_gate(run, interval_s):
    loads, reads = run(lambda now: 0, 15, interval_s)
    late = [moment for moment in reads if moment > 4]
    assert set(loads) == {0}
    assert len(late) == pytest.approx(11, abs=2)
    assert sorted(later - moment for moment, later in pairwise(late))[len(late) // 4] > 0.6


def test_a_gated_gpu_is_read_for_every_sample_since_that_cannot_wake_it(run, tmp_path):
    boards.write(tmp_path, f"{GPU}/is_railgated", "yes")
    loads, _ = run(lambda now: 900 * (now > 5.45), 6, 0.1)
    assert loads[-8:] == [0] + [90] * 7  # the samples from 5.4 s to 6.1 s


def test_sparse_idle_reads_weigh_as_much_as_the_time_that_they_cover(run):
    loads, _ = run(lambda now: 1000 * (now % 20 > 16), 40, interval_s=20)
    assert loads == pytest.approx([20, 20], abs=6)
