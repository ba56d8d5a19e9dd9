import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from jettop.model.errors import JettopError, MisuseError
from jettop.specs import peaks
from jettop.specs.catalogue import all_devices, find_device, find_mode, users_folder
from jettop.specs.identify import identify

IDS = """tk1 tx1 nano nano-2gb tx2 tx2-4gb tx2i tx2-nx xavier-nx agx-xavier agx-xavier-industrial
orin-nano-4gb orin-nano-8gb orin-nx-8gb orin-nx-16gb orin-nano-4gb-super orin-nano-8gb-super orin-nx-8gb-super
orin-nx-16gb-super agx-orin-32gb agx-orin-64gb agx-orin-devkit agx-orin-industrial thor-t5000 thor-t4000
agx-xavier-8gb agx-orin-32gb-super igx-orin thor-p3834-0005"""
SMALL = "architecture: ampere\nsm_count: 2\ngpu_mhz: 500\n"
BOMB = "a: &a [x, x]\n" + "".join(
    f"{'a' * (n + 1)}: &{'a' * (n + 1)} [*{'a' * n}, *{'a' * n}]\n" for n in range(1, 60)
)


def install(name, text):
    users_folder().mkdir(parents=True, exist_ok=True)
    (users_folder() / name).write_text(text)


def test_every_module_is_shipped_with_its_sources():
    assert sorted(device.id for device in all_devices()) == sorted(IDS.split())
    assert all(device.sources and device.architecture.sources for device in all_devices())
    assert not users_folder().parent.exists()


@pytest.mark.parametrize("typed", ["AGX Orin 64GB", "agx_orin_64gb", "NVIDIA Jetson AGX Orin 64 GB"])
def test_ids_forgive_case_and_spaces(typed):
    assert find_device(typed).id == "agx-orin-64gb"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("xaiver-nx", "xavier-nx"), ("thor", "thor-t4000, thor-t5000 or"), ("", "jettop devices")],
)
def test_a_wrong_id_gets_the_nearest(typed, offered):
    with pytest.raises(MisuseError, match=offered):
        find_device(typed)


@pytest.mark.parametrize(
    ("device", "typed", "name"),
    [
        ("agx-orin-64gb", "30w", "MODE_30W"),
        ("agx-orin-64gb", "3", "MODE_50W"),
        ("orin-nx-16gb-super", "maxn super", "MAXN_SUPER"),
        ("orin-nx-16gb", "MODE_15W", "15W"),
        ("xavier-nx", "20W", "MODE_20W_6CORE"),
        ("agx-xavier", "15w", "MODE_15W"),
        ("agx-xavier-industrial", "40w", "MODE_40W_ALL"),
        ("agx-xavier-industrial", "1", "MODE_20W"),
        ("agx-xavier-8gb", "20w", "MODE_20W_6CORE"),
    ],
)
def test_modes_are_forgiving(device, typed, name):
    assert find_mode(find_device(device), typed).name == name


@pytest.mark.parametrize(
    ("device", "typed", "remedy"),
    [
        ("orin-nano-4gb", "7w", "7W_AI, 7W_CPU"),
        ("orin-nano-8gb", "MAXN_SUPER", "orin-nano-8gb-super has"),
        ("tk1", "MAXN", "leave out --mode"),
    ],
)
def test_a_wrong_mode_gets_a_remedy(device, typed, remedy):
    with pytest.raises(MisuseError, match=remedy):
        find_mode(find_device(device), typed)


def test_the_gauge_gets_the_fastest_known_unit():
    orin, tx2 = find_device("agx-orin-64gb"), find_device("tx2")
    assert peaks.gpu_unit(orin, "int8", True) == peaks.GpuUnit("tensor", 4 * 512 * 2 * 2, verified=True)
    assert peaks.gpu_unit(orin, "fp32", False) == peaks.GpuUnit("cuda", 256, verified=True)
    assert not peaks.gpu_unit(orin, "tf32", False).verified
    assert peaks.gpu_unit(orin, "fp32", True) is None
    assert peaks.gpu_precisions(tx2) == ["fp64", "fp32", "fp16"]
    assert [peaks.default_precision(device) for device in (find_device("tk1"), tx2)] == ["fp32", "fp16"]


def test_the_examples_in_the_docs_give_their_makers_figures(tmp_path):
    page = (Path(__file__).parents[2] / "docs/reference/modules.md").read_text()
    points = {}
    for text, name in re.findall(r"```yaml\n(# (\S+)\.yaml.*?)```", page, re.S):
        (tmp_path / f"{name}.yaml").write_text(text)
        points[name] = peaks.operating_point(find_device(str(tmp_path / f"{name}.yaml")))
    assert peaks.gpu_peak(points["gtx970"], "fp32").ops_per_s == pytest.approx(3494e9, rel=1e-3)
    assert peaks.gpu_peak(points["gtx970"], "fp16") is None
    assert points["gtx970"].bytes_per_s == pytest.approx(224e9, rel=0.01)
    assert [mode.name for mode in points["slow-orin"].device.modes] == ["MAXN", "MY_20W"]


@pytest.mark.parametrize(("device", "tops"), [("agx-orin-32gb-super", 241), ("agx-xavier-8gb", 11.1 + 8.2)])
def test_a_module_without_a_published_clock_gives_nvidias_headline(device, tops):
    parts = peaks.headline(peaks.operating_point(find_device(device)))
    assert sum(part.ops_per_s for part in parts) == pytest.approx(tops * 1e12, rel=0.005)


