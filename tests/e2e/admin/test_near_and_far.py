"""Namespaces on two clusters, of which the far one comes and goes."""

import pytest

from tests.e2e.support.admin import Deployment
from tests.e2e.wire import errors
from tests.e2e.wire.members import ConsumerMember
from tests.e2e.wire.session import Session, eventually

from .steps import FILED, Route, delete, exported, partitions, records, setting, try_delete


@pytest.fixture(scope="module")
def route(single):
    with Route(single.bootstrap) as route:
        yield route


@pytest.fixture(scope="module")
def site(tmp_path_factory, cluster, route):
    clusters = {"near": cluster.bootstrap, "far": route.bootstrap}
    policy = '[defaults]\nclusters = ["near"]\n' + FILED.toml
    with Deployment(tmp_path_factory.mktemp("site"), clusters, policy) as site:
        yield site


@pytest.fixture(scope="module")
def near(cluster):
    with Session(cluster.bootstrap) as session:
        yield session


@pytest.fixture
def far(direct):
    return direct


@pytest.fixture
def space(ops, tenant, route):
    ops.post("/namespaces", {"id": f"{tenant}/prod", "clusters": ["near", "far"]})
    yield f"{tenant}/prod"
    route.mend()


@pytest.fixture
def name(tenant):
    return f"{tenant}.prod.orders"


def await_partitions(name, count, *sessions):
    for session in sessions:
        for client in map(session.node, session.addresses):
            eventually(lambda s=session, c=client: len(s.describe(name, c)["Partitions"]) == count)


def test_commands_act_on_both_clusters_and_each_has_its_listener(site, ops, tenant, space, name, near, far, connect):
    assert ops.json("topic", "create", f"{space}/orders", "--partitions", 2)["pending"] == []
    assert sorted(records(ops, tenant)[name]["clusters"]) == ["far", "near"]
    await_partitions(name, 2, near, far)

    client = site.new_client(tenant)
    site.user(client, cluster="near").produce("orders", ["sent near"])
    site.user(client, cluster="far").produce("orders", ["sent far"])
    for cluster in ("near", "far"):
        messages = ops.get(f"/topics/{space}/orders/messages", cluster=cluster)["messages"]
        assert [message["value"]["data"] for message in messages] == [f"sent {cluster}"]

    ops.run("topic", "grow", f"{space}/orders", "--partitions", 3)
    await_partitions(name, 3, near, far)
    ops.run("topic", "delete", f"{space}/orders")
    await_partitions(name, 0, near, far)
    ops.run("topic", "rescan")
    assert (records(ops, tenant), partitions(near, name), partitions(far, name)) == ({}, 0, 0)


def test_a_rescan_copies_partitions_and_settings_but_no_records(ops, tenant, space, name, near, far):
    ops.run("namespace", "create", f"{tenant}/local")
    settings = {"cleanup.policy": "compact,delete", "retention.ms": "7654321"}
    far.create(name, partitions=3, configs=settings)
    near.write(near.create(f"{tenant}.prod.rates", replicas=list(near.addresses)), b"stays near")
    near.create(f"{tenant}.local.notes")

    summary = ops.json("topic", "rescan")
    assert sorted(summary["copied"]["names"]) == [name, f"{tenant}.prod.rates"]
    await_partitions(name, 3, near)
    assert {key: setting(near, name, key) for key in settings} == settings
    far.await_topic(f"{tenant}.prod.rates")
    assert far.end_offset(f"{tenant}.prod.rates") == 0
    assert partitions(far, f"{tenant}.local.notes") == 0
    assert sorted(records(ops, tenant)[name]["clusters"]) == ["far", "near"]

    # Lost on one cluster behind the proxy's back, it is copied again.
    delete(far, name)
    assert ops.json("topic", "rescan")["copied"]["names"] == [name]


def test_a_namesake_on_a_cluster_that_the_namespace_does_not_use_is_left_alone(ops, tenant, name, far):
    ops.run("namespace", "create", f"{tenant}/prod")
    far.create(name)
    ops.run("topic", "create", f"{tenant}/prod/orders")
    ops.run("topic", "rescan")
    ops.run("topic", "grow", f"{tenant}/prod/orders", "--partitions", 2)
    ops.run("topic", "delete", f"{tenant}/prod/orders")
    assert partitions(far, name) == 1


def test_a_topic_that_one_cluster_refuses_is_made_on_neither(ops, tenant, space, name, near):
    ops.refused(400, "POST", "/topics", {"namespace": space, "name": "orders", "replication_factor": 3})
    assert (records(ops, tenant), partitions(near, name)) == ({}, 0)


