"""Quotas on requests, partition changes and producer ids, quotas over two replicas, and `top`."""

import re
import time

import pytest

from tests.e2e.support.admin import Deployment, unique
from tests.e2e.wire import errors, records
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import Topic, eventually, fetch_request, new_topic, produce_request, settled

from .steps import FILED, admits

OURS = unique("ours")
POLICY = FILED.toml + "[usage]\n"
THROTTLING_QUOTA_EXCEEDED = 89


def await_replicas(operator, count):
    eventually(lambda: operator.get("/top"), lambda top: (top["replicas"], top["all_replicas"]) == (count, True))


@pytest.fixture(scope="module")
def site(tmp_path_factory, single):
    with Deployment(tmp_path_factory.mktemp("site"), single.bootstrap, POLICY, replicas=2, tenants=[OURS]) as running:
        for replica in range(2):
            await_replicas(running.operator(replica=replica), 2)
        yield running


def limited_client(site, tenant, target, **quota):
    """Known, with its throttle, on both replicas."""
    app = site.new_client(tenant)
    site.admin.post("/throttle", {"target": target or app.login, "quota": quota})
    eventually(lambda: len(site.operator(replica=1).items("/restrictions", q=tenant)) == len(quota))
    return app


def used(operator, tenant):
    return {row["key"]: row["used"] for row in operator.items("/quotas", q=tenant)}


def metric(site, series):
    return float(re.search(rf"^{series} (.*)$", site.admin.fetch("/metrics").text, re.MULTILINE)[1])


def test_requests_are_throttled_and_heartbeats_get_through(site, tenant, opened):
    app = limited_client(site, tenant, f"{tenant}/*", requests_per_second=1)
    member, *others = [opened(Client(site.proxy.bootstrap, *app)) for _ in range(30)]
    eventually(lambda: member.call("Metadata", 12, Topics=[])["ThrottleTimeMs"])
    # Half a minute's worth are in line.
    for client in others:
        client.send("Metadata", 12, Topics=[])
    began = time.monotonic()
    member.send("Heartbeat", 4, GroupId="readers")
    member.send("Metadata", 12, Topics=[])
    member.send("Heartbeat", 4, GroupId="readers")
    assert [member.receive()["ThrottleTimeMs"] for _ in range(3)] == [0] * 3
    assert time.monotonic() - began < 10
    site.admin.post("/resume", {"target": f"{tenant}/*"})
    assert all(errors.absent_from(client.receive()) for client in others)


def test_partition_changes_count_over_both_replicas(site, tenant, connect):
    app = limited_client(site, tenant, f"{tenant}/prod", partition_changes_per_minute=2)
    here, there = connect(site, app), connect(site, app, replica=1)
    here.create("wide", partitions=10)
    eventually(lambda: used(site.operator(replica=1), tenant), lambda use: use["partition_changes_per_minute"] == 10)
    for api, version, fields in (
        ("CreateTopics", 6, {"Topics": [new_topic("more")]}),
        ("CreatePartitions", 3, {"Topics": [{"Name": "wide", "Count": 11, "Assignments": None}]}),
        ("DeleteTopics", 5, {"TopicNames": ["wide"]}),
    ):
        reply = there.home.call(api, version, **fields)
        assert (errors.found_in(reply), reply["ThrottleTimeMs"] > 60_000) == ({THROTTLING_QUOTA_EXCEEDED}, True)
    there.home.call("Metadata", 12, Topics=[{"Name": "auto"}], AllowAutoTopicCreation=True)
    eventually(lambda: [line for line in site.audit("refusal", replica=1) if line["name"] == "auto"])
    assert there.listing() == ["wide"]

    old = there.home.call("DeleteTopics", 4, TopicNames=["wide"], TimeoutMs=30_000)
    assert (errors.found_in(old), old["ThrottleTimeMs"] > 60_000) == (set(), True)
    site.admin.post("/resume", {"target": f"{tenant}/prod"})
    eventually(lambda: there.listing() == [])


def test_only_new_producer_ids_count(site, tenant, connect):
    session = connect(site, limited_client(site, tenant, None, producer_ids_per_minute=1))
    coordinator = session.coordinator("writer", 1)

    def throttled(name):
        fields = {"TransactionalId": name, "TransactionTimeoutMs": 60_000}
        return settled(lambda: coordinator.call("InitProducerId", 4, **fields))["ThrottleTimeMs"] > 0

    assert [throttled(name) for name in ("writer", "writer", None, "writer")] == [False, False, True, False]


def test_top_adds_the_replicas_up_and_shows_a_tenant_only_its_own(site, ops, tenant, connect):
    light, heavy = site.new_client(OURS), limited_client(site, tenant, None, produce_bytes_per_second="1 GB")
    writer, reader, quiet = connect(site, heavy), connect(site, heavy, replica=1), connect(site, light, replica=1)
    for session in (writer, quiet):
        session.create("orders")

    def top(by, operator=ops):
        for session, size in ((writer, 100_000), (quiet, 100)):
            session.home.call("Produce", 9, **produce_request((Topic("orders"), records.batch(bytes(size)))))
        reader.home.call("Fetch", 12, **fetch_request(Topic("orders"), MaxBytes=1))
        return {row[by]: row for row in operator.json("top", "--by", by)}

    for by, theirs, ours in (
        ("namespace", f"{tenant}/prod", f"{OURS}/prod"),
        ("client", heavy.login, light.login),
        ("topic", f"{tenant}/prod/orders", f"{OURS}/prod/orders"),
    ):

        def has_both_replicas(rows, theirs=theirs, ours=ours):
            rates = [rows.get(theirs, {}).get(f"{way}_bytes_per_second", 0) for way in ("produce", "fetch")]
            return ours in rows and min(rates) > 15_000 and next(iter(rows)) == theirs

        eventually(lambda by=by: top(by), has_both_replicas)
        assert list(top(by, site.operator("viewer", OURS))) == [ours]
    assert used(ops, tenant)["produce_bytes_per_second"] > 0
    assert used(site.operator("viewer", OURS), tenant) == {}
    assert metric(site, rf'tenantry_quota_limit{{.*client="{heavy.login}"}}') == 1e9
    assert "colour" in ops.refused(400, "GET", "/top", by="colour")


def test_a_damaged_record_is_reported_and_stops_nothing(site, ops):
    site.direct.produce(f"_tenantry.demand.{site.state_topic}", ["damaged"])
    site.logs("is damaged")
    assert metric(site, "tenantry_demand_damaged_records_total") == 1
    assert ops.fetch("/readyz").status == 200
    await_replicas(ops, 2)


def test_connections_count_over_both_replicas_until_one_stops(site, ops, tenant):
    app = limited_client(site, tenant, f"{tenant}/*", connections=1)
    with Client(site.proxies[1].bootstrap, *app):
        eventually(lambda: used(ops, tenant)["connections"] == 1)
        eventually(lambda: not admits(site.proxy, app))
        site.proxies[1].stop()
    eventually(lambda: admits(site.proxy, app))
    site.proxies[1].start()


def test_without_usage_top_is_one_replicas(site, ops):
    site.reload(FILED.toml)
    eventually(lambda: "one replica's" in ops.run("top").stderr)
    assert "[usage]" in ops.refused(409, "GET", "/top", by="topic")
    site.reload(POLICY)
    await_replicas(ops, 2)
