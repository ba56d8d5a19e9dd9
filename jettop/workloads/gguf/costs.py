"""Counts a model's operations, two for each multiply-add, and the bytes that they need from memory."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import inf, prod
from typing import NamedTuple

from jettop.model.errors import JettopError
from jettop.model.units import printable
from jettop.workloads.gguf import architectures
from jettop.workloads.gguf.formats import BYTES_PER_ELEMENT, MIXTURES
from jettop.workloads.gguf.header import Header, Tensor

_IN_LAYER = re.compile(r"blk\.(\d{1,4})\.(.+)\.weight")
# The other tensors outside the layers are the head, tables to look up, or encoders of images and sound.
_BODY_OUTSIDE_LAYERS = ("per_layer_model_proj.weight", "altup_proj.weight", "altup_unembd_proj.weight")
_LONGEST_NAME = 40
_LARGEST = 2**40  # of any setting or tensor

_Layer = dict[str, Tensor]  # its matrices, by names such as "attn_q"


class Cost(NamedTuple):
    ops: float
    bytes: float


class _Attention(NamedTuple):
    """A layer's attention. The costs are for one token and one position that it attends to."""

    ops: float
    bytes: float
    window: float
    chunked: bool

    def pairs(self, tokens: float, context: float) -> float:
        """How many positions the tokens after the context attend to, in all."""
        return self._pairs_up_to(context + tokens) - self._pairs_up_to(context)

    def _pairs_up_to(self, length: float) -> float:
        if length <= self.window:
            return length * (length + 1) / 2
        full = self._pairs_up_to(self.window)
        if self.chunked:
            return length // self.window * full + self._pairs_up_to(length % self.window)
        return full + (length - self.window) * self.window


@dataclass(frozen=True)
class Model:
    """A token uses the body; only a generated one uses the head. Costs leave out `step_bytes`."""

    name: str
    layers: int
    parameters: int  # all that the file holds, as llama.cpp's n_params
    size: float  # their bytes, as llama.cpp's size
    has_experts: bool  # if so, a step of several tokens may read more than `step_bytes`
    weight_bits: float
    step_bytes: float  # the weights that one token uses, which the other tokens of a step share
    _body: float
    _head: float
    _state: float  # the elements that recurrent layers carry from token to token
    _attention: Mapping[_Attention, int]  # how many layers there are of each kind

    @classmethod
    def of(cls, header: Header, cache_types: tuple[str, str] = ("f16", "f16")) -> Model:
        """The types are those of keys and values. The text of an error can follow "no FLOPS, as"."""
        settings = _Settings(header.metadata)
        tensors = {tensor.name: tensor for tensor in header.tensors}
        if not all(
            min(each.shape, default=0) >= 0 and prod(each.shape) < _LARGEST for each in header.tensors
        ):
            raise JettopError("the model has a tensor of impossible size")
        layers = _layers(header, settings)
        head = tensors.get("output.weight") or tensors.get("token_embd.weight")
        if head is None or not prod(head.shape):
            raise JettopError("the model has no output layer")
        active = defaultdict[str, float](float)
        outside = [(tensors[name], 1.0) for name in _BODY_OUTSIDE_LAYERS if name in tensors]
        for tensor, share in [(head, 1.0), *outside, *_body(layers, settings)]:
            active[tensor.type] += prod(tensor.shape) * share
        weights = sum(active.values())
        step_bytes = sum(count * _element_bytes(kind) for kind, count in active.items())
        parameters = sum(prod(tensor.shape) for tensor in header.tensors)
        recurrent = sum("ssm_out" in layer for layer in layers)
        return cls(
            _name(header, parameters),
            len(layers),
            parameters,
            sum(prod(each.shape) * BYTES_PER_ELEMENT.get(each.type, 0) for each in header.tensors),
            any(name.endswith("_exps") for layer in layers for name in layer),
            8 * step_bytes / weights,
            step_bytes,
            weights - prod(head.shape),
            prod(head.shape),
            recurrent and recurrent * settings.number("ssm.state_size") * settings.number("ssm.inner_size"),
            Counter(_attention(layers, settings, cache_types)),
        )

    def matches(self, parameters: float, size: float, rounding: tuple[float, float] = (0, 0)) -> bool:
        """Whether llama.cpp ran this file. Only the size, 0 if unstated, tells quantisations apart."""
        same_size = not size or abs(self.size - size) <= rounding[1]
        return same_size and abs(self.parameters - parameters) <= rounding[0]

    def is_split(self, gpu_layers: int, moves_experts: bool, moves_others: bool) -> bool:
        """Whether llama.cpp's options leave a part on the CPU. The output layer counts towards -ngl."""
        return moves_others or (moves_experts and self.has_experts) or 0 < gpu_layers <= self.layers

    def prompt(self, tokens: float, cached: float = 0) -> Cost:
        """Tokens read together, which pass over the cache once."""
        cache = sum(
            count * kind.bytes * (min(cached, kind.window) + tokens)
            for kind, count in self._attention.items()
        )
        return Cost(self._body_ops(tokens, cached), cache + self._state_bytes if tokens else 0.0)

    def generation(self, tokens: float, context: float) -> Cost:
        """Tokens made one after another, each of which passes over the cache."""
        cache = sum(
            count * kind.bytes * kind.pairs(tokens, context) for kind, count in self._attention.items()
        )
        return Cost(
            self._body_ops(tokens, context) + 2 * self._head * tokens, cache + self._state_bytes * tokens
        )

    @property
    def _state_bytes(self) -> float:
        return 2 * 4 * self._state  # FP32, read and written

    def _body_ops(self, tokens: float, context: float) -> float:
        """A recurrent state is updated and then read out, with a multiply-add each."""
        attention = sum(
            count * kind.ops * kind.pairs(tokens, context) for kind, count in self._attention.items()
        )
        return 2 * (self._body + 2 * self._state) * tokens + attention


