"""A marks file means the same however its times are written, and however it was saved."""

import time
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jettop
from jettop.model.errors import JettopError
from tests.analysis.timelines import orin_line, write_log

START = datetime(2026, 3, 9, 14, 0)
EPOCH = 1773061200  # 13:00 UTC, which the board's clock shows as 14:00
EXPECTED = [("warm, up", 2, 8.5), ("détect", 10.5, 9.5)]
CLEAN = 'name,start,end\n"warm, up",2,10.5\ndétect,10.5,20\n'


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return jettop.read(write_log(tmp_path_factory.mktemp("marks") / "a.log", [{}] * 21, START))


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    def choose(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    monkeypatch.delenv("TZ", raising=False)
    yield choose
    monkeypatch.undo()
    time.tzset()


def phases(log, marks, folder=None):
    if folder:
        (path := folder / "marks.csv").write_bytes(marks if isinstance(marks, bytes) else marks.encode())
    found = log.summary(marks=path if folder else marks)["phases"]
    return [(each["name"], round(each["start_s"], 2), round(each["duration_s"], 2)) for each in found]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        "Name\tStart\tEnd\r\nwarm, up\t2\t10.5\r\ndétect\t10.5\t20".encode("utf-16"),
        "warm, up;2;10,5\n;;\n\ndétect;10,5;20\n",
        "sep=;\nMessung vom 9. März\n\nPhase;Anfang;Ende\nwarm, up;2,000;10,500\ndétect;10,500;20,000\n",
        ',end_ms,start_ms,label,note\n0,20000,10500,détect,x\n1,10500,2000,"warm, up",y\n',
        CLEAN + "Total,12.5,30.5\n",
        "Phase;Start;End;Dauer\nwarm, up;2;10,5;8,5\ndétect;10,5;20;9,5\nSumme;;;18\n",
        '"warm, up",46090.5833564815,2026-03-09 14:00:10.5\ndétect,14:00:10.5,46090.5835648148\n',
        '# by hand\n"warm, up", 2s\ndétect, +0:10.5,\n',
    ],
)
def test_however_it_was_saved(log, tmp_path, content):
    assert phases(log, content, tmp_path) == EXPECTED


@pytest.mark.parametrize(
    "write",
    [
        lambda at, s: f"{EPOCH + s}",
        lambda at, s: f"{EPOCH + s:,.2f}",
        lambda at, s: f"{(EPOCH + s) * 1e9:.0f}",
        lambda at, s: f"{at:%FT%T.%f}"[:-5],
        lambda at, s: f"{at - timedelta(hours=1):%FT%T.%f}123Z",
        lambda at, s: f"{at:%T.%f}",
        lambda at, s: f"{at:%I:%M:%S.%f} PM",
        lambda at, s: f"3/9/2026 {at:%I:%M:%S.%f} PM",
        lambda at, s: f"Mon Mar 9 {at:%T.%f} CET 2026",
        lambda at, s: f"{EPOCH + s:,.2f}".replace(",", "\xa0"),
        lambda at, s: f"09/03/26 {at:%T.%f}",
        lambda at, s: f"09.03.2026 {at:%T,%f}",
        lambda at, s: f"{(at - datetime(1899, 12, 30)) / timedelta(days=1):.10f}",
    ],
)
def test_however_its_times_are_written(log, tmp_path, write):
    a, b, c = (write(START + timedelta(seconds=s), s) for s in (2, 10.5, 20))
    assert phases(log, f'"warm, up","{a}","{b}"\ndétect,"{b}","{c}"\n', tmp_path) == EXPECTED


def test_a_phase_may_be_called_total(log):
    assert phases(log, [("a", 0, 5), ("total", 0, 20)]) == [("total", 0, 20), ("a", 0, 5)]


