import re
from html.parser import HTMLParser
from itertools import islice

import pytest

import jettop as package
from jettop.analysis.analyst import Analyst
from jettop.analysis.runs.comparison import compare
from jettop.analysis.runs.document import document
from jettop.analysis.summary import summarise
from jettop.analysis.time_range import parse_moment
from jettop.api.demo import simulate
from jettop.model import facts as fact
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.model.work import Work, Workload
from jettop.outputs.prometheus import BoardState, families
from jettop.outputs.runs.spreadsheet import as_csv
from jettop.outputs.runs.text import as_markdown, as_text
from jettop.outputs.summary import markdown
from jettop.outputs.summary.html import report
from jettop.outputs.summary.text import render
from jettop.runtime.logs import summarise_log
from jettop.sources.recording.recorder import Recorder
from tests.analysis.test_gauge import shown
from tests.analysis.timelines import analysed, of_readings, words, write_log


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def of_class(self, name):
        return [attrs for _, attrs in self.tags if attrs.get("class") == name]


def summary_of(path, last=None, **options):
    return summarise_log(package.read(path, **options), last=last)[0]


def test_a_summary_leads_with_the_answer_and_fits_one_screen():
    steady = {"mhz": 612, "emc": 20, "core": 30, "watts": 9, "temp": 50, "used": 900, "total": 7620}
    steady["facts"] = {fact.POWER_MODE: "15W"}
    idle, busy = [steady | {"gpu": 0}] * 9, [steady | {"gpu": 99, "items": 500, "ops": 2e12}] * 60
    lines = render(summarise(analysed(idle + busy + idle), "run.log")).plain.splitlines()
    labels = [line.split()[0] for line in lines[1:] if line[:1].isalpha()]
    assert labels[:5] == ["Workload", "Verdict", "Advice", "Energy", "Events"]
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert not any(line.startswith("GPU clock") for line in lines)  # it never changed
    assert lines[-7].startswith("While the workload ran")
    assert lines[-6].split() == ["GPU", "busy", *["99"] * 5, "%"]


def test_the_report_keeps_what_the_text_leaves_out(tmp_path):
    log = package.read(write_log(tmp_path / "run.log", [{}] * 3))
    text = Page(report([(summarise_log(log)[0], log.analyst)])).text
    assert all(
        part in text
        for part in (
            "mean 11% 12% 13% 14% off off; 729 MHz",
            "off or idle: NVDEC NVJPG OFA VIC",
            "EMC clock 2133",
        )
    )


def test_idling_and_a_brief_alarm_hide_no_advice():
    stretches = ((70, {"gpu": 0}), (25, {"gpu": 99, "mhz": 408}), (5, {"gpu": 99, "throttling": 1}))
    rows = [row | {"after": None if n else "new_run"} for count, row in stretches for n in range(count + 1)]
    assert render(summarise(analysed(rows))).plain.splitlines()[:4] == [
        "Verdict   Likely capped by the power mode for 25% of the time; Idle 70%",
        "Advice    MAXN_SUPER is up to 5.0× as fast: jettop set mode maxn_super",
        "Alarm     Thermal throttling for 5% of the time",
        "Advice    Cool the module better",
    ]


def test_an_assumed_period_is_labelled_until_one_is_given(tmp_path):
    path = write_log(tmp_path / "bare.log", [{}] * 11, start=None)
    assert "100 J, a mean of 10.00 W on VDD_IN; it rests on the assumed period" in words(
        render(summary_of(path))
    )
    given = summary_of(path, interval=0.1)
    assert "assumed period" not in words(render(given))
    assert document(given)["energy_j"] == pytest.approx(10)


def test_a_gap_is_an_event_and_costs_no_energy(tmp_path):
    summary = summary_of(write_log(tmp_path / "gap.log", [{}] * 21 + [None] * 599 + [{}] * 21))
    assert summary.energy.joules == pytest.approx(400)
    assert "+10:20 14:10:20 Gap of 10 min 00 s" in words(render(summary))


@pytest.mark.parametrize(
    ("with_input", "said"),
    [
        (range(5), "120 J, a mean of 30.00 W on VIN"),
        (
            (),
            "≥ 80.0 J, a mean of ≥ 20.00 W as the sum VDD_GPU + VDD_CPU_SOC_MSS + VIN_SYS_5V0; a lower bound",
        ),
        ((3, 4), "≥ 95.0 J, a mean of ≥ 23.75 W on VIN, and at times on VDD_GPU + "),
    ],
)
def test_thor_without_its_input_rail_gives_a_lower_bound(with_input, said):
    parts = {"rail.vdd_gpu_w": 10.0, "rail.vdd_cpu_soc_mss_w": 6.0, "rail.vin_sys_5v0_w": 4.0}
    analyst = of_readings(parts | ({"rail.vin_w": 30.0} if n in with_input else {}) for n in range(5))
    assert said in words(render(summarise(analyst)))


