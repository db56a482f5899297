"""Very many requests or connections cost little, and hold nobody else up."""

import os
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import eventually, produce_request


@pytest.mark.full
def test_100_000_writes_without_acknowledgement(capped):
    _, ours, neighbour = capped()
    orders, client = ours.create("orders"), ours.connect(timeout=240)
    # Together they are several times the cap.
    write = client.frame("Produce", 9, **produce_request((orders, records.batch(bytes(500))), acks=0))
    for _ in range(10):
        client.send_bytes(write * 10_000)
        neighbour.goes_on()
    assert errors.absent_from(ours.describe("orders", client))
    eventually(lambda: ours.end_offset("orders") == 100_000)


@pytest.mark.parametrize("depth", [1000, pytest.param(20_000, marks=pytest.mark.full)])
def test_deep_pipelining(capped, beta, depth):
    _, ours, neighbour = capped()
    orders, client, batch = ours.create("orders"), ours.connect(timeout=240), records.batch(b"x")
    mixture = [
        ("Produce", 9, produce_request((orders, batch))),
        ("ApiVersions", 0, {}),
        ("Produce", 9, produce_request((orders.spelled(beta.prefix + "orders"), batch))),
        ("Metadata", 12, {"Topics": [{"Name": "orders"}]}),
    ]
    turns = depth // len(mixture)
    requests = b"".join(client.frame(api, version, **fields) for api, version, fields in mixture * turns)
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(client.send_bytes, requests)
        neighbour.goes_on()
        for offset in range(turns):
            written, _, refused, described = (client.receive() for _ in mixture)
            assert written["Responses"][0]["PartitionResponses"][0]["BaseOffset"] == offset
            assert errors.found_in(refused) == {errors.TOPIC_AUTHORIZATION_FAILED}
            assert described["Topics"][0]["Name"] == "orders"
        sent.result()


@pytest.fixture
def many_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    assert limits[1] >= 20_000, "this test needs a hard limit of 20,000 open files (ulimit -Hn)"
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.full
def test_10_000_connections_at_once(many_files, capped, acme):
    proxy, _, neighbour = capped(spare_mib=64, login_seconds=240)

    def descriptors():
        return len(os.listdir(f"/proc/{proxy.pid}/fd"))

    def ask_all(clients, api, version, **fields):
        for client in clients:
            client.send(api, version, **fields)
        neighbour.goes_on()
        assert all(errors.absent_from(client.receive()) for client in clients)

    before = descriptors()
    with ExitStack() as stack:
        crowd = [stack.enter_context(Client(proxy.bootstrap, timeout=120)) for _ in range(10_000)]
        ask_all(crowd, "SaslHandshake", 1, Mechanism="PLAIN")
        ask_all(crowd, "SaslAuthenticate", 1, AuthBytes=f"\0{acme.login}\0{acme.token}".encode())
        # Each takes a second descriptor, of which 20,000 would leave none over; and a broker queues only 50 arrivals.
        for first in range(0, 9000, 45):
            ask_all(crowd[first : first + 45], "Metadata", 12, Topics=[])
        assert descriptors() >= 19_000
        ask_all(crowd, "ApiVersions", 0)
        print(f"With 10,000 connections, the proxy holds {proxy.memory_kib('VmRSS')} KiB")
        for client in crowd:
            client.socket.shutdown(socket.SHUT_RDWR)
        neighbour.goes_on()
    eventually(lambda: descriptors() <= before + 4)
