import random
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.analysis import columns
from jettop.analysis.verdict import FINDINGS
from jettop.model import facts as fact
from tests.analysis.timelines import analysed

FLAT_OUT = {"gpu": 99, "mhz": 1020, "emc": 30, "emc_mhz": 3199, "core": 20, "temp": 60}
ACTIVITY = {"emc": None, "emc_mhz": None}  # without root, on JetPack 4 and 5


def kinds(analyst):
    return [getattr(analyst.verdict_at(row), "kind", None) for row in range(len(analyst.timeline))]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({}, "GPU busy: at work 99% of the time at 1020 MHz, and EMC 30%"),
        ({"mhz": None, "emc": None}, "GPU busy: at work 99% of the time; EMC load is unknown"),
        ({"gpu": 4}, "Idle: GPU is 4% busy, and the busiest core 20%"),
        ({"gpu": 45, "mhz": 306}, "Partly busy: GPU is 45% busy, and the busiest core 20%"),
        ({**ACTIVITY, "emc_busy": 1000}, "GPU busy: at work 99% of the time at 1020 MHz, moving 32.0 GB/s"),
        ({**ACTIVITY, "emc_busy": 2400}, "Likely memory-bound: 76.8 GB/s is 75% of the peak"),
        (
            {**ACTIVITY, "emc_busy": 1600, "emc_cap": 2000},
            "Likely memory-bound: 51.2 GB/s is 80% of the mode's cap",
        ),
        ({"emc": 81}, "Likely memory-bound: EMC is 81% busy at its top clock"),
        ({"emc": 81, "emc_mhz": 2133}, "Likely memory-bound: EMC is 81% busy at 2133 MHz"),
        ({"emc": 81, "gpu": None}, "Likely memory-bound: EMC is 81% busy at its top clock"),
        ({"emc": 81, "emc_mhz": 204, "gpu": 0}, "Idle: GPU is 0% busy, and the busiest core 20%"),
        (
            {"gpu": 30, "core": 100},
            "Likely CPU-bound: a core is 100% busy while the GPU waits 70% of the time",
        ),
        ({"core": 100}, "GPU busy: at work 99% of the time at 1020 MHz, and EMC 30%"),
        ({"mhz": 408, "cap": 408, "sms": 4}, "Capped by the power mode: it allows 20% of the peak"),
        ({"mhz": 611}, "Likely capped by the power mode: GPU is 99% busy at 611 of 1020 MHz"),
        ({"sms": 4}, "Likely capped by the power mode: it allows 50% of the peak"),
        ({"mhz": 510, "cap": 1020}, "Clock below its cap: GPU is 99% busy at 510 of 1020 MHz"),
        ({"mhz": 510}, "Clock likely below its cap: GPU is 99% busy at 510 of 1020 MHz"),
        (
            {"throttling": 1, "temp": 99, "gpu": 0},
            "Thermal throttling: the clocks are held down at 99°C",
        ),
        ({"temp": 99.5}, "Likely thermal throttling: 0.5°C over the throttle point"),
        ({"temp": 99, "throttling": 0}, "GPU busy: at work 99% of the time at 1020 MHz, and EMC 30%"),
        ({"alarms": 3, "watts": 24}, "Over-current: new alarms in the last 5 s, drawing 24.0 W"),
        ({"alarms": 28, "gpu": 0}, "Idle: GPU is 0% busy, and the busiest core 20%"),
        ({"gpu": None, "core": 100}, "None"),
    ],
)
def test_the_verdict_names_the_limit_and_its_evidence(changes, said):
    analyst = analysed([FLAT_OUT | changes] * 8)
    assert str(analyst.verdict_at(7)) == said
    assert len(said) <= 74


