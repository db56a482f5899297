"""The record of each topic, and the rescan that keeps it in step with Kafka."""

import pytest

from tests.e2e.support.admin import unique
from tests.e2e.wire import errors
from tests.e2e.wire.members import ClassicMember, ConsumerMember, ShareMember, StreamsMember, assignment, subscription
from tests.e2e.wire.session import eventually, new_topic

from .steps import FILED, PROMPTLY, delete, owners, partitions, records, setting, try_delete


def soon_recorded(operator, tenant, expected):
    """Waits for records with these numbers of partitions, by local name."""

    def counts():
        return {topic["name"]: topic["partitions"] for topic in records(operator, tenant).values() if topic["active"]}

    eventually(counts, lambda found: found == expected, within=PROMPTLY)


def test_a_topic_made_by_command_has_its_record_at_once(ops, tenant, direct):
    ops.run("namespace", "create", f"{tenant}/prod")
    ops.run("topic", "create", f"{tenant}/prod/orders.v2", "--partitions", 3)
    name = f"{tenant}.prod.orders.v2"
    assert [topic for topic in ops.json("topic", "list") if tenant in topic["cluster_name"]] == [
        {
            "name": "orders.v2",
            "namespace": f"{tenant}/prod",
            "cluster_name": name,
            "active": True,
            "partitions": 3,
            "clusters": ["main"],
        }
    ]
    assert partitions(direct, name) == 3

    ops.run("topic", "grow", f"{tenant}/prod/orders.v2", "--partitions", 4)
    ops.run("topic", "grow", f"{tenant}/prod/orders.v2", "--partitions", 2, status=1)
    assert records(ops, tenant)[name]["partitions"] == 4
    eventually(lambda: partitions(direct, name) == 4)

    ops.run("topic", "delete", f"{tenant}/prod/orders.v2")
    assert records(ops, tenant) == {}
    eventually(lambda: not partitions(direct, name))


def test_only_the_cluster_name_is_unique(ops, tenant, direct):
    for space in ("a", "b"):
        ops.post("/namespaces", {"id": f"{tenant}/{space}"})
        ops.post("/topics", {"namespace": f"{tenant}/{space}", "name": "x", "settings": {"retention.ms": "123456"}})
    assert [topic["name"] for topic in records(ops, tenant).values()] == ["x", "x"]
    assert [topic["cluster_name"] for topic in ops.items("/topics", namespace=f"{tenant}/b")] == [f"{tenant}.b.x"]
    assert setting(direct, f"{tenant}.b.x", "retention.ms") == "123456"


def test_what_a_client_does_is_recorded_on_every_replica_without_a_rescan(site, tenant, connect):
    session, other = connect(site, site.new_client(tenant)), site.operator(replica=1)
    refused = session.home.call("CreateTopics", 7, Topics=[new_topic("refused", replicas=9)], TimeoutMs=30_000)
    assert not errors.absent_from(refused)
    tried = session.home.call("CreateTopics", 7, Topics=[new_topic("tried")], TimeoutMs=30_000, ValidateOnly=True)
    assert errors.absent_from(tried)
    session.create("orders", partitions=2)
    soon_recorded(other, tenant, {"orders": 2})

    session.home.call("Metadata", 12, Topics=[{"Name": "automatic"}], AllowAutoTopicCreation=True)
    soon_recorded(other, tenant, {"orders": 2, "automatic": 1})

    more = {"Name": "orders", "Count": 3, "Assignments": None}
    assert errors.absent_from(session.home.call("CreatePartitions", 3, Topics=[more], TimeoutMs=30_000))
    soon_recorded(other, tenant, {"orders": 3, "automatic": 1})

    delete(session, "orders")
    soon_recorded(other, tenant, {"automatic": 1})


