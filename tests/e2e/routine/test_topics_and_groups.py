"""A topic's settings, and a group's offsets."""

import pytest

from tests.e2e.admin.steps import Route, setting
from tests.e2e.inspector.test_groups import join_classic, join_consumer, join_share, join_streams
from tests.e2e.support.admin import unique
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire.session import Topic

NOON = 1_700_049_600_000


def offsets(ops, path):
    (view,) = ops.get(f"/groups/{path}")["clusters"]
    return [row["committed"] for row in view["group"]["offsets"]]


def test_settings_are_shown_changed_and_reset_within_their_bounds(site, ops, direct, tenant):
    path, name = f"{tenant}/prod/orders", f"{tenant}.prod.orders"
    ops.post("/namespaces", {"id": f"{tenant}/prod", "topic_settings": {"retention.ms": {"max": 90_000}}})
    ops.run("topic", "create", path)
    ops.run("topic", "set", "--settings", "retention.ms=5000", "segment.bytes=16MiB", path)
    assert (setting(direct, name, "retention.ms"), setting(direct, name, "segment.bytes")) == ("5000", "16777216")
    shown = site.operator("viewer").run("topic", "settings", path).stdout
    assert ["retention.ms", "5000", "topic", "max=90000", "source=namespace"] in map(str.split, shown.splitlines())

    for arguments, cause in [
        (["--settings", "cleanup.policy=compact", "retention.ms=-1"], "at most 90000"),
        (["--settings", "retention.ms=7", "no.such=1"], "INVALID_CONFIG: Unknown topic config name: no.such"),
        (["--reset", "retention.msec"], 'no setting "retention.msec"'),
        (["--settings", "retention.ms=7", "--reset", "retention.ms"], "both set and reset"),
    ]:
        assert cause in ops.run("topic", "set", path, *arguments, status=1).stderr
    trial = ops.json("topic", "set", path, "--settings", "retention.ms=1", "--dry-run")
    assert trial["changes"] == [{"cluster": "main", "name": "retention.ms", "from": "5000", "to": "1"}]
    assert (setting(direct, name, "retention.ms"), setting(direct, name, "cleanup.policy")) == ("5000", "delete")

    ops.run("topic", "set", path, "--reset", "retention.ms", "segment.bytes")
    assert (setting(direct, name, "retention.ms"), setting(direct, name, "segment.bytes")) == ("90000", "1073741824")
    assert sum(line["api"].endswith(f"{path}/settings") for line in site.audit("admin_change")) == 2
    ops.refused(404, "PATCH", f"/topics/{tenant}/prod/absent/settings", {"reset": ["retention.ms"]})


def test_a_name_that_clients_could_not_write_is_refused(site, ops, tenant, connect):
    session = connect(site, site.new_client(tenant))
    assert (
        'add "db.*" to its local_names' in ops.run("topic", "create", f"{tenant}/prod/db.public.users", status=1).stderr
    )
    ops.run("topic", "create", f"{tenant}/prod/a.b.c", "--qualified")
    ops.run("namespace", "set", f"{tenant}/prod", "--local-names", "db.*")
    ops.run("topic", "create", f"{tenant}/prod/db.public.users")
    wait_for(lambda: sorted(session.listing()), ["db.public.users", f"{tenant}.prod.a.b.c"])


def test_offsets_go_where_they_are_sent(site, ops, tenant, connect):
    client = site.new_client(tenant)
    user, session, path = site.user(client), connect(site, client), f"{tenant}/prod/readers"
    topic = session.create("orders", partitions=2)
    producer = user.producer()
    for number, partition in enumerate([0] * 10 + [1] * 2):
        producer.produce("orders", str(number), partition=partition, timestamp=NOON + number * 60_000)
    assert producer.flush(30) == 0
    session.commit("readers", topic, offset=3)

    preview = ops.json("group", "reset", path, "--to", "latest", "--dry-run")["offsets"]
    assert [(row["from"], row["to"]) for row in preview] == [(3, 10), (None, 2)]
    assert offsets(ops, path) == [3, None]
    for arguments, expected in [
        (["latest"], [10, 2]),
        (["earliest", "--topic", "orders"], [0, 0]),
        (["2023-11-15T12:04:00Z", "--topic", f"{tenant}.prod.orders"], [4, 0]),
        (["2024-01-01"], [10, 2]),
        (["1", "--partition", 1], [10, 1]),
        (["7"], [7, 2]),
    ]:
        moves = ops.json("group", "reset", path, "--to", *arguments)["offsets"]
        assert offsets(ops, path) == expected
    assert moves[1]["note"] == "the partition ends at 2"
    for arguments, cause in [
        (["11"], "no partition has offset 11"),
        (["-1"], "give earliest, latest"),
        (["yesterday"], "give earliest, latest"),
        (["0", "--topic", "absent"], 'no topic "absent"'),
        (["0", "--partition", 2], "partition 2"),
    ]:
        assert cause in ops.run("group", "reset", path, f"--to={arguments[0]}", *arguments[1:], status=1).stderr
    assert "no group" in ops.run("group", "reset", f"{path}x", "--topic", "orders", "--to", "0", status=1).stderr
    with user.consumer("readers") as consumer:
        consumer.subscribe(["orders"])
        assert consumer.poll(30).value() == b"7"


