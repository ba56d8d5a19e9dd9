"""A gate never passes by accident."""

import json
from copy import deepcopy

import msgspec
import pytest

from jettop.analysis.gate.baseline import Baseline
from jettop.analysis.gate.checks import Gate
from jettop.analysis.gate.fail_if import parse_limit
from jettop.analysis.runs.schema import RunEntry
from jettop.model.errors import JettopError, MisuseError
from jettop.outputs.gate import as_markdown_section, as_text
from tests.analysis.documents import benchmark

SLOWER, COSTLIER = "workload.items_per_s<-5%", "workload.energy_per_item_j>+5%"
RUN = {
    "name": "runs/net.log",
    "device": "orin-nano-8gb",
    "samples": 11,
    "energy_j": 100.0,
    "energy": {"rails": ["vdd_in"], "mean_w": 10.0},
    "metrics": {"temp.gpu_c": dict.fromkeys(["min", "mean", "p50", "p95", "max"], 50.0)},
    "blind_spots": {},
    "workload": {
        "name": "net",
        "precision": "fp16",
        "items_per_s": 100.0,
        "ops_per_s": 1e12,
        "duration_s": 10.0,
        "energy_per_item_j": 0.1,
    },
}
PARTIAL = {"energy": {"rails": ["vdd_in"], "mean_w": 10.0, "lower_bound": True}}
UNCOUNTED, MISSED = {"work": {"at_least": True}}, {"work": {"at_least": True, "missed": "busy"}}


def run(work=(), **changes):
    made = deepcopy(RUN)
    made["workload"].update(work)
    return json.loads(json.dumps(made | changes))


def named(*runs):
    return [(each["name"], each) for each in runs]


def gate(baseline, *conditions):
    limits = [parse_limit(each, has_baseline=True) for each in conditions]
    return Gate(limits, Baseline("main.json", msgspec.convert(baseline, list[RunEntry])))


@pytest.mark.parametrize(
    ("condition", "before", "now", "found"),
    [
        (SLOWER, {}, {"work": {"items_per_s": 95}}, "pass"),
        (SLOWER, {}, {"work": {"items_per_s": 94.9}}, "fail"),
        (SLOWER, {}, {"work": {"items_per_s": 0}}, "fail"),
        ("workload.items_per_s<=-5%", {}, {"work": {"items_per_s": 95}}, "fail"),
        ("energy_j>5%", {}, {"energy_j": 106}, "fail"),
        ("energy_j > +5 %", {}, {"energy_j": 105}, "pass"),
        (SLOWER, {"work": {"items_per_s": 0}}, {}, "is 0"),
        (SLOWER, {"workload": None}, {}, "in the baseline, there is no reading"),
        (SLOWER, {}, {"workload": None}, "there is no reading"),
        ("energy_j>+5%", {}, {"workload": None}, "this run has none"),
        ("energy_j>+5%", {}, {"work": {"duration_s": 5}}, "different amounts of work"),
        (SLOWER, {}, {"work": {"name": "tiny"}}, "workload is net, and this run's is tiny"),
        (SLOWER, {"work": {"name": "a, b"}}, {"work": {"name": "b, a"}}, "pass"),
        (SLOWER, {}, {"work": {"unit": "tokens"}}, "counts items, and this run tokens"),
        (SLOWER, {"blind_spots": None}, {"work": {"unit": "tokens"}}, "pass"),
        (SLOWER, {}, {"device": "agx-orin-64gb"}, "this run of agx-orin-64gb"),
        (SLOWER, {}, {"device": "orin-nx-8gb", "device_candidates": ["orin-nano-8gb"]}, "pass"),
        (SLOWER, {}, {"simulated": "vision"}, "this run is simulated"),
        (SLOWER, {"simulated": "vision"}, {}, "the baseline is simulated"),
        (SLOWER, {"exit_code": 3}, {}, "in the baseline, the command failed"),
        (SLOWER, {}, {"signal": 9}, "signal 9"),
        ("temp.gpu_c.max>85", {}, {"exit_code": 1}, "the command failed"),
        ("temp.gpu_c.max>85", {"workload": None, "device": "tx2"}, {}, "pass"),
        (SLOWER, UNCOUNTED, UNCOUNTED, "pass"),
        (SLOWER, MISSED, {}, "in the baseline, the count may have missed"),
        (SLOWER, {}, MISSED, "pass"),
        (COSTLIER, MISSED, {}, "may have missed"),
        ("workload.ops_per_s<-5%", UNCOUNTED, UNCOUNTED, "leaves out operations"),
        ("workload.ops_per_s<2T", {}, UNCOUNTED, "leaves out operations"),
        ("workload.ops_per_s<0.5T", {}, UNCOUNTED, "pass"),
        ("energy_j>200", {}, PARTIAL, "leaves out rails"),
        ("energy_j>50", {}, PARTIAL, "fail"),
        (COSTLIER, PARTIAL, PARTIAL, "pass"),
        (COSTLIER, {}, {"energy": {"rails": ["vdd_gpu"], "mean_w": 5}}, "this run's of VDD_GPU"),
        (COSTLIER, {"blind_spots": {"power.total_w": "a hole"}}, {}, "in the baseline, a hole"),
        (COSTLIER, {}, {"blind_spots": {"power.total_w": "a hole"}}, "a hole"),
        ("events.throttling>0", {}, {"blind_spots": None}, "an older jettop's"),
        ("events.gap>0", {}, {"samples": 0}, "no log"),
    ],
)
def test_what_passes(condition, before, now, found):
    outcome = gate([run(**before)], condition).check(named(run(**now)))
    check = outcome.runs[0].checks[0]
    assert check.result == found or (check.result == "cannot check" and found in check.why)
    assert bool(outcome.failures) == (found != "pass")


