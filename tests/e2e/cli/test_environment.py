"""`serve` from environment variables alone, its health check, and its JSON log."""

import json
import os
import signal
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from devtools.ports import free_ports
from devtools.process import Server
from devtools.proxy import default_binary, wait_until_ready
from tests.e2e.support.user import User
from tests.e2e.support.waiting import wait_for

from .command import tenantry

LEAST = {"TENANTRY_BOOTSTRAP": "kafka:9092", "TENANTRY_CLIENT": "app"}


def variables(**values):
    return {f"TENANTRY_{name}": str(value) for name, value in values.items()}


@contextmanager
def sidecar(directory, **values):
    """The application's view of a sidecar, which must stop cleanly."""
    address = f"127.0.0.1:{free_ports(11)}"
    env = variables(BIND=address, ADMIN_BIND=f"127.0.0.1:{free_ports()}", **values)
    server = Server("the sidecar", [str(default_binary()), "serve"], directory / "sidecar.log", env)
    wait_until_ready(server)
    try:
        yield SimpleNamespace(user=User(address), server=server, env=env)
    finally:
        status = server.stop()
        print(server.log()[-6000:])
    assert status == 0


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ({"BOOTSTRAP": ""}, "TENANTRY_BOOTSTRAP: it is not set"),
        ({"BOOTSTRAP": "kafka"}, 'TENANTRY_BOOTSTRAP: "kafka" in "bootstrap" has no port'),
        ({"BOOTSTRAP": "SSL://kafka:1"}, "TENANTRY_TLS is not true"),
        ({"CLIENT": ""}, "TENANTRY_CLIENT: it is not set"),
        ({"TENANT": 'a"]\n[state]'}, "TENANTRY_TENANT: "),
        ({"PREFIX": 'a"\nactive = false'}, "TENANTRY_PREFIX: prefix"),
        ({"TLS": "yes"}, "TENANTRY_TLS: it must be true or false"),
        ({"TLS_CA": "/missing.pem"}, "TENANTRY_TLS_CA: cannot read"),
        ({"TLS_KEY": "key.pem"}, "TENANTRY_TLS_CERTIFICATE: "),
        ({"SASL_PASSWORD": "hunter2"}, "TENANTRY_SASL_USERNAME: "),
        ({"CLIENT_TOKEN": "hunter2\nx"}, "TENANTRY_CLIENT_TOKEN: "),
        ({"CLIENT_TOKEN": "hunter2", "CLIENT_TOKEN_FILE": "x"}, "TENANTRY_CLIENT_TOKEN_FILE: "),
        ({"CLIENT_TOKEN": "hunter2", "PREFIX": "a."}, "TENANTRY_PREFIX: it is for a sidecar in front of Kafka"),
        ({"CLIENT_TOKEN": "hunter2", "SASL_MECHANISM": "GSSAPI"}, "TENANTRY_SASL_MECHANISM: unknown value"),
        ({"BIND": "0.0.0.0:9092", "ADVERTISE": "pod"}, "set TENANTRY_TRUST_NETWORK=true"),
        ({"BIND": "0.0.0.0:9092", "TRUST_NETWORK": "true"}, "set TENANTRY_ADVERTISE to"),
        ({"ADMIN_BIND": "127.0.0.1:9093"}, "TENANTRY_ADMIN_BIND: port 9093"),
        ({"THREADS": "many"}, "TENANTRY_THREADS: "),
    ],
)
def test_a_fault_names_its_variable(values, fault):
    result = tenantry("check", env=LEAST | variables(**values))
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
    assert fault in result.stderr
    assert "hunter2" not in result.stderr


def test_a_policy_file_comes_before_a_sidecar():
    assert tenantry("check", env=LEAST).stdout.startswith("the environment is valid")
    assert "/a.toml" in tenantry("serve", env=LEAST | variables(CONFIG="/a.toml")).stderr
    assert "/b.toml" in tenantry("serve", "--config", "/b.toml", env=variables(CONFIG="/a.toml")).stderr


def test_a_sidecar_before_kafka_adds_the_prefix_and_logs_json(single, acme, tmp_path):
    values = {"BOOTSTRAP": single.bootstrap, "CLIENT": "app", "VERTICAL": "prod", "TENANT": acme.name}
    with sidecar(tmp_path, **values, LOG_FORMAT="JSON") as pod:
        pod.user.create_topic("orders")
        assert User(single.bootstrap).topics(acme.name) == {acme.prefix + "orders"}
        wait_for(lambda: tenantry("health", "--ready", env=pod.env).stdout, "ready\n")
        pod.user.kcat("-L", "-t", 'x"}\n{"level":"forged\u2028')
        os.kill(pod.server.process.pid, signal.SIGHUP)
        pod.server.wait_for_log("policy reloaded", timeout=10)
    lines = [json.loads(line) for line in pod.server.log().splitlines()]
    assert {tuple(line) for line in lines} == {("time", "level", "message")}
    assert {line["level"] for line in lines} <= {"info", "warning"}
    assert any("forged" in line["message"] for line in lines)


def test_a_sidecar_is_alive_and_not_ready_without_kafka(tmp_path):
    with sidecar(tmp_path, BOOTSTRAP=f"127.0.0.1:{free_ports()}", CLIENT="app") as pod:
        assert tenantry("health", env=pod.env).returncode == 0
        result = tenantry("health", "--ready", env=pod.env)
        assert result.returncode == 1
        assert "503" in result.stderr


def test_a_json_log_holds_the_faults_that_stop_a_start():
    result = tenantry("serve", "--log-format", "json", "--config", "/missing.toml")
    assert (result.returncode, json.loads(result.stderr)["level"]) == (2, "error")


def test_a_sidecar_before_a_gateway_passes_every_spelling_through(single, start_proxy, acme, beta, tmp_path):
    grant = f'grants."{beta.name}/prod" = ["consume"]'
    gateway = start_proxy(acme.toml(grant) + beta.toml(), bootstrap=single.bootstrap)
    owner = User(gateway.bootstrap, beta)
    owner.create_topic("rates")
    owner.produce("rates", ["1.1"])
    (tmp_path / "token").write_text(acme.token + "\n")
    with sidecar(tmp_path, BOOTSTRAP=gateway.bootstrap, CLIENT=acme.login, CLIENT_TOKEN_FILE=tmp_path / "token") as pod:
        pod.user.create_topic("orders")
        pod.user.produce("orders", ["one"])
        assert pod.user.topics() == {"orders"}
        for name, value in (
            ("orders", "one"),
            (f"{acme.prefix}orders", "one"),
            (f"{beta.prefix}rates", "1.1"),
            (f"{beta.name}/prod/rates", "1.1"),
        ):
            with pod.user.consumer(f"g-{name}") as consumer:
                consumer.subscribe([name])
                message = consumer.poll(30)
                assert (message.error(), message.topic(), message.value()) == (None, name, value.encode())
        assert " warning " not in pod.server.log() + gateway.log()
    assert User(single.bootstrap).topics(acme.name) == {acme.prefix + "orders"}
    assert acme.prefix + "g-orders" in User(single.bootstrap).groups(acme.name)


def test_a_sidecar_before_kafka_takes_local_names(single, acme, tmp_path):
    home = {"CLIENT": "app", "VERTICAL": "prod", "TENANT": acme.name}
    with sidecar(tmp_path, BOOTSTRAP=single.bootstrap, LOCAL_NAMES="a.b.c, db.*", **home) as pod:
        pod.user.create_topic("db.public.users")
    assert User(single.bootstrap).topics(acme.name) == {acme.prefix + "db.public.users"}
