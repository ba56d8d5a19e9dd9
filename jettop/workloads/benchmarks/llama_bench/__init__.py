"""llama.cpp's llama-bench: a result for each of its tests."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from jettop.workloads.benchmarks.llama_bench.counts import Counts
from jettop.workloads.benchmarks.llama_bench.rows import Row, read_rows
from jettop.workloads.benchmarks.llama_bench.rows import recognises as recognises
from jettop.workloads.benchmarks.llama_bench.timing import sections
from jettop.workloads.benchmarks.result import Origin, Result

_LONGEST_SETTING = 40


def parse(text: str, origin: Origin) -> list[Result]:
    rows, counts = read_rows(text), Counts(origin)
    results = []
    if layers := ",".join(origin.option("-ngl", "--n-gpu-layers")):
        _fill_in_gpu_layers(rows, layers)
    for row, name, (section, notes) in zip(rows, _names(rows), sections(rows, origin), strict=True):
        result = Result(
            name,
            row.avg_ts,
            section=section,
            engine="cpu" if row.is_on_cpu else "gpu",
            unit="tokens",
            prompt_share=row.n_prompt / row.tokens if row.tokens else None,
            headline=not row.n_prompt,
            notes=notes,
        )
        results.append(counts.added_to(result, row))
    return results


def _fill_in_gpu_layers(rows: Sequence[Row], given: str) -> None:
    """The table of a build with BLAS leaves -ngl out. Any row of a sweep may then be partly offloaded."""
    for row in rows:
        if "ngl" not in row.settings:
            row.n_gpu_layers = int(given) if re.fullmatch(r"-?\d{1,9}", given) else 1


def _names(rows: Sequence[Row]) -> Iterator[str]:
    """The model and the test; then the settings in which namesakes differ, and a number if none does."""
    values = defaultdict[str, defaultdict[str, set[str]]](lambda: defaultdict(set))
    for row in rows:
        for setting, value in row.settings.items():
            values[row.title][setting].add(value)
    seen = Counter[str]()
    for row in rows:
        differing = (each for each in row.settings.items() if len(values[row.title][each[0]]) > 1)
        name = " ".join([row.title, *(f"{key}={value[-_LONGEST_SETTING:]}" for key, value in differing)])
        seen[name] += 1
        yield f"{name} #{seen[name]}" if seen[name] > 1 else name
