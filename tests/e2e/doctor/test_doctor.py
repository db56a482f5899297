"""The doctor on plaintext brokers. Logins and rights are in security/test_doctor.py."""

import socket

import pytest

from devtools import kafka
from devtools.ports import free_ports
from devtools.proxy import Proxy
from tests.e2e.ontology.ontology import Ontology
from tests.e2e.support.admin import Deployment, unique
from tests.e2e.support.user import User
from tests.e2e.wire.relay import Relay

from .doctor import examine, failures


@pytest.mark.core
def test_a_sound_setup_passes_and_nothing_changes(tmp_path, cluster, acme):
    site = Deployment(tmp_path, cluster.bootstrap, acme.toml() + Ontology(acme.name).toml())
    report = examine(site.proxy, 0)
    for broker, port in cluster.ports.items():
        assert f"broker {broker} at 127.0.0.1:{port} answers" in report
    assert "does not exist yet" in report
    names = site.direct.topics() | site.direct.groups()
    assert not [name for name in names if acme.name in name.lower() or name.startswith(site.state_topic)]


def test_a_running_proxy_may_hold_its_own_ports(tmp_path, single):
    with Deployment(tmp_path, single.bootstrap) as site:
        report = examine(site.proxy, 0)
    assert f"the state topic {site.state_topic} is compacted" in report
    assert "the proxy is running here" in report


def test_ports_that_something_else_holds(tmp_path, single, acme):
    proxy = Proxy(tmp_path, single.bootstrap, acme.toml(), admin="")
    ports = proxy.broker_ports[3], proxy.admin_port
    with socket.create_server(("127.0.0.1", ports[0])), socket.create_server(("127.0.0.1", ports[1])):
        report = examine(proxy, 1)
    for port in ports:
        assert f"FAIL  cannot listen on port {port}: Address already in use" in report


@pytest.mark.full
def test_a_dead_and_a_silent_address_beside_a_good_one(tmp_path, single, acme):
    dead = f"127.0.0.1:{free_ports()}"
    with socket.create_server(("127.0.0.1", 0)) as server:
        silent = f"127.0.0.1:{server.getsockname()[1]}"
        found = failures(tmp_path, f"{dead},{silent},{single.bootstrap}", acme.toml())
    assert [fault for fault, _ in found] == [
        f"bootstrap {dead}: Connection refused",
        f"bootstrap {silent}: it does not answer in time",
    ]


def test_a_broker_that_advertises_an_address_we_cannot_reach(tmp_path, single, acme):
    dead = free_ports()

    def add_broker(_, reply):
        reply["Brokers"].append({"NodeId": 77, "Host": "127.0.0.1", "Port": dead})

    with Relay(single.bootstrap, edits={"Metadata": add_broker}) as relay:
        (fault, fix), *_ = failures(tmp_path, relay.bootstrap, acme.toml())
    assert fault == f"broker 77 at 127.0.0.1:{dead}: Connection refused"
    assert "advertised.listeners" in fix


def test_a_broker_that_knows_no_brokers_is_not_a_cluster(tmp_path, single, acme):
    with Relay(single.bootstrap, answer=lambda request: {} if request.api == "Metadata" else None) as relay:
        ((fault, _),) = failures(tmp_path, relay.bootstrap, acme.toml())
    assert "knows no brokers yet" in fault


def test_a_login_on_a_plaintext_port(tmp_path, single, acme):
    sasl = 'sasl = { mechanism = "PLAIN", username = "u", password = { plain = "p" } }'
    ((_, fix),) = failures(tmp_path, single.bootstrap, acme.toml(), cluster=sasl)
    assert fix.startswith("remove sasl")


def test_brokers_that_would_share_a_port(tmp_path, cluster, acme):
    port = free_ports()
    found = failures(tmp_path, cluster.bootstrap, acme.toml(), listener=f'broker_ports = "{port}-{port}"')
    assert all(f"would share port {port}" in fault and "widen broker_ports" in fix for fault, fix in found)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, "cleanup.policy=compact"), ({"partitions": 2, "config": {"cleanup.policy": "compact"}}, "must have one")],
)
def test_a_state_topic_that_would_lose_records(tmp_path, single, acme, options, cause):
    topic = unique("_tenantry-")
    User(single.bootstrap).create_topic(topic, **options)
    (found,) = failures(tmp_path, single.bootstrap, acme.toml() + f'[state]\ntopic = "{topic}"')
    assert cause in " ".join(found)


def test_a_bad_policy_is_bad_input(tmp_path, single):
    examine(Proxy(tmp_path, single.bootstrap, "[unknown]"), 2)


@pytest.mark.full
def test_broker_settings_under_which_no_relay_can_run(tmp_path, acme):
    settings = {"transaction.state.log.replication.factor": 3, "group.min.session.timeout.ms": 10_000}
    with kafka.Cluster(tmp_path / "kafka", properties=settings) as own:
        found = failures(tmp_path, own.bootstrap, acme.toml() + Ontology(acme.name).toml())
        assert User(own.bootstrap).topics() == set()
    assert {fault.split()[0] for fault, _ in found} == set(settings)
