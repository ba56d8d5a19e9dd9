"""What `jettop bench` found: each rate beside its peaks and the board's readings, and one conclusion."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import NamedTuple

from jettop.analysis.analyst import Analyst
from jettop.analysis.gauge import OVERSHOOT_RATIO, emc_cap_mhz
from jettop.analysis.setup import Setup
from jettop.analysis.summary import Summary, summarise
from jettop.model.metrics import TOTAL
from jettop.model.units import format_share, joined, printable
from jettop.specs.owners import OwnersReport, owners_report
from jettop.workloads.cublas.messages import COPY, Gpu, Outcome, Timed, Untimed

# docs/reference/modules.md gives the reasons for these.
_BUSY_PCT = 10
_HELD_DOWN = 0.9  # of the mode's clock
_NEAR_OWNERS = 0.75  # of their share of the peak
_STALE_S = 1.0


@dataclass(frozen=True)
class Result:
    """A timed test, with the board's means over its timed section. What is not known is None."""

    timed: Timed
    rated_peak: float | None = None
    mode_peak: float | None = None
    clock_peak: float | None = None
    peak_verified: bool = True
    clock_mhz: float | None = None  # the GPU's, or for the copy the EMC's
    power_w: float | None = None
    power_is_lower_bound: bool = False
    throttled: tuple[str, ...] = ()  # by "heat" or "over-current"
    contradiction: str | None = None  # between the board's readings and the chosen module or mode

    @property
    def test(self) -> str:
        return self.timed.test

    @property
    def of_mode(self) -> float | None:
        return self.timed.per_s / self.mode_peak if self.mode_peak else None

    @property
    def of_clock(self) -> float | None:
        return self.timed.per_s / self.clock_peak if self.clock_peak else None


class Conclusion(NamedTuple):
    """The answer in a sentence or two, and its kind for scripts."""

    kind: str
    text: str
    alarm: bool = True


@dataclass(frozen=True)
class Bench:
    """One run of every test."""

    setup: Setup
    gpu: Gpu
    tests: Sequence[Result | Untimed]
    busy_before_pct: float | None
    owners: OwnersReport | None
    notes: Sequence[str]

    @property
    def results(self) -> list[Result]:
        return [test for test in self.tests if isinstance(test, Result)]

    @property
    def faults(self) -> list[Untimed]:
        return [test for test in self.tests if isinstance(test, Untimed) and test.status != "skipped"]

    def owners_share(self, test: str) -> float | None:
        owners, spec = self.owners, self.setup.spec
        return owners.share(spec, test) if owners and spec and test in owners.rates else None


def label(test: str) -> str:
    return "Copy" if test == COPY else test.upper()


def evaluate(
    analyst: Analyst,
    origin: float,
    quiet_s: float,
    gpu: Gpu,
    outcomes: Sequence[Outcome],
    notes: Sequence[str],
) -> Bench:
    """The timeline begins at the monotonic time `origin`, `quiet_s` before any work of ours."""
    setup, before = analyst.setup, _summary(analyst, 0, quiet_s)
    return Bench(
        setup=setup,
        gpu=gpu,
        tests=[_result(analyst, origin, one) if isinstance(one, Timed) else one for one in outcomes],
        busy_before_pct=_means(before).get("gpu.load_pct") if before else None,
        owners=owners_report(setup.spec) if setup.spec and setup.device_certain else None,
        notes=notes,
    )


def _summary(analyst: Analyst, start_s: float, end_s: float) -> Summary | None:
    """None if the board was silent throughout."""
    timeline = analyst.timeline
    first, last = timeline.row_at(start_s), timeline.row_at(end_s)
    first += timeline.time_s[first] < start_s - _STALE_S
    return summarise(analyst, rows=range(first, last + 1)) if first <= last else None


def _means(summary: Summary) -> Mapping[str, float]:
    return {name: figures.mean for name, figures in summary.metrics.items()}


def _result(analyst: Analyst, origin: float, timed: Timed) -> Result:
    if timed.test != COPY:
        analyst.override(replace(analyst.overrides, precision=timed.test), bulk=True)
    summary = _summary(analyst, timed.started - origin, timed.ended - origin)
    if summary is None:
        return Result(timed)
    means, setup = _means(summary), summary.setup
    result = Result(
        timed,
        power_w=means.get(TOTAL),
        power_is_lower_bound=summary.partial_power,
        throttled=tuple(cause for cause, occurred in summary.throttled.items() if occurred),
        contradiction=next((caveat.text for caveat in summary.gauge.caveats if caveat.alarm), None),
    )
    if timed.test == COPY:
        return _with_memory_peaks(result, means, setup)
    return replace(
        result,
        rated_peak=means.get("flops.rated"),
        mode_peak=means.get("flops.mode"),
        clock_peak=means.get("flops.clock") or None,
        peak_verified=setup.unit is None or setup.unit.verified,
        clock_mhz=means.get("gpu.clock_mhz") or None,  # a working GPU is never at 0 MHz
    )