@pytest.mark.parametrize("device", ["igx-orin", "thor-p3834-0005"])
def test_a_module_that_is_known_only_by_its_part_has_no_verified_peak(device):
    assert not any(peak.verified for peak in peaks.all_peaks(peaks.operating_point(find_device(device))))


def test_a_slower_file_holds_the_modes_that_it_inherits_to_its_own_top():
    install("slow.yaml", "extends: agx-xavier-industrial\ngpu_mhz: 800\nsm_count: 6\n")
    caps = {mode.name: (mode.sm_count, mode.gpu_mhz) for mode in find_device("slow").modes}
    assert [caps[name] for name in ("MAXN", "MODE_40W_ALL", "MODE_20W")] == [(6, 800), (6, 800), (6, 670)]


def test_a_users_module_still_wins_once_its_id_is_shipped():
    text = "extends: agx-orin-32gb\ngpu_mhz: 1300\nrecognise: {parts: [p3701-0004]}\n"
    install("agx-orin-32gb-super.yaml", text)
    found = identify({"board.compatible": "nvidia,p3701-0004 nvidia,tegra234"}, {})
    assert (found.device.gpu_mhz, found.certain) == (1300, True)


def test_a_file_in_the_config_folder_is_listed_but_does_not_pose_as_its_base():
    install("Fast-Nano.yml", "extends: nano\ngpu_mhz: 1000\n")
    fast = find_device("fast nano")
    assert (fast.sm_count, fast.advertised) == (1, "")
    assert [mode.gpu_mhz for mode in fast.modes] == [1000, 640]
    assert identify({"board.part": "p3448-0000"}, {}).device.id == "nano"


def test_a_file_with_a_shipped_id_replaces_that_module():
    install("tx2i.yaml", "extends: tx2i\ngpu_mhz: 1230\n")
    found = identify({"board.part": "p3489-0000"}, {}).device
    assert (found.name, found.gpu_mhz, len(all_devices())) == ("TX2i", 1230, len(IDS.split()))
    assert "gpu_mhz" not in found.unverified
    assert "emc_mhz" in found.unverified


@pytest.mark.parametrize("part", ["p9000-0001", "p3767-0005"])
def test_a_new_module_needs_only_a_file(part):
    install("next.yaml", f"{SMALL}recognise: {{parts: [{part}]}}\n")
    found = identify({"board.compatible": f"nvidia,{part} nvidia,tegra234"}, {})
    assert (found.device.id, found.certain) == ("next", True)


def test_a_broken_file_in_the_config_folder_is_named():
    install("bad.yaml", SMALL.replace("500", "fast"))
    with pytest.raises(JettopError, match=r"bad\.yaml: `gpu_mhz`"):
        all_devices()


BROKEN = {
    "": "no device file",
    "sm_count: 1": "needs `architecture`",
    "a: [1": "line 2",
    "\0\1": "not valid YAML",
    "extends: mine.yaml": "refers to this file itself",
    "extends: [nano]": "`extends`",
    "architecture: turing": "one of ampere",
    "architecture: &a {extends: *a}": "may not refer to itself",
    BOMB: "may not refer to itself",
    "a: " + "[" * 20 + "]" * 20: "nested deeper",
    "a: " + "[" * 30000: "nest",
    "#" * 70000: "too large",
    "a: !!python/name:os.system": "!tags",
    "a: 2020-13-45": "not valid YAML",
    "extends: nano\nmodes: [{name: A, sm_count: 9}]": "`modes`: A is above",
    "extends: nano\nmodes: [{name: A, gpu_mhz: -1}]": r"`modes\[0\].gpu_mhz`",
    "extends: nano\ngpu_mhz: 1.3e3": "`gpu_mhz`: not a plain number; write it like 1300",
    "extends: nano\ngpu_mhz: .inf": "`gpu_mhz`",
    "extends: nano\ngpu_mhz: .nan": "`gpu_mhz`",
    "extends: nano\nsm_count: -1": "`sm_count`",
    "extends: nano\narchitecture: {cuda: {fp16: 1}}": "`architecture`.*fp32",
    "extends: nano\narchitecture: {cuda: {fp32: 0}}": "`architecture.cuda",
    'extends: nano\nname: "\\e[2J"': "cannot be printed",
    SMALL + "gpu_mhz: 600": "line 4: `gpu_mhz` is given twice",
    SMALL + "bus_width: 64": "unknown field `bus_width`",
    SMALL + "bus_bits: 64": "go together",
    SMALL + "dla_count: 1": "needs `dla_mhz`",
    SMALL + "unverified: [clock]": "'clock', which is no field",
}


@pytest.mark.parametrize("text", BROKEN, ids=list(BROKEN.values()))
def test_a_broken_file_gets_its_name_and_the_fault(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(JettopError, match=rf"mine\.yaml.*{BROKEN[text]}"):
        find_device(str(tmp_path / "mine.yaml"))


KEYS = st.sampled_from(
    [
        "id",
        "name",
        "extends",
        "architecture",
        "cuda",
        "fp32",
        "modes",
        "sm_count",
        "sources",
        "derived",
        1,
        None,
    ]
)
VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["", "nano", "ampere", "unknown"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_fields_give_a_usable_device_or_an_error(tmp_path_factory, fields):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(yaml.safe_dump({"extends": "tx2", **fields}, sort_keys=False))
    try:
        outcome = peaks.headline(peaks.operating_point(find_device(str(path))))[0].ops_per_s > 0
    except JettopError as error:
        outcome = "any.yaml" in str(error)
    assert outcome
