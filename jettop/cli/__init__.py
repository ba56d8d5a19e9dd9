"""The `jettop` command. Its subcommands are thin, and are imported only when one is called."""

import atexit
import gc
import io
import os
import sys
from functools import wraps
from importlib import import_module
from typing import Any

import click
from click.core import ParameterSource

from jettop import __version__
from jettop.cli import options
from jettop.cli.command import Command, Strict, examples
from jettop.cli.progress import say
from jettop.model.errors import JettopError, MisuseError, is_lack_of_memory
from jettop.outputs.ascii import SPELL_IN_ASCII

# Each command's module, and its line in the help.
COMMANDS = {
    "replay": ("dashboards", "Dashboard of a tegrastats log or a recording"),
    "demo": ("demo", "Dashboard of a simulated board"),
    "ssh": ("dashboards", "Dashboard of a remote board, or a table of several"),
    "snapshot": ("live", "Print one sample"),
    "record": ("live", "Record to a file, without a screen"),
    "run": ("run", "Run a command, and report its energy and FLOPS"),
    "probe": ("run", "Print what to put on PYTHONPATH to count a program's models"),
    "bench": ("bench", "Measure this GPU's speed against its peaks"),
    "summary": ("summary", "What a run did, or a table that compares several"),
    "export": ("export", "Turn a log into CSV or JSON Lines"),
    "serve": ("live", "Serve Prometheus metrics"),
    "devices": ("specs", "List the modules that jettop knows"),
    "peak": ("specs", "A module's peak rates, and how they are computed"),
    "formats": ("specs", "Number formats, and how fast each runs"),
    "roofline": ("specs", "Place a kernel's result on the roofline"),
    "doctor": ("live", "Check which readings work, and how to get the rest"),
    "set": ("set", "Change the power mode, clocks or fan, or drop caches"),
}


class LazyGroup(Strict, click.Group):
    """The commands, each imported only when it is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            import_module(f"jettop.cli.{COMMANDS[cmd_name][0]}"), f"{cmd_name}_command"
        )
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}.{_suggestion(args[0])}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has what it wanted. Python flushes again at exit, which must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        return status

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


def _suggestion(word: str) -> str:
    from difflib import get_close_matches
    from shlex import quote

    if os.path.isfile(word):
        return f" To open that file: jettop replay {quote(word)}"
    return "".join(f" Did you mean {name!r}?" for name in get_close_matches(word.lower(), COMMANDS, n=1))


def _without_a_command(dashboard: Command) -> Command:
    """click calls a group's function before any subcommand too, but ours is a command in itself."""

    @wraps(dashboard)
    def run(**given: Any) -> None:
        context = click.get_current_context()
        if context.invoked_subcommand != "run":  # whose child must not inherit it
            # We use no BLAS, whose threads would spin on every core once NumPy is imported.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if context.invoked_subcommand is None:
            dashboard(**given)
        elif any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in given):
            raise click.UsageError(
                f"options follow the command's name: jettop {context.invoked_subcommand} …"
            )

    return run


@click.group(
    "jettop",
    cls=LazyGroup,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=examples(
        "jettop                            this board",
        "ssh -n robot tegrastats | jettop  a stream from anywhere",
        "jettop replay run.log             a saved log",
        "jettop demo llm                   no board needed",
    ),
)
@click.version_option(__version__, "-V", "--version", prog_name="jettop")
@_without_a_command
@options.root
@options.server
@options.interval
@options.overrides
@options.appearance
@options.as_source
def jettop(**given: Any) -> None:
    """Watch an NVIDIA Jetson: how much of the GPU you get, and why not more.

    With no command, shows the dashboard of this board, or of tegrastats output piped in.
    Your own defaults and groups of hosts go in ~/.config/jettop/config.yaml.
    """
    from jettop.cli.dashboards import watch_here

    watch_here(**given)


def main() -> None:
    if "SUDO_UID" in os.environ:  # the install may be in the user's home, where root must leave nothing
        sys.dont_write_bytecode = True
    gc.set_threshold(30_000)  # at the default of 700, collecting takes a tenth of start-up
    atexit.register(gc.freeze)  # spares the last collection, which only delays the exit
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELL_IN_ASCII)
    try:
        status = jettop(prog_name="jettop", standalone_mode=False)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "jettop"
        status = _fail(f"{error.format_message()}\nSee '{command} --help'.", 2)
    except click.ClickException as error:
        status = _fail(error.format_message(), 1)
    except JettopError as error:
        status = _fail(str(error), 2 if isinstance(error, MisuseError) else 1)
    except click.Abort:
        status = 130
    except OSError as error:
        status = _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except Exception as error:
        if not is_lack_of_memory(error):
            raise
        error.__traceback__ = None  # its frames hold the memory
        status = _fail("ran out of memory", 1)
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    for line in f"jettop: {message}".splitlines():
        say(line)
    return status
