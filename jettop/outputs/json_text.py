"""The look of JSON, shared by every command."""

import re
import sys

import msgspec


def indented(value: object) -> bytes:
    try:
        compact = msgspec.json.encode(value)
    except UnicodeEncodeError:
        compact = msgspec.json.encode(_in_utf8(msgspec.to_builtins(value)))
    # JSON allows these control characters as they are, but a terminal may act on them.
    compact = re.sub(rb"\xc2([\x80-\x9f])", lambda found: b"\\u%04x" % found[1][0], compact)
    return msgspec.json.format(compact.replace(b"\x7f", b"\\u007f")) + b"\n"


def _in_utf8(value: object) -> object:
    """A file's name or a command's argument may hold bytes that are not UTF-8, which JSON cannot."""
    if isinstance(value, dict):
        return {_in_utf8(key): _in_utf8(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_in_utf8, value))
    return re.sub("[\ud800-\udfff]", "\ufffd", value) if isinstance(value, str) else value


def print_json(value: object) -> None:
    sys.stdout.buffer.write(indented(value))
    sys.stdout.flush()  # ahead of any message that follows
