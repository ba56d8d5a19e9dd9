"""Writes the example logs from jettop's simulation: python examples/make.py [FOLDER]"""

import csv
import sys
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import islice
from pathlib import Path

from jettop.model import facts as fact
from jettop.sources.demo import simulation
from jettop.sources.demo.scenarios import SCENARIOS, Phase, Scenario, configure
from jettop.sources.recording.format import CLEAN, title
from jettop.sources.recording.recorder import Encoder
from jettop.specs.overrides import choose

DAY = datetime(2026, 3, 9, tzinfo=timezone.utc)
BUSY = Phase("busy", 1, 1.5, 0.05, 0.3, 0.48, (48, 31, 20, 12))
PATROL = Phase("patrol", 1, 0.9, 0.2, 0.3, 0.48, (55, 38, 24, 12))


def story(name, *phases):
    return Scenario("example", "", name, 8.18e9, (name,), phases, opens_at_s=0)


def simulate(scenario, rows, hour, interval_s=1, mode="25W", precision="fp16", facts=None):
    """The scenario from its first phase on, on an Orin Nano, and without the names of its phases."""
    scenario = replace(scenario, opens_at_s=simulation.HISTORY * interval_s)
    config = replace(configure(None, choose("orin-nano-8gb-super", mode, precision)), scenario=scenario)
    for sample in islice(simulation.run(config, interval_s, DAY.timestamp() + 3600 * hour, 0), rows):
        kept = {name: text for name, text in sample.facts.items() if name != fact.WORKLOAD_PHASE}
        yield replace(sample, facts=kept | (facts or {}))


def record(path, samples, rotating=False, cut=False):
    encoder = Encoder("simulation:0")
    lines = b"".join(map(encoder.encode, samples))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(title(rotating=rotating) + lines + (b"" if cut else encoder.end(CLEAN)))


def sweep(folder):
    for mode in ("7W", "25W"):
        for precision, efficiency in (("fp16", 0.27), ("int8", 0.23)):
            for repeat in (1, 2):
                phase = replace(BUSY, efficiency=efficiency * (1 + 0.015 * repeat))
                samples = simulate(story("resnet50", phase), 11, 14, mode=mode, precision=precision)
                record(folder / f"sweep/{precision}_{mode.lower()}_run{repeat}.jettop", samples)


def chat(folder):
    prompt, reply, wait, *_ = SCENARIOS["llm"].phases
    turns = zip((wait, prompt, reply) * 2, (5, 2, 18, 6, 3, 14), strict=True)
    phases = (*(replace(phase, seconds=seconds) for phase, seconds in turns), wait)
    record(folder / "chat.jettop", simulate(replace(SCENARIOS["llm"], phases=phases), 53, 15))
    marks = "name,start,end\nprompt,4,6\nreply,6,24\nprompt,30,33\nreply,33,47\n"
    (folder / "chat-marks.csv").write_text(marks)


def night(folder):
    """The fan jams at 02:50, the board resets at 03:13, and the recorder starts again."""
    jammed = replace(BUSY, seconds=24 * 60, fan_jammed=True)
    before = story("detector", replace(PATROL, seconds=110 * 60), jammed, replace(PATROL, seconds=600))
    samples = simulate(before, 267, 1, 30, "MAXN_SUPER", facts={fact.BOOT_ID: "first"})
    record(folder / "night/robot.000001.jettop", samples, rotating=True, cut=True)
    booted = f"{(DAY + timedelta(hours=3, minutes=13, seconds=30)).timestamp():.0f}"
    facts = {fact.BOOT_ID: "second", fact.BOOTED: booted, fact.RESET_REASON: "SENSOR"}
    samples = simulate(story("detector", PATROL), 33, 3 + 14 / 60, 30, "MAXN_SUPER", facts=facts)
    record(folder / "night/robot.000002.jettop", samples, rotating=True)


def jtop_csv(folder):
    rows = [
        {
            "time": sample.when.replace(tzinfo=None),
            **{f"CPU{core + 1}": int(sample[f"cpu.{core}.load_pct"]) for core in range(6)},
            "RAM": round(sample["ram.used_mib"] / sample["ram.total_mib"], 4),
            "GPU": sample["gpu.load_pct"],
            "Temp gpu": sample["temp.gpu_c"],
            "Power TOT": round(1000 * sample["rail.vdd_in_w"]),
            "nvp model": sample.facts[fact.POWER_MODE],
        }
        for sample in simulate(story("detector", BUSY), 31, 16)
    ]
    with (folder / "simulated-jtop.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    for write in (sweep, chat, night, jtop_csv):
        write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
