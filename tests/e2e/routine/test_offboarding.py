"""`tenant show` and `tenant delete`."""

import pytest

from tests.e2e.admin.steps import Filed, Route, admits, allow_reading, delete, exported, snapshot
from tests.e2e.inspector.test_groups import join_classic, join_consumer, join_share, join_streams
from tests.e2e.support.admin import unique
from tests.e2e.support.user import User
from tests.e2e.support.waiting import wait_for


def test_a_tenant_goes_whole_and_its_neighbour_loses_only_the_grants(site, ops, tenant, connect):
    # Its name and its prefix both start with the other's.
    neighbour = f"{tenant}-x"
    ours, theirs = site.new_client(tenant, admin=True), site.new_client(neighbour, admin=True)
    guest = site.new_client(tenant, name="guest", home=f"{neighbour}/only")
    for name in (tenant, neighbour):
        ops.run("tenant", "set", name, "--share", "true")
    ops.run("grant", "add", ours.login, f"{neighbour}/prod", "consume")
    ops.run("grant", "add", theirs.login, f"{tenant}/*", "consume")
    ops.run("ontology", "create", f"{tenant}/prod/meter", "--notification", "false")
    ops.run("throttle", f"{tenant}/*", "--quota", "connections=50")
    allow_reading(site.proxy, ours, "svc")
    allow_reading(site.proxy, theirs, f"{tenant}/{ours.login}")
    allow_reading(site.proxy, theirs, "kept")
    for client in (theirs, guest, ours):
        session = connect(site, client)
        session.commit("readers", session.create("orders"))

    shown = ops.json("tenant", "show", tenant)
    assert shown["clients"] == [ours.login, guest.login]
    assert shown["grants_given"] == [f"{theirs.login} on {tenant}/*"]
    before = snapshot(ops)
    preview = ops.json("tenant", "delete", tenant, "--purge", "--dry-run")
    assert snapshot(ops) == before
    assert preview["topics"] == [f"ONTOLOGY-PROD-{tenant.upper()}-METER", f"{tenant}.prod.orders"]
    assert (preview["groups"], len(preview["acls"]), len(preview["tokens"])) == ([f"{tenant}.prod.readers"], 2, 2)

    assert ops.json("tenant", "delete", tenant, "--purge") == preview | {"dry_run": False}
    assert not any(admits(proxy, client) for proxy in site.proxies for client in (ours, guest))
    assert site.direct.topics(tenant) == {f"{neighbour}.prod.orders", f"{neighbour}.only.orders"}
    assert site.direct.topics(f"ONTOLOGY-PROD-{tenant.upper()}") == set()
    assert site.direct.groups(tenant) == {f"{neighbour}.prod.readers", f"{neighbour}.only.readers"}
    assert tenant not in exported(ops).replace(neighbour, "")
    assert [acl["principal"] for acl in ops.items("/acls", namespace=f"{neighbour}/prod")] == ["User:kept"]
    assert ops.get(f"/topics/{neighbour}/only/orders")["active"]
    assert f"/tenants/{tenant}" in site.audit("admin_change")[-1]["api"]
    assert "there is no tenant" in ops.run("tenant", "delete", tenant, status=1).stderr


@pytest.mark.parametrize(
    "join",
    [join_classic, *(pytest.param(join, marks=pytest.mark.full) for join in (join_consumer, join_share, join_streams))],
)
def test_a_purge_does_not_wait_for_the_members_that_it_has_cut_off(site, ops, tenant, connect, direct, join):
    session = connect(site, site.new_client(tenant))
    topic = session.create("orders")
    session.write(topic, b"1", b"2")
    join(session, topic)
    ops.run("tenant", "delete", tenant, "--purge")
    listing = direct.home.call("ListGroups")["Groups"]
    assert not [group for group in listing if tenant in group["GroupId"]]


def test_what_is_kept_is_nobodys_until_a_later_purge(site, ops, tenant, connect, direct):
    # Its prefix would take the tenant's names.
    ops.post("/namespaces", {"id": f"wide{tenant}/prod", "prefix": tenant})
    wide = connect(site, site.new_client(f"wide{tenant}"))
    connect(site, site.new_client(tenant)).create_all("orders", "remade")
    assert len(ops.json("tenant", "delete", tenant)["topics"]) == 2
    assert tenant not in [row["name"] for row in ops.items("/tenants")]
    assert (wide.listing(), len(site.direct.topics(tenant))) == ([], 2)

    delete(direct, f"{tenant}.prod.remade")
    direct.create(f"{tenant}.prod.remade")
    ops.run("tenant", "delete", tenant, "--purge")
    assert site.direct.topics(tenant) == {f"{tenant}.prod.remade"}


def test_a_refusal_changes_nothing(site, ops, tenant):
    site.new_client(tenant)
    resident = site.new_client(unique("other"), home=f"{tenant}/prod")
    before = snapshot(ops)
    assert resident.login in ops.run("tenant", "delete", tenant, "--purge", status=1).stderr
    site.operator("namespace_admin").refused(403, "DELETE", f"/tenants/{tenant}")
    assert snapshot(ops) == before


def test_a_filed_tenant_is_purged_once_the_files_have_dropped_it(deploy, connect):
    filed = Filed(unique("a"))
    site = deploy(filed.toml)
    connect(site, filed.client).create("orders")
    assert str(site.proxy.config) in site.admin.run("tenant", "delete", filed.tenant, "--purge", status=1).stderr
    assert admits(site.proxy, filed.client)
    assert "policy reloaded" in site.reload("")
    assert site.admin.json("tenant", "delete", filed.tenant, "--purge")["topics"] == [f"{filed.tenant}.prod.orders"]
    assert site.direct.topics(filed.tenant) == set()


def test_access_ends_though_a_cluster_is_down_and_a_second_run_does_the_rest(deploy, opened, single, cluster, tenant):
    route = opened(Route(cluster.bootstrap))
    site = deploy(
        '[defaults]\nclusters = ["near", "far"]\n', bootstrap={"near": single.bootstrap, "far": route.bootstrap}
    )
    client, far = site.new_client(tenant), User(cluster.bootstrap)
    site.admin.run("topic", "create", f"{tenant}/prod/orders")
    route.cut()
    assert "run this again" in site.admin.run("tenant", "delete", tenant, "--purge", status=1).stderr
    assert not admits(site.proxy, client)
    route.mend()
    wait_for(lambda: site.admin.run("tenant", "delete", tenant, "--purge", status=None).returncode, 0)
    assert (site.direct.topics(tenant), far.topics(tenant)) == (set(), set())
