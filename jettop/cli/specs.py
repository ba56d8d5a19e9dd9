"""The commands about modules and their peaks: `devices`, `peak`, `formats` and `roofline`."""

import re
from contextlib import closing
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from jettop.cli import options
from jettop.cli.command import Command, command_with_examples, config
from jettop.cli.progress import note
from jettop.model.errors import JettopError, MisuseError, NoBoardError
from jettop.outputs.json_text import print_json
from jettop.outputs.specs import objects
from jettop.specs import roofline
from jettop.specs.catalogue import all_devices, find_device, find_mode, mode_named
from jettop.specs.peaks import OperatingPoint, default_precision, operating_point

_NAME_ONE = "this machine is not a Jetson, so name a module with --device; 'jettop devices' lists them"
_SIZE = r"[1-9][0-9]{0,11}"
_SHAPES = {
    "fft": (rf"{_SIZE}(x{_SIZE}){{0,2}}", "1024, 256x256 or 64x64x64"),
    "gemm": (rf"{_SIZE}(x{_SIZE}){{2}}", "4096x4096x1024"),
}


def _parse_clock(text: str) -> float:
    number = text.lower().removesuffix("mhz")
    if not number.strip().replace(".", "", 1).isdecimal() or not 10 <= float(number) <= 100_000:
        raise MisuseError(f"{text!r} is not a clock from 10 to 100000 MHz; write it like 939")
    return float(number)


_named = click.argument("named", metavar="[DEVICE]", required=False, shell_complete=options.complete_device)
_clock = click.option(
    "--clock",
    type=options.Quantity("clock", _parse_clock),
    metavar="MHZ",
    help="The GPU clock, in place of the mode's cap.",
)


def _takes_point(*, required: bool = True) -> Command:
    """DEVICE or --device, with --mode, --clock, --root and --ssh, passed on as one `point` argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gather(
            named: str | None,
            device: str | None,
            mode: str | None,
            clock: float | None,
            root: Path | None,
            host: str | None,
            **rest: Any,
        ) -> Any:
            if named is not None and device is not None:
                raise click.UsageError("name the device once: as DEVICE or with --device")
            if (name := device if named is None else named) is not None:
                if root is not None or host is not None:
                    option = "--root" if host is None else "--ssh"
                    raise click.UsageError(f"{option} and the device {name} both say which module; give one")
                spec = find_device(name)
                chosen = None if mode is None else find_mode(spec, mode)
                return command(point=operating_point(spec, chosen, gpu_mhz=clock), **rest)
            try:
                point = _of_board(root, host, mode, clock)
            except NoBoardError:
                if root or host:
                    raise
                if required or mode or clock:
                    raise NoBoardError(_NAME_ONE) from None
                point = None
            return command(point=point, **rest)

        return _named(options.device(options.mode(_clock(options.root(options.ssh(gather))))))

    return decorate


def _of_board(root: Path | None, host: str | None, mode: str | None, clock: float | None) -> OperatingPoint:
    """The board in its present power mode, at that mode's caps."""
    from jettop.analysis.analyst import Analyst
    from jettop.analysis.gauge import mode_limits
    from jettop.sources.opening import SourceOptions, open_board
    from jettop.specs.overrides import Overrides

    analyst = Analyst(Overrides(mode=mode))
    with closing(iter(open_board(SourceOptions(root, host), work=False))) as samples:
        readings = analyst.add(next(samples)).readings
    setup = analyst.setup
    if setup.device is None:
        raise JettopError("this board is no module that jettop knows; give --device an id or your own file")
    if not setup.identity.certain:
        note(f"{setup.device.name} is a guess; --device names another module")
    sm_count, cap_mhz = mode_limits(readings, setup)
    in_force = mode_named(setup.device, setup.mode_name or "")
    point = operating_point(setup.device, in_force, gpu_mhz=clock or float(cap_mhz), sm_count=float(sm_count))
    return replace(point, certain=setup.device_certain)


