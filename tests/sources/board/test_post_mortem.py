import json

import pytest

from tests import boards


def put_process(root, pid, name, mib):
    boards.write(root, f"/proc/{pid}/statm", f"999999 {mib * 256} 0 0 0 0 0")
    boards.write(
        root,
        f"/proc/{pid}/status",
        f"Name:\t{name}\nPid:\t{pid}\nVmRSS:\t{mib * 1024 + 9} kB\nRssAnon:\t{mib * 1024} kB",
    )
    boards.write(root, f"/proc/{pid}/cmdline", f"{name}\0--password=secret")


def leave_available(board, mib):
    board.write("/proc/meminfo", f"MemTotal: 8192000 kB\nMemAvailable: {mib * 1024} kB")


@pytest.mark.parametrize(
    "path",
    [
        "/sys/kernel/pmc/tegra_reset_reason",
        "/sys/devices/platform/c360000.pmc/reset_reason",
        "/sys/devices/platform/bus@0/c360000.pmc/reset_reason",
    ],
)
def test_the_boot_its_reason_and_its_kills(watch, path):
    board = watch("orin-nano")
    board.write(path, "AOTAG")
    board.write("/proc/sys/kernel/random/boot_id", "5d1c")
    board.write("/proc/vmstat", "drop_slab 7\noom_kill 3\npgmigrate_success 9")
    sample = board.next()
    assert (sample.facts["boot.id"], sample.facts["boot.reset_reason"]) == ("5d1c", "AOTAG")
    assert sample["ram.oom_kills"] == 3


def test_an_old_kernel_counts_no_kills(watch):
    board = watch("nano")
    board.write("/proc/vmstat", "drop_slab 7")
    assert "ram.oom_kills" not in board.next()


def test_processes_are_scanned_only_for_a_recording_and_as_memory_runs_out(watch):
    board = watch("agx-orin-30w")
    leave_available(board, 6000)
    put_process(board.root, 10, "Xorg", 300)
    put_process(board.root, 11, "tiny", 20)
    assert "memory.ram_users" not in board.next().facts
    board.source.is_recorded = True
    assert json.loads(board.next().facts["memory.ram_users"]) == {"Xorg": 300}
    for pid in (12, 13):
        put_process(board.root, pid, "my detector", 2620)
    leave_available(board, 5000)
    assert json.loads(board.next().facts["memory.ram_users"]) == {"Xorg": 300}
    leave_available(board, 700)
    board.write("/sys/kernel/debug/nvmap/iovmm/clients", "user detector 12 921600K\ntotal 921600K")
    facts = board.next().facts
    assert json.loads(facts["memory.ram_users"]) == {"my detector": 5200, "Xorg": 300}
    assert json.loads(facts["memory.gpu_users"]) == {"my detector": 900}
    assert "secret" not in str(facts)
