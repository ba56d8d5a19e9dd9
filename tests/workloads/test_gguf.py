import os
import struct
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop import JettopError
from jettop.workloads.gguf.costs import Model
from jettop.workloads.gguf.header import Header, Tensor, read_header
from tests.workloads.models import header_bytes, write_model

ATTENTION = {f"attn_{part}": (8, 8) for part in ("q", "k", "v", "output")}


def header(architecture="llama", layers=(ATTENTION,), outside=None, kind="F16", **settings):
    """Unless changed: a width of 8 in 2 heads, and a tied head of 80. `__` in a setting's name is a dot."""
    settings = {"block_count": len(layers), "embedding_length": 8, "attention__head_count": 2, **settings}
    shapes = {"token_embd": (8, 10), **(outside or {})}
    shapes |= {f"blk.{n}.{name}": shape for n, layer in enumerate(layers) for name, shape in layer.items()}
    metadata = {f"{architecture}.{key.replace('__', '.')}": value for key, value in settings.items()}
    tensors = [Tensor(f"{name}.weight", shape, kind) for name, shape in shapes.items()]
    return Header({"general.architecture": architecture, **metadata}, tensors)


def from_memory(content):
    return read_header("model.gguf", lambda _, offset, size: content[offset : offset + size])


def test_llama_3_8b_has_its_published_size_and_the_counts_by_hand():
    layer = {
        **dict.fromkeys(["attn_q", "attn_output"], (4096, 4096)),
        **dict.fromkeys(["attn_k", "attn_v"], (4096, 1024)),
        **dict.fromkeys(["ffn_gate", "ffn_up", "ffn_down"], (4096, 14336)),
        **dict.fromkeys(["attn_norm", "ffn_norm"], (4096,)),
    }
    outside = {"token_embd": (4096, 128256), "output": (4096, 128256), "output_norm": (4096,)}
    heads = {"attention__head_count": 32, "attention__head_count_kv": 8}
    found = header("llama", [layer] * 32, outside, "Q8_0", embedding_length=4096, **heads)
    model = Model.of(found)
    assert (model.name, model.layers, model.parameters) == ("llama 8.03B Q8_0", 32, 8_030_261_248)
    body, head, per_position = 6_979_321_856, 525_336_576, 4 * 32 * 4096
    assert (model.weight_bits, model.step_bytes) == (8.5, (body + head) * 34 / 32)
    assert model.prompt(512) == (512 * 2 * body + per_position * 131_328, 512 * 128 * 1024)
    assert model.generation(2, 999) == (4 * (body + head) + per_position * 2001, 2001 * 128 * 1024)
    assert Model.of(found, ("q8_0", "q4_0")).generation(1, 0).bytes == 32 * 32 * (34 + 18)
    assert Model.of(found._replace(metadata={**found.metadata, "general.name": "4f" * 20})).name == model.name
    names = {"general.basename": "Llama-3.1", "general.size_label": "8B", "general.file_type": 15}
    assert Model.of(found._replace(metadata={**found.metadata, **names})).name == "Llama 3.1 8B Q4_K_M"


