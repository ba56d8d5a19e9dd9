"""config.yaml: defaults that every command takes alike, and groups of hosts."""

import json
import sys
import tracemalloc

import pytest

from jettop.cli.config import Config, load
from jettop.model.errors import JettopError
from tests import boards

LINE = "RAM 900/7620MB (lfb 9x4MB) CPU [5%@729,5%@729] GR3D_FREQ 50%@612 gpu@40.5C VDD_IN 5000mW/5000mW\n"
ORIN = ("--device", "orin-nano-8gb")


@pytest.fixture
def log(tmp_path):
    (tmp_path / "é.log").write_text(LINE * 11)
    return tmp_path / "é.log"


@pytest.fixture
def root(tmp_path):
    return boards.unpack("orin-nano", tmp_path / "board")


def test_the_precision_is_a_default_for_every_command(jettop, config_file, log, root):
    config_file.write_text("precision: int8")
    gemm = ("--gemm", "64x64x64", "--time", "1ms")
    for command in (("summary", log, *ORIN), ("snapshot", "--root", root), ("roofline", *ORIN, *gemm)):
        assert json.loads(jettop(*command, "--json").stdout)["precision"] == "int8"


@pytest.mark.parametrize(
    ("words", "shown"), [((*ORIN, "--precision", "fp32"), "fp32"), (("--device", "nano"), "fp16")]
)
def test_it_yields_to_an_option_and_to_a_module_without_it(jettop, config_file, log, words, shown):
    config_file.write_text("precision: int8")
    assert json.loads(jettop("summary", log, "--json", *words).stdout)["precision"] == shown


def test_it_never_relabels_or_hides_work(jettop, config_file, root, tmp_path):
    config_file.write_text("precision: int8\ninterval: 50ms")
    program = "import jettop, time\nwith jettop.workload('net', 1e9, 'fp16') as w: w.add(9); time.sleep(1)"
    jettop("run", "--root", root, "--report", tmp_path / "r.json", "--", sys.executable, "-c", program)
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["precision"], report["workload"]["precision"]) == ("fp16", "fp16")
    assert report["ladder"]["flops.measured"] > 0
    assert report["period_s"] < 0.15  # run's own default is 0.2


def test_the_interval_says_nothing_of_a_log(jettop, config_file, log):
    config_file.write_text("interval: 100ms")
    found = json.loads(jettop("summary", log, "--json").stdout)
    assert (found["duration_s"], found["period_assumed"]) == (10, True)


def test_ascii_holds_for_text_notes_and_errors(jettop, config_file, log):
    config_file.write_text("ascii: true")
    done = jettop("summary", log, log.with_name("ñ.log"), status=1)
    assert "40.5 C" in done.stdout
    assert "left out: cannot read" in done.stderr
    assert (done.stdout + done.stderr).isascii()
    assert "?.log" in jettop("export", "ñ.log", status=1).stderr


@pytest.mark.parametrize(
    "words",
    ["summary --json", "summary --format csv", "summary --format markdown", "summary --html -", "export"],
)
def test_data_stays_utf8_with_ascii_and_in_the_c_locale(jettop, config_file, log, words):
    config_file.write_text("ascii: true")
    (marks := log.with_name("marks.csv")).write_bytes("détect,0,3".encode())
    c_locale = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    data = jettop(*words.split(), log, "--marks", marks, env=c_locale, encoding="utf-8").stdout
    assert "détect" in data
    assert words == "export" or "é" in data.replace("détect", "")  # the log's name


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("them: light", "no field `them`; the fields are theme, ascii, interval, precision, groups"),
        ("theme: blue", "`theme` takes dark, light, ansi, not 'blue'"),
        ("precision: 16", "`precision` takes fp64"),
        ("interval: 2", "write 2s or 2ms"),
        ("interval: 0.5", "write 0.5s or 0.5ms"),
        ("interval: soon", "`interval`: 'soon' is not a length of time"),
        ("ascii: please", "`ascii`: expected `bool`"),
        ("groups:\n  lab: a b", "the group `lab` needs a list of names"),
        ("groups:\n  lab: []", "the group `lab` needs a list of names"),
        ("groups:\n  lab: [a, 42]", "the group `lab` needs a list of names, such as [orin1, '42']"),
        ("theme: light\ntheme: dark", "line 2: `theme` is given twice"),
        ("theme = light", "needs lines such as `theme: light`"),
        ("groups:\n\tlab: [a]", "line 2"),
        ("#" * 70_000, "too large"),
        ("interval: 0x" + "f" * 5000, "line 1: this number is too long"),
        ("theme: 1" + ":59" * 5000, "line 1: this number is too long"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_file(config_file, text, words):
    config_file.write_text(text)
    with pytest.raises(JettopError) as refusal:
        load()
    assert str(refusal.value).startswith(str(config_file))
    assert words in str(refusal.value)


def test_a_mistake_stops_a_command_but_not_its_help(jettop, config_file):
    config_file.write_text("theme: blue")
    assert "config.yaml" in jettop("devices", status=1).stderr
    assert "Usage" in jettop("devices", "--help").stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_reads_as_editors_save_it(config_file, encoding):
    config_file.write_bytes("---\r\n# café\r\ntheme: Light\r\ninterval: 500\r\ngroups:\r\n".encode(encoding))
    assert (load().theme, load().interval_s, load().groups) == ("light", 0.5, {})
    config_file.write_bytes("# nothing yet\n".encode(encoding))
    assert load() == Config()


def test_groups_stand_for_their_hosts_in_order():
    config = Config(
        groups={"lab": ["lab", "me@nx"], "all": ["lab", "field", "me@nx"], "field": ["all2", "r2"]}
    )
    assert config.hosts(["r9", "all", "lab"]) == ["r9", "lab", "me@nx", "all2", "r2"]


def test_a_long_chain_of_groups_takes_little_memory():
    config = Config(groups={f"g{n}": [f"g{n + 1}", "nx"] for n in range(2000)})
    tracemalloc.start()
    hosts, (_, peak) = config.hosts(["g0"]), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert hosts == ["g2000", "nx"]
    assert peak < 5e6


def test_a_command_for_one_board_refuses_a_group_of_several(jettop, config_file):
    config_file.write_text("groups: {lab: [a, b]}")
    assert "the group lab has 2" in jettop("snapshot", "--ssh", "lab", status=2).stderr
