"""Logs as people save them."""

import bz2
import gzip
import json
import lzma
import random
import subprocess
import sys

import pytest

from jettop import read
from jettop.model.errors import JettopError
from jettop.model.sample import Sample
from jettop.sources.recording.recorder import Recorder
from tests.sources.tegrastats.lines import HEAD, contents, orin, run_of, timeline_of, write

CLEAN = run_of(30, 0.5).encode()


def each_line(change):
    return b"".join(change(line) + b"\n" for line in CLEAN.splitlines())


SAVED = {
    "crlf": (CLEAN.replace(b"\n", b"\r\n"), 0),
    "cr": (CLEAN.replace(b"\n", b"\r"), 0),
    "utf-8 bom": (b"\xef\xbb\xbf" + CLEAN, 0),
    "utf-16": (CLEAN.decode().replace("\n", "\r\n").encode("utf-16"), 0),
    "utf-16 big-endian": (("\ufeff" + CLEAN.decode()).encode("utf-16-be"), 0),
    "gzip": (gzip.compress(CLEAN), 0),
    "xz": (lzma.compress(CLEAN), 0),
    "bzip2": (bz2.compress(CLEAN), 0),
    "gzip of utf-16": (gzip.compress(CLEAN.decode().encode("utf-16")), 0),
    "ts": (each_line(lambda line: b"Jun 01 08:00:00 " + line), 0),
    "journald": (each_line(lambda line: b"Jun 01 08:00:00 orin-2 tegrastats[4021]: " + line), 0),
    "docker": (each_line(lambda line: b"stats-1  | 2025-06-01T08:00:00.123456789Z " + line), 0),
    "docker json": (each_line(lambda line: json.dumps({"log": line.decode() + "\n"}).encode()), 0),
    "colours": (each_line(lambda line: b"\x1b]0;t\x07\x1b[1m" + line.replace(b"GR3D", b"\x1b[32mGR3D")), 0),
    "tabs": (CLEAN.replace(b" ", b"\t"), 0),
    "no-break spaces": (CLEAN.replace(b" ", "\xa0".encode()), 0),
    "blank lines": (b"\n \n" + CLEAN.replace(b"\n", b"\n\n"), 0),
    "no final newline": (CLEAN.rstrip(), 0),
    "prompts": (b"me@orin:~$ sudo tegrastats\n[sudo] password for me: \n" + CLEAN + b"^C\nme@orin:~$ ", 4),
    "titles": ("Prüfung\n".encode("latin-1") + "試験\n".encode("shift-jis") + CLEAN, 2),
    "power cut": (CLEAN + CLEAN[:200] + bytes(4096), 1),
    "power cut with megabytes of NULs": (CLEAN + CLEAN[:200] + bytes(3 * 2**20), 1),
    "a line of 3 MiB": (CLEAN.replace(b"\n", b"\n" + CLEAN[:99] * 32_000 + b"\n", 1), 1),
    "a last line of over 1 MiB": (CLEAN + b"x" * (2**20 + 1), 1),
    "cut last line": (CLEAN + CLEAN[:200], 1),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_log_reads_like_the_clean_one(tmp_path, how):
    content, skipped = SAVED[how]
    timeline = timeline_of(tmp_path, content)
    assert contents(timeline) == contents(timeline_of(tmp_path, CLEAN))
    assert timeline.skipped_lines == skipped


def test_a_large_messy_log_reads_like_the_clean_one(tmp_path):
    text = run_of(4500)
    messy = timeline_of(tmp_path, gzip.compress(text.replace("\n", "\r\n$ \r\n").encode("utf-16"), 1))
    clean = timeline_of(tmp_path, text)
    assert (messy.columns, messy.time_s, messy.skipped_lines) == (clean.columns, clean.time_s, 4500)


def test_the_run_after_a_power_cut_is_kept(tmp_path):
    timeline = timeline_of(tmp_path, run_of(5) + orin(5)[:150] + "\0" * 900 + run_of(5, start_s=300))
    assert (len(timeline), timeline.skipped_lines, timeline.breaks) == (10, 1, {5: "gap"})


def test_a_cut_archive_is_read_as_far_as_it_goes(tmp_path, jettop):
    packed = gzip.compress(run_of(1000).encode())
    done = jettop("export", write(tmp_path, packed[: len(packed) // 2], "run.log.gz"))
    assert 300 < len(done.stdout.splitlines()) < 700
    assert "cut short" in done.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n\n", "is empty"),
        (b"hello\nworld\n", "has no samples"),
        (random.Random(1).randbytes(5000), "binary"),
        (bytes(5000), "binary"),
        (b"PK\3\4\x14\0\0\0\x08\0", "unzip it"),
        (gzip.compress(CLEAN)[:10] + b"\xff" * 50, "is damaged"),
        ("".join(f"{HEAD} zone{n}@40C\n" for n in range(600)).encode(), "over 512 different readings"),
        (gzip.compress(b"0123456789abcde\n" * 2**18, 1) * 5 + gzip.compress(CLEAN), "in its first 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_log_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(JettopError, match=f"run.log .*{cause}"):
        timeline_of(tmp_path, content)


def test_a_missing_file_or_a_folder_fails_at_once(tmp_path):
    with pytest.raises(JettopError, match="No such file"):
        read(tmp_path / "absent.log")
    with pytest.raises(JettopError, match="is a folder"):
        read(tmp_path)


def test_a_recording_is_opened_like_any_log(tmp_path):
    with Recorder(tmp_path / "run.jettop") as recorder:
        for second in range(3):
            recorder.write(Sample(second, {"gpu.load_pct": 10.0 * second}))
    packed = write(tmp_path, lzma.compress((tmp_path / "run.jettop").read_bytes()), "run.xz")
    assert [sample["gpu.load_pct"] for sample in read(packed)] == [0, 10, 20]


def test_the_first_block_of_a_large_log_is_small_and_needs_no_numpy(tmp_path):
    script = """if True:
        import sys
        from jettop.sources.opening import SourceOptions, open_source
        source = open_source(SourceOptions(file=sys.argv[1]))
        blocks = iter(source)
        first = len(next(blocks))
        assert 0 < first < 1000 and 0 < source.progress < 0.5 and "numpy" not in sys.modules
        print(first + sum(map(len, blocks)), source.progress)
    """
    path = write(tmp_path, run_of(6000))
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "6000 1.0\n"
