"""Reads a YAML file that a person wrote, and says what is wrong with it and where."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from jettop.model.errors import JettopError

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # PyYAML may have been built without libyaml

_MAX_BYTES = 64 * 1024
_MAX_DEPTH = 8
_LONG_NUMBER = re.compile(r"[-+]?\d[\w:]{1000,}")  # in base 16 or 60 it loads, but Python will not print it

Schema = TypeVar("Schema")


def read_yaml(path: Path, what: str) -> object:
    """`what` names the kind of file in messages, as in "a device file"."""
    try:
        with path.open("rb") as file:
            text = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise JettopError(f"{path}: {error.strerror}") from None
    if len(text) > _MAX_BYTES:
        raise JettopError(f"{path} is over {_MAX_BYTES // 1024} KiB, too large for {what}")
    try:
        _refuse_tricks(text, what)
        _refuse_repeats(yaml.compose(text, LOADER))
        return yaml.load(text, LOADER)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise JettopError(f"{path}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # not text, or a date or number out of range
        raise JettopError(f"{path} is not valid YAML: {str(error).splitlines()[0]}") from None


def validated(path: Path, fields: object, schema: type[Schema], within: str = "") -> Schema:
    """`within` is where these fields lie in the file."""
    try:
        return msgspec.convert(fields, schema)
    except msgspec.ValidationError as error:
        raise JettopError(f"{path}: {_reworded(str(error), within)}") from None


def _reworded(message: str, within: str) -> str:
    problem, _, place = message.partition(" - at ")
    problem = re.sub(r"^Object (contains )?", "", problem).replace("Invalid enum value", "Cannot be")
    if re.fullmatch(r"Expected `(float|int)\b.*`, got `str`", problem):  # as YAML takes 1.3e3 to be
        problem = "not a plain number; write it like 1300, with no exponent, unit or quotes"
    field = (within + place.rpartition("$")[2].strip("`.")).rstrip(".")
    return (f"`{field}`: " if field else "") + problem[0].lower() + problem[1:]


def _refuse_tricks(text: bytes, what: str) -> None:
    """Aliases can loop or multiply, and deep nesting overflows the C parser's stack."""
    depth = 0
    for event in yaml.parse(text, LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise _fault(event, f"{what} may not refer to itself; write out *{event.anchor}")
        if getattr(event, "tag", None):
            raise _fault(event, f"{what} takes plain values, without !tags")
        if not (value := getattr(event, "value", "")).replace("\n", "").isprintable():
            raise _fault(event, "this text has a character that cannot be printed")
        if _LONG_NUMBER.fullmatch(value):
            raise _fault(event, "this number is too long")
        if depth > _MAX_DEPTH:
            raise _fault(event, f"this is nested deeper than any field of {what}")


def _refuse_repeats(node: yaml.Node | None) -> None:
    """YAML would silently keep the last of two fields with one name."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeats(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise _fault(key, f"`{key.value}` is given twice")
            seen.add(str(key.value))
            _refuse_repeats(value)


def _fault(place: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)
