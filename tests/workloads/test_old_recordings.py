"""Recordings that jettop 0.1 made of a fake Orin Nano at 10 W, against what its own summary said."""

import json
from pathlib import Path

import pytest

from jettop.runtime.session import Session
from jettop.sources.opening import SourceOptions, open_source
from jettop.specs.overrides import Overrides

# Stored files must open in every later release: never write these again.
FOLDER = Path(__file__).with_name("released")
FIELDS = ("name", "precision", "items_per_s", "ops_per_s", "energy_per_item_j", "duration_s", "power_w")
RELEASED = {
    # run --record, with --items, a reporting workload, and stand-ins for the two benchmarks
    "items": ("sleep", "fp16", 498.096866, 3.98477492e12, 0.0200764162, 2.00764162, 10),
    "reported": ("detector", "int8", 99.3999747, 397.599899e9, 0.100603647, 3.01810942, 10),
    "trtexec": ("tiny", "fp16", 250, 1e12, 0.04, 4, 10),
    "llama-bench": ("tiny 1B Q4_0 tg32", "fp16", 32, 96e9, 0.3125, 3, 10),
    # record, beside a reporting workload
    "beside": ("detector", "int8", 98.9898127, 395.959229e9, 0.101020496, 2.75, 10),
}
RATED = {"fp16": 10.2359e12, "int8": 20.47181e12}


def figures(workload):
    return tuple(workload[field] for field in FIELDS)


@pytest.mark.parametrize("name", RELEASED)
def test_the_summary_gives_the_figures_that_it_gave_then(jettop, name):
    summary = json.loads(jettop("summary", FOLDER / f"{name}.jettop", "--json").stdout)
    _, precision, _, ops_per_s, *_ = RELEASED[name]
    assert summary["skipped_lines"] == 0
    assert figures(summary["workload"]) == pytest.approx(RELEASED[name])
    assert summary["ladder"]["flops.measured"] == pytest.approx(ops_per_s)
    assert summary["ladder"]["flops.rated"] == pytest.approx(RATED[precision])


def test_each_test_of_a_benchmark_is_kept_with_the_notes(jettop):
    summary = json.loads(jettop("summary", FOLDER / "llama-bench.jettop", "--json").stdout)
    prompt = ("tiny 1B Q4_0 pp512", "fp16", 1024, 3.072e12, 0.009765625, 1.5, 10)
    assert list(map(figures, summary["workloads"])) == [prompt, RELEASED["llama-bench"]]
    assert "too short for the power sensor to settle" in summary["notes"][1]


@pytest.mark.parametrize("name", RELEASED)
async def test_replay_has_the_measured_rung(name):
    session = Session(open_source(SourceOptions(file=str(FOLDER / f"{name}.jettop"))), Overrides())
    await session.start()
    await session.follow()
    gauges = map(session.analyst.gauge_at, range(len(session.timeline)))
    measured = [gauge for gauge in gauges if gauge.headline == "flops.measured"]
    workload, precision, _, ops_per_s, _, duration_s, _ = RELEASED[name]
    assert len(measured) == pytest.approx(duration_s * 4, abs=2)  # four samples a second
    assert {(gauge.work.name, gauge.precision) for gauge in measured} == {(workload, precision)}
    assert measured[len(measured) // 2].rungs["flops.measured"] == pytest.approx(ops_per_s, rel=0.02)
