"""The options that say what work was done: a count of operations, a model, or a benchmark's output."""

from functools import cache, wraps
from pathlib import Path
from typing import Any

import click

from jettop.cli.command import Command
from jettop.cli.options import COUNT, INPUT_FILE


def operation_count(command: Command) -> Command:
    given = click.option(
        "--ops-per-item",
        type=COUNT,
        metavar="N",
        help="Operations in one item, such as 8.18G. A multiply-add is two.",
    )
    counted = click.option(
        "--onnx", type=INPUT_FILE, metavar="MODEL", help="Count the operations in one item from this model."
    )
    shapes = click.option(
        "--shapes",
        metavar="SHAPES",
        help="Input sizes that the --onnx model leaves open, such as image:1x3x480x640,mask:1x128.",
    )
    return given(counted(shapes(command)))


@cache  # many runs may share one model
def count_ops(ops_per_item: float | None, onnx: Path | None, shapes: str | None) -> float | None:
    """The operations in an item, from the options of `operation_count`."""
    if onnx and ops_per_item:
        raise click.UsageError("--ops-per-item and --onnx both give the operations; use one")
    if shapes is not None and not onnx:
        raise click.UsageError("--shapes gives the sizes of a model's inputs, so it needs --onnx")
    if not onnx:
        return ops_per_item
    from jettop.workloads import onnx_model

    return onnx_model.count_ops(onnx, None if shapes is None else onnx_model.parse_shapes(shapes))


def ops_per_item(command: Command) -> Command:
    """The options of `operation_count`, passed on as one `ops_per_item` argument."""

    @wraps(command)
    def gather(
        *args: Any, ops_per_item: float | None, onnx: Path | None, shapes: str | None, **rest: Any
    ) -> Any:
        # The probe has the shapes of each call.
        if onnx and rest.get("count") and shapes is None and not ops_per_item:
            onnx.open("rb").close()  # since the probe could only go without it
            return command(*args, ops_per_item=None, engine_model=onnx, **rest)
        return command(*args, ops_per_item=count_ops(ops_per_item, onnx, shapes), **rest)

    return operation_count(gather)


workload = click.option(
    "--workload",
    type=INPUT_FILE,
    metavar="OUTPUT",
    help="What trtexec or llama-bench printed while the log was taken.",
)


def benchmark(command: Command) -> Command:
    """--workload and the operation count, passed on as one `benchmark` argument, which may be None."""

    @wraps(command)
    def gather(*args: Any, workload: Path | None, ops_per_item: float | None, **rest: Any) -> Any:
        if workload is None:
            if ops_per_item:
                raise click.UsageError("an operation count needs --workload, to give the items per second")
            return command(*args, benchmark=None, **rest)
        from jettop.workloads.benchmarks.output import read_benchmark

        return command(*args, benchmark=read_benchmark(workload, ops_per_item), **rest)

    return workload(ops_per_item(gather))
