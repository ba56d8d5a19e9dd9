"""Small analysed timelines, and tegrastats logs written for these tests."""

from datetime import datetime, timedelta

from jettop.analysis.analyst import Analyst
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.model.work import Work, Workload
from jettop.specs.overrides import choose

SHORT = {
    "gpu": "gpu.load_pct",
    "mhz": "gpu.clock_mhz",
    "cap": "gpu.cap_mhz",
    "sms": "gpu.sm_count",
    "emc": "emc.load_pct",
    "emc_mhz": "emc.clock_mhz",
    "emc_busy": "emc.busy_mhz",
    "emc_cap": "emc.cap_mhz",
    "core": "cpu.0.load_pct",
    "temp": "temp.gpu_c",
    "throttling": "heat.throttling",
    "alarms": "overcurrent.new_count",
    "watts": "rail.vdd_in_w",
    "duty": "fan.0.duty_pct",
    "rpm": "fan.0.rpm",
    "kills": "ram.oom_kills",
    "used": "ram.used_mib",
    "total": "ram.total_mib",
    "available": "ram.available_mib",
}


def samples(rows, period_s=1.0):
    """A row is a dict of readings by their short names, and may hold `facts`, `after`, `at` and `stamp`.

    `items` and `ops` are the rates at which the row's `workload` has worked for one period.
    """
    time_s = -period_s
    for row in rows:
        time_s = row.get("at", round(time_s + period_s, 6))
        readings = {SHORT[name]: float(v) for name, v in row.items() if name in SHORT and v is not None}
        facts, work = row.get("facts", {}), ()
        if "items" in row or "ops" in row:
            workload, ops = row.get("workload", Workload("net")), row.get("ops")
            work = (Work(workload, -period_s, 0.0, row.get("items", 1) * period_s, ops and ops * period_s),)
            facts = workload.facts() | facts
        yield Sample(time_s, readings, row.get("stamp"), facts, row.get("after"), work=work)


def analysed(rows, period_s=1.0, device="orin-nano-8gb-super", **overrides):
    return Analyst.of(Timeline(samples(rows, period_s)), choose(device, **overrides))


def of_readings(readings, facts=None):
    """A row a second, of readings by their full names, on a module that is left to be identified."""
    return Analyst.of(Timeline(Sample(n, each, None, facts or {}) for n, each in enumerate(readings)))


def orin_line(stamp=None, gpu=99, watts=10.0, temp=50.0, mhz=612, ram=2000):
    prefix = f"{stamp:%m-%d-%Y %H:%M:%S} " if stamp else ""
    return (
        f"{prefix}RAM {ram}/7620MB (lfb 3x4MB) SWAP 0/3810MB (cached 0MB) "
        f"CPU [11%@729,12%@729,13%@729,14%@729,off,off] EMC_FREQ 9%@2133 GR3D_FREQ {gpu}%@[{mhz}] "
        f"NVDEC off NVJPG off VIC off OFA off APE 200 cpu@41C soc0@40C gpu@{temp}C tj@{temp}C "
        f"VDD_IN {watts * 1000:.0f}mW/7000mW VDD_CPU_GPU_CV 2100mW/2000mW VDD_SOC 1300mW/1400mW\n"
    )


def write_log(path, rows, start=datetime(2026, 3, 9, 14, 0)):
    """A line a second. A row holds the arguments of `orin_line`; None leaves its second out."""
    stamps = (start and start + timedelta(seconds=second) for second in range(len(rows)))
    path.write_text(
        "".join(orin_line(at, **row) for at, row in zip(stamps, rows, strict=True) if row is not None)
    )
    return path


def words(text):
    return " ".join(str(text).split())
