"""The user's defaults and groups of hosts, from config.yaml. jettop only ever reads that file."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from jettop.model.errors import JettopError, MisuseError
from jettop.model.units import PRECISIONS, parse_interval
from jettop.specs.catalogue import config_folder
from jettop.ui import THEMES


class Config(msgspec.Struct, frozen=True):
    """The contents of config.yaml."""

    theme: str | None = None
    ascii: bool = False
    interval: str | int | float | None = None
    precision: str | None = None
    groups: dict[str, list[str]] = {}

    @property
    def interval_s(self) -> float | None:
        return None if self.interval is None else parse_interval(str(self.interval))

    def hosts(self, names: Iterable[str]) -> list[str]:
        """With each group's hosts in its place. Within itself, a group's name is that of a host."""
        hosts, opened = list[str](), set[str]()
        within: dict[str | None, Iterator[str]] = {None: iter(names)}  # what each open group has left
        while within:
            if (name := next(next(reversed(within.values())), None)) is None:
                within.popitem()
            elif name not in self.groups or name in within:
                hosts.append(name)
            elif name not in opened:
                opened.add(name)
                within[name] = iter(self.groups[name])
        return list(dict.fromkeys(hosts))


def load() -> Config:
    path = config_folder() / "config.yaml"
    return _read(path) if os.path.isfile(path) else Config()


def _read(path: Path) -> Config:
    from jettop.model.yaml_file import read_yaml, validated

    fields, known = read_yaml(path, "a config file"), ", ".join(Config.__struct_fields__)
    if not isinstance(fields, dict | None):
        raise JettopError(f"{path} needs lines such as `theme: light`; its fields are {known}")
    fields = {name: value for name, value in (fields or {}).items() if value is not None}
    if unknown := [name for name in fields if name not in Config.__struct_fields__]:
        raise JettopError(f"{path}: there is no field `{unknown[0]}`; the fields are {known}")
    for name, choices in (("theme", THEMES), ("precision", PRECISIONS)):
        if name in fields:
            fields[name] = str(fields[name]).lower()
            if fields[name] not in choices:
                raise JettopError(f"{path}: `{name}` takes {', '.join(choices)}, not {fields[name]!r}")
    groups = fields.get("groups")
    for name, hosts in groups.items() if isinstance(groups, dict) else ():
        if not (hosts and isinstance(hosts, list) and all(isinstance(host, str) for host in hosts)):
            raise JettopError(f"{path}: the group `{name}` needs a list of names, such as [orin1, '42']")
    config = validated(path, fields, Config)
    try:
        _ = config.interval_s
    except MisuseError as error:
        raise JettopError(f"{path}: `interval`: {error}") from None
    return config
