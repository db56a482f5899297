"""No reply holds a broker's own address, or facts about the proxy's own account."""

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.client import Client
from tests.e2e.wire.members import ClassicMember, ShareMember, subscription
from tests.e2e.wire.session import eventually, fetch_request, produce_request

READ, WRITE, CREATE, DELETE, ALTER, DESCRIBE, CLUSTER_ACTION, ALTER_CONFIGS = 3, 4, 5, 6, 7, 8, 9, 11


def assert_proxied(proxy, nodes, key="NodeId"):
    assert nodes
    assert [(n["Host"], n["Port"]) for n in nodes] == [("127.0.0.1", proxy.broker_port(n[key])) for n in nodes]


def test_brokers_and_coordinators(proxy, ours, direct, cluster, acme):
    client = ours.any
    for version in client.versions("Metadata"):
        brokers = client.call("Metadata", version, Topics=[])["Brokers"]
        assert sorted(broker["NodeId"] for broker in brokers) == sorted(cluster.ports)
        assert_proxied(proxy, brokers)
    for version in client.versions("DescribeCluster"):
        assert_proxied(proxy, client.call("DescribeCluster", version)["Brokers"], "BrokerId")
    for kind in (0, 1):
        real = direct.coordinator_id(acme.prefix + "key", kind)
        for version in client.versions("FindCoordinator", kind):
            reply = client.call("FindCoordinator", version, Key="key", CoordinatorKeys=["key"], KeyType=kind)
            (found,) = reply.get("Coordinators", [reply])
            assert (found.get("Key", "key"), found["NodeId"]) == ("key", real)
            assert_proxied(proxy, [found])


def test_controllers_and_share_coordinators_are_not_found(ours, acme):
    for version in ours.any.versions("DescribeCluster", 1):
        reply = ours.any.call("DescribeCluster", version, EndpointType=2)
        assert (reply["ErrorCode"] != errors.NONE, reply["Brokers"]) == (True, [])
    key = f"{acme.prefix}g:AAAAAAAAAAAAAAAAAAAAAg:0"
    for version in ours.any.versions("FindCoordinator", 1):
        for kind in (2, 3):
            reply = ours.any.call("FindCoordinator", version, Key=key, CoordinatorKeys=[key], KeyType=kind)
            (found,) = reply.get("Coordinators", [reply])
            assert (found["ErrorCode"] != errors.NONE, found["NodeId"], found["Host"]) == (True, -1, "")


def test_a_coordinator_that_the_broker_cannot_find(start_relay, start_proxy, log_in, acme):
    def lose_one(_, reply):
        for found in reply["Coordinators"]:
            if found["Key"].endswith("lost"):
                found.update(ErrorCode=errors.COORDINATOR_NOT_AVAILABLE, NodeId=-1, Host="", Port=-1)

    relay = start_relay()
    proxy = start_proxy(acme.toml(), bootstrap=relay.bootstrap)
    ours = log_in(proxy, acme)
    ours.coordinator("found")
    relay.edits["FindCoordinator"] = lose_one
    for version in ours.any.versions("FindCoordinator", 4):
        lost, found = ours.any.call("FindCoordinator", version, CoordinatorKeys=["lost", "found"])["Coordinators"]
        assert (lost["Key"], lost["ErrorCode"]) == ("lost", errors.COORDINATOR_NOT_AVAILABLE)
        assert (lost["NodeId"], lost["Host"], lost["Port"]) == (-1, "", -1)
        assert (found["Key"], found["ErrorCode"]) == ("found", errors.NONE)
        assert_proxied(proxy, [found])


@pytest.fixture
def moved(ours, direct, acme):
    """A topic whose leader has moved from the home broker to another; and that broker's id."""
    old, new = sorted(ours.addresses)[:2]
    orders = ours.create("orders", replicas=[old, new])
    ours.write(orders, b"one")
    name = acme.prefix + "orders"
    order = [{"Name": name, "Partitions": [{"PartitionIndex": 0, "Replicas": [new, old]}]}]
    assert errors.absent_from(direct.home.call("AlterPartitionReassignments", Topics=order))

    def leader():
        direct.home.call("ElectLeaders", TopicPartitions=[{"Topic": name, "Partitions": [0]}])
        return direct.describe(name)["Partitions"][0]["LeaderId"]

    eventually(leader, lambda node: node == new)
    eventually(lambda: errors.found_in(ours.home.call("Fetch", 4, **fetch_request(orders))))
    return orders, new


