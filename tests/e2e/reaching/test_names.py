"""Brokers' names as DNS and Kubernetes have them: several addresses, late, moving, or with a final dot."""

import time
import uuid

import pytest

from tests.e2e.security.deployment import is_served
from tests.e2e.wire import errors
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import Session, eventually

from .network import PROMPTLY, Network, readiness, silent_at, within

BROKER = "b0.kafka.test"


@pytest.fixture
def network(single, closing):
    return closing(Network(single, BROKER))


def serves(proxy, tenant):
    try:
        with Client(proxy.bootstrap, tenant.login, tenant.token, timeout=PROMPTLY) as client:
            return is_served(client)
    except OSError:
        return False


@pytest.mark.parametrize("first", ["127.0.0.2", "::1 127.0.0.2 127.0.0.3"])
def test_addresses_that_lead_nowhere_are_passed_over(network, names, closing, start_proxy, acme, first):
    closing(silent_at("127.0.0.2", network.port))
    for name in ("headless.test", BROKER):
        names.set(name, f"{first} 127.0.0.1")
    proxy = start_proxy(acme.toml(), bootstrap=f"headless.test:{network.port}", env=names.env)
    with within(PROMPTLY):
        assert serves(proxy, acme)
    with within(PROMPTLY):
        assert closing(Session(proxy.bootstrap, acme.login, acme.token)).listing() == []


def test_a_name_that_hangs_holds_up_no_other_and_no_stop(network, names, start_proxy, acme):
    names.set("hung.test", "hang")
    names.set(BROKER, "127.0.0.1")
    proxy = start_proxy(acme.toml(), bootstrap=f"hung.test:9092,{network.bootstrap}", env=names.env)
    assert serves(proxy, acme)
    with within(PROMPTLY):
        assert proxy.stop() == 0


@pytest.mark.parametrize("outage", ["hang", "fail"])
def test_the_last_good_addresses_outlast_dns(network, names, closing, start_proxy, acme, outage):
    names.set(BROKER, "127.0.0.1")
    proxy = start_proxy(acme.toml(), bootstrap=f"{BROKER}:{network.port}", env=names.env, admin="")
    assert serves(proxy, acme)
    names.set(BROKER, outage)
    time.sleep(1.1)  # an answer is used for a second
    network.drop_connections()
    ours = closing(Session(proxy.bootstrap, acme.login, acme.token))
    with within(PROMPTLY):
        reply = ours.home.call("Metadata", 12, Topics=[{"TopicId": uuid.uuid4(), "Name": None}])
    assert [topic["ErrorCode"] for topic in reply["Topics"]] == [errors.UNKNOWN_TOPIC_ID]
    assert readiness(proxy) == 200


def test_a_name_that_resolves_late_and_then_moves(network, names, closing, start_proxy, acme):
    closing(silent_at("127.0.0.2", network.port))
    proxy = start_proxy(acme.toml(), bootstrap=network.bootstrap, env=names.env, admin="")
    eventually(lambda: "does not resolve" in proxy.log())
    eventually(lambda: readiness(proxy) == 503)
    names.set(BROKER, "127.0.0.2")
    client = closing(Client(proxy.bootstrap, acme.login, acme.token))
    time.sleep(1.6)  # until the proxy has that address
    client.send("Metadata", 4, Topics=[])
    time.sleep(0.3)
    names.set(BROKER, "127.0.0.1")
    with within(PROMPTLY):
        assert client.receive()["Brokers"]
    eventually(lambda: readiness(proxy) == 200, within=PROMPTLY)


def test_a_final_dot_is_for_dns_and_not_for_tls(single, names, authority, closing, start_proxy, acme):
    network = closing(Network(single, f"{BROKER}.", authority.issue("broker", BROKER)))
    names.set(f"{BROKER}.", "127.0.0.1")
    tls = f'tls = {{ ca = "{authority.path}" }}'
    proxy = start_proxy(acme.toml(), bootstrap=f"{BROKER}.:{network.port}", cluster=tls, env=names.env)
    assert serves(proxy, acme)
    assert network.server_names == {BROKER}


def test_a_host_that_openssl_would_take_for_a_pattern_is_refused(single, names, authority, closing, start_proxy, acme):
    network = closing(Network(single, ".kafka.test", authority.issue("broker", BROKER)))
    for name in (BROKER, ".kafka.test"):
        names.set(name, "127.0.0.1")
    tls = f'tls = {{ ca = "{authority.path}" }}'
    proxy = start_proxy(acme.toml(), bootstrap=f"{BROKER}:{network.port}", cluster=tls, env=names.env)
    eventually(lambda: "has the brokers" in proxy.log())
    assert not serves(proxy, acme)
    assert "not a name that TLS can verify" in proxy.log()
