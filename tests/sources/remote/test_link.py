import os
import shutil
import subprocess
import sys
import threading
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from jettop.model import facts as fact
from jettop.sources.remote import link
from jettop.sources.remote.files import texts_of
from jettop.sources.remote.link import Link, MessageParser, Worker
from jettop.sources.remote.supplements import report_files
from tests import boards
from tests.sources.remote.conftest import GPU_TEMPERATURE, running_on
from tests.waiting import DEADLINE_S, until


def follow(source):
    samples = []
    thread = threading.Thread(target=lambda: samples.extend(sample for sample in source), daemon=True)
    thread.start()
    until(lambda: samples)
    return samples, thread


def leave_work_running(remote, root):
    """A tegrastats that hangs, and a reader that is blocked."""
    (root / "sys/kernel/debug/cactmon/mc_all").unlink()
    remote.install("tegrastats", "trap '' HUP PIPE TERM; exec sleep 99")
    (root / GPU_TEMPERATURE[1:]).unlink()
    os.mkfifo(root / GPU_TEMPERATURE[1:])


def has_work_running(root):
    running = "\n".join(running_on(root))
    return "sleep 99" in running and GPU_TEMPERATURE in running


def test_a_silent_cut_ends_all_on_the_board_and_the_link_comes_back(remote, root, wire, watch, monkeypatch):
    # Both ends give up on a silence three times sooner.
    remote.install("sleep", f'[ "$1" = 2 ] && set -- 0.7; exec {shutil.which("sleep")} "$@"')
    monkeypatch.setattr(link, "_HEARTBEAT_S", 0.5)
    monkeypatch.setattr(link, "_SILENCE_S", 2.5)
    leave_work_running(remote, root)
    source = watch(remote.add(root, Port=wire.port))
    samples, _ = follow(source)
    until(lambda: has_work_running(root))
    wire.silent = True
    until(lambda: not running_on(root))
    until(lambda: source.trouble)
    count = len(samples)
    wire.silent = False
    until(lambda: len(samples) > count)
    assert samples[count].after == "gap"
    assert source.trouble is None


def test_killing_jettop_ends_all_on_the_board(remote, root, tmp_path):
    leave_work_running(remote, root)
    command = [sys.executable, "-m", "jettop", "record", tmp_path / "out.jettop", "--ssh", remote.add(root)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: has_work_running(root))
        finally:
            process.kill()
    until(lambda: not running_on(root))


def test_nothing_from_before_a_reboot_is_used_after_it(remote, root, wire, watch):
    counter = next(root.glob("sys/class/hwmon/*/oc3_event_cnt"))
    boards.write(root, "/proc/stat", "cpu0 100 0 0 100 0 0 0 0 0 0")
    source = watch(remote.add(root, Port=wire.port))
    samples, _ = follow(source)
    wire.silent = True
    wire.reset()
    until(lambda: source.trouble)
    count = len(samples)
    boards.write(root, "/proc/stat", "cpu0 900 0 0 300 0 0 0 0 0 0")
    boards.write(root, "/proc/uptime", "20.00 30.00")
    counter.write_text("99999\n")
    zones = root / "sys/class/thermal"
    for old, new in (("0", "99"), ("1", "0"), ("99", "1")):
        (zones / f"thermal_zone{old}").rename(zones / f"thermal_zone{new}")
    wire.silent = False
    until(lambda: len(samples) > count)
    before, after = samples[count - 1 : count + 1]
    assert after.after == "gap"
    assert after.time_s > before.time_s
    assert "cpu.0.load_pct" not in after
    assert not after.get("overcurrent.new_count")
    assert after["temp.gpu_c"] == before["temp.gpu_c"] != before["temp.cpu_c"]
    assert float(after.facts[fact.BOOTED]) > float(before.facts[fact.BOOTED])


def test_stop_ends_a_long_wait_and_a_reconnection(remote, root, wire, watch):
    waiting, cut = watch(remote.add(root), interval_s=3600), watch(remote.add(root, Port=wire.port))
    threads = [follow(source)[1] for source in (waiting, cut)]
    wire.silent = True
    wire.reset()
    until(lambda: cut.trouble)
    waiting.stop()
    cut.stop()
    until(lambda: not any(thread.is_alive() for thread in threads) and not running_on(root))
    assert waiting.trouble is None


def test_workers_wait_without_a_process_repeat_a_command_and_keep_the_link_alive(remote, root, tmp_path):
    # The watchdog gives up after 1.5 to 2 s.
    remote.install("sleep", f'echo "$1" >>"{tmp_path}/sleeps"; exec {shutil.which("sleep")} 0.5')
    boards.write(root, "/it's a load", "417 and more")
    with closing(Link(remote.add(root), sudo=False, batch=True)) as board:
        board.log_in(":")
        loads, frames = Worker(board, "loads", most_open=2), Worker(board, "frames")
        until(lambda: loads.is_free and frames.is_free)
        for _ in range(6):
            assert loads.ask("readings ./it*load 0 0.2 0.2").result(DEADLINE_S) == b"417 417 417 "
        first, second = loads.ask("readings ./it*load 0.2"), loads.ask("readings ./absent 0.1")
        assert (first.result(DEADLINE_S), second.result(DEADLINE_S)) == (b"417 ", b" ")
        assert [frames.ask(f"echo {word}").result(DEADLINE_S) for word in "aab"] == [b"a", b"a", b"b"]
        os.mkfifo(root / "pipe")
        blocked = frames.ask("cat pipe")
        assert frames.ask("echo c").result(DEADLINE_S) == b"c"
        assert not blocked.done()
    assert set((tmp_path / "sleeps").read_text().split()) == {"2"}
    until(lambda: not running_on(root))


def framed(messages, number, text):
    return b"<%b %d %b %d %b>" % (messages.mark.encode(), number, text, number, messages.mark.encode())


@given(st.lists(st.tuples(st.binary(), st.binary())), st.integers(1, 99))
def test_messages_survive_noise_and_any_chunking(pairs, size):
    messages = MessageParser()
    stream = b"".join(noise + framed(messages, number, text) for number, (noise, text) in enumerate(pairs))
    found = [each for at in range(0, len(stream), size) for each in messages.feed(stream[at : at + size])]
    assert found == [(number, text) for number, (_, text) in enumerate(pairs)]


def test_a_message_may_interrupt_another():
    messages = MessageParser()
    outer = framed(messages, 1, b"a long text")
    stream = outer[:25] + framed(messages, 2, b"short") + outer[25:]
    assert messages.feed(stream) == [(2, b"short"), (1, b"a long text")]


@given(
    st.lists(st.sampled_from([b"./a:", b"./b:", b"grep: ", b"\n", b"1:0:me:", b": "]) | st.binary(max_size=4))
)
def test_any_answer_can_be_parsed(pieces):
    output = b"".join(pieces)
    assert texts_of(["/a", "/b"], output).keys() <= {"/a", "/b"}
    assert all(file.name.startswith("./") for file in report_files(output))
