"""targets.py TARGET SAMPLES FILE: the process that is measured. It writes a line of JSON for each report."""

import http.client
import json
import os
import signal
import sys
import threading
from pathlib import Path
from unittest.mock import patch

import jettop
from benchmarks.endurance.board import REAL_INTERVAL_S, FastBoard
from jettop.model.errors import JettopError


def dashboard(board):
    """Draws as often as it ever does, on this process's terminal."""
    from jettop.runtime.session import Session
    from jettop.specs.overrides import Overrides
    from jettop.ui.launch import Appearance, show

    board.on_end = lambda: os.kill(os.getpid(), signal.SIGTERM)
    show(session := Session(board, Overrides()), Appearance())
    return f"{len(session.timeline):,} rows kept"


def record(board, max_size=None):
    from jettop.api.recording import Recorder

    with Recorder("run.jettop", max_size) as recorder:
        for sample in board:
            recorder.write(sample)
    sizes = [path.stat().st_size for path in Path().iterdir()]
    return f"{sum(sizes) / 1e6:.1f} MB in {len(sizes)} file(s), the last {recorder.path}"


def rotate(board):
    return record(board, max_size=5_000_000)


def serve(board):
    """One scrape for every 100 samples, each on a new connection."""
    from jettop.outputs.prometheus import Address, serving
    from jettop.runtime.exporter import Exporter

    exporter, scrapes = Exporter(board.interval_s), 0
    with serving(exporter, Address("127.0.0.1", 0)) as address:
        for sample in board:
            exporter.add(sample)
            if board.taken % 100 == 50:
                connection = http.client.HTTPConnection(*address)
                connection.request("GET", "/metrics")
                assert b"jetson_up 1" in connection.getresponse().read()
                connection.close()
                scrapes += 1
    return f"{scrapes:,} scrapes"


def monitor(board):
    """A program that asks for the latest sample a hundred times a second, and for a summary at the end."""
    ended = threading.Event()
    board.on_end, board.adds_real_work = ended.set, False  # a monitor reads that itself
    ours = {"open_board": lambda *_, **__: board, "LiveWork": lambda *_: board.real_work}
    with (
        patch.multiple("jettop.runtime.monitor", **ours),
        jettop.monitor(REAL_INTERVAL_S, server="none") as watched,
    ):
        while not ended.wait(REAL_INTERVAL_S):
            watched.latest.get("gpu.load_pct")
    try:
        return f"a summary of {watched.summary()['samples']:,} samples"
    except JettopError as error:  # its file is full; a failure to sample has been raised by now
        return str(error)


TARGETS = {target.__name__: target for target in (dashboard, record, rotate, serve, monitor)}


def main(name, count, path):
    with open(path, "a") as file:

        def report(line):
            print(json.dumps(line), file=file, flush=True)

        board = FastBoard(int(count), report)
        report([TARGETS[name](board), board.real_work.seen["tokens"], board.real_work.seen["items"]])


if __name__ == "__main__":
    main(*sys.argv[1:])
