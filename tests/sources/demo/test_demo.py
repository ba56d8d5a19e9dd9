import subprocess
import sys
from itertools import islice
from statistics import correlation, median

import pytest

from jettop.analysis.analyst import Analyst
from jettop.analysis.events import EventLog
from jettop.api.demo import simulate
from jettop.model import facts as fact
from jettop.model.errors import MisuseError
from jettop.model.metrics import CATALOGUE, describe
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.sources.demo.scenarios import SCENARIOS
from jettop.sources.demo.simulation import HISTORY
from jettop.sources.opening import SourceOptions, open_source
from jettop.specs.catalogue import all_devices, find_device
from jettop.specs.overrides import choose
from jettop.specs.peaks import gpu_precisions

DEVICES = [device.id for device in all_devices()]


def play(scenario, *chosen, before=30, after=10, interval_s=1.0, **named):
    """The analysed rows around the first frame, which is row `before`."""
    overrides = choose(*chosen, **named)
    samples = simulate(scenario, choices=overrides, interval_s=interval_s)
    timeline = Timeline(islice(samples, HISTORY - before, HISTORY + after))
    return timeline, Analyst.of(timeline, overrides)


def verdicts(analyst, rows):
    return {analyst.verdict_at(row).kind for row in rows}


def events(timeline, kind):
    log = EventLog()
    log.update(timeline, bulk=True)
    return [event for event in log.events if event.kind == kind]


def slowest_mode(device):
    modes = find_device(device).modes
    return min(modes, key=lambda mode: mode.sm_count * mode.gpu_mhz).name if modes else None


@pytest.mark.parametrize("device", DEVICES)
def test_each_story_holds_on_every_module(device):
    for mode in {None, slowest_mode(device)}:
        timeline, analyst = play("vision", device, mode)
        setup = analyst.setup
        assert (setup.device.id, setup.mode_name) == (device, mode or setup.mode_name)
        assert verdicts(analyst, range(30, 40)) <= {"gpu_busy", "mode_capped", "partly_busy"}
        assert all(0.2 < row["flops.measured"] / row["flops.busy"] < 0.55 for row in timeline)
        assert "Phase: detect" in [event.text for event in events(timeline, "phase")]

        assert verdicts(play("llm", device, mode)[1], range(30, 40)) == {"memory_bound"}
        assert verdicts(play("starved", device, mode)[1], range(30, 40)) == {"cpu_bound"}

        timeline, analyst = play("thermal", device, mode, before=0, after=80)
        (episode,) = events(timeline, "throttling")
        assert 3 <= episode.time_s - timeline.time_s[0] <= 15
        assert verdicts(analyst, range(20, 40)) == {"throttling"}
        assert min(timeline.columns["gpu.clock_mhz"]) < timeline.sample(0)["gpu.clock_mhz"]
        assert timeline.sample(79)["gpu.clock_mhz"] == timeline.sample(0)["gpu.clock_mhz"]
        assert verdicts(analyst, [79]) <= {"gpu_busy", "mode_capped"}


@pytest.mark.parametrize("device", ["tk1", "agx-xavier", "thor-t5000"])
@pytest.mark.parametrize("scenario", ["vision", "llm"])
def test_measured_work_stays_under_its_bound_at_every_precision(device, scenario):
    for precision in gpu_precisions(find_device(device)):
        timeline, analyst = play(scenario, device, precision=precision, before=10)
        assert timeline.facts_at(0)[fact.WORKLOAD_PRECISION] == precision
        assert all(0 < row["flops.measured"] < row["flops.busy"] for row in timeline)
        assert not analyst.gauge_at(19).overshoot


def test_a_token_costs_what_llama_8b_does_by_hand():
    # A layer has 2 × 4096² + 2 × 4096 × 1024 + 3 × 4096 × 14336 weights, so 32 have 6.979 G; the head has
    # 0.525 G. Over 2048 tokens, attention takes 4 × 32 × 4096 × 2048 = 1.074 G, and the cache is 0.268 GB.
    timeline, analyst = play("llm", before=20)
    prompt, reply = timeline.sample(3), timeline.sample(20)
    prompt_tokens, tokens = prompt["workload.prompt_tokens_per_s"], reply["workload.items_per_s"]
    assert (prompt["workload.items_per_s"], reply["workload.prompt_tokens_per_s"]) == (0, 0)
    assert prompt["flops.measured"] / prompt_tokens == pytest.approx(15.03e9, rel=1e-3)
    assert reply["flops.measured"] / tokens == pytest.approx(16.08e9, rel=1e-3)
    assert reply["workload.bandwidth_gb_s"] / tokens == pytest.approx(7.505 * 34 / 32 + 0.268, rel=1e-3)
    assert [analyst.gauge_at(row).binding_roof for row in (3, 20)] == ["compute", "memory"]
    assert median(timeline.columns["workload.bandwidth_pct"][10:]) == pytest.approx(74, abs=2)
    assert 0.9 < reply["workload.bandwidth_gb_s"] / reply["emc.bandwidth_gb_s"] < 1
    assert "Q4 gives up to 1.9×" in analyst.verdict_at(20).advice.text


