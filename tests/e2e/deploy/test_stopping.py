"""SIGTERM: no new connection, an answer to each request in flight, and status 0."""

import os
import signal
import socket

import pytest

from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import errors, records
from tests.e2e.wire.session import Session, fetch_request, produce_request


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def in_flight(client, topic):
    """Leaves a fetch waiting on the broker. The reply to the request before it shows that the proxy has read both."""
    wait = fetch_request(topic, MinBytes=1, MaxWaitMs=60_000)
    client.send_bytes(client.frame("Metadata", 12, Topics=[]) + client.frame("Fetch", 12, **wait))
    client.receive()


def test_requests_in_flight_are_answered(proxy, cluster, acme):
    with Session(proxy.bootstrap, acme.login, acme.token) as session, Session(cluster.bootstrap) as direct:
        topic = session.create("orders")
        idle, reader, writer = session.connect(), session.connect(), session.connect()
        in_flight(reader, topic)
        value = b"x" * 200_000
        before = writer.frame("Metadata", 12, Topics=[])
        write = writer.frame("Produce", 9, **produce_request((topic, records.batch(value))))
        writer.send_bytes(before + write[:1000])
        writer.receive()

        os.kill(proxy.pid, signal.SIGTERM)
        assert idle.is_closed()
        assert not any(map(accepts, [proxy.port, *proxy.broker_ports]))
        assert proxy.returncode is None

        writer.send_bytes(write[1000:])
        assert errors.absent_from(writer.receive())
        assert records.values(reader.receive()["Responses"][0]["Partitions"][0]["Records"]) == [value]
        assert writer.is_closed() and reader.is_closed()
        assert direct.end_offset(acme.prefix + "orders") == 1
    wait_for(lambda: proxy.returncode, 0, timeout=10)


@pytest.mark.full
def test_a_request_that_outlasts_the_drain_does_not_keep_the_proxy_alive(proxy, acme):
    with Session(proxy.bootstrap, acme.login, acme.token) as session:
        reader = session.connect()
        in_flight(reader, session.create("orders"))
        os.kill(proxy.pid, signal.SIGTERM)
        assert not reader.is_closed(within=5)
        wait_for(lambda: proxy.returncode, 0, timeout=20)
        assert reader.is_closed()
