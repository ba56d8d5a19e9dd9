"""A stopwatch on the screen of the real command."""

import os
import re
import select
import time

import click
import psutil
import pyte

from tests.ui.terminal import Terminal

_QUIET_S = 0.02  # a pause this long ends a frame
_PATIENCE_S = 120


class TimedTerminal(Terminal):
    """A frame counts from when its last byte arrives. Emulating it is slow, and is left out of the time."""

    def __init__(self, line, size=(120, 40), **options):
        self._since = time.monotonic()
        super().__init__(line, size, **options)
        self._emulator = pyte.ByteStream(self.screen)
        self._arrived = self._since

    def seconds_until(self, shown):
        """From launch, or from the last key, to the frame that satisfies `shown(text)`."""
        while not shown(self.text):
            if not self._take_frame(1):
                self.check_running()
            if time.monotonic() > self._since + _PATIENCE_S:
                raise click.ClickException(f"waited {_PATIENCE_S} s in vain at this screen:\n{self.text}")
        return self._arrived - self._since

    def press(self, key, shown=None):
        """Seconds to the answer: by default, any change to a screen that was still."""
        while self._take_frame(0.2):
            pass
        before, self._since = self.text, time.monotonic()
        self.type(key)
        return self.seconds_until(shown or (lambda text: text != before))

    def output_in(self, seconds):
        """What it sends in the next seconds. The screen does not follow."""
        sent, deadline = bytearray(), time.monotonic() + seconds
        while (left_s := deadline - time.monotonic()) > 0:
            if select.select([self.fd], [], [], left_s)[0]:
                sent += os.read(self.fd, 1 << 16)
        return sent

    def peak_mib(self):
        with open(f"/proc/{self.process.pid}/status") as status:
            return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) / 1024

    def check_running(self):
        if (status := self.process.poll()) is not None:
            raise click.ClickException(f"it ended with status {status} at this screen:\n{self.text.rstrip()}")

    def cpu_s(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def _take_frame(self, wait_s):
        frame = b""
        while select.select([self.fd], [], [], _QUIET_S if frame else wait_s)[0]:
            frame += os.read(self.fd, 1 << 16)
            self._arrived = time.monotonic()
        self._emulator.feed(frame)
        return bool(frame)
