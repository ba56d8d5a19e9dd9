"""What a benchmark's output says about one test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from jettop.model.units import Precision
from jettop.model.work import Engine, ItemUnit, Latency


@dataclass(frozen=True)
class Origin:
    """What is known of an output besides its text: where it is saved, or how it ran under `jettop run`."""

    folder: str = ""
    arguments: Sequence[str] = ()
    started: float = 0.0  # seconds since 1970
    arrivals: Sequence[float] = ()  # when each line began to arrive

    def option(self, *names: str) -> list[str]:
        return [value for name, value in pairwise(self.arguments) if name in names]


@dataclass(frozen=True)
class Section:
    """The timed part of a test. Its length is exact, but stamps of whole seconds only bracket its end."""

    length_s: float
    earliest_end: float  # these three are seconds since 1970
    likely_end: float
    latest_end: float
    in_utc: bool  # or else in the board's local time, kept as if it were UTC
    guess: bool = True  # whether the likely end may stand for the true one, where the log does not show that


@dataclass(frozen=True)
class Result:
    """One test of a benchmark, as its output gives it."""

    name: str
    items_per_s: float
    ops_per_item: float | None = None
    precision: Precision | None = None
    section: Section | None = None
    sparse: bool = False
    engine: Engine = "gpu"
    unit: ItemUnit = "items"
    of_images: bool = False
    batch: int | None = None
    sm_count: int | None = None
    latency_s: Latency | None = None
    prompt_share: float | None = None  # of the items, where they are tokens
    bytes_per_item: float | None = None
    weight_bits: float | None = None
    why_no_ops: str = "For measured FLOPS, give --ops-per-item or --onnx."
    headline: bool = True  # the first such test stands for the whole benchmark
    notes: tuple[str, ...] = ()


Benchmark = Sequence[Result]


def with_ops(benchmark: Benchmark, ops_per_item: float | None) -> Benchmark:
    return [replace(result, ops_per_item=ops_per_item or result.ops_per_item) for result in benchmark]
