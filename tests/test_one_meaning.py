"""Random stories of an AGX Orin, told by every output. Each must agree with the truth."""

import asyncio
import csv
import json
from collections import Counter
from dataclasses import dataclass

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import jettop
from jettop import cli
from jettop.model.sample import Draft, Sample
from jettop.model.units import format_rate
from jettop.outputs import snapshot
from jettop.probe.folder import ReportFile
from jettop.runtime.exporter import Exporter
from jettop.runtime.live import Snapshot
from jettop.runtime.session import Session
from jettop.sources.opening import SourceOptions, open_source
from jettop.sources.recording.recorder import Recorder
from jettop.specs.overrides import choose
from jettop.ui.history import History
from jettop.ui.panels import gauge as gauge_panel
from jettop.ui.playback import Player
from jettop.ui.view_state import ViewState
from jettop.workloads.live import LiveWork
from jettop.workloads.reports import ReportReader
from tests.ui.harness import Given

# From NVIDIA's data sheet: 16 SMs at 1300.5 MHz, with 4 tensor cores of 256 FP16 or 512 INT8 FMAs each.
OPS_PER_SM_CLOCK = {"fp16": 2048, "int8": 4096}
MODES = {"MAXN": (16, 1300.5), "MODE_30W": (8, 612.0)}
OPS_PER_ITEM = 1e9

parts = st.fixed_dictionaries(
    {
        "mode": st.sampled_from(list(MODES)),
        "load": st.sampled_from([0.0, 50.0, 99.0]),
        "watts": st.sampled_from([8.0, 30.0]),
        "gap": st.booleans(),
        "job": st.none()
        | st.tuples(st.sampled_from(["fp16", "int8"]), st.sampled_from(["gpu", "gpu", "dla"])),
        # The items that are finished at each sample. A job ends with one, and is closed at the next.
        "items": st.lists(st.sampled_from([0, 0, 1, 7, 300]), min_size=1, max_size=7).map(lambda n: [*n, 5]),
    }
)


@dataclass
class Moment:
    sample: Sample
    mode: str
    precision: str
    rungs: dict
    workload: str
    items_per_s: float | None  # known only where items have been finished at every sample so far
    verdict: str = ""  # as the live dashboard gave it


def tell(story, chosen):
    """The raw samples, as the real reader of reports makes them, beside what is true of each."""
    reader, live, moments, time_s, precision = ReportReader(), LiveWork(), [], 0.0, chosen or "fp16"
    totals, seconds, joules = Counter(), Counter(), 0.0

    def take(part, report=None, after=None, rate=None):
        nonlocal joules
        sms, mhz = MODES[part["mode"]]
        rails = {"rail.vdd_gpu_soc_w": part["watts"] - 5, "rail.vdd_cpu_cv_w": 2.0, "rail.vin_sys_5v0_w": 3.0}
        readings = {"gpu.load_pct": part["load"], "gpu.clock_mhz": mhz, **rails}
        draft = Draft(readings, {"board.device": "agx-orin-64gb", "power.mode": part["mode"]})
        files = [ReportFile(report["name"], "robot", json.dumps(report).encode(), 0.0)] if report else []
        reader.look(files, time_s)
        live.add(reader.take(), draft, time_s)
        if moments and not after:
            joules += (moments[-1].sample["rail.vdd_gpu_soc_w"] + 5 + part["watts"]) / 2
        peak = OPS_PER_SM_CLOCK[precision] * 1e6
        rungs = {"flops.rated": 16 * 1300.5 * peak, "flops.mode": sms * mhz * peak}
        rungs |= {"flops.clock": sms * mhz * peak, "flops.busy": sms * mhz * peak * part["load"] / 100}
        if rate is not None and part["job"] == (precision, "gpu"):
            rungs["flops.measured"] = rate * OPS_PER_ITEM
        sample = Sample(time_s, readings, None, draft.facts, after, work=tuple(draft.work))
        moments.append(Moment(sample, part["mode"], precision, rungs, report["name"] if report else "", rate))

    take(story[0])
    for number, part in enumerate(story):
        time_s += 60 if part["gap"] else 1
        take(part, after="gap" if part["gap"] else None)
        job, done, counted_s, before = part["job"], 0, 0.0, 1
        if job and job[1] == "gpu":
            precision = chosen or job[0]
        for second, items in enumerate(part["items"], 1):
            time_s, done, counted_s = time_s + 1, done + items, second if items else counted_s
            report = job and {
                "name": f"job{number}",
                "precision": job[0],
                "engine": job[1],
                "elapsed_s": second,
                "items": done,
                "ops": done * OPS_PER_ITEM,
                "counted_s": counted_s,
                "done": second == len(part["items"]),
            }
            take(part, report, rate=items if job and items and before else None)
            before = before and items
        if job:
            totals[job] += done
            seconds[job] += len(part["items"])
    return moments, totals, seconds, joules


def check_row(moment, readings, precision):
    """Where the rate is known it is the measured rung, and work of another kind never is."""
    expected = moment.rungs | ({"workload.items_per_s": moment.items_per_s} if moment.items_per_s else {})
    assert precision == moment.precision
    assert {name: readings.get(name) for name in expected} == pytest.approx(expected, rel=1e-5)
    if not moment.workload or (moment.items_per_s and "flops.measured" not in moment.rungs):
        assert readings.get("flops.measured") is None


def on_screen(session, row):
    player = Player(session.timeline, following=False)
    player.seek(session.timeline.time_s[row])
    view = ViewState(session, player, History(session.analyst))
    card = gauge_panel.gauge(view, 116, 11)
    text = "\n".join("".join(text for text, _ in line) for line in [card.subtitle, *card.body, card.note])
    return view, text


