"""Neither a live change nor a reload hands an existing name to another namespace."""

import pytest

from tests.e2e.support.admin import unique
from tests.e2e.wire.transaction import Transaction

from .steps import FILED, Filed, admits, exported, is_refused, owners, records


def make_group(direct, name):
    direct.commit(name, direct.create(unique("elsewhere")))


IDS = {"groups": make_group, "transactional_ids": Transaction}


@pytest.mark.parametrize("kind", IDS)
def test_a_live_change_hands_over_no_id(ops, tenant, direct, kind):
    name, wide, other = f"{tenant}.eu-billing", f"{tenant}/wide", f"{tenant}/other"
    ops.run("namespace", "create", wide, "--prefix", f"{tenant}.")
    ops.run("namespace", "create", f"{tenant}/widest", "--prefix", tenant)
    ops.run("namespace", "create", other, "--prefix", f"other-{tenant}.")
    IDS[kind](direct, name)
    before = exported(ops)
    for method, path, body in (
        ("POST", "/namespaces", {"id": f"{tenant}/narrow", "prefix": f"{tenant}.eu-"}),
        ("PATCH", f"/namespaces/{other}", {"prefix": f"{tenant}.eu-"}),
        ("PATCH", f"/namespaces/{other}", {"adopt": {kind: [name]}}),
        ("PATCH", f"/namespaces/{other}", {"adopt": {kind: [f"{tenant}.e*"]}}),
        ("PATCH", f"/namespaces/{wide}", {"prefix": f"moved-{tenant}."}),
    ):
        assert name in ops.refused(409, method, path, body)
    assert exported(ops) == before


def test_a_change_of_prefix_strands_no_groups_offsets(ops, tenant, direct):
    ops.run("namespace", "create", f"{tenant}/prod")
    make_group(direct, f"{tenant}.prod.readers")
    assert "readers" in ops.run("namespace", "set", f"{tenant}/prod", "--prefix", f"{tenant}-new.", status=1).stderr


def test_a_new_clients_home_hands_over_no_group(ops, tenant, direct):
    ops.run("namespace", "create", f"{tenant}/wide", "--prefix", f"{tenant}.")
    make_group(direct, f"{tenant}.prod.readers")
    refusal = ops.run("client", "create", "app", "--vertical", "prod", "--tenant", tenant, status=1)
    assert f"{tenant}.prod.readers" in refusal.stderr


def test_a_released_namespaces_groups_do_not_fall_to_a_shorter_prefix(site, ops, tenant, direct, connect):
    ops.run("namespace", "create", f"{tenant}/wide", "--prefix", f"{tenant}.")
    ops.run("namespace", "create", f"{tenant}/prod")
    neighbour = site.user(site.new_client(tenant, "wide"))
    make_group(direct, f"{tenant}.prod.readers")
    make_group(direct, f"{tenant}.own")
    assert f"{tenant}.prod.readers" in ops.run("namespace", "delete", f"{tenant}/prod", status=1).stderr
    ops.run("namespace", "delete", f"{tenant}/prod", "--release")
    assert neighbour.groups() == {"own"}


def test_existing_topics_are_recorded_first_and_stay(ops, tenant, direct):
    wide, name = f"{tenant}/wide", f"{tenant}.eu-orders"
    ops.run("namespace", "create", wide, "--prefix", f"{tenant}.")
    direct.create(name)
    ops.run("namespace", "create", f"{tenant}/narrow", "--prefix", f"{tenant}.eu-")
    assert owners(ops, tenant) == {name: wide}

    assert name in ops.refused(409, "POST", "/namespaces", {"id": f"{tenant}/heir", "adopt": {"topics": [name]}})
    ops.run("topic", "create", f"{tenant}/narrow/rates")
    assert owners(ops, tenant) == {name: wide, f"{tenant}.eu-rates": f"{tenant}/narrow"}


def test_topics_keep_their_names_and_data_when_the_prefix_changes(site, ops, tenant, connect, direct):
    space = f"{tenant}/prod"
    session = connect(site, site.new_client(tenant))
    direct.write(orders := direct.create(f"{tenant}.prod.orders"), b"kept")
    ops.run("namespace", "set", space, "--prefix", f"{tenant}-new.")

    session = connect(site, site.new_client(tenant, name="later"))
    session.create("rates")
    assert session.listing() == ["orders", "rates"]
    assert session.read(orders.spelled("orders")) == [b"kept"]
    assert ops.get(f"/topics/{space}/orders")["cluster_name"] == orders.name
    assert direct.describe(f"{tenant}-new.rates")["Partitions"]