def _with_memory_peaks(result: Result, means: Mapping[str, float], setup: Setup) -> Result:
    spec, clock_mhz = setup.spec, means.get("emc.clock_mhz")

    def peak(mhz: float | None) -> float | None:
        bytes_per_s = mhz * 1e6 * spec.bytes_per_emc_clock if mhz and spec else nan
        return bytes_per_s if bytes_per_s > 0 else None

    cap_mhz = setup.mode.emc_mhz if setup.mode and setup.mode_chosen else emc_cap_mhz(means, setup)
    return replace(
        result,
        rated_peak=peak(spec.emc_mhz if spec else None),
        mode_peak=peak(cap_mhz),
        clock_peak=peak(clock_mhz),
        clock_mhz=clock_mhz,
    )


def conclude(bench: Bench) -> Conclusion:
    """Whatever makes the figures doubtful comes before any comparison of them."""
    products = [result for result in bench.results if result.test != COPY]
    if wrong := [fault for fault in bench.faults if fault.status == "wrong"]:
        text = f"No conclusion: wrong results in {_names(wrong)}. The GPU, cuBLAS or jettop is at fault."
        return Conclusion("wrong", text)
    if bench.faults:
        return Conclusion("incomplete", f"No conclusion: {_names(bench.faults)} did not finish.")
    if not products:
        return Conclusion("incomplete", "No conclusion: no matrix product could be run.")
    return _mismatch(bench, products) or _hindrance(bench, products) or _comparison(bench, products)


def _mismatch(bench: Bench, products: list[Result]) -> Conclusion | None:
    if text := next((result.contradiction for result in products if result.contradiction), None):
        return Conclusion("mismatch", f"{text}.")
    verified = (result for result in products if result.peak_verified)
    if above := [one for one in verified if (one.of_mode or one.of_clock or 0) > OVERSHOOT_RATIO]:
        return Conclusion("mismatch", f"{_names(above)} ran above the peak; check --device and --mode.")
    return None


def _hindrance(bench: Bench, products: list[Result]) -> Conclusion | None:
    if (busy := bench.busy_before_pct or 0) >= _BUSY_PCT:
        text = (
            f"The GPU was already {busy:.0f}% busy, so these rates may be low. Stop that work and run again."
        )
        return Conclusion("shared", text)
    for cause, remedy in ("heat", "Check the cooling."), ("over-current", "A lower power mode may avoid it."):
        if hit := [result for result in bench.results if cause in result.throttled]:
            return Conclusion("throttled", f"The board was throttled by {cause} in {_names(hit)}. {remedy}")
    clocks = {one: one.clock_peak / one.mode_peak for one in products if one.clock_peak and one.mode_peak}
    if slow := [result for result in clocks if clocks[result] < _HELD_DOWN]:
        return Conclusion(
            "low_clock",
            f"The GPU's clock was as low as {format_share(min(clocks.values()))} of this mode's cap in "
            f"{_names(slow)}. Try again after 'sudo jetson_clocks'.",
        )
    return None


def _comparison(bench: Bench, products: list[Result]) -> Conclusion:
    shares = {result.test: share for result in products if (share := result.of_mode or result.of_clock)}
    if not shares:
        unknown, option = ("mode", "--mode") if bench.setup.spec else ("module", "--device")
        text = f"The {unknown} is not known, so there is no peak to compare with; {option} gives it."
        return Conclusion("no_peak", text, False)
    owners = {test: share for test in shares if (share := bench.owners_share(test))}
    if not owners:
        best = max(shares, key=shares.__getitem__)
        text = (
            f"The best product, {label(best)}, reached {format_share(shares[best])} of its peak. "
            "There is no owner's report to say whether that is usual."
        )
        return Conclusion("no_reports", text + _mode_cost(bench, products[0]), False)
    worst = min(owners, key=lambda test: shares[test] / owners[test])
    if shares[worst] < owners[worst] * _NEAR_OWNERS:
        return Conclusion(
            "below_reports",
            f"{label(worst)} reached {format_share(shares[worst])} of its peak, and an owner reports "
            f"{format_share(owners[worst])}. The board's readings do not show why.",
        )
    compared = [result for result in products if result.test in owners]
    text = f"This board is near or above one owner's share of the peak in {_names(compared)}."
    return Conclusion("near_reports", text + _slow_copy(bench) + _mode_cost(bench, products[0]), False)


def _slow_copy(bench: Bench) -> str:
    """A remark on a slow copy. It changes no conclusion, since the owner copied in another way."""
    ours = next((result.of_mode for result in bench.results if result.test == COPY), None)
    is_slow = ours and ours < (bench.owners_share(COPY) or 0) * _NEAR_OWNERS
    return " Its copy is well below theirs, which used another method." if is_slow else ""


def _mode_cost(bench: Bench, result: Result) -> str:
    if not (result.mode_peak and result.rated_peak) or result.mode_peak > 0.99 * result.rated_peak:
        return ""
    mode = printable(bench.setup.mode_name or "This mode")
    return f" {mode} allows {format_share(result.mode_peak / result.rated_peak)} of the rated peak."


def _names(tests: Sequence[Result | Untimed]) -> str:
    return joined(["the copy" if one.test == COPY else label(one.test) for one in tests], "and")
