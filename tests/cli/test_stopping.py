import subprocess
import sys

import pytest

PROGRAM = """
import signal, threading, time
from jettop.cli.stopping import until_signalled

def without_waking_the_main_thread():
    threading.Timer(0.2, signal.raise_signal, [signal.SIGTERM]).start()

class inside_a_finaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

with until_signalled():
    try:
        {arrive}()
        time.sleep(3600)
    finally:
        signal.raise_signal(signal.SIGINT)
        print("closed")
"""


@pytest.mark.parametrize("arrive", ["without_waking_the_main_thread", "inside_a_finaliser"])
def test_a_signal_ends_the_block_wherever_it_arrives_and_a_second_spares_the_cleanup(arrive):
    command = [sys.executable, "-c", PROGRAM.format(arrive=arrive)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "closed\n", "")
