import json
from dataclasses import replace

import numpy as np
import pytest

import jettop as package
from jettop.analysis.analyst import Analyst
from jettop.analysis.summary import summarise
from jettop.model import facts as fact
from jettop.model.timeline import Timeline
from jettop.model.work import Work, Workload
from jettop.outputs.summary.text import render
from jettop.specs.overrides import choose
from tests.analysis.timelines import analysed, of_readings, samples, words
from tests.sources.recording.helpers import record


def test_statistics_are_over_the_samples_that_have_the_reading():
    values = np.random.default_rng(0).integers(0, 100, 333)
    rows = [row for value in values for row in ({"gpu": value}, {"temp": 50})]
    expected = values.min(), values.mean(), *np.percentile(values, [50, 95]), values.max()
    assert summarise(analysed(rows)).metrics["gpu.load_pct"] == pytest.approx(expected)


def test_time_under_each_verdict_leaves_out_breaks():
    rows = [{"gpu": 99}] * 31 + [{"gpu": 0, "after": "gap", "at": 1000}] + [{"gpu": 0}] * 10
    summary = summarise(analysed(rows))
    assert [(v.kind, v.seconds, v.share) for v in summary.verdicts] == [
        ("gpu_busy", 30, 0.75),
        ("idle", 10, 0.25),
    ]
    assert (summary.duration_s, summary.covered_s, summary.period_s) == (1010, 40, 1)


def working(precision="fp16", **readings):
    net = Workload("net", precision)
    return {"gpu": 99, "mhz": 1020, "watts": 20, "items": 500, "ops": 4e12, "workload": net} | readings


def test_a_workload_is_measured_over_its_own_rows():
    idle = [{"gpu": 0, "mhz": 306, "watts": 4}] * 200
    summary = summarise(analysed(idle + [working()] * 100 + idle))
    work = summary.workload
    assert (work.name, work.precision, work.items_per_s, work.duration_s) == ("net", "fp16", 500, 100)
    assert work.energy_per_item_j == pytest.approx(20 / 500, rel=0.01)
    assert summary.gauge.rungs["flops.busy"] == pytest.approx(0.99 * 16.71e12, rel=1e-3)
    assert not summary.gauge.overshoot


def test_missing_power_readings_do_not_cheapen_an_item():
    summary = summarise(analysed([working()] * 10 + [working(watts=None)] * 10))
    assert summary.workload.energy_per_item_j == pytest.approx(20 / 500)
    assert summary.energy.seconds == 9


def test_precisions_do_not_add_up():
    work = summarise(analysed([working("fp16")] * 5 + [working("int8", ops=9e12)] * 5)).workload
    assert (work.precision, work.left_out) == ("int8", ("fp16",))
    assert work.ops_per_s == pytest.approx(9e12)


def test_a_rate_above_its_bound_is_kept_and_flagged():
    summary = summarise(analysed([working(ops=30e12)] * 10))
    assert summary.gauge.overshoot
    assert summary.gauge.rungs["flops.measured"] == 30e12


@pytest.mark.parametrize(("tflops", "overshoot"), [(10, False), (20, True)])
def test_a_rate_without_its_rows_is_refuted_only_by_the_highest_bound(tflops, overshoot):
    *rows, last = samples([{"gpu": 0, "watts": 5}] * 50 + [{"gpu": 99, "watts": 5}] * 5)
    work = Work(Workload("net", timed=False), -1, 0, 20, tflops * 1e12)
    timeline = Timeline([*rows, replace(last, work=(work,))])
    summary = summarise(Analyst.of(timeline, choose("orin-nano-8gb-super")))
    assert summary.gauge.overshoot == overshoot
    assert (summary.workload.items_per_s, summary.workload.energy_per_item_j) == (20, None)


def test_means_are_over_time_and_uneven_sampling_is_noted():
    idle = [{"gpu": 0, "mhz": 1020, "watts": 5, "at": second} for second in range(91)]
    busy = [{"gpu": 100, "mhz": 1020, "watts": 25, "at": 90 + n / 10} for n in range(1, 101)]
    summary = summarise(analysed(idle + busy))
    rungs, metrics = summary.gauge.rungs, summary.metrics
    # Ten seconds of 101 are busy: the first sample stands for a second too.
    assert rungs["flops.busy"] == pytest.approx(rungs["flops.rated"] * 10 / 101)
    assert metrics["gpu.load_pct"].mean == pytest.approx(100 * 10 / 101)
    assert metrics["power.total_w"].mean == pytest.approx((90 * 5 + 0.1 * 15 + 9.9 * 25) / 100)
    assert "time between samples varies" in words(render(summary))
    assert summarise(analysed(idle)).notes == []