def test_simulated_data_is_labelled_everywhere(tmp_path):
    with Recorder(tmp_path / "demo.rec") as recorder:
        for sample in islice(simulate("thermal"), 20):
            recorder.write(sample)
    analyst = package.read(tmp_path / "demo.rec").analyst
    summary = summarise(analyst)
    assert document(summary)["simulated"] == "thermal"
    assert document(summary)["workload"]["energy_per_item_j"] > 0
    table = compare([("a", document(summary)), ("b", document(summary))])
    for text in (render(summary, table=False).plain, markdown.render(summary), as_text(table, 80).plain):
        assert "SIMULATED" in text
    assert "SIMULATED" in as_markdown(table)
    assert "SIMULATED" in report([], table)
    assert ",thermal," in as_csv(table)
    for logs in (1, 2):
        assert "SIMULATED" in Page(report([(summary, analyst)] * logs)).text


def test_a_window_takes_the_mode_and_precision_of_its_own_time(tmp_path):
    with Recorder(tmp_path / "two.rec") as recorder:
        for second in range(20):
            mode, precision = ("MODE_30W", "fp16") if second < 10 else ("MAXN", "int8")
            facts = {fact.DEVICE: "agx-orin-64gb", fact.POWER_MODE: mode}
            work = Work(Workload("net", precision), -1, 0, 1, 1e12)
            facts |= work.workload.facts()
            recorder.write(Sample(second, {"gpu.load_pct": 99.0}, facts=facts, work=(work,)))
    summary = summary_of(tmp_path / "two.rec", last=parse_moment("9s"))
    assert (summary.precision, summary.power_modes) == ("fp16", ("MODE_30W",))
    assert [verdict.kind for verdict in summary.verdicts] == ["mode_capped"]


def test_many_events_are_cut_short_without_hiding_the_alarm():
    rows = [{"facts": {fact.WORKLOAD_PHASE: f"step {n}"}, "throttling": n == 90} for n in range(100)]
    text = render(summarise(analysed(rows)), table=False).plain
    assert "5 shown of 100 phase, 1 throttling" in text
    assert "+1:30  Thermal throttling" in text


def test_names_stay_text_and_the_report_fetches_nothing():
    name = '"><script>x</script>[red]\x1b[2J'
    facts = dict.fromkeys(
        [fact.WORKLOAD_NAME, fact.WORKLOAD_PHASE, fact.POWER_MODE, fact.WORKLOAD_PRECISION], name
    )
    analyst = analysed([{"gpu": 99, "items": 5, "ops": 1e9, "workload": Workload(name), "facts": facts}] * 3)
    summary = summarise(analyst, name)
    assert "\x1b" not in render(summary).plain
    assert "<script>x</script>[red]?[2J" in render(summary).plain
    for logs in (1, 2):
        html = report([(summary, analyst)] * logs)
        page = Page(html)
        assert "<script>x</script>" in page.text
        assert not [tag for tag, attrs in page.tags if tag == "script" or {"src", "href"} & attrs.keys()]
        assert not re.search(r"url\(|@import|\x1b", html)


def test_a_chart_keeps_a_spike_shows_a_break_and_stays_small():
    rows = [{"gpu": 0}] * 20_000
    rows[7_001], rows[15_000] = {"gpu": 100}, {"gpu": 0, "after": "gap", "at": 1e6}
    analyst = analysed(rows, device=None)
    html = report([(summarise(analyst), analyst)])
    page = Page(html)
    (envelope,), (line,) = page.of_class("envelope"), page.of_class("line")
    assert envelope["d"].count(",0.0 ") == 1  # the top of the chart, once
    assert line["d"].count("M") == 2
    assert page.of_class("break")[0]["style"] == "left:75.0%"
    assert len(html) < 50_000


@pytest.mark.filterwarnings("error")
def test_the_largest_readings_can_be_charted():
    readings = {"temp.gpu_c": 1e38, "temp.cpu_c": -1e38, "gpu.clock_mhz": 1e38, "gpu.load_pct": 50.0}
    analyst = of_readings([readings] * 40, {fact.DEVICE: "agx-orin-64gb"})
    page = report([(summarise(analyst, "run"), analyst)])
    assert "<path" in page
    assert ",inf" not in page


def test_a_partial_total_has_its_sign_in_every_output():
    thor = {"rail.vdd_gpu_w": 10.0, "rail.vdd_cpu_soc_mss_w": 6.0, "rail.vin_sys_5v0_w": 4.0}
    work = (Work(Workload("net"), -1, 0, 1, 2e12),)
    rows = [Sample(0, thor | {"rail.vin_w": 30.0}), *(Sample(n, thor, work=work) for n in (1, 2, 3))]
    analyst = Analyst.of(Timeline(rows))
    summary = summarise(analyst)
    assert "≥ 20.00 W total" in shown(analyst)
    assert "Total power ≥20.00 ≥21.67" in words(render(summary))
    assert "at ≥ 21.67 W" in words(render(summary))
    assert "≤92.3≤100≤100≤100GFLOPS/W" in Page(report([(summary, analyst)])).text
    assert "≥21.7 ≥21.7 J" in words(as_text(compare([("a", document(summary))]), 120))
    assert "mean ≥ 21.67 W, max ≥ 30.00 W" in report([(summary, analyst)])
    for row, partial in ((0, 0), (1, 1)):
        state = BoardState(analyst.sample(row), analyst.gauge_at(row), None, {}, {}, {})
        values = {sample.name: sample.value for family in families(state) for sample in family.samples}
        assert values["jetson_power_is_lower_bound"] == partial


def test_the_share_of_a_bound_is_rounded_up():
    assert "≤ 23%" in words(render(summarise(analysed([{"gpu": 22.4}] * 3))))