# A token at position 10: the weights that it multiplies by, attention's operations, and the cache's bytes.
@pytest.mark.parametrize(
    ("found", "weights", "ops", "cache"),
    [
        pytest.param(header(), 336, 320, 320, id="tied head"),
        pytest.param(
            header(outside=dict.fromkeys(["position_embd", "per_layer_token_embd", "v.blk.0.up"], (8, 9))),
            336, 320, 320, id="tables and encoders",
        ),
        pytest.param(
            header(
                layers=[{"ffn_up_exps": (8, 4, 16), "ffn_gate_inp": (8, 16), "ffn_up_shexp": (8, 4)}],
                expert_count=16, expert_used_count=2,
            ),
            80 + 64 + 128 + 32, 0, 0, id="experts",
        ),
        pytest.param(header(layers=[ATTENTION] * 2, nextn_predict_layers=1), 336, 320, 320, id="draft layer"),
        pytest.param(header(attention__sliding_window=4), 336, 320, 320, id="ignored window"),
        pytest.param(
            header("gpt-oss", [ATTENTION] * 2, attention__sliding_window=4), 592, 448, 448, id="window"
        ),
        pytest.param(header("llama4", attention__sliding_window=4), 336, 32 * 2, 32 * 2, id="chunks"),
        pytest.param(
            header(
                "gemma4", [ATTENTION] * 2, {"per_layer_model_proj": (8, 3)}, attention__shared_kv_layers=1,
                attention__sliding_window=4, attention__sliding_window_pattern=[False, True],
                attention__key_length_swa=2, attention__value_length_swa=2, attention__head_count_kv=[2, 1],
            ),
            80 + 24 + 256 + 128, 320 + 16 * 4, 320 + 8 * 4, id="shared cache and a pattern",
        ),
        pytest.param(
            header(
                "deepseek2", attention__head_count_kv=1, attention__key_length=6, attention__value_length=5,
                attention__key_length_mla=3,
            ),
            336, 2 * 2 * 11 * 10, 2 * 6 * 10, id="latent attention",
        ),
        pytest.param(
            header("qwen35", [{"ssm_out": (8, 8)}, ATTENTION], ssm__state_size=3, ssm__inner_size=8),
            400, 320 + 4 * 24, 320 + 8 * 24, id="recurrent layer",
        ),
    ],
)  # fmt: skip
def test_architectures(found, weights, ops, cache):
    model = Model.of(found)
    assert (model.step_bytes, model.generation(1, 9)) == (2 * weights, (2 * weights + ops, cache))


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "llama4"])
def test_tokens_cost_the_same_together_as_one_by_one(architecture):
    model = Model.of(header(architecture, attention__sliding_window=7))
    apart = [model.generation(1, context) for context in range(3, 23)]
    assert model.generation(20, 3) == tuple(map(sum, zip(*apart, strict=True)))
    assert model.prompt(20, 3).ops == model.generation(20, 3).ops - 20 * 2 * 80


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        (header("llada"), r"architecture \(llada\)"),
        (header(kind="type 99"), r"number format \(type 99\)"),
        (header(block_count=2), "lacks some of its layers"),
        (header(attention__head_count_kv=[]), "attention.head_count_kv"),  # as Ollama shortens a list
        (header(attention__head_count=float("nan")), "attention.head_count"),
        (header(layers=[{"ffn_up_exps": (8, 4, 2)}], expert_count=2, expert_used_count=3), "3 of 2"),
        (header(outside={"output": (2**63, 2**63)}), "impossible size"),
    ],
)
def test_what_cannot_be_counted_is_refused(found, reason):
    with pytest.raises(JettopError, match=reason):
        Model.of(found)


def test_a_written_model_is_read(tmp_path):
    found = read_header(write_model(tmp_path / "tiny.gguf", width=64, layers=1, experts=4, used=1))
    assert Tensor("blk.0.ffn_down_exps.weight", (512, 64, 4), "F16") in found.tensors
    assert not any("tokenizer" in key for key in found.metadata)
    assert Model.of(found).name == "tiny F16"


def test_the_parts_of_a_split_model_are_joined(tmp_path):
    paths = [tmp_path / f"big-0000{part}-of-00002.gguf" for part in (1, 2)]
    for part, path in enumerate(paths):
        path.write_bytes(header_bytes({"split.count": 2, "split.no": part}, [(f"t{part}", (32,), 8, 0)]))
    assert read_header(paths[0]).tensors == [("t0", (32,), "Q8_0"), ("t1", (32,), "Q8_0")]
    with pytest.raises(JettopError, match="first of its parts"):
        read_header(paths[1])
    paths[1].unlink()
    with pytest.raises(JettopError, match="No such file"):
        read_header(paths[0])


def test_a_tokenizer_is_passed_over_forwards_in_little_memory():
    content = header_bytes({"tokenizer.tokens": ["word" * 25] * 20_000, "template": "x" * 10**6, "last": 7})
    offsets = []

    def read(_, offset, size):
        offsets.append(offset)
        return content[offset : offset + size]

    tracemalloc.start()
    found, peak = read_header("model.gguf", read), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.metadata == {"template": None, "last": 7}
    assert offsets == sorted(set(offsets))
    assert len(offsets) < 24
    assert peak < 600_000


def _array(kind, count):
    return header_bytes({"a": [1], "b": 1}).replace(struct.pack("<IQ", 4, 1), struct.pack("<IQ", kind, count))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "cut short"),
        (b"version https://git-lfs", "not GGUF"),
        (b"GGUF\1\0\0\0", "version 1"),
        (b"GGUF" + struct.pack("<IQQ", 3, 2**60, 0), "tensors"),
        (b"GGUF" + struct.pack("<IQQ", 3, 0, 2**60), "values"),
        (_array(8, 2**60), "strings"),
        (_array(4, 2**60), "64 MiB"),
        (_array(9, 1), "damaged"),
    ],
)
def test_broken_files_are_refused(content, reason):
    with pytest.raises(JettopError, match=reason):
        from_memory(content)


def test_only_regular_files_are_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path, "/dev/zero", "a\0b"):
        with pytest.raises(JettopError, match="not a regular file"):
            read_header(path)


@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), max_size=3))
def test_a_damaged_header_is_counted_or_refused(changes):
    metadata, tensors = header("gemma3", attention__sliding_window=4, attention__head_count_kv=[1])
    content = bytearray(header_bytes(metadata, [(name, shape, 1, 0) for name, shape, _ in tensors]))
    for where, byte in changes:
        content[int(where * len(content))] = byte
    with suppress(JettopError):
        assert Model.of(from_memory(bytes(content))).generation(9, 9).ops > 0
