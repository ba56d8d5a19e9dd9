import gzip
import signal
import socket
import struct
from contextlib import closing
from http.client import HTTPConnection

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.model.errors import MisuseError
from jettop.outputs.prometheus import Address, parse_address
from tests.runtime.exporter.conftest import request, series, work_the_core
from tests.waiting import DEADLINE_S, until


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_a_board_in_base_units(start_serve, board):
    serve = start_serve()
    assert serve.address.startswith("127.0.0.1:")
    until(lambda: serve.scrape()["jetson_up"])
    work_the_core(board)
    until(
        lambda: {"jetson_cpu_utilization_ratio{cpu=0}", "jetson_energy_joules_total"} <= serve.scrape().keys()
    )
    found = serve.scrape()
    info = (
        "device=orin-nano-8gb,device_certain=true,jetpack=6.0,l4t=36.3.0,"
        "model=NVIDIA Jetson Orin Nano Developer Kit,peak_device=orin-nano-8gb,soc=tegra234"
    )
    expected = {
        f"jetson_board_info{{{info}}}": 1,
        "jetson_power_mode_info{mode=15W}": 1,
        "jetson_gpu_utilization_ratio": 0.5,
        "jetson_gpu_frequency_hertz": 612e6,
        "jetson_emc_utilization_ratio": 0.25,
        "jetson_emc_frequency_hertz": 2133e6,
        "jetson_cpu_utilization_ratio{cpu=0}": 0.25,
        "jetson_engine_utilization_ratio{engine=vic}": 0.3,
        "jetson_memory_available_bytes": 5000001 * 1024,
        "jetson_temperature_celsius{zone=gpu}": 51.25,
        "jetson_rail_power_watts{rail=vdd_in}": 10,
        "jetson_power_watts": 10,
        "jetson_overcurrent_events_total{alarm=oc3}": 412,
        "jetson_gpu_estimated_flops{bound=upper,precision=fp16}": 8 * 2048 * 306e6,
    }
    assert {name: found.get(name) for name in expected} == expected
    joules = found["jetson_energy_joules_total"]
    assert joules == pytest.approx(10 * found["jetson_energy_metered_seconds_total"])
    assert joules == found["jetson_rail_energy_joules_total{rail=vdd_in}"]
    assert request(serve.address, "/metrics", "POST")[0] == 501

    (board / "sys/class/thermal/thermal_zone0/temp").write_text("-256000\n")
    until(lambda: "jetson_temperature_celsius{zone=gpu}" not in serve.scrape())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_ends_it_cleanly_whatever_its_clients_do(start_serve, number):
    serve = start_serve("--precision", "int8", interval="1h")
    place = parse_address(serve.address)
    with socket.create_connection(place), socket.create_connection(place) as rude:  # the first says nothing
        rude.sendall(b"GET /metrics HTTP/1.1\r\n")
        rude.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        rude.close()
        until(lambda: "jetson_gpu_peak_flops{precision=int8}" in serve.scrape())
        serve.send_signal(number)
        assert serve.communicate(timeout=60) == ("", "")
    assert serve.returncode == 0


def test_one_connection_serves_each_format_that_is_asked_for(start_serve):
    with closing(HTTPConnection(start_serve().address, timeout=DEADLINE_S)) as connection:

        def get(headers):
            connection.request("GET", "/metrics", headers=headers)
            response = connection.getresponse()
            assert not response.will_close
            return response.headers, response.read()

        headers, body = get({"Accept-Encoding": "gzip"})
        assert headers["Content-Encoding"] == "gzip"
        assert series(gzip.decompress(body).decode())["jetson_power_watts"] == 10
        headers, body = get({"Accept": "application/openmetrics-text; version=1.0.0"})
        assert headers["Content-Type"].startswith("application/openmetrics-text")
        assert body.endswith(b"# EOF\n")
        assert series(get({})[1].decode())["jetson_up"] == 1


@pytest.mark.skipif(not has_ipv6(), reason="needs IPv6 on loopback")
def test_ipv6(start_serve):
    serve = start_serve(listen="[::1]:0")
    assert serve.address.startswith("[::1]:")
    until(lambda: serve.scrape()["jetson_up"])


def test_a_busy_port_is_explained_and_nothing_heavy_is_imported(jettop, board):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = jettop(
            "serve", "--root", board, "--listen", port, status=1, env={"PYTHONPROFILEIMPORTTIME": "1"}
        )
    assert f"cannot listen on 127.0.0.1:{port}: the port is in use" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "prometheus_client" in imported
    assert not imported & {"textual", "numpy", "asyncio", "rich", "psutil"}


def test_a_wrong_mode_is_refused_and_never_said_to_be_served(jettop, board):
    said = jettop("serve", "--root", board, "--listen", "0", "--mode", "900W", status=2).stderr
    assert "has no mode" in said
    assert "Serving" not in said


def test_no_board_is_an_error_and_never_the_demo(jettop, tmp_path):
    assert "no Jetson" in jettop("serve", "--root", tmp_path, "--listen", "0", status=1).stderr


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("80", ("127.0.0.1", 80)),
        (":80", ("127.0.0.1", 80)),
        ("0.0.0.0:0", ("0.0.0.0", 0)),
        ("[::]:65535", ("::", 65535)),
    ],
)
def test_addresses(text, address):
    assert parse_address(text) == address


@given(st.ip_addresses().map(str), st.integers(0, 65535))
def test_an_address_that_is_printed_can_be_typed(host, port):
    assert parse_address(str(Address(host, port))) == (host, port)


@pytest.mark.parametrize("text", ["", "localhost", "::1", "::1:80", "[::1]", "a:65536", "a:-1", "http://a:1"])
def test_bad_addresses(text):
    with pytest.raises(MisuseError, match="HOST:PORT"):
        parse_address(text)
