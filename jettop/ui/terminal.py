"""Getting hold of the terminal, even when data is piped in, and using it without ever waiting."""

import locale
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from jettop.model.errors import MisuseError

KEYBOARD, SCREEN = 0, 2

_NO_TERMINAL = (
    "a dashboard needs a terminal. Over ssh, use 'ssh -t'; for text or JSON, "
    "use 'jettop snapshot' or 'jettop summary'"
)


def input_is_piped() -> bool:
    """A closed input, or /dev/null, is not data."""
    try:
        return not stat.S_ISCHR(os.fstat(0).st_mode)
    except OSError:
        return False


def require() -> None:
    # The driver draws on standard error.
    if not (os.isatty(1) and os.isatty(2)) or os.environ.get("TERM") == "dumb":
        raise MisuseError(_NO_TERMINAL)


def take_keyboard() -> None:
    """Put the terminal on standard input, where the driver reads keys. Sources have their own descriptors."""
    if os.isatty(0):
        return
    try:
        # On macOS an event loop can wait on a terminal only under its own name.
        keyboard = os.open(os.ttyname(2) if sys.platform == "darwin" else "/dev/tty", os.O_RDWR)
    except OSError:
        raise MisuseError(_NO_TERMINAL) from None
    os.dup2(keyboard, 0)
    os.close(keyboard)


def read_keys() -> bytes:
    """Nothing, if another program in the pipeline was first. Raises OSError once the terminal is gone."""
    with _without_waiting(KEYBOARD):
        if typed := os.read(KEYBOARD, 4096):
            return typed
        raise OSError("the terminal has hung up")
    return b""


def write(data: bytes) -> int:
    """As many bytes as the terminal takes now. Raises OSError once it is gone."""
    with _without_waiting(SCREEN):
        return os.write(SCREEN, data)
    return 0


@contextmanager
def _without_waiting(descriptor: int) -> Iterator[None]:
    """Leaves the block where it would wait. The shell shares this setting, so it is put back at once."""
    os.set_blocking(descriptor, False)
    try:
        yield
    except BlockingIOError:
        pass
    finally:
        os.set_blocking(descriptor, True)


def lacks_unicode() -> bool:
    """Python writes UTF-8 in the C locale, but a terminal set to it may not read that."""
    chosen = os.environ.get("LC_ALL") in ("C", "POSIX")
    encodings = (sys.stderr.encoding, locale.getpreferredencoding(False))
    console = os.environ.get("TERM", "").startswith(("linux", "vt"))  # their fonts have no braille
    return chosen or console or any("utf" not in encoding.lower() for encoding in encodings)
