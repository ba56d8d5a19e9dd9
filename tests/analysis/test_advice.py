"""Gains are worked out by hand from NVIDIA's tables of modes and rates, and rounded up to a tenth."""

import pytest

from jettop.analysis.analyst import Analyst
from jettop.analysis.runs.document import document
from jettop.analysis.summary import summarise
from jettop.model import facts as fact
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.model.work import Workload
from jettop.outputs import snapshot
from jettop.outputs.prometheus import BoardState, families
from jettop.outputs.summary.html import report
from jettop.outputs.summary.text import render
from jettop.specs.catalogue import all_devices
from jettop.specs.overrides import choose
from tests.analysis.timelines import analysed, of_readings

FLAT_OUT = {"gpu": 99, "mhz": 1020, "emc": 30, "emc_mhz": 3199, "core": 20}
HOT = {"throttling": 1, "cap": 1020, "mhz": 510}
KERNELS = "What is left is in the kernels; jettop run --count measures them"


def said(analyst):
    """A steady log gets the same line in its summary as at its last row."""
    advice = analyst.verdict_at(len(analyst.timeline) - 1).advice
    assert summarise(analyst).verdicts[0].advice == (advice and str(advice))
    assert len(str(advice)) <= 70
    return advice and str(advice)


def advice(changes, device="orin-nano-8gb-super", **overrides):
    return said(analysed([FLAT_OUT | changes] * 4, device=device, **overrides))


def in_mode(name, **facts):
    return {"facts": {fact.POWER_MODE: name, **facts}}


def working(precision, **more):
    return {"items": 100, "ops": 1e11, "workload": Workload("net", precision, **more)}


def with_cores(loads, readings, facts=None, device="agx-orin-64gb"):
    rows = (readings | {f"cpu.{n}.load_pct": float(load) for n, load in enumerate(each)} for each in loads)
    return Analyst.of(
        Timeline(Sample(n, row, None, facts or {}) for n, row in enumerate(rows)), choose(device)
    )


@pytest.mark.parametrize(
    ("device", "mode", "mhz", "fastest", "gain", "word"),
    [
        ("agx-orin-64gb", "MODE_50W", 816, "MAXN", 1.6, "maxn"),  # 1300.5 / 816
        ("agx-orin-64gb", "MODE_30W", 612, "MAXN", 4.3, "maxn"),  # 16 × 1300.5 / (8 × 612)
        ("agx-orin-64gb", "MODE_15W", 408, "MAXN", 8.5, "maxn"),  # 16 × 1300.5 / (6 × 408)
        ("orin-nano-8gb", "7W", 408, "15W", 3.1, "15w"),  # 8 × 624.75 / (4 × 408)
        ("orin-nano-8gb-super", "7W", 408, "MAXN_SUPER", 5.0, "maxn_super"),  # 8 × 1020 / (4 × 408)
        ("orin-nx-16gb", "25W", 408, "MAXN", 2.3, "maxn"),  # 918 / 408
        ("xavier-nx", "MODE_10W_DESKTOP", 510, "MODE_20W_6CORE", 2.2, "20w_6core"),  # 1109.25 / 510
        ("thor-t5000", "70W", 1530, "MAXN", 1.8, "maxn"),  # 20 × 1575 / (12 × 1530)
    ],
)
def test_a_faster_mode_is_named_with_its_gain(device, mode, mhz, fastest, gain, word):
    line = f"{fastest} is up to {gain}× as fast: jettop set mode {word}"
    assert advice({"mhz": mhz, **in_mode(mode)}, device) == line
    if device != "thor-t5000":  # whose 1530 MHz is too near the top to tell a mode by
        assert advice({"mhz": mhz - 1}, device) == line