def test_the_topics_of_a_home_that_goes_with_its_client_fall_to_nobody_else(site, ops, tenant, connect, direct):
    ops.run("namespace", "create", f"{tenant}/wide", "--prefix", f"{tenant}.")
    neighbour, client = connect(site, site.new_client(tenant, "wide")), site.new_client(tenant)
    direct.create(f"{tenant}.prod.orders")
    ops.run("client", "delete", client.login)
    ops.run("topic", "rescan")
    assert is_refused(neighbour, "prod.orders")
    assert owners(ops, tenant) == {f"{tenant}.prod.orders": f"{tenant}/prod"}


def test_a_reload_records_topics_first_and_hands_over_no_group(deploy, tenant, direct, connect):
    wide = f'{FILED.toml}[namespace."{tenant}/wide"]\nprefix = "{tenant}."\n'
    site = deploy(wide, replicas=2)
    live = site.new_client(tenant, "wide")
    direct.create(f"{tenant}.eu.orders")
    make_group(direct, f"{tenant}.us.readers")

    verdict = site.reload(f'{wide}[namespace."{tenant}/us"]\n')
    assert "reload refused" in verdict and f"{tenant}.us.readers" in verdict
    assert "policy reloaded" in site.reload(f'{wide}[namespace."{tenant}/eu"]\n')
    assert owners(site.admin, tenant) == {f"{tenant}.eu.orders": f"{tenant}/wide"}
    assert connect(site, live, replica=1).listing() == ["eu.orders"]

    # A namespace that leaves the file does not leave its topics to a shorter prefix.
    site.admin.run("topic", "create", f"{tenant}/eu/rates")
    site.reload(wide)
    assert is_refused(connect(site, live), "eu.rates")


def test_a_file_that_comes_to_declare_what_the_api_made_wins(deploy, tenant):
    site, filed = deploy(), Filed(tenant)
    ops, space = site.admin, f"/namespaces/{tenant}/prod"
    ops.post("/namespaces", {"id": f"{tenant}/prod", "everyone": ["consume"]})
    live = site.new_client(tenant, rights=["consume"])
    ops.run("topic", "create", f"{tenant}/prod/orders")

    start = len(site.proxy.log())
    assert "policy reloaded" in site.reload(FILED.toml + filed.toml)
    site.logs(rf"(?i)warn.*{tenant}/prod", start=start)
    site.logs(rf"(?i)warn.*{live.login}", start=start)
    assert (ops.get(space)["everyone"], ops.get(space)["dotted_names"]) == ([], "local")
    assert ops.get(space)["declared_in"].endswith("policy.toml")
    assert ops.get(f"/clients/{live.login}")["rights"] == ["produce", "consume", "manage"]
    assert admits(site.proxy, filed.client) and admits(site.proxy, live)
    assert "policy.toml" in ops.run("namespace", "deactivate", f"{tenant}/prod", status=1).stderr
    assert list(records(ops, tenant)) == [f"{tenant}.prod.orders"]


def test_listing_set_stands_in_for_the_files_until_it_is_reset(deploy, tenant):
    def policy(listed):
        return f'{FILED.toml}[namespace."{tenant}/a"]\n[namespace."{tenant}/b"]\n[listing]\nnamespaces = ["{listed}"]\n'

    site = deploy(policy(f"{tenant}/a"))
    site.admin.run("listing", "set", f"{tenant}/a,{tenant}/b")
    site.reload(policy(f"{tenant}/b"))
    assert site.admin.json("listing", "show")["namespaces"] == [f"{tenant}/a", f"{tenant}/b"]
    site.admin.run("listing", "reset")
    assert site.admin.json("listing", "show") == {"namespaces": [f"{tenant}/b"], "granted": False, "live": False}


def test_what_a_file_drops_leaves_no_right_to_a_namesake(deploy, tenant):
    filed, space = Filed(tenant), f"{tenant}/eu"
    site = deploy(f'{FILED.toml}{filed.client_toml}[namespace."{space}"]\n')
    ops = site.admin
    issued = filed.client._replace(token=ops.post(f"/clients/{filed.client.login}/tokens")["token"])
    ops.run("grant", "add", FILED.client.login, space, "consume")

    assert "policy reloaded" in site.reload(FILED.toml)
    site.logs(rf"(?i)warn.*left out.*{space}")
    assert not admits(site.proxy, issued)
    ops.run("client", "create", "app", "--vertical", "prod", "--tenant", tenant)
    ops.run("namespace", "create", space)
    assert not admits(site.proxy, issued)
    assert ops.items("/grants") == []
