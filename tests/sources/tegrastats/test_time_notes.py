"""Which clock wins, and that every output says so."""

import json

import pytest

from jettop.analysis.energy import EnergyMeter
from jettop.model import facts as fact
from jettop.sources.tegrastats.overlaps import Overlaps
from tests.sources.tegrastats.lines import START, START_S, orin, run_of, timeline_of, write


def notes(timeline):
    return " ".join(fact.time_notes(timeline.fact_changes))


def test_a_host_gives_its_time_to_a_board_in_1970(tmp_path):
    text = "".join(f"{START_S + row + 0.5} {orin(40 + row - START_S)}" for row in range(9))
    timeline = timeline_of(tmp_path, text)
    assert (timeline.timestamp[0], timeline.time_s[-1]) == (START_S + 0.5, 8)
    assert "that time is used" in notes(timeline)


def test_a_prefix_wins_over_a_stamp_that_stands_still(tmp_path):
    timeline = timeline_of(tmp_path, "".join(f"{START_S + row}::{orin(0)}" for row in range(9)))
    assert (timeline.time_s[-1], "that time is used" in notes(timeline)) == (8, True)


def test_a_host_that_is_minutes_out_loses_to_the_board(tmp_path):
    timeline = timeline_of(tmp_path, "".join(f"{START_S + row + 200}::{orin(row)}" for row in range(9)))
    assert (timeline.sample(0).when, "the stamp is used" in notes(timeline)) == (START, True)


def test_a_prefix_that_stalls_late_in_a_log_costs_no_time(tmp_path):
    moments = [0.3 + row / 4 for row in range(1000)]
    text = "".join(f"{START_S + at + 9 * (225 < at < 228)}::{orin(at + 3600)}" for at in moments)
    timeline = timeline_of(tmp_path, text)
    assert (len(timeline), timeline.breaks) == (1000, {})
    assert timeline.time_s[-1] == pytest.approx(999 / 4, abs=0.5)


@pytest.mark.parametrize(
    ("prefixes", "note"),
    [
        ([1505387388743 + row * 500_000_000 for row in range(5)], "no sense as a date"),  # 25 minutes in ns
        ([1296005387388743 + row * 500_000_000 for row in range(5)], "no sense as a date"),  # 15 days
        ([row * 500 for row in range(5)], ""),
        (["00:00:00", "00:00:01", "00:00:01", "00:00:02", "00:00:01"], ""),  # `ts -i`
        ([41.5, 43.25, 42.5, 44.75, 40.5], ""),
    ],
)
def test_a_column_that_is_no_clock_leaves_the_period_assumed(tmp_path, prefixes, note):
    timeline = timeline_of(tmp_path, "".join(f"{prefix},{orin()}" for prefix in prefixes))
    assert (list(timeline.time_s), fact.ASSUMED_PERIOD_S in timeline.facts_at(0)) == ([0, 1, 2, 3, 4], True)
    assert note in notes(timeline)


def test_a_slow_epoch_is_believed_unless_the_interval_is_given(tmp_path):
    text = "".join(f"{START_S + 300 * row:.0f}000 {orin()}" for row in range(3))
    believed, told = (timeline_of(tmp_path, text, interval=interval_s) for interval_s in (None, 0.25))
    assert (believed.time_s[-1], told.time_s[-1], "--interval" in notes(believed)) == (600, 0.5, True)


def test_runs_that_each_count_from_zero_are_all_kept(tmp_path):
    lines = (
        f"00:00:{second:02} RAM {900 + run}/7620MB CPU [9%@729]\n" for run in range(3) for second in range(9)
    )
    assert len(timeline_of(tmp_path, "".join(lines))) == 27


def test_wild_stamps_cost_no_other_lines(tmp_path):
    text = "".join(orin(row / 4 + 86400 * (row in (20, 40)), gpu=row) for row in range(80))
    assert len(timeline_of(tmp_path, text)) == 80


def test_lines_without_stamps_after_a_copy_are_kept(tmp_path):
    assert len(timeline_of(tmp_path, run_of(9) * 2 + orin() * 5)) == 14


def test_a_bare_column_of_stamps_will_do():
    stamps = [START_S + second for second in (*range(8), *range(16), *range(8, 16))]
    assert Overlaps().order(stamps, len(stamps)) == [*range(8), *range(16, 24)]


def test_every_output_has_the_note(tmp_path, jettop):
    path, note = write(tmp_path, run_of(9) * 2), "the repeated lines are left out"
    assert note in " ".join(jettop("summary", path, "--html", tmp_path / "run.html").stdout.split())
    assert note in (tmp_path / "run.html").read_text()
    assert note in json.loads(jettop("summary", "--json", path).stdout)["notes"][0]
    assert note in jettop("export", path).stderr


@pytest.mark.parametrize(
    ("name", "duration_s", "energy_j", "has_note"),
    [
        ("monotonic-15-days.csv", 2, 160, True),
        ("monotonic-25-minutes.csv", 2, 160, True),
        ("buffered-prefix.log", 47, 470, True),
        ("date-lines.log", 2400, 4800, False),
        ("lone-lines.log", 2 * 86400, 300, False),
        ("two-writers.log", 63, 630, True),
        ("outage-and-restart.log", 3059, 29 * 10 + 29 * 6, False),
    ],
)
def test_the_shared_cases(shared, tmp_path, name, duration_s, energy_j, has_note):
    timeline = timeline_of(tmp_path, (shared / "cases" / "logs" / name).read_bytes())
    joules = EnergyMeter().add_rows(timeline).joules["power.total_w"]
    assert (timeline.time_s[-1], joules, bool(notes(timeline))) == (duration_s, energy_j, has_note)


def logger(first, last, ram_at):
    """One run of tegrastats at 10 W. Its averages are its own, and equal the readings in its first line."""
    return "".join(
        orin(at).partition("RAM")[0]
        + f"RAM {ram_at(at)}/7620MB CPU [9%@729] VDD_IN 10000mW/{10000 + (at > first) * (first + 50)}mW\n"
        for at in range(first, last + 1)
    )


@pytest.mark.parametrize(
    ("runs", "covered_s"),
    [
        ([(0, 100), (40, 150)], 150),
        ([(0, 900), (400, 700)], 900),
        ([(0, 100), (40, 150), (70, 200)], 200),
        ([(40, 150), (0, 100)], 150),
        ([(600, 5000), (0, 5500)], 5500),
    ],
)
def test_the_files_of_loggers_that_ran_together_count_once_but_a_reboot_counts(tmp_path, runs, covered_s):
    def joules_and_notes(mib_apart):
        files = (logger(*run, lambda at, n=n: 2000 + at % 90 + n * mib_apart) for n, run in enumerate(runs))
        timeline = timeline_of(tmp_path, "".join(files))
        return EnergyMeter().add_rows(timeline).joules["rail.vdd_in_w"], notes(timeline)

    joules, said = joules_and_notes(mib_apart=1)
    assert 10 * (covered_s - 2) <= joules <= 10 * covered_s
    assert ("left out" in said, "both passes count" in said) == (True, False)
    joules, said = joules_and_notes(mib_apart=300)
    assert (joules, "both passes count" in said) == (10 * sum(last - first for first, last in runs), True)
