"""The options that make a command fail on what it has measured."""

from collections.abc import Sequence
from functools import wraps
from typing import Any

import click

from jettop.cli.options import Command


def with_options(command: Command) -> Command:
    """--fail-if, passed on as one `gate` argument."""

    @wraps(command)
    def gather(*args: Any, conditions: Sequence[str], **rest: Any) -> Any:
        from jettop.analysis.fail_if import Gate, parse_limit

        return command(*args, gate=Gate([parse_limit(condition) for condition in conditions]), **rest)

    return click.option(
        "--fail-if",
        "conditions",
        metavar="CONDITION",
        multiple=True,
        help="Exit 1 if this is true, or cannot be checked: 'temp.gpu_c.max>85', 'events.throttling>0'.",
    )(gather)
