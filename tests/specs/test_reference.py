"""The peaks against what NVIDIA published and what owners measured."""

import csv

import pytest

from jettop.specs import peaks
from jettop.specs.catalogue import all_devices, find_device, find_mode

SCALE = {"GFLOPS": 1e9, "TFLOPS": 1e12, "TOPS": 1e12, "GB/s": 1e9}
ALIASES = {
    "Xavier NX 8GB": "xavier-nx",
    "AGX Orin Developer Kit": "agx-orin-devkit",
    "AGX Orin Developer Kit 64GB": "agx-orin-64gb",
    "Orin 16 SM": "agx-orin-64gb",
    "Orin Nano (variant not stated)": "orin-nano-8gb-super",
    "Thor (variant not stated)": "thor-t5000",
}
# How far ours is from each published figure that it misses by over 2%, as docs/reference/modules.md explains.
DIFFERENCES_PCT = {
    ("TX1", "max", 1): 2.2,
    ("TX2", "MAXN", 58.4): 2.3,
    ("TX2i", "MAXN", 1.26): -8.8,
    ("Xavier NX", "20W", 21): 7.9,
    ("Xavier NX", "10W", 14): 22.9,
    ("AGX Xavier", "MAXN", 11): 2.6,
    ("AGX Xavier", "MAXN", 22): 2.6,
    ("AGX Xavier", "MAXN", 10): 14.3,
    ("AGX Xavier", "MAXN", 32): 6.2,
    **{("Orin Nano 4GB", "10W", figure): 2.4 for figure in (5, 10, 20)},
    **{("Orin Nano 8GB", "15W", figure): 2.4 for figure in (10, 20, 40)},
    ("Orin NX 8GB", "MAXN", 13): -3.6,
    ("AGX Orin 32GB", "MAXN", 3.8): -12.2,
    ("AGX Orin 64GB", "50W", 92): -2.4,
    ("AGX Orin 64GB", "30W", 41): -2.2,
    ("AGX Orin 64GB", "15W", 14): 43.2,
    ("AGX Orin 64GB", "15W", 54): 11.7,
    ("AGX Orin Industrial", "MAXN", 4.8): 2.4,
}


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def point_for(module, mode):
    if (module, mode) == ("AGX Orin 32GB", "MAXN_SUPER"):  # its mode table is unpublished
        return peaks.operating_point(find_device(module), gpu_mhz=1300.5)
    super_only = mode == "MAXN_SUPER" or (module, mode) == ("Orin Nano 8GB", "25W")
    device = find_device(ALIASES.get(module, module) + (" super" if super_only else ""))
    named = device.modes and (mode.startswith("MAXN") or (mode[:-1].isdigit() and mode[-1] == "W"))
    return peaks.operating_point(device, find_mode(device, mode.split()[0]) if named else None)


def computed(row):
    point = point_for(row["module"], row["mode"])
    if row["quantity"] == "bandwidth":
        return point.bytes_per_s
    engines = ("tensor", "dla") if row["engine"] == "total" else (row["engine"].removeprefix("gpu-"),)
    sparse = row["sparsity"] == "sparse"
    return sum(peaks.peak(point, engine, row["precision"], sparse).ops_per_s for engine in engines)


def test_published_figures_are_reproduced_or_explained(shared):
    table = rows(shared / "reference" / "published-peaks.csv")
    misses = {}
    for row in table:
        off_pct = (computed(row) / (float(row["published"]) * SCALE[row["unit"]]) - 1) * 100
        if abs(off_pct) > 2:
            misses[row["module"], row["mode"], float(row["published"])] = off_pct
    assert len(table) > 100
    assert misses == pytest.approx(DIFFERENCES_PCT, abs=0.1)


def test_each_step_from_a_datasheet_to_the_gauge_is_the_published_figure(shared):
    met = 0
    for row in rows(shared / "reference" / "published-peaks.csv"):
        if (
            row["quantity"] != "throughput"
            or (row["module"], row["mode"], float(row["published"])) in DIFFERENCES_PCT
        ):
            continue
        point = point_for(row["module"], row["mode"])
        for parts in peaks.bridge(point, peaks.default_precision(point.device)):
            gpu = parts[0]
            engine = "total" if parts[1:] else f"gpu-{gpu.engine}"
            if (engine, gpu.precision, gpu.sparse) == (
                row["engine"],
                row["precision"],
                row["sparsity"] == "sparse",
            ):
                published = float(row["published"]) * SCALE[row["unit"]]
                assert sum(part.ops_per_s for part in parts) == pytest.approx(published, rel=0.02), row
                met += 1
    assert met > 40


@pytest.mark.parametrize("device", all_devices(), ids=lambda device: device.id)
def test_every_modules_bridge_leads_down_from_its_advertised_figure_to_its_rated_peak(device):
    point, precision = peaks.operating_point(device), peaks.default_precision(device)
    steps = [sum(part.ops_per_s for part in parts) for parts in peaks.bridge(point, precision)]
    assert steps == sorted(set(steps), reverse=True)
    assert steps[-1] == peaks.gpu_peak(point, precision).ops_per_s
    if device.advertised:
        figure, unit = device.advertised.split()
        assert steps[0] == pytest.approx(
            float(figure) * SCALE[unit], rel=0.09
        )  # TX2i and Xavier are furthest


def test_no_measurement_exceeds_its_peak(shared):
    table = [row for row in rows(shared / "reference" / "measured.csv") if "not Jetson" not in row["module"]]
    assert len(table) > 70
    for row in table:
        point = point_for(row["module"], row["mode"])
        if row["unit"] == "FMA/SM/clk":
            assert float(row["value"]) <= peaks.peak(point, "cuda", row["precision"]).fma_per_clock, row
        else:
            top = peaks.gpu_peak(point, row["precision"]).ops_per_s if row["precision"] else point.bytes_per_s
            assert float(row["value"]) * SCALE[row["unit"]] <= top, row
