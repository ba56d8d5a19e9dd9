import re
import subprocess
import threading
import tracemalloc

import pytest
from prometheus_client import generate_latest

from jettop.model import facts as fact
from jettop.model.metrics import CATALOGUE
from jettop.model.sample import Sample
from jettop.model.work import Work, Workload
from jettop.runtime.exporter import Exporter
from jettop.specs.overrides import choose
from tests.runtime.exporter.conftest import needs, series

READINGS = {"gpu.load_pct": 57, "gpu.clock_mhz": 1000, "rail.vdd_in_w": 10, "rail.vdd_soc_w": 2}


def a_second_of(ops, items=100, precision="fp16", engine="gpu"):
    return Work(Workload("net", precision, engine), -1, 0, items, ops)


class Rig:
    """An exporter on a clock that the test moves."""

    def __init__(self, interval_s=1.0, precision=None, sparse=False):
        self.now = 0.0
        overrides = choose("orin-nano-8gb-super", None, precision, sparse)
        self.exporter = Exporter(interval_s, overrides, lambda: self.now)

    def add(self, readings=READINGS, facts=None, after=None, times=1, work=None):
        for _ in range(times):
            self.now += 1
            said = (work.workload.facts() if work else {}) | (facts or {})
            self.exporter.add(Sample(self.now, readings, None, said, after, work=(work,) if work else ()))

    def text(self):
        return generate_latest(self.exporter).decode()

    def scrape(self):
        return series(self.text())


def test_the_ladder_and_its_bound():
    rig = Rig()
    rig.add()
    found = rig.scrape()
    # 8 SMs of 1024 dense FP16 multiply-adds a clock, rated at 1020 MHz.
    assert found["jetson_gpu_peak_flops{precision=fp16}"] == pytest.approx(8 * 2048 * 1020e6)
    assert found["jetson_gpu_clock_peak_flops{precision=fp16}"] == pytest.approx(8 * 2048 * 1000e6)
    bound = found["jetson_gpu_estimated_flops{bound=upper,precision=fp16}"]
    assert bound == pytest.approx(8 * 2048 * 1000e6 * 0.57)
    assert "# HELP jetson_gpu_estimated_flops Upper bound" in rig.text()
    assert found["jetson_gpu_utilization_ratio"] == 0.57


def test_reported_work_keeps_its_own_precision():
    rig = Rig(precision="int8", sparse=True)
    rig.add(work=a_second_of(2e12))
    found = rig.scrape()
    assert found["jetson_gpu_measured_flops{precision=fp16}"] == 2e12
    assert found["jetson_gpu_peak_flops{precision=int8,sparsity=2:4}"] == pytest.approx(67e12, rel=0.01)


def test_a_rate_above_its_bound_is_flagged_and_not_clipped():
    rig = Rig()
    rig.add(work=a_second_of(2e12), times=10)
    assert rig.scrape()["jetson_gpu_measured_above_bound"] == 0
    rig.add(work=a_second_of(50e12), times=10)
    found = rig.scrape()
    assert (found["jetson_gpu_measured_above_bound"], found["jetson_gpu_measured_flops{precision=fp16}"]) == (
        1,
        50e12,
    )


def test_work_is_counted_exactly_for_each_engine_and_precision():
    rig = Rig()
    rig.add(work=a_second_of(2e12, 123_456_789), times=3)
    rig.add(work=a_second_of(None, 7, "int8", "dla"), times=2)
    rig.add()
    assert {name: count for name, count in rig.scrape().items() if "workload" in name} == {
        "jetson_workload_items_total{engine=gpu,precision=fp16}": 370_370_367,
        "jetson_workload_items_total{engine=dla,precision=int8}": 14,
        "jetson_workload_operations_total{engine=gpu,precision=fp16}": 6e12,
    }


