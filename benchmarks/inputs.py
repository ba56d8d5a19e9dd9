"""Large logs, made once and kept. One that needs a real log is None without it."""

import random
import re
from datetime import datetime, timedelta
from itertools import cycle, islice

import click

import jettop
from benchmarks.bench import CACHE
from benchmarks.rig.log import lines as made_up_lines
from jettop.api.demo import simulate
from jettop.api.recording import Recorder

_STAMP, _STAMP_FORMAT = re.compile(rb"\d\d-\d\d-\d{4} \d\d:\d\d:\d\d"), "%m-%d-%Y %H:%M:%S"
_PAUSE = timedelta(minutes=1)
_ENGINES = (b"NVENC", b"NVDEC", b"NVJPG", b"VIC", b"OFA", b"NVDLA0")


def generated(rig, lines):
    def write(path):
        with path.open("w") as log:
            log.writelines(made_up_lines(lines))

    return _kept(f"generated-{lines}.log", write)


def repeated(rig, name, lines, pause_every=None):
    """A real log, over and over. Each pass is stamped after the last, or it would be left out as a copy."""
    real = rig.real_lines(name)

    def passes():
        stamps = [
            found and datetime.strptime(found[0].decode(), _STAMP_FORMAT) for found in map(_STAMP.match, real)
        ]
        if not all(stamps):
            yield from cycle(real)
        length = stamps[-1] - stamps[0] + timedelta(seconds=1)
        for row, (line, stamp) in enumerate(cycle(zip(real, stamps, strict=True))):
            stamp += length * (row // len(real)) + _PAUSE * (row // pause_every if pause_every else 0)
            yield _STAMP.sub(stamp.strftime(_STAMP_FORMAT).encode(), line, count=1)

    return real and _kept_lines(f"rising-{lines}-{pause_every or 0}-{name}", lambda: islice(passes(), lines))


def copied(rig, name, lines):
    """A real log, over and over with the same stamps."""
    real = rig.real_lines(name)
    return real and _kept_lines(f"repeated-{lines}-{name}", lambda: islice(cycle(real), lines))


def switching(rig, lines):
    """The generated log, in which one of six engines switches on or off in every third line."""

    def switched():
        chance, on = random.Random(0), set()
        with generated(rig, lines).open("rb") as log:
            for row, line in enumerate(log):
                if row % 3 == 0:
                    on ^= {chance.choice(_ENGINES)}
                for engine in _ENGINES:
                    state = b"40%@729" if engine in on else b"off"
                    line = re.sub(rb" %b \S+" % engine, b" %b %b" % (engine, state), line)
                yield line.rstrip()

    return _kept_lines(f"switching-{lines}.log", switched)


def simulated(samples):
    """A recording of the demo's board, with its workload."""

    def write(path):
        with Recorder(path) as recorder:
            for sample in islice(simulate("vision"), samples):
                recorder.write(sample)

    return _kept(f"simulated-{samples}.jettop", write)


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


def _kept_lines(name, lines):
    def write(path):
        with path.open("wb") as log:
            log.writelines(line + b"\n" for line in lines())

    return _kept(name, write)


def _kept(name, write):
    path, unfinished = CACHE / name, CACHE / f"{name}.part"
    if not path.exists():
        click.echo(f"Writing {path}", err=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished.unlink(missing_ok=True)
        write(unfinished)
        unfinished.rename(path)
    return path
