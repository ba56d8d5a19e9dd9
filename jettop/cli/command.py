"""What every command has: a strict reading of its words, the user's defaults, and examples in its help."""

import io
import sys
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from jettop.cli.config import Config

Command = Callable[..., Any]


class Strict(click.Command):
    """Refuses what would be dropped in silence: a second value of an option, or an empty one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if times > 1 and takes_one and not ctx.resilient_parsing:
                raise click.UsageError(f"{option.opts[-1]} takes one value, and is given {times} times", ctx)
            value = values.get(option.name or "")
            is_empty = isinstance(option, click.Option) and "" in (
                value if isinstance(value, list) else [value]
            )
            if is_empty and not ctx.resilient_parsing:
                raise click.UsageError(f"{option.opts[-1]} is empty; is a shell variable not set?", ctx)
        return super().parse_args(ctx, args)


class Subcommand(Strict):
    """Takes the user's defaults once its words are read, so that a wrong file does not stop --help."""

    def invoke(self, ctx: click.Context) -> Any:
        if config().ascii:
            for stream in (sys.stdout, sys.stderr):
                if isinstance(stream, io.TextIOWrapper):
                    stream.reconfigure(encoding="ascii", errors=stream.errors)
        return super().invoke(ctx)


def config() -> "Config":
    """What config.yaml says, read once for a command."""
    from jettop.cli.config import load

    context = click.get_current_context()
    context.obj = found = context.obj or load()
    return found


def examples(*lines: str) -> str:
    """An epilog for --help that click leaves unwrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def command_with_examples(*lines: str, **settings: Any) -> Callable[[Command], click.Command]:
    """Makes the function `NAME_command` the command NAME, with these examples at the end of its help."""

    def decorate(function: Command) -> click.Command:
        name = function.__name__.removesuffix("_command")
        return click.command(name, Subcommand, epilog=examples(*lines), context_settings=settings)(function)

    return decorate
