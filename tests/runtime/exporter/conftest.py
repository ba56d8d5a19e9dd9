import http.client
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.waiting import DEADLINE_S

CONTRIB = Path(__file__).resolve().parents[3] / "contrib"

# An Orin Nano 8GB as root sees it: 8 SMs, half busy at 612 MHz.
FILES = {
    "proc/uptime": "86400.00 1.00",
    "proc/vmstat": "oom_kill 2",
    "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
    "proc/device-tree/compatible": "nvidia,p3768-0000+p3767-0003\0nvidia,p3767-0003\0nvidia,tegra234\0",
    "etc/nv_tegra_release": "# R36 (release), REVISION: 3.0, GCID: 1, BOARD: generic",
    "etc/nvpmodel.conf": "< POWER_MODEL ID=0 NAME=15W >",
    "var/lib/nvpmodel/status": "pmode:0000",
    "proc/meminfo": "MemTotal: 7620000 kB\nMemFree: 3000000 kB\nMemAvailable: 5000001 kB\n"
    "Buffers: 20000 kB\nCached: 2000000 kB\nSwapTotal: 4000 kB\nSwapFree: 3000 kB",
    "proc/stat": "cpu0 100 0 0 100 0 0 0 0 0 0",
    "sys/devices/platform/gpu.0/load": 500,
    "sys/class/devfreq/17000000.gpu/cur_freq": 612000000,
    "sys/class/devfreq/17000000.gpu/max_freq": 624750000,
    "sys/class/thermal/thermal_zone0/type": "gpu-thermal",
    "sys/class/thermal/thermal_zone0/temp": 51250,
    "sys/class/thermal/cooling_device0/type": "devfreq-17000000.gpu",
    "sys/class/thermal/cooling_device0/cur_state": 0,
    "sys/class/hwmon/hwmon0/name": "pwmfan",
    "sys/class/hwmon/hwmon0/pwm1": 102,
    "sys/class/hwmon/hwmon1/name": "ina3221",
    "sys/class/hwmon/hwmon1/in1_label": "VDD_IN",
    "sys/class/hwmon/hwmon1/in1_input": 5000,
    "sys/class/hwmon/hwmon1/curr1_input": 2000,
    "sys/class/hwmon/hwmon2/name": "soctherm_oc",
    "sys/class/hwmon/hwmon2/oc3_event_cnt": 412,
    "sys/class/hwmon/hwmon3/name": "pwm_tach",
    "sys/class/hwmon/hwmon3/rpm": 1800,
    "sys/kernel/debug/bpmp/debug/clk/emc/rate": 2133000000,
    "sys/kernel/debug/cactmon/mc_all": 533250,
    "sys/kernel/debug/tegra-host1x/actmon/15340000.vic/module0/usage": 300,
}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program} (Debian's prometheus)")


def request(address, path, method="GET"):
    connection = http.client.HTTPConnection(address, timeout=DEADLINE_S)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def series(text):
    """`{"jetson_temperature_celsius{zone=gpu}": 51.25, …}`"""

    def name(sample):
        labels = ",".join(f"{label}={value}" for label, value in sorted(sample.labels.items()))
        return sample.name + (f"{{{labels}}}" if labels else "")

    return {name(one): one.value for family in text_string_to_metric_families(text) for one in family.samples}


@pytest.fixture
def board(tmp_path):
    for path, value in FILES.items():
        (tmp_path / "board" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "board" / path).write_text(f"{value}\n")
    return tmp_path / "board"


@pytest.fixture
def start_serve(board):
    """Starts the real command on a free loopback port, and returns its process, with `.address`."""
    started = []

    def start(*options, listen="0", where=("--root", board), interval="100ms"):
        arguments = ["serve", *where, "--interval", interval, "--listen", listen, *options]
        process = subprocess.Popen(
            [sys.executable, "-m", "jettop", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # the tests may run under nohup
        )
        started.append(process)
        line = process.stderr.readline()
        found = re.fullmatch(r"Serving http://(\S+)/metrics\n", line)
        assert found, line
        process.address = found[1]
        process.scrape = lambda: series(request(process.address, "/metrics")[1])
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


def work_the_core(board):
    """A quarter of the time, from now on. The file changes in place, as the kernel's does."""
    with (board / "proc/stat").open("r+") as stat:
        stat.write("cpu0 125 0 0 175")
