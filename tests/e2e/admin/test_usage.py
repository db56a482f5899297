"""Usage that is kept in Kafka, and the quotas on stored bytes and groups."""

import csv
import io
import re
import time
from datetime import UTC, datetime

import pytest
from confluent_kafka import KafkaError

from devtools.proxy import Proxy
from tests.e2e.doctor.doctor import examine
from tests.e2e.support.admin import Deployment, Operator, unique
from tests.e2e.wire import errors, records
from tests.e2e.wire.members import new_member_id
from tests.e2e.wire.relay import Relay
from tests.e2e.wire.session import Session, Topic, commit_request, eventually, produce_request

from .steps import FILED, Filed, Route, delete, exported

OURS = unique("ours")
USAGE = "[usage]\ninterval_seconds = 1\n"
ONLY_AT_A_STOP = "[usage]\ninterval_seconds = 3600\n"
AMOUNTS = ["produced_bytes", "fetched_bytes", "requests", "stored_byte_hours", "partition_hours"]
SIZE = 100_000
POLICY_VIOLATION = 44


@pytest.fixture(scope="module")
def site(tmp_path_factory, single):
    directory = tmp_path_factory.mktemp("site")
    with Deployment(directory, single.bootstrap, FILED.toml + USAGE, replicas=2, tenants=[OURS]) as running:
        yield running


def bill(operator, by="namespace", **query):
    """From a time that no turn of the month can come between."""
    return {
        row[by]: row
        for row in operator.get("/usage", by=by, **{"from": int(time.time() - 86_400) * 1000}, **query)["items"]
    }


def written(operator, tenant):
    """How many records of `SIZE` bytes."""
    return round(bill(operator, "tenant").get(tenant, {}).get("produced_bytes", 0) / SIZE, 1)


def metrics(operator, name):
    found = re.findall(rf"^{name}(?:{{(.*)}})? (.*)$", operator.fetch("/metrics").text, re.MULTILINE)
    return {labels: float(value) for labels, value in found}


def quota_use(operator, tenant):
    return {row["key"]: row["used"] for row in operator.items("/quotas", q=tenant)}


def test_traffic_adds_up_over_replicas_beside_storage_and_partitions(site, ops, tenant, connect):
    began = time.time()
    app = site.new_client(tenant)
    eventually(lambda: site.operator(replica=1).request("GET", f"/clients/{app.login}").json.get("tokens"))
    here, there = connect(site, app), connect(site, app, replica=1)
    topic = here.create("orders", partitions=10)
    for session in (here, there, there):
        session.write(topic, bytes(SIZE))
    assert len(there.read(topic)) == 3

    def is_whole(row):
        return row and all(row.values()) and min(row["produced_bytes"], row["fetched_bytes"]) > 3 * SIZE

    row = eventually(lambda: bill(site.operator(replica=1)).get(f"{tenant}/prod"), is_whole)
    hours = (time.time() - began + 5) / 3600
    assert [row["produced_bytes"], row["fetched_bytes"]] == pytest.approx([3 * SIZE] * 2, rel=0.01)
    assert row["partition_hours"] <= 10 * hours
    assert row["stored_byte_hours"] <= 3.03 * SIZE * hours
    stored = pytest.approx(3 * SIZE, rel=0.01)
    eventually(lambda: metrics(ops, "tenantry_stored_bytes").get(f'namespace="{tenant}/prod"') == stored)
    assert bill(ops, "client")[app.login]["produced_bytes"] == row["produced_bytes"]
    for by in ("tenant", "day", "hour"):
        assert sum(one["requests"] for one in bill(ops, by, tenant=tenant).values()) == row["requests"]
    assert ops.get("/usage", to="2020-02-01")["items"] == []


def test_the_command_prints_a_table_json_and_csv_in_which_names_stay_text(site, ops):
    for space in ("12/3", "-cmd/x"):
        ops.post("/namespaces", {"id": space})
    since = ("usage", "--from", "2020-01-01")
    rows = eventually(
        lambda: list(csv.reader(io.StringIO(ops.run(*since, "--csv").stdout))),
        lambda rows: {"'12/3", "'-cmd/x", f"{FILED.tenant}/prod"} <= {row[0] for row in rows},
    )
    assert rows[0] == ["namespace", *AMOUNTS]
    assert list(ops.json(*since, "--by", "tenant")[0]) == ["tenant", *AMOUNTS]
    assert re.match(r"NAMESPACE +PRODUCED BYTES", ops.run("usage").stdout)
    months = [datetime.now(UTC), ops.get("/usage")["from"], datetime.now(UTC)]
    assert months[1] in {f"{moment:%Y-%m}-01T00:00:00Z" for moment in months[::2]}

    backwards = ops.run("usage", "--from", "2027-02-01", "--to", "2027-01-01T12:30:00Z", status=1).stderr
    assert re.search("ends before it starts.*2027-01-01T12:30:00Z.*2027-02-01T00:00:00Z", backwards)
    assert "soon" in ops.run("usage", "--from", "soon", status=2).stderr
    assert "not both" in ops.run("usage", "--json", "--csv", status=2).stderr
    for name, value in (("by", "colour"), ("to", "-1"), ("from", "9" * 18), ("namespace", "half"), ("tenant", "a/b")):
        assert value in ops.refused(400, "GET", "/usage", **{name: value})
    assert "8 days" in ops.refused(400, "GET", "/usage", by="hour", **{"from": 0})


