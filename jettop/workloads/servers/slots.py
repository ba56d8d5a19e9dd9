"""Works out, from one look at llama-server to the next, the tokens that it made and the context of each.

Its slots move with every token, but hold only their last request. Its metrics miss no request, but count
one's tokens only when it ends, and never if it is cancelled. Each is a lower bound, and the higher one holds.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from math import ceil
from statistics import fmean
from typing import NamedTuple

import msgspec

from jettop.workloads.servers.server import Count


class NextToken(msgspec.Struct, frozen=True):
    has_next_token: bool = True
    n_decoded: Count = 0
    n_remain: int = -1


class Slot(msgspec.Struct):
    """An entry of /slots."""

    id: int
    is_processing: bool
    id_task: int = -1
    speculative: bool = False
    next_token: tuple[NextToken] | NextToken = NextToken()
    # Only builds from May 2026 on have these.
    n_prompt_tokens: Count = 0  # the whole context, with what has been generated
    n_prompt_tokens_processed: Count | None = None

    @property
    def token(self) -> NextToken:
        return self.next_token[0] if isinstance(self.next_token, tuple) else self.next_token


class Metrics(NamedTuple):
    """The series of /metrics that we use, by their own names."""

    prompt_tokens_total: float = 0.0
    prompt_seconds_total: float = 0.0
    tokens_predicted_total: float = 0.0
    tokens_predicted_seconds_total: float = 0.0
    n_decode_total: float = 0.0
    n_tokens_max: float = 0.0  # the longest context so far
    requests_processing: float = 0.0

    def since(self, earlier: Metrics) -> Metrics:
        return Metrics(*(now - then for now, then in zip(self, earlier, strict=True)))


class Run(NamedTuple):
    """Tokens that follow one another from a context on, in each of `times` requests."""

    tokens: float
    context: float
    times: float = 1


@dataclass
class Tally:
    """What was done between two looks."""

    steps: float = 0.0
    prompts: list[Run] = field(default_factory=list)
    generated: list[Run] = field(default_factory=list)


def tokens_in(runs: list[Run]) -> float:
    return round(sum(run.tokens * run.times for run in runs), 6)


@dataclass
class _Request:
    task: int
    decoded: int = 0
    prompt: float = 0.0  # its whole length, with the part that was cached
    is_open: bool = True

    @property
    def context(self) -> float:
        return self.prompt + self.decoded


class Ledger:
    """Follows one run of the server, from its start."""

    def __init__(self) -> None:
        self.metrics = Metrics()  # as of the last tally that had tokens
        self._requests: dict[int, _Request] = {}  # the last in each slot that reached its first token
        self._slots: dict[int, Slot] = {}
        self._longest = 0.0
        self._tokens = 0.0  # that have been tallied, less those that the metrics will never have
        self._usual_prompt = 0.0

    def has_restarted(self, slots: list[Slot], metrics: Metrics | None) -> bool:
        tasks, known = [slot.id_task for slot in slots], [slot.id_task for slot in self._slots.values()]
        is_behind = metrics is not None and min(metrics.since(self.metrics)[:5]) < 0
        return is_behind or max(tasks, default=-1) < max(known, default=-1)

    def begun(self, slots: list[Slot]) -> list[Slot]:
        """Those with the first tokens of a request. While it reads a prompt, a slot shows the last one's."""
        found = []
        for slot in slots:
            known, before = self._requests.get(slot.id), self._slots.get(slot.id)
            if slot.token.n_decoded and not (known and known.task == slot.id_task):
                is_stale = not slot.token.has_next_token or (before and before.token == slot.token)
                found += [] if slot.is_processing and is_stale else [slot]
        return found

    def tally(self, slots: list[Slot], metrics: Metrics | None) -> Tally:
        """The metrics were read just before the slots."""
        change = None if metrics is None else metrics.since(self.metrics)
        begun = self.begun(slots) if change is None or change.prompt_tokens_total else []
        earlier = {slot.id: self._requests[slot.id] for slot in begun if slot.id in self._requests}
        self._requests |= {slot.id: _Request(slot.id_task) for slot in begun}
        self._slots = {slot.id: slot for slot in slots}
        live = [(slot, self._requests[slot.id]) for slot in slots if self._holds_its_request(slot)]
        made = [max(0, slot.token.n_decoded - request.decoded) for slot, request in live]
        unseen = self._unseen(sum(made), [slot for slot, _ in live], metrics)
        cut_off = [request for request in earlier.values() if request.is_open]
        for (slot, request), tokens in zip(live, made, strict=True):
            request.decoded, request.is_open = request.decoded + tokens, slot.is_processing

        tally = Tally(max(made, default=0) if change is None else change.n_decode_total)
        missed = self._missed_requests(unseen, cut_off, begun)
        longest = self._longest_if_new(metrics)
        if change is None:
            tally.prompts = [self._stated_prompt(slot) for slot in begun if slot.n_prompt_tokens_processed]
        elif change.prompt_tokens_total:
            tally.prompts = self._shared_prompts(change.prompt_tokens_total, begun, missed, longest, earlier)
        if longest and not missed and any(made):  # it tells how much of a growing conversation was cached
            request = max((each for (_, each), n in zip(live, made, strict=True) if n), key=_context_of)
            request.prompt = max(request.prompt, longest + 1 - request.decoded)
        for (slot, request), tokens in zip(live, made, strict=True):
            if slot.n_prompt_tokens > request.decoded:
                request.prompt = slot.n_prompt_tokens - request.decoded
            tally.generated += [Run(tokens, request.context - tokens)] * (tokens > 0)
        if unseen:
            times = missed + len(cut_off) or 1
            context = fmean(map(_context_of, cut_off)) if cut_off and not missed else self._usual_prompt
            tally.generated.append(Run(unseen / times, context, times))
        if metrics and (tally.prompts or tally.generated):
            self.metrics = metrics
        return tally

    def _holds_its_request(self, slot: Slot) -> bool:
        return slot.id in self._requests and self._requests[slot.id].task == slot.id_task

    def _unseen(self, seen: float, live: list[Slot], metrics: Metrics | None) -> float:
        """The tokens of requests that had left their slots before we looked."""
        self._tokens += seen
        if metrics is None:
            return 0.0
        by_metrics = metrics.tokens_predicted_total + sum(s.token.n_decoded for s in live if s.is_processing)
        unseen = max(0.0, by_metrics - self._tokens)
        is_at_rest = not metrics.requests_processing and not seen
        self._tokens = by_metrics if is_at_rest else self._tokens + unseen
        return unseen

    def _missed_requests(self, unseen: float, cut_off: list[_Request], begun: list[Slot]) -> int:
        """How many were never seen at all, if they were as long as those that are."""
        ended = [slot.token.n_decoded for slot in begun if not slot.is_processing]
        lengths = ended or [slot.token.n_decoded + max(0, slot.token.n_remain) for slot in begun]
        if not (unseen and lengths):
            return 0
        requests = (unseen + sum(request.decoded for request in cut_off)) / fmean(lengths)
        return max(0 if cut_off else 1, round(requests) - len(cut_off))

    def _longest_if_new(self, metrics: Metrics | None) -> float:
        before, self._longest = self._longest, metrics.n_tokens_max if metrics else 0.0
        return self._longest if self._longest > before else 0.0

    def _stated_prompt(self, slot: Slot) -> Run:
        tokens = slot.n_prompt_tokens_processed or 0
        return Run(tokens, max(0, slot.n_prompt_tokens - slot.token.n_decoded - tokens))

    def _shared_prompts(
        self, tokens: float, begun: list[Slot], missed: int, longest: float, earlier: dict[int, _Request]
    ) -> list[Run]:
        """Older builds give only the sum of the prompts. They share it alike, but for the longest yet."""
        runs = [self._stated_prompt(slot) for slot in begun if slot.n_prompt_tokens_processed]
        runs = runs if tokens_in(runs) <= tokens else []
        waiting = [self._requests[slot.id] for slot in begun if not runs]
        tokens -= tokens_in(runs)
        count = max(len(waiting) + missed, ceil(tokens / (self._longest or tokens or 1)))
        if waiting and longest and not missed:
            top = longest + 1 - max(request.decoded for request in waiting)
            others = [each.context for each in self._requests.values() if each.prompt and each.is_open]
            if top >= tokens / count and longest > max(others, default=0) and tokens > count:
                processed = min(top, tokens - count + 1)
                waiting.pop(0).prompt = top
                runs, tokens, count = [Run(processed, top - processed)], tokens - processed, count - 1
        if tokens and count:
            # A prompt that is cached whole still has its last token worked through.
            repeated = fmean([request.prompt for request in earlier.values()] or [self._usual_prompt])
            runs.append(Run(tokens / count, max(0.0, repeated - 1) if tokens == count else 0, count))
            for request in waiting:
                request.prompt = runs[-1].tokens + runs[-1].context
        self._usual_prompt = runs[-1].tokens + runs[-1].context
        return runs


def _context_of(request: _Request) -> float:
    return request.context
