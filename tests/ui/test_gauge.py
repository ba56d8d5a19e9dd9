"""What the overview says about a board."""

import pytest

from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.model.work import Work, Workload
from jettop.ui.draw.chart import tall
from jettop.ui.history import History
from tests.ui.harness import ORIN, Given, loaded, showing, steady, story, working

BUSY = {"gpu.load_pct": 84.0, "gpu.clock_mhz": 816.0}
ORIN_NANO = {"ram.total_mib": 7620.0, "temp.soc0_c": 50.0, **{f"cpu.{core}.on": 1.0 for core in range(6)}}


@pytest.mark.parametrize("size", [(20, 5), (80, 24), (200, 50)])
async def test_busy_time_gives_only_a_bound(size):
    # 16 SMs × 4 tensor cores × 256 FMA × 2 × 816 MHz × 84%
    async with showing(steady(10, BUSY), size) as screen:
        assert "≤ 22.5 TFLOPS" in screen.text


async def test_a_reporting_workload_makes_the_headline_and_sets_the_precision():
    async with showing(Given("file", Timeline(working(10, BUSY, 9.8e12, "[b]net\x1b[2J", "int8")))) as screen:
        assert "Achieved 9.80 TOPS, 11% of 85.2 TOPS peak" in screen.text
        assert "[b]net?[2J" in screen.text


async def test_a_rate_above_its_bound_is_shown_whole_and_called_out():
    async with showing(Given("file", Timeline(working(30, BUSY, 90e12)))) as screen:
        text = await screen.press("end")
        assert "90.0 TFLOPS" in text
        assert "Above its bound" in text


async def test_a_picked_precision_gives_way_to_a_workload_that_starts():
    session = await loaded(steady(5, BUSY, kind="root"))
    async with showing(session) as screen:
        assert "INT8" in await screen.press("p")
        session.add(
            Sample(5.0, {**BUSY, "flops.measured": 1e12}, None, {**ORIN, "workload.precision": "tf32"})
        )
        screen.dashboard.redraw()
        assert "Compute TF32" in screen.text


async def test_sparsity_doubles_the_peak():
    async with showing(steady(5, BUSY)) as screen:
        assert "85.2 TFLOPS peak" in await screen.press("s")


async def test_a_missing_reading_shows_its_remedy_and_never_a_zero():
    facts = {**ORIN, "missing.emc.load_pct": "root"}
    async with showing(steady(5, {"gpu.load_pct": 50.0}, facts, kind="board")) as screen:
        assert "EMC    needs root: sudo jettop" in screen.text
        assert "Loose bound: no GPU clock or power mode" in screen.text
        assert " 0%" not in screen.text


async def test_a_guess_is_shown_as_one_and_keys_settle_it():
    async with showing(steady(5, {**ORIN_NANO, "gpu.load_pct": 50.0}, {})) as screen:
        assert "Orin Nano 8GB?" in screen.text
        assert "fits the data" in await screen.press("d")
        text = await screen.press("enter")
        assert "Orin Nano 8GB (assumed)" in text
        assert "10.2 TFLOPS peak" in text
        text = await screen.press("m", "down", "down", "enter")
        assert "7W (assumed)" in text
        assert "≤ 1.67 TFLOPS" in text  # 4 SMs at 408 MHz, half the time


async def test_an_unknown_board_shows_its_readings_and_how_to_give_it_a_spec():
    sample = Sample(
        0.0, {**BUSY, "temp.gpu_c": 41.0}, None, {"board.model": "Prototype", "board.l4t": "77.1"}
    )
    async with showing(Given("root", sample)) as screen:
        for wanted in ("Prototype", "L4T 77.1", "84%", "816 MHz", "41°", "--device FILE.yaml"):
            assert wanted in screen.text


async def test_thor_without_its_input_rail_shows_a_lower_bound():
    rails = {"rail.vdd_gpu_w": 2.0, "rail.vdd_cpu_soc_mss_w": 5.0, "rail.vin_sys_5v0_w": 4.0}
    async with showing(steady(5, rails, {"board.device": "thor-t5000"})) as screen:
        assert "Power ≥ 11.00 W" in screen.text


async def test_help_explains_gr3d():
    async with showing(steady(5, BUSY)) as screen:
        assert "not an average over the" in await screen.press("question_mark")
        assert "Achieved" in await screen.press("escape")


async def test_work_reported_in_one_precision_is_not_shown_as_another():
    facts = {**ORIN, "workload.name": "net", "workload.precision": "fp16"}
    async with showing(steady(10, {**BUSY, "flops.measured": 9.8e12}, facts)) as screen:
        text = await screen.press("p")
        assert "Achieved ≤ 44.9 TOPS" in text
        assert "9.80" not in text


