"""The text of a file as people really save it."""

import codecs


def as_text(content: bytes) -> str:
    """PowerShell redirects as UTF-16, and Windows editors add a byte order mark."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig", errors="replace")
