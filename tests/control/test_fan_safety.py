"""Whatever is asked for, and whichever step fails, the fan does what jettop says of it."""

import os
import random
import re
from dataclasses import dataclass, field

import pytest

from jettop.control import fan
from jettop.control.controls import Controls
from jettop.model.errors import JettopError
from tests.control.conftest import AGX_ORIN, CONTINUOUS, ORIN_NANO, STEPPED, UNBOUND, QuickMachine
from tests.control.standins import SERVICE_CURVES, THERMAL

BOARDS = {
    "jetpack4": ([STEPPED], "missing"),
    "jetpack4-continuous": ([CONTINUOUS], "missing"),
    "jetpack4-two-fans": ([STEPPED, STEPPED | {"trips": [0, 40, 50, 60, 70]}], "missing"),
    "service-only": ([UNBOUND], "enabled"),
    "service-and-kernel": ([ORIN_NANO], "enabled"),
    "kernel-from-boot": ([AGX_ORIN], "disabled"),
    "two-fans": ([ORIN_NANO, AGX_ORIN], "enabled"),
    "two-fans-kernel-only": ([ORIN_NANO, AGX_ORIN], "masked"),
    "two-fans-one-bound": ([ORIN_NANO, UNBOUND], "enabled"),
}
COMMANDS = [("fan", word) for word in ("0", "0", "30", "80", "100", "auto", "auto", "auto", "quiet", "cool")]
COMMANDS += [("clocks", "on"), ("clocks", "off"), ("clocks", "off"), ("mode", "15w"), ("mode", "30w")]
LAGS = "until the temperature next rises"
STEPS = 40
SEEDS = range(int(os.environ.get("FAN_SEEDS", "1")))


@dataclass(frozen=True)
class FaultyMachine(QuickMachine):
    """Each command that is run as root meets the next of `faults`."""

    faults: list = field(default_factory=list)

    def _call(self, command, text, patience_s):
        fault = self.faults.pop(0) if command[0] == "sudo" and self.faults else None
        if fault == "interrupt":
            raise KeyboardInterrupt
        if fault == "fails":
            return 1, "injected"
        if fault == "lost" and command[3] in ("tee", "systemctl"):
            return 0, ""
        done = super()._call(command, text, patience_s)
        return (1, "injected") if fault == "fails-late" else done


def some_faults(chance):
    """None, or one at any step, or one that lasts, as when sudo's grant runs out or jettop is killed."""
    faults = [[], [], ["fails"], ["fails-late"], ["lost"], ["interrupt"], ["fails"] * 99]
    return [None] * chance.randrange(7) + chance.choice(faults)


def due(bench, celsius):
    """The least duty that each fan's governor would have reached by itself."""
    if bench.service == "active":
        return [bench.service_duty()] * len(bench.fans)
    found = []
    for n, each in enumerate(bench.fans):
        assert each["trips"], "nothing drives this fan"
        assert bench.read(f"{THERMAL}/thermal_zone{n + 1}/policy") == each["policy"]
        reached = sum(celsius >= trip for trip in each["trips"])
        if each["policy"] == "cont_therm_gov":
            found.append(bench.continuous_duty(n, celsius))
        else:
            found.append(bench.table(n)[reached - bench.is_old])  # there, the first trip is for step 0
    return found


def check(bench, said, celsius, has_risen=False):
    duties = bench.duties()
    if "The fan follows" in said or (has_risen and LAGS in said):
        assert all(duty >= least for duty, least in zip(duties, due(bench, celsius), strict=True)), duties
    elif fixed := re.search(r"fixed at (.*), until", said):
        assert {f"{round(duty / 2.55)}%" for duty in duties} == set(fixed[1].split(" and "))
    assert bench.read(f"{THERMAL}/thermal_zone0/policy") == "step_wise"


def listed(bench):
    """What `jettop set fan` marks as current, in the words of a command."""
    for action in fan.actions(bench.machine()):
        if action.current:
            return "The fan follows" if action.label == "auto" else f"fixed at {action.label}, until"
    return ""


def is_governed(bench):
    return bench.service == "active" or fan._fan_of(bench.machine()).setting().is_automatic


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("board", BOARDS)
def test_automatic_is_never_too_slow_and_fixed_stays_fixed(make_bench, monkeypatch, board, seed):
    monkeypatch.setattr(fan, "_QUERY_PAUSE_S", 0)
    fans, unit = BOARDS[board]
    bench, chance, celsius = make_bench(*fans, unit=unit), random.Random(f"{board} {seed}"), 30
    before = listed(bench)
    for _ in range(STEPS):
        (group, word), faults = chance.choice(COMMANDS), some_faults(chance)
        print(celsius, group, word, faults[:9])
        if unit == "masked" and word in ("quiet", "cool"):
            continue
        crashes = chance.random() < 0.15  # the service, if it is started
        for profile in SERVICE_CURVES:
            (bench.state / f"rejects-{profile}").unlink(missing_ok=True)
            if crashes:
                bench.steer(f"rejects-{profile}")
        sound, duties = not (crashes or any(faults)), bench.duties()
        try:
            said = Controls(bench.machine(FaultyMachine, faults=faults)).find(group, word).apply()
        except KeyboardInterrupt:
            said = ""
        except JettopError as error:
            said = str(error)
            assert not sound or group != "fan"
            assert group != "fan" or re.search("\nThe (fan|kernel)", said)
        else:
            promise = f"fixed at {word}%" if word.isdigit() else f"The fan follows|{LAGS}"
            assert group != "fan" or re.search(promise, said)
        now = listed(bench)
        if group != "fan":
            assert now == before
        elif not is_governed(bench):  # a failure slows no fan further than was asked
            asked = int(int(word) * 2.55) if word.isdigit() else 255
            assert all(new >= min(old, asked) for new, old in zip(bench.duties(), duties, strict=True))
        check(bench, said, celsius)
        check(bench, before := now, celsius)
        has_risen = False
        for change in (0, -1, -1, chance.randrange(20, 103) - celsius)[chance.choice((0, 3)) :]:
            celsius, has_risen = celsius + change, has_risen or change > 0
            bench.warm_to(celsius, polls=chance.randrange(1, 4))
            check(bench, said, celsius, has_risen)
            check(bench, before := listed(bench), celsius)