@pytest.mark.parametrize(
    ("changes", "line"),
    [
        ({"gpu": 2}, None),
        ({"gpu": 2, "mhz": 408, **in_mode("7W")}, None),
        # Modes: only those that the board lists, and never the one that it is in.
        (
            {"mhz": 612, **in_mode("15W", **{fact.POWER_MODES: "0:15W 1:25W"})},
            "25W is up to 1.5× as fast: jettop set mode 25w",
        ),
        ({"mhz": 612, **in_mode("15W", **{fact.POWER_MODES: "0:15W 1:7W"})}, KERNELS),
        ({"mhz": 816, "cap": 816, **in_mode("MAXN_SUPER")}, KERNELS),
        (
            {"mhz": 510, "cap": 510, "sms": 8, **in_mode("MINE")},
            "MAXN_SUPER is up to 2.0× as fast: jettop set mode maxn_super",
        ),
        ({"mhz": None}, "Check the power mode, which is not known here: jettop set mode"),
        # Clocks, up to the mode's cap.
        (
            {"mhz": 306, **in_mode("15W")},
            "Locked clocks run the GPU up to 2.0× as fast: jettop set clocks on",
        ),
        (
            {"mhz": 306, **in_mode("15W", **{fact.CLOCKS_LOCKED: "yes"})},
            "The clocks are locked already; check the power supply and cooling",
        ),
        # Heat.
        (HOT | {"duty": 60, "rpm": 2000}, "Run the fan at full for up to 2.0× the speed: jettop set fan 100"),
        (HOT | {"duty": 60, "gpu": 20}, "Run the fan at full: jettop set fan 100"),
        (HOT | {"duty": 100}, "The fan is at full; improve the airflow for up to 2.0× the speed"),
        (HOT, "Cool the module better for up to 2.0× the speed"),
        (HOT | {"duty": 60, "rpm": 0}, "Cool the module better for up to 2.0× the speed"),
        # Power.
        (
            {"alarms": 1, **in_mode("MAXN_SUPER")},
            "25W draws less power: jettop set mode 25w",
        ),
        ({"alarms": 1, "mhz": 408, **in_mode("7W")}, "Check the power supply and its cable"),
        # A GPU that waits gains nothing from a faster mode.
        (
            {"gpu": 40, "mhz": 408, **in_mode("7W")},
            "Batch or overlap the input for up to 2.5× the work at this clock",
        ),
        (
            {"gpu": 25, "core": 100, "mhz": 408, **in_mode("7W")},
            "Take work off core 0 for up to 4.0× the GPU time",
        ),
        ({"gpu": 0, "core": 100}, "Move work from core 0 to other cores or the GPU"),
        # Memory: 3199 / 2133 MHz, and 8.5 / 4.5 bits.
        (
            {"emc": 80, "emc_mhz": 2133, "mhz": 612, **in_mode("15W")},
            "MAXN_SUPER has up to 1.5× the bandwidth: jettop set mode maxn_super",
        ),
        ({"emc": 80, "emc_mhz": 2133}, "Use smaller weights or larger batches, to read less for each item"),
        ({"emc": 80, **working("fp32")}, "FP16 moves fewer bytes than FP32, for up to 2.0× the speed"),
        (
            {"emc": 80, **working("fp16", unit="tokens", weight_bits=8.5)},
            "Quantising to Q4 gives up to 1.9× the tokens",
        ),
        (
            {"emc": 80, **working("fp16", unit="tokens", weight_bits=4.9)},
            "Use a smaller model, or parallel requests, which share each read",
        ),
    ],
)
def test_the_advice_follows_the_evidence(changes, line):
    assert advice(changes) == line


@pytest.mark.parametrize(
    ("device", "mhz", "work", "line"),
    [
        ("agx-orin-64gb", 1300, working("fp16"), "INT8 is up to 2.0× as fast as FP16"),
        # 4 tensor cores of 256 FMA, against 128 CUDA cores; and on Xavier 8 of 64, against 64.
        (
            "agx-orin-64gb",
            1300,
            working("fp32"),
            "FP16 is up to 8.0× as fast as FP32, and less if that runs as TF32",
        ),
        ("agx-xavier", 1377, working("fp32"), "FP16 is up to 8.0× as fast as FP32"),
        (
            "agx-orin-64gb",
            1300,
            working("tf32"),
            "FP16 is up to 2.0× as fast as TF32, whose rate is unverified",
        ),
        ("thor-t5000", 1575, working("fp8"), "FP4 is up to 2.0× as fast as FP8"),
        # Orin's INT4 rate is unverified. 16 × 4 × 512 × 2 × 1.3 GHz × 99% is 84.3 TOPS.
        (
            "agx-orin-64gb",
            1300,
            working("int8") | {"ops": 25e12},
            "Larger batches or better kernels give up to 3.4× the speed",
        ),
        ("agx-orin-64gb", 1300, working("int8"), "Try larger batches, or profile the kernels"),
        # Nano has no INT8. 256 × 2 × 921.6 MHz × 99% is 467 GFLOPS.
        ("nano", 921.6, working("fp16"), "Larger batches or better kernels give up to 4.7× the speed"),
        (
            "agx-orin-64gb",
            1300,
            working("fp16", engine="dla"),
            "Try larger batches, or profile the kernels",
        ),
        ("agx-orin-64gb", 1300, {}, KERNELS),  # FP16 is only the gauge's default
    ],
)
def test_a_lower_precision_needs_a_known_one_and_a_verified_rate(device, mhz, work, line):
    assert advice({"mhz": mhz, **work}, device) == line


