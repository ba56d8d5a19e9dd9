"""The module, mode and precision that the user names in place of those that are detected."""

import os
from dataclasses import dataclass

from jettop.model.errors import MisuseError
from jettop.model.units import PRECISIONS
from jettop.specs.catalogue import find_device, find_mode
from jettop.specs.schema import Device


@dataclass(frozen=True)
class Overrides:
    """What `--device`, `--mode`, `--precision` and `--sparse` say. None leaves it to the data."""

    device: Device | None = None
    mode: str | None = None
    precision: str | None = None
    sparse: bool | None = None
    usual_precision: str | None = None  # for when neither `precision` nor a workload names one


def choose(
    device: str | os.PathLike[str] | None = None,
    mode: str | None = None,
    precision: str | None = None,
    sparse: bool = False,
    usual_precision: str | None = None,
) -> Overrides:
    """From the words that users type."""
    if precision is not None and str(precision).lower() not in PRECISIONS:
        raise MisuseError(f"there is no precision {precision!r}; choose from {', '.join(PRECISIONS)}")
    if mode is not None and not (isinstance(mode, str) and mode.strip()):
        raise MisuseError(f"a power mode is a name, such as MAXN or 15W, not {mode!r}")
    chosen = None if device is None else find_device(os.fspath(device))
    if chosen and mode:
        find_mode(chosen, mode)  # a wrong name fails now, before any reading
    return Overrides(chosen, mode, precision and precision.lower(), sparse or None, usual_precision)
