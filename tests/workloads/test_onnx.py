import click
import pytest
from click.testing import CliRunner

from jettop import JettopError
from jettop.cli import work_options
from jettop.model.errors import MisuseError
from jettop.workloads.onnx_model import count_ops, parse_shapes

pytest.importorskip("onnx")

from tests.probe.programs.onnx_building import model, node, ones

# A 3×3 convolution from 3 to 8 channels over 16×16 places, and a 2048×10 matrix; a multiply-add is two.
BY_HAND = 2 * (3 * 3 * 3 * 8 * 16 * 16 + 2048 * 10)


@pytest.fixture
def save(tmp_path):
    def save(shape, activation="Sigmoid"):
        nodes = [node("Conv", "image,kernel", "a", pads=[1, 1, 1, 1]), node(activation, "a", "b")]
        nodes += [node("Flatten", "b", "c"), node("Mul", "c,gain", "d"), node("MatMul", "d,matrix")]
        weights = {"kernel": ones(8, 3, 3, 3), "matrix": ones(2048, 10)}
        (tmp_path / "net.onnx").write_bytes(model(nodes, {"image": shape, "gain": [shape[0], 1]}, weights))
        return tmp_path / "net.onnx"

    return save


@pytest.mark.parametrize("batch", [1, 4, "batch", None])
def test_the_count_is_for_one_item_whatever_the_batch(save, batch):
    assert count_ops(save([batch, 3, 16, 16])) == BY_HAND


@pytest.mark.parametrize("batch", [1, 4])
def test_shapes_give_the_sizes_that_are_open(save, batch):
    assert count_ops(save(["batch", 3, "height", "width"]), {"image": (batch, 3, 16, 16)}) == BY_HAND


@pytest.mark.parametrize(
    ("shape", "activation", "shapes", "reason"),
    [
        ([1, 3, "height", 16], "Relu", None, "input image is left open.*\nGive --shapes image:1x3xNx16 "),
        ([1, 3, "height", 16], "Relu", {"images": (1, 3, 16, 16)}, "no input images, only image, gain"),
        ([1, 3, "height", 16], "Relu", {"image": (1, 3, 20, 16)}, "MatMul of unknown shape\n.*--shapes"),
        ([1, 3, 16, 16], "Relu", {"image": (1, 3, 8, 8)}, "cannot be 1x3x8x8\n.*needs no --shapes"),
        ([1, 3, 16, 16], "Homemade", None, "leave out .*the operator Homemade\n.*--ops-per-item"),
    ],
)
def test_a_model_that_cannot_be_counted_in_full_is_refused(save, shape, activation, shapes, reason):
    with pytest.raises(JettopError, match=reason):
        count_ops(save(shape, activation), shapes)


@pytest.mark.parametrize(
    "content", [b"not a model", model([node("Relu", "x")], {"x": [1, 8]})], ids=["text", "no products"]
)
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(JettopError, match="--ops-per-item"):
        count_ops(tmp_path / "net.onnx")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(JettopError, match="No such file"):
        count_ops(tmp_path / "net.onnx")


def test_shapes_are_spelled_as_for_trtexec():
    assert parse_shapes("a:1x3x480x640,'input:0':5, b:0:scalar") == {
        "a": (1, 3, 480, 640),
        "input:0": (5,),
        "b:0": (),
    }


@pytest.mark.parametrize("text", ["", "1x3", "a:", "a:1x", "a:-1x3", "a:1,3"])
def test_other_spellings_are_misuse(text):
    with pytest.raises(MisuseError, match="image:1x3x480x640"):
        parse_shapes(text)


def test_the_options_reach_a_command(save):
    command = click.command()(work_options.ops_per_item(lambda ops_per_item, **_: print(ops_per_item)))
    shapes = ["--shapes", "image:2x3x16x16"]
    assert (
        float(CliRunner().invoke(command, ["--onnx", str(save(["n", 3, "h", "w"])), *shapes]).output)
        == BY_HAND
    )
    assert "needs --onnx" in CliRunner().invoke(command, shapes).output
