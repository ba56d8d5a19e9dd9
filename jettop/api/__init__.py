"""What programs import. Each function loads only what it needs, so that a program pays for no more."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from jettop.model.errors import JettopError, MisuseError
from jettop.model.units import MAX_INTERVAL_S, MIN_INTERVAL_S, parse_count
from jettop.sources.opening import DEFAULT_INTERVAL_S, SourceOptions, open_log
from jettop.specs.overrides import choose

if TYPE_CHECKING:
    from jettop.runtime.live import Samples
    from jettop.runtime.logs import Log
    from jettop.runtime.workload import MeteredWorkload

__all__ = ["JettopError", "read", "samples", "workload"]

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

    _check_interval(interval)
    overrides = choose(device, mode, precision, sparse)
    return Samples(
        SourceOptions(
            _path(root), servers=(server,) if server else (), interval_s=interval, overrides=overrides
        )
    )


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


def _path(root: PathLike | None) -> Path | None:
    return None if root is None else Path(root)


def _check_interval(interval: object) -> None:
    if not (isinstance(interval, Real) and MIN_INTERVAL_S <= float(interval) <= MAX_INTERVAL_S):
        raise MisuseError(
            f"interval is a number, in seconds, from {MIN_INTERVAL_S} to {MAX_INTERVAL_S:g}, not {interval!r}"
        )
