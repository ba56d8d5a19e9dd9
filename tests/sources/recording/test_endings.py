import signal
import subprocess
import sys
import time

import pytest

from jettop.model.sample import Sample
from jettop.sources.recording.reader import RecordingReader
from jettop.sources.recording.recorder import Encoder
from tests import boards
from tests.sources.recording.helpers import parse, record
from tests.waiting import until


def ending(data):
    reader = RecordingReader("test")
    assert reader.read(data).skipped_lines == 0
    return reader.finish().endings.get(0)


@pytest.mark.parametrize(("number", "clean"), [(signal.SIGTERM, True), (signal.SIGKILL, False)])
def test_a_recording_has_no_ending_while_it_grows(tmp_path, number, clean):
    file, root = tmp_path / "run.jettop", boards.unpack("orin-nano", tmp_path / "board")
    with subprocess.Popen([sys.executable, "-m", "jettop", "record", file, "--root", root]) as recorder:
        try:
            until(lambda: file.exists() and len(parse(file.read_bytes())))
            assert ending(file.read_bytes()) is None
        finally:
            recorder.send_signal(number)
    assert ending(file.read_bytes()) is clean


def test_a_rotation_is_no_end(tmp_path):
    record(tmp_path / "run.jettop", (Sample(n, {"fan.0.rpm": n}) for n in range(250)), 6000)
    files = [path.read_bytes() for path in sorted(tmp_path.iterdir())]
    assert [ending(data) for data in files] == [None, True]
    assert (parse(b"".join(files)).breaks, ending(b"".join(files))) == ({}, True)


@pytest.mark.parametrize(
    ("writer", "age_s", "clean"), [(None, 9000, None), ("afar:1", 5, None), ("afar:1", 9000, False)]
)
def test_of_another_machine_only_a_stale_promise_is_unclean(writer, age_s, clean):
    assert ending(Encoder(writer).encode(Sample(0, {"fan.0.rpm": 1}, time.time() - age_s))) is clean
