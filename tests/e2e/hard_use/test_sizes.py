"""Frames whose lengths and counts lie, or are at the limit, cost only their own connection."""

from contextlib import suppress

import pytest

from tests.e2e.security.deployment import is_dropped
from tests.e2e.wire import errors, frames, malformed, records
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import produce_request

DEFAULT_LIMIT = 100 << 20


def write_of_size(client, version, topic, size):
    """A Produce frame whose length field is exactly `size`."""

    def request(value_size):
        return produce_request((topic, records.batch(bytes(value_size))))

    nearly = size - 200
    short_by = size + 4 - len(frames.request("Produce", version, request(nearly)))
    frame = client.frame("Produce", version, **request(nearly + short_by))
    assert len(frame) == 4 + size
    return frame


def is_refused(client, frame):
    with suppress(frames.Closed):
        client.send_bytes(frame)
    return client.is_closed(30)


def test_lengths_and_counts_that_exceed_the_frame(capped):
    proxy, ours, _ = capped()
    for name, frame in malformed.BEFORE_LOGIN.items():
        with Client(proxy.bootstrap) as client:
            assert is_refused(client, frame), name
    for name, frame in malformed.AFTER_LOGIN.items():
        assert is_refused(ours.connect(), frame), name


@pytest.mark.parametrize(
    ("key", "version", "start", "entry"),
    [
        (3, 1, b"", b"\0\0"),
        (15, 0, b"", b"\0\0"),
        (0, 8, malformed.PRODUCE_START, bytes(6)),
        (0, 8, malformed.PRODUCE_START + b"\0\0\0\x01\0\x05x.y.z", b"\0\0\0\0\xff\xff\xff\xff"),
    ],
    ids=["topics to describe", "groups to describe", "topics to write", "refused partitions to write"],
)
def test_millions_of_empty_entries_that_do_fit_the_frame(capped, key, version, start, entry):
    proxy, ours, _ = capped(spare_mib=128)
    count, client = 4_000_000, ours.connect()
    with suppress(frames.Closed):
        client.send_bytes(frames.framed(frames.header(key, version) + start + count.to_bytes(4) + entry * count))
    assert is_dropped(client.socket, 60)
    assert "too many entries" in proxy.log()


@pytest.mark.parametrize("version", [8, 9, 13])
def test_a_request_at_the_size_limit_and_one_byte_over(capped, version):
    limit = 500_000
    proxy, ours, _ = capped(request_bytes=limit)
    orders, client = ours.create("orders"), ours.connect()
    for size in (limit - 1, limit):
        client.send_bytes(write_of_size(client, version, orders, size))
        assert errors.absent_from(client.receive())
    assert is_refused(client, write_of_size(client, version, orders, limit + 1))
    assert "request_bytes" in proxy.log()
    assert ours.end_offset("orders") == 2


@pytest.mark.full
def test_the_default_size_limit_is_the_brokers_less_the_prefix(capped, acme):
    proxy, ours, _ = capped()
    orders = ours.create("orders", configs={"max.message.bytes": str(2 * DEFAULT_LIMIT)})
    client, largest = ours.connect(timeout=120), DEFAULT_LIMIT - len(acme.prefix)
    client.send_bytes(write_of_size(client, 8, orders, largest))
    assert errors.absent_from(client.receive())
    assert is_refused(client, write_of_size(client, 8, orders, largest + 1))
    assert "request_bytes" not in proxy.log()
    client = ours.connect()
    assert is_refused(client, write_of_size(client, 8, orders, DEFAULT_LIMIT + 1))
    assert "request_bytes" in proxy.log()
    assert ours.end_offset("orders") == 1
