import gc
import json
import os
import time
import tracemalloc
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.analysis.analyst import Analyst
from jettop.model.sample import Draft, Sample
from jettop.probe.folder import ReportFile
from jettop.workloads.live import LiveWork
from jettop.workloads.reports import LocalReports, ReportReader
from tests.workloads.conftest import report

ITEMS, OPS = "workload.items_per_s", "flops.measured"


class Board:
    """Gives a reader one look at each call, a second after the last unless told when."""

    def __init__(self):
        self.reader, self.live, self.now, self.items = ReportReader(), LiveWork(), 1000.0, 0

    def look(self, *contents, at=None, age_s=0.0):
        self.now = self.now + 1 if at is None else 1000 + at
        files = [
            ReportFile(f"jettop-{n}.json", "robot", each, age_s) for n, each in enumerate(contents) if each
        ]
        self.reader.look(files, self.now)
        self.live.add(self.reader.take(), draft := Draft(), self.now)
        self.items += sum(work.items for work in draft.work)
        return shown(draft)


def shown(draft):
    """The draft, with the rates that a dashboard would show as its readings."""
    sample = Analyst().add(Sample(0, {}, facts=draft.facts, work=tuple(draft.work)))
    return Draft({name: sample[name] for name in (ITEMS, OPS) if name in sample}, draft.facts)


def decode(*contents, age_s=0.0):
    return Board().look(*contents, age_s=age_s)


def read_local():
    with closing(LiveWork(LocalReports())) as reports:
        reports.add_to(draft := Draft())
    return shown(draft)


def watch(finish_times, every_s, until_s):
    """The rates that a reader sees of a workload that reports four times a second, as ours do."""
    board, rates, counts = Board(), {}, [{"counted_s": 0, "items": 0}]
    board.look(at=0)
    for tick in range(1, round(until_s * 4) + 1):
        now = tick / 4
        done = [moment for moment in finish_times if moment <= now]
        if len(done) > counts[-1]["items"]:
            counts.append({"counted_s": done[-1], "items": len(done)})
        earlier = [
            counts[0],
            *(each for each in counts if each["counted_s"] <= counts[-1]["counted_s"] - 0.2),
        ][-1]
        if now % every_s == 0:
            rates[now] = board.look(
                report(elapsed_s=now, earlier=earlier, **counts[-1]), at=now
            ).readings.get(ITEMS)
            assert board.items == len(done)
    return rates


def test_one_look_gives_rates_name_and_owner():
    draft = decode(report(ops=5e12, precision="int8", phase="warm-up"))
    assert draft.readings == {ITEMS: 10, OPS: 5e11}
    assert draft.facts == {
        "workload.name": "net",
        "workload.owner": "robot",
        "workload.precision": "int8",
        "workload.phase": "warm-up",
    }


def test_one_look_gives_the_present_rate_and_not_the_lifetime_mean():
    content = report(elapsed_s=100, counted_s=100, items=150, earlier={"counted_s": 99, "items": 100})
    assert decode(content).readings == {ITEMS: 50}


def test_a_writer_of_bare_totals_gets_the_rate_between_its_reports():
    board = Board()
    board.look(report())
    for at in (3, 4):
        assert board.look(report(elapsed_s=12, items=160), at=at).readings == {ITEMS: 30}


@pytest.mark.parametrize("every_s", [0.25, 1, 7])
@pytest.mark.parametrize("step_s", [0.013, 0.7, 4.6])
def test_a_steady_rate_is_exact_at_any_interval(step_s, every_s):
    rates = watch([step_s * n for n in range(1, int(22 / step_s) + 1)], every_s, 21)
    assert all(rate is None for now, rate in rates.items() if now < step_s)
    settled = [rate for now, rate in rates.items() if now >= step_s][1:]  # the first is over the whole wait
    assert settled == pytest.approx([1 / step_s] * len(settled))


def test_a_stall_reads_zero_and_the_rate_returns_at_once():
    rates = watch([n / 100 for n in [*range(1, 301), *range(1001, 1301)]], 1, 13)
    assert list(rates.values()) == pytest.approx([100] * 3 + [0] * 7 + [100] * 3)


