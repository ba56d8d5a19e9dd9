"""Every output says whether the module is a guess."""

import json
import sys

import pytest

import jettop as api
from jettop.runtime.exporter import Exporter
from jettop.sources.opening import SourceOptions, open_board, open_source
from jettop.specs.overrides import Overrides
from jettop.ui.fleet import COLUMNS, Board, Table
from tests import boards
from tests.ui.harness import showing

GUESS = "AGX Orin 64GB?"
CORES = ",".join(["5%@729"] * 12)


@pytest.fixture(params=[True, False], ids=["certain", "guess"])
def certain(request):
    return request.param


@pytest.fixture
def log(tmp_path, certain):
    """Only a clock above the Industrial module's tells the two apart."""
    line = f"RAM 9/62800MB CPU [{CORES}] GR3D_FREQ 50%@{1300 if certain else 306} soc0@40C\n"
    (tmp_path / "run.log").write_text(line * 3)
    return tmp_path / "run.log"


@pytest.fixture
def root(tmp_path, certain):
    files = {
        "/proc/device-tree/compatible": "nvidia,p3701-0005\0" * certain + "nvidia,tegra234",
        "/sys/devices/gpu.0/load": 500,
        "/sys/devices/system/cpu/present": "0-11",
        "/sys/devices/system/cpu/online": "0-11",
        "/proc/meminfo": "MemTotal: 64300000 kB\nMemFree: 1000 kB",
    }
    for path, text in files.items():
        boards.write(tmp_path / "board", path, text)
    return tmp_path / "board"


def test_a_logs_outputs(jettop, log, certain):
    texts = [
        jettop("summary", log).stdout,
        jettop("summary", log, log).stdout,
        jettop("summary", log, "--html", "-").stdout,
        jettop("export", log).stderr,
    ]
    assert [GUESS in text for text in texts] == [not certain] * len(texts)
    assert json.loads(jettop("summary", log, "--json").stdout)["device_certain"] is certain
    assert api.read(log).setup.device_certain is certain


@pytest.mark.parametrize("command", ["snapshot", "peak", "formats", "roofline --gemm 99x99x99 --time 1ms"])
def test_a_boards_outputs(jettop, root, certain, command):
    assert (GUESS in jettop(*command.split(), "--root", root).stdout) != certain
    assert json.loads(jettop(*command.split(), "--root", root, "--json").stdout)["device_certain"] is certain


def test_a_run(jettop, root, certain, tmp_path):
    done = jettop("run", "--root", root, "--report", tmp_path / "run.json", "--", sys.executable, "-c", "")
    assert (GUESS in done.stderr) != certain
    assert json.loads((tmp_path / "run.json").read_text())["device_certain"] is certain


def test_prometheus(root, certain):
    exporter = Exporter(1.0, Overrides(), clock=lambda: 0.0)
    exporter.add(next(iter(open_board(SourceOptions(root=root)))))
    (labels,) = (family.samples[0].labels for family in exporter.collect() if family.name == "jetson_board")
    assert (labels["device_certain"], labels["peak_device"]) == (str(certain).lower(), "agx-orin-64gb")


async def test_the_dashboard_and_the_fleet(log, certain):
    async with showing(open_source(SourceOptions(file=str(log))), size=(120, 40)) as screen:
        for page in "123456789":
            text = await screen.press(page)
            assert text.count(GUESS) == (0 if certain else text.count("AGX Orin 64GB"))
            assert "AGX Orin 64GB" in text
        for width, rows_each in ((150, 1), (80, 2)):
            lines = Table(["a"], width, rows_each, COLUMNS[0]).lines(Board("a", screen.dashboard.view, ""))
            assert (GUESS in "".join(text for line in lines for text, _ in line)) != certain