def test_a_tenants_operator_sees_only_its_own_bill(site, ops, tenant, connect):
    own, guest = site.new_client(OURS), site.new_client(tenant, home=f"{OURS}/prod")
    for client in (own, guest, FILED.client):
        connect(site, client)
    eventually(lambda: bill(ops, "client").keys() >= {own.login, guest.login, FILED.client.login})
    viewer = site.operator("viewer", OURS)
    assert [list(bill(viewer, by)) for by in ("tenant", "namespace", "client")] == [
        [OURS],
        [f"{OURS}/prod"],
        [own.login],
    ]
    assert sum(row["requests"] for row in bill(viewer, "day").values()) == bill(ops, "tenant")[OURS]["requests"]
    viewer.refused(403, "GET", "/usage", tenant=FILED.tenant)
    viewer.refused(403, "GET", "/usage", namespace=f"{FILED.tenant}/prod")


def test_writes_are_refused_beyond_stored_bytes_until_a_topic_is_deleted(site, ops, tenant, connect):
    app = site.new_client(tenant)
    ops.patch(f"/tenants/{tenant}", {"quota": {"stored_bytes": "50 kB"}})
    session = connect(site, app)
    large, small = session.create_all("large", "small")
    session.write(large, bytes(SIZE))
    writer = session.connect()

    def write():
        return writer.call("Produce", 9, **produce_request((small, records.batch(b"x"))))

    refusal = eventually(write, errors.found_in)
    assert errors.found_in(refusal) == {POLICY_VIOLATION}
    assert errors.mentions(refusal, "quota of 50000 stored bytes")
    producer, outcomes = site.user(app).producer(), []
    producer.produce("small", b"x", on_delivery=lambda error, _: outcomes.append(error.code()))
    producer.flush(30)
    assert outcomes == [KafkaError.POLICY_VIOLATION]
    eventually(lambda: quota_use(ops, tenant)["stored_bytes"] > SIZE)
    assert session.read(large) == [bytes(SIZE)]
    delete(session, "large")
    eventually(write, errors.absent_from)


def test_a_new_group_is_refused_beyond_groups_on_every_replica(site, ops, tenant, connect):
    app = site.new_client(tenant)
    ops.post("/throttle", {"target": f"{tenant}/prod", "quota": {"groups": 1}})
    eventually(lambda: site.operator(replica=1).items("/restrictions", q=tenant))
    here, there = connect(site, app), connect(site, app, replica=1)
    topic = here.create("orders")
    here.write(topic, b"one", b"two", b"three")
    here.commit("first", topic)
    there.commit("first", topic)

    def commit_second():
        return there.coordinator("second").call("OffsetCommit", 8, **commit_request("second", topic))

    assert errors.found_in(commit_second()) == {POLICY_VIOLATION}
    joining = {"GroupId": "second", "MemberId": new_member_id(), "SubscribedTopicNames": ["orders"]}
    assert errors.mentions(there.home.call("ConsumerGroupHeartbeat", 1, **joining), "quota of 1 groups")
    with site.user(app).consumer("second") as consumer:
        consumer.subscribe(["orders"])
        assert eventually(lambda: consumer.poll(0.2), lambda m: m is not None).error() == KafkaError.POLICY_VIOLATION
    eventually(lambda: quota_use(ops, tenant)["groups"] == 1)
    eventually(lambda: metrics(ops, "tenantry_group_lag").get(f'namespace="{tenant}/prod",group="first"') == 2)
    assert errors.absent_from(here.coordinator("first").call("DeleteGroups", 2, GroupsNames=["first"]))
    eventually(commit_second, errors.absent_from)


def test_a_teams_own_user_and_its_quota_are_counted(site, ops, tenant, connect):
    admin = connect(site, site.new_client(tenant, admin=True)).any
    ops.patch(f"/tenants/{tenant}", {"quota": {"clients": 5}})
    user = {"Name": "svc", "Mechanism": 1, "Iterations": 4096, "Salt": bytes(16), "SaltedPassword": bytes(32)}
    assert errors.absent_from(admin.call("AlterUserScramCredentials", 0, Upsertions=[user]))
    quota = {
        "Entity": [{"EntityType": "user", "EntityName": "svc"}],
        "Ops": [{"Key": "producer_byte_rate", "Value": 900}],
    }
    assert errors.absent_from(admin.call("AlterClientQuotas", 1, Entries=[quota]))
    assert quota_use(ops, tenant) == {"clients": 2, "produce_bytes_per_second": 0}


