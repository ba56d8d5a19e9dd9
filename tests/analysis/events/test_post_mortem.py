"""Recordings of boards that die, from the recorder to the sentence."""

import json
import subprocess
import sys
from datetime import datetime, timezone
from itertools import compress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.analysis.analyst import Analyst
from jettop.analysis.events import EventLog
from jettop.analysis.events.post_mortem import reset_words
from jettop.analysis.events.stalls import StallFinder
from jettop.analysis.summary import summarise
from jettop.analysis.verdict import FINDINGS, STALLED_FAN
from jettop.model.timeline import Timeline
from jettop.sources.recording.recorder import Encoder
from jettop.specs.overrides import choose
from tests.analysis.timelines import analysed, samples, words
from tests.sources.recording.helpers import parse

NIGHT = datetime(2026, 5, 4, 3, 10, 20, tzinfo=timezone.utc).timestamp()
COOL = {"temp": 50, "used": 2000, "total": 8000, "duty": 50, "rpm": 2500, "gpu": 99, "kills": 0}
DYING = COOL | {"temp": 104, "used": 7600, "duty": 100, "rpm": 0}
USERS = {"memory.ram_users": '{"detector":2500,"Xorg":300}', "memory.gpu_users": '{"detector":2000}'}


def run(rows, stamp, uptime_s, boot=None, end=None, **facts):
    """Without a `boot`, it is as the first release wrote it."""
    facts |= {"board.booted": str(round(stamp - uptime_s))} | ({"boot.id": boot} if boot else {})
    rows = [row | {"stamp": stamp + n, "facts": facts | row.get("facts", {})} for n, row in enumerate(rows)]
    encoder = Encoder(boot and "elsewhere:1")
    return b"".join(map(encoder.encode, samples(rows))) + (encoder.end(end) if end else b"")


def night(end=None):
    """The last sample is at 03:12:59, and the next boot is at 03:13:20."""
    first = run([COOL] * 130 + [DYING | {"facts": USERS}] * 30, NIGHT, 9000, "a", end)
    return first + run([COOL] * 5, NIGHT + 210, 30, "b", "clean", **{"boot.reset_reason": "SENSOR"})


def told(recording, *kinds):
    summary = summarise(Analyst.of(parse(recording), choose("orin-nano-8gb")))
    return [event.text for event in summary.events if event.kind in kinds]


def test_the_summary_tells_of_the_night(tmp_path):
    (tmp_path / "robot.jettop").write_bytes(night())
    command = [sys.executable, "-m", "jettop", "summary", "robot.jettop"]
    done = subprocess.run(
        [*command, "--html", "r.html", "--json"], cwd=tmp_path, capture_output=True, text=True
    )
    sentence = (
        "Rebooted at 03:13 without a clean stop. In the minute before: 104°C, fan stalled, RAM 95%, "
        "most of it detector. Reset by overheating (SENSOR)"
    )
    summary = json.loads(done.stdout)
    (reboot,) = (event for event in summary["events"] if event["kind"] == "reboot")
    assert (reboot["text"], reboot["time_s"], summary["duration_s"]) == (sentence, 159, 214)
    assert reboot["post_mortem"].items() >= {"clean_stop": False, "gpu_users": {"detector": 2000}}.items()
    assert sentence in words((tmp_path / "r.html").read_text())
    assert {"fan_stalled", "gap"} < {event["kind"] for event in summary["events"]}


@pytest.mark.parametrize("end", [None, "clean"])
def test_a_window_that_ends_just_before_a_reboot_tells_of_it_as_the_whole_log_does(end):
    analyst = Analyst.of(parse(night(end)), choose("orin-nano-8gb"))

    def deaths(rows):
        return [event for event in summarise(analyst, rows=rows).events if event.post_mortem]

    assert [event.kind for event in deaths(range(50, 160))] == ["reboot"]
    assert deaths(range(50, 160)) == deaths(None)
    assert deaths(range(50, 159)) == deaths(range(160, 165)) == []


@pytest.mark.parametrize(("end", "start"), [("clean", "03:13 after a clean stop."), ("rotated", "03:13. In")])
def test_only_a_missing_end_is_unclean(end, start):
    assert told(night(end), "reboot", "unclean_end")[0].startswith(f"Rebooted at {start}")


