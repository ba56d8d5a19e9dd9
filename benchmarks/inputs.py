"""Large logs, made once and kept."""

from itertools import cycle, islice

import click

import jettop
from benchmarks.bench import CACHE
from benchmarks.rig.log import lines as made_up_lines
from jettop.api.recording import Recorder


def generated(rig, lines):
    def write(path):
        with path.open("w") as log:
            log.writelines(made_up_lines(lines))

    return _kept(f"generated-{lines}.log", write)


def repeated(rig, name, lines):
    """One of `rig.real_logs`, repeated to that length."""

    def write(path):
        real = (rig.logs / name).read_bytes().splitlines()
        with path.open("wb") as log:
            log.writelines(line + b"\n" for line in islice(cycle(real), lines))

    return _kept(f"repeated-{lines}-{name}", write)


def recorded(rig, lines):
    """The generated log's samples, as a recording."""

    def write(path):
        with Recorder(path) as recorder:
            for sample in jettop.read(generated(rig, lines)).timeline:
                recorder.write(sample)

    return _kept(f"generated-{lines}.jettop", write)


def phased(rig, lines, count):
    """A marks file that cuts the generated log into so many requests, and that log with a line for each."""
    log, step = generated(rig, lines), lines // count

    def write_marks(path):
        first = jettop.read(log).timeline.timestamp[0]
        starts = (first + number * step for number in range(count))
        path.write_text("".join(f"request,{at + 0.1:.3f},{at + 0.9 * step:.3f}\n" for at in starts))

    def write_log(path):
        with log.open("rb") as plain, path.open("wb") as marked:
            marked.writelines(b"== request\n" * (not row % step) + line for row, line in enumerate(plain))

    return _kept(f"marks-{lines}-{count}.csv", write_marks), _kept(f"marked-{lines}-{count}.log", write_log)


def _kept(name, write):
    path, unfinished = CACHE / name, CACHE / f"{name}.part"
    if not path.exists():
        click.echo(f"Writing {path}", err=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished.unlink(missing_ok=True)
        write(unfinished)
        unfinished.rename(path)
    return path
