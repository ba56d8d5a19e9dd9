import json
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")
OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "HF_HUB_OFFLINE": "1"}


def by_name(ran):
    return {report["name"]: (report["items"], report["ops"], report["uncounted"]) for report in ran.reports}


def test_every_way_of_calling_is_counted_and_the_program_sees_no_difference(python):
    python.needs("onnx", "onnxruntime")
    ran = python.run(PROGRAMS / "onnx_calls.py")
    ways = "rows", "lists", "fed_value", "values", "bound_array", "bound_value", "bound_buffer", "vector"
    assert by_name(ran) == {
        **dict.fromkeys([*ways, "later", "ONNX model"], (3, 3 * 80, [])),
        "choosing": (3, 80 + 2 * 32, []),
        "converted": (3, None, ["converted.ort (not readable as ONNX)"]),
    }
    assert {report["engine"] for report in ran.reports} == {"cpu"}
    assert ran.stdout == python.run(PROGRAMS / "onnx_calls.py", probe=False).stdout


def test_images_are_told_by_the_shape(python):
    python.needs("onnx", "onnxruntime")
    ran = python.run("""
        import numpy, onnx, onnx.parser, onnxruntime

        for name, shape in ("photos", [2, 32, 32, 3]), ("rows", [2, 3]):
            body = "<float[3, 3] w = {1,0,0,0,1,0,0,0,1}> { y = MatMul(x, w) }"
            graph = f"g (float{shape} x) => (float{shape} y) {body}"
            model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 13]>' + graph)
            onnx.save(model, name + ".onnx")
            session = onnxruntime.InferenceSession(name + ".onnx", providers=["CPUExecutionProvider"])
            session.run(None, {"x": numpy.ones(shape, "float32")})
    """)
    assert {report["name"]: report["of_images"] for report in ran.reports} == {"photos": True, "rows": False}


def test_fused_operators_have_their_real_shapes_and_the_counts_made_by_hand(python):
    python.needs("onnx", "onnxruntime")
    python.run(PROGRAMS / "onnx_fusions.py")


# Multiply-adds in one item. The ViT has 17 tokens of 48, and the language model 21 of 64.
BY_HAND = {
    "lstm": 7 * 2 * 4 * 64 * ((32 + 64) + (128 + 64)),
    "functions": 10 * 5 * (8 * 27 + 4 * 8),
    "vit": 16 * 48 * 768 + 2 * 17 * (4 * 48 * 48 + 2 * 48 * 96 + 2 * 17 * 48) + 48 * 10,
    "llama": 21 * (2 * (2 * 64 * 64 + 2 * 64 * 32 + 3 * 64 * 128 + 2 * 21 * 64) + 64 * 500),
}
PUBLISHED = {"resnet": 1.814e9, "yolov8n": 8.744e9 / 2 * 480 / 640}  # by torchvision and Ultralytics


@pytest.mark.parametrize(
    ("models", "libraries"),
    [
        ("lstm functions", ""),
        ("resnet vit", "torchvision.models.vision_transformer"),
        ("llama yolo", "transformers ultralytics"),
    ],
)
def test_exports_from_pytorch_have_their_real_shapes_and_known_counts(python, tmp_path, models, libraries):
    python.needs("onnx", "onnxruntime", "torch", *libraries.split())
    settings = {**OFFLINE, "YOLO_CONFIG_DIR": str(tmp_path)}
    python.run(PROGRAMS / "onnx_exports.py", *models.split(), probe=False, **settings)
    ran = python.run(PROGRAMS / "onnx_shapes.py")
    files = [file.stem for file in tmp_path.glob("*.onnx")]
    assert len(files) >= 2
    for name in files:
        items, ops, uncounted = by_name(ran)[name]
        macs = {**BY_HAND, **PUBLISHED}[name.removesuffix("-new")]
        assert (ops / items, uncounted) == (pytest.approx(2 * macs, rel=0.001), []), name


# No GPU is at hand. The names and the texts of the options are those in ONNX Runtime's source.
STAND_IN = """
class InferenceSession:
    def __init__(self, data, providers):
        self._model_path, self._model_bytes = None, data
        self._create_inference_session(providers)

    def _create_inference_session(self, providers):
        self._options = {name + "ExecutionProvider": options for name, options in providers.items()}

    def get_providers(self):
        return list(self._options)

    def get_provider_options(self):
        return self._options

    def get_inputs(self):
        return [type("NodeArg", (), {"name": "x", "type": "tensor(float)", "shape": ["batch", 8]})]

    def run(self, output_names, input_feed, run_options=None):
        return "outputs"

class IOBinding:
    pass
"""
ONE_CALL = """
import ctypes, json, sys, types
import onnxruntime

def attribute(value, number, device):
    value._obj.value = {75: int(sys.argv[2])}[number]

if int(sys.argv[2]):
    driver = types.SimpleNamespace(cuDeviceGet=lambda *_: 0, cuDeviceGetAttribute=attribute)
    ctypes.CDLL = lambda *_, **__: driver
session = onnxruntime.InferenceSession(open("net.onnx", "rb").read(), json.loads(sys.argv[1]))
assert session.run(None, {"x": types.SimpleNamespace(shape=(3, 8))}) == "outputs"
"""
ORIN, XAVIER, NO_DRIVER = 8, 7, 0
FP16, INT8, DLA = ({f"trt_{name}_enable": "1"} for name in ("fp16", "int8", "dla"))


