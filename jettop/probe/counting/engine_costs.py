"""What an execution of a TensorRT engine costs: items from its inputs, and operations from an ONNX file."""

from __future__ import annotations

import os
from time import monotonic
from typing import Any, NamedTuple, Tuple

from .. import onnx_graph
from .ledger import NEW_SHAPES, Cost, Costs, Place

_Shape = Tuple[int, ...]


class Origin(NamedTuple):
    """What is known of where an engine came from."""

    place: Place
    file: str | None = None
    onnx_file: str | None = None
    onnx: onnx_graph.Model | None = None  # that it was built from


def read_onnx(source: str | bytes) -> onnx_graph.Model | None:
    try:
        return onnx_graph.load(source) if isinstance(source, bytes) or os.path.isfile(source) else None
    except (OSError, ValueError):
        return None


class EngineCosts:
    """Holds no reference to the engine, which must be freed when the program drops it."""

    def __init__(self, trt: Any, engine: Any, origin: Origin) -> None:
        self.origin = origin
        self._label = os.path.basename(origin.file or origin.onnx_file or "TensorRT engine")
        self.name = os.path.splitext(self._label)[0]
        self._costs = Costs()
        self._find_inputs(trt, engine)
        self._find_models()

    def of(self, context: Any, batch: int) -> Cost:
        """`batch` matters only to an engine whose shapes leave it out."""
        shapes = self._shapes
        if self._is_implicit:
            shapes = tuple([(int(batch), *shape) for shape in shapes])
        elif self._is_dynamic:
            shapes = self._present_shapes(context)
        return self._costs.get(shapes) or self._count(shapes)

    def _find_inputs(self, trt: Any, engine: Any) -> None:
        # From 8.5, tensors have names and the calls for numbered bindings warn. Slicing a Dims is the fast
        # way to a tuple: iterating over one ends in a C++ exception.
        self._bindings_per_profile = 0
        if hasattr(engine, "num_io_tensors"):
            names = map(engine.get_tensor_name, range(engine.num_io_tensors))
            self._names = [name for name in names if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT]
            self._shapes = tuple(engine.get_tensor_shape(name)[:] for name in self._names)
        else:
            self._bindings_per_profile = engine.num_bindings // max(engine.num_optimization_profiles, 1)
            self._bindings = list(filter(engine.binding_is_input, range(self._bindings_per_profile)))
            self._names = list(map(engine.get_binding_name, self._bindings))
            self._shapes = tuple(engine.get_binding_shape(index)[:] for index in self._bindings)
        self._is_dynamic = any(-1 in shape for shape in self._shapes)
        # Version 10 has no `execute`, and warns of the question.
        self._is_implicit = hasattr(trt.IExecutionContext, "execute") and engine.has_implicit_batch_dimension

    def _present_shapes(self, context: Any) -> tuple[_Shape, ...]:
        if self._bindings_per_profile:
            first = self._bindings_per_profile * context.active_optimization_profile
            return tuple([context.get_binding_shape(first + index)[:] for index in self._bindings])
        return tuple([context.get_tensor_shape(name)[:] for name in self._names])

    def _find_models(self) -> None:
        """The ONNX models that may be this engine's, the likeliest first."""
        given, file = os.environ.get("JETTOP_ONNX"), self.origin.file
        beside = (
            [os.path.splitext(path)[0] + ".onnx" for path in (file, os.path.realpath(file))] if file else []
        )
        files = [path for path in dict.fromkeys([given, *beside]) if path and os.path.exists(path)]
        models = [self.origin.onnx] if self.origin.onnx else list(filter(None, map(read_onnx, files)))
        self._models = [model for model in models if model.inputs.keys() == set(self._names)]
        self._lack = (
            "ONNX file does not fit" if models else "unreadable ONNX file" if files else "no ONNX file"
        )

    def _count(self, shapes: tuple[_Shape, ...]) -> Cost:
        items, place = onnx_graph.batch_size(shapes), self.origin.place
        of_images = onnx_graph.has_images(shapes)
        if self._models and not Costs.may_count():
            return Cost.unknown(items, place, NEW_SHAPES)._replace(of_images=of_images)
        began = monotonic()
        cost = Cost.unknown(items, place, f"{self._label} ({self._lack})")
        for model in self._models:
            try:
                count = model.count(dict(zip(self._names, shapes)))
            except ValueError:
                continue
            # The builder chooses among floating-point types, but must follow a file that is quantized.
            mostly = max(count.ops, key=count.ops.__getitem__, default=None)
            if place.precision is None and mostly in ("int8", "fp8"):
                place = Place(place.engine, mostly)
            cost = Cost(items, ((place, sum(count.ops.values()) or None),), tuple(sorted(count.uncounted)))
            break
        cost = cost._replace(of_images=of_images)
        self._costs.keep(shapes, cost, monotonic() - began)
        return cost
