import subprocess
import sys
from math import isnan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.analysis.analyst import Analyst
from jettop.model import facts as fact
from jettop.model.errors import MisuseError
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.model.work import Work, Workload
from jettop.sources.tegrastats.grammar import parse_line
from jettop.specs.overrides import choose
from tests.analysis.timelines import analysed, of_readings, samples
from tests.sources.tegrastats.lines import OLD_TX2


def analyse(readings, device=None, facts=None, **overrides):
    return Analyst(choose(device, **overrides)).add(Sample(0, readings, facts=facts or {}))


def rails(**watts):
    return {f"rail.{name}_w": value for name, value in watts.items()}


def test_a_tx2_line_gives_its_busy_bound_and_bandwidth():
    analyst = Analyst()
    sample = analyst.add(Sample(0, parse_line(OLD_TX2.encode()), facts={fact.FORMAT: "tegrastats"}))
    assert analyst.setup.device.id == "tx2"
    assert sample["flops.busy"] == pytest.approx(154.8e9, rel=1e-3)
    assert sample["emc.bandwidth_gb_s"] == pytest.approx(0.04 * 59.7, rel=1e-2)
    assert "flops.mode" not in sample


def test_each_rung_builds_on_the_one_above():
    readings = {"gpu.load_pct": 50.0, "gpu.clock_mhz": 306.0, "gpu.cap_mhz": 408.0, "gpu.sm_count": 4.0}
    sample = analyse(readings, "orin-nano-8gb-super")
    per_sm_mhz = 4 * 256 * 2 * 1e6  # four tensor cores of 256 FP16 FMAs
    assert sample["flops.rated"] == pytest.approx(8 * 1020 * per_sm_mhz)
    assert sample["flops.mode"] == pytest.approx(4 * 408 * per_sm_mhz)
    assert sample["flops.clock"] == pytest.approx(4 * 306 * per_sm_mhz)
    assert sample["flops.busy"] == pytest.approx(2 * 306 * per_sm_mhz)


def test_without_a_clock_the_bound_is_looser_and_without_a_load_there_is_none():
    no_clock = analyse({"gpu.load_pct": 50.0}, "agx-orin-64gb")
    assert no_clock["flops.busy"] == pytest.approx(no_clock["flops.rated"] / 2)
    assert "flops.clock" not in no_clock
    assert "flops.busy" not in analyse({"gpu.clock_mhz": 1000.0}, "thor-t5000")


def test_the_bound_uses_the_fastest_module_that_fits():
    analyst = Analyst()
    cores = {f"cpu.{core}.on": 1.0 for core in range(6)}
    analyst.add(Sample(0, {**cores, "ram.total_mib": 7620.0, "temp.tj_c": 40.0, "gpu.load_pct": 99.0}))
    setup = analyst.setup
    assert not setup.identity.certain
    assert setup.spec.gpu_mhz == max(device.gpu_mhz for device in setup.identity.candidates)
    assert setup.spec.gpu_mhz > setup.device.gpu_mhz


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("device", "readings", "total"),
    [
        ("nano", rails(pom_5v_in=4.0, pom_5v_gpu=1.0, pom_5v_cpu=0.5), 4),
        ("agx-orin-64gb", rails(vdd_gpu_soc=10.0, vdd_cpu_cv=2.0, vin_sys_5v0=5.0, vddq_vdd2_1v8ao=1.0), 17),
        ("thor-t5000", rails(vdd_gpu=10.0, vdd_cpu_soc_mss=8.0, vin_sys_5v0=5.0, vin=30.0), 30),
        ("thor-t5000", rails(vdd_gpu=10.0, vdd_cpu_soc_mss=8.0, vin_sys_5v0=5.0), 23),
        ("agx-orin-64gb", rails(vdd_gpu_soc=10.0, vin_sys_5v0=5.0), None),
        ("orin-nano-8gb", rails(vdd_in=6.0, vdd_soc=1.0, ucsi_source_psy=100.0), 6),
    ],
)
def test_total_power_counts_no_rail_twice(device, readings, total, named):
    assert analyse(readings, device if named else None).get("power.total_w") == total


def test_a_log_read_as_another_module_keeps_its_power():
    assert analyse(rails(vdd_in=6.0), "agx-orin-64gb")["power.total_w"] == 6


def test_offline_cores_are_not_averaged():
    sample = analyse({"cpu.0.load_pct": 10.0, "cpu.1.on": 0.0, "cpu.3.load_pct": 30.0})
    assert (sample["cpu.load_pct"], sample["cpu.busiest_pct"]) == (20, 30)


@pytest.mark.parametrize(("stated", "headroom"), [({}, 39), ({"gpu": "90"}, 30), ({"gpu": "hot"}, 39)])
def test_headroom_is_of_on_chip_zones_against_the_boards_own_limit(stated, headroom):
    facts = {fact.throttle_point(zone): value for zone, value in stated.items()}
    sample = analyse({"temp.gpu_c": 60.0, "temp.charger_c": 115.0}, "agx-orin-64gb", facts)
    assert (sample["heat.hottest_c"], sample["heat.headroom_c"]) == (60, headroom)


