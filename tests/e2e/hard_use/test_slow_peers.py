"""A peer that stops reading, trickles or stops sending costs only its own connection."""

import time
from contextlib import suppress

from tests.e2e.security.deployment import is_dropped
from tests.e2e.wire import errors, frames, records
from tests.e2e.wire.session import eventually, fetch_request, produce_request

STALL_SECONDS = 2


def closed_for(proxy, client, reason):
    peer = f"127.0.0.1:{client.socket.getsockname()[1]}"
    return any(peer in line and reason in line for line in proxy.log().splitlines())


def test_readers_that_stop_reading(capped):
    proxy, ours, neighbour = capped(stall_seconds=STALL_SECONDS)
    orders = ours.create("orders")
    ours.write(orders, bytes(900_000))
    # Each asks for several times the cap: from the broker, old and new, and from the proxy itself.
    asks = [("Fetch", 11, fetch_request(orders), 100), ("Fetch", 13, fetch_request(orders), 100)]
    asks.append(("ApiVersions", 0, {}, 200_000))
    readers = [ours.connect() for _ in asks]
    for reader, (api, version, fields, count) in zip(readers, asks, strict=True):
        reader.socket.settimeout(0.5)
        with suppress(TimeoutError):
            reader.send_bytes(frames.request(api, version, fields) * count)
    neighbour.goes_on()
    for reader in readers:
        eventually(lambda reader=reader: closed_for(proxy, reader, "it read nothing"))


def test_senders_that_trickle_or_stop(capped):
    proxy, ours, neighbour = capped(stall_seconds=STALL_SECONDS)
    orders = ours.create("orders")

    def write(client, value):
        return client.frame("Produce", 9, **produce_request((orders, records.batch(value))))

    # In the length, the header, the topic's name and the records, and a byte before the end.
    stopped = {at: ours.connect() for at in (2, 9, 31, 250_000, -1)}
    streamed, held = ours.connect(), ours.connect()
    for at, client in stopped.items():
        client.send_bytes(write(client, bytes(500_000))[:at])
    slow_write = write(streamed, b"slow" * 50_000)
    streamed.send_bytes(slow_write[:-1000])
    # Metadata cannot stream, so it takes room that others may need.
    held.send_bytes((1 << 20).to_bytes(4) + frames.header(3, 4))

    began, left = time.monotonic(), 1000
    while time.monotonic() - began < STALL_SECONDS + 1 or not closed_for(proxy, held, "stalled"):
        assert left > 1, "the frame that takes room was allowed to trickle"
        streamed.send_bytes(slow_write[-left : 1 - left])
        left -= 1
        with suppress(OSError):
            held.send_bytes(b"\0")
        time.sleep(0.05)
    streamed.send_bytes(slow_write[-left:])
    assert errors.absent_from(streamed.receive())
    neighbour.goes_on()
    for at, client in stopped.items():
        assert is_dropped(client.socket, 30) and closed_for(proxy, client, "stalled"), at
    assert ours.read(orders) == [b"slow" * 50_000]
