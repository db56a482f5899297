"""One silent broker or flow costs the others little, and a broker that is far away still works."""

import time
import uuid

import pytest

from devtools.proxy import Proxy
from tests.e2e.doctor.doctor import examine
from tests.e2e.security.deployment import is_served
from tests.e2e.support.admin import Deployment
from tests.e2e.wire import errors, frames
from tests.e2e.wire.client import Client
from tests.e2e.wire.relay import Server
from tests.e2e.wire.session import TRANSACTION_KEY, Session, commit_request, eventually, new_topic
from tests.e2e.wire.transaction import Transaction

from .network import PROMPTLY, Network, readiness, within

COORDINATOR_NOT_AVAILABLE = 15


def by_id(topic_id):
    return {"Topics": [{"TopicId": topic_id, "Name": None}]}


def test_a_silent_broker_holds_up_no_look_up_through_another(cluster, closing, start_proxy, acme, beta):
    network = closing(Network(cluster))
    quota = f'[namespace."{acme.name}/prod"]\nquota = {{ topics = 10 }}\n'
    proxy = start_proxy(acme.toml() + beta.toml() + quota, bootstrap=network.bootstrap)
    ours, theirs = (closing(Session(proxy.bootstrap, tenant.login, tenant.token)) for tenant in (acme, beta))
    through_first, through_second = ours.node(1001), theirs.node(1002)
    assert is_served(through_first) and is_served(through_second)
    through_second.call("Metadata", 12, **by_id(uuid.uuid4()))
    network.silence(1002)
    through_second.send("Metadata", 12, **by_id(uuid.uuid4()))
    time.sleep(0.2)  # so that its look-up is first in the queue
    with within(PROMPTLY):
        assert errors.absent_from(through_first.call("CreateTopics", 7, Topics=[new_topic("orders")]))


def test_a_bootstrap_connection_passes_a_silent_broker_over(cluster, closing, start_proxy, acme):
    network = closing(Network(cluster))
    proxy = start_proxy(acme.toml(), bootstrap=network.bootstrap)
    closing(Session(proxy.bootstrap, acme.login, acme.token))
    network.silence(1002)
    # Connections take the brokers in turn on each worker, so these include the silent one.
    clients = [closing(Client(proxy.bootstrap, acme.login, acme.token, timeout=PROMPTLY)) for _ in range(12)]
    for client in clients:
        client.send("Metadata", 4, Topics=[])
    assert all(client.receive()["Brokers"] for client in clients)


def test_an_operator_inspects_a_group_beside_a_silent_broker(tmp_path, cluster, closing, acme):
    network = closing(Network(cluster))
    site = closing(Deployment(tmp_path, network.bootstrap, acme.toml(), state=None))
    direct = closing(Session(cluster.bootstrap))
    group = next(name for name in map(str, range(99)) if direct.coordinator_id(acme.prefix + name) == 1003)
    direct.commit(acme.prefix + group, direct.create(acme.prefix + "orders", replicas=[1003]))
    path = f"/groups/{acme.name}/prod/{group}"
    site.admin.get(path)
    network.silence(1001)
    with within(PROMPTLY):
        assert "orders" in str(site.admin.get(path))


def test_a_producer_check_gives_up_soon_on_a_silent_coordinator(cluster, closing, start_proxy, acme):
    """Checks share a few threads, so one that waited long would hold up those for other brokers."""
    first = closing(Session(start_proxy(acme.toml()).bootstrap, acme.login, acme.token))
    topic, transaction = first.create("t"), Transaction(first)
    silent = first.coordinator_id(transaction.name, TRANSACTION_KEY)
    group = next(name for name in map(str, range(99)) if first.coordinator_id(name) != silent)
    network = closing(Network(cluster))
    second = closing(Session(start_proxy(acme.toml(), bootstrap=network.bootstrap).bootstrap, acme.login, acme.token))
    client = second.coordinator(group)
    assert is_served(client)
    network.silence(silent)
    with within(PROMPTLY):
        reply = client.call("TxnOffsetCommit", 3, **commit_request(group, topic, **transaction.identity))
    assert errors.code_of(reply) == COORDINATOR_NOT_AVAILABLE