@pytest.fixture
def building():
    pytest.importorskip("onnx")
    from tests.probe.programs import onnx_building

    return onnx_building


@pytest.fixture
def stand_in(plain, tmp_path, building):
    (tmp_path / "onnxruntime.py").write_text(STAND_IN)
    (tmp_path / "net.onnx").write_bytes(building.dense())
    return plain


def places(ran):
    return {(report["engine"], report["precision"]): report["ops"] for report in ran.reports}


@pytest.mark.parametrize(
    ("providers", "gpu", "variables", "place"),
    [
        ({"Azure": {}, "CPU": {}}, ORIN, {}, ("cpu", "fp32")),
        ({"CPU": {}, "CUDA": {}}, ORIN, {}, ("cpu", "fp32")),
        ({"CUDA": {"use_tf32": "1"}, "CPU": {}}, ORIN, {}, ("gpu", "tf32")),
        ({"CUDA": {"use_tf32": "1"}}, XAVIER, {}, ("gpu", "fp32")),
        ({"CUDA": {"use_tf32": "1"}}, NO_DRIVER, {}, ("gpu", None)),
        ({"CUDA": {"use_tf32": "0"}}, ORIN, {}, ("gpu", "fp32")),
        ({"CUDA": {}}, ORIN, {"NVIDIA_TF32_OVERRIDE": "0"}, ("gpu", "fp32")),
        ({"Tensorrt": {"trt_fp16_enable": "0", **DLA}, "CUDA": {}}, ORIN, {}, ("gpu", "tf32")),
        ({"Tensorrt": FP16}, ORIN, {}, ("gpu", "fp16")),
        ({"Tensorrt": {}}, ORIN, {"ORT_TENSORRT_FP16_ENABLE": "1"}, ("gpu", "fp16")),
        ({"Tensorrt": FP16 | INT8 | DLA}, ORIN, {}, ("dla", "int8")),
    ],
)
def test_the_provider_decides_engine_and_precision(stand_in, providers, gpu, variables, place):
    assert places(stand_in.run(ONE_CALL, json.dumps(providers), gpu, **variables)) == {place: 240}


@pytest.mark.parametrize(
    ("providers", "expected"),
    [
        ({"CPU": {}}, {("cpu", "int8"): 240, ("cpu", "fp32"): 60}),
        ({"Tensorrt": FP16 | INT8}, {("gpu", "int8"): 240, ("gpu", "fp16"): 60}),
        ({"CUDA": {}}, {("gpu", None): 240, ("gpu", "tf32"): 60}),
    ],
)
def test_a_quantized_file_says_which_parts_are_int8(stand_in, tmp_path, building, providers, expected):
    node, ones = building.node, building.ones
    nodes = [node("QuantizeLinear", "x,s", "q"), node("DequantizeLinear", "q,s", "a")]
    nodes += [node("DequantizeLinear", "w,s", "b"), node("MatMul", "a,b", "c"), node("MatMul", "c,v")]
    weights = {"s": ones(), "w": ones(8, 5, kind="int8"), "v": ones(5, 2)}
    (tmp_path / "net.onnx").write_bytes(building.model(nodes, {"x": [3, 8]}, weights))
    ran = stand_in.run(ONE_CALL, json.dumps(providers), ORIN)
    assert (places(ran), ran.total("items")) == (expected, 3)


def test_integer_operators_are_not_credited_to_the_gpu(stand_in, tmp_path, building):
    nodes = [building.node("DynamicQuantizeLinear", "x", "q,s,z"), building.node("MatMulInteger", "q,w")]
    weights = {"w": building.ones(8, 5, kind="int8")}
    (tmp_path / "net.onnx").write_bytes(building.model(nodes, {"x": [3, 8]}, weights))
    ran = stand_in.run(ONE_CALL, '{"CUDA": {}}', ORIN)
    assert by_name(ran) == {"ONNX model": (3, None, ["integer operators, which may run on the CPU"])}


def test_ever_new_shapes_keep_their_items_once_the_time_for_counting_is_spent(stand_in):
    ran = stand_in.run("""
        import types, onnxruntime
        from jettop_probe.counting import ledger

        session = onnxruntime.InferenceSession(open("net.onnx", "rb").read(), {"CPU": {}})
        for rows in 1, 20, 1:
            session.run(None, {"x": types.SimpleNamespace(shape=(rows, 8))})
            ledger.Costs._spent_s = 1e9
    """)
    assert {report["name"] for report in ran.reports} == {"ONNX model"}
    assert (ran.total("items"), ran.total("ops"), ran.uncounted) == (22, 160, ["calls with ever new shapes"])


def test_a_fault_in_the_hook_stops_only_the_counting(stand_in):
    ran = stand_in.run("""
        import onnxruntime

        del onnxruntime.InferenceSession.get_inputs
        print(onnxruntime.InferenceSession(b"", {"CPU": {}}).run(None, {}))
    """)
    assert (ran.stdout, ran.stderr) == ("outputs\n", "")
    assert ran.uncounted == ["onnxruntime, after the probe's AttributeError"]
