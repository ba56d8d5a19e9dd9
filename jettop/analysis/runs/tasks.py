"""Which runs did the same work, and so can be ranked against each other."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from jettop.analysis.runs.schema import RunEntry
from jettop.analysis.runs.settings import levelled
from jettop.model.units import PRECISIONS

# The words of a model's name that say how its numbers are stored: resnet50_int8, llama 7B Q4_K - Medium.
_FORMATS = re.compile(
    rf"(?<![a-z0-9])({'|'.join(PRECISIONS)}|(all )?b?f(16|32)|mxfp4|[it]?q\d(_[a-z0-9]{{1,3}})+(?![a-z0-9])"
    r"( - (small|medium|large|[\d.]+ bpw))?)(?![a-z0-9])",
    re.IGNORECASE,
)
_SWEPT = re.compile(r" (\w+=|#\d).*")  # what llama-bench varied, as in `tg128 ngl=99 fa=1`


class Task(NamedTuple):
    """A piece of work, whatever the settings that it was done with."""

    name: str
    unit: str
    simulated: bool
    ops_per_item: float = 0.0


def tasks_of(runs: Sequence[RunEntry]) -> list[Task | None]:
    """Work of one name, such as `model.onnx`, is told apart by its operations, if every run has a count."""
    tasks = [_task(run) for run in runs]
    counts = levelled([_ops_per_item(run) for run in runs])
    uncounted = {task for task, count in zip(tasks, counts, strict=True) if not count}
    return [
        task._replace(ops_per_item=count) if task and task not in uncounted else task
        for task, count in zip(tasks, counts, strict=True)
    ]


def _task(run: RunEntry) -> Task | None:
    if (work := run.workload) is None:
        return None
    name, command = work.name or "", [os.path.basename(word) for word in run.command]
    if work.is_test:
        name = _SWEPT.sub("", name)
    elif command[:1] == [name]:  # --items names the work after the program, which may be an interpreter
        name = next((word for word in command if word.endswith((".py", ".sh"))), name)
    bare = re.sub(r"([-_. ])[-_. ]+", r"\1", _FORMATS.sub("", name)).strip("-_. ")
    return Task(bare or name, work.unit, bool(run.simulated))


def _ops_per_item(run: RunEntry) -> float:
    """0 where it is not exact, or not fixed: a token's grows with the context."""
    work = run.workload
    is_exact = work and work.unit == "items" and not work.at_least
    return (
        work.ops_per_s / work.items_per_s if work and is_exact and work.ops_per_s and work.items_per_s else 0
    )