async def test_a_device_that_cannot_be_this_board_is_called_out():
    async with showing(steady(5, {**BUSY, "gpu.sm_count": 16.0}, {"board.device": "nano"})) as screen:
        assert "The GPU has 16 SMs on, more than Nano 4GB; check --device" in screen.text


async def test_every_rail_of_a_board_with_six_shows_on_the_power_page():
    rails = ("gpu", "cpu", "soc", "cv", "vddrq", "sys5v")
    readings = {f"rail.{rail}_w": 1.0 for rail in rails}
    async with showing(steady(5, readings, {"board.device": "agx-xavier"})) as screen:
        assert (await screen.press("5")).count("Σ ") == len(rails) + 1  # and once in the legend


async def test_a_chart_shows_rows_of_another_precision_only_as_a_bound_on_its_own_scale():
    rows = working(10, BUSY, 9e12, precision="int8") + working(10, BUSY, 4e12, start=10)
    session = await loaded(Given("file", Timeline(rows)))
    history, fp16 = History(session.analyst), session.analyst.setup
    window = history.window(0, 5, 4)
    assert history.rung("flops.busy", window, fp16) == pytest.approx([22.46e12] * 4, rel=1e-3)
    measured = history.rung("flops.measured", window, fp16)
    assert measured == pytest.approx([float("nan")] * 2 + [4e12] * 2, nan_ok=True)
    assert history.highest("flops.measured", fp16) == pytest.approx(4e12)


SIZES = [(80, 24), (110, 32)]
# 37.8 W in all, at MAXN, where the memory's peak is 204.8 GB/s
FLAT_OUT = {"gpu.load_pct": 99.0, "gpu.clock_mhz": 1300.0}
FLAT_OUT |= {"rail.vdd_gpu_soc_w": 28.0, "rail.vdd_cpu_cv_w": 2.0, "rail.vin_sys_5v0_w": 7.8}
NOTE = (
    "llama-server gives no counts, because it was started with --no-slots and without --metrics; "
    "restart it with --metrics to see tokens and joules."
)


def serving(tokens=18, ops=288e9, prompt=0, gigabytes=152, *, readings=(), facts=(), **details):
    model = Workload("llama-8b Q8", "fp16", unit="tokens", weight_bits=8.5, **details)
    work = Work(model, -1.0, 0.0, tokens, ops, prompt, gigabytes)
    facts = {**ORIN, "power.mode": "MAXN", "missing.emc.load_pct": "root", **model.facts(), **dict(facts)}
    rows = (Sample(float(at), FLAT_OUT | dict(readings), None, facts, work=(work,)) for at in range(8))
    return Given("board", *rows)


def shows_large(text, figure):
    return all(f"│ {row} " in text for row in tall(figure))


def row_of(text, label):
    return next(line for line in text.splitlines() if f" {label:<9}" in line and "╭" not in line)


async def test_the_whole_ladder_is_there_at_80_by_24():
    async with showing(Given("file", Timeline(working(10, BUSY, 601e9)))) as screen:
        text = screen.text
    assert shows_large(text, "0.60")  # in the unit of the peak
    assert "│ TFLOPS " in text
    assert "−37% clock" in row_of(text, "Clock")  # 816 of 1300 MHz
    assert "−16% idle" in row_of(text, "Busy")
    assert "−97% kernels" in row_of(text, "Measured")  # 0.601 of 22.5 TFLOPS


@pytest.mark.parametrize("size", SIZES)
async def test_with_nothing_measured_the_large_figure_is_busy_time(size):
    async with showing(steady(5, BUSY), size) as screen:
        assert shows_large(screen.text, "84%")


@pytest.mark.parametrize("size", SIZES)
async def test_a_language_model_shows_tokens_joules_both_roofs_and_advice(size):
    async with showing(serving(), size) as screen:
        text = screen.text
    assert shows_large(text, "18.0")
    for wanted in ("llama-8b Q8", "18.0 tokens/s · 2.10 J a token", "74% of the memory's bandwidth", "1.9×"):
        assert wanted in text
    assert "0.7% of peak" in row_of(text, "Measured")
    assert "74% of peak ← binds" in row_of(text, "Memory")
    assert "kernels" not in text


@pytest.mark.parametrize("size", [(80, 24), (76, 20), (110, 40), (40, 14)])
async def test_a_verdict_keeps_its_evidence_and_its_advice_at_any_width(size):
    async with showing(story("thermal", 420), size) as screen:
        assert "the clocks are held down at 97°C" in screen.text
        assert "Free or replace the fan" in screen.text


async def test_evidence_that_does_not_fit_beside_the_title_goes_under_it():
    starved = BUSY | {"gpu.load_pct": 20.0, "cpu.0.load_pct": 100.0}
    async with showing(steady(5, starved, kind="board"), (110, 40)) as screen:
        assert "│ a core is 100% busy while the GPU waits 80% of the time" in screen.text


