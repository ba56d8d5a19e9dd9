"""TensorRT's stand-in, in each generation of its interface."""

import shutil
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

STAND_INS = Path(__file__).parent / "programs" / "stand_ins"
ROW_OPS = 2 * 8 * 8  # a row of 8 times a matrix of 8×8
VERSIONS = "8.4", "8.5", "10.3"

PRELUDE = """
import json, os, pathlib, warnings
import tensorrt as trt

warnings.simplefilter("error")
runtime = trt.Runtime(trt.Logger())

def save(file, inputs={"x": [4, 8]}, header=None, **more):
    text = json.dumps(header).encode()
    header = b"" if header is None else len(text).to_bytes(4, "little") + text
    pathlib.Path(file).write_bytes(header + trt.plan(inputs, **{"weights": file, **more}))
    return len(header)

def load(file, *arguments, **more):
    start = save(file, *arguments, **more)
    with open(file, "rb") as opened:
        return runtime.deserialize_cuda_engine(opened.read()[start:]).create_execution_context()

def execute(engine):
    assert engine.create_execution_context().execute_v2([])
"""


def _field(number, value):
    if isinstance(value, int):
        return bytes([number << 3, value])
    value = value.encode() if isinstance(value, str) else value
    size = [len(value)] if len(value) < 128 else [len(value) & 127 | 128, len(value) >> 7]
    return bytes([number << 3 | 2, *size]) + value


def _node(operator, output, *inputs):
    return _field(1, b"".join(_field(1, name) for name in inputs) + _field(2, output) + _field(4, operator))


def product_model(rows="batch", columns=8, name="x", quantized=False):
    """An ONNX file that multiplies rows × 8 by 8 × columns."""
    dims = b"".join(_field(1, _field(1 if isinstance(dim, int) else 2, dim)) for dim in (rows, 8))
    given = _field(1, name) + _field(2, _field(1, _field(1, 1) + _field(2, dims)))
    nodes = _node("MatMul", "y", name, "w")
    if quantized:
        nodes = _field(5, _field(2, 1) + _field(8, "scale") + _field(9, bytes(4)))
        for tensor in name, "w":
            nodes += _node("QuantizeLinear", f"{tensor}8", tensor, "scale")
            nodes += _node("DequantizeLinear", f"{tensor}32", f"{tensor}8", "scale")
        nodes += _node("MatMul", "y", f"{name}32", "w32")
    weights = (
        _field(1, 8) + _field(1, columns) + _field(2, 1) + _field(8, "w") + _field(9, bytes(32 * columns))
    )
    graph = nodes + _field(5, weights) + _field(11, given) + _field(12, _field(1, "y"))
    return _field(1, 8) + _field(7, graph) + _field(8, _field(2, 13))


@pytest.fixture
def run(plain):
    (plain.folder / "net.onnx").write_bytes(product_model())

    def run(source, version="10.3", python=plain, **more):
        ran = python.run(PRELUDE + dedent(source), path=[STAND_INS], STAND_IN_TENSORRT=version, **more)
        assert not ran.stderr
        return ran

    return run


def counts(ran):
    return {report["name"]: (report["items"], report["ops"]) for report in ran.reports}


def places(ran):
    return {report["name"]: (report["engine"], report["precision"]) for report in ran.reports}


@pytest.mark.parametrize(("version", "calls"), [("8.4", 6), ("8.5", 8), ("10.3", 4)])
def test_every_way_to_execute_counts(run, version, calls):
    source = """
        context = load("net.engine")
        context.execute_v2([]), context.execute_v2(bindings=[])
        if hasattr(context, "execute"):  # the batch size means nothing to an engine with an explicit batch
            context.execute(9, []), context.execute_async(batch_size=9, bindings=[], stream_handle=7)
            context.execute_async_v2([], 7), context.execute_async_v2(bindings=[], stream_handle=7)
        if hasattr(context, "execute_async_v3"):
            context.execute_async_v3(7), context.execute_async_v3(stream_handle=7)
    """
    ran = run(source, version)
    assert counts(ran) == {"net": (4 * calls, 4 * calls * ROW_OPS)}
    assert places(ran) == {"net": ("gpu", None)}
    assert not ran.uncounted


