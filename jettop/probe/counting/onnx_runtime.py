"""Counts ONNX Runtime's calls, from each session's model and the shapes that it is fed."""

from __future__ import annotations

import os
from contextlib import suppress
from time import monotonic
from typing import Any, Hashable, Mapping, NamedTuple, Tuple
from weakref import WeakKeyDictionary

from .. import onnx_graph
from . import ledger
from .ledger import NEW_SHAPES, Cost, Costs
from .onnx_providers import Provider
from .watching import after

_Shape = Tuple[int, ...]
_WHOLE_NUMBERS = "tensor(bool)", "tensor(int32)", "tensor(int64)"

_sessions: WeakKeyDictionary[Any, _SessionCosts] = WeakKeyDictionary()
_bound: WeakKeyDictionary[Any, dict[str, _Bound]] = WeakKeyDictionary()  # an IOBinding will not say


def hook(ort: Any) -> None:
    for owner, name, observer in (
        (ort.InferenceSession, "_create_inference_session", _created),  # also when the providers change
        (ort.InferenceSession, "run", _ran),
        (ort.InferenceSession, "run_async", _ran),
        (ort.InferenceSession, "run_with_ort_values", _ran_with_values),
        (ort.InferenceSession, "run_with_ortvaluevector", _ran_with_vector),
        (ort.InferenceSession, "run_with_iobinding", _ran_with_binding),
        (ort.IOBinding, "bind_input", _bound_buffer),
        (ort.IOBinding, "bind_cpu_input", _bound_array),
        (ort.IOBinding, "bind_ortvalue_input", _bound_value),
    ):
        after("onnxruntime", owner, name, observer)


# The observers' parameters have the library's names, since a program may pass any of them by keyword.


def _created(_: None, started: float, session: Any, *rest: Any, **keywords: Any) -> None:
    """The model is read now. By the first call, a temporary file may be gone."""
    _sessions[session] = _SessionCosts(session)


def _ran(
    _: Any, started: float, session: Any, output_names: Any, input_feed: Any, *rest: Any, **keywords: Any
) -> None:
    costs = _sessions.get(session) or _sessions.setdefault(session, _SessionCosts(session))
    ledger.record(costs.name, costs.of(input_feed), started)


def _ran_with_values(
    _: Any,
    started: float,
    session: Any,
    output_names: Any,
    input_dict_ort_values: Any,
    run_options: Any = None,
) -> None:
    _ran(_, started, session, output_names, input_dict_ort_values)


def _ran_with_vector(
    _: None,
    started: float,
    session: Any,
    run_options: Any,
    feed_names: Any,
    feeds: Any,
    *rest: Any,
    **keywords: Any,
) -> None:
    _ran(_, started, session, None, dict(zip(feed_names, feeds)))


def _ran_with_binding(_: None, started: float, session: Any, iobinding: Any, run_options: Any = None) -> None:
    _ran(_, started, session, None, _bound.get(iobinding, {}))


def _bound_buffer(
    _: None,
    started: float,
    binding: Any,
    name: str,
    device_type: Any,
    device_id: Any,
    element_type: Any,
    shape: Any,
    buffer_ptr: Any,
) -> None:
    _bound.setdefault(binding, {})[name] = _Bound(tuple(shape))


def _bound_array(_: None, started: float, binding: Any, name: str, arr_on_cpu: Any) -> None:
    _bound.setdefault(binding, {})[name] = _Bound(_shape_of(arr_on_cpu))


def _bound_value(_: None, started: float, binding: Any, name: str, ortvalue: Any) -> None:
    _bound_array(_, started, binding, name, ortvalue)


class _Bound(NamedTuple):
    """Stands for an input of an IOBinding, whose memory must not be kept alive."""

    shape: _Shape | None


def _shape_of(value: Any) -> _Shape | None:
    shape = getattr(value, "shape", None)
    if isinstance(shape, tuple):
        return shape
    if hasattr(value, "is_tensor"):  # an OrtValue
        return tuple(value.shape()) if value.is_tensor() else None
    if isinstance(value, list):
        return (len(value), *(_shape_of(value[0]) or ())) if value else (0,)
    return None


class _SessionCosts:
    """Holds no reference to the session, which must be freed when the program drops it."""

    def __init__(self, session: Any) -> None:
        path, inputs = getattr(session, "_model_path", None), session.get_inputs()
        self._label = os.path.basename(os.fsdecode(path)) if path else "ONNX model"
        self.name = os.path.splitext(self._label)[0]
        self._inputs = [each.name for each in inputs]
        self._numbers = [
            each.name for each in inputs if each.type in _WHOLE_NUMBERS and each.shape in ([], [1])
        ]
        self._costs = Costs()
        self._model: onnx_graph.Model | None = None
        with suppress(OSError, ValueError):
            self._model = onnx_graph.load(
                os.fsdecode(path) if path else getattr(session, "_model_bytes", None) or b""
            )
        self._provider = Provider(session, self._model.operators if self._model else set())

    def of(self, feed: Mapping[str, Any]) -> Cost:
        shapes = tuple([_shape_of(feed.get(name)) for name in self._inputs])
        cost: Cost = self._costs.get(shapes) or self._count(shapes, shapes, {})
        if cost.uncounted and self._numbers:
            # A flag may choose the branch. Otherwise numbers stay out of the key, as they can be ever new.
            numbers = {
                name: int(feed[name].item())
                for name in self._numbers
                if getattr(feed.get(name), "size", 0) == 1
            }
            key = shapes, *numbers.items()
            cost = self._costs.get(key) or self._count(key, shapes, numbers)
        return cost

    def _count(self, key: Hashable, shapes: tuple[_Shape | None, ...], numbers: dict[str, int]) -> Cost:
        given = {name: shape for name, shape in zip(self._inputs, shapes) if shape is not None}
        items, of_images = onnx_graph.batch_size(given.values()), onnx_graph.has_images(given.values())
        if self._model and not Costs.may_count():
            count = onnx_graph.Count({}, (NEW_SHAPES,))
            return self._provider.cost(items, count)._replace(of_images=of_images)
        began = monotonic()
        count = onnx_graph.Count({}, (f"{self._label} (not readable as ONNX)",))
        if self._model:
            try:
                count = self._model.count(given, numbers)
            except ValueError:
                count = onnx_graph.Count({}, (f"{self._label} (its inputs do not fit)",))
        cost = self._provider.cost(items, count)._replace(of_images=of_images)
        self._costs.keep(key, cost, monotonic() - began)
        return cost
