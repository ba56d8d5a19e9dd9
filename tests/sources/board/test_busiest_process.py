import os
from functools import partial
from types import SimpleNamespace

import pytest

from jettop.model import facts as fact
from jettop.model.sample import Draft
from jettop.sources.board import busiest_process

STARVED = {"gpu.load_pct": 30.0, "cpu.2.load_pct": 100.0}


@pytest.fixture
def second(tmp_path, monkeypatch):
    """Lets a second pass, in which each program uses its share of a core. Gives the name that is found."""
    clock, used_s = SimpleNamespace(now=0), {}
    monkeypatch.setattr(busiest_process, "time", SimpleNamespace(monotonic=lambda: clock.now))
    finder = busiest_process.BusiestProcess(partial(busiest_process.usage_under, tmp_path))

    def step(readings, shares):
        clock.now += 1
        for name, share in shares.items():
            used_s[name] = used_s.get(name, 500) + share
            pid, ticks = list(used_s).index(name), int(used_s[name] * os.sysconf("SC_CLK_TCK"))
            (tmp_path / str(pid)).mkdir(exist_ok=True)
            (tmp_path / f"{pid}/stat").write_text(
                f"{pid} ({name}) R 1 1 1 0 -1 0 9 0 0 0 {ticks} 7 0 0 20 0 1 0 800 4096 1{' 0' * 28}\n"
            )
        finder.add_to(draft := Draft(dict(readings)))
        return draft.facts.get(fact.BUSIEST_PROCESS)

    return step


def test_the_program_is_named_while_it_fills_a_core(second):
    name = "a) R (b"
    assert [second(STARVED, {"sshd": 0.1, name: 1}) for _ in range(4)] == [None, None, name, name]
    assert second(STARVED, {name: 0.1}) is None
    assert [second(STARVED, {"cc1": 1}) for _ in range(10)][-1] == "cc1"
    assert [second(STARVED | {"gpu.load_pct": 99.0}, {"cc1": 1}) for _ in range(6)][-1] is None


def test_two_busy_programs_leave_it_open(second):
    assert {second(STARVED, {"one": 1, "two": 1}) for _ in range(5)} == {None}


@pytest.mark.parametrize("changes", [{"gpu.load_pct": 99.0}, {"cpu.2.load_pct": 50.0}])
def test_nothing_is_scanned_otherwise(second, changes, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", lambda _: pytest.fail("scanned"))
        assert {second(STARVED | changes, {"python3": 1}) for _ in range(5)} == {None}
