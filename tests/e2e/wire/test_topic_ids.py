"""A topic id is checked for its owner, and a foreign one looks like one that does not exist."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.wire import errors
from tests.e2e.wire.errors import NONE, TOPIC_AUTHORIZATION_FAILED, UNKNOWN_TOPIC_ID
from tests.e2e.wire.session import Topic, eventually
from tests.e2e.wire.topic_apis import BY_NAME, GROUP, for_each, made_up

FETCH = BY_NAME["Fetch"]
for_each_id_api = pytest.mark.parametrize(
    "api",
    [FETCH]
    + [pytest.param(BY_NAME[name], marks=pytest.mark.newest) for name in ("Produce", "OffsetCommit", "OffsetFetch")],
    ids=lambda api: api.name,
)


def by_id(client, topic, version=12, name=None):
    asked = {"Topics": [{"TopicId": topic.id, "Name": name}], "AllowAutoTopicCreation": False}
    return client.call("Metadata", version, **asked)["Topics"]


def delete_by_id(client, *topics, name=None):
    asked = [{"TopicId": topic.id, "Name": name} for topic in topics]
    return client.call("DeleteTopics", 6, Topics=asked, TimeoutMs=10_000)["Responses"]


def without(entries, topic):
    return repr(entries).replace(str(topic.id), "ID")


@for_each_id_api
def test_a_foreign_id_is_unknown_and_changes_nothing(api, ours, theirs, direct, acme):
    own, foreign, unknown = ours.create("orders"), theirs.create("orders"), made_up()
    ours.commit(GROUP, own)
    internal = Topic("", direct.describe("__consumer_offsets")["TopicId"])
    client = api.connect(ours)
    for version in client.versions(api.name, api.ids_from):
        assert api.outcome(client, version, foreign, own, unknown, internal) == {
            own.id: NONE,
            foreign.id: UNKNOWN_TOPIC_ID,
            unknown.id: UNKNOWN_TOPIC_ID,
            internal.id: UNKNOWN_TOPIC_ID,
        }
        brokers_own = without(api.ask(api.connect(direct), version, unknown), unknown)
        assert without(api.ask(client, version, foreign), foreign) == brokers_own
        assert without(api.ask(client, version, unknown), unknown) == brokers_own
    assert theirs.end_offset("orders") == 0
    assert list(direct.committed(acme.prefix + GROUP)) == [acme.prefix + "orders"]


@for_each_id_api
def test_an_id_takes_the_same_right_as_a_name(api, granted):
    ours, theirs = granted({"in": ["consume"], "out": ["produce"]})
    readable, writable = theirs.create_all("in", "out")
    allowed = {"consume": [readable], "produce": [writable], None: [readable, writable]}[api.action]
    ours.coordinator(GROUP)
    client = api.connect(ours)
    for version in client.versions(api.name, api.ids_from):
        assert api.outcome(client, version, readable, writable) == {
            topic.id: NONE if topic in allowed else TOPIC_AUTHORIZATION_FAILED for topic in (readable, writable)
        }


@for_each_id_api
def test_its_own_id_works_straight_after_a_restart(api, proxy, ours, log_in, acme):
    own = ours.create("orders")
    ours.coordinator(GROUP)
    proxy.restart()
    client = api.connect(log_in(proxy, acme))
    assert api.outcome(client, client.versions(api.name)[-1], own) == {own.id: NONE}


@for_each([FETCH])
def test_the_id_of_a_topic_made_elsewhere_a_moment_ago_works(api, ours, direct, acme):
    for name in ("a", "b", "c"):
        unknown = made_up()  # A lookup that found nothing must not hold back the next.
        assert api.outcome(ours.home, 13, unknown) == {unknown.id: UNKNOWN_TOPIC_ID}
        topic = direct.create(acme.prefix + name)
        assert api.outcome(ours.home, 13, topic) == {topic.id: NONE}


def test_metadata_by_id(ours, theirs, direct, beta):
    own, foreign, unknown = ours.create("orders"), theirs.create("secret"), made_up()
    for version in ours.home.versions("Metadata", 12):
        assert [t["Name"] for t in by_id(ours.home, own, version)] == ["orders"]
        brokers_own = without(by_id(direct.home, unknown, version), unknown)
        assert without(by_id(ours.home, foreign, version), foreign) == brokers_own
        # An id beats the name beside it.
        assert without(by_id(ours.home, foreign, version, "orders"), foreign) == brokers_own
        named = by_id(ours.home, own, version, beta.prefix + "secret")
        assert [(t["Name"], t["TopicId"]) for t in named] == [("orders", own.id)]


@pytest.mark.parametrize("version", [10, 11])
def test_metadata_versions_that_carry_ids_without_serving_them(ours, theirs, version):
    foreign, unknown = theirs.create("secret"), made_up()
    assert without(by_id(ours.connect(), foreign, version, "x"), foreign) == without(
        by_id(ours.connect(), unknown, version, "x"), unknown
    )


def test_a_lookup_by_id_uses_the_connections_spelling(ours, acme):
    own = ours.create("orders")
    client = ours.connect()
    ours.describe(acme.prefix + "orders", client)
    assert by_id(client, own)[0]["Name"] == acme.prefix + "orders"
    assert by_id(ours.connect(), own)[0]["Name"] == "orders"


def test_delete_by_id(ours, theirs):
    own, foreign, unknown = ours.create("orders"), theirs.create("orders"), made_up()
    assert errors.found_in(delete_by_id(ours.home, foreign, name="orders"))
    assert without(delete_by_id(ours.home, foreign), foreign) == without(delete_by_id(ours.home, unknown), unknown)
    replies = delete_by_id(ours.home, foreign, own)
    assert {r["TopicId"]: (r["Name"], r["ErrorCode"]) for r in replies} == {
        foreign.id: (None, UNKNOWN_TOPIC_ID),
        own.id: ("orders", NONE),
    }
    eventually(ours.listing, lambda names: names == [])
    assert theirs.listing() == ["orders"]

    again = ours.create("orders")
    assert FETCH.outcome(ours.home, 13, own, again) == {own.id: UNKNOWN_TOPIC_ID, again.id: NONE}


def test_made_up_ids_do_not_become_a_stream_of_lookups(watched, relay):
    clients = [watched.connect() for _ in range(8)]
    before, start = len(relay.requests), time.monotonic()

    def ask_for_a_while(client):
        while time.monotonic() < start + 1.5:
            outcome = FETCH.outcome(client, 13, *(made_up() for _ in range(5)))
            assert list(outcome.values()) == [UNKNOWN_TOPIC_ID] * 5

    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(ask_for_a_while, clients))
    lookups = [r for r in relay.requests[before:] if r.api == "Metadata"]
    assert 0 < len(lookups) <= 5 + 25 * (time.monotonic() - start)
