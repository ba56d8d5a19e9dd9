import json
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import islice

import pytest

from jettop.api.demo import simulate
from tests.sources.recording.helpers import parse, record
from tests.waiting import until


@pytest.fixture
def board(tmp_path):
    """An Orin Nano that draws a steady 10 W, with its GPU 36% busy."""
    files = {
        "proc/device-tree/compatible": "nvidia,p3768-0000+p3767-0005\0nvidia,p3767-0005\0nvidia,tegra234\0",
        "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "sys/devices/platform/gpu.0/load": "360\n",
        "sys/class/hwmon/hwmon1/name": "ina3221\n",
        "sys/class/hwmon/hwmon1/in1_label": "VDD_IN\n",
        "sys/class/hwmon/hwmon1/in1_input": "5000\n",
        "sys/class/hwmon/hwmon1/curr1_input": "2000\n",
    }
    for name, text in files.items():
        path = tmp_path / "board" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "board"


def wait_for(path, rows):
    until(lambda: path.exists() and len(parse(path.read_bytes())) >= rows)


@contextmanager
def recording(path, board, **options):
    command = [sys.executable, "-m", "jettop", "record", path, "--root", board, "--interval", "20ms"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            wait_for(path, 3)
            yield process
        finally:
            process.kill()


def test_a_recording_gives_the_boards_identity_and_energy(jettop, board, tmp_path):
    path = tmp_path / "run.jettop"
    done = jettop("record", path, "--root", board, "--duration", "500ms", "--interval", "50ms")
    assert done.stdout == ""
    summary = json.loads(jettop("summary", path, "--json").stdout)
    assert (summary["device"], summary["skipped_lines"]) == ("orin-nano-8gb", 0)
    assert summary["metrics"]["gpu.load_pct"]["mean"] == 36
    assert summary["energy_j"] == pytest.approx(10 * summary["duration_s"], rel=0.01)

    before = path.read_bytes()
    assert "already exists" in jettop("record", path, "--root", board, status=1).stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_it_cleanly(board, tmp_path, name):
    path = tmp_path / "run.jettop"
    with recording(path, board, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as process:
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == 0
        assert "Recorded" in process.stderr.read()
    assert parse(path.read_bytes()).skipped_lines == 0


def test_it_outlasts_a_hangup_under_nohup_and_its_file_outlasts_a_kill(board, tmp_path):
    path = tmp_path / "run.jettop"
    with recording(path, board, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        process.send_signal(signal.SIGHUP)
        seen = len(parse(path.read_bytes())) + 5
        wait_for(path, seen)
    assert process.returncode == -signal.SIGKILL
    assert len(parse(path.read_bytes())) >= seen


def test_a_write_that_fails_midway_leaves_a_file_that_opens(jettop, board, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    path = tmp_path / "run.jettop"
    arguments = ["record", path, "--root", board, "--interval", "2ms"]
    done = jettop(*arguments, status=1, preexec_fn=limit_files, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert "still opens" in done.stderr
    assert set(parse(path.read_bytes()).columns["rail.vdd_in_w"]) == {10}


def test_the_chosen_module_and_mode_are_stored(jettop, board):
    chosen = ["--device", "orin-nx-16gb", "--mode", "15w"]
    done = jettop("record", "-", "--root", board, "--duration", "0s", *chosen, text=False)
    facts = parse(done.stdout).facts_at(0)
    assert (facts["board.device"], facts["power.mode"]) == ("orin-nx-16gb", "15W")


def test_max_size_numbers_the_files_and_nothing_heavy_is_imported(jettop, board, tmp_path):
    arguments = [
        "record",
        tmp_path / "run.jettop",
        "--root",
        board,
        "--duration",
        "0s",
        "--max-size",
        "1.5MiB",
    ]
    imported = jettop(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert [path.name for path in tmp_path.glob("run*")] == ["run.000001.jettop"]
    assert "recording.recorder" in imported
    assert "numpy" not in imported
    assert "textual" not in imported


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [(["--max-size", "lots"], 2, "500M"), (["--mode", "900W"], 2, "15W"), (["--root", "empty"], 1, "empty")],
)
def test_a_refusal_leaves_no_file(jettop, board, tmp_path, arguments, status, words):
    (tmp_path / "empty").mkdir()
    where = [] if "--root" in arguments else ["--root", board]
    done = jettop("record", "run.jettop", *where, *arguments, status=status, cwd=tmp_path)
    assert words in done.stderr
    assert not list(tmp_path.glob("run*"))


def as_tegrastats(sample):
    """The line that an AGX Orin's tegrastats prints for the same moment, with the readings that it has."""
    cores = ",".join(
        f"{sample[f'cpu.{n}.load_pct']:.0f}%@{sample[f'cpu.{n}.clock_mhz']:.0f}" for n in range(12)
    )
    engines = [
        name[7:-3].upper() + " off" for name in sample if name.startswith("engine.") and name[-3:] == ".on"
    ]
    zones = [f"{name[5:-2]}@{value:.5g}C" for name, value in sample.items() if name.startswith("temp.")]
    rails = [
        f"{name[5:-2].upper()} {value * 1000:.0f}mW/{value * 1000:.0f}mW"
        for name, value in sample.items()
        if name.startswith("rail.") and name.endswith("_w")
    ]
    return (
        f"{sample.when:%m-%d-%Y %H:%M:%S} RAM {sample['ram.used_mib']:.0f}/62841MB (lfb 4x4MB) "
        f"SWAP 0/31420MB (cached 0MB) CPU [{cores}] EMC_FREQ 9%@3199 GR3D_FREQ 9%@[816,816] "
        f"{' '.join([*engines, *zones, *rails])}\n"
    )


@pytest.mark.parametrize("count", [60, 1000])
def test_it_is_smaller_than_a_tegrastats_log_of_the_same_samples(tmp_path, count):
    samples = list(islice(simulate("vision"), count))
    assert len(samples[0]) > 100
    size = record(tmp_path / "run.jettop", samples).stat().st_size
    assert size <= sum(len(as_tegrastats(sample)) for sample in samples)
