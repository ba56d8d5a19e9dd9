"""What a call's arguments say: which calls cost the same, and how many items each has."""

from __future__ import annotations

from itertools import islice
from typing import Any, Hashable, Iterator

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

from ...labels import is_images
from .models import layers_of

_SCALARS = {bool, int, float, type(None), torch.dtype, torch.device}
_DEEPEST = 4
_MOST_PARTS = 64  # of a list, a dictionary or a text


def signature(value: Any, depth: int = _DEEPEST) -> Hashable:
    """Shapes, types and scalars. It holds on to nothing that is large."""
    if isinstance(value, Tensor):
        if value.is_nested:
            return value.size(0), value.numel(), value.dtype, value.is_cuda
        return value.shape, value.dtype, value.is_cuda, value.is_meta, value.requires_grad
    kind = type(value)
    if kind in _SCALARS:
        return value  # type: ignore[no-any-return]
    if isinstance(value, str):
        return str.__str__(value)[:_MOST_PARTS]
    if not depth:
        return None
    if isinstance(value, (list, tuple)):
        return len(value), *[signature(part, depth - 1) for part in islice(value, _MOST_PARTS)]
    if isinstance(value, dict):
        parts = islice(dict.items(value), _MOST_PARTS)
        return tuple(
            [(name if type(name) is str else None, signature(part, depth - 1)) for name, part in parts]
        )
    if kind.__module__ == "numpy":
        return getattr(value, "shape", None)
    return kind.__name__, *map(signature, _tensors(value, 2))


def batch_size(module: Any, args: Any, kwargs: Any) -> int:
    values = [*args, *kwargs.values()]
    for value in values:
        if isinstance(value, PackedSequence):
            return int(value.batch_sizes[0])
        batch = next((tensor for tensor in _tensors(value, _DEEPEST) if tensor.dim()), None)
        if batch is None:
            continue
        if isinstance(value, (list, tuple)) and all(isinstance(v, Tensor) and v.dim() == 3 for v in value):
            return len(value)  # images, as torchvision's detectors take them
        return _size_of(batch, _first_layer(module))
    return 1


def has_images(module: Any, args: Any, kwargs: Any) -> bool:
    """Whether the tensor that gives the batch size holds images."""
    tensors = (tensor for value in (*args, *kwargs.values()) for tensor in _tensors(value, _DEEPEST))
    batch = next((tensor for tensor in tensors if tensor.dim()), None)
    if batch is None or batch.is_nested:
        return False
    is_one = batch.dim() == 3 and isinstance(_first_layer(module), torch.nn.Conv2d)
    return is_images((1, *batch.shape) if is_one else tuple(batch.shape))


def _size_of(batch: Any, layer: Any) -> int:
    if batch.is_nested:
        return int(batch.size(0))
    if isinstance(layer, (torch.nn.RNNBase, torch.nn.MultiheadAttention)):
        if batch.dim() == 2 and batch.is_floating_point():
            return 1  # one sequence
        if batch.dim() in (2, 3) and not layer.batch_first:
            return int(batch.shape[1])
    if isinstance(layer, torch.nn.Conv2d) and batch.dim() == 3 and batch.shape[0] == layer.in_channels > 1:
        return 1  # one image
    return 1 if batch.dim() == 1 and batch.is_floating_point() else int(batch.shape[0])


def _first_layer(module: Any) -> Any:
    """The first that holds products, which is the one most likely to take the input as it came."""
    nn = torch.nn
    kinds = nn.RNNBase, nn.MultiheadAttention, nn.Linear, nn.modules.conv._ConvNd
    return next((layer for layer in layers_of(module) if isinstance(layer, kinds)), None)


def _tensors(value: Any, depth: int) -> Iterator[Any]:
    if isinstance(value, Tensor):
        yield value
    elif depth:
        if not isinstance(value, (list, tuple, dict)):
            value = value.__dict__ if type(value).__dictoffset__ and not callable(value) else ()
        for part in list(islice(dict.values(value) if isinstance(value, dict) else value, _MOST_PARTS)):
            yield from _tensors(part, depth - 1)
