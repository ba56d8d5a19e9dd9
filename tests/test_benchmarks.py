"""The benchmarks' parts, at a size that only shows that they still work."""

import sys

import click
import pytest

import jettop
from benchmarks.endurance import board, targets
from benchmarks.endurance.__main__ import follow
from benchmarks.rig import Rig, log, meter


@pytest.mark.parametrize("name", [name for name in targets.TARGETS if name != "dashboard"])
def test_every_sample_goes_through(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reports = []
    targets.TARGETS[name](board.FastBoard(1_200, reports.append))
    assert [taken for taken, *_ in reports] == list(range(120, 1_201, 120))


def test_the_dashboard_endures_on_a_terminal(tmp_path):
    *_, (outcome, _, _) = follow("dashboard", 1_200, tmp_path)
    assert outcome.endswith("rows kept")


def test_the_made_up_log_is_read_whole(tmp_path):
    (path := tmp_path / "made-up.log").write_text("".join(log.lines(500)))
    timeline = jettop.read(path).timeline
    assert (len(timeline), timeline.skipped_lines, timeline.time_s[-1]) == (500, 0, 499)


def test_the_meter_counts_the_memory_of_children():
    child = "import time; held = b'x' * 50 * 2**20; print('ready', flush=True); time.sleep(90)"
    cost = meter.measure(["sh", "-c", '"$0" -c "$1"; true', sys.executable, child], "ready", (80, 24), 0, 0.1)
    assert cost["rss_mb"] > 50


def test_a_program_that_ends_is_no_measurement():
    with pytest.raises(click.ClickException, match="status 3"):
        meter.measure(["sh", "-c", "exit 3"], "ready", (80, 24), 0, 0.1)


def test_real_logs_that_are_not_at_hand_are_named(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/here.log").write_text("a line\n")
    rig = Rig(tmp_path)
    assert (rig.real_lines("here.log"), rig.real_lines("gone.log"), rig.real_runs()) == (
        [b"a line"],
        None,
        [],
    )
    assert rig.left_out == ["logs/gone.log", "workloads/*.trtexec.log"]
