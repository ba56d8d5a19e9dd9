"""The state of a board as Prometheus metrics, and the read-only endpoint that serves them."""

import errno
import gzip
import re
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry, MetricsHandler
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily
from prometheus_client.core import Metric as Family
from prometheus_client.exposition import choose_encoder, gzip_accepted
from prometheus_client.registry import Collector

from jettop.analysis.gauge import Gauge
from jettop.analysis.verdict import Verdict
from jettop.model import facts as fact
from jettop.model import units
from jettop.model.boots import Edge
from jettop.model.errors import JettopError, MisuseError
from jettop.model.metrics import OPS_PER_S, Instance, Metric, describe, in_order, parts
from jettop.model.sample import Sample

WorkKind = tuple[str, str | None]  # an engine and a precision

_PREFIX = "jetson_"
_IN_BACKGROUND = "since jettop serve started, summed from background samples and not across gaps"
_WORK_COUNTERS = {  # each one's name, its factor, and what it counts
    "items": ("items", 1, "items that workloads have finished"),
    "ops": ("operations", 1, "operations that workloads have finished"),
    "prompt_tokens": ("prompt_tokens", 1, "prompt tokens that language models have taken in"),
    "gigabytes": ("read_bytes", 1e9, "bytes that language models have read from memory"),
}
_LOOPBACK = "127.0.0.1"
_WAKE_S = 1.0
_REMEDIES = {
    errno.EADDRINUSE: "the port is in use; choose another with --listen, where port 0 picks a free one",
    errno.EADDRNOTAVAIL: "that is not an address of this machine; 0.0.0.0 stands for all of them",
    errno.EACCES: "that port needs root; choose one from 1024 up",
}


@dataclass(frozen=True)
class BoardState:
    """A fresh, analysed sample, and what is known from those before it."""

    sample: Sample
    gauge: Gauge
    verdict: Verdict | None
    joules: Mapping[str, float]
    metered_s: Mapping[str, float]
    work: Mapping[str, Mapping[WorkKind, float]]  # the totals of each of a work's AMOUNTS


def families(state: BoardState | None) -> Iterator[Family]:
    """With no fresh sample, there are no series of the board but `jetson_up`."""
    yield _gauge("up", "1 while samples of the board are fresh; at 0 no reading is exported", bool(state))
    if state:
        yield from _identity(state)
        yield from _readings(state)
        yield from _energy(state)
        yield from _work(state)
        yield from _judgement(state)


def _identity(state: BoardState) -> Iterator[Family]:
    facts, setup = state.sample.facts, state.gauge.setup
    yield _info(
        "board",
        "The board, its likeliest module, and the module that the peaks are computed for",
        model=facts.get(fact.MODEL),
        soc=facts.get(fact.SOC),
        l4t=facts.get(fact.L4T),
        jetpack=facts.get(fact.JETPACK),
        device=setup.device.id if setup.device else None,
        device_certain=str(setup.device_certain).lower(),
        peak_device=setup.spec.id if setup.spec else None,
    )
    if state.sample.timestamp and (uptime_s := Edge(state.sample.timestamp, facts).uptime_s) >= 0:
        yield _gauge("uptime_seconds", "Time since the board booted", round(uptime_s))
        meaning = "What ended the boot before this one, in the kernel's words"
        yield _info("boot", meaning, reset_reason=facts.get(fact.RESET_REASON, "unknown"))
    if setup.mode_name:
        yield _info("power_mode", "The nvpmodel power mode", mode=setup.mode_name)
    if locked := facts.get(fact.CLOCKS_LOCKED):
        yield _gauge("clocks_locked", "1 while the clocks are locked, as by jetson_clocks", locked == "yes")


