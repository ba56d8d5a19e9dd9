"""The options that make a command fail on what it has measured."""

from __future__ import annotations

from collections.abc import Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from jettop.cli.command import Command
from jettop.cli.options import LOG_FILE

if TYPE_CHECKING:
    from jettop.analysis.gate.checks import Gate


def with_options(command: Command) -> Command:
    """--fail-if and --baseline, passed on as one `gate` argument. Both are read before the command begins."""

    @wraps(command)
    def gather(*args: Any, conditions: Sequence[str], baseline: str | None, **rest: Any) -> Any:
        return command(*args, gate=_gate(conditions, baseline), **rest)

    conditions = click.option(
        "--fail-if",
        "conditions",
        metavar="CONDITION",
        multiple=True,
        help="Exit 1 if this is true, or cannot be checked: 'temp.gpu_c.max>85', "
        "or with --baseline, 'workload.items_per_s<-5%'.",
    )
    baseline = click.option(
        "--baseline",
        type=LOG_FILE,
        metavar="FILE.json",
        help="Compare with what 'summary --json' or 'run --report' wrote earlier.",
    )
    return conditions(baseline(gather))


def _gate(conditions: Sequence[str], path: str | None) -> Gate:
    import msgspec

    from jettop.analysis.gate.baseline import Baseline
    from jettop.analysis.gate.checks import Gate
    from jettop.analysis.gate.fail_if import parse_limit
    from jettop.analysis.runs.schema import RunEntry
    from jettop.runtime.documents import read_documents

    limits = [parse_limit(condition, has_baseline=path is not None) for condition in conditions]
    if path is None:
        return Gate(limits)
    runs = msgspec.convert(read_documents(path), list[RunEntry])
    return Gate(limits, Baseline("standard input" if path == "-" else path, runs))
