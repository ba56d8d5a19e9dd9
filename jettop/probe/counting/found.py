"""The report of a model that the probe found. Unlike a workload, it runs only while it is called."""

from __future__ import annotations

import json
from time import monotonic
from typing import Iterable

from ..reporter import Reporter, short_text

_MOST_UNCOUNTED = 4


class FoundModel(Reporter):
    """`started` is always the monotonic time at which a call began."""

    _is_by_hand = False
    _patience_s = 0.25  # so that few calls pay for a write
    _began_s: float | None

    def __init__(
        self,
        name: str,
        precision: str | None,
        engine: str,
        unit: str,
        started: float,
        of_images: bool = False,
    ) -> None:
        self.uncounted: list[str] = []
        self.of_images = of_images
        self._unit, self._first_started = unit, started
        super().__init__(name, None, precision, engine)

    def called(self, items: float, ops: float | None, started: float) -> None:
        if self._began_s is None and self._counted > self._started:
            # The first call also loads kernels or builds an engine. It is given the time of the second.
            self._began_s = max(0.0, self._counted - self._started - (monotonic() - started))
            self._describe()
        self.count(items, ops)

    def waited(self, started: float, since: float) -> None:
        """Its work went on until now, if it has been called since the wait before."""
        if since < self._counted <= started and (self.items or self.ops):
            self.count(0, None)

    def could_not_count(self, things: Iterable[str]) -> None:
        """Names work that is left out, which makes the operations a lower bound."""
        for thing in things:
            if thing not in self.uncounted and len(self.uncounted) < _MOST_UNCOUNTED:
                self.uncounted.append(thing)
                self._describe()

    def took_other_items(self) -> None:
        self.of_images = False
        self._describe()

    def _reset(self) -> None:
        super()._reset()
        if not self._more:  # else this is a forked child, which begins now
            self._started = self._counted = self._first_started
        self._began_s = None
        self._describe()

    def _describe(self) -> None:
        uncounted = list(map(short_text, self.uncounted))
        keys = {"found": True, "unit": self._unit, "began_s": self._began_s, "uncounted": uncounted}
        self._more = json.dumps({**keys, "of_images": self.of_images})[1:-1] + ","
