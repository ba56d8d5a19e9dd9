import pytest

from jettop.analysis.gate.checks import Gate
from jettop.analysis.gate.fail_if import parse_limit
from jettop.analysis.runs.document import document
from jettop.analysis.summary import summarise
from jettop.model.errors import MisuseError
from jettop.runtime.logs import load
from jettop.sources.opening import SourceOptions, open_log
from jettop.specs.overrides import Overrides
from tests.analysis.timelines import analysed, of_readings, write_log


def failure_of(condition, summary):
    return next(iter(Gate([parse_limit(condition)]).check([("", document(summary))]).failures), None)


@pytest.mark.parametrize(
    ("condition", "failure"),
    [
        ("temp.gpu_c.max>85", "temp.gpu_c.max>85 is true, at 86.5"),
        ("temp.gpu_c.max > 86.5", None),
        ("temp.gpu_c.max>=86.5", "is true"),
        ("temp.gpu_c.min<-10", None),
        ("energy_j>0.01k", "is true, at 20"),
        ("flops.busy.mean<20T", "is true, at ≤ 1.65"),
        ("events.throttling>0", None),
        ("events.gap>0", None),
        ("temp.cpu_c.max>85", "cannot check"),
        ("events.over_current>0", "cannot check"),
        ("workload.items_per_s<100", "cannot check"),
    ],
)
def test_limits(condition, failure):
    summary = summarise(analysed([{"temp": temp, "watts": 10, "gpu": 99} for temp in (80, 86.5, 81)]))
    found = failure_of(condition, summary)
    assert failure in found if failure else found is None


@pytest.mark.parametrize(
    ("condition", "remedy"),
    [
        ("temp.gpu_c.max", "in quotes"),
        ("temp.gpu_c>85", "as in temp.gpu_c.max"),
        ("power.totl_w.max>5", "did you mean power.total_w.max"),
        ("samples>nan", "not a"),
    ],
)
def test_a_misspelt_limit_is_refused(condition, remedy):
    with pytest.raises(MisuseError, match=remedy):
        parse_limit(condition)


def outcome(condition, analyst):
    failure = failure_of(condition, summarise(analyst))
    return "passes" if failure is None else "unchecked" if "cannot check" in failure else "fails"


@pytest.mark.parametrize(
    ("name", "there", "lacking", "missing", "expected"),
    [
        ("temp.gpu_c", 50, {"gpu.load_pct": 50}, range(5, 60), "unchecked"),
        ("temp.gpu_c", 90, {"gpu.load_pct": 50}, range(5, 60), "fails"),
        ("temp.cpu_c", 50, {}, range(20, 30), "unchecked"),
        ("temp.gpu_c", 50, {"gpu.load_pct": 0}, range(5, 60), "passes"),
        ("temp.cv0_c", 50, {}, range(5, 60), "passes"),
        ("temp.cv0_c", 50, {"engine.nvdla0.on": 1}, range(5, 60), "unchecked"),
        ("cpu.4.load_pct", 50, {"cpu.4.on": 0}, range(5, 60), "passes"),
        ("engine.vic.load_pct", 50, {"engine.vic.on": 0}, range(55), "passes"),
        ("emc.load_pct", 50, {}, range(3), "passes"),
        ("drive.nvme0.temp_c", 50, {}, {*range(60)} - {0, 30}, "passes"),
    ],
)
def test_a_reading_must_cover_the_time_that_its_part_was_on(name, there, lacking, missing, expected):
    rows = [lacking if row in missing else {name: there} for row in range(60)]
    assert outcome(f"{name}.max>85", of_readings(rows)) == expected


def test_work_may_start_late_but_power_may_not():
    late = analysed([{"gpu": 50}] * 40 + [{"gpu": 99, "items": 600, "watts": 9}] * 20)
    assert outcome("workload.items_per_s.p50<500", late) == "passes"
    assert outcome("energy_j>1k", late) == "unchecked"


def test_a_fan_that_never_turned_may_have_no_wire_and_fails_only_on_a_hot_board():
    assert outcome("events.fan_stalled>0", analysed([{"duty": 90, "rpm": 0}] * 9)) == "unchecked"
    assert outcome("events.fan_stalled>0", analysed([{"duty": 90, "rpm": 0, "temp": 95}] * 9)) == "fails"
    assert outcome("events.fan_stalled>0", analysed([{"duty": 0, "rpm": 0}] * 9)) == "passes"


def loaded(path, **options):
    return load(open_log(SourceOptions(file=str(path), **options)), Overrides()).analyst


def test_events_that_a_tegrastats_log_cannot_hold(tmp_path):
    log = loaded(write_log(tmp_path / "stamped.log", [{}] * 9))
    for kind in ("mode_change", "phase", "reboot", "fan_stalled", "out_of_memory", "unclean_end"):
        assert (outcome(f"events.{kind}>0", log), outcome(f"events.{kind}<1", log)) == ("unchecked",) * 2
    assert outcome("events.gap>0", log) == "passes"
    bare = write_log(tmp_path / "bare.log", [{}] * 9, start=None)
    assert outcome("events.gap>0", loaded(bare)) == "unchecked"
    assert outcome("events.gap>0", loaded(bare, interval_s=1.0)) == "unchecked"


@pytest.mark.parametrize(
    ("at", "stamp", "expected"), [(4, 5004, "passes"), (3000, 8000, "fails"), (3, 20, "unchecked")]
)
def test_a_restart_does_not_hide_an_outage(at, stamp, expected):
    rows = [*({"stamp": 5000 + n} for n in range(3)), {"at": at, "stamp": stamp, "after": "new_run"}]
    assert outcome("events.gap>0", analysed(rows)) == expected


def test_the_shared_cases(shared):
    assert outcome("events.gap>0", loaded(shared / "cases/logs/outage-and-restart.log")) == "fails"
    assert outcome("temp.gpu_c.max>85", loaded(shared / "cases/logs/sensor-lost.log")) == "unchecked"
