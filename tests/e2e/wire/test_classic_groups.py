"""Classic groups, and the topic names inside their consumer-protocol bytes."""

import pytest

from tests.e2e.wire import codec, errors
from tests.e2e.wire.members import SUBSCRIPTION, ClassicMember, assigned, assignment, subscribed, subscription
from tests.e2e.wire.session import eventually


def describe(session, group, version=None):
    return session.coordinator(group).call("DescribeGroups", version, Groups=[group])["Groups"][0]


def lone_member(session, group, *topics):
    member = ClassicMember(session, group)
    member.join(subscription(*topics))
    member.sync({member: assignment(*topics)})
    return member


def test_the_client_sees_its_bytes_and_the_broker_sees_cluster_names(ours, direct, acme):
    def nth(api, n):
        versions = ours.any.versions(api)
        return versions[n % len(versions)]

    for n, version in enumerate(ours.any.versions("JoinGroup")):
        member = ClassicMember(ours, f"g{n}")
        metadata = subscription("orders", "b.c", version=n % 4, owned=["orders"], user_data=b"orders")
        share = assignment("orders", version=n % 4, user_data=b"orders")
        assert [m["Metadata"] for m in member.join(metadata, version)["Members"]] == [metadata]
        assert member.sync({member: share}, nth("SyncGroup", n)) == share
        assert member.heartbeat(nth("Heartbeat", n)) == errors.NONE

        group = describe(ours, member.group, nth("DescribeGroups", n))
        assert group["GroupId"] == member.group
        assert [(m["MemberMetadata"], m["MemberAssignment"]) for m in group["Members"]] == [(metadata, share)]

        (real,) = describe(direct, acme.prefix + member.group)["Members"]
        orders = acme.prefix + "orders"
        assert real["MemberAssignment"] == assignment(orders, version=n % 4, user_data=b"orders")
        assert real["MemberMetadata"] == subscription(
            orders, acme.prefix + "b.c", version=n % 4, owned=[orders], user_data=b"orders"
        )
        member.leave(nth("LeaveGroup", n))


def test_a_subscription_from_a_newer_client_keeps_its_tail(ours, direct, acme):
    metadata = b"\0\x09" + subscription("orders")[2:] + b"future fields"
    member = ClassicMember(ours, "g")
    assert member.join(metadata)["Members"][0]["Metadata"] == metadata
    member.sync({member: b""})
    (real,) = describe(direct, acme.prefix + "g")["Members"]
    assert real["MemberMetadata"] == b"\0\x09" + subscription(acme.prefix + "orders")[2:] + b"future fields"


def test_other_protocol_types_are_opaque(ours, direct, acme):
    metadata, share = subscription("orders"), assignment("orders")
    for version in (0, ours.any.versions("SyncGroup")[-1]):
        member = ClassicMember(ours, f"g{version}")
        assert member.join(metadata, protocol_type="connect")["Members"][0]["Metadata"] == metadata
        assert member.sync({member: share}, version) == share
        for group in (describe(ours, member.group), describe(direct, acme.prefix + member.group)):
            assert [(m["MemberMetadata"], m["MemberAssignment"]) for m in group["Members"]] == [(metadata, share)]


def test_an_old_sync_on_a_new_connection_is_still_mapped(ours, direct, acme):
    """Before v5, SyncGroup does not say its protocol type."""
    member = ClassicMember(ours, "g")
    member.join(subscription("orders"))
    member.reconnect()
    assert member.sync({member: assignment("orders")}, 3) == assignment("orders")
    assert assigned(describe(direct, acme.prefix + "g")["Members"][0]["MemberAssignment"]) == [acme.prefix + "orders"]


def test_consumer_bytes_that_do_not_parse_pass_as_on_kafka(ours):
    member = ClassicMember(ours, "g")
    assert member.join(b"\0\0\x7f")["Members"][0]["Metadata"] == b"\0\0\x7f"
    assert member.sync({member: b"\x01"}) == b"\x01"


def test_a_refused_name_survives_the_round_trip_without_reaching_the_broker(ours, direct, acme, beta):
    names = ["orders", beta.prefix + "secret", "not valid", ""]
    member = ClassicMember(ours, "g")
    metadata = subscription(*names, owned=names)
    assert member.join(metadata)["Members"][0]["Metadata"] == metadata
    assert assigned(member.sync({member: assignment(*names)})) == names
    assert subscribed(describe(ours, "g")["Members"][0]["MemberMetadata"]) == names

    (real,) = describe(direct, acme.prefix + "g")["Members"]
    owned = codec.unpack_versioned(SUBSCRIPTION, real["MemberMetadata"])["OwnedPartitions"]
    seen = subscribed(real["MemberMetadata"]) + assigned(real["MemberAssignment"]) + [o["Topic"] for o in owned]
    assert not [name for name in seen if name.startswith(beta.prefix)]


