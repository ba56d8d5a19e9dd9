"""PyTorch under the probe. Each program has many cases, and is run once for each Python."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from jettop.probe.counting.pytorch import is_supported

PROGRAMS = Path(__file__).with_name("programs")
VARIES = "work that varies with the data"

# Multiply-adds of one call, by hand, from the layers in programs/torch_models.py.
FIRST, LAST = 3 * 8 * 16, 3 * 16 * 4
MLP = FIRST + LAST
CONVOLUTION = 2 * 8 * 8 * 8 * (3 * 3 * 3)
CNN = CONVOLUTION + 2 * 8 * 8 * 8 * (2 * 2 * 2)
GRU_STEP = 3 * 16 * (8 + 16)
LSTM_STEP = 4 * 16 * (8 + 16)


def attention(length):
    return length * 4 * 16 * 16 + 2 * length * length * 16


def encoder(length):
    return attention(length) + length * 2 * 16 * 32


def language_model(context=lambda position: position):
    """A prompt of 10 tokens, and 40 new ones, of which the last is never read."""
    body, head = 2 * (2 * 32 * 32 + 2 * 32 * 16 + 3 * 32 * 64), 32 * 100
    pairs = 10 * 10 + sum(map(context, range(11, 50)))
    return 49 * body + 40 * head + 2 * 2 * 32 * pairs


INFERENCE = {  # items, and multiply-adds
    "cnn": (2, CNN),
    "lstm": (3, 15 * 2 * (LSTM_STEP + 4 * 16 * (32 + 16))),
    "gru": (3, 15 * GRU_STEP),
    "fused_encoder": (3, 3 * encoder(5)),
    "sequence_first": (3, 3 * encoder(5)),
    "padded": (3, encoder(2) + 2 * encoder(5)),
    "self_attention": (3, 3 * attention(5)),
    "attention": (3, 3 * 2 * 2 * 5 * 5 * 8),
    "products": (3, 2 * 3 * 5 * 5 * 8 + 5 * 8),
}
CALLED_TWICE = {
    **{f"{name}_{mode}": both for name, both in INFERENCE.items() for mode in ("no_grad", "inference_mode")},
    "packed": (3, 9 * GRU_STEP),
    "training": (3, 3 * MLP - FIRST),  # the input needs no gradient
    "training_cnn": (2, 3 * CNN - CONVOLUTION),
    "training_encoder": (3, 3 * 3 * encoder(5)),
    "training_lstm": (3, 3 * 150 * LSTM_STEP),
    "checkpoint": (3, 4 * MLP),
    "gradient": (3, 2 * MLP),
    "scripted": (2, CNN),
    "frozen": (2, CNN),
    "quantized": (2 + 3, CONVOLUTION + MLP),
    "forward": (3, MLP),
    "images": (2, CONVOLUTION),
    "one_image": (1, CONVOLUTION / 2),
    "loop_length": (3 + 3, (5 + 1) * 3 * 8 * 8),
    "threads": (4 * 3, 4 * MLP),
}

_ran = {}


def cases(python, program, probe=True):
    key = python.program, program, probe
    if key not in _ran:
        python.needs("torch")
        _ran[key] = python.run(PROGRAMS / f"torch_{program}.py", probe=probe)
    return json.loads(_ran[key].stdout.splitlines()[-1])  # PyTorch 2.0's exporter prints too


def reports(python, case, program="models"):
    found = cases(python, program)
    if case not in found:
        pytest.skip("this Python lacks the library")
    return found[case]["reports"]


def column(found, *keys):
    return [tuple(report[key] for key in keys) for report in found]


@pytest.mark.parametrize("program", ["models", "harms"])
def test_the_program_is_unharmed(python, program):
    probed, bare = (cases(python, program, probe) for probe in (True, False))
    for case in bare:
        assert {**probed[case], "reports": []} == bare[case], case


def test_counts_equal_those_made_by_hand(python):
    for case, (items, multiply_adds) in CALLED_TWICE.items():
        counted = column(reports(python, case), "items", "ops", "uncounted")
        assert counted == [(2 * items, 2 * 2 * multiply_adds, [])], case


def test_images_are_told_by_the_shape(python):
    python.needs("torch")
    ran = python.run("""
        import torch
        from torch import nn

        for name, layer, given in [
            ("Batch", nn.Conv2d(3, 2, 3), (2, 3, 16, 16)),
            ("One", nn.Conv2d(3, 2, 3), (3, 16, 16)),
            ("Sound", nn.Conv2d(1, 2, 3), (2, 1, 16, 16)),
            ("Sequences", nn.Linear(16, 2), (3, 16, 16)),
        ]:
            model = type(name, (nn.Sequential,), {})(layer)
            for _ in range(3):
                model(torch.ones(given)).sum().backward()
    """)
    told = {report["name"]: report["of_images"] for report in ran.reports}
    assert told == {"Batch": True, "One": True, "Sound": False, "Sequences": False}


@pytest.mark.parametrize(
    ("case", "name", "published"),
    [("resnet18", "ResNet", 1.814e9), ("vit", "VisionTransformer", 1.26e9)],  # torchvision's; DeiT-Ti's
)
def test_counts_equal_published_ones(python, case, name, published):
    assert column(reports(python, case), "name", "ops") == [(name, pytest.approx(2 * published, rel=0.01))]


@pytest.mark.parametrize(
    ("case", "tokens", "multiply_adds", "tolerance"),
    [
        ("generate", 80, language_model(), 1e-9),
        ("generate_in_module", 80, language_model(), 1e-9),
        ("beams", 40, language_model(), 1e-9),
        ("static_cache", 80, language_model(lambda _: 49), 1e-9),
        ("sliding_window", 80, language_model(lambda position: min(position, 16)), 0.02),
    ],
)
def test_generation_is_counted_in_tokens(python, case, tokens, multiply_adds, tolerance):
    ops = pytest.approx(2 * 2 * 2 * multiply_adds, rel=tolerance)  # two calls, of two rows each
    counted = column(reports(python, case), "name", "unit", "items", "ops", "uncounted")
    assert counted == [("tiny", "tokens", 2 * tokens, ops, [])]


def test_precision_follows_the_tensors(python):
    expected = {"autocast": ["bf16", "fp32"], "cast_later": ["fp32", "fp64"], "quantized": ["int8"]}
    for case, precisions in expected.items():
        assert column(reports(python, case), "engine", "precision") == [("cpu", p) for p in precisions]


def test_what_is_not_counted_is_named(python):
    expected = {
        "unknown_operator": (6, 4 * MLP, ["mine::fused"]),
        "quantized_lstm": (6, None, ["aten::quantized_lstm"]),
        "sparse": (6, None, ["aten::mm"]),
        "products_between_parts": (6, 4 * FIRST, ["products in Net.similarity"]),
        "new_shapes": (7, 4 * MLP / 3, ["calls with ever new shapes"]),
    }
    for case, report in expected.items():
        assert column(reports(python, case), "items", "ops", "uncounted") == [report], case
    assert column(reports(python, "optimized"), "items", "uncounted") == [(4, ["aten::to_mkldnn"])]
    assert column(reports(python, "vmap", "harms"), "ops", "uncounted") == [(None, ["torch.func"])]


def test_a_first_call_does_not_stand_for_the_rest(python):
    row = 8 * 4
    expected = {
        "cached_embedding": (300, 2 * (FIRST + 100 * LAST), []),
        "blank_first_frame": (30, 2 * (10 * FIRST + 9 * 3 * row), []),
        "changing_scene": (90, 2 * (30 * FIRST + (10 * 2 + 10 * 1 + 3 + 9 * 1) * row), [VARIES]),
        "empty_scene": (90, 2 * (10 * 2 + 3) * row, [VARIES]),
    }
    for case, report in expected.items():
        assert column(reports(python, case), "items", "ops", "uncounted") == [report], case


def test_a_backward_pass_goes_to_its_model_or_is_named(python):
    stray = ["backward passes apart from their model's call"]
    expected = {
        "backward_on_another_thread": [("Sequential", 2 * MLP, stray)],
        "checkpoint_outside_a_model": [("Linear", 2 * FIRST, []), ("Net", 3 * 2 * 4 * MLP, [])],
    }
    for case, counted in expected.items():
        assert column(reports(python, case), "name", "ops", "uncounted") == counted, case


def test_names(python):
    expected = {"names": ["yolo.pt", "Unhashable"], "forward": ["Net"], "frozen": ["Sequential"]}
    for case, names in expected.items():
        assert [report["name"] for report in reports(python, case)] == names


def test_a_new_module_at_an_old_address_is_counted_anew(python):
    assert column(reports(python, "reused_ids"), "ops") == [(2 * 3 * 8 * sum(range(1, 21)),)]


def test_nothing_is_kept_alive(python):
    assert cases(python, "harms")["nothing_is_kept"]["result"] == [True] * 5


def test_what_does_no_work_reports_nothing(python):
    assert reports(python, "no_products") == []
    for case in "trace", "script", "fx", "export", "onnx":
        assert reports(python, case, "harms") == [], case


def test_compiled_models_run_compiled_and_give_items(python):
    found = cases(python, "harms")
    for case in "compile", "compile_stock_module", "compile_during_call", "compile_training":
        _, graphs, runs, breaks, _ = found[case]["result"]
        assert (len(graphs), runs, breaks) == (1, 3, 0), case
        assert column(found[case]["reports"], "items", "ops", "uncounted") == [(9, None, ["torch.compile"])]
    assert column(found["compile_part"]["reports"], "ops", "uncounted") == [(6 * FIRST, ["torch.compile"])]
    assert column(found["compile_function"]["reports"], "ops", "uncounted") == [(None, ["torch.compile"])]
    assert column(found["eager_after_compile"]["reports"], "ops", "uncounted") == [(2 * MLP, [])]


def test_a_fault_stops_only_the_counting(python):
    counted = column(reports(python, "fault", "harms"), "ops", "uncounted")
    assert counted == [(2 * MLP, ["torch, after the probe's TypeError"])]


def test_cuda_operators(python):
    found = {name: case["result"] for name, case in cases(python, "cuda").items()}
    assert len(found["attention"]) >= 4
    for name, counted in found["attention"].items():
        passes = 2 if name.endswith("backward") else 1
        assert counted == [["gpu", "fp16", passes * 2 * (2 * 4 * 10 * 20) * (8 + 16)]], name
    assert found["recurrent"] == [[["gpu", "fp16", passes * 2 * 15 * LSTM_STEP]] for passes in (1, 2)]
    assert found["fused_convolution"] == [["gpu", "fp16", 2 * CONVOLUTION]]
    if found["eight_bits"]:  # from PyTorch 2.1
        assert found["eight_bits"] == [[["gpu", precision, 2 * 32 * 16 * 8]] for precision in ("int8", "fp8")]


def test_tf32_needs_the_flag_and_the_gpu(python):
    found = cases(python, "cuda")["tf32"]["result"]  # of a product, and of a convolution
    assert found["orin"] == found.get("newer", found["orin"]) == ["fp32", "tf32"]
    assert found["xavier"] == found["overridden"] == ["fp32", "fp32"]
    assert found["swapped"] == ["tf32", "fp32"]


def test_graphs_are_named_and_their_capture_is_not_counted(python):
    expected = {
        "capture": [(6, 2 * 2 * 3 * 8 * 4, ["CUDA graph replays"])],
        "replay_in_model": [(3, None, ["CUDA graph replays"])],
        "replay_of_another_library": [],
    }
    for case, counted in expected.items():
        assert column(reports(python, case, "cuda"), "items", "ops", "uncounted") == counted, case


def test_a_program_that_fails_is_reported_with_its_workers(python):
    python.needs("torch")
    program = """
        import sys, torch
        model = torch.nn.Linear(8, 4).requires_grad_(False)
        model(torch.rand(3, 8))
        list(torch.utils.data.DataLoader(torch.rand(4, 3, 8), None, collate_fn=model, num_workers=2))
        print("torch._dynamo" in sys.modules)
        sys.exit(3)
    """
    ran = python.run(program, status=3)
    assert ran.stdout == "False\n"  # which would take seconds to import
    assert (ran.total("items", name="Linear"), ran.total("ops"), ran.uncounted) == (15, 15 * 2 * 8 * 4, [])


@pytest.mark.parametrize(
    ("version", "accepted"),
    [
        ("2.1.0a0+41361538.nv23.06", True),
        ("2.0.0a0+8aa34602.nv23.03", True),
        ("2.13.0", True),
        ("1.14.0a0", False),
    ],
)
def test_nvidias_pre_releases_count_as_their_version(version, accepted):
    assert is_supported(SimpleNamespace(__version__=version)) == accepted
