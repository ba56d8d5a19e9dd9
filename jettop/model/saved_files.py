"""The ways in which people save a file: compressed, or with a byte order mark."""

import codecs
import re

COMPRESSED_ENDING = re.compile(r"\.(gz|bz2|xz|zst)\Z")


def is_utf16(start: bytes) -> bool:
    return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def as_text(content: bytes) -> str:
    """PowerShell redirects as UTF-16, and Windows editors add a byte order mark."""
    return content.decode("utf-16" if is_utf16(content) else "utf-8-sig", errors="replace")
