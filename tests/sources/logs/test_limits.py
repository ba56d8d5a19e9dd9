"""A small archive can unpack to any size."""

import gzip
import itertools
import json
import os
import resource
import subprocess
import sys
import time

import pytest

from jettop import read
from jettop.model.errors import JettopError
from jettop.model.sample import Sample
from jettop.model.work import Work, Workload
from jettop.outputs.json_text import indented
from jettop.runtime.session import Session
from jettop.sources.logs import limits
from jettop.sources.opening import SourceOptions, open_source
from jettop.sources.recording.recorder import Recorder
from jettop.specs.overrides import Overrides
from tests.sources.tegrastats.lines import run_of, write

SHORT = b"RAM 1/2MB (lfb 1x4MB) CPU [1%@1] GR3D_FREQ 1%"


@pytest.mark.parametrize(
    ("filler", "cause"), [(b"junk\n", "lines"), (b"\n", "lines"), (b"\r", "lines"), (b"x", "MiB")]
)
def test_endless_other_text_after_a_sample_is_refused(tmp_path, monkeypatch, filler, cause):
    monkeypatch.setattr(limits, "SPARE_BYTES", 2**22)
    monkeypatch.setattr(limits, "SPARE_LINES", 10**5)
    packed = gzip.compress(SHORT + b"\n") + gzip.compress(filler * 2**20) * 999
    with pytest.raises(JettopError, match=f"{cause} of text that is not samples"):
        read(write(tmp_path, packed))


@pytest.mark.parametrize("what", limits.MOST)
def test_each_limit_is_kept_and_named(tmp_path, monkeypatch, what):
    with Recorder(tmp_path / "run.jettop") as recorder:
        for n in range(9):
            work = (Work(Workload("job"), -1, 0, 1),)
            recorder.write(Sample(n, {"gpu.load_pct": n}, None, {"power.mode": str(n)}, "gap", work=work))
    monkeypatch.setitem(limits.MOST, what, 5)
    with pytest.raises(JettopError, match=f"has over 5 {what}"):
        read(tmp_path / "run.jettop")


def test_an_archive_gets_time_by_its_size_as_stored(tmp_path, monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(time, "thread_time", lambda: 10 * next(ticks))  # each chunk takes 10 s
    text = (SHORT + b" " * 4000 + b"\n") * 1200
    assert len(read(write(tmp_path, text))) == 1200
    with pytest.raises(JettopError, match="unpack it first"):
        read(write(tmp_path, gzip.compress(text)))


def test_a_month_of_the_widest_board_is_inside_the_limits():
    month = 31 * 86400
    assert min(limits.MOST["samples"], limits.MOST["changes of facts"]) > month
    assert limits.MOST["readings"] > 200 * month
    assert limits.MOST["bytes of text"] > 2000 * month


@pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore the cap")
def test_running_out_of_memory_is_a_message(tmp_path):
    wide = SHORT + b"".join(b" zone%d@40C" % n for n in range(400)) + b"\n"
    path = write(tmp_path, gzip.compress(wide) + gzip.compress((SHORT + b"\n") * 20_000) * 50)
    done = subprocess.run(
        [sys.executable, "-m", "jettop", "summary", path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20,) * 2),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "ran out of memory" in done.stderr


def test_a_followed_log_has_no_total_and_keeps_only_its_latest_rows(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.MOST, "samples", 5)
    source = open_source(SourceOptions(file=str(write(tmp_path, run_of(300))), follow=True))
    session = Session(source, Overrides(), history=100)
    session.add(next(iter(source)))
    assert (len(session.timeline), session.timeline.time_s[-1]) == (100, 299)


def test_a_name_that_is_not_utf8_reaches_every_output(tmp_path, jettop):
    path = write(tmp_path, run_of(3), os.fsdecode(b"pr\xfcfung.log"))
    done = jettop("summary", path, "--json", "--html", tmp_path / "report.html")
    assert "pr\ufffdfung.log" in str(json.loads(done.stdout))
    assert "pr\ufffdfung.log" in (tmp_path / "report.html").read_text()
    assert json.loads(indented({"command": (os.fsdecode(b"\xfc"),)})) == {"command": ["\ufffd"]}
