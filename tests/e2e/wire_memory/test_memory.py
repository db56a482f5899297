"""The proxy's memory stays flat. Kept apart from the tests that also run under sanitizers."""

import contextlib

import pytest

from tests.e2e.wire import errors, frames, malformed, records
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import Session, eventually, fetch_request, produce_request
from tests.e2e.wire.topic_apis import BY_NAME, made_up

FLAT_KIB = 4 << 10
LARGE = 24 << 20


@pytest.fixture
def ours(proxy, acme):
    with Session(proxy.bootstrap, acme.login, acme.token) as session:
        yield session


@contextlib.contextmanager
def flat(proxy, allowed_kib=FLAT_KIB):
    before = proxy.memory_kib()
    yield
    assert proxy.memory_kib() - before < allowed_kib


@pytest.mark.parametrize("count", [10_000, pytest.param(100_000, marks=pytest.mark.full)])
def test_writes_without_acknowledgement(proxy, ours, count):
    orders, client = ours.create("orders"), ours.connect(client_id=None)
    write = produce_request((orders, records.batch(b"x")), acks=0, TransactionalId=None)
    thousand = (client.frame("Produce", 8, **write) + client.frame("Produce", 9, **write)) * 500
    client.socket.settimeout(200)
    with flat(proxy):
        for _ in range(count // 1000):
            client.send_bytes(thousand)
        assert errors.absent_from(ours.describe("orders", client))
    eventually(lambda: ours.end_offset("orders") == count)


def test_lengths_that_exceed_the_frame(proxy, ours, acme):
    with flat(proxy):
        for _ in range(10):
            for cases, login in ((malformed.BEFORE_LOGIN, []), (malformed.AFTER_LOGIN, [acme.login, acme.token])):
                for frame in cases.values():
                    with Client(proxy.bootstrap, *login) as client, contextlib.suppress(frames.Closed):
                        client.send_bytes(frame)
                        assert client.is_closed()


def test_a_declared_length_costs_nothing_until_its_bytes_come(proxy, ours):
    with flat(proxy):
        for key, version in [(3, 1), (0, 8)] * 10:
            ours.connect().send_bytes((90 << 20).to_bytes(4) + frames.header(key, version))
        assert ours.listing() == []


def test_made_up_names_cost_little(proxy, ours):
    # The connection remembers how it spelled each of the 30,000, in a few bytes however long the name is.
    with flat(proxy, FLAT_KIB + 30_000 * 64 // 1024):
        for _ in range(100):
            BY_NAME["ListOffsets"].ask(
                ours.home, 7, *(t.spelled(t.id.hex * 6) for t in (made_up() for _ in range(300)))
            )


@pytest.mark.parametrize(("version", "count"), [(8, 1), (9, 1), (9, 3), (13, 3)])
def test_a_large_write_streams(proxy, ours, version, count):
    topics = ours.create_all(*"abc"[:count], configs={"max.message.bytes": str(2 * LARGE)})
    batch = records.batch(bytes(LARGE // count))
    with flat(proxy):
        assert errors.absent_from(ours.home.call("Produce", version, **produce_request(*((t, batch) for t in topics))))


def test_a_reader_that_pauses_holds_the_broker_back(proxy, ours):
    orders = ours.create("orders")
    for _ in range(LARGE // 1_000_000):
        ours.write(orders, bytes(1_000_000))
    clients = {version: ours.connect() for version in (12, 18)}
    with flat(proxy):
        for version, client in clients.items():
            client.send("Fetch", version, **fetch_request(orders))
        # By the end of a whole fetch that began later, the proxy has had time to read ahead.
        assert len(ours.read(orders)) == LARGE // 1_000_000
        for client in clients.values():
            assert len(client.receive()["Responses"][0]["Partitions"][0]["Records"]) > LARGE - 1_000_000
