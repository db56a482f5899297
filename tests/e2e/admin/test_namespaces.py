"""Namespaces are made, changed, deactivated and deleted, and the longest prefix owns a topic."""

from tests.e2e.wire.session import eventually

from .steps import PROMPTLY, clear, delete, is_refused, owners, partitions, records


def test_a_namespace_is_made_changed_and_deleted(ops, tenant):
    space = f"{tenant}/prod"
    made = ops.json("namespace", "create", space)
    assert (made["prefix"], made["active"], made["declared_in"]) == (f"{tenant}.prod.", True, None)

    ops.run("namespace", "set", space, "--prefix", f"{tenant}-", "--app-id", "shop")
    ops.run("namespace", "set", space, "--everyone", "consume")
    (listed,) = (entry for entry in ops.json("namespace", "list") if entry["id"] == space)
    assert (listed["prefix"], listed["app_id"], listed["everyone"]) == (f"{tenant}-", "shop", ["consume"])
    reset = ops.patch(f"/namespaces/{space}", {"prefix": None, "app_id": None})
    assert (reset["prefix"], reset["app_id"], reset["everyone"]) == (f"{tenant}.prod.", None, ["consume"])

    ops.run("namespace", "delete", space)
    assert space not in ops.run("namespace", "list").stdout


def test_an_inactive_namespace_keeps_what_it_owns_gains_nothing_and_lets_nobody_in(site, ops, tenant, connect, direct):
    space, client = f"{tenant}/prod", site.new_client(tenant)
    ops.run("namespace", "create", f"{tenant}/wide", "--prefix", f"{tenant}.")
    neighbour = site.new_client(tenant, "wide", grants={space: ["consume"]})
    guest = connect(site, neighbour)
    ops.run("topic", "create", f"{space}/orders")
    assert not is_refused(guest, f"{space}/orders")

    ops.run("namespace", "deactivate", space)
    assert is_refused(connect(site, client), "orders")
    assert guest.any.is_closed(PROMPTLY)
    guest = connect(site, neighbour)
    assert is_refused(guest, f"{space}/orders")
    assert is_refused(guest, "prod.orders")
    assert "inactive" in ops.run("topic", "create", f"{space}/more", status=1).stderr
    direct.create(f"{tenant}.prod.behind")
    ops.run("topic", "rescan")
    assert owners(ops, tenant) == {f"{tenant}.prod.orders": space}

    ops.run("namespace", "activate", space)
    assert connect(site, client).listing() == ["behind", "orders"]
    ops.run("topic", "rescan")
    assert owners(ops, tenant) == {f"{tenant}.prod.orders": space, f"{tenant}.prod.behind": space}


def test_deleting_is_refused_while_there_are_active_topics(ops, tenant, direct):
    space = f"{tenant}/prod"
    ops.run("namespace", "create", space)
    ops.run("topic", "create", f"{space}/orders")
    direct.create(f"{tenant}.prod.unrecorded")
    refusal = ops.run("namespace", "delete", space, status=1).stderr
    assert "orders" in refusal and "unrecorded" in refusal and "release" in refusal

    delete(direct, f"{tenant}.prod.orders")
    delete(direct, f"{tenant}.prod.unrecorded")
    ops.run("topic", "rescan")
    ops.run("namespace", "delete", space)
    assert records(ops, tenant) == {}


def test_deleting_leaves_no_grant_or_listing_for_a_namesake(site, ops, tenant):
    space, login = f"{tenant}/eu", site.new_client(tenant).login
    ops.run("namespace", "create", space)
    ops.run("grant", "add", login, f"{space}/rates", "consume")
    ops.run("listing", "set", space)
    if ops.request("DELETE", f"/namespaces/{space}").status == 409:
        ops.run("grant", "remove", login, f"{space}/rates")
        ops.run("listing", "reset")
        ops.run("namespace", "delete", space)
    assert not ops.json("namespace", "create", space)["listed"]
    assert ops.items("/grants", login=login) == []