def test_only_the_present_verdict_has_a_series():
    rig = Rig()
    rig.add({"gpu.load_pct": 0}, times=10)
    assert "jetson_verdict_info{title=Idle,verdict=idle}" in rig.scrape()
    rig.add({"gpu.load_pct": 99, "heat.throttling": 1}, times=10)
    (verdict,) = (name for name in rig.scrape() if "verdict" in name)
    assert "throttling" in verdict


def test_energy_is_not_counted_across_a_gap():
    rig = Rig()
    rig.add(times=4)
    rig.now += 100
    rig.add(after="gap")
    rig.add(times=2)
    found = rig.scrape()
    assert (found["jetson_energy_joules_total"], found["jetson_energy_metered_seconds_total"]) == (50, 5)
    assert found["jetson_rail_energy_joules_total{rail=vdd_soc}"] == 10


def test_a_reading_that_goes_missing_takes_its_series_and_counter_along():
    rig = Rig()
    rig.add(times=3)
    rig.add({"rail.vdd_soc_w": 2, "temp.gpu_c": 0})
    found = rig.scrape()
    assert not [name for name in found if "vdd_in" in name or "utilization" in name or "estimated" in name]
    assert not found.keys() & {"jetson_power_watts", "jetson_energy_joules_total"}
    assert found["jetson_temperature_celsius{zone=gpu}"] == 0
    rig.add(times=2)
    assert rig.scrape()["jetson_energy_joules_total"] == 30


@pytest.mark.parametrize(("interval_s", "fresh_s", "stale_s"), [(1, 2, 4), (60, 100, 200)])
def test_a_silent_board_exports_only_that_it_is_down(interval_s, fresh_s, stale_s):
    rig = Rig(interval_s)
    rig.add(times=5)
    rig.now = 5 + fresh_s
    assert rig.scrape()["jetson_up"] == 1
    rig.now = 5 + stale_s
    assert rig.scrape() == {"jetson_up": 0}
    rig.add(after="gap")
    assert rig.scrape()["jetson_power_watts"] == 10


def test_a_scrape_at_the_start_waits_for_the_first_sample():
    rig = Rig()
    rig.now = -100  # so that a slow machine cannot use up the wait
    threading.Timer(0.05, rig.add).start()
    assert rig.scrape()["jetson_up"] == 1


def test_a_board_that_never_speaks_or_has_nothing_to_read_is_down():
    rig = Rig()
    rig.now = 10
    assert rig.scrape() == {"jetson_up": 0}
    rig.add({})
    assert rig.scrape() == {"jetson_up": 0}


def test_text_from_the_board_stays_a_label():
    rig = Rig()
    rig.add(facts={fact.MODEL: 'a"} 1\njetson_fake{b="\\', fact.POWER_MODE: "\x1b[2J\udcff"})
    found = rig.scrape()
    device, model = "orin-nano-8gb-super", 'a"} 1?jetson_fake{b="\\'
    labels = f"device={device},device_certain=true,model={model},peak_device={device}"
    assert f"jetson_board_info{{{labels}}}" in found
    assert "jetson_power_mode_info{mode=?[2J?}" in found


def test_memory_does_not_grow():
    rig = Rig()
    rig.add(times=200)
    tracemalloc.start()
    try:
        rig.add(times=1500)
        grown, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert grown < 40_000  # keeping every row would take 80 kB


@needs("promtool")
def test_promtool_accepts_every_metric_of_the_catalogue():
    names = [re.sub(r"\{\w+}", "0", metric.name) for metric in CATALOGUE if not metric.derived]
    rig = Rig()
    facts = {fact.POWER_MODE: "15W", fact.CLOCKS_LOCKED: "no"}
    rig.add(dict.fromkeys([*names, "temp.gpu_c", "rail.vdd_in_w"], 1), facts, times=10, work=a_second_of(1e6))
    text = rig.text()
    absent = [m.series for m in CATALOGUE if m.series and f"# HELP jetson_{m.series} " not in text]
    of_language_models = ["prompt_tokens_per_second", "bandwidth_bytes_per_second", "bandwidth_ratio"]
    assert absent == [*(f"workload_{name}" for name in of_language_models), "power_is_lower_bound"]
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
