"""Fetch sessions are found by a number alone, and their replies name topics unasked."""

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.session import fetch_request


def fetch(client, version, *topics, session=0, epoch=0, **more):
    request = fetch_request(*topics, SessionId=session, SessionEpoch=epoch, **more)
    return client.call("Fetch", version, **request)


def contents(reply):
    """Each topic's name or id to its values, or else to its error."""
    return {
        entry.get("Topic", entry.get("TopicId")): errors.code_of(entry)
        or records.values(entry["Partitions"][0]["Records"])
        for entry in reply["Responses"]
    }


def label(topic, version):
    return topic.id if version >= 13 else topic.name


def forgotten(*topics):
    return [{"Topic": t.name, "TopicId": t.id, "Partitions": [0]} for t in topics]


@pytest.mark.parametrize("qualified", [False, True])
def test_an_incremental_reply_uses_the_connections_spelling(ours, acme, qualified):
    orders = ours.create("orders")
    ours.write(orders, b"one")
    orders = orders.spelled(acme.prefix + "orders" if qualified else "orders")
    for version in ours.home.versions("Fetch", 7):
        client = ours.connect()
        session = fetch(client, version, orders)["SessionId"]
        reply = fetch(client, version, session=session, epoch=1)
        assert reply["SessionId"] == session != 0
        assert contents(reply) == {label(orders, version): [b"one"]}
        assert fetch(client, version, session=session, epoch=-1)["SessionId"] == 0


def test_topics_are_added_and_forgotten(ours, theirs, beta):
    first, second = ours.create_all("first", "second")
    foreign = theirs.create("secret").spelled(beta.prefix + "secret")
    for topic in (first, second):
        ours.write(topic, topic.name.encode())
    for version in ours.home.versions("Fetch", 7):
        client = ours.connect()
        session = fetch(client, version, first)["SessionId"]
        assert contents(fetch(client, version, second, session=session, epoch=1)) == {
            label(first, version): [b"first"],
            label(second, version): [b"second"],
        }
        reply = fetch(client, version, session=session, epoch=2, ForgottenTopicsData=forgotten(foreign, first))
        assert contents(reply) == {label(second, version): [b"second"]}
        fetch(client, version, session=session, epoch=-1)


def test_a_refused_topic_never_sits_silently_in_a_session(ours, theirs, beta):
    """The client would take silence for "no new records", and never name the topic again."""
    orders, foreign = ours.create("orders"), theirs.create("secret").spelled(beta.prefix + "secret")
    ours.write(orders, b"one")
    theirs.write(foreign.spelled("secret"), b"secret")
    for version in ours.home.versions("Fetch", 7):
        client = ours.connect()
        refusal = errors.UNKNOWN_TOPIC_ID if version >= 13 else errors.TOPIC_AUTHORIZATION_FAILED
        expected = {label(orders, version): [b"one"], label(foreign, version): refusal}
        reply = fetch(client, version, orders, foreign)
        assert (reply["SessionId"], contents(reply)) == (0, expected)

        session = fetch(client, version, orders)["SessionId"]
        assert contents(fetch(client, version, foreign, session=session, epoch=1)) == expected
        assert fetch(client, version, session=session, epoch=2)["ErrorCode"] == errors.FETCH_SESSION_ID_NOT_FOUND


@pytest.mark.parametrize("same_tenant", [False, True])
def test_a_session_belongs_to_the_connection_that_opened_it(ours, theirs, same_tenant):
    secret = theirs.create("secret")
    theirs.write(secret, b"one")
    for version in ours.home.versions("Fetch", 7):
        owner, other = theirs.connect(), (theirs if same_tenant else ours).connect()
        session = fetch(owner, version, secret)["SessionId"]
        assert session != 0

        reply = fetch(other, version, session=session, epoch=1)
        assert (reply["ErrorCode"], reply["Responses"]) == (errors.FETCH_SESSION_ID_NOT_FOUND, [])
        # A full or a closing fetch would end the session that it names.
        for epoch in (0, -1):
            reply = fetch(other, version, session=session, epoch=epoch)
            assert (reply["ErrorCode"], reply["Responses"]) == (errors.NONE, [])

        reply = fetch(owner, version, session=session, epoch=1)
        assert contents(reply) == {label(secret, version): [b"one"]}
        fetch(owner, version, session=session, epoch=-1)


def test_a_follower_is_refused(watched, relay):
    orders = watched.create("orders")
    watched.write(orders, b"one")
    refusals = {errors.CLUSTER_AUTHORIZATION_FAILED, errors.TOPIC_AUTHORIZATION_FAILED}
    for version in watched.home.versions("Fetch"):
        for replica in (0, watched.home_id + 1):
            role = {"ReplicaId": replica, "ReplicaState": {"ReplicaId": replica, "ReplicaEpoch": 1}}
            reply = fetch(watched.home, version, orders, epoch=-1, **role)
            assert errors.code_of(reply) in refusals
            assert not errors.mentions(reply, "one")
    for request in relay.seen("Fetch"):
        assert request.fields.get("ReplicaState", request.fields)["ReplicaId"] < 0
