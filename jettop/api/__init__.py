"""What programs import. Each function loads only what it needs, so that a program pays for no more."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from jettop.model.errors import JettopError, MisuseError
from jettop.model.units import MAX_INTERVAL_S, MIN_INTERVAL_S, parse_count
from jettop.sources.opening import DEFAULT_INTERVAL_S, SourceOptions, open_log
from jettop.specs.overrides import Overrides, choose

if TYPE_CHECKING:
    from jettop.runtime.live import Samples
    from jettop.runtime.logs import Log
    from jettop.runtime.monitor import Monitor
    from jettop.runtime.workload import MeteredWorkload

__all__ = ["JettopError", "monitor", "read", "samples", "workload"]

PathLike = str | os.PathLike[str]


def samples(
    interval: float = DEFAULT_INTERVAL_S,
    *,
    root: PathLike | None = None,
    server: str | None = None,
    device: PathLike | None = None,
    mode: str | None = None,
    precision: str | None = None,
    sparse: bool = False,
) -> Samples:
    """A sample of this board every `interval` seconds, until the loop is left.

        for sample in jettop.samples(interval=0.5):      # or: async for
            print(sample.get("gpu.load_pct"))

    The other arguments mean what the command's options do. The loop raises JettopError if it finds no board.
    """
    from jettop.runtime.live import Samples

    return Samples(_live(interval, root, server, choose(device, mode, precision, sparse)))


def monitor(
    interval: float = DEFAULT_INTERVAL_S,
    *,
    ssh: str | None = None,
    sudo: bool = False,
    demo: str | None = None,
    root: PathLike | None = None,
    server: str | None = None,
    device: PathLike | None = None,
    mode: str | None = None,
    precision: str | None = None,
    sparse: bool = False,
) -> Monitor:
    """Samples a board in the background, for a loop that must not wait. Use it in a `with`, or `close()` it.

        with jettop.monitor() as board:
            for frame in camera:
                infer(frame)
                print(board.latest.get("gpu.load_pct"))
        print(board.summary()["energy_j"])

    `demo` names a simulated board, such as "vision". The other arguments mean what the command's options do.
    """
    from jettop.runtime.monitor import Monitor

    _check_text(ssh=ssh, demo=demo)
    if demo is not None and (ssh is not None or root is not None or sudo or server not in (None, "none")):
        raise MisuseError("demo is a simulated board, so it cannot go with ssh, sudo, root or server")
    options = _live(interval, root, server, choose(device, mode, precision, sparse))
    return Monitor(replace(options, host=ssh, sudo=sudo, demo=demo))


def read(
    path: PathLike | Iterable[PathLike],
    *,
    interval: float | None = None,
    device: PathLike | None = None,
    mode: str | None = None,
    precision: str | None = None,
    sparse: bool = False,
) -> Log:
    """Read a tegrastats log, a recording or jtop's CSV. `pandas.DataFrame(read(path).columns)` is its table.

    For a recorder's numbered files, `path` is a list of them, or the name that the recorder was given.
    `interval` is the period in seconds of a log without timestamps. The rest override what is detected.
    """
    from jettop.runtime.logs import load

    if interval is not None:
        _check_interval(interval)
    overrides = choose(device, mode, precision, sparse)
    paths = [path] if isinstance(path, str | bytes | os.PathLike) else path
    return load(open_log(SourceOptions(file=tuple(map(os.fsdecode, paths)), interval_s=interval)), overrides)


def workload(
    name: str,
    ops_per_item: float | str | None = None,
    precision: str | None = None,
    *,
    engine: str = "gpu",
    root: PathLike | None = None,
) -> MeteredWorkload:
    """Starts reporting; use it in a `with`, or `close()` it. A multiply-add is two operations.

    Nothing here raises into your program: a wrong argument is left out, with a warning.
    `root` is where to find the board's /sys, as for `--root`.
    """
    from jettop.probe.reporter import checked
    from jettop.runtime.workload import BoardEnergy, MeteredWorkload

    with suppress(MisuseError):
        ops_per_item = parse_count(ops_per_item) if isinstance(ops_per_item, str) else ops_per_item
    return MeteredWorkload(BoardEnergy(root), name, *checked(ops_per_item, precision, engine))


def _live(interval: float, root: PathLike | None, server: str | None, overrides: Overrides) -> SourceOptions:
    _check_interval(interval)
    _check_text(server=server)
    place, servers = None if root is None else Path(root), () if server is None else (server,)
    return SourceOptions(place, servers=servers, interval_s=interval, overrides=overrides)


def _check_text(**given: object) -> None:
    for name, text in given.items():
        if text is not None and not (isinstance(text, str) and text):
            raise MisuseError(f"{name} takes one name, as a string, not {text!r}")


def _check_interval(interval: object) -> None:
    if not (isinstance(interval, Real) and MIN_INTERVAL_S <= float(interval) <= MAX_INTERVAL_S):
        raise MisuseError(
            f"interval is a number, in seconds, from {MIN_INTERVAL_S} to {MAX_INTERVAL_S:g}, not {interval!r}"
        )
