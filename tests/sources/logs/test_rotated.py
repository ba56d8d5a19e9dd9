"""A recorder's numbered files are one log."""

import gzip
import json
from itertools import islice

import pytest

from jettop import read
from jettop.model.errors import MisuseError
from jettop.model.sample import Sample
from jettop.sources.opening import SourceOptions, logs_in, open_source
from jettop.sources.recording.recorder import Recorder


def sample(second):
    return Sample(second, {"rail.vdd_in_w": 10.0, "gpu.load_pct": second % 100}, 1.7e9 + second)


def record(path, seconds=40):
    """Its files, oldest first. Each holds ten samples."""
    with Recorder(path, max_size=10**6) as recorder:
        for second in range(seconds):
            write(recorder, second)
    return sorted(path.parent.glob(f"{path.stem}.*{path.suffix}"))


def write(recorder, second):
    recorder._rotation.file_size = recorder._file.size if second and not second % 10 else 10**5
    recorder._rotation.make_room = lambda _: None
    recorder.write(sample(second))


def times(log):
    return list(log.timeline.time_s)


def test_they_are_read_by_number_however_they_are_named_or_packed(tmp_path):
    files = record(tmp_path / "robot.jettop")
    files = [
        old.rename(tmp_path / f"robot.{n}.jettop") for old, n in zip(files, range(9998, 10002), strict=True)
    ]
    for path in files[:2]:
        path.with_suffix(".jettop.gz").write_bytes(gzip.compress(path.read_bytes()))
    files[0].unlink()
    (tmp_path / "robot.10002.jettop").touch()  # the power failed at once
    for given in (sorted(tmp_path.iterdir()), tmp_path / "robot.jettop", tmp_path / "robot.*.jettop"):
        log = read(given)
        assert (times(log), log.timeline.breaks, log.notes) == ([*range(40)], {}, ())
    assert log.name.endswith("robot.*.jettop")
    assert len(read(files[2])) == 10


def test_a_missing_file_is_a_gap(tmp_path):
    record(tmp_path / "robot.jettop")[1].unlink()
    log = read(tmp_path / "robot.jettop")
    assert (times(log), log.timeline.breaks) == ([*range(10), *range(20, 40)], {10: "gap"})
    assert "lacks 1 numbered file" in log.notes[0]


def test_each_recorder_is_one_run_and_other_numbered_recordings_are_rivals(tmp_path, jettop):
    robot, rover = record(tmp_path / "robot.jettop"), record(tmp_path / "rover.jettop", 20)
    trials = [tmp_path / f"trial.00000{n}.jettop" for n in (1, 2)]
    for path in trials:
        with Recorder(path) as recorder:
            recorder.write(sample(0))
    done = jettop("summary", "--json", rover[1], *robot[::-1], *trials, rover[0])
    assert [each["energy_j"] for each in json.loads(done.stdout)] == [190, 390, None, None]
    assert len(jettop("export", *robot).stdout.splitlines()) == 41
    with pytest.raises(MisuseError, match="2 logs"):
        read(trials)
    assert len(logs_in([str(trials[0])] * 2)) == 2


def test_following_goes_on_into_each_new_file(tmp_path):
    with Recorder(tmp_path / "robot.jettop", max_size=10**6) as recorder:
        write(recorder, 0)
        source = open_source(SourceOptions(file=str(recorder.path), follow=True))
        seen = (each.time_s for block in source for each in block)
        assert next(seen) == 0
        for second in range(1, 35):
            write(recorder, second)
        assert list(islice(seen, 34)) == [*range(1, 35)]
        source.stop()
        assert not list(seen)