def test_a_look_up_outlives_a_flow_that_was_dropped_without_a_word(single, closing, start_proxy, acme):
    network = closing(Network(single))
    proxy = start_proxy(acme.toml(), bootstrap=network.bootstrap)
    closing(Client(proxy.bootstrap, acme.login, acme.token)).call("Metadata", 12, **by_id(uuid.uuid4()))
    topic = closing(Session(single.bootstrap)).create(acme.prefix + "orders")
    network.drop_flows()
    with within(PROMPTLY):
        reply = closing(Client(proxy.bootstrap, acme.login, acme.token)).call("Metadata", 12, **by_id(topic.id))
    assert [found["Name"] for found in reply["Topics"]] == ["orders"]


def test_a_balancer_whose_first_connections_lead_nowhere(single, closing, start_proxy, acme):
    network = closing(Network(single))
    swallowed = []

    def swallow_the_first(request):
        if not swallowed:
            swallowed.append(request)
            time.sleep(30)

    network.answer = swallow_the_first
    proxy = start_proxy(acme.toml(), bootstrap=network.bootstrap)
    with within(PROMPTLY):
        assert is_served(closing(Client(proxy.bootstrap, acme.login, acme.token)))


@pytest.mark.full
def test_a_broker_that_is_seconds_away_serves(single, closing, start_proxy, acme):
    topic = closing(Session(single.bootstrap)).create(acme.prefix + "orders")
    network = closing(Network(single))
    network.delay = 2.2
    proxy = start_proxy(acme.toml(), bootstrap=network.bootstrap, admin="")
    eventually(lambda: readiness(proxy) == 200, within=20)
    reply = closing(Client(proxy.bootstrap, acme.login, acme.token)).call("Metadata", 12, **by_id(topic.id))
    assert [found["Name"] for found in reply["Topics"]] == ["orders"]
    assert readiness(proxy) == 200


@pytest.mark.full
def test_the_doctor_waits_for_a_broker_that_is_seconds_away(tmp_path, single, closing, acme):
    network = closing(Network(single))
    network.answer = lambda request: time.sleep(2.2) if request.api == "ApiVersions" else None
    examine(Proxy(tmp_path, network.bootstrap, acme.toml()), 0)


def test_a_silent_cluster_is_not_ready_and_holds_up_no_stop(single, closing, start_proxy, acme):
    network = closing(Network(single))
    proxy = start_proxy(acme.toml(), bootstrap=network.bootstrap, admin="")
    client = closing(Client(proxy.bootstrap, acme.login, acme.token))
    assert is_served(client)
    network.silence(*single.ports)
    eventually(lambda: readiness(proxy) == 503, within=7 + PROMPTLY)
    client.close()
    with within(PROMPTLY):
        assert proxy.stop() == 0


def test_a_broker_cannot_make_the_proxy_hold_a_huge_greeting(closing, start_proxy, acme):
    def flood(sock):
        frames.read_frame(sock)
        sock.sendall((400 << 20).to_bytes(4))
        for _ in range(400):
            sock.sendall(bytes(1 << 20))

    proxy = start_proxy(acme.toml(), bootstrap=closing(Server(flood)).address)
    eventually(lambda: f"its reply of {400 << 20} bytes exceeds the limit of {1 << 20}" in proxy.log(), within=10)


def test_a_flood_of_made_up_ids_is_one_small_request(single, closing, start_proxy, acme):
    network = closing(Network(single))
    proxy = start_proxy(acme.toml(), bootstrap=network.bootstrap)
    wanted = [{"TopicId": uuid.uuid4(), "Name": None} for _ in range(5000)]
    reply = closing(Client(proxy.bootstrap, acme.login, acme.token)).call("Metadata", 12, Topics=wanted)
    assert [topic["ErrorCode"] for topic in reply["Topics"]] == [errors.UNKNOWN_TOPIC_ID] * len(wanted)
    assert max(len(request.fields["Topics"] or ()) for request in network.seen("Metadata")) <= 500
