"""A simulated board on a fast clock, which measures the process that reads it."""

import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import islice

import psutil

from jettop.api.demo import simulate
from jettop.model import facts as fact
from jettop.model.metrics import describe
from jettop.model.sample import Draft, Sample
from jettop.model.work import Work, Workload
from jettop.sources.source import Source
from jettop.workloads.live import LiveWork
from jettop.workloads.reports import LocalReports
from jettop.workloads.servers.machine import ThisMachine
from jettop.workloads.servers.origin import Servers, parse_urls

REPORTS = 10
REAL_INTERVAL_S = 0.01  # what jettop is told, so that it searches for servers as often as it ever does
PRECISIONS = ("fp16", "int8", "tf32")
MODES = ("MODE_50W", "MODE_30W", "MAXN")


def churning(count):
    """No name, phase or hot-plugged sensor ever comes back, so anything kept by name shows as growth."""
    stepped_s = 0
    for row, sample in enumerate(islice(simulate("vision"), count)):
        readings = {name: value for name, value in sample.items() if not describe(name).metric.derived}
        facts, after, work = dict(sample.facts), None, ()
        facts[fact.POWER_MODE] = MODES[row // 7_000 % len(MODES)]
        if row // 900 % 4:
            workload = Workload(f"job {row // 900}", PRECISIONS[row // 18_000 % len(PRECISIONS)])
            facts |= {**workload.facts(), fact.WORKLOAD_PHASE: f"batch {row // 3}"}
            work = (Work(workload, -1.0, 0.0, 100 + row % 7, 1e12),)
        readings[f"temp.usb{row // 20_000}_c"] = 40 + row % 5
        if row // 500 % 10 == 9:
            lost = ("rail.", "gpu.", "cpu.3.", "temp.")[row // 5_000 % 4]
            readings = {name: value for name, value in readings.items() if not name.startswith(lost)}
        if row % 3_000 == 2_999:
            after, stepped_s = "clock_jump", 3600 - stepped_s
        elif row % 1_100 == 1_099:
            after = "gap"
        yield Sample(
            sample.time_s, readings, sample.timestamp + stepped_s, facts, after, sample.gpu_processes, work
        )


class RealWork(LiveWork):
    """The work of this machine's servers and counted programs. `seen` is how many of each have done any."""

    def __init__(self):
        servers = Servers(ThisMachine(), parse_urls(()), REAL_INTERVAL_S)
        super().__init__(servers, LocalReports(REAL_INTERVAL_S))
        self.seen, self._newest = Counter(), {}

    def add(self, sightings, draft, now):
        super().add(sightings, draft, now)
        for workload in (each.work.workload for each in sightings if each.work.ops):
            if workload.name > self._newest.get(workload.unit, ""):  # they are numbered
                self._newest[workload.unit] = workload.name
                self.seen[workload.unit] += 1

    def onto(self, sample):
        self.add_to(draft := Draft(sample.readings, dict(sample.facts), work=list(sample.work)))
        return replace(sample, facts=draft.facts, work=tuple(draft.work))


class FastBoard(Source):
    """Gives `report` the figures of this process, REPORTS times over its `count` samples."""

    def __init__(self, count, report):
        super().__init__("demo", "endurance", 1.0)
        self.count, self._report = count, report
        self.taken = 0
        self.real_work = RealWork()
        self.adds_real_work = True
        self.on_end = lambda: None

    def produce(self):
        process = psutil.Process()
        for sample in churning(self.count):
            self.taken += 1
            yield self.real_work.onto(sample) if self.adds_real_work else sample
            if self.taken % (self.count // REPORTS) == 0:
                held = process.memory_info().rss / 2**20, sys.getallocatedblocks()
                self._report(
                    [self.taken, *held, process.num_fds(), process.num_threads(), time.process_time()]
                )
        self.real_work.close()
        self.on_end()