@pytest.mark.parametrize(
    ("device", "name", "file_gb"),  # from the published parameter counts: 8.03, 3.21 and 1.24 G
    [
        ("orin-nx-16gb", "llama-3.1-8b Q8_0", 8.53),
        ("orin-nano-8gb-super", "llama-3.2-3b Q8_0", 3.41),
        ("nano", "llama-3.2-1b Q8_0", 1.32),
        ("nano-2gb", "llama-3.2-1b Q4_0", 0.70),
    ],
)
def test_the_language_model_fits_the_board(device, name, file_gb):
    sample = play("llm", device, before=1)[0].sample(1)
    assert sample.facts[fact.WORKLOAD_NAME] == name
    assert 0.3 < sample["gpu.memory_mib"] * 2**20 / 1e9 - file_gb < 0.9  # the cache and scratch space
    assert sample["ram.used_mib"] < 0.9 * sample["ram.total_mib"]


def test_a_mode_with_slower_memory_generates_fewer_tokens():
    fast, slow = (play("llm", "agx-orin-64gb", mode, before=1)[0].sample(1) for mode in ("MAXN", "MODE_15W"))
    assert slow["workload.items_per_s"] / fast["workload.items_per_s"] == pytest.approx(2133 / 3199, rel=0.05)


@pytest.mark.parametrize("interval_s", [0.1, 2.0])
def test_the_story_keeps_its_time_at_other_intervals(interval_s):
    timeline, _ = play("thermal", before=0, after=int(30 / interval_s), interval_s=interval_s)
    (episode,) = events(timeline, "throttling")
    assert 2 <= episode.time_s - timeline.time_s[0] <= 15


@pytest.mark.parametrize("interval_s", [0.001, 1.0, 86400.0])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_readings_stay_possible(scenario, interval_s):
    timeline = Timeline(islice(simulate(scenario, interval_s=interval_s), 500))
    for name, column in timeline.columns.items():
        values = [value for value in column if value == value]
        assert min(values) >= 0, name
        assert max(values) <= (100 if name.endswith("_pct") else 104 if name.endswith("_c") else 1e15), name
    assert max(timeline.columns["ram.used_mib"]) < timeline.columns["ram.total_mib"][0]


def test_readings_move_together():
    columns = play("vision", before=HISTORY)[0].columns
    for name in ("power.total_w", "emc.bandwidth_gb_s", "flops.measured"):
        assert correlation(columns["flops.busy"], columns[name]) > 0.9
    assert correlation(columns["gpu.load_pct"], columns["gpu.clock_mhz"]) > 0.5
    assert correlation(columns["power.total_w"], columns["temp.gpu_c"]) > 0.5
    assert correlation(columns["temp.gpu_c"], columns["fan.0.rpm"]) > 0.8


@pytest.mark.parametrize(
    ("device", "rails"),
    [
        ("tk1", ""),
        ("tx1", "vdd_in vdd_gpu vdd_cpu"),
        ("nano", "pom_5v_in pom_5v_gpu pom_5v_cpu"),
        ("xavier-nx", "vdd_in vdd_cpu_gpu_cv vdd_soc"),
        ("agx-xavier", "gpu cpu soc cv vddrq sys5v"),
        ("orin-nano-4gb", "vdd_in vdd_cpu_gpu_cv vdd_soc"),
        ("agx-orin-32gb", "vdd_gpu_soc vdd_cpu_cv vin_sys_5v0 vddq_vdd2_1v8ao"),
        ("thor-t4000", "vin vdd_gpu vdd_cpu_soc_mss vin_sys_5v0"),
    ],
)
def test_a_module_has_its_own_rails(device, rails):
    sample = play("vision", device)[0].sample(30)
    watts = {name: sample[name] for name in sample if name.startswith("rail.") and name.endswith("_w")}
    assert set(watts) == {f"rail.{rail}_w" for rail in rails.split()}
    assert all(value <= sample["power.total_w"] for value in watts.values())


