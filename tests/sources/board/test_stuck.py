"""A sensor that fails, or never answers, costs only its own reading."""

import errno
import os
import threading
import time
from contextlib import closing
from itertools import count

import pytest

from jettop.sources.board.files import STUCK, Plan
from jettop.sources.board.local import LocalFiles, OpenFile
from tests import boards
from tests.waiting import until

TEMP = "/sys/class/thermal/thermal_zone1/temp"
GPU = "/sys/devices/platform/bus@0/17000000.gpu"


@pytest.fixture
def block():
    """Opening a FIFO that has no writer blocks for good, as a bad driver does."""
    held = []

    def make(file):
        file.unlink()
        os.mkfifo(file)
        held.append(file.with_name(f"fifo{len(held)}"))
        os.link(file, held[-1])

    yield make
    for fifo in held:
        os.close(os.open(fifo, os.O_RDWR))


def intercept(monkeypatch, text, action):
    """Calls `action` in every read that gives this text."""
    real_read = OpenFile.read

    def read(file):
        if (found := real_read(file)) == text:
            action()
        return found

    monkeypatch.setattr(OpenFile, "read", read)


def reader_threads():
    return sum(thread.name == "jettop reader" for thread in threading.enumerate())


def test_a_blocked_zone_holds_one_thread_and_is_read_again_once_it_is_replaced(watch, block):
    board, threads = watch("orin-nano"), reader_threads()
    board.next()
    block(board.file(TEMP))
    samples = [board.next() for _ in range(60)]
    assert not any("temp.gpu_c" in sample for sample in samples)
    assert {(sample["temp.tj_c"], sample["power.total_w"]) for sample in samples} == {(57.5, 17)}
    assert reader_threads() <= threads + 3
    board.write(TEMP, 48000)
    assert board.next()["temp.gpu_c"] == 48


def test_a_blocked_load_costs_only_the_load(watch, block):
    board = watch("orin-nano")
    block(board.file(f"{GPU}/load"))
    sample = board.next()
    assert ("gpu.load_pct" in sample, sample["gpu.clock_mhz"]) == (False, 918)


def test_a_load_that_blocks_between_two_frames_keeps_the_reads_before_it(tmp_path, monkeypatch):
    boards.write(tmp_path, "/load", 777)
    boards.write(tmp_path, "/temp", 41000)
    real_read, reads, released = os.pread, count(1), threading.Event()

    def read(*arguments):
        if (content := real_read(*arguments)).startswith(b"777") and next(reads) == 2:
            released.wait()
        return content

    monkeypatch.setattr(os, "pread", read)
    with closing(LocalFiles(tmp_path, 1, first_s=1)) as files:
        plan = Plan(("/temp",), load="/load")
        frame = files.next_frame(plan)
        assert (frame.texts, frame.loads) == ({"/temp": "41000"}, [(0.1, "777")])
        assert not files.next_frame(plan).loads
        released.set()
        until(lambda: len(files.next_frame(plan).loads) > 2)


def test_a_file_with_several_names_is_waited_for_once(tmp_path, block):
    block(boards.write(tmp_path, "/real/load", 0))
    for name in "abcd":
        (tmp_path / name).symlink_to("real")
    files, threads = LocalFiles(tmp_path, 1), reader_threads()
    assert list(files.fetch(["/*/load"]).values()) == [STUCK] * 5
    files.close()
    until(lambda: reader_threads() <= threads + 1)


def test_blocked_files_do_not_hang_the_exit(jettop, tmp_path, block):
    root = boards.unpack("orin-nano", tmp_path)
    block(root / TEMP[1:])
    report = " ".join(jettop("doctor", "--root", root).stdout.split())
    assert f"{TEMP} (never answers)" in report


@pytest.mark.parametrize("code", [errno.EAGAIN, errno.ENODATA, errno.EBUSY])
def test_a_zone_that_gives_an_error_is_tried_in_every_sample(watch, monkeypatch, code):
    failing = [True, True, False, True]

    def fail():
        if failing.pop(0):
            raise OSError(code, "busy")

    intercept(monkeypatch, "41000", fail)
    board = watch("orin-nano")
    board.write(TEMP, 41000)
    assert [board.next().get("temp.gpu_c") for _ in range(4)] == [None, None, 41, None]


def test_a_slow_sensor_is_still_read_without_holding_up_the_rest(watch, monkeypatch):
    intercept(monkeypatch, "41000", lambda: time.sleep(0.4))
    board = watch("orin-nano")
    board.write(TEMP, 41000)
    assert board.until(lambda sample: "temp.gpu_c" in sample)["temp.gpu_c"] == 41


def test_a_file_that_only_root_may_read_says_so(watch, monkeypatch):
    def deny():
        raise PermissionError(errno.EACCES, "denied")

    intercept(monkeypatch, "3400", deny)
    board = watch("orin-nano")
    for channel in "23":
        board.write(f"/sys/class/hwmon/hwmon1/curr{channel}_input", 3400)
    sample = board.next()
    assert ("power.total_w" in sample, sample.facts["missing.rail"]) == (False, "root")