def _readings(state: BoardState) -> Iterator[Family]:
    found: dict[str, Family] = {}
    readings, setup = state.sample.readings, state.gauge.setup
    for name, metric, series, labels in _exported(tuple(readings), setup.precision, setup.sparse):
        if series not in found:
            kind = CounterMetricFamily if series.endswith("_total") else GaugeMetricFamily
            found[series] = kind(series, metric.help)
        # Twelve digits keep every byte of memory, and drop the float noise of 57 × 0.01.
        value = float(f"{readings[name] * metric.unit.to_base:.12g}")
        found[series].add_sample(series, labels, value)
    return iter(found.values())


@lru_cache(maxsize=8)  # the names seldom change, and this would be a fifth of a scrape
def _exported(
    names: tuple[str, ...], precision: str, sparse: bool
) -> list[tuple[str, Metric, str, dict[str, str]]]:
    """The name, metric, series and labels of each reading that has a series, in order."""
    instances = {name: describe(name) for name in in_order(names) if name != "flops.measured"}
    return [
        (name, each.metric, _PREFIX + each.metric.series, _labels(each, precision, sparse))
        for name, each in instances.items()
        if each.metric.series
    ]


def _labels(instance: Instance, precision: str, sparse: bool) -> dict[str, str]:
    metric = instance.metric
    labels = dict.fromkeys(re.findall(r"\{(\w+)\}", metric.name), instance.part)
    if metric.unit is units.OPS_PER_S:
        labels["precision"] = precision
        if sparse:
            labels["sparsity"] = "2:4"
    if metric.upper_bound:
        labels["bound"] = "upper"
    return labels


def _energy(state: BoardState) -> Iterator[Family]:
    # A counter that stood still while its rail could not be read would claim 0 W.
    joules = {name: total for name, total in state.joules.items() if name in state.sample}
    if "power.total_w" in joules:
        meaning = f"Energy of the total power {_IN_BACKGROUND}"
        yield _counter("energy_joules", meaning, joules["power.total_w"])
        metered_s = state.metered_s["power.total_w"]
        yield _counter("energy_metered_seconds", "Time that jetson_energy_joules_total covers", metered_s)
    if rails := parts("rail.{rail}_w", joules):
        meaning = f"Energy on one rail {_IN_BACKGROUND}; rails overlap, so do not add them"
        family = CounterMetricFamily(_PREFIX + "rail_energy_joules", meaning, labels=["rail"])
        for rail, name in rails.items():
            family.add_metric([rail], joules[name])
        yield family


def _work(state: BoardState) -> Iterator[Family]:
    """Work keeps its own precision, whatever the peaks are for."""
    work = state.gauge.work
    if OPS_PER_S in state.sample and work.engine == "gpu":
        series = _PREFIX + describe("flops.measured").metric.series
        meaning = "Operations per second that workloads did on the GPU"
        rate = GaugeMetricFamily(series, meaning, labels=["precision"])
        rate.add_metric([work.precision or state.gauge.precision], state.sample[OPS_PER_S])
        yield rate
        meaning = "1 while some of that work cannot be counted, so that the rate is a lower bound"
        yield _gauge("gpu_measured_at_least", meaning, state.gauge.at_least)
    if work.name:
        meaning = "1 while whole requests may be missed, so that every count of work is a lower bound"
        yield _gauge("workload_at_least", meaning, bool(work.missed))
    if note := state.sample.facts.get(fact.SERVER_NOTE):
        yield _info("server", "Why a language model's server gives no counts, or no FLOPS", note=note)
    for name, totals in state.work.items():
        noun, factor, counts = _WORK_COUNTERS[name]
        meaning = f"The {counts} since jettop serve started"
        family = CounterMetricFamily(f"{_PREFIX}workload_{noun}", meaning, labels=["engine", "precision"])
        for (engine, precision), count in totals.items():
            family.add_metric([engine, precision or "unstated"], count * factor)
        if totals:
            yield family


