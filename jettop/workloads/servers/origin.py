"""A board's servers as an origin of work: those that it runs, or those that the user has named."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from jettop.model import facts as fact
from jettop.model.errors import MisuseError
from jettop.model.sample import Draft
from jettop.model.work import Work
from jettop.workloads.live import Sighting
from jettop.workloads.servers.machine import Machine
from jettop.workloads.servers.processes import OLLAMA, OLLAMA_RUNNER, Finder, Process

if TYPE_CHECKING:
    from jettop.workloads.servers.watch import Watch

VARIABLE = "JETTOP_SERVER"
BUSY_PCT = 10.0  # the verdict's own floor: a desktop alone stays under it
_SAMPLES_PER_SEARCH = 6
_SHORTEST_SEARCH_S, _LONGEST_SEARCH_S = 0.5, 10.0
_MOST_SERVERS = 16
_PATIENCE_S = 3.0
_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")

_Key = str | int  # an address that was given, or the id of a process that was found


def parse_urls(words: Sequence[str]) -> list[str] | None:
    """The addresses that --server gives, or else the environment. None leaves it to a search."""
    words = words or os.environ.get(VARIABLE, "").split()
    if list(words) == ["none"]:
        return []
    return list(dict.fromkeys(map(_parse_url, words))) or None


def _parse_url(text: str) -> str:
    if set(text) & set("@?#"):  # not quoted, as it may hold a key
        raise MisuseError("--server takes an address with no password or query: jettop handles no keys")
    with suppress(ValueError):
        parts = urlsplit(text if "://" in text else f"http://{text}")
        is_plain = text.isascii() and text.isprintable() and " " not in text and not text.isdigit()
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and is_plain
            and text != "none"
        ):
            return parts.geturl().rstrip("/").removesuffix("/v1")
    raise MisuseError(f"--server takes an address such as http://localhost:8080, or none alone, not {text!r}")


class Servers:
    """Searches in a thread, and keeps a watch on each server for as long as it lives.

    `label` gives the work to use in place of each record; None leaves it out.
    """

    def __init__(
        self,
        machine: Machine,
        urls: list[str] | None,
        interval_s: float,
        label: Callable[[Work], Work | None] = lambda work: work,
    ) -> None:
        self._machine, self._urls, self._label = machine, urls, label
        self._search_s = min(max(_SAMPLES_PER_SEARCH * interval_s, _SHORTEST_SEARCH_S), _LONGEST_SEARCH_S)
        self._watches: dict[_Key, Watch] = {}
        self._left_behind: list[Work] = []
        self._is_busy = False
        self._lock = threading.RLock()
        self._searched, self._search_now = threading.Event(), threading.Event()
        self._is_started = self._is_closed = False

    @property
    def awaiting(self) -> bool:
        """A rate takes two readings."""
        lacks_readings = any(watch.readings < 1 + 2 * self._is_busy for watch in self._all())
        return not self._searched.is_set() or lacks_readings

    def sightings(self, draft: Draft) -> list[Sighting]:
        self._start()
        if not (self._watches or self._left_behind):
            return []
        self._is_busy = draft.readings.get("gpu.load_pct", BUSY_PCT) >= BUSY_PCT
        with self._lock:
            records, self._left_behind = self._left_behind, []
            records += [work for watch in self._all() for work in watch.take(self._is_busy)]
        if notes := list(dict.fromkeys(watch.note for watch in self._all() if watch.note)):
            draft.facts[fact.SERVER_NOTE] = ". ".join(notes)
        return [Sighting(work) for work in map(self._label, records) if work]

    def wait(self) -> None:
        """Until every server's totals are known, so that all work from now on counts."""
        self._start()
        deadline = time.monotonic() + _PATIENCE_S
        self._searched.wait(_PATIENCE_S)
        for watch in self._all():
            watch.wait(deadline)

    def finish(self) -> None:
        """Settles the totals for the next sample to take, with those of any server that has just started."""
        deadline, known = time.monotonic() + _PATIENCE_S, self._all()
        for watch in known:
            watch.finish(deadline)
        if self._is_started:
            deadline = time.monotonic() + _PATIENCE_S
            self._searched.clear()
            self._search_now.set()
            self._searched.wait(_PATIENCE_S)
            for watch in set(self._all()).difference(known):
                watch.wait(deadline)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._search_now.set()
            self._keep_only({})

    def _start(self) -> None:
        if self._urls == []:
            self._searched.set()
        elif not self._is_started:
            self._is_started = True
            threading.Thread(target=self._keep_searching, name="jettop servers", daemon=True).start()

    def _all(self) -> "list[Watch]":
        return list(self._watches.values())

    def _keep_searching(self) -> None:
        finder, earlier = Finder(self._machine), None
        while not self._is_closed:
            with suppress(OSError):
                processes = finder.find()
                with self._lock:
                    if not self._is_closed:
                        self._keep_watching(self._wanted(processes), earlier)
                earlier = {process.pid for process in processes if process.url or process.obstacle}
            self._searched.set()
            if self._search_now.wait(self._search_s):
                self._search_now.clear()

    def _wanted(self, processes: list[Process]) -> dict[_Key, Process | None]:
        wanted: dict[_Key, Process | None] = {}
        by_place = {each.url or each.pid: each for each in reversed(processes)}  # forks share one
        found = [
            each
            for each in by_place.values()
            if (each.url or each.obstacle or each.program == OLLAMA_RUNNER) and each.program != OLLAMA
        ]
        if self._urls is None:
            wanted = {process.pid: process for process in found[:_MOST_SERVERS]}
        for url in self._urls or ():
            process = _behind(url, processes)
            if process and process.program == OLLAMA:  # its children do the work
                wanted |= {each.pid: each for each in found if each.ollama == process}
            elif process and process.is_ollamas:
                wanted[process.pid] = process
            else:
                wanted[url] = process
        return wanted

    def _keep_watching(self, wanted: dict[_Key, Process | None], earlier: set[int] | None) -> None:
        """`earlier` are the servers that listened at the search before. All work of any other counts."""
        self._keep_only(wanted)
        for key, process in wanted.items():
            if key in self._watches:
                self._watches[key].place.process = process
                continue
            is_new = earlier is not None and process is not None and process.pid not in earlier
            started = time.monotonic() - self._search_s if is_new else None
            watch = _watch(self._machine, key if isinstance(key, str) else None, process, started)
            self._watches = {**self._watches, key: watch}

    def _keep_only(self, wanted: dict[_Key, Process | None]) -> None:
        for key in self._watches.keys() - wanted.keys():
            self._left_behind += self._watches[key].close()
        self._watches = {key: watch for key, watch in self._watches.items() if key in wanted}


def _watch(machine: Machine, url: str | None, process: Process | None, started: float | None) -> "Watch":
    # Most boards never run a server, and need none of this code.
    from jettop.workloads.servers.place import Place
    from jettop.workloads.servers.watch import Watch

    return Watch(Place(machine, url, process, is_new=started is not None), started)


def _behind(url: str, processes: list[Process]) -> Process | None:
    """The process that answers at an address: the one on that port, or else the only one out of our reach."""
    parts = urlsplit(url)
    if parts.hostname not in _LOOPBACK:
        return None
    on_the_port = [each for each in processes if each.url and urlsplit(each.url).port == parts.port]
    hidden = [each for each in processes if each.obstacle and not each.is_ollamas]
    return on_the_port[0] if on_the_port else hidden[0] if len(hidden) == 1 else None
