"""Offsets, members and lag, and the refusal to delete a topic that a group of any kind is reading."""

import pytest

from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import errors
from tests.e2e.wire.members import (
    ClassicMember,
    ConsumerMember,
    ShareMember,
    StreamsMember,
    assignment,
    settle_group_settings,
    subscription,
)
from tests.e2e.wire.session import Session, eventually


def join_classic(session, topic):
    session.commit("readers", topic, offset=1)
    member = ClassicMember(session, "readers")
    member.join(subscription(topic.name))
    member.sync({member: assignment(topic.name)})
    return member


def join_consumer(session, topic, **subscribed):
    session.commit("readers", topic, offset=1)
    member = ConsumerMember(session, "readers")
    member.beat(**subscribed or {"SubscribedTopicNames": [topic.name]})
    member.await_topics(topic)
    return member


def join_by_pattern(session, topic):
    return join_consumer(session, topic, SubscribedTopicRegex="ord.*")


def join_share(session, topic):
    settle_group_settings(session, "readers", {"share.auto.offset.reset": "earliest"})
    member = ShareMember(session, "readers")
    member.beat(SubscribedTopicNames=[topic.name])
    member.await_topics(topic)
    member.open_session()
    eventually(lambda: any(p["AcquiredRecords"] for t in member.fetch(topic)["Responses"] for p in t["Partitions"]))
    assert errors.absent_from(member.acknowledge(topic, offset=0))
    return member


def join_streams(session, topic):
    session.commit("readers", topic, offset=1)
    member = StreamsMember(session, "readers")
    topology = {"Epoch": 0, "Subtopologies": [{"SubtopologyId": "0", "SourceTopics": [topic.name]}]}
    if not member.beat(Topology=topology)["ActiveTasks"]:
        eventually(lambda: member.beat()["ActiveTasks"])
    return member


def inspect(site, home, name="orders"):
    (view,) = site.admin.get(f"/topics/{home.id}/{name}/inspect")["clusters"]
    assert (view["error"], view["exists"]) == (None, True)
    return view


@pytest.mark.parametrize(
    ("kind", "join"),
    [
        pytest.param("classic", join_classic, marks=pytest.mark.core),
        ("consumer", join_consumer),
        ("consumer", join_by_pattern),
        ("share", join_share),
        ("streams", join_streams),
    ],
)
def test_a_live_group_shows_its_lag_and_keeps_its_topic(site, home, session, kind, join):
    topic, _ = session.create_all("orders", "idle")
    session.write(topic, b"a", b"b", b"c")
    member, name = join(session, topic), home.prefix + "orders"

    wait_for(lambda: [group["lag"] for group in inspect(site, home)["groups"]], [2])
    (group,) = inspect(site, home)["groups"]
    assert (group["name"], group["type"], group["state"]) == ("readers", kind, "Stable")
    assert [(entry["id"], entry["topics"]) for entry in group["members"]] == [(member.id, {name: [0]})]
    # A share group's coordinator hears of a new start offset late, and gives the lag itself.
    committed = min(group["offsets"][0]["committed"], 1) if kind == "share" else 1
    assert group["offsets"] == [{"topic": name, "partition": 0, "committed": committed, "end_offset": 3, "lag": 2}]
    assert site.admin.get(f"/groups/{home.id}/readers")["clusters"][0]["group"] == group
    assert [(g["name"], g["type"]) for g in site.admin.items("/groups", namespace=home.id)] == [("readers", kind)]
    assert inspect(site, home, "idle")["groups"] == []

    assert "readers" in site.admin.refused(409, "DELETE", f"/topics/{home.id}/orders")
    site.admin.delete(f"/topics/{home.id}/idle")
    member.leave()
    assert [(group["members"], group["lag"]) for group in inspect(site, home)["groups"]] == [([], 2)]
    site.admin.delete(f"/topics/{home.id}/orders")
    wait_for(lambda: site.direct.topics(home.prefix), set())


@pytest.mark.core
def test_a_rebalancing_group_keeps_its_topic(site, home, session):
    member = join_classic(session, session.create("orders"))
    member.join(subscription("orders", user_data=b"changed"))
    assert inspect(site, home)["groups"][0]["state"] == "CompletingRebalance"
    assert "readers" in site.admin.refused(409, "DELETE", f"/topics/{home.id}/orders")
    member.leave()


def test_a_pattern_holds_a_topic_that_is_not_yet_assigned(site, home, cluster):
    with Session(cluster.bootstrap.split(",")[0]) as direct:
        member = ConsumerMember(direct, home.prefix + "readers")
        member.beat(SubscribedTopicRegex=home.prefix + "ord.*")
        assert "readers" in site.admin.refused(409, "DELETE", home.create("orders"))
        site.admin.delete(home.create("reorders"))
        member.leave()


def test_a_connect_group_is_not_a_consumer(site, home, session):
    path, member = home.create("orders"), ClassicMember(session, "workers")
    member.join(subscription(home.prefix + "orders"), protocol_type="connect")
    member.sync({member: assignment(home.prefix + "orders")})
    (worker,) = site.admin.get(f"/groups/{home.id}/workers")["clusters"][0]["group"]["members"]
    assert worker["topics"] == {}
    site.admin.delete(path)
    member.leave()


@pytest.mark.core
def test_partitions_on_every_broker_show_their_offsets(site, home, session):
    home.create("orders", partitions=3)
    producer = home.user.producer()
    for partition in (0, 0, 0, 2):
        producer.produce("orders", "x", partition=partition)
    assert producer.flush(30) == 0
    leaders = home.user.leaders("orders")
    trim = [{"Name": "orders", "Partitions": [{"PartitionIndex": 0, "Offset": 2}]}]
    assert errors.absent_from(session.node(leaders[0]).call("DeleteRecords", Topics=trim, TimeoutMs=30_000))
    assert inspect(site, home)["partitions"] == [
        {"partition": index, "leader": leaders[index], "first_offset": first, "end_offset": end}
        for index, (first, end) in enumerate([(2, 3), (0, 0), (0, 1)])
    ]
