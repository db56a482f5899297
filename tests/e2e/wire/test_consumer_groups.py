"""The consumer protocol, in which the broker assigns partitions and evaluates patterns."""

import pytest

from tests.e2e.wire import errors
from tests.e2e.wire.members import ClassicMember, ConsumerMember, assigned, assignment, subscription
from tests.e2e.wire.session import eventually

pytestmark = pytest.mark.newest


def by_pattern(session, pattern, group="g"):
    member = ConsumerMember(session, group)
    member.beat(SubscribedTopicRegex=pattern, SubscribedTopicNames=[])
    return member


def shown(member):
    (description,) = member.describe()["Members"]
    return description["SubscribedTopicRegex"], description["SubscribedTopicNames"]


def test_two_tenants_use_one_group_id(ours, theirs, acme):
    own, foreign = ours.create("orders"), theirs.create("orders")
    for version in ours.any.versions("ConsumerGroupHeartbeat"):
        for session, topic in ((ours, own), (theirs, foreign)):
            member = ConsumerMember(session, f"g{version}", version)
            member.beat(SubscribedTopicNames=["orders"])
            member.await_topics(topic)
            for describe_version in session.any.versions("ConsumerGroupDescribe"):
                group = member.describe(describe_version)
                (described,) = group["Members"]
                assert (group["GroupId"], described["SubscribedTopicNames"]) == (member.group, ["orders"])
                for kind in ("Assignment", "TargetAssignment"):
                    assert [t["TopicName"] for t in described[kind]["TopicPartitions"]] == ["orders"]
                assert not errors.mentions(group, acme.name)


def test_a_refused_topic_fails_the_whole_heartbeat(ours, theirs, beta):
    ours.create("orders")
    theirs.create("secret")
    for version in ours.any.versions("ConsumerGroupHeartbeat"):
        member = ConsumerMember(ours, "g", version)
        reply = member.heartbeat(SubscribedTopicNames=["orders", beta.prefix + "secret"])
        assert reply["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
        assert member.describe()["ErrorCode"] == errors.GROUP_ID_NOT_FOUND


def test_a_foreign_id_among_owned_partitions_never_reaches_the_broker(watched, relay, direct, beta):
    own, foreign = watched.create("orders"), direct.create(beta.prefix + "secret")
    member = ConsumerMember(watched, "g")
    member.beat(SubscribedTopicNames=["orders"])
    member.await_topics(own)
    member.heartbeat(TopicPartitions=[{"TopicId": topic.id, "Partitions": [0]} for topic in (own, foreign)])
    assert not [r for r in relay.seen("ConsumerGroupHeartbeat") if foreign.id.bytes in r.body]


def test_a_pattern_matches_listed_names_only(granted, direct, acme, beta):
    ours, theirs = granted({"rates": ["consume"], "inbox": ["produce"]}, listed=True)
    orders, dotted, other = ours.create_all("orders", "orders.v2", "other")
    rates, inbox, _ = theirs.create_all("rates", "inbox", "orders")
    direct.create(f"{acme.name}.prod2.orders")
    everything = [orders, dotted, other, rates, inbox]
    expected = {
        ".*": everything,
        "^orders$": [orders],
        "orders": [orders],
        "(?i)ORDERS.*": [orders, dotted],
        "nothing|.*orders": [orders],
        r"other|\Qorders.v2": [other, dotted],
        f"other|{beta.name}.*": [other, rates, inbox],
        f"other|{acme.name}.*|__.*": [other],
    }
    members = {pattern: by_pattern(ours, pattern, f"g{n}") for n, pattern in enumerate(expected)}
    for pattern, member in members.items():
        member.await_topics(*expected[pattern])
        assert shown(member) == (pattern, [])


@pytest.mark.parametrize("pattern", ["x)|(.*", "(", "[a", r"(a)\1"])
def test_a_pattern_that_does_not_compile(ours, acme, pattern):
    reply = ConsumerMember(ours, "g").heartbeat(SubscribedTopicRegex=pattern)
    assert reply["ErrorCode"] == errors.INVALID_REGULAR_EXPRESSION
    assert not errors.mentions(reply, acme.name)


def test_a_pattern_picks_up_new_topics(ours, direct, acme):
    member = by_pattern(ours, "orders-.*")
    first = ours.create("orders-1")
    member.await_topics(first)
    second = direct.create(acme.prefix + "orders-2")
    member.await_topics(first, second)
    assert shown(member) == ("orders-.*", [])


@pytest.mark.parametrize("restart", [False, True], ids=["reconnect", "restart"])
def test_a_pattern_outlives_the_members_connection(proxy, ours, log_in, acme, restart):
    """A client sends its pattern once. After a lost connection it may send only its id and epoch."""
    first = ours.create("orders-1")
    member = by_pattern(ours, "orders-.*")
    member.await_topics(first)
    member.client.close()
    if restart:
        proxy.restart()
        member.session = log_in(proxy, acme)
    member.reconnect()
    member.beat()
    assert shown(member) == ("orders-.*", [])
    member.await_topics(first, member.session.create("orders-2"))
    assert shown(member) == ("orders-.*", [])


def test_names_and_a_pattern_change_independently(ours):
    a, b, c = ours.create_all("a", "b", "c")
    member = ConsumerMember(ours, "g")
    member.beat(SubscribedTopicNames=["a"], SubscribedTopicRegex="b.*")
    member.await_topics(a, b)
    assert shown(member) == ("b.*", ["a"])
    member.beat(SubscribedTopicNames=["c"])
    member.await_topics(b, c)
    assert shown(member) == ("b.*", ["c"])
    member.beat(SubscribedTopicRegex="")
    member.await_topics(c)
    assert shown(member) == ("", ["c"])


def test_a_classic_group_migrates_while_it_runs(ours):
    orders = ours.create("orders", partitions=2)
    old = ClassicMember(ours, "g")
    old.join(subscription("orders"))
    old.sync({old: assignment("orders")})
    new = ConsumerMember(ours, "g")
    new.beat(SubscribedTopicNames=["orders"])
    new.await_topics(orders)
    assert [m["SubscribedTopicNames"] for m in new.describe()["Members"]] == [["orders"]] * 2
    eventually(lambda: old.heartbeat() == errors.REBALANCE_IN_PROGRESS)
    old.join(subscription("orders", owned=["orders"]))
    assert assigned(old.sync({})) == ["orders"]


def test_error_text_names_the_group_as_the_client_does(ours, acme):
    member = ConsumerMember(ours, "my-group")
    for reply in (member.describe(), member.heartbeat(MemberEpoch=5)):
        assert "my-group" in reply["ErrorMessage"]
        assert not errors.mentions(reply, acme.name)
