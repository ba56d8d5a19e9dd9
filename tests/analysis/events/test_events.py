import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.analysis.events import EventLog
from jettop.model import facts as fact
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from tests.analysis.timelines import analysed


def logged(timeline):
    log = EventLog()
    log.update(timeline, bulk=True)
    return [(event.time_s, event.end_s, event.kind, event.text) for event in log.events]


def events(rows, **options):
    return logged(analysed(rows, **options).timeline)


def test_throttling_is_an_episode_with_its_worst_temperature():
    rows = [{"throttling": flag, "temp": temp} for flag, temp in [(0, 90), (1, 99), (1, 101), (0, 98.5)]]
    assert events(rows) == [(1, 2, "throttling", "Thermal throttling, up to 101.0°C")]


def test_a_log_can_only_infer_throttling():
    assert events([{"temp": 90}, {"temp": 99}]) == [
        (1, 1, "throttling", "Likely thermal throttling, up to 99.0°C")
    ]


def test_an_old_over_current_count_is_no_event():
    old = {"overcurrent.oc3.count": 9000.0, "overcurrent.new_count": 0.0}
    assert logged(Timeline(Sample(second, old) for second in range(5))) == []
    assert events([{"alarms": n} for n in (0, 2, 0, 5)]) == [
        (1, 3, "over_current", "Over-current, 7 new alarms")
    ]


def test_memory_is_full_by_what_is_available_where_that_is_known():
    assert events([{"used": 950, "total": 1000}]) == [(0, 0, "memory_full", "Memory nearly full, up to 95%")]
    assert events([{"used": 950, "available": 300, "total": 1000}]) == []
    assert events([{"used": 850, "total": 1000}]) == []


def test_a_mode_change_is_an_event_but_a_failed_read_is_not():
    modes = ["MAXN", None, "MAXN", "15W\x1b"]
    rows = [{"facts": {fact.POWER_MODE: mode} if mode else {}} for mode in modes]
    assert events(rows) == [(3, 3, "mode_change", "Power mode MAXN → 15W?")]


def test_phases_are_events():
    rows = [{"facts": {fact.WORKLOAD_PHASE: phase}} for phase in ("warm-up", "warm-up", "timed")]
    assert events(rows) == [(0, 0, "phase", "Phase: warm-up"), (2, 2, "phase", "Phase: timed")]


def test_breaks_say_how_large_they_are():
    rows = [
        {"stamp": 5000},
        {"at": 120, "stamp": 5120, "after": "gap"},
        {"stamp": 1521, "after": "clock_jump"},
        {"after": "new_run"},
    ]
    assert [text for *_, text in events(rows)] == [
        "Gap of 2 min 00 s",
        "Clock jump, 1 h 00 min back",
        "New run",
    ]


def test_a_flapping_condition_is_one_episode_until_it_rests():
    rows = (
        [{"throttling": second % 2} for second in range(100)] + [{"throttling": 0}] * 60 + [{"throttling": 1}]
    )
    assert [event[:2] for event in events(rows)] == [(1, 99), (160, 160)]


def test_events_stay_bounded_and_none_is_forgotten():
    rows = [{"alarms": 1, "facts": {fact.WORKLOAD_PHASE: f"step {n}"}} for n in range(1200)]
    assert [text for *_, text in events(rows, period_s=40)] == [
        "Over-current, 1200 new alarms",
        "Phase: step 0, and 1,199 more",
    ]


ROW = st.fixed_dictionaries(
    {
        "throttling": st.sampled_from([None, 0, 1]),
        "temp": st.sampled_from([None, 50, 99, 101]),
        "alarms": st.sampled_from([None, 0, 3]),
        "facts": st.sampled_from(
            [{}, {fact.POWER_MODE: "7W"}, {fact.POWER_MODE: "15W", fact.WORKLOAD_PHASE: "a"}]
        ),
        "after": st.sampled_from([None, None, None, "gap"]),
    }
)


@given(st.lists(ROW, min_size=1, max_size=8), st.sampled_from([1, 20]))
def test_row_by_row_and_all_at_once_agree(rows, period_s):
    whole = analysed(rows * 5, period_s).timeline
    growing, log = Timeline(), EventLog()
    for sample in whole:
        growing.append(sample)
        log.update(growing, bulk=False)
    assert [(event.time_s, event.end_s, event.kind, event.text) for event in log.events] == logged(whole)


@pytest.mark.parametrize("every", [1, 7])
def test_events_leave_with_the_rows_that_are_trimmed(every):
    timeline, log = Timeline(limit=100), EventLog()
    for second in range(400):
        timeline.append(Sample(second, {"overcurrent.new_count": float(second in (10, 350))}))
        if second % every == 0:
            log.update(timeline, bulk=False)
    assert [(event.time_s, event.text) for event in log.events] == [(350, "Over-current, 1 new alarm")]
