"""The real command and its child, against the stand-in, with a shorter plan."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing

import msgspec
import psutil
import pytest
from msgspec.structs import replace

from jettop.analysis.analyst import Analyst
from jettop.model.errors import JettopError
from jettop.outputs.bench import document
from jettop.runtime import bench
from jettop.sources.opening import SourceOptions, open_board
from jettop.workloads.cublas.messages import Timed, Untimed
from tests.bench.conftest import QUICK
from tests.waiting import has_ended, tries, until
from tests.workloads.conftest import board, folder

__all__ = ["board", "folder"]

WITH_A_PLAN = """
import sys, msgspec
from jettop import cli
from jettop.runtime import bench
bench.PLAN = msgspec.json.decode(sys.argv.pop(1), type=bench.Plan)
cli.main()
"""


@pytest.fixture
def start(standin, board):
    started = []

    def start(*arguments, **changes):
        plan = msgspec.json.encode(replace(QUICK, **changes))
        command = [sys.executable, "-c", WITH_A_PLAN, plan, "bench", "--root", board, *arguments]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, start_new_session=True))
        return started[-1]

    yield start
    for command in started:
        command.kill()
        command.communicate()


def outcomes(*tests, **changes):
    return bench._time_tests(replace(QUICK, tests=tests, **changes), lambda _: None)[1]


def test_every_precision_of_the_module_and_a_copy(start):
    command = start("--json", "--mode", "7W")
    printed, said = command.communicate()
    assert (command.returncode, said) == (0, "")
    report = json.loads(printed)
    assert (report["device"], report["power_mode"], report["cuda"]) == ("orin-nano-8gb", "7W", "12.6")
    tests = {test["name"]: test for test in report["tests"]}
    assert list(tests) == ["fp64", "fp32", "tf32", "bf16", "fp16", "int8", "int4", "copy"]
    assert [name for name in tests if tests[name]["status"] != "ok"] == ["int4"]
    # 16 tensor cores × 256 FMA × 2, at the mode's 408 MHz and at the board's 612.
    fp16 = tests["fp16"]
    assert [fp16["mode_peak"], fp16["clock_peak"], fp16["power_w"]] == pytest.approx(
        [3.342336e12, 5.013504e12, 10]
    )
    assert report["conclusion"]["kind"] == "mismatch"


def test_a_wrong_product_has_no_rate_and_fails_the_command(start, standin):
    standin(FAULT="wrong:fp16")
    command = start("--device", "xavier-nx")
    printed, _ = command.communicate()
    assert command.returncode == 1
    assert ["FP16", "wrong"] in map(str.split, printed.splitlines())
    assert "wrong results in FP16" in printed
    assert "TF32" not in printed


def test_without_a_gpu_it_says_so_and_fails(start, standin):
    standin(START=100)
    command = start("--json")
    printed, said = command.communicate()
    assert (command.returncode, printed) == (1, "")
    assert said.startswith("jettop: CUDA finds no GPU")


def test_a_gpu_outside_a_jetson_has_rates_alone(standin, monkeypatch):
    def no_board(*_, **__):
        raise bench.NoBoardError

    monkeypatch.setattr(bench, "open_board", no_board)
    monkeypatch.setattr(bench, "PLAN", QUICK)
    report = document(bench.bench(SourceOptions(), lambda _: None))
    assert [(test["rate"] > 0, test["power_w"]) for test in report["tests"]] == [(True, None)] * 7
    assert report["conclusion"]["kind"] == "no_peak"


def test_a_crash_keeps_the_earlier_tests(standin):
    standin(FAULT="crash:fp16")
    earlier, crashed, later = outcomes("fp32", "fp16", "copy")
    assert isinstance(earlier, Timed)
    assert crashed.reason == "the process that calls CUDA crashed (Segmentation fault): last words"
    assert later == Untimed("copy", "skipped", "an earlier test failed")


@pytest.mark.parametrize(
    ("fault", "patience_s", "words"), [("kill", 60, "lack of memory"), ("hang", 0.5, "CUDA hung for 500 ms")]
)
def test_a_child_that_is_killed_or_hangs_is_explained_and_gone(standin, fault, patience_s, words):
    standin(FAULT=f"{fault}:start")
    before = psutil.Process().children()
    with pytest.raises(JettopError, match=words):
        outcomes("fp16", patience_s=patience_s)
    assert set(psutil.Process().children()) <= set(before)


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_ending_the_command_ends_a_child_that_hangs(start, standin, folder, send, number):
    standin(FAULT="hang:fp64")
    command = start()
    until(lambda: list(folder.glob("*.json")))
    children = psutil.Process(command.pid).children()
    send(command.pid, number)
    assert command.communicate() == ("", "")
    assert command.returncode == (130 if number == signal.SIGINT else -number)
    assert children
    until(lambda: all(has_ended(child.pid) for child in children))


def test_a_dashboard_shows_each_precision_in_turn(standin, board, folder):
    """Each test lasts until the dashboard has seen it, and so nothing here depends on timing."""
    analyst = Analyst()
    with closing(iter(open_board(SourceOptions(root=board, interval_s=0.05)))) as samples:
        for test in "tf32", "int8":
            with closing(bench._messages(replace(QUICK, tests=(test,), timed_s=600))) as messages:
                next(messages)
                for _ in tries():
                    sample = analyst.add(next(samples))
                    if sample.precision == test and sample.get("flops.measured"):
                        break
                assert sample.facts["workload.name"] == f"bench {test}"
