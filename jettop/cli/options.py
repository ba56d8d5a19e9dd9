"""Options that mean the same wherever they apply."""

import io
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jettop.model import units
from jettop.model.errors import MisuseError
from jettop.ui import THEMES

if TYPE_CHECKING:
    from jettop.cli.config import Config

Command = Callable[..., Any]


class Quantity(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """A number with a unit, read by one of the parsers in `model.units`."""

    def __init__(self, name: str, parse: Callable[[str], float]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: str | float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except MisuseError as error:
            self.fail(str(error), param, ctx)


DURATION = Quantity("time", units.parse_duration)
COUNT = Quantity("number", units.parse_count)
LOG_FILE = click.Path(allow_dash=True, readable=False)
NEW_FILE = click.Path(path_type=Path, readable=False, allow_dash=True)
_FILE = click.Path(dir_okay=False, path_type=Path)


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


def repeatable(*names: str) -> Callable[[click.Command], click.Command]:
    """Lets these options of a command be given once for each of its runs. See `in_turn`."""

    def decorate(command: click.Command) -> click.Command:
        for option in command.params:
            option.multiple |= option.name in names
        return command

    return decorate


def in_turn(given: dict[str, tuple[Any, ...]], count: int) -> Iterator[dict[str, Any]]:
    """The options of each run. One that is given once holds for all."""
    for option in click.get_current_context().command.params:
        if (times := len(given.get(option.name or "", ()))) not in (0, 1, count):
            runs = units.counted(count, "run")
            raise click.UsageError(
                f"{option.opts[-1]} is given {times} times for {runs}; give it once, or once for each in turn"
            )
    for place in range(count):
        yield {name: values[place % len(values)] if values else None for name, values in given.items()}


def complete_device(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from jettop.specs.catalogue import all_devices

    return [device.id for device in all_devices() if device.id.startswith(typed)]


def _refuse_a_capture(_context: click.Context, _parameter: click.Parameter, root: Path | None) -> Path | None:
    if root and root.is_file():
        raise MisuseError(
            f"{root} is a file, and --root takes a folder here: a capture holds one moment, not a series.\n"
            "'jettop snapshot --root' shows a capture."
        )
    return root


def _one_host(_context: click.Context, _parameter: click.Parameter, name: str | None) -> str | None:
    if name is None:
        return None
    first, *others = config().hosts([name])
    if others:
        raise MisuseError(f"--ssh reads one board, and the group {name} has {len(others) + 1}; name one")
    return first


live_root = click.option(
    "--root",
    type=click.Path(path_type=Path),
    metavar="DIR",
    callback=_refuse_a_capture,
    help="Read /sys, /proc, /etc and /var/lib under DIR.",
)
root = click.option(
    "--root",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Read /sys, /proc, /etc and /var/lib under DIR, or from a capture file.",
)
ssh = click.option(
    "--ssh", "host", metavar="HOST", callback=_one_host, help="Read a remote board, through ssh."
)
sudo = click.option(
    "--sudo", is_flag=True, help="Over ssh, add root-only readings, if sudo needs no password."
)
server = click.option(
    "--server",
    "servers",
    metavar="URL",
    multiple=True,
    help="Read this llama-server, Ollama or vLLM, and not those that jettop finds. 'none' reads no server.",
)
_interval = partial(click.option, "--interval", "interval_s", type=Quantity("time", units.parse_interval))
interval = _interval(help="Time between samples, such as 100ms or 2s.  [default: 1s]")
log_interval = _interval(help="Time between the lines of a log that has no timestamps.  [default: 1s]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
device = click.option(
    "--device",
    metavar="ID|FILE.yaml",
    shell_complete=complete_device,
    help="The module: an id from 'jettop devices', or your own file.",
)
mode = click.option("--mode", metavar="NAME", help="The power mode, such as MAXN or 15W.")
precision = click.option(
    "--precision",
    type=click.Choice(units.PRECISIONS, case_sensitive=False),
    metavar="NAME",
    help=f"One of {', '.join(units.PRECISIONS)}.",
)
sparse = click.option("--sparse", is_flag=True, help="Use the 2:4 sparse peak.")


idle_w = click.option(
    "--idle-w",
    type=Quantity("watts", units.parse_watts),
    help="The board's idle power, to add the energy above it.",
)


def phases(command: Command) -> Command:
    marks = click.option("--marks", type=_FILE, metavar="FILE.csv", help="Phases, as rows of name,start,end.")
    lines = click.option(
        "--mark-lines",
        metavar="REGEX",
        help="A line of the log that matches begins the phase that its group names.",
    )
    return marks(lines(command))


def overrides(command: Command) -> Command:
    return device(mode(precision(sparse(command))))


def as_source(command: Command) -> Command:
    """Passes on whichever of the options above a command has as one argument, `source`."""

    @wraps(command)
    def gather(*args: Any, **given: Any) -> Any:
        from jettop.sources.opening import SourceOptions
        from jettop.specs.overrides import choose

        def taken(*names: str) -> dict[str, Any]:
            return {name: given.pop(name) for name in names if name in given}

        chosen = choose(**taken("device", "mode", "precision", "sparse"), usual_precision=config().precision)
        where = taken("root", "host", "sudo", "servers", "interval_s", "mark_lines")
        source = SourceOptions(**where, usual_interval_s=config().interval_s, overrides=chosen)
        return command(*args, source=source, **given)

    return gather


def appearance(command: Command) -> Command:
    """--theme and --ascii, passed on as one `appearance` argument."""

    @wraps(command)
    def gather(*args: Any, theme: str | None, ascii_only: bool, **rest: Any) -> Any:
        from jettop.ui.launch import Appearance

        chosen = Appearance(theme, ascii_only or config().ascii, config().theme)
        return command(*args, appearance=chosen, **rest)

    theme = click.option("--theme", type=click.Choice(THEMES), help="Colours; ansi uses the terminal's own.")
    ascii_only = click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII characters only.")
    return theme(ascii_only(gather))


def operation_count(command: Command) -> Command:
    given = click.option(
        "--ops-per-item",
        type=COUNT,
        metavar="N",
        help="Operations in one item, such as 8.18G. A multiply-add is two.",
    )
    counted = click.option(
        "--onnx", type=_FILE, metavar="MODEL", help="Count the operations in one item from this model."
    )
    shapes = click.option(
        "--shapes",
        metavar="SHAPES",
        help="Input sizes that the --onnx model leaves open, such as image:1x3x480x640,mask:1x128.",
    )
    return given(counted(shapes(command)))


@cache  # many runs may share one model
def count_ops(ops_per_item: float | None, onnx: Path | None, shapes: str | None) -> float | None:
    """The operations in an item, from the options of `operation_count`."""
    if onnx and ops_per_item:
        raise click.UsageError("--ops-per-item and --onnx both give the operations; use one")
    if shapes is not None and not onnx:
        raise click.UsageError("--shapes gives the sizes of a model's inputs, so it needs --onnx")
    if not onnx:
        return ops_per_item
    from jettop.workloads import onnx_model

    return onnx_model.count_ops(onnx, None if shapes is None else onnx_model.parse_shapes(shapes))


def ops_per_item(command: Command) -> Command:
    """The options of `operation_count`, passed on as one `ops_per_item` argument."""

    @wraps(command)
    def gather(
        *args: Any, ops_per_item: float | None, onnx: Path | None, shapes: str | None, **rest: Any
    ) -> Any:
        # The probe has the shapes of each call.
        if onnx and rest.get("count") and shapes is None and not ops_per_item:
            onnx.open("rb").close()  # since the probe could only go without it
            return command(*args, ops_per_item=None, engine_model=onnx, **rest)
        return command(*args, ops_per_item=count_ops(ops_per_item, onnx, shapes), **rest)

    return operation_count(gather)


workload = click.option(
    "--workload",
    type=_FILE,
    metavar="OUTPUT",
    help="What trtexec or llama-bench printed while the log was taken.",
)


def benchmark(command: Command) -> Command:
    """--workload and the operation count, passed on as one `benchmark` argument, which may be None."""

    @wraps(command)
    def gather(*args: Any, workload: Path | None, ops_per_item: float | None, **rest: Any) -> Any:
        if workload is None:
            if ops_per_item:
                raise click.UsageError("an operation count needs --workload, to give the items per second")
            return command(*args, benchmark=None, **rest)
        from jettop.workloads.benchmarks.output import read_benchmark

        return command(*args, benchmark=read_benchmark(workload, ops_per_item), **rest)

    return workload(ops_per_item(gather))