@pytest.mark.parametrize("name", ["MODE_15W_4CORE", "A_MODE_OF_THE_OWNERS_OWN_MAKING", "\x1b[2J"])
@pytest.mark.parametrize("mhz", [408, None])
def test_any_mode_name_fits_the_line(name, mhz):
    analyst = analysed([FLAT_OUT | {"mhz": mhz, "cap": 408, "facts": {fact.POWER_MODE: name}}])
    said = str(analyst.verdict_at(0))
    assert "40% of the peak" in said
    assert said.isprintable()
    assert len(said) <= 74


def test_an_unknown_module_still_gets_a_verdict():
    analyst = analysed([FLAT_OUT] * 3, device=None)
    assert analyst.setup.device is None
    assert kinds(analyst) == ["gpu_busy"] * 3


@pytest.mark.parametrize("period_s", [0.05, 1])
@pytest.mark.parametrize("level", [15, 85])
def test_a_load_that_hovers_at_a_threshold_does_not_flicker(level, period_s):
    noise = random.Random(1)
    rows = [{"gpu": level + noise.uniform(-7, 9)} for _ in range(round(120 / period_s))]
    assert len(list(groupby(kinds(analysed(rows, period_s))))) <= 3


def test_one_odd_sample_changes_nothing_and_a_real_change_shows_within_the_window():
    rows = [{"gpu": 99}] * 10 + [{"gpu": 0}] + [{"gpu": 99}] * 9 + [{"gpu": 0}] * 5
    found = kinds(analysed(rows))
    assert set(found[:20]) == {"gpu_busy"}
    assert found[-1] == "idle"


def test_a_runs_first_sample_is_not_held_against_the_rest():
    assert (
        kinds(analysed([{"gpu": 50, "core": 100}] + [{"gpu": 50, "core": 81}] * 100, 0.02))[-1]
        == "partly_busy"
    )


def test_a_clock_that_rises_with_the_load_is_not_blamed():
    rows = [{"gpu": 40, "mhz": 306, "cap": 1020}] * 9 + [{"gpu": 99, "mhz": 1020, "cap": 1020}] * 9
    assert [kind for kind, _ in groupby(kinds(analysed(rows)))] == ["partly_busy", "gpu_busy"]


def test_nothing_is_carried_across_a_break():
    rows = [{"gpu": 99, "throttling": 1}] * 9 + [{"gpu": 75, "after": "new_run", "at": 8.2}]
    assert kinds(analysed(rows))[-2:] == ["throttling", "partly_busy"]


def test_the_verdict_lapses_with_its_readings():
    assert kinds(analysed([{"gpu": 99}] * 5 + [{"core": 5}] * 5))[-1] is None


ROW = st.fixed_dictionaries(
    {
        "gpu": st.sampled_from([None, 0, 12, 50, 78, 99]),
        "mhz": st.sampled_from([None, 612, 850, 1020]),
        "cap": st.sampled_from([None, None, 0, 612, 1020]),
        "core": st.sampled_from([5, 85, 100]),
        "emc": st.sampled_from([None, 5, 60, 80]),
        "emc_mhz": st.sampled_from([None, 3199, 3199]),
        "emc_busy": st.sampled_from([None, 100, 2400]),
        "temp": st.sampled_from([50, 50, 50, 50, 97, 99]),
        "throttling": st.sampled_from([None] * 6 + [0, 1]),
        "alarms": st.sampled_from([None] * 6 + [0, 2]),
    }
)


@given(
    st.lists(
        st.tuples(ROW, st.integers(1, 30), st.sampled_from([None, None, "gap"])), min_size=1, max_size=6
    ),
    st.sampled_from([0.25, 1, 7]),
)
def test_a_row_and_a_whole_log_are_judged_alike(stretches, period_s):
    rows = [row | {"after": None if n else after} for row, count, after in stretches for n in range(count)]
    analyst = analysed(rows, period_s)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "_SLAB", 50)
        found = [FINDINGS[place] for place in analyst.findings()]
    one_by_one = [analyst.verdict_at(row) for row in range(len(rows))]
    assert [each and each.title for each in found] == [v and v.title for v in one_by_one]
    assert all(len(str(verdict)) <= 74 and "nan" not in str(verdict) for verdict in one_by_one)
