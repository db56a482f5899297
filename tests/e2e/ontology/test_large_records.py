"""Batches that inflate to far more than they take on the wire, in the relay and in the peek."""

import struct
import time
import zlib

import pytest
from crc32c import crc32c

from tests.e2e.support.admin import Deployment, unique
from tests.e2e.support.user import TIMEOUT
from tests.e2e.support.waiting import at_once
from tests.e2e.wire import errors, records
from tests.e2e.wire.codec import varint
from tests.e2e.wire.session import Session, Topic, produce_request

from .ontology import Ontology, await_records, await_values, header
from .test_relay import configure

pytestmark = pytest.mark.alone
CODECS = ("gzip", "snappy", "lz4", "zstd")


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, single):
    with Deployment(tmp_path_factory.mktemp("site"), single.bootstrap) as deployment:
        yield deployment


@pytest.fixture
def site(shared_site):
    yield shared_site
    assert shared_site.proxy.memory_kib() < 400 * 1024


def new_ontology(site, **keys):
    meter = Ontology(unique("t"))
    site.admin.post("/namespaces", {"id": meter.namespace})
    meter.create(site.admin, **keys)
    meter.await_topics(site.direct)
    return meter


def peek(site, meter, **query):
    return site.admin.get(f"/topics/{meter.namespace}/{meter.input}/messages", **query)


def gzip_bomb():
    """A batch of 1 MB with the values `before`, a gigabyte of spaces, and `after`."""

    def start_of(delta, size):
        fields = b"\0\0" + varint(2 * delta) + varint(1) + varint(2 * size)
        return varint(2 * (len(fields) + size + 1)) + fields

    spaces, repeats = b" " * 10_000_000, 100
    head = start_of(0, 6) + b"before\0" + start_of(1, len(spaces) * repeats)
    tail = b"\0" + start_of(2, 5) + b"after\0"
    deflate, checksum = zlib.compressobj(9, wbits=-15), 0
    first, middle = (deflate.compress(part) + deflate.flush(zlib.Z_FULL_FLUSH) for part in (head, spaces))
    parts = [head, *[spaces] * repeats, tail]
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    packed = b"\x1f\x8b\x08" + bytes(7) + first + middle * repeats + deflate.compress(tail) + deflate.flush()
    packed += struct.pack("<II", checksum, sum(map(len, parts)))
    now = int(time.time() * 1000)
    checked = records.CHECKED_HEADER.pack(1, 2, now, now, -1, -1, -1, 3) + packed
    return struct.pack(">qiibI", 0, len(checked) + 9, -1, 2, crc32c(checked)) + checked


def write(site, topic, codec, messages, **settings):
    outcomes = []
    producer = site.direct.producer(compression_type=codec, message_max_bytes=100_000_000, **settings)
    for message in messages:
        producer.produce(topic, **message, on_delivery=lambda error, _: outcomes.append(error))
    producer.flush(TIMEOUT)
    assert outcomes == [None] * len(messages)


def test_a_gigabyte_of_spaces_gets_a_note_and_its_neighbours_are_relayed(site):
    meter = new_ontology(site)
    with Session(site.direct.bootstrap) as session:
        assert errors.absent_from(session.home.call("Produce", 9, **produce_request((Topic(meter.input), gzip_bomb()))))
    await_values(site.direct, meter.notification, ["before", "after"])
    (note,) = site.direct.records(meter.error)
    assert header(note, "tenantry-source") == f"{meter.input}/0/1"
    assert header(note, "tenantry-error") == "the record is too large: it has 1000000007 bytes, and the limit is 32 MiB"

    first, bomb = peek(site, meter, limit=2, to_offset=1)["messages"]
    assert first["value"]["data"] == "before"
    assert (bomb["value"]["data"], bomb["value_size"]) == (" " * 65536, 10**9)


def test_every_codec_is_relayed_and_bounded(site):
    meter = new_ontology(site)
    configure(site.direct, meter.input, {"max.message.bytes": 5_000_000})
    values = []
    for codec in CODECS:
        write(site, meter.input, codec, [{"value": b" " * 40_000_000}])
        small = [f"{codec}{number}" for number in range(6000)]
        write(site, meter.input, codec, [{"value": value} for value in small], linger_ms=1000)
        values += small
    await_values(site.direct, meter.notification, values)
    notes = await_records(site.direct, meter.error, len(CODECS))
    assert [header(note, "tenantry-source") for note in notes] == [f"{meter.input}/0/{6001 * n}" for n in range(4)]
    assert all("32 MiB" in header(note, "tenantry-error") for note in notes)


def test_json_that_explodes_when_parsed_is_refused(site):
    meter = new_ontology(site, schema_json="true")
    write(site, meter.input, "zstd", [{"value": b"[" + b"{}," * 2_700_000 + b"{}]"}, {"value": b"1"}])
    await_values(site.direct, meter.notification, ["1"])
    (note,) = site.direct.records(meter.error)
    assert header(note, "tenantry-error").startswith("the record has more than a million values and keys; ")


def test_many_batches_of_large_headers_are_peeked_at_by_many(site):
    meter = Ontology(unique("t"))
    site.admin.post("/namespaces", {"id": meter.namespace})
    meter.create(site.admin, notification=False)
    write(site, meter.input, "zstd", [{"value": b"v", "headers": [("h", b" " * 5_000_000)]}] * 100)
    for found in at_once(lambda _: peek(site, meter, limit=3), range(6)):
        assert [message["offset"] for message in found["messages"]] == [0, 1, 2]