def test_the_ladder_is_the_means_of_its_metrics():
    idle = [{"gpu": 0, "mhz": 306, "cap": 1020}] * 20
    rows = [working(gpu=gpu, cap=1020, ops=ops) for gpu, ops in [(40, 1e12), (80, 3e12)] * 5]
    summary = summarise(analysed(idle + rows + idle))
    peak = 8 * 2048 * 1020e6
    expected = dict.fromkeys(["flops.rated", "flops.mode", "flops.clock"], peak)
    assert summary.gauge.rungs == pytest.approx(expected | {"flops.busy": 0.6 * peak, "flops.measured": 2e12})
    assert summary.gauge.rungs == {name: summary.metrics[name].mean for name in summary.gauge.rungs}


def test_two_jobs_and_a_pause_keep_each_their_own_peak(jettop, tmp_path):
    pause = [{"gpu": 0, "mhz": 306}] * 5
    rows = pause + [working("int8", ops=9e12)] * 10 + pause + [working("fp16")] * 15
    path = record(tmp_path / "two.jettop", samples(rows))
    fp16 = 16 * 2048 * 1300.5e6  # an AGX Orin 64GB
    peaks = {"fp16": pytest.approx(fp16, rel=1e-3), "int8": pytest.approx(2 * fp16, rel=1e-3)}

    exported = jettop("export", path, "--device", "agx-orin-64gb", "--format", "jsonl").stdout
    table = [json.loads(line) for line in exported.splitlines()]
    assert [row["precision"] for row in table] == ["fp16"] * 5 + ["int8"] * 15 + ["fp16"] * 15
    assert [row["flops.rated"] for row in table] == [peaks[row["precision"]] for row in table]
    assert [row.get("flops.measured") for row in table] == [row.get("ops") for row in rows]

    summary = json.loads(jettop("summary", path, "--device", "agx-orin-64gb", "--json").stdout)
    assert (summary["precision"], summary["workload"]["items"]) == ("int8", 5000)
    assert summary["ladder"]["flops.rated"] == peaks["int8"]
    assert list(summary["metrics"]["flops.rated"].values()) == [peaks["int8"]] * 5


def test_work_is_not_relabelled_as_the_chosen_precision(jettop, tmp_path):
    path = record(tmp_path / "fp16.jettop", samples([{"watts": 20}] + [working("fp16")] * 10))
    chosen = path, "--device", "orin-nano-8gb-super", "--precision", "int8"
    text = words(jettop("summary", *chosen).stdout)
    assert "4.00 TFLOPS" in text
    assert "4.00 TOPS" not in text
    assert "OPS/W" not in text.replace("FLOPS/W", "")
    assert "reports in FP16" in text

    summary = json.loads(jettop("summary", *chosen, "--json").stdout)
    work = summary["workload"]
    assert (summary["precision"], work["precision"], work["ops_per_s"]) == ("int8", "fp16", 4e12)
    assert work["energy_per_item_j"] == pytest.approx(20 / 500)
    assert "flops.measured" not in summary["ladder"].keys() | summary["metrics"]

    last = json.loads(jettop("export", *chosen, "--format", "jsonl").stdout.splitlines()[-1])
    assert (last["precision"], last["workload.items_per_s"]) == ("int8", 500)
    assert "flops.measured" not in last


def test_each_part_of_a_log_is_judged_by_its_own_mode(tmp_path):
    slow = {"gpu": 99, "mhz": 408, "facts": {fact.POWER_MODE: "MODE_15W"}}
    fast = {"gpu": 99, "mhz": 1300, "facts": {fact.POWER_MODE: "MAXN"}}
    path = record(tmp_path / "modes.jettop", samples([slow] * 61 + [fast] * 20))
    analyst = package.read(path, device="agx-orin-64gb").analyst
    summary = summarise(analyst)
    assert summary.power_modes == ("MODE_15W", "MAXN")
    assert [(v.title, v.seconds) for v in summary.verdicts] == [
        ("Capped by the power mode", 60),
        ("GPU busy", 20),
    ]
    assert [analyst.verdict_at(row).kind for row in (60, 61)] == ["mode_capped", "gpu_busy"]


@pytest.mark.parametrize(
    ("ram", "cores", "said"), [(62_000, 6, "RAM total changes"), (7620, 8, "core count changes")]
)
def test_a_log_of_two_boards_is_noted(ram, cores, said):
    def board(ram, cores):
        return [{"ram.total_mib": ram, **{f"cpu.{core}.on": 1.0 for core in range(cores)}}] * 3

    assert said in words(render(summarise(of_readings(board(7620, 6) + board(ram, cores)))))
