"""The state topic: restarts, compaction, outages, newer formats, backup and restore."""

import json

import pytest

from devtools.proxy import default_binary, serve
from tests.e2e.support.admin import Deployment
from tests.e2e.support.user import User
from tests.e2e.wire import errors
from tests.e2e.wire.session import Session, eventually

from .steps import (
    FILED,
    TOPIC_RESOURCE,
    Route,
    admits,
    delete,
    exported,
    is_refused,
    owners,
    partitions,
    readiness,
    setting,
    snapshot,
)


def populate(site, tenant, direct):
    """One of everything, and things that were undone. Gives a client, and the same with a revoked token."""
    ops, wide = site.admin, f"{tenant}/wide"
    ops.post("/namespaces", {"id": wide, "prefix": f"{tenant}.", "quota": {"topics": 50}})
    ops.post("/topics", {"namespace": wide, "name": "eu-orders"})
    ops.post("/namespaces", {"id": f"{tenant}/narrow", "prefix": f"{tenant}.eu-", "everyone": ["produce"]})
    ops.post("/namespaces", {"id": f"{tenant}/gone"})
    ops.post("/topics", {"namespace": f"{tenant}/gone", "name": "released"})
    ops.delete(f"/namespaces/{tenant}/gone", release="true")
    schema = '{"title": "\\"\\"\\" \'\'\' é", "required": ["id"]}'
    ops.post("/ontologies", {"namespace": f"{tenant}/narrow", "name": "M", "input": False, "schema_json": schema})

    revoked = site.new_client(tenant, "wide", aliases=[f'svc "{tenant}"'], grants={f"{tenant}/narrow/r*": ["consume"]})
    (token,) = ops.items(f"/clients/{revoked.login}/tokens")
    client = revoked._replace(token=ops.post(f"/clients/{revoked.login}/tokens", {"expires": "2999-01-01"})["token"])
    ops.delete(f"/clients/{revoked.login}/tokens/{token['id']}")
    ops.put("/listing", {"namespaces": [f"{tenant}/*"]})
    ops.post("/topics", {"namespace": f"{tenant}/narrow", "name": "rates"})
    direct.await_topic(f"{tenant}.eu-rates")
    eventually(lambda: owners(ops, f"{tenant}-M".upper()))
    return client, revoked


def assert_populated(address, tenant, client, revoked):
    assert not admits(User(address), revoked)
    with Session(address, f'svc "{tenant}"', client.token) as session:
        notifications = f"{tenant}.narrow." + f"ONTOLOGY_OUTPUT-NARROW-{tenant}-M".upper()
        assert session.listing() == ["eu-orders", notifications, f"{tenant}.narrow.rates"]
        assert is_refused(session, "gone.released")


def write_state(site, records):
    producer = site.direct.producer()
    for key, value in records.items():
        producer.produce(site.state_topic, None if value is None else json.dumps(value), key)
    assert producer.flush(60) == 0


def test_changes_outlive_a_kill_and_carry_a_format_version(deploy, tenant, direct):
    site = deploy()
    client, revoked = populate(site, tenant, direct)
    before = snapshot(site.admin)
    site.kill(0)
    site.start()
    assert snapshot(site.admin) == before
    assert_populated(site.proxy.bootstrap, tenant, client, revoked)

    assert (partitions(direct, site.state_topic), setting(direct, site.state_topic, "cleanup.policy")) == (1, "compact")
    latest = {record.key().decode(): record.value() for record in site.direct.records(site.state_topic)}
    assert {json.loads(value)["version"] for value in latest.values() if value} == {1}
    assert latest[f"namespace/{tenant}/gone"] is None
    assert all(
        latest[key] for key in (f"namespace/{tenant}/wide", f"client/{client.login}", f"topic/{tenant}.eu-rates")
    )


def test_a_replica_says_ready_only_once_all_of_it_has_the_state(deploy, tenant):
    site = deploy()
    site.stop()
    # Each of these is logged while the state is put in force, which draws that step out.
    left_out = {"version": 1, "value": {"no_such_key": True}}
    write_state(site, {f"namespace/{tenant}/n{number}": left_out for number in range(500)})

    site.start()
    assert site.admin.items("/namespaces", q=tenant) == []
    before_ready, _ = site.proxy.log().rsplit("ready, with", 1)
    assert before_ready.count("a live change is left out") == 500


def test_compaction_does_not_change_what_the_state_means(deploy, tenant, direct):
    site = deploy()
    quick = {"segment.ms": "100", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "100"}
    resource = {"ResourceType": TOPIC_RESOURCE, "ResourceName": site.state_topic}
    resource["Configs"] = [{"Name": name, "Value": value} for name, value in quick.items()]
    assert errors.absent_from(direct.home.call("IncrementalAlterConfigs", 1, Resources=[resource]))
    client, revoked = populate(site, tenant, direct)

    def is_compacted():
        # Only a write closes the last segment.
        site.admin.put("/listing", {"namespaces": []})
        site.admin.put("/listing", {"namespaces": [f"{tenant}/*"]})
        return f"namespace/{tenant}/gone".encode() not in [r.key() for r in site.direct.records(site.state_topic)]

    eventually(is_compacted, within=180)
    before = snapshot(site.admin)
    site.proxy.restart()
    assert snapshot(site.admin) == before
    assert_populated(site.proxy.bootstrap, tenant, client, revoked)
    site.admin.post("/namespaces", {"id": f"{tenant}/later"})


