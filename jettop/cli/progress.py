"""What commands say on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from jettop.model.units import printable

_QUIET_S = 0.3  # a job that ends sooner shows no bar
_REDRAW_S = 0.1
_BAR_CELLS = 24


@contextmanager
def progress(label: str, *, show: bool = True) -> Iterator[Callable[[float | None], None]]:
    """Gives `on_progress(share)`, which draws a bar on a terminal. The bar is gone afterwards."""
    show, started = show and sys.stderr.isatty(), time.monotonic()
    due, drawn = started + _QUIET_S, False

    def on_progress(share: float | None) -> None:
        nonlocal due, drawn
        if show and (now := time.monotonic()) >= due:
            import shutil  # it loads three compressors, and most commands draw no bar

            due, drawn = now + _REDRAW_S, True
            state = f"{now - started:.0f} s" if share is None else _bar(share)
            room = max(0, shutil.get_terminal_size().columns - len(state) - 3)
            _write(f"\r{printable(label)[:room]}  {state}\x1b[K")

    try:
        yield on_progress
    finally:
        if drawn:
            _write("\r\x1b[K")


def note(message: str) -> None:
    say(f"jettop: {message}")


def say(message: str) -> None:
    _write(printable(message) + "\n")


def _write(text: str) -> None:
    """Not through click.echo, which would write UTF-8 to a stream that is set to ASCII."""
    if sys.stderr:  # it may be closed, or its terminal gone
        with suppress(OSError):
            print(text, end="", file=sys.stderr, flush=True)


def _bar(share: float) -> str:
    filled = round(share * _BAR_CELLS)
    return f"{'█' * filled}{'·' * (_BAR_CELLS - filled)} {share:4.0%}"
