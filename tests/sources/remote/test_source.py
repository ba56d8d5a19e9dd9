import getpass
import json
import os
import time
from pathlib import Path

from jettop.model import facts as fact
from jettop.model.sample import GpuProcess
from tests import boards
from tests.boards import tegrastats
from tests.sources.board.test_post_mortem import put_process
from tests.sources.board.test_tegrastats import assert_the_user_can_start_and_stop_a_log
from tests.sources.remote.conftest import running_on
from tests.waiting import has_ended, until

THOR_POWER = "/sys/bus/pci/devices/0000:01:00.0/power/runtime_status"
NVIDIA_SMI = """
case $1 in
--query-gpu=*) while echo 37; do sleep 0.1; done ;;
*) echo '812, /usr/bin/python3, 2048'; echo '90, bin/app --keys=a, /my/secret, [N/A]' ;;
esac"""


def report(name):
    return json.dumps({"name": name, "elapsed_s": 2, "items": 60, "ops": 8e9}, indent=1)


def printing(line):
    return f"while echo 'RAM 900/7000MB (lfb 9x4MB) CPU [1%@729] {line}'; do sleep 0.1; done"


def test_tegrastats_fills_in_only_what_the_files_lack(remote, root, watch):
    (root / "sys/kernel/debug/cactmon/mc_all").unlink()
    tegrastats.install(remote.bin, printing("EMC_FREQ 41%@204 GR3D_FREQ 1%"))
    sample = watch(remote.add(root)).until(lambda sample: "emc.load_pct" in sample)
    assert sample["emc.load_pct"] == 41
    assert sample["ram.total_mib"] != 7000


def test_our_tegrastats_does_not_disturb_the_users_own(remote, root, watch):
    (root / "sys/kernel/debug/cactmon/mc_all").unlink()
    runs = tegrastats.install(remote.bin, printing("EMC_FREQ 41%@204"))
    watch(remote.add(root)).until(lambda sample: "emc.load_pct" in sample)
    assert_the_user_can_start_and_stop_a_log(remote.bin, runs)


def test_a_tegrastats_that_adds_nothing_is_ended(remote, root, watch):
    (root / "sys/kernel/debug/cactmon/mc_all").unlink()
    runs = tegrastats.install(remote.bin, printing("GR3D_FREQ 1%"))
    source = watch(remote.add(root))
    source.until(lambda _: runs() and has_ended(runs()[0][0]))
    assert source.trouble is None


def test_thor_has_its_load_from_nvidia_smi_while_the_gpu_is_awake(remote, watch, tmp_path):
    root = boards.unpack("thor", tmp_path)
    boards.write(root, THOR_POWER, "active")
    remote.install("nvidia-smi", NVIDIA_SMI)
    source = watch(remote.add(root))
    sample = source.until(lambda sample: sample.gpu_processes and "gpu.load_pct" in sample)
    assert sample["gpu.load_pct"] == 37
    assert sample.gpu_processes == (GpuProcess(812, "python3", 2048), GpuProcess(90, "app", None))
    boards.write(root, THOR_POWER, "suspended")
    source.until(lambda sample: sample["gpu.load_pct"] == 0)
    until(lambda: "nvidia-smi" not in str(running_on(root)))


def test_a_load_that_nvidia_smi_does_not_know_is_missing(remote, watch, tmp_path):
    root = boards.unpack("thor", tmp_path)
    boards.write(root, THOR_POWER, "active")
    remote.install("nvidia-smi", "echo '[N/A]'")
    source = watch(remote.add(root))
    assert "gpu.load_pct" not in source.until(lambda _: not source.awaiting)


def test_the_boards_reports_show_and_nothing_else_does(remote, root, watch, tmp_path):
    folder, ours = remote.reports, Path(os.environ["JETTOP_RUN_DIR"])
    source = watch(remote.add(root))
    ours.mkdir()
    os.mkfifo(folder / "jettop-pipe.json")
    (folder / "jettop-folder.json").mkdir()
    (folder / "jettop-zero.json").symlink_to("/dev/zero")
    (folder / "jettop-link.json").symlink_to(tmp_path / "linked")
    with (folder / "jettop-huge.json").open("w") as huge:
        huge.truncate(2**34)
    honest = folder / "jettop-it's $(here) *.json"
    others = ("jettop-old.json", "jettop-two\nlines.json", f"{honest.name}:.json", "other.json")

    def refresh():
        for path in (tmp_path / "linked", ours / "jettop-1.json", *(folder / name for name in others)):
            path.write_text(report("unwanted"))
        os.utime(folder / "jettop-old.json", (time.time() - 20,) * 2)
        (folder / "jettop-forger.json").write_text(f"x\n\n./{honest.name}:{report('forged')}")
        honest.write_text(report("yolo"))

    refresh()
    sample = source.until(lambda sample: sample.work or refresh())
    assert [work.rates[:2] for work in sample.work] == [(30, 4e9)]
    assert sample.facts[fact.WORKLOAD_NAME] == "yolo"
    assert sample.facts[fact.WORKLOAD_OWNER] == getpass.getuser()
    honest.unlink()
    source.until(lambda sample: fact.WORKLOAD_NAME not in sample.facts)


def test_the_mode_is_from_the_file_that_nvpmodel_names(remote, root, watch):
    boards.write(root, "/home/ada/it's $mine.conf", "< POWER_MODEL ID=2 NAME=MINE >")
    boards.write(root, "/var/lib/nvpmodel/conf_file_path", "/home/ada/it's $mine.conf")
    assert watch(remote.add(root)).until().facts["power.mode"] == "MINE"


def test_a_recorded_board_names_its_largest_users_and_its_next_boot(remote, root, wire, watch):
    boards.write(root, "/proc/sys/kernel/random/boot_id", "first")
    boards.write(root, "/proc/vmstat", "nr_free_pages 9\noom_kill 2")
    for pid in range(10, 40):
        put_process(root, pid, "idle", 1)
    put_process(root, 40, "a: detector", 9000)
    source = watch(remote.add(root, Port=wire.port))
    source.is_recorded = True
    sample = source.until(lambda sample: fact.RAM_USERS in sample.facts)
    assert (json.loads(sample.facts[fact.RAM_USERS]), sample["ram.oom_kills"]) == ({"a: detector": 9000}, 2)
    boards.write(root, "/proc/sys/kernel/random/boot_id", "second")
    wire.reset()
    assert source.until(lambda sample: sample.after).facts[fact.BOOT_ID] == "second"
