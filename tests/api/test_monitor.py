import errno
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import jettop
from jettop.runtime import monitor, spool
from jettop.sources.board.source import Decoder
from tests import boards
from tests.sources.remote.conftest import remote, running_on, sshd
from tests.waiting import until
from tests.workloads.servers.conftest import model, server

__all__ = ["model", "remote", "server", "sshd"]


def test_a_block_shorter_than_the_interval_has_its_energy_and_its_own_work(board):
    with jettop.monitor(3600, root=board) as watched:
        assert watched.latest["power.total_w"] == 10
        with jettop.workload("net", 1e6, "fp16") as work:
            work.add(30)
        assert watched.summary()["workload"]["items"] == 30
        with jettop.workload("net", 1e6, "fp16") as work:
            work.add(12)
    summary = watched.summary()
    assert (summary["workload"]["items"], summary["workload"]["ops"]) == (42, 42e6)
    assert summary["energy_j"] == pytest.approx(10 * summary["duration_s"]) != 0
    assert summary == watched.summary()
    assert "jettop sampler" not in [thread.name for thread in threading.enumerate()]


def test_work_is_counted_once_however_often_it_is_summarised(board, monkeypatch):
    monkeypatch.setattr(spool, "_CHUNK_BYTES", 97)
    with jettop.monitor(0.02, root=board) as watched, jettop.workload("net") as work:
        while work.items < 5 or not watched.latest.get("workload.items_per_s"):
            work.add(1)
            so_far = watched.summary()
    assert watched.summary()["workload"]["items"] == work.items
    assert (so_far["skipped_lines"], so_far["events"]) == (0, [])


def test_a_servers_tokens_are_counted_from_start_to_end(board, server):
    server.work((500, 500))
    with jettop.monitor(3600, root=board, server=server.url) as watched:
        server.work((100, 40))
    assert watched.summary()["workload"]["items"] == 40


def test_latest_neither_waits_for_the_thread_nor_outlasts_a_silence(board, monkeypatch):
    with jettop.monitor(3600, root=board) as watched, watched._sampler._news:
        reader = threading.Thread(target=lambda: watched.latest)
        reader.start()
        reader.join(60)
        assert not reader.is_alive()
        with monkeypatch.context() as later:
            later.setattr(monitor, "monotonic", lambda: 1e12)
            assert dict(watched.latest) == {}


def test_a_failure_reaches_the_caller_and_keeps_what_was_sampled(board, monkeypatch):
    def stuck(*_):
        raise OSError(errno.EIO, "the bus is stuck")

    read, unread = (jettop.monitor(0.02, root=board) for _ in "ab")
    monkeypatch.setattr(Decoder, "decode", stuck)
    with pytest.raises(jettop.JettopError, match="is stuck"), read:
        until(lambda: read.latest is None)
    assert "is stuck" in read.summary()["notes"][-1]
    with pytest.raises(jettop.JettopError, match="is stuck"), unread:
        unread._sampler.thread.join(60)


def test_past_its_limit_it_keeps_no_more_samples_and_still_shows_the_latest(board, monkeypatch):
    monkeypatch.setattr(monitor, "_MOST_BYTES", 1)
    with jettop.monitor(0.02, root=board) as watched:
        until(lambda: watched.latest.time_s > 0.15)
    with pytest.raises(jettop.JettopError, match="reached the limit"):
        watched.summary()
    assert watched.summary()["samples"] == 1
    assert "reached the limit" in watched.summary()["notes"][-1]


def test_the_demo_starts_now_and_says_what_it_is():
    with jettop.monitor(0.02, demo="vision") as watched:
        until(lambda: watched.latest.time_s > 0.03)
    summary = watched.summary()
    assert (summary["simulated"], summary["start_s"]) == ("vision", 0)
    assert summary["workload"]["duration_s"] <= summary["duration_s"]


def test_a_remote_board_is_left_clean(remote, tmp_path):
    root = boards.unpack("agx-orin-30w", tmp_path / "root")
    with jettop.monitor(0.1, ssh=remote.add(root, "robot")) as watched:
        until(lambda: watched.latest.time_s > 0.1)
    assert (watched.summary()["name"], watched.summary()["device"]) == ("robot", "agx-orin-64gb")
    until(lambda: not running_on(root))


def test_a_remote_boards_work_is_counted_to_the_end(remote, tmp_path, monkeypatch):
    host = remote.add(boards.unpack("agx-orin-30w", tmp_path / "root"))
    monkeypatch.setenv("JETTOP_RUN_DIR", str(remote.reports))
    with jettop.workload("net") as work, jettop.monitor(0.5, ssh=host) as watched:
        until(lambda: "workload.name" in watched.latest.facts)
        work.add(7)
        work.close()
    assert (watched.summary()["workload"]["items"], watched.summary()["notes"]) == (7, [])


def test_a_program_may_forget_to_close_it_and_needs_no_numpy(board):
    code = f"import jettop, sys; kept = jettop.monitor(root={str(board)!r}); print('numpy' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-Werror", "-c", code], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "False\n", "")


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"demo": "vision"}, "cannot go with"),
        ({"ssh": "robot"}, "two boards"),
        ({"sudo": True}, "goes with --ssh"),
        ({"server": ""}, "takes one name"),
        ({"server": ["a", "b"]}, "takes one name"),
        ({"mode": ""}, "a power mode is a name"),
        ({"mode": "99W"}, "99W"),
        ({"precision": "half"}, "no precision 'half'"),
        ({"root": __file__}, "takes a folder"),
    ],
)
def test_no_argument_is_dropped(board, given, why):
    with pytest.raises(jettop.JettopError, match=why):
        jettop.monitor(**{"root": board} | given)


def test_our_side_of_the_table_for_jtops_users(tmp_path):
    page = (Path(__file__).parents[2] / "docs/reference/python.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| `.*?` \| `(.*?)` \|", page.partition("## Coming from jtop")[2], re.M)
    assert len(cells) > 20
    root = boards.unpack("agx-orin-30w", tmp_path / "root")
    stat = root / "proc/stat"
    with jettop.monitor(0.02, root=root) as board:
        stat.write_text(re.sub(r"(?m)^(cpu\d* +)", r"\g<1>9", stat.read_text()))  # a load needs two readings
        now = until(lambda: "cpu.load_pct" in (latest := board.latest) and latest)
        for cell in cells:
            found = eval(cell.replace("monitor(", "monitor(root=root, "), globals(), locals())
            assert found is not None, cell
            getattr(found, "close", int)()