@pytest.mark.parametrize("leader_qualifies", [False, True])
def test_each_member_is_assigned_the_spelling_that_it_subscribed_to(ours, acme, leader_qualifies):
    ours.create("orders", partitions=2)
    leaders, followers = ["orders", acme.prefix + "orders"][:: -1 if leader_qualifies else 1]
    leader, follower = lone_member(ours, "g", leaders), ClassicMember(ours, "g")
    follower.start_join(subscription(followers))
    eventually(lambda: leader.heartbeat() == errors.REBALANCE_IN_PROGRESS)
    # A leader that saw two topics would give each partition to both members.
    assert [subscribed(m["Metadata"]) for m in leader.join(subscription(leaders))["Members"]] == [[leaders]] * 2
    follower.finish_join()
    shares = {leader: assignment(leaders), follower: assignment(leaders, partition=1)}
    assert leader.sync(shares) == assignment(leaders)
    assert follower.sync({}) == assignment(followers, partition=1)


def test_a_live_group_has_member_offset_and_lag_under_one_name(ours):
    orders, idle = ours.create_all("orders", "idle")
    ours.write(orders, b"a", b"b", b"c")
    ours.commit("g", orders, idle, offset=2)
    lone_member(ours, "g", "orders")
    (topic,) = assigned(describe(ours, "g")["Members"][0]["MemberAssignment"])
    assert (topic, ours.end_offset(topic) - ours.committed("g")[topic]) == ("orders", 1)

    # The broker protects a live group's offsets by reading its subscription.
    wanted = [{"Name": name, "Partitions": [{"PartitionIndex": 0}]} for name in ("orders", "idle")]
    reply = ours.coordinator("g").call("OffsetDelete", 0, GroupId="g", Topics=wanted)
    assert {t["Name"]: errors.code_of(t) for t in reply["Topics"]} == {
        "orders": errors.GROUP_SUBSCRIBED_TO_TOPIC,
        "idle": errors.NONE,
    }


def test_groups_are_listed_and_deleted_per_tenant(ours, theirs, beta):
    own, foreign = ours.create("orders"), theirs.create("orders")
    theirs.commit("g", foreign)

    def listed(session, version=None):
        replies = (session.node(node).call("ListGroups", version) for node in session.addresses)
        return sorted(group["GroupId"] for reply in replies for group in reply["Groups"])

    # Whatever a group id holds, it is the tenant's own.
    names = sorted(["g", beta.prefix + "g", "a/b/c", "ünï code", ""])
    for version in ours.any.versions("DeleteGroups"):
        for name in names:
            ours.commit(name, own)
        for list_version in ours.any.versions("ListGroups"):
            assert listed(ours, list_version) == names
        for name in names:
            (result,) = ours.coordinator(name).call("DeleteGroups", version, GroupsNames=[name])["Results"]
            assert (result["GroupId"], result["ErrorCode"]) == (name, errors.NONE)
        assert listed(ours) == []
    assert theirs.committed("g") == {"orders": 1}


def test_a_client_that_consumes_nothing_has_no_groups(granted):
    ours, _ = granted({}, extra='rights = ["produce"]')
    for api, fields in {
        "FindCoordinator": {"Key": "g", "CoordinatorKeys": ["g"]},
        "JoinGroup": {"GroupId": "g", "ProtocolType": "consumer"},
        "SyncGroup": {"GroupId": "g", "ProtocolType": "consumer", "ProtocolName": "range"},
        "Heartbeat": {"GroupId": "g"},
        "LeaveGroup": {"GroupId": "g"},
        "OffsetCommit": {"GroupId": "g", "Topics": [{"Name": "t", "Partitions": [{}]}]},
        "OffsetFetch": {
            "GroupId": "g",
            "Topics": [{"Name": "t", "PartitionIndexes": [0]}],
            "Groups": [{"GroupId": "g", "Topics": None}],
        },
        "OffsetDelete": {"GroupId": "g"},
        "DescribeGroups": {"Groups": ["g"]},
        "DeleteGroups": {"GroupsNames": ["g"]},
    }.items():
        for version in ours.any.versions(api):
            assert errors.code_of(ours.any.call(api, version, **fields)) == errors.GROUP_AUTHORIZATION_FAILED