def test_work_that_stops_between_two_readings_is_not_overstated():
    assert watch([n / 100 for n in range(1, 701)], 5, 10) == pytest.approx({5: 100, 10: 40})


def test_a_fast_workload_that_turns_slow_settles_on_the_slow_rate():
    rates = watch([n / 100 for n in range(1, 101)] + [6, 11, 16], 1, 20)
    assert [rates[now] for now in range(6, 21)] == pytest.approx([0.2] * 15)


def test_totals_that_start_again_give_no_negative_rate():
    board = Board()
    board.look(report())
    assert board.look(report(elapsed_s=1, items=4)).readings == {ITEMS: 4}


def test_only_one_precision_adds_up():
    draft = decode(
        report(name="a", ops=3e12, precision="fp16"),
        report(name="b", ops=2e12, precision="fp16"),
        report(name="c", ops=4e12, precision="int8"),
    )
    assert draft.readings == {ITEMS: 20, OPS: 5e11}
    assert (draft.facts["workload.name"], draft.facts["workload.others"]) == ("a, b", "c (int8)")


def test_a_newcomer_takes_the_gauge_only_if_it_does_far_more():
    rival = report(ops=1.5e9, precision="int4")
    board, honest = Board(), report(ops=1e9, precision="fp16")
    board.look(honest)
    assert (
        board.look(report(ops=1.1e9, items=110, elapsed_s=11, precision="fp16"), rival).readings[OPS] == 1e8
    )
    assert board.look(honest, rival, report(ops=1e12, precision="int8")).facts["workload.precision"] == "int8"


@pytest.mark.parametrize("age_s", [3.5, -3600])
def test_a_report_that_is_not_fresh_is_dead(age_s):
    assert decode(report(), age_s=age_s) == Draft()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        b'{"name":"\xff","elapsed_s":1,"items":1}',
        b'{"x":' + b"[" * 4000,
        report()[:-1],
        report(items=float("nan")),
        report(items=-1),
        report(items="many"),
        report(ops=1e29),
        report(precision="\x1b[2J"),
        report(name="x" * 5000),
        report(done=True),
    ],
    ids=lambda content: repr(content[-24:]),
)
def test_a_bad_report_leaves_the_good_one_alone(content):
    assert decode(content, report(ops=1e9)) == decode(report(ops=1e9))


def test_names_cannot_reach_the_terminal():
    name = decode(report(name="a\x1b]0;b\x07\n" + "c" * 500)).facts["workload.name"]
    assert name == "a?]0;b??" + "c" * 56


def test_one_users_flood_does_not_hide_another_user():
    flood = [ReportFile(f"jettop-{n}.json", "flooder", report(), 0) for n in range(3000)]
    reader = ReportReader()
    reader.look([*flood, ReportFile("jettop-z.json", "robot", report(name="real"), 0)], 0)
    LiveWork().add(reader.take(), draft := Draft(), 0)
    assert draft.facts["workload.name"] == "net, real"


def test_links_pipes_stale_and_huge_files_are_passed_over(folder, tmp_path):
    (tmp_path / "elsewhere").write_bytes(report(name="linked"))
    (folder / "jettop-link.json").symlink_to(tmp_path / "elsewhere")
    os.mkfifo(folder / "jettop-pipe.json")
    (folder / "jettop-folder.json").mkdir()
    with open(folder / "jettop-huge.json", "wb") as huge:
        huge.truncate(1 << 32)
    for number in range(1000):
        (folder / f"jettop-{number}.json").write_bytes(b"{")
    (folder / "jettop-stale.json").write_bytes(report(name="stale"))
    os.utime(folder / "jettop-stale.json", (0, time.time() - 4))
    (folder / "jettop-z.json").write_bytes(report())
    draft = read_local()
    assert (draft.readings, draft.facts["workload.name"]) == ({ITEMS: 10}, "net")


def test_a_missing_folder_gives_nothing():
    assert read_local() == Draft()


amounts = st.floats(0, 1e30) | st.integers(0, 20)
counts = st.fixed_dictionaries({}, optional={"counted_s": amounts, "items": amounts, "ops": amounts})
reports = st.fixed_dictionaries(
    {"name": st.text(), "elapsed_s": amounts, "items": amounts},
    optional={"ops": amounts, "counted_s": amounts, "earlier": counts},
)