@pytest.mark.parametrize("version", VERSIONS)
def test_each_context_has_its_present_shapes_and_a_refused_call_does_nothing(run, version):
    source = """
        first = load("net.engine", {"x": [-1, 8]}, profiles=2)
        second = first.engine.create_execution_context()
        second.set_optimization_profile_async(1, 0)
        assert first.execute_v2([]) is False
        for context, rows in (first, 2), (second, 30), (first, 500):
            if hasattr(context, "set_input_shape"):
                context.set_input_shape("x", (rows, 8))
            else:
                context.set_binding_shape(2 * context.active_optimization_profile, (rows, 8))
            assert context.execute_v2([]) is True
        second.execute_v2([])
    """
    assert counts(run(source, version)) == {"net": (562, 562 * ROW_OPS)}


@pytest.mark.parametrize("version", VERSIONS[:2])
def test_an_implicit_batch_comes_from_the_call(run, version):
    source = """
        context = load("net.engine", {"x": [8]}, implicit=True)
        context.execute(20, []), context.execute_async(batch_size=300, bindings=[], stream_handle=7)
        context.execute(bindings=[])
    """
    assert counts(run(source, version)) == {"net": (321, 321 * ROW_OPS)}


def test_items_are_images_while_every_call_has_their_shape(run):
    source = """
        load("photos.engine", {"x": [2, 3, 32, 32]}).execute_v2([])
        load("rows.engine").execute_v2([])
        context = load("both.engine", {"x": [2, -1, 32, 32]})
        for channels in 3, 5, 3:
            context.set_input_shape("x", (2, channels, 32, 32))
            context.execute_v2([])
    """
    told = {report["name"]: report["of_images"] for report in run(source).reports}
    assert told == {"photos": True, "rows": False, "both": False}


def test_an_engine_is_named_by_the_file_that_its_bytes_came_from(run):
    source = """
        import io, mmap
        for name in "aaaa", "bbbb", "cccc":  # of one size, and different only in the middle
            save(f"{name}.plan", weights="." * 50000 + name * 5000 + "." * 50000)
        first, second = (pathlib.Path(f"{name}.plan").read_bytes() for name in ("aaaa", "bbbb"))
        os.mkfifo("pipe")
        os.close(os.open("pipe", os.O_RDWR))
        open("gone", "w").close()
        os.remove("gone")
        execute(runtime.deserialize_cuda_engine(first))
        execute(runtime.deserialize_cuda_engine(serialized_engine=bytearray(second)))
        with open("cccc.plan", "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
            execute(runtime.deserialize_cuda_engine(mapped))
        execute(runtime.deserialize_cuda_engine(trt.plan({"x": [1, 8]})))
        execute(runtime.deserialize_cuda_engine(io.BytesIO(trt.plan({"x": [2, 8]}))))
        assert runtime.deserialize_cuda_engine(b"") is None
    """
    named = dict.fromkeys(["aaaa", "bbbb", "cccc"], (4, None))
    assert counts(run(source)) == {**named, "TensorRT engine": (3, None)}


def test_without_an_onnx_file_that_fits_there_are_items_and_a_reason(run, tmp_path):
    (tmp_path / "rows.onnx").write_bytes(product_model(rows=1))
    (tmp_path / "names.onnx").write_bytes(product_model(name="other"))
    (tmp_path / "cut.onnx").write_bytes(product_model()[:50])
    ran = run("""
        for name in "alone", "rows", "names", "cut":
            load(f"{name}.engine").execute_v2([])
    """)
    assert set(counts(ran).values()) == {(4, None)}
    assert ran.uncounted == [
        "alone.engine (no ONNX file)",
        "cut.engine (unreadable ONNX file)",
        "names.engine (ONNX file does not fit)",
        "rows.engine (ONNX file does not fit)",
    ]


def test_a_given_onnx_file_comes_first_for_the_engines_that_it_fits(run, tmp_path):
    (tmp_path / "given.onnx").write_bytes(product_model(rows=4, columns=16))
    (tmp_path / "wide.onnx").write_bytes(product_model())
    source = """
        for name, rows in ("net", 4), ("alone", 4), ("wide", 5), ("other", 5):
            load(f"{name}.engine", {"x": [rows, 8]}).execute_v2([])
    """
    assert counts(run(source, JETTOP_ONNX=str(tmp_path / "given.onnx"))) == {
        "net": (4, 8 * ROW_OPS),
        "alone": (4, 8 * ROW_OPS),
        "wide": (5, 5 * ROW_OPS),
        "other": (5, None),
    }


