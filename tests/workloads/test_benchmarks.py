import gzip
import json
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop import JettopError
from jettop.analysis.analyst import Analyst
from jettop.analysis.summary import summarise
from jettop.specs.overrides import Overrides
from jettop.workloads import alignment
from jettop.workloads.benchmarks.output import is_benchmark, read_benchmark
from jettop.workloads.benchmarks.result import with_ops
from tests.analysis.timelines import words
from tests.sources.recording.helpers import record
from tests.workloads.outputs import NOON, llama, llama_tests, log, parse, trtexec, trtexec_7


def attach(timeline, text, ops_per_item=None, **overrides):
    alignment.attach(timeline, with_ops(parse(text), ops_per_item), overrides.get("precision"))
    return summarise(Analyst.of(timeline, Overrides(**overrides)))


@pytest.mark.parametrize(
    ("run", "ops", "precision", "items_per_s", "ops_per_s", "bound", "watts", "joules"),
    [
        ("resnet50_fp16_maxn", "8.18G", "fp16", 533.6, 4.36e12, 16.1e12, 17.1, 0.032),
        ("resnet18_fp32_maxn", "3.63G", "tf32", 644.2, 2.34e12, 8.1e12, 17.9, 0.028),
        ("resnet50_int8_7w", "8.18G", "int8", 267.5, 2.19e12, 6.5e12, 5.9, 0.022),
    ],
)
def test_real_runs(jettop, shared, run, ops, precision, items_per_s, ops_per_s, bound, watts, joules):
    samples, output = (shared / "workloads" / f"{run}.{kind}.log" for kind in ("tegrastats", "trtexec"))
    options = ["--workload", output, "--ops-per-item", ops, "--device", "orin-nano-8gb-super", "--json"]
    summary = json.loads(jettop("summary", samples, *options).stdout)
    work = summary["workload"]
    assert work["precision"] == precision
    assert (work["items_per_s"], work["ops_per_s"]) == pytest.approx((items_per_s, ops_per_s), rel=0.01)
    assert (work["power_w"], work["energy_per_item_j"]) == pytest.approx((watts, joules), rel=0.03)
    assert summary["ladder"]["flops.busy"] == pytest.approx(bound, rel=0.02)
    assert not summary["overshoot"]


@pytest.mark.parametrize("end_s", [25.1, 25.5, 25.9])
def test_the_timed_section_is_found_within_its_second(end_s):
    timeline = log((2, 15, 7), (end_s - 5, end_s - 4.1, 8), (end_s - 4.1, end_s, 15))
    summary = attach(timeline, trtexec(), 4e9)
    assert summary.workload.energy_per_item_j == pytest.approx(15 / 250)
    rated = [sample for sample in timeline if "flops.measured" in sample]
    assert (rated[0].time_s, rated[-1].time_s) == pytest.approx((end_s - 4, end_s), abs=0.11)
    assert {(sample["flops.measured"], sample.facts["workload.name"]) for sample in rated} == {(1e12, "tiny")}


def test_local_stamps_are_found_in_a_recording_that_knows_its_zone():
    timeline = log((20.5, 25.5, 15), start=NOON - timedelta(hours=2), facts={"time.utc_offset_s": "7200"})
    assert attach(timeline, trtexec()).workload.power_w == 15


def test_output_from_another_time_is_an_error():
    with pytest.raises(JettopError, match=r"13:00:21.* is not in the samples \(2025-03-04 12:00:00 to"):
        attach(log(), trtexec(start=NOON + timedelta(hours=1)))


def test_a_log_without_stamps_gives_rates_and_no_energy():
    summary = attach(log(stamped=False), trtexec(Precision="FP32+INT8"), 4e9)
    assert (summary.workload.ops_per_s, summary.workload.energy_per_item_j) == (1e12, None)
    assert summary.setup.precision == "int8"
    assert "no timestamps" in summary.notes[0]


def test_sparsity_and_gated_sms_move_the_bound():
    def bound(**changes):
        return attach(log((20.5, 25.5, 15)), trtexec(**changes)).gauge.rungs["flops.busy"]

    assert bound(Sparsity="Forced") == pytest.approx(2 * bound())
    assert bound(SMs="4") == pytest.approx(bound() / 2)


def test_work_on_a_dla_has_its_rate_and_energy_but_is_not_on_the_gpus_ladder(jettop, tmp_path):
    timeline, text = log(), trtexec(DLACore="0(With GPU fallback)")
    path, output = record(tmp_path / "run.jettop", timeline), tmp_path / "trtexec.txt"
    output.write_text(text)
    arguments = "summary", path, "--workload", output, "--ops-per-item", "4G"
    summary = json.loads(jettop(*arguments, "--json").stdout)
    work = summary["workload"]
    assert (work["engine"], work["items_per_s"], work["ops_per_s"]) == ("dla", 250, 1e12)
    assert work["energy_per_item_j"] == pytest.approx(4 / 250)
    assert "flops.measured" not in summary["ladder"].keys() | summary["metrics"]
    assert not summary["overshoot"]
    assert "runs on the DLA" in words(jettop(*arguments).stdout)
    attach(timeline, text, 4e9)
    assert "flops.measured" not in timeline.columns


