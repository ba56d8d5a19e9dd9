"""Against real llama.cpp, on the CPU. Run these one at a time."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager

import psutil
import pytest

from jettop.workloads.gguf.costs import Model
from jettop.workloads.gguf.header import read_header
from tests.workloads.models import write_model

ATTENTION, HEAD, PER_POSITION = 4 * 256**2, 256 * 512, 4 * 4 * 256
FEED_FORWARD = 3 * 256 * 512
BODIES = {"dense": 4 * (ATTENTION + FEED_FORWARD), "experts": 4 * (ATTENTION + 2 * FEED_FORWARD + 8 * 256)}


@pytest.fixture(scope="module")
def models(llama_cpp, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return write_model(folder / "dense.gguf"), write_model(folder / "experts.gguf", experts=8, used=2)


@pytest.fixture
def run(jettop, llama_cpp, board, tmp_path):
    def run(*arguments):
        report = tmp_path / "report.json"
        options = "--root", board, "--interval", "100ms", "--report", report
        jettop("run", *options, "--", llama_cpp / "llama-bench", "-t", 1, *arguments)
        return json.loads(report.read_text())

    return run


@pytest.mark.parametrize("form", ["md", "csv", "json", "jsonl"])
def test_counts_equal_those_by_hand(run, models, form):
    tests = "-p", 64, "-n", 16, "-pg", "32,8", "-d", "0,100"
    report = run("-m", ",".join(map(str, models)), *tests, "-r", 1, "-o", form)
    expected = [
        (2 * body + 2 * HEAD * new / (prompt + new) + PER_POSITION * (depth + (prompt + new + 1) / 2))
        for body in BODIES.values()
        for depth in (0, 100)
        for prompt, new in [(64, 0), (0, 16), (32, 8)]
    ]
    found = report["workloads"]
    assert [test["ops_per_s"] / test["items_per_s"] for test in found] == pytest.approx(expected, rel=1e-4)
    assert len({test["name"] for test in found}) == 12
    assert {test["engine"] for test in found} == {"cpu"}


def test_quantised_and_split_files_have_the_size_that_llama_cpp_gives(llama_cpp, models, tmp_path):
    def call(program, *arguments):
        return subprocess.run([llama_cpp / program, *arguments], capture_output=True, check=True).stdout

    call("llama-quantize", models[1], tmp_path / "whole.gguf", "Q4_K_M", "1")
    call("llama-gguf-split", "--split-max-tensors", "30", tmp_path / "whole.gguf", tmp_path / "part")
    first = tmp_path / "part-00001-of-00002.gguf"
    stated = json.loads(call("llama-bench", "-m", first, "-p", "0", "-n", "1", "-t", "1", "-o", "jsonl"))
    model = Model.of(read_header(first))
    assert (model.parameters, model.size) == (stated["model_n_params"], stated["model_size"])
    assert model.name == "tiny Q4_K_M"


@contextmanager
def powered_by_llama_bench(board):
    """The board draws 4 W while llama-bench sleeps, and 20 W while it computes."""
    current = os.open(board / "sys/class/hwmon/hwmon1/curr1_input", os.O_WRONLY)
    done = threading.Event()

    def drive():
        bench = None
        while not done.wait(0.01):
            try:
                children = () if bench else psutil.Process().children(recursive=True)
                bench = next((each for each in children if each.name() == "llama-bench"), bench)
                is_busy = bench and bench.status() == psutil.STATUS_RUNNING
            except psutil.NoSuchProcess:
                is_busy = False
            os.pwrite(current, b"4000" if is_busy else b"0800", 0)

    thread = threading.Thread(target=drive)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        os.close(current)


@pytest.mark.parametrize("form", ["md", "json"])
def test_a_delay_is_not_part_of_the_energy(run, board, models, form):
    with powered_by_llama_bench(board):
        report = run("-m", models[1], "-p", 0, "-n", "300,400", "-r", 5, "--delay", 3, "-o", form)
    assert report["energy"]["mean_w"] < 19
    assert [test["items"] for test in report["workloads"]] == pytest.approx([1500, 2000], rel=0.001)
    for test in report["workloads"]:
        assert test["power_w"] == pytest.approx(20, rel=0.05)
        assert test["energy_per_item_j"] == pytest.approx(20 / test["items_per_s"], rel=0.05)