def test_a_link_to_an_engine_finds_the_onnx_file_beside_its_target(run):
    ran = run("""
        save("net.engine")
        os.symlink("net.engine", "current.engine")
        execute(runtime.deserialize_cuda_engine(pathlib.Path("current.engine").read_bytes()))
    """)
    assert counts(ran) == {"current": (4, 4 * ROW_OPS)}


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_an_engine_built_here_has_its_parsers_model_and_its_builders_flags(run, version):
    source = """
        import shutil
        builder = trt.Builder(trt.Logger())

        def parsed(name, *flags, from_bytes=False, network_flags=1):
            network, config = builder.create_network(network_flags), builder.create_builder_config()
            parser = trt.OnnxParser(network, trt.Logger())
            file = shutil.copy("net.onnx", f"{name}.onnx")
            if from_bytes:
                parser.parse(pathlib.Path(file).read_bytes())
            else:
                parser.parse_from_file(file)
            os.remove(file)
            network.add_input("x", trt.float32, (4, 8))
            for flag in flags:
                config.set_flag(trt.BuilderFlag[flag])
            return network, config

        def build(network, config):
            execute(runtime.deserialize_cuda_engine(builder.build_serialized_network(network, config)))

        build(*parsed("plain"))
        build(*parsed("best", "FP16", "INT8", from_bytes=True))
        network, config = parsed("strict")
        config.clear_flag(trt.BuilderFlag.TF32)
        build(network, config)
        network, config = parsed("source", "FP16")
        config.default_device_type = trt.DeviceType.DLA
        pathlib.Path("saved.trt").write_bytes(builder.build_serialized_network(network, config))
        execute(runtime.deserialize_cuda_engine(pathlib.Path("saved.trt").read_bytes()))
        if hasattr(builder, "build_engine"):
            execute(builder.build_engine(*parsed("direct", "FP16")))
            plan = builder.build_engine(*parsed("copied", "INT8")).serialize()
            execute(runtime.deserialize_cuda_engine(plan))
        else:
            build(*parsed("typed", network_flags=2))
    """
    ran = run(source, version)
    old = {"plain": ("gpu", None), "direct": ("gpu", "fp16"), "copied": ("gpu", "int8")}
    new = {"plain": ("gpu", "tf32"), "typed": ("gpu", None)}
    common = {"best": ("gpu", "int8"), "strict": ("gpu", "fp32"), "saved": ("dla", "fp16")}
    assert places(ran) == common | (new if version == "10.3" else old)
    assert set(counts(ran).values()) == {(4, 4 * ROW_OPS)}


def test_precision_and_dla_come_from_a_header_or_the_inspector(run):
    ran = run("""
        def layer(kind, described, **more):
            return {"LayerType": kind, "Inputs": [{"Format/Datatype": described}], **more}

        int8 = layer("CaskConvolution", "Thirty-two wide channel vectorized row major Int8 format")
        half = layer("CaskConvolution", "N/A due to dynamic shapes", Weights={"Type": "Half"})
        for name, more in {
            "half": {"header": {"args": {"half": True, "int8": False}}},
            "floats": {"header": {"args": {"quantize": None}}},
            "dla": {"header": {"args": {"quantize": 8}, "dla": "0"}},
            "early": {"header": {"task": "detect"}},
            "foreign": {"header": [1, 2]},
            "most": {"layers": [int8, int8, half, *[layer("Reformat", "Float")] * 5]},
            "dynamic": {"layers": [half]},
            "fallback": {"layers": [layer("DLA", "Half"), int8, int8]},
            "odd": {"layers": ["a name"]},
        }.items():
            load(f"{name}.engine", **more).execute_v2([])
    """)
    assert places(ran) == {
        "half": ("gpu", "fp16"),
        "floats": ("gpu", "tf32"),
        "dla": ("dla", "int8"),
        "early": ("gpu", None),
        "foreign": ("gpu", None),
        "most": ("gpu", "int8"),
        "dynamic": ("gpu", "fp16"),
        "fallback": ("dla", "fp16"),
        "odd": ("gpu", None),
    }


def test_a_quantized_onnx_file_gives_the_precision(run, tmp_path):
    (tmp_path / "small.onnx").write_bytes(product_model(quantized=True))
    assert places(run('load("small.engine").execute_v2([])')) == {"small": ("gpu", "int8")}


def test_engines_and_networks_are_freed_and_errors_are_the_programs_own(run):
    source = """
        import gc, weakref
        gc.disable()
        context = load("net.engine")
        context.execute_v2([])
        try:
            context.execute_v2()
        except TypeError as error:
            print(error)
        engine = weakref.ref(context.engine)
        del context
        assert engine() is None
        network = trt.Builder(trt.Logger()).create_network()
        trt.OnnxParser(network, trt.Logger()).parse_from_file("net.onnx")
        network = weakref.ref(network)
        assert network() is None
    """
    assert run(source).stdout == run(source, probe=False).stdout != ""


