"""Options that mean the same wherever they apply."""

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from jettop.cli.command import Command, config
from jettop.model import units
from jettop.model.errors import MisuseError
from jettop.ui import THEMES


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
INPUT_FILE = click.Path(dir_okay=False, path_type=Path)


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
    marks = click.option(
        "--marks", type=INPUT_FILE, metavar="FILE.csv", help="Phases, as rows of name,start,end."
    )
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
