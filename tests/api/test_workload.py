import json
import subprocess
import sys
import threading
import time

import pytest

import jettop as package
from tests.waiting import until
from tests.workloads.test_reports import read_local as look


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_snapshot_shows_the_loops_own_rate(jettop, board):
    stop = threading.Event()

    def loop(work):  # 200 items a second, however late the thread is woken
        while not stop.wait(0.01):
            work.add(200 * work.duration_s - work.items)

    with package.workload("net", ops_per_item="2G", precision="INT8") as work:
        thread = threading.Thread(target=loop, args=(work,))
        thread.start()
        try:
            until(lambda: look().readings)
            sample = json.loads(jettop("snapshot", "--json", "--root", board).stdout)
        finally:
            stop.set()
            thread.join()
    assert sample["workload.items_per_s"] == pytest.approx(200, rel=0.2)
    assert sample["flops.measured"] == pytest.approx(sample["workload.items_per_s"] * 2e9, rel=1e-4)
    assert sample["workload.ops_per_j"] == pytest.approx(sample["flops.measured"] / 10, rel=1e-4)
    assert sample["flops.rated"] == pytest.approx(8 * 4096 * 625e6, rel=0.01)


def test_the_report_is_public_has_phases_and_goes_at_the_end(folder):
    with package.workload("net") as work:
        work.phase("load")
        with work.phase("warm-up"):
            until(lambda: look().facts.get("workload.phase") == "warm-up")
        until(lambda: look().facts.get("workload.phase") == "load")
        (file,) = folder.glob("*.json")
        assert file.stat().st_mode & 0o777 == 0o644
    assert until(lambda: not list(folder.iterdir()))


def test_totals_and_energy_on_a_steady_board(board):
    with package.workload("net", 5e6, root=board) as work:
        time.sleep(0.6)
        work.add(30)
    work.add(1)
    assert (work.items, work.ops) == (30, 1.5e8)
    assert work.ops_per_s == pytest.approx(1.5e8 / work.duration_s)
    assert work.energy_j == pytest.approx(10 * work.duration_s, rel=0.05)
    assert work.energy_per_item_j == pytest.approx(work.energy_j / 30)


def test_without_a_board_or_a_folder_it_still_counts(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("JETTOP_RUN_DIR", str(tmp_path / "file" / "run"))
    with pytest.warns(match="gives no energy"), package.workload("net\udcff", root=tmp_path) as work:
        work.add()
    assert (work.items, work.ops, work.energy_j, work.energy_per_item_j) == (1, None, None, None)


def test_no_count_is_lost_between_threads():
    with package.workload("net") as work:
        threads = [threading.Thread(target=lambda: [work.add() for _ in range(20_000)]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert work.items == 80_000


def test_wrong_arguments_never_raise():
    with pytest.warns(UserWarning, match="left out"):
        work = package.workload("net", -1, "half")
    with work:
        for wrong in (None, "many", [], -3, float("nan"), float("inf"), 10**400):
            work.add(wrong)
    assert (work.items, work.ops, work.precision) == (0, None, None)


def test_the_programs_own_errors_pass_through():
    with pytest.raises(KeyError), package.workload("net") as work, work.phase("one"):
        raise KeyError


def test_it_is_light_and_tidies_up_without_being_closed(board, folder):
    code = f"""if True:
        import sys, jettop
        work = jettop.workload("net", root={str(board)!r})
        print(work.energy_j is not None, sorted({{"numpy", "textual", "rich"}} & sys.modules.keys()))
    """
    assert python(code) == "True []\n"
    assert not list(folder.iterdir())


def test_a_forked_child_leaves_its_parents_report_alone(folder):
    code = f"""if True:
        import glob, os, sys, time, jettop
        with jettop.workload("net") as work:
            work.add(5)
            while not (mine := glob.glob("{folder}/*.json")):
                time.sleep(0.01)
            if not os.fork():
                work.add(2)
                print(work.items, flush=True)
                sys.exit()
            os.wait()
            print(work.items, glob.glob("{folder}/*.json") == mine)
    """
    assert python(code) == "2.0\n5.0 True\n"
