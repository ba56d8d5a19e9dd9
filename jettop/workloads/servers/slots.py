"""Works out, from one look at llama-server to the next, the tokens that it made and the context of each.

Its slots move with every token, but hold only their last request. Its metrics miss no request, but count
one's tokens only when it ends, and never if it is cancelled. Each is a lower bound, and the higher one holds.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from operator import attrgetter
from typing import NamedTuple

import msgspec

from jettop.workloads.servers.server import Count, Integer


class NextToken(msgspec.Struct, frozen=True):
    has_next_token: bool = True
    n_decoded: Count = 0
    n_remain: Integer = -1


class Slot(msgspec.Struct):
    """An entry of /slots."""

    id: int
    is_processing: bool
    id_task: int = -1
    speculative: bool = False
    next_token: tuple[NextToken] | NextToken = NextToken()
    # Only builds from May 2026 on have these.
    n_prompt_tokens: Count = 0  # the whole context, with all but the last generated token
    n_prompt_tokens_processed: Count | None = None

    @property
    def token(self) -> NextToken:
        return self.next_token[0] if isinstance(self.next_token, tuple) else self.next_token

    @property
    def prompt(self) -> int:
        return max(0, self.n_prompt_tokens + 1 - self.token.n_decoded)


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


class Tally(NamedTuple):
    """What was done between two looks."""

    steps: float
    prompts: list[Run]
    generated: list[Run]


def tokens_in(runs: list[Run]) -> float:
    return round(sum(run.tokens * run.times for run in runs), 6)


@dataclass
class _Request:
    task: int
    decoded: int = 0
    made: int = 0  # since the look before
    prompt: float = 0.0  # its whole length, with the part that was cached
    is_open: bool = True

    @property
    def context(self) -> float:
        return self.prompt + self.decoded

    def follow(self, slot: Slot) -> bool:
        """True if it has made tokens."""
        self.made = max(0, slot.token.n_decoded - self.decoded)
        self.decoded, self.is_open = self.decoded + self.made, slot.is_processing
        if slot.n_prompt_tokens:
            self.prompt = slot.prompt
        return self.made > 0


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
        replaced = [self._requests[slot.id] for slot in begun if slot.id in self._requests]
        cut_off = [request for request in replaced if request.is_open]
        self._requests |= {slot.id: _Request(slot.id_task) for slot in begun}
        self._slots = {slot.id: slot for slot in slots}
        held = [slot for slot in slots if self._holds_its_request(slot)]
        moved = [request for slot in held if (request := self._requests[slot.id]).follow(slot)]
        unseen = self._unseen(sum(request.made for request in moved), held, metrics)
        missed = _missed_requests(unseen, cut_off, begun)

        # A context that is longer than any before it is one of those that moved, unless some went unseen.
        longest_before, self._longest = self._longest, metrics.n_tokens_max if metrics else 0.0
        longest = self._longest + 1 if self._longest > longest_before and moved and not unseen else 0.0
        prompts = [_stated_prompt(slot) for slot in begun if slot.n_prompt_tokens_processed]
        if change and change.prompt_tokens_total > tokens_in(prompts):
            new = [] if prompts else [self._requests[slot.id] for slot in begun]
            is_news = longest > max((request.context for request in moved if request.prompt), default=0)
            rest = change.prompt_tokens_total - tokens_in(prompts)
            prompts += self._share_out(rest, new, missed, longest * is_news, replaced)
        elif change and change.prompt_tokens_total < tokens_in(prompts):  # the next look has the rest
            prompts = self._share_out(change.prompt_tokens_total, [], len(prompts), 0, [])
        if longest:  # this tells how much of a growing conversation was cached
            request = max(moved, key=attrgetter("context"))
            request.prompt = max(request.prompt, longest - request.decoded)

        generated = [Run(request.made, request.context - request.made) for request in moved]
        generated += self._spread_out(unseen, missed, cut_off) if unseen else []
        if metrics and (prompts or generated):
            self.metrics = metrics
        steps = change.n_decode_total if change else max((request.made for request in moved), default=0)
        return Tally(steps, prompts, generated)

    def _holds_its_request(self, slot: Slot) -> bool:
        return slot.id in self._requests and self._requests[slot.id].task == slot.id_task

    def _unseen(self, seen: float, held: list[Slot], metrics: Metrics | None) -> float:
        """The tokens of requests that had left their slots before we looked."""
        self._tokens += seen
        if metrics is None:
            return 0.0
        by_metrics = metrics.tokens_predicted_total + sum(s.token.n_decoded for s in held if s.is_processing)
        unseen = max(0.0, by_metrics - self._tokens)
        is_at_rest = not metrics.requests_processing and not seen
        self._tokens = by_metrics if is_at_rest else self._tokens + unseen
        return unseen

    def _spread_out(self, unseen: float, missed: int, cut_off: list[_Request]) -> list[Run]:
        """Unseen tokens end the requests that were cut off from our sight, and make up the missed ones."""
        if not (missed or cut_off):
            longest_reply = max(1, self._longest + 1 - self._usual_prompt) if self._longest else unseen
            missed = ceil(unseen / longest_reply)
        length = (unseen + sum(request.decoded for request in cut_off)) / (missed + len(cut_off))
        whole = min(unseen, missed * length)
        tails = [Run((unseen - whole) / len(cut_off), request.context) for request in cut_off]
        return [Run(whole / missed, self._usual_prompt, missed), *tails] if missed else tails

    def _share_out(
        self, tokens: float, new: list[_Request], missed: int, longest: float, replaced: list[_Request]
    ) -> list[Run]:
        """Where only the sum of the prompts is known, they share it alike, but for the longest yet."""
        runs, count = [], max(len(new) + missed, ceil(tokens / max(self._longest or tokens, 1)))
        top = longest - max((request.decoded for request in new), default=longest)
        if tokens > count and top >= tokens / count:
            processed = min(top, tokens - count + 1)
            new.pop().prompt = top
            runs, tokens, count = [Run(processed, top - processed)], tokens - processed, count - 1
        if count:
            # A prompt that is cached whole still has its last token worked through.
            repeated = _mean([request.prompt for request in replaced] or [self._usual_prompt])
            runs.append(Run(tokens / count, max(0.0, repeated - 1) if tokens == count else 0, count))
        self._usual_prompt = runs[-1].tokens + runs[-1].context
        for request in new:
            request.prompt = self._usual_prompt
        return runs


def _missed_requests(unseen: float, cut_off: list[_Request], begun: list[Slot]) -> int:
    """How many were never seen at all, if they were as long as those that are."""
    ended = [slot.token.n_decoded for slot in begun if not slot.is_processing]
    lengths = ended or [slot.token.n_decoded + max(0, slot.token.n_remain) for slot in begun]
    if not (unseen and lengths):
        return 0
    requests = (unseen + sum(request.decoded for request in cut_off)) / _mean(lengths)
    return max(0 if cut_off else 1, round(requests) - len(cut_off))


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)  # importing `statistics` would take 0.2 MiB


def _stated_prompt(slot: Slot) -> Run:
    tokens = slot.n_prompt_tokens_processed or 0
    return Run(tokens, max(0, slot.prompt - tokens))