# Medians of real logs while the GPU is busy.
@pytest.mark.parametrize(
    ("scenario", "device", "mode", "watts"),
    [
        ("thermal", "orin-nano-8gb-super", "MAXN_SUPER", 17.1),
        ("llm", "orin-nano-8gb-super", "MAXN_SUPER", 21.5),
        ("thermal", "orin-nano-8gb", "7W", 5.8),
        ("thermal", "agx-orin-64gb", "MAXN", 41.4),
    ],
)
def test_power_is_near_that_of_real_boards(scenario, device, mode, watts):
    timeline, _ = play(scenario, device, mode, before=10, after=0)
    assert median(timeline.columns["power.total_w"]) == pytest.approx(watts, rel=0.12)


def test_the_default_board_has_every_reading_of_an_orin():
    timeline, _ = play(None, before=HISTORY)
    absent = {metric.name for metric in CATALOGUE} - {describe(name).metric.name for name in timeline.columns}
    limits = {"rail.{rail}.limit_a", "rail.{rail}.headroom_a"}  # only an input rail has them
    absent -= {"workload.prompt_tokens_per_s", "workload.bandwidth_gb_s", "workload.bandwidth_pct"}
    absent -= {"ram.used_pct", "swap.used_pct"}  # only jtop's logs have them
    assert absent <= {"iram.used_mib", "iram.total_mib", "power.partial", "gpu.{cluster}.clock_mhz", *limits}


def test_a_module_of_the_users_own(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "name: Mine\narchitecture: ampere\nsm_count: 12\ngpu_mhz: 90\npower_total: [{rails: [left, right]}]\n"
    )
    sample = play("vision", path)[0].sample(30)
    assert sample["flops.rated"] == pytest.approx(12 * 4 * 256 * 2 * 90e6)
    assert sample["power.total_w"] == pytest.approx(sample["rail.left_w"] + sample["rail.right_w"])


def test_a_memory_clock_below_one_megahertz_still_plays(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("architecture: ampere\nsm_count: 12\ngpu_mhz: 900\nemc_mhz: 0.4\nbus_bits: 128\n")
    for scenario in SCENARIOS:
        samples = islice(simulate(scenario, choices=choose(path)), 400)
        assert all(0 < sample["emc.clock_mhz"] <= 0.4 for sample in samples)


def test_it_is_the_same_every_time():
    first, second = (list(islice(simulate(timestamp=86400.0, interval_s=0.5), 50)) for _ in range(2))
    assert [dict(sample) for sample in first] == [dict(sample) for sample in second]
    assert first[4].when.isoformat() == "1970-01-02T00:00:02+00:00"


def test_the_source_gives_history_and_then_labelled_samples():
    source = open_source(SourceOptions(demo="llm", overrides=choose("orin-nx-16gb"), interval_s=0.01))
    history, *live = islice(source, 4)
    assert (source.kind, len(history)) == ("demo", 400)
    assert [sample.time_s for sample in live] == pytest.approx([4.0, 4.01, 4.02])
    for sample in (history.sample(0), *live):
        assert isinstance(sample, Sample)
        assert (sample.facts[fact.SIMULATED], sample.facts[fact.DEVICE]) == ("llm", "orin-nx-16gb")
    assert [process.memory_mib for process in live[0].gpu_processes] == [live[0]["gpu.memory_mib"]]


@pytest.mark.parametrize(
    ("scenario", "chosen", "remedy"),
    [
        ("quake", {}, "vision, llm, thermal, starved"),
        ("vision", {"mode": "9W"}, "MODE_30W"),
        ("vision", {"device": "nano", "precision": "fp8"}, "fp16"),
    ],
)
def test_a_wrong_choice_is_refused_at_once(scenario, chosen, remedy):
    with pytest.raises(MisuseError, match=remedy):
        open_source(SourceOptions(demo=scenario, overrides=choose(**chosen)))


def test_it_needs_no_numpy():
    code = "import sys, jettop.api.demo as demo; next(demo.simulate()); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "device", ["xavier-nx", "orin-nano-4gb", "orin-nano-8gb-super", "orin-nx-16gb-super"]
)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_an_input_rail_that_raises_no_alarm_stays_under_its_limit(scenario, device):
    timeline, _ = play(scenario, device, before=200)
    assert min(timeline.columns["rail.vdd_in.headroom_a"]) > 0
