import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import pytest

from jettop import read
from jettop.doctor import examine
from jettop.model import facts as fact
from jettop.sources.board.files import STUCK, Failure
from jettop.sources.opening import SourceOptions, open_board
from tests import boards
from tests.sources.remote.conftest import GPU_TEMPERATURE, running_on
from tests.waiting import until


def steady(sample):
    """A login as root knows that what it lacks is debugfs, and not a right."""
    facts = {name: text.replace(fact.NEEDS_DEBUGFS, fact.NEEDS_ROOT) for name, text in sample.facts.items()}
    facts.pop(fact.BOOTED, None)
    return dict(sample.readings), facts, sample.gpu_processes


def second_sample(source):
    with closing(iter(source)) as samples:
        return list(islice(samples, 2))[1]


def assert_same_as_local(root, source):
    local = second_sample(open_board(SourceOptions(root=root, interval_s=0.05)))
    assert len(local.readings) > 10
    assert steady(second_sample(source)) == steady(local)


@pytest.mark.parametrize("name", boards.NAMES)
def test_a_remote_sample_equals_the_local_one(name, remote, watch, tmp_path):
    root = boards.unpack(name, tmp_path)
    assert_same_as_local(root, watch(remote.add(root)))


def test_files_that_cannot_seek_are_read_afresh(remote, root, watch):
    source = watch(remote.add(root))
    assert source.until()["engine.nvenc.load_pct"] == 79
    assert boards.write(root, "/sys/kernel/debug/cactmon/mc_all", 1599500).is_fifo()
    source.until(lambda sample: sample.get("emc.load_pct") == 50)


def test_commands_give_what_they_give_locally(jettop, remote, root, tmp_path):
    host = remote.add(root)
    here, there = (boards.unpack("agx-orin-30w", tmp_path / name) for name in "ab")  # a FIFO has one reader
    commands = (
        ("doctor", "--ssh", host, "--capture", tmp_path / "capture.txt"),
        ("snapshot", "--json", "--root", here),
        ("snapshot", "--json", "--ssh", remote.add(there)),
    )
    with ThreadPoolExecutor() as pool:  # each waits in vain for the CPU counters to move
        report, *snapshots = pool.map(lambda words: jettop(*words).stdout, commands)
    local, far = (json.loads(text) | {"timestamp": None} for text in snapshots)
    assert far == local
    assert far["power_mode"] == "MODE_30W"
    assert f"{host}, through ssh" in report
    assert "pmode:0002" in (tmp_path / "capture.txt").read_text()


@pytest.mark.parametrize("shell", ["bash", "fish", "tcsh"])
def test_any_login_shell_and_its_noise(shell, remote, root, watch):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    env = {"BOARD_SHELL": shell, "BOARD_NOISE": "Welcome! <0123456789abcdef 1 and no newline"}
    assert_same_as_local(root, watch(remote.add(root, env=env)))


def test_a_board_with_only_busybox(remote, root, watch):
    if not (busybox := shutil.which("busybox")):
        pytest.skip("needs busybox")
    for name in ("sh", "setsid", "grep", "tr", "sed", "sleep", "find", "stat", "date", "timeout"):
        (remote.bin / name).symlink_to(busybox)
    host = remote.add(root)
    assert_same_as_local(root, watch(host))
    (remote.reports / "jettop-1.json").write_text('{"name": "yolo", "elapsed_s": 2, "items": 60}')
    assert watch(host).until(lambda sample: sample.work).work[0].rates.items_per_s == 30


def test_odd_paths_and_contents_stay_text(remote, root, watch):
    texts = {
        "/odd/a b'c\"d;$(touch ran)`touch ran`/x": "one",
        "/odd/-n:é\\/x": "./odd/z/x:forged\ngrep: ./odd/z/x: Permission denied\n\n1 0123456789abcdef>\n%s\\n",
        "/odd/empty/x": "",
        "/odd/z/x": "last",
    }
    for path, text in texts.items():
        boards.write(root, path, text)
    (root / "odd/loop").symlink_to("loop")
    files = watch(remote.add(root)).files
    assert files.fetch(["/odd/*/x", "/odd/z/*", "/odd/absent", "/odd/z"]) == texts
    assert files.fetch(texts) == texts
    assert files.find(["/odd/a b'c\"d;$(touch ran)`touch ran`/*"]) == list(texts)[:1]
    assert files.fetch(["/odd/loop"]) == {"/odd/loop": Failure("ELOOP")}
    assert not (root / "ran").exists()


def test_the_release_comes_from_the_package_database_where_its_file_is_missing(remote, root, watch):
    (root / "etc/nv_tegra_release").unlink()
    other = "Package: other\nVersion: 1.0\n\n" * 50_000
    boards.write(
        root, "/var/lib/dpkg/status", f"{other}Package: nvidia-l4t-core\nVersion: 35.4.1-2023\n\n{other}"
    )
    assert watch(remote.add(root)).until().facts[fact.L4T] == "35.4.1"