def test_leader_hints_after_a_move(proxy, ours, moved):
    orders, leader = moved
    for api, first, error, fields in (
        ("Produce", 10, errors.NOT_LEADER_OR_FOLLOWER, produce_request((orders, records.batch(b"x")))),
        ("Fetch", 16, errors.FENCED_LEADER_EPOCH, fetch_request(orders)),
    ):
        if api == "Fetch":
            fields["Topics"][0]["Partitions"][0]["CurrentLeaderEpoch"] = 0
        for version in ours.home.versions(api, first):
            reply = ours.home.call(api, version, **fields)
            assert errors.code_of(reply) == error
            assert ("LeaderId", leader) in errors.leaves(reply)
            if reply["NodeEndpoints"]:
                assert_proxied(proxy, reply["NodeEndpoints"])


@pytest.mark.newest
def test_leader_hints_to_a_share_consumer(proxy, ours, moved):
    orders, leader = moved
    for version in ours.home.versions("ShareFetch"):
        member = ShareMember(ours, "g")
        member.beat(SubscribedTopicNames=["orders"])
        member.await_topics(orders)
        member.open_session()
        reply = member.fetch(orders, version=version)
        assert errors.code_of(reply) == errors.NOT_LEADER_OR_FOLLOWER
        assert ("LeaderId", leader) in errors.leaves(reply)
        for hinted in (reply, member.acknowledge(orders, offset=0, version=version)):
            if hinted["NodeEndpoints"]:
                assert_proxied(proxy, hinted["NodeEndpoints"])
        member.leave()


def test_a_long_advertised_name_in_leader_hints(start_proxy, ours, moved, acme):
    """The hint grows by more than a streamed reply may have allowed for."""
    orders, _ = moved
    host = ".".join(["x" * 60] * 4)
    proxy = start_proxy(acme.toml(), listener=f'advertise = "{host}"')
    fields = fetch_request(orders)
    fields["Topics"][0]["Partitions"][0]["CurrentLeaderEpoch"] = 0
    with Client(f"127.0.0.1:{proxy.broker_port(ours.home_id)}", acme.login, acme.token) as client:
        for reply in (
            client.call("Fetch", **fields),
            client.call("Produce", **produce_request((orders, records.batch(b"x")))),
        ):
            assert errors.found_in(reply)
            assert {node["Host"] for node in reply["NodeEndpoints"]} <= {host}


def test_authorized_operations_are_the_clients_own(granted, beta):
    ours, theirs = granted({"rates": ["consume"]})
    ours.create("orders")
    theirs.create("rates")

    def operations(bits):
        return {operation for operation in range(31) if bits >> operation & 1}

    asked = {"Topics": [{"Name": "orders"}, {"Name": beta.prefix + "rates"}], "IncludeTopicAuthorizedOperations": True}
    for version in ours.home.versions("Metadata", 8):
        reply = ours.home.call("Metadata", version, IncludeClusterAuthorizedOperations=True, **asked)
        allowed = {topic["Name"]: operations(topic["TopicAuthorizedOperations"]) for topic in reply["Topics"]}
        assert allowed["orders"] >= {READ, WRITE, DELETE, DESCRIBE, ALTER_CONFIGS}
        assert allowed[beta.prefix + "rates"] & {READ, WRITE, CREATE, DELETE, ALTER, DESCRIBE} == {READ, DESCRIBE}
        assert not operations(reply.get("ClusterAuthorizedOperations", 0)) & {ALTER, CLUSTER_ACTION, ALTER_CONFIGS}
    reply = ours.home.call("DescribeCluster", IncludeClusterAuthorizedOperations=True)
    assert not operations(reply["ClusterAuthorizedOperations"]) & {ALTER, CLUSTER_ACTION, ALTER_CONFIGS}


def test_a_members_host_is_not_the_proxys(start_relay, start_proxy, log_in, acme):
    """On loopback every address is the same, so the relay gives the proxy another."""

    def from_the_proxy(_, reply):
        for group in reply["Groups"]:
            for member in group["Members"]:
                member["ClientHost"] = "/192.0.2.1"

    relay = start_relay(edits={"DescribeGroups": from_the_proxy})
    ours = log_in(start_proxy(acme.toml(), bootstrap=relay.bootstrap), acme)
    member = ClassicMember(ours, "g")
    member.join(subscription("orders"))
    member.sync({})
    (described,) = member.client.call("DescribeGroups", Groups=["g"])["Groups"][0]["Members"]
    assert described["ClientId"] == "wire"
    assert "192.0.2.1" not in described["ClientHost"]
