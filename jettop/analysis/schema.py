"""The parts of a summary's document that are read back, with their types.

Keys that an older jettop did not write have defaults, and those of a newer one are ignored.
"""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from jettop.model.work import WorkloadResult


class MetricEntry(Struct, frozen=True):
    """One of `metrics`."""

    min: float
    mean: float
    max: float
    p50: float | None = None
    p95: float | None = None


class EnergyEntry(Struct, frozen=True):
    """How `energy_j` was read."""

    mean_w: float
    lower_bound: bool = False
    rails: list[str] = []
    fallback_rails: list[str] = []


class BandwidthEntry(Struct, frozen=True):
    """The memory traffic that the work needed."""

    gb_s: float
    peak_gb_s: float


class VerdictEntry(Struct, frozen=True):
    """One of `verdicts`."""

    kind: str
    title: str
    share: float
    alarm: bool = False


class EventEntry(Struct, frozen=True):
    """One of `events`."""

    kind: str
    alarm: bool = False


class RunEntry(Struct, frozen=True):
    """One run, as `summary --json` prints it and `run --report` writes it."""

    name: str
    metrics: dict[str, MetricEntry]
    simulated: str | None = None
    command: list[str] = []
    device: str | None = None
    device_certain: bool = False
    sparse: bool = False
    started: str | None = None
    samples: int = 0
    skipped_lines: int = 0
    duration_s: float | None = None
    period_assumed: bool = False
    energy_j: float | None = None
    energy: EnergyEntry | None = None
    idle_w: float | None = None
    ladder: dict[str, float] = {}
    bandwidth: BandwidthEntry | None = None
    caveats: list[str] = []
    verdicts: list[VerdictEntry] = []
    events: list[EventEntry] = []
    notes: list[str] = []
    workload: WorkloadResult | None = None
    workloads: list[WorkloadResult] = []
    exit_code: int | None = None
    signal: int | None = None
    device_candidates: list[str] = []
    power_modes: list[str] = []
    overshoot: bool = False
    blind_spots: dict[str, str] | None = None

    @property
    def is_older(self) -> bool:
        """Written before summaries stated their blind spots, or the unit and engine of their work."""
        return self.blind_spots is None

    @property
    def failure(self) -> str:
        """How its command ended, if that was not well."""
        return f"signal {self.signal}" if self.signal else f"exit {self.exit_code}" if self.exit_code else ""

    def tests(self) -> list[RunEntry]:
        """Each of a benchmark's tests as a run of its own, or else just this run."""
        lead = self.workload
        if not (lead and self.workloads and (self.is_older or all(each.is_test for each in self.workloads))):
            return [self]
        leads = lead.name, lead.items_per_s
        return [
            self if (each.name, each.items_per_s) == leads else self._with(each, lead)
            for each in self.workloads
        ]

    def _with(self, test: WorkloadResult, lead: WorkloadResult) -> RunEntry:
        """The gauge and the verdicts cover the leading test. Of them, only the peaks can hold for another."""
        ladder, bandwidth = {}, None
        # Unlike trtexec's, llama-bench's tests share a precision.
        if test.unit == "tokens" and test.engine == lead.engine:
            if test.ops_per_s and "flops.rated" in self.ladder:
                ladder = {"flops.rated": self.ladder["flops.rated"], "flops.measured": test.ops_per_s}
            if test.bandwidth_gb_s and self.bandwidth:
                bandwidth = replace(self.bandwidth, gb_s=test.bandwidth_gb_s)
        return replace(self, workload=test, ladder=ladder, bandwidth=bandwidth, verdicts=[])