def test_modules_that_disagree_give_no_figure():
    orin_nano = {"ram.total_mib": 7620.0, "temp.soc0_c": 50.0} | {f"cpu.{n}.on": 1.0 for n in range(6)}

    def at(mhz):
        analyst = of_readings([orin_nano | {"gpu.load_pct": 99.0, "gpu.clock_mhz": mhz}] * 3)
        assert len(analyst.setup.identity.candidates) > 1
        return said(analyst)

    assert at(407.0) == "A faster mode may help (--device gives the gain): jettop set mode"
    assert at(306.0) == "Locked clocks may be faster: jettop set clocks on"


def test_a_clock_at_a_modes_cap_is_not_that_mode_with_more_cores_on():
    busy = {"gpu.load_pct": 99.0, "gpu.clock_mhz": 612.0}
    assert said(with_cores([[9] * 8] * 3, busy)).startswith("MAXN is up to 4.3×")
    assert said(with_cores([[9] * 12] * 3, busy)).startswith("Locked clocks run the GPU up to 2.2×")


@pytest.mark.parametrize(
    ("loads", "process", "what"),
    [
        ([[5, 5, 99]] * 4, "python3", "core 2 (python3)"),
        ([[99, 5], [5, 99]] * 2, "python3", "python3"),
        ([[99, 5], [5, 99]] * 2, "", "the busiest core"),
        ([[99, 95]] * 4, "", "the CPU"),
        ([[5] * 11 + [99]] * 4, "\x1b[2J" + "x" * 99, "core 11 (?[2Jxxxxxxxxxxx)"),
    ],
)
def test_cpu_bound_names_what_it_can(loads, process, what):
    analyst = with_cores(loads, {"gpu.load_pct": 10.0}, {fact.BUSIEST_PROCESS: process})
    assert said(analyst) == f"Take work off {what} for up to 10.0× the GPU time"


def test_every_mode_of_every_module_fits_the_line():
    for device in all_devices():
        for mode in device.modes:
            steady = FLAT_OUT | {"mhz": mode.gpu_mhz, "emc_mhz": mode.emc_mhz, **in_mode(mode.name)}
            for changes in ({"emc": 1}, {"emc": 90}, {"alarms": 1}):
                line = str(analysed([steady | changes], device=device.id).verdict_at(0).advice)
                assert len(line) <= 70
                assert not line.startswith(f"{mode.name} ")


def test_a_summarys_gain_covers_the_time_of_its_verdict():
    """25% for 10 s and 55% for 20 s is 45%, however often each was sampled; the busy rest is left out."""
    rows = [{"gpu": 25, "at": n / 10} for n in range(101)] + [{"gpu": 55, "at": 10 + n} for n in range(1, 21)]
    rows += [{"gpu": 99, "at": 99, "after": "gap"}, {"gpu": 99}]
    assert "up to 2.3× the work" in summarise(analysed(rows)).verdicts[0].advice


def test_the_line_is_in_every_output():
    analyst = analysed([FLAT_OUT | {"mhz": 408, **in_mode("7W")}] * 3)
    line, summary = "MAXN_SUPER is up to 5.0× as fast: jettop set mode maxn_super", summarise(analyst)
    moment = analyst.sample(2), analyst.gauge_at(2), analyst.verdict_at(2)
    assert snapshot.flat(*moment)["advice"] == document(summary)["verdicts"][0]["advice"] == line
    for text in (snapshot.render(*moment).plain, render(summary).plain):
        assert any(row.startswith("Advice") and row.endswith(line) for row in text.splitlines())
    assert line in report([(summary, analyst)])
    (served,) = (each for each in families(BoardState(*moment, {}, {}, {})) if "advice" in each.name)
    assert [(point.labels, point.value) for point in served.samples] == [({"remedy": "mode"}, 5.0)]
