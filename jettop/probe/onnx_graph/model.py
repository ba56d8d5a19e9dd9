"""A model's file, its inputs, and its operations for given shapes."""

from __future__ import annotations

import mmap
import os
import stat
from typing import Any, Iterable, Mapping, NamedTuple, Sequence

from ..labels import Precision, is_images
from .graph import Graph, Tensor, is_shape, read_model
from .protobuf import DAMAGE
from .walk import Walk

_OPS_PER_MAC = 2


class Count(NamedTuple):
    """The operations of one run, by the precision that the file gives them, and what is left out."""

    ops: dict[Precision | None, float]
    uncounted: tuple[str, ...]


def load(source: str | os.PathLike[str] | bytes) -> Model:
    """From a path or a file's contents. Raises OSError, or ValueError for what is not an ONNX model."""
    if isinstance(source, bytes):
        return _parse(source)
    found = os.stat(source)
    if not stat.S_ISREG(found.st_mode) or not found.st_size:
        raise ValueError("it is empty, or not a regular file")
    with open(source, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _parse(data)


def batch_size(shapes: Iterable[Sequence[int]]) -> int:
    """The items in one run: the first dimension of the first input that has several."""
    return next((shape[0] for shape in shapes if len(shape) > 1), 1)


def has_images(shapes: Iterable[Sequence[int]]) -> bool:
    """Whether that same input holds images."""
    return is_images(next((shape for shape in shapes if len(shape) > 1), ()))


def _parse(data: Any) -> Model:
    if data[4:8] == b"ORTM":
        raise ValueError("it is in ONNX Runtime's own format, not ONNX")
    try:
        return Model(*read_model(data))
    except DAMAGE:
        raise ValueError("it is not an ONNX model, or it is damaged") from None


class Model:
    """`inputs` has each input's shape, with None for an open dimension, or () if the file gives none."""

    def __init__(self, graph: Graph, functions: dict[str, Graph]) -> None:
        self._graph, self._functions = graph, functions
        self.operators = {node.op for each in (graph, *functions.values()) for node in each.all_nodes()}
        self.inputs: dict[str, tuple[int | None, ...]] = {
            name: tuple(size if isinstance(size, int) else None for size in graph.declared[name].dims or ())
            for name in graph.inputs
            if name not in graph.weights
        }

    def count(self, shapes: Mapping[str, Sequence[int]], values: Mapping[str, int] | None = None) -> Count:
        """`shapes` may leave out inputs of a fixed shape. Raises ValueError if they do not fit the file.

        `values` are of inputs that are one number, which may choose a branch or give a length.
        """
        for name in shapes:
            if name not in self._graph.inputs:
                raise ValueError(f"it has no input {name}, only {', '.join(self.inputs)}")
        inputs = {name: self._input(name, shapes.get(name)) for name in self.inputs}
        for name, value in (values or {}).items():
            inputs[name] = inputs[name]._replace(values=(value,))
        walk = Walk(self._functions, self._named_sizes(inputs))
        walk.through(self._graph, inputs, {})
        ops = {precision: float(_OPS_PER_MAC * macs) for precision, macs in walk.macs.items() if macs}
        return Count(ops, tuple(sorted(walk.uncounted)))

    def _named_sizes(self, inputs: dict[str, Tensor]) -> dict[str, int]:
        """Runtimes let one name have several sizes, and then it tells nothing."""
        sizes: dict[str, set[int]] = {}
        for name, tensor in inputs.items():
            for dim, size in zip(self._graph.declared[name].dims or (), tensor.shape or ()):
                if dim and isinstance(dim, str):
                    sizes.setdefault(dim, set()).add(size)
        return {dim: found.pop() for dim, found in sizes.items() if len(found) == 1}

    def _input(self, name: str, given: Sequence[int] | None) -> Tensor:
        declared, wanted = self._graph.declared[name], self.inputs[name]
        if given is None and declared.dims is None:
            return Tensor(None, declared.type)
        shape = wanted if given is None else tuple(map(int, given))
        if None in shape:
            raise ValueError(f"the shape of its input {name} is left open: {_spelled(wanted)}")
        fits = len(shape) == len(wanted) and all(a in (None, b) for a, b in zip(wanted, shape))
        if not is_shape(shape) or not (fits or declared.dims is None):
            raise ValueError(f"its input {name} is {_spelled(wanted)}, and cannot be {_spelled(shape)}")
        return Tensor(shape, declared.type)


def _spelled(shape: Sequence[int | None]) -> str:
    return "x".join("N" if size is None else str(size) for size in shape) or "scalar"
