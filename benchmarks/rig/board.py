"""board.py FOLDER: keep a fake AGX Orin 64GB (L4T 36, MAXN, as root sees it) alive in a folder.

Readings change once a second. They are rewritten in place, at a fixed width, so that a reader that keeps
its files open sees them change, as it does on sysfs. Unlike the tests' captures, it has all that jtop reads.
"""

import os
import random
import sys
import time
from pathlib import Path

from benchmarks.rig.wander import wander

CORES = 12
GPU = "sys/devices/platform/bus@0/17000000.gpu"
GPU_CLOCKS = [306_000_000, 408_000_000, 612_000_000, 816_000_000, 1_020_000_000, 1_300_500_000]
ZONES = ["cpu", "gpu", "cv0", "cv1", "cv2", "soc0", "soc1", "soc2", "tj"]
RAILS = {
    "1-0040": {"VDD_GPU_SOC": 19000, "VDD_CPU_CV": 19000, "VIN_SYS_5V0": 5000},
    "1-0041": {"VDDQ_VDD2_1V8AO": 5000},
}
ENGINES = [
    "ape",
    "dla0_core",
    "dla1_core",
    "pva0_vps",
    "vic",
    "nvjpg",
    "nvjpg1",
    "nvenc",
    "nvdec",
    "se",
    "ofa",
]
NVPMODEL_CONF = """\
< PARAM TYPE=FILE NAME=TPC_POWER_GATING >
TPC_PG_MASK /sys/devices/platform/gpu.0/tpc_pg_mask
< POWER_MODEL ID=0 NAME=MAXN >
TPC_POWER_GATING TPC_PG_MASK 0
GPU MAX_FREQ -1
EMC MAX_FREQ 0
< POWER_MODEL ID=2 NAME=MODE_30W >
TPC_POWER_GATING TPC_PG_MASK 240
GPU MAX_FREQ 612000000
EMC MAX_FREQ 0
< PM_CONFIG DEFAULT=2 >"""
MEMINFO_KB = {
    "MemTotal": 64349184, "MemFree": 40213500, "MemAvailable": 52870112, "Buffers": 210044,
    "Cached": 12840020, "SwapCached": 0, "SwapTotal": 32174592, "SwapFree": 32174592,
    "Shmem": 60212, "SReclaimable": 310400, "Active": 6120000, "Inactive": 9120000,
}  # fmt: skip


def wandering(low, high, step):
    values = wander(low, high, step)
    return lambda: round(next(values))


class Tree:
    def __init__(self, root):
        self.root = root
        self._live = []

    def _place(self, path):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        return self.root / path

    def put(self, folder, end="\n", **files):
        for name, value in files.items():
            self._place(f"{folder}/{name}").write_text(f"{value}{end}")

    def live(self, path, reading):
        self._live.append((os.open(self._place(path), os.O_WRONLY | os.O_CREAT, 0o644), reading))

    def link(self, path, target):
        place = self._place(path)
        place.symlink_to(os.path.relpath(self.root / target, place.parent))

    def tick(self):
        for fd, reading in self._live:
            os.pwrite(fd, f"{reading():<10}\n".encode(), 0)


def add_identity(tree):
    compatible = "nvidia,p3737-0000+p3701-0005\0nvidia,p3701-0005\0nvidia,tegra234"
    base = "sys/firmware/devicetree/base"
    tree.put(base, "\0", model="NVIDIA Jetson AGX Orin Developer Kit", compatible=compatible)
    tree.link("proc/device-tree", base)
    tree.put("sys/devices/soc0", family="Tegra", soc_id=35, machine="NVIDIA Jetson AGX Orin Developer Kit")
    release = (
        "# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic, EABI: aarch64, "
        "DATE: Wed Jan  8 01:49:37 UTC 2025"
    )
    tree.put("etc", nv_tegra_release=release, **{"nvpmodel.conf": NVPMODEL_CONF})
    tree.put("var/lib/nvpmodel", "", status="pmode:0000")


def add_cpu_and_memory(tree):
    tree.put("sys/devices/system/cpu", online=f"0-{CORES - 1}", present=f"0-{CORES - 1}")
    for core in range(CORES):
        cpu = f"sys/devices/system/cpu/cpu{core}"
        tree.put(cpu, online=1)
        tree.put(f"{cpu}/cpufreq", scaling_governor="schedutil")
        tree.put(f"{cpu}/cpuidle/state0", name="WFI", disable=0)
        for kind in ("scaling", "cpuinfo"):
            tree.put(f"{cpu}/cpufreq", **{f"{kind}_min_freq": 729600, f"{kind}_max_freq": 2201600})
            tree.live(f"{cpu}/cpufreq/{kind}_cur_freq", lambda: random.choice([729600, 1497600, 2201600]))

    loads = [wandering(0, 100, 15) for _ in range(CORES)]
    ticks = [[10**6, 10**6] for _ in range(CORES)]
    booted = int(time.time() - time.monotonic())

    def stat():
        for pair, load in zip(ticks, loads, strict=True):
            busy = load()
            pair[:] = pair[0] + busy, pair[1] + 100 - busy
        rows = [
            ("cpu ", *map(sum, zip(*ticks, strict=True))),
            *((f"cpu{n}", *pair) for n, pair in enumerate(ticks)),
        ]
        return (
            "".join(f"{name} {busy} 0 0 {idle} 0 0 0 0 0 0\n" for name, busy, idle in rows)
            + f"btime {booted}"
        )

    tree.live("proc/stat", stat)
    tree.put("proc", meminfo="\n".join(f"{key + ':':<16}{kb:>8} kB" for key, kb in MEMINFO_KB.items()))


