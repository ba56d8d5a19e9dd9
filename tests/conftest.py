import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.boards.unseekable import Unseekable

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Under `&` or nohup these are ignored, and the programs that tests send them to would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test sees the settings, device files, workload reports or servers of the user or of another test."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("JETTOP_RUN_DIR", str(home / "run"))
    monkeypatch.setenv("JETTOP_SERVER", "none")
    monkeypatch.delenv("NO_COLOR", raising=False)
    return home


@pytest.fixture
def config_file(private_home):
    path = private_home / "config/jettop/config.yaml"
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture(autouse=True)
def unseekable_files():
    yield
    Unseekable.end_all()


@pytest.fixture(scope="session")
def shared():
    """The folder of real logs and reference tables, which is kept beside the checkout."""
    if not (SHARED / "logs").is_dir():
        pytest.skip("needs the real logs and reference tables in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def llama_cpp():
    """The folder that holds real llama-bench and llama-server."""
    if not (folder := os.environ.get("JETTOP_TEST_LLAMA")):
        pytest.skip("needs llama.cpp's bin folder in JETTOP_TEST_LLAMA; see .ci/libraries")
    return Path(folder)


@pytest.fixture
def jettop():
    """Runs the real command: `jettop("peak", "tk1", status=0).stdout`."""

    def run(*arguments, status=0, env=None, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("text", not isinstance(options.get("input"), bytes))
        done = subprocess.run(
            [sys.executable, "-m", "jettop", *map(str, arguments)],
            capture_output=True,
            timeout=120,
            env={**os.environ, **(env or {})},
            **options,
        )
        assert "Traceback" not in str(done.stderr), done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run
