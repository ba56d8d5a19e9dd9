"""The demo's language models, from Meta's published shapes. They are counted as a real file would be."""

from functools import cache
from typing import NamedTuple

from jettop.model.work import Rates
from jettop.workloads.gguf.costs import Model
from jettop.workloads.gguf.header import Header, Tensor

_VOCABULARY = 128_256
_CACHE_HEADS = 8
_CONTEXT = 2048  # tokens behind each new one, on average
_LONGEST_CONTEXT = 4096
_BATCH = 512  # prompt tokens that share one read of the weights
_SCRATCH_MIB = 256


class Shape(NamedTuple):
    """A Llama 3 model in one quantisation."""

    name: str
    quantisation: str
    layers: int
    width: int
    heads: int
    feed_forward: int
    tied: bool = True  # the head is also the embedding


_LARGEST_FIRST = (
    Shape("llama-3.1-8b", "Q8_0", 32, 4096, 32, 14336, tied=False),
    Shape("llama-3.2-3b", "Q8_0", 28, 3072, 24, 8192),
    Shape("llama-3.2-1b", "Q8_0", 16, 2048, 32, 8192),
    Shape("llama-3.2-1b", "Q4_0", 16, 2048, 32, 8192),
)


@cache
def largest_within(mib: float) -> Model:
    """Or the smallest, if none fits."""
    for model in map(_model, _LARGEST_FIRST):
        if resident_mib(model) <= mib:
            break
    return model


def resident_mib(model: Model) -> float:
    return (model.size + model.generation(1, _LONGEST_CONTEXT).bytes) / 2**20 + _SCRATCH_MIB


def generating(model: Model, most_ops_per_s: float, most_bytes_per_s: float) -> Rates:
    ops, cache_bytes = model.generation(1, _CONTEXT)
    size = model.step_bytes + cache_bytes
    per_s = min(most_ops_per_s / ops, most_bytes_per_s / size)
    return Rates(per_s, per_s * ops, 0.0, per_s * size / 1e9)


def reading_prompt(model: Model, most_ops_per_s: float, most_bytes_per_s: float) -> Rates:
    ops, cache_bytes = model.prompt(_BATCH, _CONTEXT - _BATCH / 2)
    size = model.step_bytes + cache_bytes
    batches_per_s = min(most_ops_per_s / ops, most_bytes_per_s / size)
    return Rates(0.0, batches_per_s * ops, batches_per_s * _BATCH, batches_per_s * size / 1e9)


def _model(shape: Shape) -> Model:
    cached = _CACHE_HEADS * shape.width // shape.heads
    rows = dict.fromkeys(("attn_q", "attn_output"), shape.width) | dict.fromkeys(("attn_k", "attn_v"), cached)
    rows |= dict.fromkeys(("ffn_gate", "ffn_up", "ffn_down"), shape.feed_forward)
    rows = {f"blk.{layer}.{name}": count for layer in range(shape.layers) for name, count in rows.items()}
    rows |= dict.fromkeys(["token_embd"] if shape.tied else ["token_embd", "output"], _VOCABULARY)
    metadata = {
        "general.architecture": "llama",
        "general.name": shape.name,
        "llama.block_count": shape.layers,
        "llama.embedding_length": shape.width,
        "llama.attention.head_count": shape.heads,
        "llama.attention.head_count_kv": _CACHE_HEADS,
    }
    tensors = [Tensor(f"{name}.weight", (shape.width, n), shape.quantisation) for name, n in rows.items()]
    return Model.of(Header(metadata, tensors))
