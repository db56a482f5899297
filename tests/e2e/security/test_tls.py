"""TLS on both sides of the proxy, and one port for all brokers."""

import ssl
import subprocess

import pytest

from devtools.ports import free_ports
from devtools.proxy import default_binary
from tests.e2e.wire import errors, frames, records
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import Session, fetch_request

from .deployment import is_dropped
from .stock_clients import ClientFailed


@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_both_versions_are_served(start_site, java, authority, acme, orders, version):
    site = start_site(acme.toml())
    java.round_trip(site.access(acme), orders, settings={"ssl.protocol": version, "ssl.enabled.protocols": version})
    context = authority.trusting()
    context.minimum_version = context.maximum_version = ssl.TLSVersion[version.replace(".", "_")]
    assert site.connect(acme, tls=context).socket.version() == version


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1_1 is deprecated")
def test_older_versions_are_refused(start_site, authority, acme):
    context = authority.trusting()
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        start_site(acme.toml()).connect(tls=context)


@pytest.mark.parametrize("tls", ["", False], ids=["tls", "plain"])
def test_large_records_cross_a_tls_link_intact(start_site, client, acme, orders, tls):
    client.round_trip(start_site(acme.toml(), tls=tls).access(acme), orders, count=4, size=900_000)


def test_the_proxy_ends_a_session_with_close_notify(start_site, authority, acme):
    context = authority.trusting()
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    client = start_site(acme.toml()).connect(acme, tls=context)
    client.socket.suppress_ragged_eofs = False
    client.send_bytes(b"\xff" * 4)  # a negative length
    assert client.socket.recv(1) == b""


def test_a_client_that_does_not_trust_the_proxy_is_logged(start_site, client, stranger, acme):
    site = start_site(acme.toml())
    with pytest.raises(ClientFailed, match="SSL"):
        client.round_trip(site.access(acme, ca=stranger.path), "orders")
    site.logs("TLS (handshake|failed)")


def test_tls_to_a_plain_port_closes_at_once(start_site, authority, acme):
    site = start_site(acme.toml(), tls=False)
    with pytest.raises((ssl.SSLError, ConnectionError)):
        site.connect(tls=authority.trusting(), timeout=3)
    site.logs("speaks TLS")


def test_plain_kafka_to_a_tls_port_closes_at_once(start_site, acme):
    site = start_site(acme.toml())
    sock = site.socket()
    sock.sendall(frames.request("ApiVersions", 0, {}))
    assert is_dropped(sock)
    site.logs("speaks plaintext")


@pytest.mark.full
@pytest.mark.parametrize("tls", ["", False], ids=["tls", "plain"])
def test_a_real_clients_mismatch_is_named(start_site, client, authority, acme, tls):
    site = start_site(acme.toml(), tls=tls)
    with pytest.raises(ClientFailed):
        client.round_trip(site.access(acme, ca=authority.path if tls is False else None), "orders", timeout=2)
    site.logs("speaks TLS" if tls is False else "speaks plaintext")


@pytest.mark.parametrize("fault", ["wrong name", "unknown authority", "tls to plain", "plain to tls"])
def test_a_fault_on_the_way_to_the_broker_is_named(start_site, broker, stranger, acme, fault):
    good = broker.access()
    tls, sasl = good["cluster"].split("\n")
    change, message = {
        "wrong name": ({"bootstrap": good["bootstrap"].replace("localhost", "127.0.0.1")}, "mismatch"),
        "unknown authority": ({"cluster": f'tls = {{ ca = "{stranger.path}" }}\n{sasl}'}, "issuer"),
        "tls to plain": ({"bootstrap": broker.plaintext, "cluster": tls}, "speaks plaintext"),
        "plain to tls": ({"cluster": sasl}, "speaks TLS"),
    }[fault]
    site = start_site(acme.toml(), upstream=good | change)
    site.logs(message, within=5)
    assert not site.admits(acme)


def test_one_port_serves_every_broker_by_name(start_site, cluster, java, kcat, authority, acme):
    hosts = 'broker_hosts = "b{id}.kafka.test"'
    site = start_site(acme.toml(), listener=hosts, upstream={"bootstrap": cluster.bootstrap})
    brokers = site.connect(acme).call("Metadata", 12, Topics=[])["Brokers"]
    assert {(b["Host"], b["Port"]) for b in brokers} == {(f"b{n}.kafka.test", site.proxy.port) for n in cluster.ports}

    with Session(cluster.bootstrap) as direct:
        topics = {node: direct.create(f"{acme.prefix}on{node}", replicas=[node]) for node in cluster.ports}
    for node, topic in topics.items():
        java.round_trip(site.access(acme), f"on{node}", count=1)
        kcat.round_trip(site.access(acme), f"on{node}", count=1)
        for other in cluster.ports:
            client = site.connect(acme, server_name=f"B{other}.kafka.test")
            reply = client.call("Fetch", 12, **fetch_request(topic.spelled(f"on{node}")))
            assert errors.absent_from(reply) == (other == node)
            assert len(records.values(reply["Responses"][0]["Partitions"][0]["Records"])) == 2 * (other == node)
    assert not site.admits(acme, server_name="b7.kafka.test")


def test_plain_logins_beyond_loopback_work_on_a_trusted_network(start_site, acme):
    port = free_ports(11)
    exposed = f'\n[[listener]]\nbind = "0.0.0.0:{port}"\nadvertise = "localhost"\ntrust_network = true\n'
    assert "without TLS" not in start_site(acme.toml() + exposed).proxy.log()
    Client(f"127.0.0.1:{port}", acme.login, acme.token).close()


@pytest.mark.parametrize(("consent", "status"), [("", 2), ("trust_network = true", 0)])
def test_a_sidecar_beyond_loopback_needs_consent(tmp_path, acme, consent, status):
    listener = f'[[listener]]\nbind = "0.0.0.0:9092"\nadvertise = "localhost"\nclient = "{acme.login}"\n{consent}'
    policy = tmp_path / "policy.toml"
    policy.write_text(f'[cluster.main]\nbootstrap = ["kafka.test:9092"]\n{listener}{acme.toml()}')
    result = subprocess.run([default_binary(), "check", "--config", policy], capture_output=True, text=True)
    assert result.returncode == status
    assert ("trust_network" in result.stderr) == (status == 2)
