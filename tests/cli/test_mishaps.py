"""The real commands, while their disk, board and tegrastats fail under them."""

import errno
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice, pairwise

import psutil
import pytest

import jettop as api
from jettop.sources.opening import SourceOptions, open_board
from tests import boards
from tests.sources.board.test_stuck import intercept
from tests.sources.board.test_tegrastats import STEADY, has_emc_load
from tests.waiting import has_ended, until

LINE = "RAM 1/2MB (lfb 1x4MB) CPU [1%@115] GR3D_FREQ 7%@305 VDD_IN 5000/5000\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["summary", "run.log", "--html"],
        ["export", "run.log", "--output"],
        ["doctor", "--root", boards.path_of("nano"), "--capture"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_file_that_does_not_fit_is_named_and_removed(jettop, tmp_path, arguments):
    (tmp_path / "run.log").write_text(LINE)
    done = jettop(
        *arguments,
        "result",
        status=1,
        cwd=tmp_path,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
    )
    assert done.stderr.splitlines()[-1] == "jettop: cannot write result: File too large"
    assert not (tmp_path / "result").exists()


def test_a_log_on_a_failing_disk_is_named(jettop, tmp_path):
    done = jettop("export", "/proc/self/mem", "--output", tmp_path / "result", status=1)
    assert done.stderr == "jettop: cannot read /proc/self/mem: Input/output error\n"


def test_a_recording_outlasts_a_suspension_and_the_loss_of_every_sensor(tmp_path):
    root, path = boards.unpack("orin-nano", tmp_path / "board"), tmp_path / "run.jettop"
    command = [sys.executable, "-m", "jettop", "record", path, "--root", root, "--interval", "10ms"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            assert b"Recording" in process.stderr.readline()
            for old, new in (("sys", "away"), ("away", "sys")):
                process.send_signal(signal.SIGSTOP)
                (root / old).rename(root / new)
                process.send_signal(signal.SIGCONT)
                until(lambda new=new: ("power.total_w" in list(api.read(path))[-1]) == (new == "sys"))
        finally:
            process.terminate()
        assert process.wait() == 0
    watts = [sample.get("power.total_w") for sample in api.read(path)]
    assert set(watts) == {watts[0], None}


def test_a_tegrastats_that_hangs_is_replaced_and_leaves_nothing(install, board, monkeypatch):
    monkeypatch.setattr("jettop.sources.board.tegrastats.silence_limit_s", lambda _: 0.2)
    monkeypatch.setattr("jettop.sources.board.tegrastats._FIRST_RETRY_S", 0.01)
    runs = install(STEADY)
    board.until(has_emc_load)
    hung = int(runs()[-1][0])
    os.kill(hung, signal.SIGSTOP)
    board.until(lambda sample: not has_emc_load(sample))
    board.until(has_emc_load)
    until(lambda: has_ended(hung))


def test_a_core_clock_that_reads_as_busy_costs_only_itself(watch, monkeypatch):
    def fail():
        raise OSError(errno.EBUSY, "busy")

    intercept(monkeypatch, "777000", fail)
    nano = watch("nano")
    nano.write("/sys/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq", 777_000)
    sample = nano.next()
    assert [core for core in range(4) if f"cpu.{core}.clock_mhz" not in sample] == [1]
    assert sample["cpu.1.on"] == 1


def test_an_interval_shorter_than_a_pass_starts_no_process_and_leaks_nothing(tmp_path, monkeypatch):
    intercept(monkeypatch, "41000", lambda: time.sleep(0.003))
    monkeypatch.delattr(subprocess, "Popen")
    root, process = boards.unpack("orin-nano", tmp_path), psutil.Process()
    boards.write(root, "/sys/class/thermal/thermal_zone1/temp", 41000)
    with closing(iter(open_board(SourceOptions(root=root, interval_s=0.001)))) as source:
        next(source)
        files = process.num_fds()
        samples = list(islice(source, 60))
        assert process.num_fds() <= files
    assert all(later.time_s - sample.time_s >= 0.003 for sample, later in pairwise(samples))
    assert all("power.mode" in sample.facts for sample in samples)
