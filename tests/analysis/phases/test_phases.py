"""What phases come to, however they are marked."""

import csv
import json
import re
from datetime import datetime

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import jettop
from jettop.analysis.phases.marks import Marks
from jettop.analysis.runs.document import document
from jettop.analysis.summary import summarise
from jettop.cli import jettop as group
from jettop.model import facts as fact
from jettop.model.errors import JettopError
from jettop.outputs.summary.text import render
from jettop.runtime.marked_session import MarkedSession
from jettop.sources.opening import SourceOptions, open_log
from tests.analysis.timelines import analysed, orin_line, words, write_log

LINES = "== (.*)"


def command(*arguments):
    result = CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def of(analyst, *marks):
    edges_s = np.array([mark[1:] for mark in marks], float).T
    return summarise(analyst, marks=Marks([mark[0] for mark in marks], edges_s, edges_s))


def figures(summary, *keys):
    return [(phase["name"], *(phase[key] for key in keys)) for phase in summary["phases"]]


@pytest.fixture
def marked(tmp_path):
    """Five samples at 4 W, ten of `warm` at 6 W, and eleven of `detect` at 12 W."""
    path = write_log(tmp_path / "a.log", [{"watts": 4}] * 5 + [{"watts": 6}] * 10 + [{"watts": 12}] * 11)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:5], "== warm\n", *lines[5:15], "noise\n", "== detect\n", *lines[15:]]))
    return path


def test_lines_of_the_log_begin_phases(marked):
    summary = json.loads(command("summary", marked, "--mark-lines", LINES, "--idle-w", "4", "--json"))
    keys = "start_s", "duration_s", "energy_j", "energy_above_idle_j"
    assert figures(summary, *keys) == [("warm", 4.5, 10, 60, 20), ("detect", 14.5, 10.5, 126, 84)]
    assert summary["phases"][0]["metrics"]["power.total_w"] == {"min": 6, "mean": 6, "max": 6}
    assert (summary["skipped_lines"], summary["idle_w"]) == (1, 4)
    assert summary["energy_above_idle_j"] == pytest.approx(104)
    assert jettop.read(marked).summary(mark_lines=LINES, idle_w=4) == summary


def test_the_shared_case(shared):
    summary = jettop.read(shared / "cases/logs/marked-phases.log").summary(mark_lines=LINES)
    watts = [(phase["name"], phase["metrics"]["power.total_w"]["mean"]) for phase in summary["phases"]]
    assert watts == [("warm-up", 8), ("detect", 15)]


def test_a_long_log_keeps_each_line_with_its_samples(tmp_path):
    """It is parsed in bulk, and in several pieces. A match with no name ends a phase."""
    request = "begin ask\n" + orin_line(watts=20) * 2 + "done\n" + orin_line(watts=5) * 3
    (path := tmp_path / "a.log").write_text(orin_line(watts=5) + request * 1000)
    summary = jettop.read(path).summary(mark_lines=r"begin (\w+)|done")
    assert figures(summary, "start_s", "energy_j") == [("ask", 5 * n + 0.5, 40) for n in range(1000)]
    text = command("summary", path, "--mark-lines", r"begin (\w+)|done")
    assert "Phase Count Time Energy Power GPU ask 1,000 2 s 40.0 J 20.0 W 99%" in words(text)


@pytest.mark.parametrize(
    ("pattern", "message"), [("(", "not a regular expression"), ("zz", "no line matches")]
)
def test_a_pattern_that_marks_nothing_is_refused(marked, pattern, message):
    with pytest.raises(JettopError, match=message):
        jettop.read(marked).summary(mark_lines=pattern)