def add_gpu(tree):
    tree.put(GPU, railgate_enable=1, tpc_pg_mask=0, tpc_fs_mask="0xff", enable_3d_scaling=1)
    tree.put(f"{GPU}/of_node", name="gpu")
    tree.put(f"{GPU}/power", control="auto", runtime_status="active")
    tree.live(f"{GPU}/load", wandering(0, 999, 150))
    for alias in ("bus@0/gpu.0", "gpu.0", "17000000.gpu"):
        tree.link(f"sys/devices/platform/{alias}", GPU)
    tree.link("sys/bus/platform/devices/17000000.gpu", GPU)
    devfreq = f"{GPU}/devfreq/17000000.gpu"
    tree.put(devfreq, governor="nvhost_podgov", min_freq=GPU_CLOCKS[0], max_freq=GPU_CLOCKS[-1])
    tree.put(devfreq, available_frequencies=" ".join(map(str, GPU_CLOCKS)))
    tree.live(f"{devfreq}/cur_freq", lambda: random.choice(GPU_CLOCKS))
    tree.link(f"{devfreq}/device", GPU)
    tree.link("sys/class/devfreq/17000000.gpu", devfreq)


def add_sensors(tree):
    for number, name in enumerate(ZONES):
        zone = f"sys/devices/virtual/thermal/thermal_zone{number}"
        tree.put(zone, type=f"{name}-thermal", trip_point_0_type="passive", trip_point_0_temp=99000)
        tree.put(zone, trip_point_1_type="critical", trip_point_1_temp=104500)
        tree.live(f"{zone}/temp", wandering(40000, 70000, 600))
        tree.link(f"sys/class/thermal/thermal_zone{number}", zone)
    for number, (address, rails) in enumerate(RAILS.items(), 1):
        chip = f"sys/devices/platform/bus@0/c240000.i2c/i2c-1/{address}"
        hwmon = f"{chip}/hwmon/hwmon{number}"
        tree.put(chip, name="ina3221")
        tree.put(hwmon, name="ina3221", in7_label="sum of shunt voltages", in7_input=8800, curr4_input=1800)
        for channel, (rail, millivolts) in enumerate(rails.items(), 1):
            tree.put(hwmon, **{f"in{channel}_label": rail, f"in{channel}_input": millivolts})
            tree.put(hwmon, **{f"curr{channel}_max": 32760, f"curr{channel}_crit": 32760})
            tree.live(f"{hwmon}/curr{channel}_input", wandering(100, 900, 40))
        tree.link(f"sys/bus/i2c/devices/{address}", chip)
        tree.link(f"sys/bus/i2c/drivers/ina3221/{address}", chip)
        tree.link(f"sys/class/hwmon/hwmon{number}", hwmon)
    tree.put("sys/class/hwmon/hwmon0", name="pwmfan")
    tree.live("sys/class/hwmon/hwmon0/pwm1", wandering(60, 200, 4))
    tree.put("sys/class/hwmon/hwmon3", name="pwm_tach")
    tree.live("sys/class/hwmon/hwmon3/rpm", wandering(1000, 3000, 40))
    tree.put(
        "sys/class/hwmon/hwmon4", name="soctherm_oc", oc1_event_cnt=0, oc2_event_cnt=0, oc3_event_cnt=412
    )


def add_debugfs(tree):
    debug = "sys/kernel/debug"
    top = 3_199_000_000
    tree.put(f"{debug}/bpmp/debug/clk/emc", rate=top, max_rate=top, min_rate=204_000_000, mrq_rate_locked=0)
    tree.live(f"{debug}/cactmon/mc_all", wandering(30_000, 2_700_000, 250_000))
    for engine in ENGINES:
        tree.put(f"{debug}/clk/{engine}", clk_enable_count=0, clk_rate=115_200_000)
        tree.put(f"{debug}/clk/{engine}", clk_min_rate=0, clk_max_rate=1_036_800_000)
    rows = [
        ("CLIENT", "PROCESS", "PID", "SIZE"),
        ("user", "python3", os.getpid(), "90500K"),
        ("total", "", "", "90500K"),
    ]
    table = "\n".join(f"{client:<18} {name:>18} {pid:>8} {size:>11}" for client, name, pid, size in rows)
    tree.put(f"{debug}/nvmap/iovmm", clients=table, maps=table)


def main():
    random.seed(1)
    tree = Tree(Path(sys.argv[1]).resolve())
    for add in (add_identity, add_cpu_and_memory, add_gpu, add_sensors, add_debugfs):
        add(tree)
    tree.tick()
    tree.put(".", ready="")
    while True:
        time.sleep(1)
        tree.tick()


if __name__ == "__main__":
    main()
