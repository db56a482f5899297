"""Reading messages through the admin API."""

import base64

import pytest

from tests.e2e.support.user import TIMEOUT
from tests.e2e.support.waiting import wait_for

from .conftest import Home

START = 1_700_000_000_000


def write(home, topic, records, **settings):
    producer = home.user.producer(**settings)
    for record in records:
        producer.produce(topic, **record)
        producer.poll(0)
    assert producer.flush(TIMEOUT) == 0


def values(reply):
    return [message["value"]["data"] for message in reply["messages"]]


@pytest.fixture(scope="module")
def numbers(site):
    """Message N is in partition N mod 3, a second after the one before. The fourth partition is empty."""
    home = Home(site)
    path = home.create("numbers", partitions=4, settings={"retention.ms": "-1"})
    records = [
        {
            "value": str(n),
            "key": f"key-{n}!",
            "headers": {"h": f"<{n}>"},
            "partition": n % 3,
            "timestamp": START + n * 1000,
        }
        for n in range(90)
    ]
    write(home, "numbers", records)
    return path + "/messages"


@pytest.mark.core
@pytest.mark.parametrize(
    ("query", "expected", "stopped_by"),
    [
        ({}, range(20), "limit"),
        ({"limit": 90}, range(90), None),
        ({"newest": "true", "limit": 4}, range(86, 90), "limit"),
        ({"partition": 1, "from_offset": 2, "to_offset": 4}, [7, 10, 13], None),
        ({"partition": 1, "to_offset": 9, "newest": "true", "limit": 2}, [25, 28], "limit"),
        ({"partition": 3}, [], None),
        ({"from_offset": 30}, [], None),
        ({"from_time": START + 40_000, "to_time": START + 44_000}, range(40, 45), None),
        ({"from_time": START + 90_000}, [], None),
        ({"text": "key-7!"}, [7], None),
        ({"text": "<8>", "newest": "true", "limit": 1}, [8], None),
        ({"pattern": "^[12]5$"}, [15, 25], None),
        ({"text": "key-1", "pattern": "5$", "newest": "true"}, [15], None),
    ],
    ids=str,
)
def test_each_filter(site, numbers, query, expected, stopped_by):
    reply = site.admin.get(numbers, **query)
    assert (values(reply), reply["stopped_by"]) == ([str(number) for number in expected], stopped_by)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"partition": 4}, "0 to 3"),
        ({"from_offset": 5, "to_offset": 4}, "from_offset is after to_offset"),
        ({"from_time": 5, "to_time": 4}, "from_time is after to_time"),
        ({"pattern": "(a"}, "RE2"),
    ],
    ids=str,
)
def test_a_query_that_cannot_be_met_names_the_cause(site, numbers, query, cause):
    assert cause in site.admin.refused(400, "GET", numbers, **query)


def test_bytes_nulls_and_long_values(site, home):
    path = home.create("odd") + "/messages"
    long = "a" + "é" * 40_000
    write(home, "odd", [{"value": b"\xff\x00", "headers": [("n", None)]}, {"key": ""}, *[{"value": long}] * 70])
    reply = site.admin.get(path, limit=500)
    binary, tombstone, cut, *_ = reply["messages"]
    assert (binary["key"], binary["headers"]) == (None, [{"name": "n", "value": None}])
    assert binary["value"] == {"encoding": "base64", "data": base64.b64encode(b"\xff\x00").decode()}
    assert (tombstone["key"]["data"], tombstone["value"]) == ("", None)
    assert (cut["value"], cut["value_size"]) == ({"encoding": "utf8", "data": long[:32_768]}, 80_001)
    assert ([message["offset"] for message in reply["messages"]], reply["stopped_by"]) == (list(range(66)), "size")
    assert not site.direct.groups("_tenantry.peek") | site.direct.groups(home.prefix)


def test_only_committed_messages_show(site, home):
    path = home.create("ledger") + "/messages"
    producer = home.user.producer(transactional_id="writer")
    producer.init_transactions(TIMEOUT)

    def begin(*written):
        producer.begin_transaction()
        for value in written:
            producer.produce("ledger", value)
        producer.flush(TIMEOUT)

    begin("a", "b")
    producer.commit_transaction(TIMEOUT)
    begin(*["aborted"] * 30)
    producer.abort_transaction(TIMEOUT)
    begin("open")
    for query, expected in (({}, ["a", "b"]), ({"newest": "true", "limit": 1}, ["b"]), ({"from_offset": 2}, [])):
        reply = site.admin.get(path, **query)
        assert (values(reply), reply["stopped_by"] == "time") == (expected, False)
    producer.abort_transaction(TIMEOUT)


@pytest.mark.full
def test_a_search_stops_at_the_scan_limit(site, home):
    path = home.create("many") + "/messages"
    write(home, "many", [{"value": "hay"}] * 100_010 + [{"value": "needle"}], queue_buffering_max_messages=200_000)
    reply = site.admin.get(path, text="needle")
    assert reply["messages"] == []
    assert (reply["stopped_by"], reply["scanned"]) == ("scan", 100_000)
    assert values(site.admin.get(path, text="needle", from_offset=100_000)) == ["needle"]


def test_the_gaps_of_a_compacted_topic(site, home):
    settings = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    path = home.create("latest", settings=settings) + "/messages"
    write(home, "latest", [{"key": "once", "value": "kept"}, *({"key": "often", "value": str(n)} for n in range(500))])

    def compacted():
        write(home, "latest", [{"key": "roll", "value": "roll"}])
        return values(site.admin.get(path, to_offset=500))

    wait_for(compacted, ["kept", "499"])
    reply = site.admin.get(path, to_offset=400, newest="true")
    assert (values(reply), reply["stopped_by"]) == (["kept"], None)
