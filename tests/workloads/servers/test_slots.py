"""The ledger against a simulated server, which knows the truth, and against a real one's replies."""

import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.workloads.servers.slots import Ledger, Metrics, Slot, tokens_in
from tests.workloads.servers.stand_in import Engine

REQUESTS = st.tuples(st.integers(2, 1500), st.integers(1, 120))
# Requests that arrive together, and the steps until the next look.
STORIES = st.lists(st.tuples(st.lists(REQUESTS, max_size=5), st.integers(0, 150)), min_size=1, max_size=12)


class Onlooker:
    def __init__(self, engine, has_metrics=True):
        self.engine, self.has_metrics, self.ledger = engine, has_metrics, Ledger()
        self.prompts, self.generated = [], []

    def look(self, steps_between=0):
        metrics = Metrics(**self.engine.metrics()) if self.has_metrics else None
        self.engine.work(steps_between)
        tally = self.ledger.tally(msgspec.convert(self.engine.slots, list[Slot]), metrics)
        self.prompts += tally.prompts
        self.generated += tally.generated
        assert tokens_in(self.generated) <= self.engine.tokens + 1e-3

    def follow(self, story, steps_between=0):
        for requests, steps in story:
            for request in requests:
                self.engine.ask(*request)
            self.engine.work(steps)
            self.look(steps_between)
        self.engine.work()
        self.look()
        return self

    @property
    def attended(self):
        runs = self.prompts + self.generated
        return sum(times * tokens * (context + (tokens + 1) / 2) for tokens, context, times in runs)


@given(STORIES, st.integers(1, 4), st.booleans(), st.integers(0, 2))
def test_with_metrics_every_token_is_counted_once(story, slots, is_recent, steps_between):
    seen = Onlooker(Engine(slots, is_recent)).follow(story, steps_between)
    requests = [request for requests, _ in story for request in requests]
    assert tokens_in(seen.generated) == pytest.approx(sum(reply for _, reply in requests))
    assert tokens_in(seen.prompts) == pytest.approx(sum(prompt for prompt, _ in requests))
    assert all(run.tokens >= 0 and run.context >= 0 for run in seen.prompts + seen.generated)


@given(STORIES, st.integers(1, 4), st.booleans())
def test_without_metrics_no_count_is_too_high(story, slots, is_recent):
    seen = Onlooker(Engine(slots, is_recent), has_metrics=False).follow(story)
    assert seen.attended <= seen.engine.attended * 1.001


@given(REQUESTS, st.integers(1, 30), st.integers(1, 4), st.integers(1, 200), st.booleans())
def test_like_requests_get_their_attention_however_seldom_we_look(request, count, slots, steps, is_recent):
    story = [([request] * count, steps)] + [([], steps)] * min(100, count * 125 // steps)
    seen = Onlooker(Engine(slots, is_recent)).follow(story)
    assert seen.attended == pytest.approx(seen.engine.attended, rel=0.1, abs=20)


@pytest.mark.parametrize("has_metrics", [True, False])
def test_a_cancelled_request_counts_and_does_not_haunt_the_next(has_metrics):
    story = [([(10, 500, 126)], 100), ([], 100), ([], 0), ([(1500, 3)], 1), ([], 1), ([], 9)]
    seen = Onlooker(Engine(slots=1), has_metrics).follow([*story, ([(10, 7), (10, 5)], 99)])
    assert tokens_in(seen.generated) == 126 + 3 + 7 * has_metrics + 5


def test_a_real_servers_replies(shared):
    ledger, seen = Ledger(), []
    for moment in ("idle", "generating", "after"):
        slots, text = ((shared / "cases/servers" / f"{moment}-{name}").read_text() for name in REPLIES)
        totals = {
            name: float(re.search(rf"^llamacpp:{name} (.*)", text, re.M)[1]) for name in Metrics._fields
        }
        tally = ledger.tally(msgspec.json.decode(slots, type=list[Slot]), Metrics(**totals))
        seen.append((tally.steps, tally.prompts, tally.generated))
    assert seen == [(0, [], []), (36, [(900, 0, 1)], [(37, 900, 1)]), (114, [], [(113, 937, 1)])]


REPLIES = ("slots.json", "metrics.txt")