class _Settings:
    """The metadata of a known architecture, without its prefix."""

    def __init__(self, metadata: Mapping[str, object]) -> None:
        self.architecture = str(metadata.get("general.architecture", "unnamed"))
        if self.architecture not in architectures.KNOWN:
            name = printable(self.architecture[:_LONGEST_NAME])
            raise JettopError(f"jettop cannot count the model's architecture ({name})")
        self._metadata = metadata
        if self.get("attention.causal") is False:
            raise JettopError("the model's attention is not causal")

    def get(self, key: str, default: object = None) -> object:
        return self._metadata.get(f"{self.architecture}.{key}", default)

    def number(self, key: str, default: float | None = None, layer: int = 0) -> float:
        """A setting is one number, or a list with one for each layer."""
        value = self.get(key, default)
        if isinstance(value, list | tuple) and layer < len(value):
            value = value[layer]
        if not isinstance(value, int | float) or not (0 <= value < _LARGEST or value is default):
            raise JettopError(f"the model does not state a usable {key}")
        return value

    def window(self, layer: int) -> float:
        if (period := architectures.WINDOW_PERIODS.get(self.architecture)) is None:
            return inf
        size = self.number(
            "attention.sliding_window", architectures.DEFAULT_WINDOWS.get(self.architecture, 0)
        )
        pattern = self.number(key := "attention.sliding_window_pattern", period, layer)
        slides = pattern if isinstance(self.get(key), list | tuple) else (layer + 1) % (pattern or inf)
        return size if size >= 1 and slides else inf


def _layers(header: Header, settings: _Settings) -> list[_Layer]:
    """Those at the end that predict further tokens run only in speculative decoding."""
    found = defaultdict[int, _Layer](dict)
    for tensor in header.tensors:
        if named := _IN_LAYER.fullmatch(tensor.name):
            layer = found[int(named[1])]
            if len(tensor.shape) > 1 and "norm" not in named[2]:
                layer[named[2]] = tensor
    count = int(settings.number("block_count") - settings.number("nextn_predict_layers", 0))
    if count < 1 or any(index not in found for index in range(count)):
        raise JettopError("the model's file lacks some of its layers")
    return [found[index] for index in range(count)]


def _body(layers: list[_Layer], settings: _Settings) -> Iterator[tuple[Tensor, float]]:
    """Each matrix of the layers, with the share of it that a token uses."""
    with_own_cache = len(layers) - settings.number("attention.shared_kv_layers", 0)
    for index, layer in enumerate(layers):
        for name, tensor in layer.items():
            if name.endswith("_exps"):
                used, experts = (
                    settings.number(f"expert_{key}", layer=index) for key in ("used_count", "count")
                )
                if not 0 < used <= experts:
                    raise JettopError(f"the model claims to use {used:g} of {experts:g} experts")
                yield tensor, used / experts
            elif index < with_own_cache or name not in ("attn_k", "attn_v"):
                yield tensor, 1.0


def _attention(
    layers: list[_Layer], settings: _Settings, cache_types: tuple[str, str]
) -> Iterator[_Attention]:
    key_bytes, value_bytes = map(_element_bytes, cache_types)
    if settings.get("attention.key_length_mla"):  # latent attention finds its values within its keys
        value_bytes = 0
    chunked = settings.architecture in architectures.CHUNKED
    for index, layer in enumerate(layers):
        if "attn_output" not in layer and "attn_out" not in layer:
            continue
        heads = settings.number("attention.head_count", layer=index)
        cached_heads = settings.number("attention.head_count_kv", heads, index)
        if heads >= 1 and cached_heads:
            window = settings.window(index)
            key, value = (_head_length(settings, part, heads, window) for part in ("key", "value"))
            cache = cached_heads * (key * key_bytes + value * value_bytes)
            yield _Attention(2 * heads * (key + value), cache, window, chunked)


def _head_length(settings: _Settings, part: str, heads: float, window: float) -> float:
    name = f"attention.{part}_length"
    length = settings.number(name, settings.number("embedding_length") // heads)
    return settings.number(f"{name}_swa", length) if window < inf else length


def _element_bytes(kind: str) -> float:
    if (size := BYTES_PER_ELEMENT.get(kind.upper())) is None:
        raise JettopError(
            f"jettop does not know the model's number format ({printable(kind[:_LONGEST_NAME])})"
        )
    return size


def _name(header: Header, parameters: int) -> str:
    base, label, name, architecture = (
        text.strip() if isinstance(text := header.metadata.get(f"general.{key}"), str) else ""
        for key in ("basename", "size_label", "name", "architecture")
    )
    name = re.sub(r"^[0-9a-f]{32,}$", "", name, flags=re.IGNORECASE)  # the folder of a download
    size = label or (f"{parameters / 1e9:.3g}B" if parameters >= 1e9 else f"{parameters / 1e6:.3g}M")
    title = f"{base.replace('-', ' ')} {size}" if base else name or f"{architecture} {size}"
    return f"{printable(title[:_LONGEST_NAME])} {_quantisation(header)}"


def _quantisation(header: Header) -> str:
    stated = header.metadata.get("general.file_type")
    if isinstance(stated, int) and stated in MIXTURES:
        return MIXTURES[stated]
    elements = Counter[str]()
    for tensor in header.tensors:
        if tensor.name.startswith("blk."):
            elements[tensor.type] += prod(tensor.shape)
    return printable(elements.most_common(1)[0][0][:_LONGEST_NAME])