def test_released_topics_stay_nobodys_beside_a_shorter_prefix(site, ops, tenant, connect, direct):
    space, orders, rates = f"{tenant}/prod", f"{tenant}.prod.orders", f"{tenant}.prod.rates"
    ops.run("namespace", "create", f"{tenant}/wide", "--prefix", f"{tenant}.")
    ops.run("namespace", "create", space)
    neighbour = connect(site, site.new_client(tenant, "wide"))
    direct.create_all(orders, rates)

    assert ops.json("namespace", "delete", space, "--release")["released"] == [orders, rates]
    ops.run("topic", "rescan")
    assert partitions(direct, orders) == 1
    assert records(ops, tenant) == {}
    assert neighbour.listing() == []
    assert is_refused(neighbour, "prod.orders")

    ops.run("topic", "forget", f"{tenant}/wide/prod.orders")
    ops.run("topic", "rescan")
    assert neighbour.listing() == ["prod.orders"]
    ops.run("namespace", "create", space)
    ops.run("topic", "rescan")
    assert owners(ops, tenant) == {orders: f"{tenant}/wide", rates: space}


def test_a_catch_all_takes_the_rest_until_it_is_released(deploy, direct, connect):
    names = ("fulfillment.material_orders", "misc")
    clear(direct, *names)
    site = deploy()
    ops = site.admin
    ops.run("namespace", "create", "acme/fulfillment", "--prefix", "fulfillment.")
    ops.run("namespace", "create", "global/default", "--prefix", "")
    direct.create_all(*names)
    ops.run("topic", "rescan")
    found = {topic["cluster_name"]: (topic["namespace"], topic["name"]) for topic in ops.json("topic", "list")}
    assert [found[name] for name in names] == [("acme/fulfillment", "material_orders"), ("global/default", "misc")]
    assert not [name for name in found if name.startswith("_tenantry") or name == "__consumer_offsets"]

    reader = connect(site, site.new_client("acme", "fulfillment", names="cluster", grants={"global/*": ["consume"]}))
    assert not is_refused(reader, "misc") and is_refused(reader, site.state_topic)
    for method, path in (("GET", f"{site.state_topic}/messages"), ("DELETE", site.state_topic)):
        ops.refused(404, method, f"/topics/global/default/{path}")

    assert "active topics" in ops.run("namespace", "delete", "global/default", status=1).stderr
    start = len(site.proxy.log())
    ops.run("namespace", "delete", "global/default", "--release")
    ops.run("topic", "rescan")
    site.logs(r"(?i)warn.*\bmisc\b", start=start)
    assert {topic["cluster_name"] for topic in ops.json("topic", "list")} & set(names) == {names[0]}
    assert partitions(direct, "misc") == 1
    clear(direct, *names)


def test_a_prefix_with_an_app_id_matches_only_names_that_hold_one(site, ops, direct, connect):
    names = ("snc.acme.fulfillment.billing.orders", "snc.acme.fulfillment.orders", "snc.acme.fulfillment.shop.carts")
    clear(direct, *names)
    ops.run("namespace", "create", "acme/fulfillment", "--prefix", "snc.acme.fulfillment.", "--app-id", "shop")
    ops.run("namespace", "create", "acme/default", "--prefix", "snc.acme.")
    direct.create_all(*names[:2])
    ops.run("topic", "create", "acme/fulfillment/carts")
    ops.run("topic", "rescan")
    assert {name: (topic["namespace"], topic["name"]) for name, topic in records(ops, "snc.acme.").items()} == {
        names[0]: ("acme/fulfillment", "billing.orders"),
        names[1]: ("acme/default", "fulfillment.orders"),
        names[2]: ("acme/fulfillment", "carts"),
    }
    session = connect(site, site.new_client("acme", "fulfillment"))
    eventually(lambda: session.listing() == ["billing.orders", "carts"], within=PROMPTLY)
    clear(direct, *names)