@pytest.mark.parametrize(
    ("condition", "has_baseline", "remedy"),
    [
        (SLOWER, False, "needs --baseline"),
        ("gpu.load_pct.mean>50%", False, "write 'gpu.load_pct.mean>50' for that level"),
        ("gpu.load_pct.mean>50%", True, r"'gpu.load_pct.mean>\+50%' for a change"),
        ("workload.items_per_s<95%", True, "give it a sign"),
        ("energy_j>105%", True, "give it a sign"),
        ("workload.items_per_s<-5", True, "write 'workload.items_per_s<-5%'"),
        ("energy_j>+5", True, r"write 'energy_j>\+5%'"),
        ("workload.items_per_s<-100%", True, "never true"),
    ],
)
def test_a_condition_with_two_readings_is_refused(condition, has_baseline, remedy):
    with pytest.raises(MisuseError, match=remedy):
        parse_limit(condition, has_baseline=has_baseline)


def test_runs_are_matched_by_name_in_any_folder_and_order():
    rates = {"old/7w/net.log": 10, "old/maxn/net.log": 100, "old/other.log": 1000, "old/gone.log": 1}
    held = gate([run({"items_per_s": rate}, name=name) for name, rate in rates.items()], SLOWER)
    names = ["other.log", "/new/maxn/net.log", "7w/net.log", "net.log", "new.log"]
    outcome = held.check(named(*(run(name=name) for name in names)))
    checks = [each.checks[0] for each in outcome.runs]
    assert [check.change_pct for check in checks] == [-90, 0, 900, None, None]
    assert [check.result for check in checks] == ["fail", "pass", "pass", "cannot check", "cannot check"]
    assert "but not among these runs: old/gone.log" in as_text(outcome).plain
    with pytest.raises(JettopError, match="no runs of this name"):
        held.refuse_early("./infer")


def test_each_run_of_a_sweep_finds_its_own_among_a_thousand_namesakes():
    runs = [RunEntry(f"old/{n}/run.log", {}) for n in range(1000)]
    baseline = Baseline("main.json", runs)
    assert [baseline.match(f"new/{n}/run.log") for n in range(1000)] == runs
    assert "has 1000 runs of this name" in baseline.match("new/x/run.log")


@pytest.mark.parametrize(
    ("condition", "now", "results"),
    [
        (SLOWER, {"pp": 250, "tg": 28}, {"x tg": "pass", "x pp": "fail"}),
        (SLOWER, {"tg": 28, "pp": 500}, {"x pp": "pass", "x tg": "pass"}),
        (SLOWER, {"tg": 28}, {"x tg": "pass", "x pp": "cannot check"}),
        (SLOWER, {"new": 1, "pp": 500, "tg": 28}, {"x tg": "pass", "x new": "cannot check", "x pp": "pass"}),
        ("energy_j>+5%", {"tg": 28}, {"x": "cannot check"}),
        ("workload.items_per_s>100", {"pp": 500, "tg": 28}, {"x": "pass"}),
    ],
)
def test_a_change_is_checked_in_every_test_and_a_level_in_the_lead(condition, now, results):
    outcome = gate([benchmark({"pp": 500, "tg": 28})], condition).check(named(benchmark(now)))
    assert {each.name: each.checks[0].result for each in outcome.runs} == results


def test_another_batch_is_named():
    outcome = gate([run({"batch": 1})], SLOWER).check(named(run({"batch": 8})))
    assert outcome.runs[0].notes == ["The batch was 1, and is now 8."]


def test_the_table_for_a_pull_request():
    now = run({"items_per_s": 94.96, "precision": "int8"}, power_modes=["<b>|@all"])
    outcome = gate([run()], SLOWER, "temp.gpu_c.max>85").check(named(now))
    assert as_markdown_section(outcome).splitlines() == [
        "**Failed against main.json: of 2 checks, 1 failed.**",
        "",
        "| Figure | Baseline | Now | Change | Fails if | Result |",
        "| --- | ---: | ---: | ---: | --- | --- |",
        r"| workload.items_per_s | 100.0/s | 94.96/s | -5.04% | \< -5% | FAIL |",
        r"| temp.gpu_c.max | 50.0°C | 50.0°C | +0.0% | \> 85 | pass |",
        "| workload.energy_per_item_j | 100 mJ | 100 mJ | +0.0% |  |  |",
        "",
        r"- The power mode was not known, and is now \<b\>\|\@all.",
        "- The precision was fp16, and is now int8.",
    ]


def test_a_baseline_alone_is_a_comparison_that_says_what_is_simulated():
    outcome = gate([run(simulated="llm")]).check(named(run({"items_per_s": 50}, simulated="llm")))
    assert not outcome.failures
    text = as_text(outcome).plain
    assert all(part in text for part in ("no condition", "-50.0%", "This run is simulated"))
