"""`jettop bench`."""

import click

from jettop.cli import options
from jettop.cli.command import command_with_examples
from jettop.cli.progress import note, progress
from jettop.cli.stopping import until_signalled
from jettop.outputs.json_text import print_json
from jettop.runtime.bench import bench
from jettop.sources.opening import SourceOptions


@command_with_examples(
    "jettop bench                     with 'jettop' open in another terminal",
    "jettop bench --json > bench.json",
)
@options.as_json
@options.live_root
@options.device
@options.mode
@options.as_source
def bench_command(as_json: bool, source: SourceOptions) -> int:
    """Time matrix products and a memory copy on this GPU, against its peaks.

    It needs CUDA 11 or later with cuBLAS, and loads the GPU fully for under a minute.
    Any open dashboard shows each test as it runs.
    """
    made = None
    with until_signalled(), progress("Timing the GPU") as on_progress:
        made = bench(source, on_progress)
    if made is None:
        raise click.Abort

    from jettop.analysis.bench import label
    from jettop.outputs.bench import document, render
    from jettop.outputs.console import console

    if as_json:
        print_json(document(made))
        for fault in made.faults:
            note(f"{label(fault.test)}: {fault.reason}")
    else:
        console().print(render(made))
    return 1 if made.faults or not made.results else 0
