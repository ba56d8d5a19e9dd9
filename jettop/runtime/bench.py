"""`jettop bench`: samples the board while a child process times the GPU."""

from __future__ import annotations

import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import IO, TYPE_CHECKING

import msgspec

from jettop.analysis.analyst import Analyst
from jettop.analysis.setup import Setup
from jettop.model.errors import JettopError, NoBoardError
from jettop.model.sample import Sample
from jettop.model.units import format_duration
from jettop.runtime.run import DEFAULT_INTERVAL_S
from jettop.runtime.sampler import Sampler
from jettop.sources.opening import SourceOptions, open_board
from jettop.specs.peaks import gpu_precisions
from jettop.workloads.cublas.kernels import RECIPES
from jettop.workloads.cublas.messages import COPY, Gpu, Message, Outcome, Plan, Stopped, Untimed

if TYPE_CHECKING:
    from jettop.analysis.bench import Bench

PLAN = Plan()
# With our own path, the child finds the same jettop, and nothing in the user's folder by accident.
_CHILD = "import sys; sys.path[:] = sys.argv[1:]; from jettop.workloads.cublas.child import main; main()"
_DYING_S = 2.0  # a process that is stuck in the driver outlives even SIGKILL

OnProgress = Callable[[float], None]


def bench(options: SourceOptions, on_progress: OnProgress) -> Bench:
    """`on_progress` gets the share of the tests that is done."""
    with ExitStack() as stack:
        sampler, origin = _start_sampling(options, stack), time.monotonic()
        if sampler is None:
            blank = Analyst(options.overrides)
            blank.add(Sample(0.0, {}))
            gpu, outcomes = _time_tests(_plan_for(blank.setup), on_progress)
            timeline, notes = blank.timeline, ["This is not a Jetson, so there are no clocks or watts."]
        else:
            sampler.begin(origin)
            time.sleep(PLAN.quiet_s)
            gpu, outcomes = _time_tests(_plan_for(sampler.setup), on_progress)
            timeline, notes = sampler.end(time.monotonic()), sampler.notes
    # Not before now: NumPy would be holding the board's RAM throughout the tests.
    from jettop.analysis.bench import evaluate

    return evaluate(Analyst.of(timeline, options.overrides), origin, PLAN.quiet_s, gpu, outcomes, notes)


def _start_sampling(options: SourceOptions, stack: ExitStack) -> Sampler | None:
    """None on a machine that is no Jetson, whose GPU can still be timed."""
    try:
        source = open_board(replace(options, interval_s=DEFAULT_INTERVAL_S), work=False)
    except NoBoardError:
        if options.root:
            raise
        return None
    stack.callback(source.stop)
    sampler = stack.enter_context(closing(Sampler(source, options.overrides)))
    sampler.start()
    return sampler


def _plan_for(setup: Setup) -> Plan:
    precisions = gpu_precisions(setup.spec) if setup.spec else RECIPES
    return msgspec.structs.replace(PLAN, tests=(*precisions, COPY))


def _time_tests(plan: Plan, on_progress: OnProgress) -> tuple[Gpu, list[Outcome]]:
    """A child that ends or hangs in a test costs that test and the later ones, but not the earlier."""
    gpu, outcomes = None, list[Outcome]()
    with closing(_messages(plan)) as messages:
        for message in messages:
            if isinstance(message, Gpu):
                gpu = message
            elif not isinstance(message, Stopped):
                outcomes.append(message)
            elif gpu is None:
                raise JettopError(message.reason)
            else:
                current, *later = plan.tests[len(outcomes) :]
                outcomes.append(Untimed(current, "failed", message.reason))
                outcomes += [Untimed(test, "skipped", "an earlier test failed") for test in later]
            if len(outcomes) == len(plan.tests):
                break
            on_progress(len(outcomes) / len(plan.tests))
    assert gpu
    return gpu, outcomes


def _messages(plan: Plan) -> Generator[Message, None, None]:
    """What the child says, and then why it says no more. Closing this ends the child."""
    with tempfile.TemporaryFile() as errors:
        command, pipe = [sys.executable, "-c", _CHILD, *sys.path], subprocess.PIPE
        child = subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=errors)
        assert child.stdin
        assert child.stdout
        with child.stdin, child.stdout:
            try:
                with suppress(BrokenPipeError):
                    child.stdin.write(msgspec.json.encode(plan) + b"\n")
                while select.select([child.stdout], [], [], plan.patience_s)[0]:
                    if not (line := child.stdout.readline()):
                        yield Stopped(_why_it_ended(_wait(child), errors))
                        return
                    yield msgspec.json.decode(line, type=Message)
                yield Stopped(f"CUDA hung for {format_duration(plan.patience_s)}; 'sudo dmesg' may say why")
            finally:
                child.kill()
                _wait(child)


def _wait(child: subprocess.Popen[bytes]) -> int | None:
    with suppress(subprocess.TimeoutExpired):
        child.wait(_DYING_S)
    return child.returncode


def _why_it_ended(returncode: int | None, errors: IO[bytes]) -> str:
    if returncode == -signal.SIGKILL:
        return "the process that calls CUDA was killed, perhaps for lack of memory"
    errors.seek(0)
    last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2][:200]
    how = f"crashed ({signal.strsignal(-returncode)})" if returncode and returncode < 0 else "ended early"
    return f"the process that calls CUDA {how}" + (f": {last_words}" if last_words else "")
