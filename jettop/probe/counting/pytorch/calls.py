"""Reports each outermost call of a module."""

from __future__ import annotations

import sys
from functools import wraps
from time import monotonic
from types import FrameType
from typing import Any, Hashable

import torch

from .. import cuda_graphs, ledger
from ..ledger import NEW_SHAPES, Cost, Costs, Place
from . import backward
from .counter import Counter
from .inputs import batch_size, has_images, signature
from .models import has_weights, model_of, role_of
from .placing import settings
from .recounts import Tally
from .state import guarded, is_compiling, is_real_work, thread, uncompiled
from .steps import Curve, without_cache

_NOTHING = Cost(0, ())

_costs = Costs()  # a Tally; or for steps with a cache, a name and a Curve


def install() -> None:
    call = torch.nn.Module.__call__

    @wraps(call)
    @uncompiled
    def counted_call(self: Any, *args: Any, **kwargs: Any) -> Any:
        if is_compiling() or thread.inside:
            return call(self, *args, **kwargs)
        thread.inside = True
        try:
            outermost = _begin(self, args, kwargs, sys._getframe().f_back)
            if outermost is None:
                return call(self, *args, **kwargs)
            if outermost.counter is None:
                result = call(self, *args, **kwargs)
            else:
                with outermost.counter:
                    result = call(self, *args, **kwargs)
            _end(outermost, result)
            return result
        finally:
            thread.inside = False

    torch.nn.Module.__call__ = counted_call


class _Call:
    """An outermost call that is under way."""

    counter: Counter | None = None

    def __init__(self, module: Any, args: Any, kwargs: Any, caller: FrameType) -> None:
        self.module, self.caller, self.model = module, caller, model_of(module)
        self.length, steady = without_cache(kwargs)
        self.key = self._key(args, steady)
        self.known = self._recall()
        if not self.known:
            self.items = batch_size(module, args, kwargs)  # now, since the call may change its arguments
            self.of_images = has_images(module, args, kwargs)
            if Costs.may_count() and not torch._C._are_functorch_transforms_active():
                self.counter = Counter()
        self.started = monotonic()

    def _recall(self) -> tuple[str, Cost] | None:
        """None where a count is due."""
        kept = _costs.get(self.key)
        if kept is None:
            return None
        if self.length:
            cost = kept[1].at(self.length)
            return cost and (kept[0], cost)
        is_due = kept.is_first or monotonic() > self.model.recounts.due_at
        return None if is_due and not thread.generation and Costs.may_count() else kept.known

    def _key(self, args: Any, kwargs: Any) -> Hashable:
        return (
            self.model.serial,
            self.model.weights(),
            id(self.caller.f_code),
            thread.generation,
            bool(self.length),
            getattr(self.module, "training", None),  # which frozen TorchScript lacks
            torch.is_grad_enabled(),
            torch._C._are_functorch_transforms_active(),
            settings(),
            signature(kwargs) if kwargs else None,
            *map(signature, args),
        )

    def learn(self, result: Any) -> tuple[str, Cost]:
        began = monotonic()
        cost = self._counted(self.counter) if self.counter else self._not_counted()
        name, cost = self._labelled(cost, result) if cost.ops else ("", cost)
        if self.counter:
            kept = _costs.get(self.key)
            if self.length:
                kept = name, kept[1] if kept else Curve()
                kept[1].add(self.length, cost)
            elif kept:
                self.model.recounts.postpone()
                name, cost = kept.add(name, cost)
            else:
                kept = Tally(name, cost)
            _costs.keep(self.key, kept, self.counter.spent_s + monotonic() - began)
        return name, cost

    def may_go_back(self, result: Any) -> bool:
        if torch.is_grad_enabled():
            return not isinstance(result, torch.Tensor) or bool(result.requires_grad)
        return self.model.was_checkpointed and backward.is_checkpointed(self.caller)

    def _counted(self, counter: Counter) -> Cost:
        cost = Cost.of(self.items, counter.ops, counter.uncounted)
        if cost.uncounted and not cost.ops:
            place = self.model.place()
            # Without weights, a replay is another library's model, and that library's to report.
            if place or cost.uncounted != (cuda_graphs.REPLAYS,):
                place = place or Place("gpu" if torch.cuda.is_initialized() else "cpu", None)
                cost = cost._replace(ops=((place, None),))
        self.model.was_counted = True
        self.model.was_checkpointed |= backward.is_checkpointed(self.caller)
        if cost.ops:
            self.model.last_place = cost.ops[0][0]
        return cost

    def _not_counted(self) -> Cost:
        place = self.model.last_place or (None if self.model.was_counted else self.model.place())
        why = "torch.func" if torch._C._are_functorch_transforms_active() else NEW_SHAPES
        return Cost.unknown(self.items, place, why) if place else _NOTHING

    def _labelled(self, cost: Cost, result: Any) -> tuple[str, Cost]:
        if generation := thread.generation:
            logits = result.get("logits") if isinstance(result, dict) else None  # an encoder has none
            tokens = 0 if logits is None else len(logits) / generation.beams
            return generation.name, cost._replace(items=tokens, unit="tokens")
        role = role_of(self.module, self.caller)
        return role.name, cost._replace(
            items=cost.items * role.has_items,
            uncounted=cost.uncounted + role.uncounted,
            of_images=self.of_images,
        )


@guarded
def _begin(module: Any, args: Any, kwargs: Any, caller: FrameType | None) -> _Call | None:
    # The ONNX exporter's own module starts to trace only once it has been called.
    if is_real_work() and type(module).__name__ != "ONNXTracedModule":
        return _Call(module, args, kwargs, caller or sys._getframe())
    if cuda_graphs.is_capturing():
        if has_weights(module):
            cuda_graphs.leave_out()
        else:
            thread.inside = False  # so that its parts come here too
    return None


@guarded
def _end(call: _Call, result: Any) -> None:
    name, cost = call.known or call.learn(result)
    if cost.ops:
        ledger.record(name, cost, call.started)
        if call.may_go_back(result):
            backward.expect(call.key, name, cost)