@pytest.mark.parametrize(("stated", "precision"), [("FP32+FP16", "fp16"), ("Strongly Typed", "int8")])
def test_a_chosen_precision_is_only_for_a_benchmark_that_states_none(stated, precision):
    summary = attach(log((20.5, 25.5, 15)), trtexec("", Precision=stated), 4e9, precision="int8")
    assert (summary.precision, summary.workload.precision) == ("int8", precision)
    assert summary.gauge.rungs.get("flops.measured") == (1e12 if precision == "int8" else None)


def test_each_run_in_one_output_has_its_own_section():
    text = trtexec() + trtexec(start=NOON + timedelta(seconds=30), Precision="FP32+INT8")
    tests = attach(log((20.5, 25.5, 15), (50.5, 55.5, 10)), text).workloads
    assert [(test.precision, test.power_w) for test in tests] == [("fp16", 15), ("int8", 10)]


@pytest.mark.parametrize("form", ["md", "json", "jsonl", "csv"])
def test_llama_bench_in_each_format(form):
    timeline = log((5.3, 13.3, 20), (13.5, 25.6, 16))
    summary = attach(timeline, f'init: found 1 device\n{llama(form)}\n\nbuild: 1234 "x"\n')
    assert [(test.name, test.items_per_s, test.ops_per_s) for test in summary.workloads] == [
        ("tiny 1B Q4_0 pp512", 256, None),
        ("tiny 1B Q4_0 tg128", 32, None),
    ]
    assert summary.workload == summary.workloads[1]
    joules = [20 / 256, 16 / 32] if form.startswith("json") else [None, None]
    assert [test.energy_per_item_j for test in summary.workloads] == pytest.approx(joules)


def test_utc_stamps_are_found_in_a_log_of_local_time():
    timeline = log((5.3, 13.3, 20), (13.5, 25.6, 16), start=NOON + timedelta(hours=5, minutes=30))
    assert attach(timeline, llama("json")).workload.power_w == 16


def test_a_delay_before_the_test_is_not_counted():
    assert attach(log((33.5, 45.6, 16)), json.dumps(llama_tests()[1:])).workload.power_w == 16


def test_an_interrupted_llama_bench_gives_its_finished_tests():
    assert [result.items_per_s for result in parse(llama("json")[:-40])] == [256]


@pytest.mark.parametrize(
    "encode", [lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode())]
)
def test_files_may_be_wide_or_compressed(tmp_path, encode):
    (tmp_path / "output").write_bytes(encode(trtexec().replace("\n", "\r\n")))
    assert read_benchmark(tmp_path / "output") == parse(trtexec())


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("hello", "not the output of"),
        (trtexec().partition("Starting")[0], "no throughput"),
        ('{"avg_ts": -1}', "damaged"),
        ("x" * (17 << 20), "too long"),
        ('{"avg_ts": 1e-300}', "damaged: a test took over a year"),
        ('{"avg_ts": 1, "samples_ns": [1e18]}', "damaged: a test took over a year"),
        ('{"avg_ts": 1, "test_time": "9999-12-31T23:59:59Z"}', "damaged: .* year 9999"),
    ],
    ids=["other", "cut short", "negative", "huge", "slow", "long", "late"],
)
def test_other_files_are_refused(tmp_path, content, reason):
    (tmp_path / "output").write_text(content)
    with pytest.raises(JettopError, match=reason):
        read_benchmark(tmp_path / "output")


def test_only_benchmarks_have_their_output_copied():
    assert is_benchmark(["/usr/src/tensorrt/bin/trtexec", "--fp16"])
    assert is_benchmark(["taskset", "-c", "0", "./llama-bench"])
    assert not is_benchmark(["less", "trtexec"])


@given(
    st.sampled_from([trtexec(), trtexec_7("Batch: Explicit"), *map(llama, ["md", "json", "csv"])]),
    st.floats(0, 1),
    st.integers(0, 30),
    st.text('0123456789x|{}",.-e\n '),
)
def test_damaged_output_is_read_or_refused(text, where, cut, inserted):
    at = int(where * len(text))
    with suppress(JettopError):
        summary = attach(log(length_s=30), text[:at] + inserted + text[at + cut :])
        assert all(test.items_per_s >= 0 for test in summary.workloads)