def test_an_export_restores_all_onto_an_empty_state(deploy, tenant, direct, tmp_path):
    site = deploy()
    client, revoked = populate(site, tenant, direct)
    backup = site.admin.run("policy", "export").stdout
    assert not [token for token in (client.token, FILED.client.token, site.admin.token) if token in backup]
    expected = owners(site.admin, tenant)
    site.stop()

    config = tmp_path / "restored.toml"
    config.write_text(backup.replace(site.state_topic, f"{site.state_topic}-restored"))
    site.admin.run("check", "--config", config)
    restored = serve(default_binary(), config, tmp_path / "restored.log")
    try:
        assert_populated(site.proxy.bootstrap, tenant, client, revoked)
        site.admin.run("topic", "rescan")
        assert owners(site.admin, tenant) == expected
        assert exported(site.admin) == config.read_text()
    finally:
        assert restored.stop() == 0


def test_a_record_of_a_newer_format_is_never_skipped(deploy, tenant):
    site = deploy()
    ops, key = site.admin, f"namespace/{tenant}/future"
    write_state(site, {key: {"version": 2, "value": {}}})
    write_state(site, {f"namespace/{tenant}/after": {"version": 1, "value": {}}})
    _, reason = eventually(lambda: readiness(ops), lambda answer: answer[0] == 503)
    assert "version 2" in reason and key in reason
    assert "version 2" in ops.refused(503, "POST", "/namespaces", {"id": f"{tenant}/refused"})
    assert ops.items("/namespaces", q=tenant) == []
    assert admits(site.proxy, FILED.client)

    site.stop()
    site.start(wait=False)
    eventually(lambda: readiness(ops), lambda answer: answer[0] == 503 and "version 2" in answer[1])
    assert ops.fetch("/healthz").status == 200
    assert not admits(site.proxy, FILED.client)

    write_state(site, {key: None})
    site.proxy.wait_until_ready()
    assert [space["id"] for space in ops.items("/namespaces", q=tenant)] == [f"{tenant}/after"]


def test_a_writer_that_dies_mid_change_leaves_nothing_and_holds_nobody_up(deploy, tenant):
    site = deploy()
    site.admin.post("/namespaces", {"id": f"{tenant}/before"})
    dying = site.direct.producer(transactional_id=f"_tenantry.writer.{site.state_topic}")
    dying.init_transactions(60)
    dying.begin_transaction()
    dying.produce(site.state_topic, json.dumps({"version": 1, "value": {}}), f"namespace/{tenant}/half")
    assert dying.flush(60) == 0

    site.admin.post("/namespaces", {"id": f"{tenant}/after"})
    assert [space["id"] for space in site.admin.items("/namespaces", q=tenant)] == [
        f"{tenant}/after",
        f"{tenant}/before",
    ]


def test_a_running_replica_does_not_take_a_replaced_state_topic_for_the_truth(deploy, tenant, direct):
    site = deploy(replicas=2)
    client = site.new_client(tenant)
    delete(direct, site.state_topic)
    site.proxies[1].restart()
    eventually(lambda: readiness(site.admin)[0] == 503)
    site.admin.refused(503, "POST", "/namespaces", {"id": f"{tenant}/refused"})
    assert admits(site.proxy, client)
    assert tenant in exported(site.admin)


def test_replicas_serve_on_while_the_states_cluster_is_down(opened, deploy, single, cluster, tenant):
    route = opened(Route(single.bootstrap))
    clusters = {"near": route.bootstrap, "far": cluster.bootstrap}
    site = deploy('[defaults]\nclusters = ["far"]\n' + FILED.toml, bootstrap=clusters, replicas=2)
    ops, starting = site.admin, site.operator(replica=1)
    client = site.new_client(tenant)
    assert readiness(ops) == (200, "ready\n")
    site.proxies[1].stop()

    route.cut()
    assert "near" in ops.refused(503, "POST", "/namespaces", {"id": f"{tenant}/refused"})
    site.proxies[1].start(wait=False)
    with Session(site.proxy.listeners["far"], *client) as session:
        session.write(orders := session.create("orders"), b"still served")
        assert session.read(orders) == [b"still served"]
    assert [space["id"] for space in ops.items("/namespaces", q=tenant)] == [f"{tenant}/prod"]
    eventually(lambda: readiness(starting), lambda answer: answer[0] == 503 and "state" in answer[1])
    assert not admits(site.user(client, cluster="far", replica=1), FILED.client)

    route.mend()
    site.proxies[1].wait_until_ready()
    assert admits(site.user(client, cluster="far", replica=1), client)
    ops.post("/namespaces", {"id": f"{tenant}/accepted"})
    assert [space["id"] for space in ops.items("/namespaces", q=tenant)] == [f"{tenant}/accepted", f"{tenant}/prod"]
    eventually(lambda: owners(ops, tenant) == {f"{tenant}.prod.orders": f"{tenant}/prod"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"partitions": 2, "configs": {"cleanup.policy": "compact"}}, "2 partitions"), ({}, "cleanup.policy")],
)
def test_a_state_topic_that_would_lose_changes_is_refused(tmp_path, single, direct, options, cause):
    site = Deployment(tmp_path, single.bootstrap, FILED.toml)
    direct.create(site.state_topic, **options)
    site.start(wait=False)
    try:
        eventually(lambda: readiness(site.admin), lambda answer: answer[0] == 503 and cause in answer[1])
    finally:
        site.stop()