def test_a_workload_sets_the_precision_unless_the_user_has():
    facts = {fact.WORKLOAD_PRECISION: "int8"}
    fp16 = analyse({}, "agx-orin-64gb")["flops.rated"]
    assert analyse({}, "agx-orin-64gb", facts)["flops.rated"] == 2 * fp16
    assert analyse({}, "agx-orin-64gb", facts, precision="fp16")["flops.rated"] == fp16


def test_a_precision_that_the_module_lacks_is_refused():
    with pytest.raises(MisuseError, match="no known fp8 rate"):
        analyse({}, "nano", precision="fp8")


NAMES = (
    *("gpu.load_pct", "gpu.clock_mhz", "gpu.cap_mhz", "gpu.sm_count", "emc.load_pct", "emc.clock_mhz"),
    *("cpu.0.load_pct", "cpu.1.load_pct", "temp.gpu_c", "temp.cpu_c", "rail.vdd_in_w"),
)


@given(
    st.lists(
        st.tuples(
            st.dictionaries(st.sampled_from(NAMES), st.sampled_from([0.0, 7.5, 99.0])),
            st.sampled_from([None, 0.0, 7.5e9]),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_floats_and_arrays_agree(rows):
    net, raw = Workload("net"), []
    for second, (readings, ops) in enumerate([({}, None)] * 2 + rows * 3):
        work = () if ops is None else (Work(net, -1, 0, ops / 1e9, ops),)
        raw.append(Sample(second, readings, facts=net.facts() if work else {}, work=work))
    timeline = Analyst.of(Timeline(raw), choose("orin-nx-16gb")).timeline
    one_by_one = Analyst(choose("orin-nx-16gb"))
    for row, sample in enumerate(raw):
        bulk = {name: column[row] for name, column in timeline.columns.items() if not isnan(column[row])}
        assert bulk == pytest.approx(dict(one_by_one.add(sample)), rel=1e-6)


@pytest.mark.parametrize("last_step_s", [0.2, 0.019, 0.001, 0.0])
def test_work_that_is_known_only_at_the_end_reaches_a_last_row_however_close(last_step_s):
    end_s = 1 + last_step_s
    raw = [Sample(time_s, {}) for time_s in (0.0, 0.5, 1.0)]
    raw.append(Sample(end_s, {}, work=(Work(Workload("net"), -end_s, 0, 100 * end_s),)))
    for sample in Analyst.of(Timeline(raw), choose()).timeline:
        assert (sample.facts[fact.WORKLOAD_NAME], sample["workload.items_per_s"]) == ("net", 100)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 40])
def test_a_figure_that_overflows_is_missing(count):
    readings, facts = {"gpu.clock_mhz": 1e30, "gpu.load_pct": 50.0}, {fact.DEVICE: "agx-orin-64gb"}
    for sample in (of_readings([readings] * count, facts).sample(0), analyse(readings, facts=facts)):
        assert [name for name in sample if name.startswith("flops.")] == ["flops.rated"]


def test_the_live_path_needs_no_numpy():
    program = """
import sys
from jettop.analysis.analyst import Analyst
from jettop.analysis.energy import EnergyMeter
from jettop.analysis.events import EventLog
from jettop.model.sample import Sample
from jettop.model.work import Work, Workload
analyst, log, meter = Analyst(), EventLog(), EnergyMeter()
assert "yaml" not in sys.modules
readings = {"gpu.load_pct": 99.0, "rail.vdd_in_w": 5.0, "heat.throttling": 1.0}
work = (Work(Workload("net"), -1, 0, 1, 1e9),)
for second in range(100):
    sample = analyst.add(Sample(second, readings, facts={"board.device": "tx2"}, work=work))
    log.update(analyst.timeline, bulk=False), meter.add(second, sample.readings, False)
    assert analyst.verdict_at(second) and analyst.gauge_at(second).headline == "flops.measured"
print(meter.joules["power.total_w"], len(log.events), "numpy" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "495.0 1 False\n", done.stderr


JOB = st.sampled_from([None, Workload("a", "int8"), Workload("b", "fp16"), Workload("c", "int8", "dla")])


@given(
    st.lists(st.tuples(JOB, st.integers(1, 4), st.sampled_from([5, 80])), min_size=1, max_size=6),
    st.integers(1, 5),
)
def test_blocks_and_the_whole_log_agree(stretches, size):
    rows = [{"gpu": 0}] * 2
    for job, count, rate in stretches:
        rows += [{"gpu": 50} | ({"items": rate, "ops": rate * 1e9, "workload": job} if job else {})] * count
    raw, in_blocks = list(samples(rows)), Analyst(choose("orin-nano-8gb-super"))
    for start in range(0, len(raw), size):
        in_blocks.extend(Timeline(raw[start : start + size]), bulk=True)
    whole = analysed(rows)
    for place, row in enumerate(rows):
        assert in_blocks.sample(place) == whole.sample(place)
        assert whole.sample(place).get("workload.items_per_s") == row.get("items")


def test_the_first_row_has_the_rate_of_its_own_work():
    timeline = analysed([{"items": 10}, {"items": 30}]).timeline
    assert list(timeline.columns["workload.items_per_s"]) == [10, 30]
