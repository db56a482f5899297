"""./dev run, as a new user meets it."""

import os
import re
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from devtools import ROOT
from devtools.ports import free_ports
from devtools.proxy import default_binary
from tests.e2e.support.waiting import wait_for

EXAMPLE_PORT = 9092


def environment():
    return os.environ | {"TENANTRY_BIN": str(default_binary().resolve())}


def group_is_alive(group):
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    return True


@contextmanager
def dev_run(directory, *args):
    """Yields the process, which leads a group as it would in a terminal, and what it printed on starting."""
    log = directory / "dev.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [ROOT / "dev", "run", *args],
            cwd=directory,
            env=environment(),
            stdout=output,
            stderr=output,
            process_group=0,
        )
    try:
        wait_for(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None, timeout=240)
        assert process.poll() is None, log.read_text()
        yield process, log.read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def paste(printed, programs="echo|kcat"):
    """Runs each printed line in a shell, and returns what each wrote."""
    outputs = []
    for line in re.findall(rf"^(?:{programs}) .*", printed, re.MULTILINE):
        result = subprocess.run(["bash", "-c", line], capture_output=True, text=True, timeout=60)
        assert result.returncode == 0, line + result.stderr
        outputs.append(result.stdout)
    return outputs


def assert_lines_work(printed):
    _, acme_read, acme_list, _, beta_read, beta_list, cluster_list = paste(printed)
    assert set(acme_read.splitlines()) == {"hello from acme"}
    assert set(beta_read.splitlines()) == {"hello from beta"}
    assert re.findall(r'topic "(.*)"', acme_list + beta_list) == ["orders", "orders"]
    assert set(re.findall(r'topic "(.*)"', cluster_list)) >= {"acme.prod.orders", "beta.prod.orders"}


def test_it_starts_kafka_and_the_proxy_and_ctrl_c_stops_both(tmp_path):
    with dev_run(tmp_path) as (process, printed):
        assert_lines_work(printed)
        data = Path(re.search(r"data and log are in (.+) until", printed)[1])
        assert data.is_dir()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == 0
        assert not group_is_alive(process.pid)
        assert not data.exists()


@pytest.mark.full
def test_it_uses_the_given_cluster_adds_a_registry_avoids_a_busy_port_and_stops_on_sigterm(cluster, tmp_path):
    address = cluster.bootstrap.split(",")[0]
    with socket.socket() as squatter:
        squatter.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # A port that something else holds already serves just as well.
        with suppress(OSError):
            squatter.bind(("127.0.0.1", EXAMPLE_PORT))
            squatter.listen()
        with dev_run(tmp_path, "--bootstrap", address, "--schemas") as (process, printed):
            assert f"port {EXAMPLE_PORT} is in use" in printed
            assert f"in front of Kafka on {address}" in printed
            assert_lines_work(printed)
            _, acme_schema, _, beta_schema, subjects = paste(printed, "curl")
            assert "acme_id" in acme_schema and "beta_id" in beta_schema
            assert subjects == '["acme.prod.orders-value","beta.prod.orders-value"]\n'
            process.terminate()
            assert process.wait(30) == 0
            assert not group_is_alive(process.pid)


def dev(*args):
    return subprocess.run([ROOT / "dev", *args], env=environment(), capture_output=True, text=True, timeout=60)


def test_an_unreachable_cluster_is_named():
    address = f"127.0.0.1:{free_ports(1)}"
    result = dev("run", "--bootstrap", address)
    assert result.returncode == 1
    assert f"cannot reach Kafka at {address}" in result.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "give a command"),
        (["walk"], 'unknown command "walk"'),
        (["deps", "now"], "deps takes no arguments"),
        (["run", "--bootstrap"], "run takes only --bootstrap HOST:PORT"),
        (["run", "--bootstrap", "127.0.0.1"], "'127.0.0.1' is not HOST:PORT"),
        (["run", "--bootstrap=127.0.0.1:70000"], "'127.0.0.1:70000' is not HOST:PORT"),
    ],
)
def test_bad_usage_is_explained(args, message):
    result = dev(*args)
    assert result.returncode == 2
    assert message in result.stderr