@pytest.mark.parametrize(
    ("stamp", "uptime_s", "boots", "reboot", "gap"),
    [
        (NIGHT + 69, 20, "ab", "Rebooted at 03:11 without", "1 min 00 s"),
        (NIGHT + 7209, 20, "ab", "Rebooted at 05:10 without a clean stop, 1 h 59 min after", "2 h 00 min"),
        (25, 25, "ab", "Rebooted after 03:10 without", "at least 25 s"),  # the clock is back in 1970
        (NIGHT + 69, 169, "aa", None, "1 min 00 s"),
        (NIGHT + 5000, 169, "aa", None, "1 min 00 s"),  # the clock was set between the runs
        (NIGHT + 69, 20, "  ", "Rebooted at 03:11. In", "1 min 00 s"),
        (25, 25, "  ", "Rebooted after 03:10. In", "at least 25 s"),
        (NIGHT + 909, 600, "  ", "Likely rebooted at 03:15", "15 min 00 s"),
        (NIGHT + 69, 169, "  ", None, "1 min 00 s"),
    ],
)
def test_reboots_and_downtime(stamp, uptime_s, boots, reboot, gap):
    joined = run([COOL] * 10, NIGHT, 100, boots[0].strip()) + run(
        [COOL] * 3, stamp, uptime_s, boots[1].strip()
    )
    assert [text[: len(reboot or "")] for text in told(joined, "reboot")] == [reboot] * bool(reboot)
    assert told(joined, "gap") == [f"Gap of {gap}"]
    assert len(told(joined, "unclean_end")) == (boots == "aa")


def test_a_clock_that_is_set_after_1970_is_neither_a_reboot_nor_56_years():
    joined = run([COOL] * 10, 30, 30) + run([COOL] * 3, NIGHT, 99)
    assert told(joined, "reboot", "gap") == ["Gap of 1 min 00 s"]


def test_recordings_that_overlap_are_no_reboot():
    assert told(run([COOL] * 30, NIGHT, 100) + run([COOL] * 3, NIGHT + 2, 102), "reboot", "gap") == []


@pytest.mark.parametrize("boots", ["ab", "  "])
def test_a_reboot_under_one_recorder_says_nothing_of_a_clean_stop(boots):
    def row(at, booted, boot):
        facts = {"board.booted": str(round(booted))} | ({"boot.id": boot} if boot.strip() else {})
        return COOL | {"at": at, "stamp": NIGHT + at, "facts": facts, "after": "gap" if at else None}

    events = summarise(analysed([row(0, NIGHT - 20, boots[0]), row(100, NIGHT + 50, boots[1])])).events
    assert events[0].text == "Rebooted at 03:11. In the minute before: 50°C, RAM 25%"


def test_kills_count_from_the_first_sample_and_afresh_in_each_boot():
    rows = [COOL | {"kills": 4}, COOL | {"kills": 4, "used": 7900, "facts": USERS}, COOL | {"kills": 6}]
    joined = run(rows, NIGHT, 900, "a") + run([COOL | {"kills": 1}], NIGHT + 40, 20, "b")
    assert told(joined, "out_of_memory") == [
        "Out of memory: the kernel killed 2 processes. In the minute before: 50°C, RAM 99%, "
        "most of it detector",
        "Out of memory: the kernel killed a process. In the minute before: 50°C, RAM 25%",
    ]


@pytest.mark.parametrize(("users", "end"), [('{"a\\u001b":5000}', "most of it a?"), ("[1", "RAM 95%")])
def test_names_stay_text(users, end):
    joined = run([DYING | {"facts": {"memory.ram_users": users}}], NIGHT, 900, "a") + run([COOL], 9, 9, "b")
    assert told(joined, "reboot")[0].endswith(end)


@pytest.mark.parametrize(
    ("cause", "reasons"),
    [
        ("a watchdog", "BCCPLEXWDT TEGRA_BPMP_WATCHDOG PMIC_WATCHDOG_POR TOP_0_WDT_POR"),
        ("power-on", "SYS_RESET_N TEGRA_POWER_ON_RESET"),
        ("software", "MAINSWRST TEGRA_SOFTWARE_RESET SW_MAIN"),
        ("overheating", "SENSOR TEGRA_SENSOR AOTAG SOC_THERM_FAULT"),
        ("reason", "VFSENSOR TEGRA_VFSENSOR HSM"),
    ],
)
def test_reset_reasons(cause, reasons):
    assert all(cause in reset_words(reason) for reason in reasons.split())


