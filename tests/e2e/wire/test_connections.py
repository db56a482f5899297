"""Logging in, and the order of replies on one connection."""

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.client import Client, LoginFailed
from tests.e2e.wire.frames import Closed
from tests.e2e.wire.session import Topic, eventually, fetch_request, produce_request


@pytest.mark.parametrize(("handshake", "version"), [(0, 0), (1, 0), (1, 1), (1, 2)])
def test_login(proxy, acme, beta, handshake, version):
    with Client(proxy.bootstrap) as client:
        client.log_in(acme.login, acme.token, handshake, version)
        assert client.call("Metadata", 1, Topics=None)["Topics"] == []

    refusals = []
    for login, token in ((acme.login, beta.token), (acme.login, acme.token[:-1]), ("nobody", acme.token)):
        with Client(proxy.bootstrap) as client:
            with pytest.raises(LoginFailed if handshake else Closed) as refusal:
                client.log_in(login, token, handshake, version)
            assert client.is_closed()
            refusals.append(refusal.value)
    if handshake:
        assert refusals[0].reply["ErrorCode"] == errors.SASL_AUTHENTICATION_FAILED
        assert refusals[0].reply == refusals[1].reply == refusals[2].reply
    assert acme.token[:-1] not in proxy.log()


def test_an_unknown_mechanism_is_answered_with_the_known_ones(proxy):
    with Client(proxy.bootstrap) as client:
        reply = client.call("SaslHandshake", 1, Mechanism="GSSAPI")
    assert reply["ErrorCode"] == errors.UNSUPPORTED_SASL_MECHANISM
    assert "PLAIN" in reply["Mechanisms"]


@pytest.mark.parametrize("after_handshake", [False, True])
def test_nothing_else_is_served_before_login(relay, start_proxy, acme, after_handshake):
    proxy = start_proxy(acme.toml(), bootstrap=relay.bootstrap)
    with Client(proxy.bootstrap) as client:
        if after_handshake:
            client.call("SaslHandshake", 1, Mechanism="PLAIN")
        client.send("Metadata", 1, Topics=[{"Name": "too-early"}])
        assert client.is_closed()
    assert not [request for request in relay.requests if b"too-early" in request.payload]


def test_a_second_login_cannot_change_the_client(ours, theirs, beta):
    theirs.create("secret")
    client = ours.connect()
    with pytest.raises((LoginFailed, Closed)):
        client.log_in(beta.login, beta.token)


def test_a_login_and_requests_in_one_write(proxy, acme):
    with Client(proxy.bootstrap) as client:
        client.send_bytes(
            client.frame("SaslHandshake", 1, Mechanism="PLAIN")
            + client.frame("SaslAuthenticate", 1, AuthBytes=f"\0{acme.login}\0{acme.token}".encode())
            + client.frame("Metadata", 12, Topics=None)
        )
        assert errors.absent_from([client.receive() for _ in range(3)])


def test_requests_that_arrive_a_byte_at_a_time(ours):
    orders, client = ours.create("orders"), ours.connect()
    for version in (3, client.versions("Produce")[-1]):
        for byte in client.frame("Produce", version, **produce_request((orders, records.batch(b"slow")))):
            client.send_bytes(bytes([byte]))
            ours.any.call("ApiVersions", 0)  # Gives the proxy time to read that byte alone.
        assert errors.absent_from(client.receive())
    assert ours.read(orders) == [b"slow"] * 2


def test_the_proxys_own_replies_wait_their_turn(ours, beta):
    orders, client = ours.create("orders"), ours.connect()
    refused = Topic(beta.prefix + "orders")
    for _ in range(2):
        client.send("Fetch", 12, **fetch_request(orders, MaxWaitMs=300, MinBytes=1))
        client.send("DescribeAcls", 2)
        client.send("Produce", 9, **produce_request((refused, records.batch(b"x"))))
        client.send("ApiVersions", 0)
        client.send("Metadata", 12, Topics=[{"Name": "orders"}])
    # `receive` checks each reply's correlation id.
    expected = [errors.NONE, errors.SECURITY_DISABLED, errors.TOPIC_AUTHORIZATION_FAILED, errors.NONE, errors.NONE]
    assert [errors.code_of(client.receive()) for _ in range(10)] == expected * 2


def test_pipelined_writes_keep_their_order(ours):
    orders, client = ours.create("orders"), ours.connect()
    versions, values = client.versions("Produce"), [b"%d" % n for n in range(300)]
    for n, value in enumerate(values):
        write = produce_request((orders, records.batch(value)), acks=n % 3 - 1)
        client.send("Produce", versions[n % len(versions)], **write)
    assert errors.absent_from([client.receive() for _ in range(200)])
    assert ours.read(orders) == values


def test_acks_0_has_no_reply_and_a_refusal_closes(ours, theirs, beta):
    orders, foreign = ours.create("orders"), theirs.create("orders").spelled(beta.prefix + "orders")
    versions = ours.any.versions("Produce")
    for version in versions:
        client = ours.connect(client_id=None)
        client.send("Produce", version, **produce_request((orders, records.batch(b"x")), acks=0))
        assert errors.absent_from(client.call("Metadata", 12, Topics=[]))
        client.send("Produce", version, **produce_request((foreign, records.batch(b"x")), acks=0))
        assert client.is_closed()
    eventually(lambda: ours.end_offset("orders") == len(versions))
    assert theirs.end_offset("orders") == 0


def test_a_lost_broker_connection_closes_the_clients(watched, relay):
    orders, client = watched.create("orders"), watched.connect()
    client.send("Fetch", 12, **fetch_request(orders, MaxWaitMs=20_000, MinBytes=1))
    eventually(lambda: relay.seen("Fetch"))
    relay.drop_connections()
    assert client.is_closed()
    assert errors.absent_from(watched.describe("orders", watched.connect()))
