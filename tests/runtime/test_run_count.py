"""`run --count`, from what a hook records to what each output says of it."""

import csv
import io
import json
import socket
import sys

import pytest

PRELUDE = """
import subprocess, sys, time
from jettop_probe.counting.ledger import Cost, Place, cannot_count, record

def calls(count, name, ops, uncounted=(), unit="items"):
    for _ in range(count):
        started = time.monotonic()
        time.sleep(0.02)
        record(name, Cost.of(2, {Place("gpu", each): ops[each] for each in ops}, uncounted, unit), started)
"""


@pytest.fixture
def count(jettop, board, tmp_path):
    def count(program, *options):
        report, recording = tmp_path / "report.json", tmp_path / "run.jettop"
        (script := tmp_path / "app.py").write_text(PRELUDE + program)
        files = "--report", report, "--record", recording
        done = jettop("run", "--root", board, "--count", *files, *options, "--", sys.executable, script)
        return " ".join(done.stderr.split()), json.loads(report.read_text())

    return count


def test_each_precision_keeps_its_operations_and_children_count_too(count):
    text, report = count("""
calls(20, "net", {"tf32": 8e9, "fp32": 1e6})
if len(sys.argv) == 1:
    subprocess.run([sys.executable, sys.argv[0], "child"])
""")
    lead = {"name": "net", "precision": "tf32", "items": 80, "ops": 40 * 8e9, "at_least": False}
    assert lead.items() <= report["workload"].items()
    assert {each["precision"]: (each["items"], each["ops"]) for each in report["workloads"]} == {
        "tf32": (80, 40 * 8e9),
        "fp32": (0, 40e6),
    }
    assert text.count("items/s") == 1


def test_a_model_runs_only_while_it_is_called(count):
    _, report = count("""
started = time.monotonic()
calls(25, "first", {"fp16": 1e9})
open(sys.argv[0] + ".seconds", "w").write(str(time.monotonic() - started))
time.sleep(1.5)
""")
    with open(report["command"][1] + ".seconds") as seconds:
        assert report["workload"]["duration_s"] == pytest.approx(float(seconds.read()), abs=0.4)


def test_a_first_call_that_loads_is_given_the_time_of_the_second(count):
    _, report = count("""
started = time.monotonic()
time.sleep(2)
record("net", Cost.of(2, {Place("gpu", "fp16"): 1e9}), started)
started = time.monotonic()
calls(25, "net", {"fp16": 1e9})
open(sys.argv[0] + ".seconds", "w").write(str(time.monotonic() - started))
""")
    with open(report["command"][1] + ".seconds") as seconds:
        assert report["workload"]["duration_s"] == pytest.approx(float(seconds.read()), abs=0.5)
    assert report["workload"]["items"] == 52


def test_queued_calls_last_until_the_wait_for_them_ends(count, tmp_path):
    (tmp_path / "pycuda").mkdir()
    (tmp_path / "pycuda/driver.py").write_text(
        "import time\nclass Stream:\n    def synchronize(self): time.sleep(1.5)"
    )
    _, report = count("""
import pycuda.driver
for _ in range(300):
    record("net", Cost.of(1, {Place("gpu", "fp16"): 1e9}), time.monotonic())
started = time.monotonic()
pycuda.driver.Stream().synchronize()
open(sys.argv[0] + ".seconds", "w").write(str(time.monotonic() - started))
pycuda.driver.Stream().synchronize()  # for work that is not the model's
""")
    with open(report["command"][1] + ".seconds") as seconds:
        assert report["workload"]["duration_s"] == pytest.approx(float(seconds.read()), abs=0.5)
    assert report["workload"]["items"] == 300