def test_a_record_stays_in_its_namespace_until_it_is_forgotten(site, ops, tenant, connect):
    name, wide, narrow = f"{tenant}.eu-orders", f"{tenant}/wide", f"{tenant}/narrow"
    ops.run("namespace", "create", wide, "--prefix", f"{tenant}.")
    ops.run("topic", "create", f"{wide}/eu-orders")
    ops.run("namespace", "create", narrow, "--prefix", f"{tenant}.eu-")
    first, second = connect(site, site.new_client(tenant, "wide")), connect(site, site.new_client(tenant, "narrow"))
    ops.run("topic", "rescan")
    assert owners(ops, tenant) == {name: wide}
    assert (first.listing(), second.listing()) == (["eu-orders"], [])
    assert second.describe("orders")["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
    ops.run("topic", "delete", f"{narrow}/orders", status=1)

    ops.run("topic", "forget", f"{wide}/eu-orders")
    assert records(ops, tenant) == {}
    ops.run("topic", "rescan")
    assert owners(ops, tenant) == {name: narrow}
    assert (first.listing(), second.listing()) == ([], ["orders"])


def test_a_rescan_follows_what_is_done_behind_the_proxys_back(site, ops, tenant, direct):
    name, stray = f"{tenant}.prod.orders", f"{tenant}-stray"
    ops.run("namespace", "create", f"{tenant}/prod")
    ops.run("topic", "rescan")
    direct.create_all(name, stray, partitions=2)
    summary = ops.json("topic", "rescan")
    assert summary["recorded"] == {"count": 1, "names": [name]}
    assert summary["topics"] > summary["unowned"]["count"] > 0
    assert (summary["unreachable"], summary["faults"]) == ([], [])
    site.logs(rf"(?i)warn.*{stray}")
    assert owners(ops, tenant) == {name: f"{tenant}/prod"}
    assert ops.json("topic", "rescan")["recorded"]["count"] == 0

    delete(direct, name)
    assert name in ops.json("topic", "rescan")["deactivated"]["names"]
    assert (records(ops, tenant)[name]["active"], records(ops, tenant)[name]["clusters"]) == (False, [])

    # An inactive record pins its name too.
    ops.run("namespace", "create", f"{tenant}/narrow", "--prefix", f"{tenant}.prod.or")
    direct.create(name, partitions=3)
    assert ops.json("topic", "rescan")["reactivated"]["names"] == [name]
    record = records(ops, tenant)[name]
    assert (record["namespace"], record["active"], record["partitions"]) == (f"{tenant}/prod", True, 3)


def test_rescans_happen_at_start_and_by_the_clock(deploy, direct):
    early, late = (f"{FILED.tenant}.prod.{unique(stem)}" for stem in ("early", "late"))
    direct.create(early)
    site = deploy(state="rescan_seconds = 1")
    eventually(lambda: records(site.admin, early))
    direct.create(late)
    eventually(lambda: records(site.admin, late))


def classic_member(session, group, topic):
    member = ClassicMember(session, group)
    member.join(subscription(topic.name))
    member.sync({member: assignment(topic.name)})
    return member


def heartbeat_member(kind):
    def join(session, group, topic):
        member = kind(session, group)
        member.beat(SubscribedTopicNames=[topic.name])
        member.await_topics(topic)
        return member

    return join


def streams_member(session, group, topic):
    member = StreamsMember(session, group)
    member.beat(Topology={"Epoch": 0, "Subtopologies": [{"SubtopologyId": "0", "SourceTopics": [topic.name]}]})
    return member


MEMBERS = {
    "classic": classic_member,
    "consumer": heartbeat_member(ConsumerMember),
    "share": heartbeat_member(ShareMember),
    "streams": streams_member,
}


@pytest.mark.parametrize("join", MEMBERS.values(), ids=MEMBERS)
def test_deleting_is_refused_while_a_group_has_members_on_the_topic(site, ops, tenant, connect, direct, join):
    session = connect(site, site.new_client(tenant))
    orders, rates, _ = session.create_all("orders", "rates", "idle")
    session.commit("gone-home", orders)
    member = join(session, "readers", orders)
    join(session, "elsewhere", rates)

    refusal = ops.run("topic", "delete", f"{tenant}/prod/orders", status=1).stderr
    assert "readers" in refusal and "elsewhere" not in refusal and "gone-home" not in refusal
    assert partitions(direct, f"{tenant}.prod.orders") == 1
    ops.run("topic", "delete", f"{tenant}/prod/idle")

    member.leave()
    ops.run("topic", "delete", f"{tenant}/prod/orders")
    eventually(lambda: session.listing() == ["rates"])
    # On one cluster, a client's own delete is Kafka's, which minds no members.
    assert errors.absent_from(try_delete(session, "rates"))