def test_a_fault_of_the_probe_ends_only_the_counting(run):
    ran = run("""
        context = load("net.engine", {"x": [-1, 8]})
        context.set_input_shape("x", (2, 8))
        context.execute_v2([])
        del trt.IExecutionContext.get_tensor_shape
        assert context.execute_v2([]) and context.execute_v2([])
    """)
    assert ran.total("items") == 2
    assert ran.uncounted == ["tensorrt, after the probe's AttributeError"]


def test_ever_new_shapes_keep_their_items_once_counting_has_had_its_time(run):
    ran = run("""
        from jettop_probe.counting.ledger import Costs
        context = load("net.engine", {"x": [-1, 8]})
        for rows in 1, 20, 1:
            context.set_input_shape("x", (rows, 8))
            context.execute_v2([])
            Costs._spent_s = 1e6
    """)
    assert counts(ran) == {"net": (22, 2 * ROW_OPS)}
    assert ran.uncounted == ["calls with ever new shapes"]


@pytest.mark.parametrize("module", ["cuda.cudart", "cuda.bindings.runtime"])
def test_a_graph_of_cuda_python_counts_at_each_launch_with_the_shapes_that_it_captured(run, module):
    ran = run(f"""
        import threading, {module} as cudart
        context, other = load("net.engine", {{"x": [-1, 8]}}), load("other.engine")
        context.set_input_shape("x", (2, 8))
        cudart.cudaStreamBeginCapture(7, 0)
        context.execute_async_v3(7)
        thread = threading.Thread(target=other.execute_async_v3, args=[8])
        thread.start(), thread.join()
        _, graph = cudart.cudaStreamEndCapture(7)
        _, executable = cudart.cudaGraphInstantiate(graph, 0)
        cudart.cudaGraphDestroy(graph)
        context.set_input_shape("x", (100, 8))
        context.execute_async_v3(7)
        for _ in range(5):
            cudart.cudaGraphLaunch(stream=7, graphExec=executable)
        cudart.cudaGraphExecDestroy(executable)
        assert cudart.cudaGraphLaunch(executable, 7)[0]
    """)
    assert counts(ran) == {"net": (110, 110 * ROW_OPS), "other": (4, None)}
    assert ran.uncounted == ["other.engine (no ONNX file)"]


def test_a_graph_of_pytorch_counts_at_each_replay(run, python):
    source = """
        warnings.simplefilter("ignore")
        import torch, graphs_on_cpu
        context, graph, spoiled = load("net.engine"), torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            context.execute_async_v3(7), context.execute_async_v3(7)
        for _ in range(5):
            graph.replay()
        graphs_on_cpu.native.capture_end = lambda graph: 1 / 0
        try:
            with torch.cuda.graph(spoiled):
                context.execute_async_v3(7)
        except ZeroDivisionError:
            context.execute_async_v3(7)
    """
    ran = run(source, python=python)
    assert counts(ran) == {"net": (44, 44 * ROW_OPS)}
    assert not ran.uncounted


@pytest.mark.parametrize(("head", "uncounted"), [("ReLU()", []), ("Linear(8, 4)", ["CUDA graph replays"])])
def test_pytorchs_work_in_the_graph_of_an_engine_is_named(run, python, head, uncounted):
    source = f"""
        warnings.simplefilter("ignore")
        import torch, graphs_on_cpu
        context, graph = load("net.engine"), torch.cuda.CUDAGraph()

        class Pipeline(torch.nn.Sequential):
            def forward(self, x):
                context.execute_async_v3(7)
                return self[0](x)

        model = Pipeline(torch.nn.{head}, torch.nn.Linear(8, 8))
        with torch.cuda.graph(graph):
            model(torch.rand(4, 8))
        for _ in range(5):
            graph.replay()
    """
    ran = run(source, python=python)
    assert (counts(ran), ran.uncounted) == ({"net": (20, 20 * ROW_OPS)}, uncounted)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_capture_by_another_library_makes_the_count_a_lower_bound(run, tmp_path):
    driver = "int cuStreamIsCapturing(void *stream, int *status) { *status = (long)stream >> 40; return 0; }"
    compile_it = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", "driver.so", "-xc", "-"]
    subprocess.run(compile_it, input=driver, text=True, cwd=tmp_path, check=True)
    ran = run("""
        import ctypes
        ctypes.CDLL("./driver.so")
        context = load("net.engine")
        context.execute_async_v3(7), context.execute_async_v3(1 << 40)
    """)
    assert counts(ran) == {"net": (4, 4 * ROW_OPS)}
    assert ran.uncounted == ["CUDA graph replays"]
