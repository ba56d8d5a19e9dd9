"""Reads device files into validated `Device`s, filling in what each takes from the one it extends."""

from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import yaml

from jettop.model.errors import JettopError
from jettop.model.units import PRECISIONS, printable
from jettop.model.yaml_file import LOADER, read_yaml, validated
from jettop.specs.schema import ENGINES, Architecture, Device, Sourced

_PACKAGE = Path(__file__).resolve().parents[1]
# In the package once installed, and beside it in a checkout.
SHIPPED = _PACKAGE / "devices" if (_PACKAGE / "devices").is_dir() else _PACKAGE.parent / "devices"

_OWN = ("name", "advertised", "recognise")  # these describe one module, and so are not passed on
_CAPS = ("sm_count", "gpu_mhz", "emc_mhz", "dla_mhz")
_RATES = {f"{engine}.{precision}" for engine in ENGINES for precision in PRECISIONS}

S = TypeVar("S", bound=Sourced)
Fields = dict[str, Any]


def shipped_devices() -> list[Device]:
    return [_device(path, _shipped_fields(path)) for path in _shipped("modules").values()]


def users_device(path: Path) -> Device:
    return _device(path, _extended(path, _users_fields(path), "modules"))


@cache
def _shipped(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((SHIPPED / kind).glob("*.yaml"))}


@cache
def _shipped_fields(path: Path) -> Fields:
    return _extended(path, yaml.load(path.read_bytes(), LOADER), path.parent.name)


@cache
def _shipped_architecture(path: Path) -> Architecture:
    return _validated(Architecture, path, _shipped_fields(path))


def _named(path: Path, field: str, name: object, kind: str) -> Path:
    known = _shipped(kind)
    if isinstance(name, str) and name.lower() in known:
        return known[name.lower()]
    if isinstance(name, str) and Path(name).stem == path.stem:
        raise JettopError(f"{path}: `{field}` refers to this file itself; name one of the shipped {kind}")
    choices = "an id from 'jettop devices'" if kind == "modules" else f"one of {', '.join(known)}"
    raise JettopError(f"{path}: `{field}` cannot be {name!r}; it takes {choices}")


def _extended(path: Path, fields: Fields, kind: str) -> Fields:
    """Each field that is given replaces the inherited one whole, with its standing."""
    own = {"id": printable(path.stem.lower()), **fields}
    if "extends" not in own:
        return own
    base = _shipped_fields(_named(path, "extends", own.pop("extends"), kind))
    same = own["id"] == base["id"] or kind == "architectures"
    merged = {**{field: value for field, value in base.items() if same or field not in _OWN}, **own}
    for field in ("derived", "unverified", "sources"):
        if isinstance(added := own.get(field, []), list):
            merged[field] = [item for item in base.get(field, []) if item.split(".")[0] not in own] + added
    if "modes" in base and "modes" not in own:
        merged["modes"] = [_within(mode, own) for mode in base["modes"]]
    return merged


def _within(mode: Fields, own: Fields) -> Fields:
    """An inherited mode, less the caps that are above the file's own top."""
    tops = {cap: own[cap] for cap in ("sm_count", "gpu_mhz") if isinstance(own.get(cap), int | float)}
    return {field: value for field, value in mode.items() if field not in tops or value <= tops[field]}


def _architecture(path: Path, given: object) -> Architecture:
    if isinstance(given, dict):
        return _validated(Architecture, path, _extended(path, given, "architectures"), within="architecture.")
    return _shipped_architecture(_named(path, "architecture", given, "architectures"))


def _device(path: Path, fields: Fields) -> Device:
    if "architecture" not in fields:
        raise JettopError(f"{path} needs `architecture`, such as ampere, or `extends` with a module's id")
    architecture = _architecture(path, fields["architecture"])
    whole = {
        "power_total": architecture.power_total,
        "throttle_c": architecture.throttle_c,
        "first_l4t": architecture.first_l4t,
        **{field: value for field, value in fields.items() if field != "modes"},
        "architecture": architecture,
    }
    # Modes come last, so that a wrong figure is reported where it was written and not where it was copied.
    modes: Any = fields.get("modes", [])
    if isinstance(modes, list) and {"sm_count", "gpu_mhz"} <= fields.keys():
        caps = {cap: fields[cap] for cap in _CAPS if cap in fields}
        whole["modes"] = [{**caps, **mode} if isinstance(mode, dict) else mode for mode in modes]
    elif not isinstance(modes, list):
        whole["modes"] = modes
    return _validated(Device, path, whole)


def _validated(kind: type[S], path: Path, fields: Fields, within: str = "") -> S:
    spec = validated(path, {"name": fields["id"], **fields}, kind, within)
    for figure in (*spec.derived, *spec.unverified):
        if figure not in kind.__struct_fields__ and figure not in _RATES:
            raise JettopError(
                f"{path}: `{within}derived` or `unverified` names {figure!r}, which is no field"
            )
    return spec


def _users_fields(path: Path) -> Fields:
    fields = read_yaml(path, "a device file")
    if not isinstance(fields, dict):
        raise JettopError(f"{path} is no device file: it needs fields such as `architecture: ampere`")
    return fields
