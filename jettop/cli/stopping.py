"""Ends a command in good order when a signal comes."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_REPEAT_S = 0.1  # between repeats of a signal that has not taken effect


@contextmanager
def until_signalled() -> Iterator[None]:
    """The first signal ends the block. Later ones are ignored, so that everything is closed in order.

    Python can lose a signal in two ways. One that comes just before the main thread blocks is not handled
    until the wait ends, and an exception that lands in a `__del__` is dropped. So a thread repeats the
    signal until it has taken effect.
    """
    numbers = {signal.SIGINT, signal.SIGTERM, signal.SIGALRM}
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
        numbers.add(signal.SIGHUP)
    ending, main_thread, report_unraisable = False, threading.get_ident(), sys.unraisablehook
    reader, writer = os.pipe()
    os.set_blocking(writer, False)

    def end(*_: object) -> None:
        nonlocal ending
        if not ending:
            ending = True
            raise KeyboardInterrupt

    def on_unraisable(dropped: "sys.UnraisableHookArgs") -> None:
        nonlocal ending
        if dropped.exc_type is KeyboardInterrupt:
            os.write(writer, bytes([signal.SIGTERM]))
            ending = False
        else:
            report_unraisable(dropped)

    def repeat() -> None:
        with open(reader, "rb", buffering=0) as arrivals:
            while arrived := arrivals.read(4096):
                time.sleep(_REPEAT_S)
                if not ending and numbers.intersection(arrived):
                    signal.pthread_kill(main_thread, signal.SIGTERM)

    threading.Thread(target=repeat, name="jettop signals", daemon=True).start()
    sys.unraisablehook, wakeup_before = on_unraisable, signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    with suppress(KeyboardInterrupt):
        try:
            for number in numbers:
                signal.signal(number, end)
            yield
        finally:
            ending, sys.unraisablehook = True, report_unraisable
            signal.set_wakeup_fd(wakeup_before)
            os.close(writer)