def command(*words):
    done = CliRunner().invoke(cli.jettop, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def scrape(exporter):
    return {
        (point.name, *point.labels.values()): point.value
        for family in exporter.collect()
        for point in family.samples
    }


async def replayed(path, overrides):
    session = Session(open_source(SourceOptions(file=str(path))), overrides)
    await session.start()
    await session.follow()
    return session


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(story=st.lists(parts, min_size=1, max_size=5), chosen=st.sampled_from([None, None, "fp16", "int8"]))
def test_every_output_tells_the_same_true_story(tmp_path_factory, story, chosen):
    moments, totals, seconds, joules = tell(story, chosen)
    path, overrides = tmp_path_factory.mktemp("story") / "story.jettop", choose(precision=chosen)
    options = ["--precision", chosen] if chosen else []
    with Recorder(path) as recorder:
        for moment in moments:
            recorder.write(moment.sample)

    live, exporter = Session(Given("root"), overrides), Exporter(1.0, overrides, clock=lambda: 0.0)
    replay, log = asyncio.run(replayed(path, overrides)), jettop.read(path, precision=chosen)
    command("export", path, *options, "-o", path.with_suffix(".csv"))
    table = list(csv.DictReader(path.with_suffix(".csv").read_text().splitlines()))
    for row, (moment, exported, in_python) in enumerate(zip(moments, table, log, strict=True)):
        live.add(moment.sample)
        exporter.add(moment.sample)
        (now, now_text), (then, then_text) = on_screen(live, row), on_screen(replay, row)
        for view, text in ((now, now_text), (then, then_text)):
            check_row(moment, view.sample, view.gauge.precision)
            assert (view.gauge.work.name, view.setup.mode_name) == (moment.workload, moment.mode)
            assert all(format_rate(rate, moment.precision) in text for rate in view.gauge.rungs.values())
        assert now.verdict == then.verdict
        if moment.items_per_s or not moment.workload:
            assert [c for c in now.gauge.caveats if not c.alarm] == [
                c for c in then.gauge.caveats if not c.alarm
            ]

        flat = snapshot.flat(*Snapshot(live.latest, now.gauge, now.verdict))
        check_row(moment, flat, flat["precision"])
        check_row(moment, in_python, in_python.precision)
        numbers = {name: float(text) for name, text in exported.items() if text and "." in name}
        check_row(moment, numbers, exported["precision"])
        assert (exported["power_mode"], exported.get("workload", "")) == (moment.mode, moment.workload)

        series = scrape(exporter)
        served = {
            "flops.rated": series["jetson_gpu_peak_flops", moment.precision],
            "flops.mode": series["jetson_gpu_mode_peak_flops", moment.precision],
            "flops.clock": series["jetson_gpu_clock_peak_flops", moment.precision],
            "flops.busy": series["jetson_gpu_estimated_flops", moment.precision, "upper"],
            "flops.measured": series.get(("jetson_gpu_measured_flops", moment.precision)),
            "workload.items_per_s": series.get(("jetson_workload_items_per_second",)),
        }
        check_row(moment, served, moment.precision)
        assert series["jetson_verdict_info", now.verdict.kind, now.verdict.title] == 1
        moment.verdict = now.verdict.title

    summary = json.loads(command("summary", path, "--json", *options))
    for energy in (summary["energy_j"], series["jetson_energy_joules_total",], *(
        session.energy.joules["power.total_w"] for session in (live, replay)
    )):  # fmt: skip
        assert energy == pytest.approx(joules)
    for (precision, engine), items in totals.items():
        assert series["jetson_workload_items_total", engine, precision] == items
        assert series["jetson_workload_operations_total", engine, precision] == items * OPS_PER_ITEM
    in_export = sum(float(row.get("workload.items_per_s") or 0) for row in table)
    assert in_export == pytest.approx(totals.total(), rel=1e-5)

    gauged = [moment for moment in moments[1:] if not moment.sample.after]
    if totals:
        work = summary["workload"]
        lead = work["precision"], work["engine"]
        claims = {job: (job[1] == "gpu", job[0] == chosen, items) for job, items in totals.items()}
        assert claims[lead] == max(claims.values())
        assert (work["items"], work["ops"]) == (totals[lead], totals[lead] * OPS_PER_ITEM)
        assert (work["duration_s"], work["items_per_s"]) == pytest.approx(
            (seconds[lead], totals[lead] / seconds[lead])
        )
        assert summary["metrics"]["workload.items_per_s"]["mean"] == pytest.approx(work["items_per_s"])
        on_ladder = lead == (summary["precision"], "gpu")
        assert on_ladder == (lead[1] == "gpu" and chosen in (None, lead[0]))
        assert summary["ladder"].get("flops.measured") == (
            pytest.approx(work["ops_per_s"]) if on_ladder else None
        )
        names = {f"job{number}" for number, part in enumerate(story) if part["job"] == lead}
        gauged = [
            each for each in gauged if each.workload in names and each.precision == summary["precision"]
        ]
        for rung in ("flops.rated", "flops.mode", "flops.busy"):
            mean = sum(moment.rungs[rung] for moment in gauged) / len(gauged)
            assert summary["ladder"][rung] == pytest.approx(mean, rel=1e-5)
    assert all(summary["metrics"][rung]["mean"] == mean for rung, mean in summary["ladder"].items())
    verdict_s = Counter(moment.verdict for moment in gauged)
    assert {each["title"]: each["seconds"] for each in summary["verdicts"]} == pytest.approx(verdict_s)