@given(st.lists(reports, max_size=6))
def test_no_run_of_reports_gives_an_impossible_reading(sequence):
    board = Board()
    for fields in sequence:
        draft = board.look(json.dumps(fields).encode())
        assert all(0 <= value <= 1e17 for value in draft.readings.values())
        assert all(text.isprintable() for text in draft.facts.values())


def test_only_work_that_was_done_since_the_first_look_is_counted():
    board = Board()
    board.look(report(), report(name="ended before", done=True))
    board.look(report(elapsed_s=11, items=130), report(name="ended before", done=True))
    assert board.items == 30


def test_a_workload_that_came_and_went_between_two_looks_counts_once():
    board, brief = Board(), report(name="brief", elapsed_s=0.1, items=8, done=True)
    board.look()
    first = board.look(brief, age_s=0.5)
    assert (first.facts["workload.name"], first.readings[ITEMS]) == ("brief", 8)
    assert board.look(brief, age_s=1.5) == Draft()
    assert board.items == 8


def test_a_program_that_was_stopped_for_a_while_is_not_counted_twice():
    board = Board()
    board.look()
    board.look(report(elapsed_s=1))
    board.look(None, at=30)
    board.look(report(elapsed_s=60, items=105), at=61)
    assert board.items == 105


@pytest.mark.parametrize("ending", [{"done": True}, {"locked": True}])
def test_programs_that_have_ended_are_forgotten(ending):
    reader, held = ReportReader(), []
    tracemalloc.start()
    for second in range(600):
        reader.look([ReportFile(f"jettop-{second}.json", "robot", report(**ending), 0, True)], second)
        reader.take()
        if second in (299, 599):
            gc.collect()  # which also empties Python's lists of free objects
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < 1.2 * held[0]


def test_the_gpu_leads_and_other_engines_are_named():
    draft = decode(report(name="a", ops=9e12, engine="dla", precision="int8"), report(name="b", ops=1e12))
    assert draft.readings == {ITEMS: 10, OPS: 1e11}
    assert (draft.facts["workload.name"], draft.facts["workload.others"]) == ("b", "a (int8, dla)")


def test_any_number_of_names_is_counted_in_a_bounded_number_of_records():
    reader = ReportReader()
    reader.look([], 0)
    reader.look([ReportFile(str(n), "robot", report(name=str(n)), 0) for n in range(500)], 10)
    LiveWork().add(reader.take(), draft := Draft(), 10)
    assert (len(draft.work), sum(work.items for work in draft.work)) == (17, 50_000)


def test_threads_that_finish_close_together_read_as_their_common_rate():
    rates = watch([5 * cycle + lag for cycle in range(1, 6) for lag in (-0.1, 0.2, 0.5, 0.8)], 1, 26)
    assert [rates[now] for now in range(11, 26) if now % 5] == pytest.approx([0.8] * 12)


def test_work_after_a_pause_does_not_reach_back_into_an_earlier_phase():
    reader, starts = ReportReader(), []
    reader.look([], 0)
    for second, phase, items in [(1, "load", 0), (2, "load", 0), (3, "load", 0), (4, "infer", 20)]:
        content = report(elapsed_s=second, items=items, phase=phase)
        reader.look([ReportFile("a", "robot", content, 0)], second)
        LiveWork().add(reader.take(), draft := Draft(), second)
        starts.append((second + draft.work[0].start_s, draft.work[0].items))
    assert starts == [(0, 0), (1, 0), (2, 0), (3, 20)]


def test_a_phase_says_when_it_began_and_how_many_no_sample_saw():
    board = Board()
    board.look(report(elapsed_s=1, items=10))
    start = {"at_s": 1.75, "items": 16, "ended_s": 1.5, "number": 4}
    facts = board.look(report(elapsed_s=2, items=18, phase="b", phase_start=start)).facts
    assert json.loads(facts["workload.phase_start"]) == {
        "age_s": 0.25,
        "share": 0.25,
        "pause_s": 0.25,
        "unseen": 3,
    }