@pytest.mark.parametrize(
    ("kind", "how"), [("board", "press c"), ("remote", "jettop set mode maxn (on the board)")]
)
async def test_advice_says_how_to_change_the_board_on_screen(kind, how):
    async with showing(
        steady(5, BUSY | {"gpu.load_pct": 99.0, "gpu.cap_mhz": 816.0, "gpu.sm_count": 16.0}, kind=kind)
    ) as screen:
        assert f"MAXN is up to 1.6× as fast: {how}" in screen.text


@pytest.mark.parametrize(
    ("ops", "uncounted", "large", "unit"),
    [(2e9, (), "2.00", "GFLOPS"), (9e12, ("torch.compile",), "100", "images/s")],
)
async def test_the_large_figure_is_neither_a_false_zero_nor_a_lower_bound(ops, uncounted, large, unit):
    work = Work(Workload("net", "fp16", uncounted=uncounted, of_images=True), -1.0, 0.0, 100, ops)
    rows = (Sample(float(at), BUSY, None, ORIN | work.workload.facts(), work=(work,)) for at in range(5))
    async with showing(Given("board", *rows)) as screen:
        assert shows_large(screen.text, large)
        assert f"│ {unit} " in screen.text


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (ORIN, ["INT8", "FP64", "FP32", "FP16"]),
        (
            ORIN | {"workload.name": "net", "workload.precision": "tf32"},
            ["FP16", "INT8", "FP64", "FP32", "TF32"],
        ),
        ({"board.device": "agx-xavier-industrial"}, ["INT8", "FP32", "FP16"]),  # its clock is unverified too
    ],
)
async def test_p_skips_unverified_rates_unless_work_runs_in_one(facts, expected):
    async with showing(steady(2, BUSY, facts)) as screen:
        for precision in expected:
            assert f" {precision} " in (await screen.press("p")).splitlines()[1]


async def test_the_specs_page_leads_from_the_datasheet_to_the_gauge():
    async with showing(steady(2, BUSY)) as screen:
        rows = (await screen.press("8")).splitlines()[2:7]
        wanted = [
            "datasheet's 275 TOPS",
            "275.3 TOPS",
            "170.5 TOPS",
            "85.2 TOPS",
            "42.6 TFLOPS   ← the gauge",
        ]
        assert all(part in row for part, row in zip(wanted, rows, strict=True))
        assert "85.2 TOPS     ← the gauge" in await screen.press("p")


async def test_work_that_waits_for_memory_is_not_lost_to_kernels():
    rows = working(10, BUSY | {"emc.load_pct": 82.0, "emc.clock_mhz": 3199.0}, 601e9)
    async with showing(Given("file", Timeline(rows))) as screen:
        assert "−97% memory waits" in screen.text


@pytest.mark.parametrize(
    ("source", "large", "wanted"),
    [
        (lambda: serving(0, 8e12, 1500, 8), "1500", ["prompt tokens/s", "25.2 mJ", "19% of peak ← binds"]),
        (
            lambda: serving(missed="no --metrics"),
            "99%",
            ["≥ 18.0 tokens/s", "≤ 2.10 J", "≥74% of peak ← binds"],
        ),
        (lambda: serving(ops=None, gigabytes=None), "18.0", ["2.10 J", "operations are not counted"]),
        (lambda: serving(4, 64e9, 0, 34, engine="cpu"), "4.00", ["Q8 on the CPU", "34.0 GB/s"]),
        (lambda: serving(0, 0, 0, 0, readings={"gpu.load_pct": 0.0}), "0", ["tokens/s", "Idle"]),
    ],
)
async def test_a_language_model_in_other_states(source, large, wanted):
    async with showing(source()) as screen:
        assert shows_large(screen.text, large)
        assert [each for each in wanted if each not in screen.text] == []


@pytest.mark.parametrize("size", [(76, 20), *SIZES])
async def test_a_servers_note_can_be_read_whole(size):
    async with showing(serving(ops=None, gigabytes=None, facts={"server.note": NOTE}), size) as screen:
        gauge_width = screen.text.splitlines()[1].index("╮")
        assert NOTE in " ".join(line[:gauge_width].strip("│╰─ ") for line in screen.text.splitlines())
        assert "2.10 J a token" in screen.text


async def test_other_pages_chart_tokens_and_the_models_bandwidth_without_root():
    async with showing(serving()) as screen:
        assert "Generated tokens/s" in await screen.press("2")
        text = await screen.press("4")
    assert all(part in text for part in ("needs root", "152 GB/s", "74% of 205 GB/s", "model GB/s · "))
