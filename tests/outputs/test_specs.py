import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from jettop.cli import jettop as group
from jettop.model.errors import MisuseError
from jettop.outputs.specs import wording
from jettop.outputs.specs.roofline import plot
from jettop.specs import peaks, roofline
from jettop.specs.catalogue import all_devices, find_device

TK1_FFT = "roofline --device tk1 --fft 256x256 --count 720 --time 125ms"


def text(arguments):
    done = CliRunner().invoke(group, arguments.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def data(arguments):
    return json.loads(text(f"{arguments} --json"))


def row(page, name):
    return next(line for line in page.splitlines() if line.startswith(name)).split()[1:]


def test_peak_leads_from_the_headline_to_dense_fp16():
    page = text("peak agx-orin-64gb")
    steps = [line[10:40].split() for line in page[page.index("Of that") :].splitlines()[:3]]
    assert [step[-2:] for step in steps] == [["170.5", "TOPS"], ["85.2", "TOPS"], ["42.6", "TFLOPS"]]


@pytest.fixture
def gtx970(tmp_path):
    (tmp_path / "gtx970.yaml").write_text("architecture: maxwell\nsm_count: 13\ngpu_mhz: 1050\n")
    return tmp_path / "gtx970.yaml"


def test_devices_lists_each_with_its_headline():
    assert " ".join(row(text("devices"), "agx-orin-64gb")) == "Ampere 16 1300 204.7 275.3 TOPS sparse INT8"
    listed = {device["id"]: device for device in data("devices")}
    assert len(listed) == 29
    assert listed["thor-t5000"]["headline"]["ops_per_s"] == pytest.approx(2070e12, rel=0.005)


def test_peak_gives_the_datasheets_figures_at_its_clock():
    found = data("peak agx-orin-32gb --clock 939")
    tera = {
        (p["engine"], p["precision"], p["sparse"]): round(p["ops_per_s"] / 1e12, 1) for p in found["peaks"]
    }
    assert (tera["tensor", "int8", False], tera["tensor", "int8", True]) == (53.8, 107.7)
    assert tera["tensor", "fp16", True] == 53.8
    assert [found[key] for key in ("device", "mode", "clock_mhz", "sm_count")] == [
        "agx-orin-32gb",
        None,
        939,
        14,
    ]
    assert {"engine": "dla", "precision": "fp16", "sparse": False} in found["unknown_rates"]


def test_peak_explains_and_tells_unsupported_from_unknown_and_unverified():
    page = text("peak agx-orin-32gb --clock 939 --explain")
    assert (
        "56 tensor cores × 512 FMA/clock × 2 ops/FMA × 939 MHz = 53.8 TOPS dense; "
        "× 2 for 2:4 sparsity = 107.7" in page
    )
    assert "200.0 TOPS sparse INT8 = 107.7 TOPS GPU + 92.3 TOPS DLA" in page
    assert row(page, "FP8") == ["–"] * 5
    assert row(page, "FP16")[-2:] == ["unknown"] * 2
    assert "TFLOPS*" in row(page, "TF32")


def test_a_mode_sets_the_sms_and_every_clock():
    found = data("peak --device agx-orin-64gb --mode 15w")
    assert (found["mode"], found["sm_count"], found["clock_mhz"]) == ("MODE_15W", 6, 408)
    assert found["bandwidth_gb_s"] == pytest.approx(136.5, abs=0.1)
    assert found["headline"]["parts"][1]["ops_per_s"] == pytest.approx(40e12, rel=0.01)


def test_a_users_gpu_may_leave_its_memory_unknown(gtx970):
    page = text(f"peak {gtx970} --explain")
    assert "1664 CUDA cores × 1 FMA/clock × 2 ops/FMA × 1050 MHz = 3494 GFLOPS" in page
    assert "The 2 is the fused multiply-add" in page
    assert row(page, "Memory") == ["unknown"]
    assert data(f"peak {gtx970}")["bandwidth_gb_s"] is None
    assert data(f"roofline {gtx970} --fft 64 --time 1ms")["bound"] is None
    assert row(text(f"roofline {gtx970} --fft 64 --time 1ms"), "Limit")[0] == "unknown:"


def test_peak_of_a_board_is_for_its_module(tmp_path, jettop):
    base = tmp_path / "sys/firmware/devicetree/base"
    base.mkdir(parents=True)
    (base / "compatible").write_text("nvidia,p3767-0000\0nvidia,tegra234\0")
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/device-tree").symlink_to("../sys/firmware/devicetree/base")
    found = json.loads(jettop("peak", "--root", tmp_path, "--mode", "10W", "--json").stdout)
    assert (found["device"], found["sm_count"], found["clock_mhz"]) == ("orin-nx-16gb", 4, 612)


def test_formats_agree_with_numpy_and_the_standards():
    forms = {form["name"]: form for form in data("formats tk1")["formats"]}
    spans = {name: (form["min"], form["max"]) for name, form in forms.items()}
    for name, kind in {"FP64": np.float64, "FP32": np.float32, "FP16": np.float16}.items():
        assert spans[name] == (np.finfo(kind).tiny, np.finfo(kind).max)
    for name in ("TF32", "BF16"):
        assert spans[name] == pytest.approx((1.18e-38, 3.4e38), rel=0.005, abs=0)
    assert [spans[name][1] for name in ("FP8 E5M2", "FP8 E4M3", "FP4 E2M1")] == [57344, 448, 6]
    assert (spans["INT8"], spans["INT4"]) == ((-128, 127), (-8, 7))
    assert forms["TF32"]["decimal_digits"] == forms["FP16"]["decimal_digits"] == pytest.approx(3.31, abs=0.01)


def test_formats_draws_the_bits_even_with_no_module():
    page = text("formats")
    assert row(page, "TF32") == ["±" + "■" * 8 + "□" * 10]
    assert "TF32 has FP32's range" in page


def test_roofline_of_a_batch_of_ffts():
    page = text(TK1_FFT)
    for expected in ("3.77 GFLOP", "30.2 GFLOPS, 9% of the 327 GFLOPS peak", "5·N·log2 N", "●"):
        assert expected in page
    assert "memory-bound: 5 FLOP per byte against a ridge of 22" in page
    found = data(TK1_FFT)
    assert (found["ops"], found["bytes"], found["bound"]) == (
        720 * 5 * 65536 * 16,
        720 * 65536 * 16,
        "memory",
    )
    assert found["roof_ops_per_s"] == pytest.approx(5 * 14.784e9)


def test_a_gemm_runs_on_tensor_cores_and_an_fft_does_not():
    gemm = data("roofline agx-orin-64gb --gemm 1000x2000x3000 --time 1ms")
    assert (gemm["ops"], gemm["bytes"], gemm["engine"], gemm["bound"]) == (12e9, 22e6, "tensor", "compute")
    assert data("roofline agx-orin-64gb --fft 1024 --precision fp16 --time 1ms")["engine"] == "cuda"


def test_a_result_above_a_roof_is_questioned_and_not_clipped():
    page = text("roofline orin-nano-8gb --ops 2.56T --bytes 1M --precision fp32 --time 1s")
    assert "200% of the 1.28 TFLOPS peak" in page
    assert "--precision tf32" in page
    assert "above the memory roof" in text("roofline tk1 --ops 1G --bytes 100G --time 1s")


@given(st.floats(0, 30), st.floats(0, 30), st.floats(-9, 9), st.integers(30, 80))
def test_the_plot_holds_any_result(ops, moved, time, width):
    kernel = roofline.counted(10**ops, 10**moved, "fp32")
    drawn = plot(roofline.place(peaks.operating_point(find_device("tk1")), kernel, 10**time), width).plain
    assert drawn.count("●") == 1
    assert max(map(len, drawn.splitlines()[:-1])) <= width


def test_every_modules_derivation_fits_80_columns():
    for device in all_devices():
        assert max(map(len, wording.derivation(peaks.operating_point(device), 80))) <= 80, device.id


def test_the_dashboard_can_word_peaks_without_rich():
    code = "import sys, jettop.outputs.specs.wording; sys.exit('rich' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("arguments", ["devices", "peak thor-t5000 --explain", "formats tx2", TK1_FFT])
def test_pages_are_legible_in_ascii(jettop, arguments):
    page = jettop(*arguments.split(), env={"PYTHONIOENCODING": "ascii"}).stdout
    assert page.isascii()
    assert "?" not in page


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("peak", 1, "name a module"),
        ("peak missing.yaml", 1, "missing.yaml: No such file"),
        ("peak tx2 --mode turbo", 2, "it has MAXN, MAXQ"),
        ("peak tx2 --clock nan", 2, "not a clock"),
        ("roofline --device tk1 --fft 256 --time -5ms", 2, "not a length of time"),
        ("roofline --device tk1 --gemm 4x4 --time 1s", 2, "not a shape"),
        ("roofline --device tk1 --ops 1G --time 1s", 2, "--ops and --bytes"),
    ],
)
def test_nonsense_gets_a_clear_error(jettop, arguments, status, said):
    done = jettop(*arguments.split(), status=status)
    assert said in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("tk1 --fft 8 --time 0s", "the time must be"),
        ("tk1 --fft 1 --time 1s", "at least 2 points"),
        ("tk1 --ops 1e99 --bytes 1 --time 1s", "between 1 and"),
        ("tk1 --gemm 8x8x8 --precision fp16 --time 1s", "it has fp64, fp32"),
        ("thor-t5000 --fft 8 --sparse --time 1s", "leave out --sparse"),
    ],
)
def test_an_impossible_kernel_is_refused(arguments, said):
    with pytest.raises(MisuseError, match=said):
        text(f"roofline {arguments}")