def _judgement(state: BoardState) -> Iterator[Family]:
    if state.verdict:
        meaning = "What limits the GPU, judged over the last few seconds"
        yield _info("verdict", meaning, verdict=state.verdict.kind, title=state.verdict.title)
    # The advice's own words hold figures and process names, and as a label would make series without end.
    if (advice := state.verdict and state.verdict.advice) and advice.gain:
        meaning = "The most that following the verdict's advice could multiply the speed by"
        gain = GaugeMetricFamily(f"{_PREFIX}advice_gain_ratio", meaning, labels=["remedy"])
        gain.add_metric([advice.remedy], advice.gain)
        yield gain
    if "flops.measured" in state.sample and "flops.busy" in state.sample:
        meaning = "1 while the measured rate stays above its bound: a wrong device, precision or count"
        yield _gauge("gpu_measured_above_bound", meaning, state.gauge.overshoot)


def _gauge(name: str, meaning: str, value: float) -> Family:
    return GaugeMetricFamily(_PREFIX + name, meaning, value)


def _counter(name: str, meaning: str, value: float) -> Family:
    return CounterMetricFamily(_PREFIX + name, meaning, value)


def _info(name: str, meaning: str, **labels: str | None) -> Family:
    known = {label: units.printable(text) for label, text in labels.items() if text}
    return InfoMetricFamily(_PREFIX + name, meaning, known)


class Address(NamedTuple):
    """A host and port to listen on."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str) -> Address:
    """`HOST:PORT` or `[IPv6]:PORT`. With no host it is loopback: every interface must be asked for."""
    match = re.fullmatch(r"(?:(?:\[([^\[\]]+)\]|([^:\[\]]*)):)?(\d{1,5})", text)
    if not match or int(match[3]) > 65535:
        raise MisuseError(
            f"{text!r} is not HOST:PORT; write it like 127.0.0.1:9853, 0.0.0.0:9853 or [::1]:9853"
        )
    return Address(match[1] or match[2] or _LOOPBACK, int(match[3]))


class _Handler(MetricsHandler):
    """Keeps a scraper's connection, which prometheus-client's own answer cannot, as it states no length."""

    protocol_version = "HTTP/1.1"
    timeout = 10  # a client that goes silent, as on a lost radio link, must not hold its thread for good
    wbufsize = 2**16  # the headers and the text go in one packet

    def do_GET(self) -> None:  # noqa: N802
        encode, content_type = choose_encoder(self.headers.get("Accept", ""))
        text = encode(self.registry)
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        if gzip_accepted(self.headers.get("Accept-Encoding", "")):
            text = gzip.compress(text, compresslevel=1)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)


class _Server(ThreadingTCPServer):
    """prometheus-client's own server asks DNS for its name first, and waits on silent clients for good."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, address: Address, registry: CollectorRegistry) -> None:
        self.address_family, *_, place = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
        super().__init__(place, _Handler.factory(registry))  # type: ignore[arg-type]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # a scraper that hung up is no fault of ours
            super().handle_error(request, client_address)


@contextmanager
def serving(collector: Collector, address: Address) -> Iterator[Address]:
    """Answers scrapes in the background, and gives the address that was bound."""
    registry = CollectorRegistry()
    registry.register(collector)
    try:
        server = _Server(address, registry)
    except (socket.gaierror, UnicodeError):
        raise JettopError(f"cannot listen on {address}: there is no such host; give an address") from None
    except OSError as error:
        reason = _REMEDIES.get(error.errno or 0, error.strerror)
        raise JettopError(f"cannot listen on {address}: {reason}") from None
    with server:
        bound, done = Address(*server.socket.getsockname()[:2]), threading.Event()

        def answer() -> None:  # serve_forever would wake twice a second, to look for the end
            while not done.is_set():
                server.handle_request()

        thread = threading.Thread(target=answer, name="jettop serve", daemon=True)
        thread.start()
        try:
            yield bound
        finally:
            done.set()
            with suppress(OSError), socket.create_connection(bound, _WAKE_S):  # ends its wait for a client
                thread.join(_WAKE_S)
