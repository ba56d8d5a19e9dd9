import time
from itertools import islice

import pytest

from jettop.runtime import exporter, session
from jettop.sources import source as sources
from jettop.sources.board import tegrastats as board_tegrastats
from jettop.specs.overrides import Overrides
from tests.boards import tegrastats
from tests.sources.remote.test_source import printing

TRIP_S = 0.5
WATTS = 17


def test_a_slow_link_gives_sparse_samples_and_only_a_lost_one_a_gap(remote, root, wire, watch, monkeypatch):
    for module in (sources, session, exporter, board_tegrastats):  # a silence is shorter than a round trip
        monkeypatch.setattr(module, "silence_limit_s", lambda _: 0.3)
    (root / "sys/kernel/debug/cactmon/mc_all").unlink()
    tegrastats.install(remote.bin, printing("EMC_FREQ 41%@204"))
    source = watch(remote.add(root, Port=wire.port))
    source.until(lambda sample: "emc.load_pct" in sample)
    wire.delay_s = lambda: TRIP_S / 2
    source.until(lambda _: source.slack_s > 4 * TRIP_S)
    screen = session.Session(source, Overrides())
    scraped = exporter.Exporter(source.interval_s, slack_s=lambda: source.slack_s)
    screen.add(first := source.until())
    scraped.add(first)
    for sample in islice(iter(source.until, None), 3):
        assert time.time() - sample.timestamp >= TRIP_S / 2  # it is timed by its reading, not its arrival
        assert (screen.stale_s, sample.after, sample["emc.load_pct"]) == (None, None, 41)
        assert "gpu.load_pct" in sample
        assert "jetson_power_watts" in [family.name for family in scraped.collect()]
        screen.add(sample)
        scraped.add(sample)
    assert sample.time_s - first.time_s >= 3 * TRIP_S
    assert screen.energy.joules["power.total_w"] == pytest.approx(WATTS * (sample.time_s - first.time_s))
    wire.delay_s = lambda: 0.0
    wire.reset()
    assert source.until(lambda _: len(wire.connections) > 1).after == "gap"
