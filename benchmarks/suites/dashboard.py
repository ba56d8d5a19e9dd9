"""The overview, record and serve, against jtop"""

import math
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import click

from benchmarks.bench import DRIVERS, JETTOP
from benchmarks.tables import compared, comparison

NEEDS_BOARD = True
HAS_DATA = r"GR3D .*\d%"
CPU, BYTES = "cpu_ms_per_s", "bytes_per_s"
CPU_SHARE, HEADLESS_SHARE = 1 / 7, 1 / 10
BYTES_LIMIT = 3_000
_SLOWING_S = 4  # an idle GPU's load is read less often after 2 s
_SCRAPE_S = 15


def run(bench):
    def watching(*arguments, ready=HAS_DATA):
        return partial(bench.rig.watch, [*JETTOP, *arguments], ready, bench.seconds)

    results = bench.in_turn(
        {
            "overview": watching(),
            "jtop": partial(bench.rig.watch_jtop, bench.seconds),
            "record": watching("record", "run.jettop", ready="Recording to"),
            "serve": partial(_scraped, bench, _SCRAPE_S),
            "serve, often": partial(_scraped, bench, 1),
            "idle": partial(watch_idle, bench),
            "demo": watching("demo"),
        }
    )

    def row(label, unit, name, figure, **goal):
        return compared(label, unit, results[name][figure], results["jtop"][figure], **goal)

    yield comparison(
        "Dashboard",
        f"A fake AGX Orin at 1 Hz, 120×40 in true colour, watched for {bench.seconds} s. jtop is its service "
        "and client, and draws no charts. So soon after launch jettop's charts are mostly empty; "
        "the demo's are full, but it reads no board.",
        "jtop",
        [
            *overview_rows(results["overview"], results["jtop"], results["idle"]),
            row("CPU, demo with full charts", "ms/s", "demo", CPU, share=CPU_SHARE),
            row("Bytes, demo with full charts", "B/s", "demo", BYTES, limit=BYTES_LIMIT),
            row("CPU, `record`", "ms/s", "record", CPU, share=HEADLESS_SHARE),
            row(f"CPU, `serve` scraped every {_SCRAPE_S} s", "ms/s", "serve", CPU, share=HEADLESS_SHARE),
            row("CPU, `serve` scraped every second", "ms/s", "serve, often", CPU, share=HEADLESS_SHARE),
        ],
    )


def watch_idle(bench):
    command = [sys.executable, DRIVERS / "idle.py", *JETTOP]
    return bench.rig.watch(command, r"GR3D .* 0%", bench.seconds, warm_up_s=_SLOWING_S)


def overview_rows(ours, jtop, idle):
    def row(label, unit, figure, **goal):
        return compared(label, unit, ours[figure], jtop[figure], **goal)

    return [
        row("CPU", "ms/s", CPU, share=CPU_SHARE),
        row("Bytes to the terminal", "B/s", BYTES, limit=BYTES_LIMIT),
        row("Launch to first frame with data", "s", "first_frame_s", share=0.8),
        row("Resident memory", "MiB", "rss_mb", share=0.45),
        compared("Wake-ups while the GPU is idle", "a second", idle["wakeups_per_s"], limit=5),
    ]


def _scraped(bench, every_s):
    """Watches whole scrape periods, so that the window holds its fair share of scrapes."""
    periods = math.ceil(bench.seconds / every_s)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        scrapes = pool.submit(_keep_scraping, port, every_s, done)
        try:
            command = [*JETTOP, "serve", "--listen", f"127.0.0.1:{port}"]
            cost = bench.rig.watch(command, "Serving", periods * every_s)
        finally:
            done.set()
    if scrapes.result() <= periods:  # the first falls in the warm-up
        raise click.ClickException("jettop serve did not answer every scrape")
    return cost


def _keep_scraping(port, every_s, done):
    """As Prometheus does: it asks for gzip, and keeps its connection for as long as the server does."""
    answered, wait_s = 0, 0.2
    with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        while not done.wait(wait_s):
            try:
                connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
                response = connection.getresponse()
                answered += bool(response.read()) and response.status == 200
                wait_s = every_s
            except ConnectionError:
                connection.close()
                wait_s = 0.05
    return answered
