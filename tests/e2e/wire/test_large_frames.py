"""Produce and Fetch frames too large to arrive at once, which the proxy rewrites as they pass."""

import hashlib
import random
import socket

import pytest

from tests.e2e.wire import errors, frames, records
from tests.e2e.wire.session import eventually, fetch_request, produce_request

ROOMY = {"max.message.bytes": str(8 << 20)}
SIZES = [700_000, 1, 70_000, 1_500_000]


def digest(values):
    return [hashlib.sha256(value).hexdigest() for value in values]


def label(entry):
    return entry.get("Name", entry.get("Topic", entry.get("TopicId")))


@pytest.fixture
def topics(ours, theirs, acme, beta):
    """Topics whose names grow, keep their length and shrink on the way to the broker; and a refused one."""
    a, b, c, d = ours.create_all("a", "b", "c", "d" * 120, configs=ROOMY)
    own = [a, b.spelled(acme.prefix + "b"), c.spelled(f"persistent://{acme.name}/prod/c"), d]
    return own, theirs.create("secret", configs=ROOMY).spelled(beta.prefix + "secret")


def expected_codes(own, refused, by_id):
    if by_id:
        return {topic.id: errors.NONE for topic in own} | {refused.id: errors.UNKNOWN_TOPIC_ID}
    return {topic.name: errors.NONE for topic in own} | {refused.name: errors.TOPIC_AUTHORIZATION_FAILED}


def test_produce_with_a_refusal_in_each_position(ours, theirs, direct, acme, topics):
    own, refused = topics
    client, chance, written = ours.connect(), random.Random(1), {topic: [] for topic in own}
    for version in client.versions("Produce"):
        writes = []
        for topic, size in zip(own, chance.sample(SIZES, len(SIZES)), strict=True):
            written[topic].append(chance.randbytes(size))
            writes.append((topic, records.batch(written[topic][-1])))
        writes.insert(version % 5, (refused, records.batch(bytes(300_000))))
        reply = client.call("Produce", version, **produce_request(*writes))
        assert {label(t): errors.code_of(t) for t in reply["Responses"]} == expected_codes(own, refused, version >= 13)
    for topic, name in zip(own, ["a", "b", "c", own[3].name], strict=True):
        assert digest(direct.read(topic.spelled(acme.prefix + name))) == digest(written[topic])
    assert theirs.end_offset("secret") == 0


def test_produce_with_one_topic(ours, topics):
    own, refused = topics
    client, value = ours.connect(), random.Random(2).randbytes(400_000)
    versions = client.versions("Produce")
    for version in versions:
        for topic in (own[0], refused, own[2]):
            reply = client.call("Produce", version, **produce_request((topic, records.batch(value))))
            assert errors.absent_from(reply) == (topic != refused)
    for topic in (own[0], own[2]):
        assert digest(ours.read(topic)) == digest([value] * len(versions))


def test_fetch_with_a_refusal_in_each_position(ours, theirs, topics):
    own, refused = topics
    client, chance = ours.connect(), random.Random(3)
    written = {topic: chance.randbytes(size) for topic, size in zip(own, SIZES, strict=True)}
    assert errors.absent_from(
        client.call("Produce", 9, **produce_request(*((t, records.batch(v)) for t, v in written.items())))
    )
    theirs.write(refused.spelled("secret"), b"secret")
    for version in client.versions("Fetch"):
        wanted = chance.sample(own, len(own))
        wanted.insert(version % 5, refused)
        entries = client.call("Fetch", version, **fetch_request(*wanted))["Responses"]
        assert {label(t): errors.code_of(t) for t in entries} == expected_codes(own, refused, version >= 13)
        fetched = {label(t): digest(records.values(t["Partitions"][0]["Records"])) for t in entries}
        for topic in wanted:
            assert fetched[topic.id if version >= 13 else topic.name] == digest(
                [written[topic]] if topic in own else []
            )


def test_many_partitions_of_which_one_is_empty(ours):
    ours.create("wide", partitions=20)
    batches = [None if n == 7 else records.batch(bytes([n]) * 30_000) for n in range(20)]
    data = [{"Name": "wide", "PartitionData": [{"Index": n, "Records": b} for n, b in enumerate(batches) if b]}]
    wanted = [{"Topic": "wide", "Partitions": [{"Partition": n, "PartitionMaxBytes": 1 << 20} for n in range(20)]}]
    eventually(lambda: errors.absent_from(ours.home.call("Fetch", 12, Topics=wanted)))
    for version in (8, 9):
        assert errors.absent_from(ours.home.call("Produce", version, Acks=1, TimeoutMs=10_000, TopicData=data))
    for version in (11, 12):
        (entry,) = ours.home.call("Fetch", version, Topics=wanted)["Responses"]
        fetched = {p["PartitionIndex"]: digest(records.values(p["Records"])) for p in entry["Partitions"]}
        assert fetched == {n: digest(records.values(batch) * 2) for n, batch in enumerate(batches)}


@pytest.mark.parametrize("version", [8, 9])
@pytest.mark.parametrize("count", [1, 2], ids=["one topic", "two topics"])
def test_a_write_abandoned_half_way_is_never_completed(watched, relay, version, count):
    topics = watched.create_all("a", "b")[:count]
    request = produce_request(*((topic, records.batch(bytes(400_000))) for topic in topics))
    for missing in (1, 2, 3, 200_000, 399_990):
        client = watched.connect()
        client.send_bytes(client.frame("Produce", version, **request)[:-missing])
        client.socket.shutdown(socket.SHUT_WR)
        assert client.is_closed()
    watched.write(topics[0], b"whole")
    assert watched.read(topics[0]) == [b"whole"]
    assert len(relay.seen("Produce")) == 1


@pytest.mark.parametrize("version", [11, 12])
def test_a_fetch_reply_abandoned_half_way_is_never_completed(watched, relay, version):
    orders = watched.create("orders")
    watched.write(orders, bytes(800_000))
    for missing in (1, 400_000):
        relay.withhold = {"Fetch": missing}
        with pytest.raises(frames.Closed):
            watched.connect().call("Fetch", version, **fetch_request(orders))
    relay.withhold = {}
    assert watched.read(orders) == [bytes(800_000)]


def test_a_reader_that_leaves_half_way_leaves_no_bytes_for_the_next(ours, theirs):
    secret, orders = theirs.create("secret", configs=ROOMY), ours.create("orders")
    theirs.write(secret, b"S" * 6_000_000)
    ours.write(orders, b"o" * 500_000)
    for version in (11, 12) * 3:
        with theirs.connect() as client:
            client.send("Fetch", version, **fetch_request(secret))
            frames.read_exactly(client.socket, 100_000)
        assert digest(ours.read(orders)) == digest([b"o" * 500_000])
