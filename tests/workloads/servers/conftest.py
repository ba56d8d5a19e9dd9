import time
from contextlib import ExitStack, closing

import pytest

from jettop.model.sample import Draft
from jettop.model.work import total
from jettop.workloads.live import LiveWork
from jettop.workloads.servers.machine import ThisMachine
from jettop.workloads.servers.origin import Servers
from tests.waiting import tries
from tests.workloads.models import write_model
from tests.workloads.servers.stand_in import StandIn

# Of the model below: two layers of 4 × 64² and 3 × 64 × 128 weights, a head, embeddings, and five norms.
BODY, HEAD = 2 * (4 * 64**2 + 3 * 64 * 128), 64 * 512
PARAMETERS = BODY + 2 * HEAD + 5 * 64


class OurMachine(ThisMachine):
    """It has no processes but those that a test has started."""

    def __init__(self, *pids):
        super().__init__()
        self.pids = set(pids)

    def candidates(self):
        return [(pid, name) for pid, name in super().candidates() if pid in self.pids]


class Board:
    """Takes samples by hand, each with the GPU load that it is told."""

    def __init__(self, urls, machine):
        self.servers = Servers(machine, urls, 0.1)
        self.live, self.work, self.facts = LiveWork(self.servers), [], {}
        self.servers.wait()

    def sample(self, load_pct=99):
        self.live.add_to(draft := Draft({"gpu.load_pct": load_pct}))
        self.work += draft.work
        self.facts = draft.facts
        return draft

    def until(self, condition, load_pct=99):
        for _ in tries(lambda: (self.facts, self.total("items"))):
            if condition(draft := self.sample(load_pct)):
                return draft
            time.sleep(0.02)
        raise AssertionError

    def note(self, words):
        return self.until(lambda draft: words in draft.facts.get("server.note", "")).facts["server.note"]

    def reaches(self, tokens):
        return self.until(lambda _: (self.total("items") or 0) >= tokens)

    def total(self, amount):
        return total(getattr(work, amount) for work in self.work)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model.gguf", width=64, layers=2, hidden=128)


@pytest.fixture
def server(model):
    with closing(StandIn(model, PARAMETERS)) as started:
        yield started


@pytest.fixture
def watch():
    with ExitStack() as stack:

        def start(*urls, machine=None):
            board = Board(list(urls) or None, machine or OurMachine())
            stack.callback(board.live.close)
            return board

        yield start
