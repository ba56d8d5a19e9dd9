"""A made-up tegrastats log of an AGX Orin (L4T 36), of any length.

Readings wander, and the video engines switch on and off, as they do in long real logs.
"""

import random
from datetime import datetime, timedelta

from benchmarks.rig.wander import wander


def lines(count):
    """The same lines every time, one a second."""
    random.seed("0")
    ram, gpu, emc = wander(2500, 60000, 30), wander(0, 99, 15), wander(0, 80, 4)
    cores = [wander(0, 100, 15) for _ in range(12)]
    zones = {name: wander(38, 85, 0.3) for name in ("cpu", "soc2", "soc0", "gpu", "tj", "soc1")}
    rails = {name: wander(400, 25000, 400) for name in ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0")}
    running = dict.fromkeys(("NVENC", "NVDEC", "VIC"), False)
    start = datetime(2026, 5, 4, 9)
    for second in range(count):
        if random.random() < 0.01:
            running[random.choice(list(running))] ^= True
        video = {name: f"{random.randint(1, 99)}%@704" if on else "off" for name, on in running.items()}
        cpu_mhz, gpu_mhz = random.choice((729, 1497, 2201)), random.choice((305, 611, 1300))
        yield " ".join([
            f"{start + timedelta(seconds=second):%m-%d-%Y %H:%M:%S}",
            f"RAM {next(ram):.0f}/62841MB (lfb {random.randint(1, 400)}x4MB) SWAP 0/31421MB (cached 0MB)",
            f"CPU [{','.join(f'{next(core):.0f}%@{cpu_mhz}' for core in cores)}]",
            f"EMC_FREQ {next(emc):.0f}%@3199 GR3D_FREQ {next(gpu):.0f}%@[{gpu_mhz},{gpu_mhz}]",
            f"NVENC {video['NVENC']} NVDEC {video['NVDEC']} NVJPG off NVJPG1 off VIC {video['VIC']}",
            "OFA off NVDLA0 off NVDLA1 off PVA0_FREQ off APE 174",
            *(f"{name}@{round(next(zone) * 32) / 32:.5g}C" for name, zone in zones.items()),
            *(f"{name} {next(rail):.0f}mW/12700mW" for name, rail in rails.items()),
        ]) + "\n"  # fmt: skip
