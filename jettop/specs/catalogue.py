"""The modules that jettop knows, shipped and the user's own, and how to find one by a typed name."""

import re
from functools import cache
from math import inf
from pathlib import Path

from jettop.model.errors import JettopError, MisuseError
from jettop.model.units import joined
from jettop.specs.schema import Device, Mode

_SUFFIXES = (".yaml", ".yml")


def config_folder() -> Path:
    from platformdirs import user_config_path

    return user_config_path("jettop")


def users_folder() -> Path:
    return config_folder() / "devices"


def all_devices() -> tuple[Device, ...]:
    """The user's own, then the shipped ones from the oldest and smallest. A user's id hides a shipped one."""
    return _catalogue(users_folder())


@cache
def _catalogue(folder: Path) -> tuple[Device, ...]:
    from jettop.specs.loader import users_device

    own: dict[str, Device] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix in _SUFFIXES and path.is_file():
            device = users_device(path)
            if own.setdefault(device.id, device) is not device:
                raise JettopError(f"{path}: another file in its folder has the `id` {device.id}; rename one")
    return (*own.values(), *(device for device in shipped() if device.id not in own))


@cache
def shipped() -> tuple[Device, ...]:
    from jettop.specs.loader import shipped_devices

    def size(device: Device) -> tuple[object, ...]:
        marks = device.recognise
        return device.architecture.capability, marks.cpu_cores or inf, (marks.ram_mib or (0, 0))[1], device.id

    return tuple(sorted(shipped_devices(), key=size))


def find_device(id_or_path: str) -> Device:
    """By id or name, whatever the case and spacing, or from a file."""
    if id_or_path.lower().endswith(_SUFFIXES) or "/" in id_or_path:
        from jettop.specs.loader import users_device

        return users_device(Path(id_or_path))
    wanted = _plain(id_or_path).removeprefix("nvidia").removeprefix("jetson")
    for device in all_devices():
        if {wanted, _plain(id_or_path)} & {_plain(device.id), _plain(device.name)} - {""}:
            return device
    nearest = _nearest(wanted)
    remedy = f"did you mean {joined(nearest, 'or')}?" if nearest else "'jettop devices' lists them"
    raise MisuseError(f"no device is called {id_or_path!r}; {remedy}")


def find_mode(device: Device, name: str) -> Mode:
    """By name or nvpmodel's number. `30w` finds MODE_30W, or else the first such as MODE_30W_6CORE."""
    if mode := mode_named(device, name):
        return mode
    if not device.modes:
        raise MisuseError(f"{device.name} has no known power modes; leave out --mode")
    names = ", ".join(mode.name for mode in device.modes)
    variants = [d.id for d in all_devices() if d.id.startswith(device.id) and mode_named(d, name)]
    hint = f"\n{variants[0]} has that mode" if variants else ""
    raise MisuseError(f"{device.name} has no mode {name!r}; it has {names}{hint}")


def mode_named(device: Device, name: str) -> Mode | None:
    wanted = _plain(name).removeprefix("mode")
    names = [(_plain(mode.name).removeprefix("mode"), mode) for mode in device.modes]
    exact = (mode for plain, mode in names if plain == wanted or (name.isdigit() and name == str(mode.id)))
    loose = (mode for plain, mode in names if re.sub(r"(?<=w)(\dcore|all)$", "", plain) == wanted)
    return next(exact, None) or next(loose, None)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _nearest(wanted: str) -> list[str]:
    from difflib import get_close_matches

    ids = {_plain(device.id): device.id for device in all_devices()}
    holding = [plain for plain in ids if wanted and wanted in plain]
    return [ids[plain] for plain in holding or get_close_matches(wanted, ids)]