@command_with_examples("jettop devices", "jettop devices --json | jq -r '.[].id'")
@options.as_json
def devices_command(as_json: bool) -> None:
    """List the modules that jettop knows, with your own from ~/.config/jettop/devices."""
    if as_json:
        print_json([objects.device(device) for device in all_devices()])
    else:
        from jettop.outputs.specs.pages import show_devices

        show_devices(all_devices())


@command_with_examples(
    "jettop peak                            this board, in its power mode",
    "jettop peak agx-orin-64gb --mode 30W",
    "jettop peak agx-orin-32gb --clock 939 --explain",
    "jettop peak my-gpu.yaml",
)
@_takes_point()
@click.option("--explain", is_flag=True, help="Show each multiplication, and the sources.")
@options.as_json
def peak_command(point: OperatingPoint, explain: bool, as_json: bool) -> None:
    """A module's peak rates by engine and precision, and how NVIDIA's headline is made up."""
    if explain and as_json:
        raise click.UsageError("--explain adds to the text, so it cannot go with --json")
    if as_json:
        print_json(objects.peak(point))
    else:
        from jettop.outputs.specs.pages import show_peak

        show_peak(point, explain)


@command_with_examples("jettop formats", "jettop formats thor-t5000 --mode 120W")
@_takes_point(required=False)
@options.as_json
def formats_command(point: OperatingPoint | None, as_json: bool) -> None:
    """Number formats: their bits, range and digits, and which units run each and how fast."""
    if as_json:
        print_json(objects.formats(point))
    else:
        from jettop.outputs.specs.pages import show_formats

        show_formats(point)


def _shape(_context: click.Context, parameter: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    pattern, example = _SHAPES[str(parameter.name)]
    plain = text.lower().replace("×", "x")
    if not re.fullmatch(pattern, plain):
        raise click.BadParameter(f"{text!r} is not a shape; write it like {example}")
    return [int(size) for size in plain.split("x")]


@command_with_examples(
    "jettop roofline --device tk1 --fft 256x256 --count 720 --time 125ms",
    "jettop roofline --device agx-orin-64gb --gemm 4096x4096x4096 --time 4.1ms",
    "jettop roofline --ops 8.18G --bytes 60M --precision int8 --time 1.9ms",
)
@_takes_point()
@click.option("--time", "time_s", type=options.DURATION, required=True, help="How long all the runs took.")
@click.option("--fft", metavar="N[xN[xN]]", callback=_shape, help="A complex FFT; FP32 by default.")
@click.option("--gemm", metavar="MxNxK", callback=_shape, help="A matrix product; FP16 by default.")
@click.option("--ops", type=options.COUNT, help="Any kernel's operations, such as 8.18G; needs --bytes.")
@click.option("--bytes", "moved", type=options.COUNT, help="The bytes that it reads and writes.")
@click.option("--count", type=click.IntRange(min=1), default=1, metavar="N", help="How many runs were timed.")
@options.precision
@options.sparse
@options.as_json
def roofline_command(
    point: OperatingPoint,
    time_s: float,
    fft: list[int] | None,
    gemm: list[int] | None,
    ops: float | None,
    moved: float | None,
    count: int,
    precision: str | None,
    sparse: bool,
    as_json: bool,
) -> None:
    """Place a timed kernel on the roofline: its share of the peak, and which roof holds it back."""

    precision = precision or ("fp32" if fft else default_precision(point.device, config().precision))
    if fft and not (gemm or ops or moved):
        kernel = roofline.fft(fft, precision)
    elif gemm and not (fft or ops or moved):
        kernel = roofline.gemm(gemm, precision)
    elif ops and moved and not (fft or gemm):
        kernel = roofline.counted(ops, moved, precision)
    else:
        raise click.UsageError("describe one kernel: with --fft, with --gemm, or with --ops and --bytes")
    result = roofline.place(point, kernel.times(count), time_s, sparse)
    if as_json:
        print_json(objects.roofline(result))
    else:
        from jettop.outputs.specs.roofline import show_roofline

        show_roofline(result)