def fan(*stretches):
    return [{"duty": duty, "rpm": rpm, "gpu": 99} for duty, rpm, seconds in stretches for _ in range(seconds)]


@pytest.mark.parametrize(
    ("rows", "stalls"),
    [
        (fan((60, 2000, 5), (60, 0, 20), (60, 2000, 5)), [(5, 24)]),
        (fan((60, None, 30)), []),  # no tachometer
        (fan((60, 2000, 5), (0, 0, 30)), []),
        (fan((60, 2000, 5), (20, 0, 30)), []),
        (fan((0, 0, 5), (60, 0, 4), (60, 2000, 5)) * 4, []),  # spinning up
    ],
)
def test_a_fan_has_stalled_only_if_it_should_turn(rows, stalls):
    summary = summarise(analysed(rows))
    assert [(each.time_s, each.end_s) for each in summary.events if each.kind == "fan_stalled"] == stalls
    assert ("Fan stalled" in [verdict.title for verdict in summary.verdicts]) == bool(stalls)


def test_a_fan_that_never_turned_is_named_only_on_a_hot_board():
    cool, hot = (summarise(analysed([row | {"temp": c} for row in fan((100, 0, 30))])) for c in (50, 95))
    assert not cool.events
    assert "Fan stalled" not in [verdict.title for verdict in cool.verdicts]
    [event] = hot.events
    assert (event.kind, event.time_s, event.end_s) == ("fan_stalled", 0, 29)
    assert event.text == "Fan stalled, absent or unwired, up to 95.0°C"
    assert "Fan stalled" in [verdict.title for verdict in hot.verdicts]


def test_a_part_of_a_log_knows_that_the_fan_turned_earlier():
    [event] = summarise(analysed(fan((60, 2000, 5), (60, 0, 30))), rows=range(10, 30)).events
    assert event.text.startswith("Fan stalled")
    assert "unwired" not in event.text


def test_a_live_board_proves_its_tachometer_as_it_goes():
    analyst = Analyst(choose("orin-nano-8gb"))
    for sample in samples(row | {"throttling": 1} for row in fan((0, 0, 3), (60, 2000, 1), (60, 0, 7))):
        analyst.add(sample)
    assert analyst.verdict_at(10).title == "Thermal throttling, fan stalled"


STRETCH = st.tuples(
    st.fixed_dictionaries(
        {
            "duty": st.sampled_from([0, 90]),
            "rpm": st.sampled_from([None, 0, 0, 900]),
            "kills": st.sampled_from([None, 0, 2]),
            "facts": st.sampled_from([{"boot.id": "a"}, {"boot.id": "b"}]),
        }
    ),
    st.sampled_from([None, "gap", "new_run"]),
    st.integers(1, 8),
)


@given(st.lists(STRETCH, min_size=1, max_size=5), st.sampled_from([0.7, 4, 40]))
def test_row_by_row_and_all_at_once_agree(stretches, period_s):
    rows = [row | {"after": None if n else after} for row, after, count in stretches for n in range(count)]
    analyst = analysed(rows, period_s)
    growing, by_row, at_once = Timeline(), EventLog(), EventLog()
    for sample in analyst.timeline:
        growing.append(sample)
        by_row.update(growing, bulk=False)
    at_once.update(analyst.timeline, bulk=True)
    assert by_row.events == at_once.events
    titles = [getattr(analyst.verdict_at(row), "title", None) for row in range(len(rows))]
    assert titles == [getattr(FINDINGS[place], "title", None) for place in analyst.findings()]


@given(st.lists(STRETCH, min_size=1, max_size=5), st.sampled_from([1, 2.5, 4, 40]))
def test_the_verdict_and_the_events_find_the_same_stalls(stretches, period_s):
    rows = [row | {"after": None if n else after} for row, after, count in stretches for n in range(count)]
    analyst = analysed(rows, period_s)
    timeline, is_stall = analyst.timeline, analyst.findings() == FINDINGS.index(STALLED_FAN)
    stalls = StallFinder().find(timeline, 0, len(timeline), bulk=True)
    assert [end_s for _, end_s, _ in stalls] == list(compress(timeline.time_s, is_stall))