def test_a_program_gives_rows(log):
    aware = datetime.fromtimestamp(EPOCH + 10.5, timezone.utc)
    assert (
        phases(log, [("warm, up", START + timedelta(seconds=2), aware), ("détect", 10.5, None)]) == EXPECTED
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,start,end\n", "no phases"),
        ("a,1,2\nb,3,soon\n", "line 2: 'soon' is not a place"),
        ("a,1,2\n\nb,,4\n", "line 3: there is no start"),
        ("a,5,2\n", "line 1: it ends at '2', before its start"),
        ("a,nan,2\n", "'nan' is not a place"),
        ("name,start,duration\na,1,2\n", "it gives lengths"),
        ("a,1.77306E+09,1.77306E+09\n", "has lost its seconds"),
        ("a,3/9/2026 14:00,3/9/2026 14:01\n", "has lost its seconds"),
        ("a,100,200\n", "no phase of .* lies in it.*lasts 20 s"),
        (f"a,{EPOCH + 600},{EPOCH + 605}\n", "in no time zone"),
        (b"PK\3\4\0\0", "save it as CSV"),
        ("a,1,2\n" * 100_001, "over 100,000 phases"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_is_named(log, tmp_path, content, message):
    with pytest.raises(JettopError, match=message):
        phases(log, content, tmp_path)


@given(st.text('a,;"\n0123456789.:-+eETZ/ ', max_size=40))
def test_any_text_gives_phases_in_the_log_or_a_message(log, tmp_path_factory, text):
    try:
        found = phases(log, f"a,{text}", tmp_path_factory.getbasetemp())
    except JettopError:
        return
    assert all(0 <= start <= start + duration <= 20.01 for _, start, duration in found)


def test_phases_beyond_the_log_are_cut_or_left_out_with_a_note(log):
    summary = log.summary(marks=[("a", 15, 30), ("b", 40, 50)])
    assert [(each["name"], each["energy_j"]) for each in summary["phases"]] == [("a", 50)]
    assert [note.partition(",")[0] for note in summary["notes"]] == [
        "Outside the log",
        "Partly outside the log",
    ]


def test_the_only_zone_that_fits_is_taken_and_named(log):
    summary = log.summary(start=EPOCH + 5, end=EPOCH + 12)
    assert (summary["start_s"], summary["duration_s"]) == (5, 7)
    assert "read as UTC+1," in summary["notes"][0]


@pytest.mark.parametrize(
    ("own_h", "is_the_boards", "start_s"),
    [
        (0, "", 0),
        (1, "TZ", 3600),
        (1, "tegrastats", 3600),
        (1, "", "fit UTC and UTC\\+1. Set TZ"),
        (-5, "tegrastats", "fit UTC to UTC\\+3. Set TZ"),
    ],
)
def test_a_long_log_is_in_the_computers_zone_unless_that_is_in_doubt(
    tmp_path, monkeypatch, own_h, is_the_boards, start_s
):
    monkeypatch.setattr(time, "localtime", lambda _: SimpleNamespace(tm_gmtoff=3600 * own_h))
    monkeypatch.setenv("PATH", str(tmp_path))
    if is_the_boards == "TZ":
        monkeypatch.setenv("TZ", "CET-1")
    elif is_the_boards:
        (tmp_path / "tegrastats").touch(0o755)
    lines = (orin_line(START + timedelta(minutes=n)) for n in range(200))
    (path := tmp_path / "a.log").write_text("".join(lines))
    log, marks = jettop.read(path), [("a", EPOCH + 3600, EPOCH + 3900)]
    if isinstance(start_s, str):
        with pytest.raises(JettopError, match=start_s):
            log.summary(marks=marks)
    else:
        assert phases(log, marks) == [("a", start_s, 300)]
        summary = log.summary(start=EPOCH + 3600)
        assert (summary["start_s"], "as on this computer" in summary["notes"][-1]) == (start_s, True)


def test_a_log_that_names_its_zone_needs_no_other(tmp_path, zone):
    lines = (f"{START + timedelta(minutes=n):%FT%T}+01:00 {orin_line()}" for n in range(200))
    (path := tmp_path / "a.log").write_text("".join(lines))
    zone("JST-9")
    assert phases(jettop.read(path), [("a", EPOCH + 3600, "15:05:00")]) == [("a", 3600, 300)]


def test_a_time_of_day_may_pass_midnight_but_not_come_twice(tmp_path):
    (path := tmp_path / "a.log").write_text("".join(orin_line(START + timedelta(hours=n)) for n in range(26)))
    assert phases(jettop.read(path), [("night", "23:00", "01:00")]) == [("night", 9 * 3600, 7200)]
    with pytest.raises(JettopError, match="shows 14:30:00 more than once"):
        phases(jettop.read(path), [("a", "14:30", "16:00")])


def test_a_log_without_stamps_takes_only_offsets(tmp_path):
    log = jettop.read(write_log(tmp_path / "a.log", [{}] * 21, None))
    assert phases(log, CLEAN, tmp_path) == EXPECTED
    with pytest.raises(JettopError, match="no timestamps"):
        phases(log, [("a", EPOCH, EPOCH + 5)])