@pytest.mark.parametrize("join", [join_classic, join_consumer, join_share, join_streams])
def test_a_group_is_reset_and_deleted_only_once_its_members_have_left(site, ops, tenant, connect, join):
    session, path = connect(site, site.new_client(tenant)), f"{tenant}/prod/readers"
    topic = session.create("orders")
    session.write(topic, b"1", b"2", b"3")
    member = join(session, topic)
    for command in (["reset", path, "--to", "latest"], ["delete", path]):
        assert member.id in ops.run("group", *command, status=1).stderr
    member.leave()
    wait_for(lambda: ops.run("group", "reset", path, "--to", "2", status=None).stderr, "")
    assert offsets(ops, path) == [2]
    ops.run("group", "delete", path, "--dry-run")
    assert offsets(ops, path) == [2]
    ops.run("group", "delete", path)
    assert site.direct.groups(tenant) == set()


def test_a_tenants_operator_reaches_nothing_of_another(site, ops, own, tenant, connect):
    theirs = connect(site, site.new_client(tenant))
    theirs.commit("readers", theirs.create("orders"))
    ours = connect(site, site.new_client(own, name=unique("app")))
    ours.commit("readers", ours.create(unique("orders")))
    mine = site.operator("admin", own)
    mine.refused(403, "POST", f"/groups/{tenant}/prod/readers/reset", {"to": "earliest"})
    mine.refused(403, "DELETE", f"/groups/{tenant}/prod/readers")
    mine.refused(403, "GET", f"/topics/{tenant}/prod/orders/settings")
    mine.refused(403, "PATCH", f"/topics/{tenant}/prod/orders/settings", {"settings": {"retention.ms": "1"}})
    mine.refused(403, "DELETE", f"/tenants/{own}")

    def answer(topic):
        return mine.refused(404, "POST", f"/groups/{own}/prod/readers/reset", {"to": "0", "topic": topic}).replace(
            topic, ""
        )

    assert answer(f"{tenant}.prod.orders") == answer(f"{tenant}.prod.absent") == answer("no.such.namespace")
    assert offsets(ops, f"{tenant}/prod/readers") == [1]


def test_nothing_changes_unless_every_cluster_answers(deploy, opened, single, cluster, tenant, connect):
    route = opened(Route(cluster.bootstrap))
    site = deploy(
        '[defaults]\nclusters = ["near", "far"]\n', bootstrap={"near": single.bootstrap, "far": route.bootstrap}
    )
    ops, client, path = site.admin, site.new_client(tenant), f"{tenant}/prod/orders"
    ops.run("topic", "create", path)
    for name in site.clusters:
        session = connect(site, client, cluster=name)
        session.await_topic("orders")
        session.commit("orders", Topic("orders"), offset=9)
    assert "--cluster" in ops.run("group", "reset", path, "--to", "0", status=1).stderr
    assert [row["cluster"] for row in ops.json("topic", "set", path, "--settings", "retention.ms=5000")["changes"]] == [
        "near",
        "far",
    ]
    route.cut()
    ops.refused(503, "PATCH", f"/topics/{path}/settings", {"settings": {"retention.ms": "6000"}})
    ops.refused(503, "POST", f"/groups/{path}/reset", {"to": "earliest"})
    ops.refused(503, "DELETE", f"/groups/{path}")
    near = connect(site, client, cluster="near")
    assert (setting(near, "orders", "retention.ms"), near.committed("orders")) == ("5000", {"orders": 9})
    ops.run("group", "reset", path, "--to", "earliest", "--cluster", "near")
    assert near.committed("orders") == {"orders": 0}