def test_changes_show_and_nothing_is_written(remote, root, watch):
    before = sorted(root.rglob("*"))
    source = watch(remote.add(root))
    source.until()
    boards.write(root, GPU_TEMPERATURE, 71500)
    boards.write(root, source.decoder.plan.load, 123)
    source.until(lambda sample: (sample["temp.gpu_c"], sample.get("gpu.load_pct")) == (71.5, 12.3))
    assert sorted(root.rglob("*")) == before
    assert not list(remote.reports.iterdir())


@pytest.mark.parametrize("has_bash", [True, False])
def test_the_load_is_read_five_times_a_second_and_one_process_reads_a_frame(
    remote, root, watch, tmp_path, has_bash
):
    for name in ("grep", "sleep"):  # the watchdog sleeps 2 s
        remote.install(
            name, f'[ "$1" = 2 ] || echo {name} >>"{tmp_path}/runs"; exec {shutil.which(name)} "$@"'
        )
    if not has_bash:
        remote.install("bash", "exit 127")
    source = watch(remote.add(root), interval_s=1.0)
    source.until()
    (tmp_path / "runs").write_text("")
    frames = [source.files.next_frame(source.decoder.plan) for _ in range(2)]
    loads = [text for frame in frames for _, text in frame.loads]
    assert 5 <= len(loads) <= 11  # a read may fall either side of a frame
    assert set(loads) == {(root / source.decoder.plan.load[1:]).read_text().strip()}
    runs = (tmp_path / "runs").read_text().split()
    assert runs.count("grep") == 2
    assert has_bash or "sleep" in runs


def test_blocked_files_are_dropped_and_come_back(remote, root, watch):
    source = watch(remote.add(root))
    healthy = source.until()
    pipes = [root / path[1:] for path in (GPU_TEMPERATURE, source.decoder.plan.load, "/proc/buddyinfo")]
    for pipe in pipes:
        os.mkfifo(pipe.with_name("pipe"))
        pipe.with_name("pipe").replace(pipe)
    sample = source.until(lambda sample: "temp.gpu_c" not in sample and "gpu.load_pct" not in sample)
    assert sample["temp.cpu_c"] == healthy["temp.cpu_c"]
    assert source.files.fetch([GPU_TEMPERATURE]) == {GPU_TEMPERATURE: STUCK}
    source.until(lambda later: later.time_s > sample.time_s + 1)
    assert sum(GPU_TEMPERATURE in command for command in running_on(root)) <= 2
    writer = os.open(pipes[0], os.O_WRONLY)
    boards.write(root, GPU_TEMPERATURE, 60000)
    os.close(writer)
    source.until(lambda sample: sample.get("temp.gpu_c") == 60)
    boards.write(root, source.decoder.plan.load, 500)  # whose blocked reads never end
    source.until(lambda sample: sample.get("gpu.load_pct") == 50)
    assert source.trouble is None


def test_a_root_login_without_debugfs_is_told_to_mount_it(remote, root):
    shutil.rmtree(root / "sys/kernel/debug")
    remote.install("id", "echo 0")
    [emc] = [found for found in examine(SourceOptions(host=remote.add(root))) if found.subsystem == "EMC"]
    assert "mount -t debugfs" in emc.remedy.command


def test_record_and_serve(jettop, remote, root, tmp_path, start_serve):
    host = remote.add(root)
    serve = start_serve(where=("--ssh", host))
    jettop("record", tmp_path / "far.jettop", "--ssh", host, "--interval", "100ms", "--duration", "300ms")
    assert {sample["power.total_w"] for sample in read(tmp_path / "far.jettop")} == {17}
    assert serve.scrape()["jetson_power_watts"] == 17
    serve.terminate()
    assert serve.wait(60) == 0
    until(lambda: not running_on(root))


def test_an_idle_gpu_that_may_gate_is_spared_most_reads_and_work_still_shows(remote, root, watch, tmp_path):
    remote.install("bash", "exit 127")  # so that each read has a `sleep` to count it by
    remote.install("sleep", f'[ "$1" = 2 ] || echo >>"{tmp_path}/reads"; exec {shutil.which("sleep")} "$@"')
    load = next(root.glob("sys/devices/platform/**/17000000.gpu/load"))
    load.write_text("0\n")
    load.with_name("railgate_enable").write_text("1\n")
    source = watch(remote.add(root))
    source.until(lambda sample: sample.time_s > 3)
    (tmp_path / "reads").write_text("")
    loads = [source.until().get("gpu.load_pct", 0) for _ in range(20)]
    assert set(loads) == {0}
    assert len((tmp_path / "reads").read_text()) < len(loads)
    boards.write(root, source.decoder.plan.load, 500)
    source.until(lambda sample: sample.get("gpu.load_pct") == 50)
