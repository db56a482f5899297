"""Hundreds of writes in flight, whose requests and replies the proxy lets gather."""

import itertools
import random
import threading

from tests.e2e.wire import errors, records
from tests.e2e.wire.session import produce_request


def test_a_write_that_the_broker_sits_on_holds_back_no_earlier_reply(start_relay, start_proxy, log_in, acme):
    replies, released, prompt, total = itertools.count(), threading.Event(), 3, 300
    relay = start_relay(edits={"Produce": lambda *_: next(replies) < prompt or released.wait(60)})
    session = log_in(start_proxy(acme.toml(), bootstrap=relay.bootstrap), acme)
    topic, client = session.create("orders"), session.connect()
    values = [b"%d" % index for index in range(total)]
    client.send_bytes(
        b"".join(client.frame("Produce", 9, **produce_request((topic, records.batch(v)))) for v in values)
    )

    def next_offset():
        reply = client.receive()
        assert errors.absent_from(reply), reply
        return reply["Responses"][0]["PartitionResponses"][0]["BaseOffset"]

    try:
        assert [next_offset() for _ in range(prompt)] == list(range(prompt))
    finally:
        released.set()
    assert [next_offset() for _ in range(prompt, total)] == list(range(prompt, total))
    assert session.read(topic) == values


def test_large_writes_that_wait_half_way_all_arrive(ours):
    topic, client, chance = ours.create("orders"), ours.connect(), random.Random(1)
    values = [chance.randbytes(size) for size in (300_000, 300_000, 900_000, 10, 40_000, 300_000, 10, 10, 70_000)]
    frames = [client.frame("Produce", 9, **produce_request((topic, records.batch(value)))) for value in values]
    client.send_bytes(b"".join(frames))
    for _ in values:
        assert errors.absent_from(client.receive())
    assert ours.read(topic) == values