def test_tokens_and_other_items_do_not_add_up(count, jettop, tmp_path):
    text, report = count("""
for _ in range(60):
    calls(1, "talker", {"fp16": 1e9}, unit="tokens")
    record("seer", Cost.of(1000, {Place("gpu", "fp16"): 2e9}), time.monotonic())
""")
    assert (report["workload"]["items"], report["workload"]["ops"]) == (None, 180e9)
    assert "120 tokens of 500 M operations" in text
    table = jettop("export", tmp_path / "run.jettop", "--metrics", "workload.items_per_s").stdout
    rates = [float(row["workload.items_per_s"] or 0) for row in csv.DictReader(io.StringIO(table))]
    assert 0 < sorted(rates)[len(rates) // 2] < 1000


def test_images_keep_their_word_through_a_recording(count, jettop, tmp_path):
    text, report = count("""
for _ in range(10):
    started = time.monotonic()
    time.sleep(0.02)
    record("seer", Cost.of(2, {Place("gpu", "fp16"): 2e9})._replace(of_images=True), started)
""")
    assert (report["workload"]["unit"], report["workload"]["of_images"]) == ("items", True)
    for said in text, " ".join(jettop("summary", tmp_path / "run.jettop").stdout.split()):
        assert all(words in said for words in ("images/s", "an image", "20 images of 1.00 G operations"))


def test_a_model_that_gives_only_items_has_no_precision_and_the_reason(count):
    text, report = count(
        'record("net", Cost.unknown(4, Place("gpu", None), "torch.compile"), time.monotonic())'
    )
    assert (report["workload"]["items"], report["workload"]["precision"]) == (4, None)
    assert "Not counted: torch.compile. For its operations, give --ops-per-item N." in text


def test_what_is_uncounted_makes_a_lower_bound_in_every_output(count, jettop, tmp_path):
    text, report = count("""
calls(20, "net", {"fp16": 1e9}, unit="tokens")
calls(30, "net", {"fp16": 1e9}, ["[red]my::op"], unit="tokens")
""")
    lead = {"items": 100, "ops": 50e9, "unit": "tokens", "at_least": True, "uncounted": ["[red]my::op"]}
    assert lead.items() <= report["workload"].items()
    assert "workloads" not in report
    for words in (
        "tokens/s, at least",
        "Not counted: [red]my::op;",
        "Measured ≥",
        "--ops-per-item gives a count",
    ):
        assert words in text
    assert json.loads(jettop("summary", "--json", tmp_path / "run.jettop").stdout)["workload"]["at_least"]
    table = jettop("export", tmp_path / "run.jettop", "--metrics", "flops.measured").stdout
    assert "[red]my::op" in {row["uncounted"] for row in csv.DictReader(io.StringIO(table))}


def test_onnx_says_which_models_it_counts(count, tmp_path):
    (model := tmp_path / "net.onnx").touch()
    text, _ = count('calls(2, "net", {"fp16": 8e9})', "--onnx", model)
    assert "--onnx counts only a loaded TensorRT engine" in text


def test_the_users_own_count_replaces_a_partial_one(count):
    _, report = count('calls(5, "net", {"fp16": 1e9}, ["my::op"])', "--ops-per-item", "3G")
    assert (report["workload"]["ops"], report["workload"]["at_least"]) == (30e9, False)


def test_with_nothing_counted_it_says_what_was_missed_and_what_to_do(count):
    text, report = count('cannot_count("a CUDA graph")', "--ops-per-item", "1G")
    assert "workload" not in report
    assert "Not counted: a CUDA graph." in text
    assert "give --items and --ops-per-item" in text


def test_a_busy_gpu_without_count_gets_the_hint(jettop, board):
    assert "add --count" in " ".join(jettop("run", "--root", board, "--", "true").stderr.split())


def test_a_server_that_gives_no_counts_is_the_only_hint(jettop, board):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        text = " ".join(jettop("run", "--root", board, "--server", url, "--", "true").stderr.split())
    assert "gives no counts" in text
    assert "add --count" not in text


def test_a_command_that_fails_at_once_gets_no_advice(jettop, board):
    text = " ".join(jettop("run", "--root", board, "--count", "--", "false", status=1).stderr.split())
    assert "the command failed at once" in text
    assert not any(words in text for words in ("Advice", "No model was counted", "make it a few seconds"))
