"""Stored summaries that were damaged, or edited by hand."""

import json

import pytest

from jettop.model.errors import JettopError
from jettop.outputs.runs.text import as_text
from jettop.runtime.documents import read_documents
from tests.analysis.documents import run, table


@pytest.fixture
def stored(tmp_path):
    def read(document):
        (tmp_path / "run.json").write_text(json.dumps(document))
        return read_documents(tmp_path / "run.json")[0]

    return read


@pytest.mark.parametrize(
    ("document", "place"),
    [
        (run(samples=10**400), "samples"),
        (run(duration_s=-1), "duration_s"),
        (run(100, counts={"items_per_s": -100}), "workload.items_per_s"),
        (run(100, counts={"energy_per_item_j": 5e-324}), "workload.energy_per_item_j"),
        (run(gpu=(1, 1e300)), "metrics.gpu.clock_mhz.mean"),
        (run(workloads=[{"latency_s": {"p50": 1e308}}]), "workloads.latency_s.p50"),
    ],
)
def test_an_impossible_figure_is_named(stored, document, place):
    with pytest.raises(JettopError, match=f"run.json: it is damaged: `{place}` is impossible"):
        stored(document)


def test_power_and_temperatures_may_be_negative(stored):
    document = run(100, watts=-0.5, exit_code=-9)
    document["metrics"]["heat.hottest_c"] = {"min": -20, "mean": -10, "max": -5}
    assert stored(document) == document


def test_the_most_extreme_figures_still_compare(stored):
    least, most = (stored(run(rate, watts=1)) for rate in (2e-30, 5e29))
    text = as_text(table(a=least, b=most), 500).plain
    assert "×" in text
    assert "inf" not in text


def test_a_very_long_name_is_shortened_like_any_other():
    names = [letter * 100_000 for letter in "ab"]
    assert [row.name for row in table(**dict.fromkeys(names, run())).rows] == names