@given(
    st.lists(
        st.tuples(st.none() | st.integers(1, 30), st.sampled_from([0, 0, 0, 1])), min_size=2, max_size=25
    ),
    st.lists(st.tuples(st.integers(0, 199), st.integers(1, 200)), min_size=1, max_size=8),
)
def test_figures_are_those_of_a_count_by_eighths_of_a_second(readings, spans):
    rows = [{"watts": watts, "after": "gap" if gap else None} for watts, gap in readings]
    eighths = 8 * (len(rows) - 1)
    spans = sorted((start % eighths, min(start % eighths + length, eighths)) for start, length in spans)
    summary = document(of(analysed(rows), *(("a", start / 8, end / 8) for start, end in spans)))
    for phase, (start, end) in zip(summary["phases"], spans, strict=True):
        steps = ((rows[n // 8], rows[n // 8 + 1], n % 8 >= 4) for n in range(start, end))
        held = [
            (b if late else a)["watts"]
            for a, b, late in steps
            if a["watts"] and b["watts"] and not b["after"]
        ]
        assert phase["energy_j"] == (pytest.approx(sum(held) / 8) if held else None)
        assert (phase["covered_s"], phase["rough"]) == (
            len(held) / 8,
            end - start < 8 or not summary["period_s"],
        )
        if len(held) == end - start:
            power = phase["metrics"]["power.total_w"]
            assert (power["min"], power["max"]) == (min(held), max(held))


@pytest.mark.parametrize("length", [10, 5000, 20_000])
def test_each_metric_keeps_its_own_figures_however_many_are_worked_out_together(tmp_path, length):
    (path := tmp_path / "a.log").write_text(
        orin_line(watts=4, gpu=20) * length + "== busy\n" + orin_line(watts=9, gpu=70) * 3
    )
    (busy,) = jettop.read(path).summary(mark_lines=LINES)["phases"]
    for name, level in (("power.total_w", 9), ("gpu.load_pct", 70)):
        assert busy["metrics"][name] == {"min": level, "mean": level, "max": level}


def test_the_table_marks_what_is_rough_and_what_a_gap_cuts():
    rows = [{"watts": 10}] * 5 + [{"watts": 10, "at": 100, "after": "gap"}] + [{"watts": 10}] * 5
    text = words(render(of(analysed(rows), ("blip", 1, 1.25), ("long", 2, 103), ("lost", 10, 20))))
    assert "blip 250 ms ~2.50 J 10.0 W long 1 min 41 s ≥50.0 J 10.0 W lost 10 s" in text
    assert "1 phase is shorter than the 1 s between samples" in text
    assert "Some phases overlap" in text


def test_many_names_fold_and_the_text_stays_short_and_narrow():
    analyst = analysed([{"watts": 10, "gpu": 50, "items": 3, "ops": 1e12}] * 200)
    numbered = [(f"request {n}", n, n + 1) for n in range(150)]
    others = [("\x1b[31m" + "長" * 50 + chr(0x4E00 + n), 150 + n, 151 + n) for n in range(40)]
    text = str(render(of(analyst, *numbered, *others), table=False))
    assert re.search(r"request # +150 +1 s +10.0 J +10.0 W +50% +3.00 +3.33 J +1.00 TFLOPS", text)
    assert "21 names with less time are not shown" in words(text)
    assert "\x1b" not in text
    assert max(len(line) + line.count("長") for line in text.splitlines()) <= 80


def test_reported_phases_have_their_own_work_and_follow_the_window():
    def phase(name, **row):
        return [{"watts": 10, "facts": {fact.WORKLOAD_PHASE: name}, **row}] * 10

    rows = phase("load", items=0) + phase("infer", items=5, ops=1e9)
    rows[10] = rows[10] | {"facts": rows[10]["facts"] | {fact.WORKLOAD_PHASE_START: '{"age_s":1,"share":1}'}}
    load, infer = document(summarise(analysed(rows)))["phases"]
    assert (load["duration_s"], load["workload"], infer["start_s"]) == (9, None, 9)
    work = [
        infer["workload"][key] for key in ("name", "items", "items_per_s", "ops_per_s", "energy_per_item_j")
    ]
    assert work == ["net", 50, 5, 1e9, 2]
    (cut,) = document(summarise(analysed(rows), rows=range(12, 17)))["phases"]
    assert (cut["start_s"], cut["energy_j"], cut["workload"]["items"]) == (12, 40, 20)


def test_items_give_a_rate_for_the_window_and_leave_the_log_as_it_was(marked):
    log = jettop.read(marked, device="orin-nano-8gb-super")
    before, summary = log.summary(), log.summary(start=15, end=25, items=40, ops_per_item="2G", idle_w=4)
    work = summary["workload"]
    assert (work["items"], work["items_per_s"], work["energy_per_item_j"]) == (40, 4, 3)
    assert (summary["ladder"]["flops.measured"], summary["energy_above_idle_per_item_j"]) == (8e9, 2)
    assert log.summary() == before
    assert figures(log.summary(items=40, mark_lines=LINES), "workload") == [("warm", None), ("detect", None)]


def test_items_are_not_spread_over_a_gap(tmp_path):
    path = write_log(tmp_path / "a.log", [{}] * 11 + [None] * 100 + [{}] * 11)
    work = jettop.read(path).summary(items=100)["workload"]
    assert (work["items_per_s"], work["energy_per_item_j"]) == (5, 2)


def test_each_run_takes_its_own_values(marked, tmp_path):
    other = write_log(tmp_path / "b.log", [{"watts": 10}] * 11, datetime(2026, 3, 10))
    options = "--items", 51, "--items", 10, "--idle-w", "4W", "--idle-w", "1000mW"
    runs = json.loads(command("summary", marked, other, "--json", *options))
    found = [(run["workload"]["energy_per_item_j"], run["energy_above_idle_j"]) for run in runs]
    assert found == [(4, pytest.approx(104)), (10, 90)]


def test_phases_follow_a_table_of_runs_and_stay_text_in_markdown(marked, tmp_path):
    (marks := tmp_path / "marks.csv").write_text("a|*b*,5,14\n")
    other = write_log(tmp_path / "b.log", [{"watts": 10}] * 20)
    text = words(command("summary", marked, other, "--marks", marks))
    assert re.search(r"a.log Phase .* a\|\*b\* 9 s 54.0 J .*b.log Phase .* 9 s 90.0 J", text)
    for logs in [other], [marked, other]:
        assert r"| a\|\*b\* | 9 s | 90.0 J |" in command(
            "summary", *logs, "--marks", marks, "--format", "markdown"
        )


def test_export_and_html_show_the_phases_and_keep_names_as_text(marked, tmp_path):
    (marks := tmp_path / "marks.csv").write_text("=<b>x</b>,2,20\ninner,10,11\n")
    command("export", marked, "--marks", marks, "-o", tmp_path / "a.csv")
    rows = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    outer = "'=<b>x</b>"
    assert [row["phase"] for row in rows] == [""] * 2 + [outer] * 8 + ["inner"] * 2 + [outer] * 9 + [""] * 5
    command("summary", marked, "--marks", marks, "--html", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "<td>=&lt;b&gt;x&lt;/b&gt;</td><td>18 s</td>" in page
    assert "<b>x" not in page
    assert 'class="band" style="left:40.0%;width:4.0%' in page


async def test_a_replay_has_the_phases_as_facts_and_events(marked):
    options = SourceOptions(file=str(marked), mark_lines=LINES)
    session = MarkedSession(open_log(options, live=True), options, None)
    await session.start()
    assert [(e.time_s, e.text) for e in session.event_log.events] == [
        (5, "Phase: warm"),
        (15, "Phase: detect"),
    ]
