import json
from dataclasses import replace

import pytest

from jettop.analysis.summary import summarise
from jettop.analysis.verdict import judge
from jettop.analysis.windows import RowWindow
from jettop.outputs import snapshot
from jettop.outputs.summary.text import render
from jettop.specs.catalogue import find_device
from tests import boards
from tests.analysis.timelines import analysed, words


def shown(analyst):
    row = len(analyst.timeline) - 1
    return words(snapshot.render(analyst.sample(row), analyst.gauge_at(row), analyst.verdict_at(row)))


@pytest.mark.parametrize(
    ("tflops", "warned"),
    [([9.5] * 8, True), ([8.0] * 8, False), ([1] * 6 + [60, 1], False), ([9.5] * 2, False)],
)
def test_only_a_rate_that_stays_above_its_bound_is_called_out(tflops, warned):
    analyst = analysed([{"gpu": 50, "mhz": 1020, "ops": rate * 1e12} for rate in tflops])  # ≤ 8.36
    gauge = analyst.gauge_at(len(tflops) - 1)
    assert gauge.overshoot == warned
    assert all(len(caveat.text) <= 74 for caveat in gauge.caveats)
    assert gauge.rungs["flops.measured"] == pytest.approx(tflops[-1] * 1e12)  # never clipped


def test_without_a_load_a_rate_is_held_against_the_next_rung_up():
    assert "DLA" in analysed([{"mhz": 306, "ops": 9e12}] * 8).gauge_at(7).caveats[0].text


def test_a_rate_above_the_rated_peak_is_called_out_at_once():
    analyst = analysed([{"gpu": 99, "ops": 763e12}])
    assert "Warning Above its bound" in shown(analyst)
    assert analyst.gauge_at(0).overshoot
    assert summarise(analyst).gauge.overshoot
    assert "Warning" not in shown(analysed([{"gpu": 1, "ops": 10e12}]))


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        ({"device": "agx-orin-64gb", "mode": "15w"}, "ran at 1300 MHz, above MODE_15W's cap; check --mode"),
        ({"device": "nano"}, "ran at 1300 MHz, above Nano 4GB's cap; check --device"),
    ],
)
def test_a_clock_that_the_choices_rule_out_is_called_out(overrides, said):
    analyst = analysed([{"gpu": 99, "mhz": 1300}] * 9, **overrides)
    summary = summarise(analyst)
    assert said in words(render(summary))
    assert said in shown(analyst)
    assert [verdict.kind for verdict in summary.verdicts] == ["gpu_busy"]


def test_a_guessed_module_says_whose_peak_each_figure_is_of(jettop):
    capture = boards.path_of("container")
    assert "for Orin NX 8GB Super, the fastest that fits" in jettop("snapshot", "--root", capture).stdout
    row = json.loads(jettop("snapshot", "--json", "--root", capture).stdout)
    assert (row["device"], row["peak_device"]) == ("orin-nano-8gb-super", "orin-nx-8gb-super")

    analyst = analysed([{"gpu": 99, "mhz": 918, "cap": 918}] * 9)
    guessed = replace(analyst.setup, spec=find_device("orin-nx-8gb-super"))
    window = RowWindow.judged_at(analyst.timeline, 8, 0)
    assert judge(window, guessed).evidence(window, guessed) == "it allows 90% of Orin Nano 8GB Super's peak"
