import csv
import re
from itertools import product

import pytest
from markdown_it import MarkdownIt

from jettop.analysis.comparison import compare
from jettop.analysis.summary import summarise
from jettop.model.work import Workload
from jettop.outputs.runs.plot import plots
from jettop.outputs.runs.spreadsheet import as_csv
from jettop.outputs.runs.text import as_markdown, as_text
from jettop.outputs.summary import markdown
from jettop.outputs.summary.html import report
from tests.analysis.documents import run, table
from tests.analysis.timelines import analysed, words
from tests.outputs.test_summary import Page

NAMES = [
    "=1+1",
    "@SUM(A1)",
    '<img src=x>"',
    "a|b`c`",
    "[x](y) **z** _w_ ~~v~~",
    "&amp;\\",
    "\x1b[2J\n# [red]",
]


def lines(made, width=120):
    return [words(line) for line in as_text(made, width).plain.splitlines()]


@pytest.mark.parametrize("width", [80, 100, 120])
def test_fifty_rows_fit_in_about_sixty_lines(width):
    modes = {"7w": (408, 4), "10w": (510, 4), "15w": (612, 6), "25w": (918, 6), "maxn": (1020, 6)}
    verdicts = [{"kind": "mode_capped", "title": "Likely capped by the power mode", "share": 1}]
    runs = {
        f"bench_{net}_{precision}_{mode}_run{n}": run(
            mhz + n, mhz / 60, net, precision, (mhz, mhz), cores, {"latency_s": {"p50": 0.002}},
            verdicts=verdicts, ladder={"flops.rated": 100, "flops.measured": 25},
        )
        for net, precision, (mode, (mhz, cores)), n in product(
            ("resnet18", "resnet50", "yolov8n", "vgg16", "vit"), ("fp16", "int8"), modes.items(), (1, 2)
        )
    }  # fmt: skip
    text = as_text(table(**runs), width).plain
    assert len(text.splitlines()) <= 62
    assert max(map(len, text.splitlines())) <= width
    assert re.search(r"vit_int8_7w (INT8 )?408 (4 )?409.5 ±0% 2.00 6.80 16.6 mJ ±0% 25% ", words(text))
    assert "409.5 ±0%  2.00  " in text
    assert width > 80 or "GPU 408 or 510 MHz: 4 cores" in text


def test_total_energy_is_shown_only_for_the_same_command():
    text = lines(table(a=run(watts=10), b=run(watts=15, gpu=(612, 612))))
    assert text[3:6] == [
        "a 1020 10.0 1 min 00 s 50% 60.0",
        "b 612 15.0 1 min 00 s 50% 60.0",
        "change +50% +0.0% +0 pt +0.0",
    ]
    assert "600 J" not in words(lines(table(a=run(command=["x"]), b=run(command=["y"]))))
    assert "600 J" not in words(lines(table(a=run(10, command=["x"]), b=run(20, command=["x"]))))
    assert "600 J" in words(lines(table(a=run(command=["x"]), b=run(command=["x"]))))


def test_two_runs_get_a_change_only_in_the_same_work():
    assert "change +25% +50% +20% +0.0" in lines(table(a=run(100, 10), b=run(125, 15)))
    assert "change +50% +0.0" in lines(table(a=run(100, 10), b=run(125, 15, "another")))


def test_an_alarm_shows_though_it_was_brief():
    verdicts = [
        {"kind": "gpu_busy", "title": "GPU busy", "share": 0.9},
        {"kind": "throttling", "title": "Thermal throttling", "share": 0.1, "alarm": True},
    ]
    hot = run(1, verdicts=verdicts, events=[{"kind": "out_of_memory", "alarm": True}], signal=9)
    text = words(as_text(table(a=run(1), b=hot), 120))
    assert "signal 9, busy, throttling" in text
    assert "Warning b: Events: out of memory." in text


def rendered(text):
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(text))


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name):
    shown = name.replace("\x1b", "?").replace("\n", "?")
    runs = [(name, run(200, work=name, power_modes=[name], notes=[name])), ("b", run(100, work=name))]
    made, plain = compare(runs), table(a=run(200, notes=["a"]), b=run(100))
    assert shown in as_text(made, 200).plain
    assert as_text(made, 200).plain.replace("\n", "").isprintable()
    for write in (lambda each: rendered(as_markdown(each)), lambda each: Page(report([], each))):
        assert write(made).text.count(shown) >= 4
        assert {tag for tag, _ in write(made).tags} == {tag for tag, _ in write(plain).tags}
    first, _ = csv.DictReader(as_csv(made).splitlines())
    assert first["run"] == first["workload"] == first["power_mode"] == "'" * (name[0] in "=@") + shown
    alone = summarise(analysed([{"gpu": 99, "items": 5, "workload": Workload(name)}] * 3), name)
    assert rendered(markdown.render(alone)).text.count(shown) == 2


def test_csv_has_ranges_and_says_which_figures_are_bounds():
    busy = {"gpu": (306, 1020), "ladder": {"flops.rated": 100, "flops.busy": 40}}
    a, b = csv.DictReader(
        as_csv(table(a_run1=run(90, **busy), a_run2=run(110, **busy), b=run(20))).splitlines()
    )
    assert [a[f"items_per_s{end}"] for end in ("", "_min", "_max")] == ["100", "90", "110"]
    assert (a["gpu_mhz"], a["share_of_peak"], a["at_most"]) == ("1020", "0.4", "gpu_mhz share_of_peak")
    assert (a["fastest"], b["fastest"], b["share_of_peak"]) == ("1", "0", "")


def test_the_plot_puts_each_row_where_its_axes_say():
    (linear,) = plots(table(a=run(100, 10), b=run(50, 2), idle=run()))
    (logarithmic,) = plots(table(a=run(1000, 10), b=run(10, 10)))
    for plot, rate, energy in ((linear, "100", "100 mJ"), (logarithmic, "1,000", "10.0 mJ")):
        (point,) = (each for each in plot.points if each.name == "a")
        assert (point.x.mean, rate) in plot.rates
        assert (point.y.mean, energy) in plot.energies