def test_an_unreachable_cluster_is_reported_and_never_taken_for_empty(site, ops, tenant, space, route):
    ops.post("/namespaces", {"id": f"{tenant}/remote", "clusters": ["far"]})
    ops.run("topic", "create", f"{tenant}/remote/notes")
    ops.run("topic", "create", f"{space}/orders")
    before = records(ops, tenant), exported(ops)

    route.cut()
    summary = ops.json("topic", "rescan", status=1)
    assert [entry["cluster"] for entry in summary["unreachable"]] == ["far"]
    assert summary["deactivated"]["count"] == summary["copied"]["count"] == 0
    assert "far" in ops.refused(503, "POST", "/topics", {"namespace": f"{tenant}/remote", "name": "more"})
    assert "far" in ops.refused(503, "DELETE", f"/namespaces/{tenant}/remote")
    assert (records(ops, tenant), exported(ops)) == before
    errors_by_cluster = {c["cluster"]: bool(c["error"]) for c in ops.get(f"/topics/{space}/orders/inspect")["clusters"]}
    assert errors_by_cluster == {"near": False, "far": True}


def test_what_a_cluster_missed_is_finished_when_it_returns(ops, tenant, space, name, near, far, route):
    grown, made, remade = (f"{tenant}.prod.{topic}" for topic in ("grown", "made", "remade"))
    for topic in ("orders", "grown", "remade"):
        ops.post("/topics", {"namespace": space, "name": topic})
    far.await_topic(remade)
    old_id = far.describe(remade)["TopicId"]

    route.cut()
    assert ops.json("topic", "delete", f"{space}/orders")["pending"] == ["far"]
    assert ops.json("topic", "grow", f"{space}/grown", "--partitions", 2)["pending"] == ["far"]
    assert ops.json("topic", "create", f"{space}/made", "--partitions", 3)["pending"] == ["far"]
    ops.run("topic", "delete", f"{space}/remade")
    await_partitions(remade, 0, near)
    near.create(remade, partitions=4)
    ops.run("topic", "rescan", status=1)
    assert partitions(far, name) == 1

    route.mend()
    assert name in ops.json("topic", "rescan")["deleted"]["names"]
    ops.run("topic", "rescan")
    for topic, count in {name: 0, grown: 2, made: 3, remade: 4}.items():
        await_partitions(topic, count, near, far)
    assert far.describe(remade)["TopicId"] != old_id
    assert sorted(records(ops, tenant)) == [grown, made, remade]


def test_a_late_deletion_spares_a_new_topic_of_the_same_name(ops, space, name, near, far, route):
    ops.run("topic", "create", f"{space}/orders")
    far.await_topic(name)
    route.cut()
    ops.run("topic", "delete", f"{space}/orders")
    delete(far, name)
    far.write(new := far.create(name), b"precious")

    route.mend()
    ops.run("topic", "rescan")
    assert far.read(new) == [b"precious"]
    await_partitions(name, 1, near)


def test_a_clients_own_delete_acts_on_both_unless_a_group_is_on_either(
    site, ops, tenant, space, name, near, far, connect
):
    client = site.new_client(tenant)
    here, there = (connect(site, client, cluster=cluster) for cluster in ("near", "far"))
    here.create("orders")
    ops.run("topic", "rescan")
    far.await_topic(name)
    member = ConsumerMember(there, "readers")
    member.beat(SubscribedTopicNames=["orders"])
    eventually(lambda: member.beat() and member.topic_ids)

    refusal = try_delete(here, "orders")
    assert refusal["ErrorCode"] != errors.NONE
    assert "readers" in refusal["ErrorMessage"] and tenant not in refusal["ErrorMessage"]
    assert "readers" in ops.run("topic", "delete", f"{space}/orders", status=1).stderr
    assert (partitions(near, name), partitions(far, name)) == (1, 1)

    member.leave()
    delete(here, "orders")
    await_partitions(name, 0, near, far)
    ops.run("topic", "rescan")
    assert (records(ops, tenant), partitions(near, name), partitions(far, name)) == ({}, 0, 0)


def test_a_clients_own_delete_outlasts_an_outage_and_a_restart(
    site, ops, tenant, space, name, near, far, route, connect
):
    here = connect(site, site.new_client(tenant))
    ops.run("topic", "create", f"{space}/orders")
    near.await_topic(name)
    route.cut()
    delete(here, "orders")
    here.close()
    site.kill(0)
    route.mend()
    site.start()
    await_partitions(name, 0, near, far)
    ops.run("topic", "rescan")
    assert (records(ops, tenant), partitions(near, name)) == ({}, 0)