def test_a_damaged_record_is_reported_and_stops_nothing(site, ops, connect):
    topic, producer = f"_tenantry.usage.{site.state_topic}", site.direct.producer()
    producer.produce(topic, b"damaged", b"stray")
    assert producer.flush(30) == 0
    site.logs('usage record "stray" .* is damaged')
    assert metrics(ops, "tenantry_usage_damaged_records_total") == {"": 1}
    result = ops.run("usage", "--from", "2020-01-01")
    assert FILED.tenant in result.stdout
    assert "damaged" in result.stderr
    assert ops.fetch("/readyz").status == 200
    connect(site, FILED.client).listing()
    producer.produce(topic, None, b"stray")
    assert producer.flush(30) == 0
    assert ops.get("/usage")["damaged_records"] == 0


def test_a_day_beyond_keep_days_is_erased(site):
    topic, producer = f"_tenantry.usage.{site.state_topic}", site.direct.producer()
    sheet_of_1970 = bytes([1, 100, 0, 1, 1, 0, 0, 1])
    producer.produce(topic, sheet_of_1970, b"old")
    assert producer.flush(30) == 0
    eventually(lambda: b"old" in [record.key() for record in site.direct.records(topic) if record.value() is None])


def test_usage_outlasts_a_stop_a_kill_and_a_restore(deploy, tmp_path, opened, single, tenant):
    team = Filed(tenant)
    site = deploy(team.toml + ONLY_AT_A_STOP)

    def write(proxy, count):
        with Session(proxy.bootstrap, *team.client) as session:
            topic = Topic("orders") if session.listing() else session.create("orders")
            for _ in range(count):
                session.write(topic, bytes(SIZE))

    write(site.proxy, 2)
    assert site.proxy.stop() == 0
    site.write_policy(team.toml + USAGE)
    site.proxy.start()
    assert written(site.admin, tenant) == 2
    write(site.proxy, 3)
    eventually(lambda: written(site.admin, tenant) == 5)
    backup = exported(site.admin)
    site.kill(0)

    site.direct.delete_topic(site.state_topic)
    restored = Proxy(tmp_path / "restored", single.bootstrap)
    restored.config.write_text(backup.replace(f'"{site.state_topic}"', f'"{unique("_tenantry-")}"'))
    opened(restored)
    write(site.proxy, 1)
    eventually(lambda: written(Operator(site.proxy.admin_port, site.admin.token), tenant) == 6)


@pytest.mark.full
def test_usage_waits_in_memory_while_its_cluster_is_cut_off(deploy, opened, single, cluster, tenant, connect):
    team, route = Filed(tenant), opened(Route(single.bootstrap))
    policy = f'[defaults]\nclusters = ["far"]\n{team.toml}{USAGE}'
    site = deploy(policy, bootstrap={"near": route.bootstrap, "far": cluster.bootstrap})
    session = connect(site, team.client, cluster="far")
    topic = session.create("orders")
    route.cut()
    session.write(topic, bytes(SIZE))
    eventually(lambda: metrics(site.admin, "tenantry_usage_up") == {"": 0})
    route.mend()
    eventually(lambda: metrics(site.admin, "tenantry_usage_up") == {"": 1})
    assert written(site.admin, tenant) == 1
    route.cut()
    began = time.monotonic()
    assert site.proxy.stop() == 0
    assert time.monotonic() - began < 8


def test_storage_that_the_cluster_will_not_tell_is_unknown(deploy, opened, tmp_path, single, tenant, connect):
    def refuse(request):
        return {"ErrorCode": errors.CLUSTER_AUTHORIZATION_FAILED} if request.api == "DescribeLogDirs" else None

    team, managed = Filed(tenant), opened(Relay(single.bootstrap, answer=refuse))
    limited = f'[defaults]\nquota.stored_bytes = "1 kB"\n{team.toml}{USAGE}'
    site = deploy(limited, bootstrap=managed.bootstrap)
    session = connect(site, team.client)
    session.write(session.create("orders"), bytes(SIZE))
    row = eventually(lambda: bill(site.admin).get(f"{tenant}/prod"), lambda row: row and row["partition_hours"])
    assert row["stored_byte_hours"] is None
    assert "storage was unknown" in site.admin.run("usage", "--from", "2020-01-01").stderr
    assert quota_use(site.admin, tenant) == {"stored_bytes": None}
    assert (metrics(site.admin, "tenantry_stored_bytes"), metrics(site.admin, "tenantry_storage_known")) == (
        {},
        {"": 0},
    )

    state = f'[state]\ntopic = "{site.state_topic}"\n'
    report = examine(Proxy(tmp_path / "limited", managed.bootstrap, limited + state), 1)
    assert re.search("FAIL .*stored_bytes cannot hold.*CLUSTER_AUTHORIZATION_FAILED", report)
    assert "storage is unknown" in examine(Proxy(tmp_path / "free", managed.bootstrap, team.toml + USAGE + state), 0)
