"""Logging in, and the controls that each role, tenant and kind of proxy gets."""

import pytest
from playwright.sync_api import expect

from tests.e2e.support.admin import Deployment, Login

CONTROLS = {
    "viewer": set(),
    "topic_admin": {"Rescan", "New topic"},
    "namespace_admin": {"Rescan", "New topic", "New namespace", "New ontology"},
    "admin": {"Rescan", "New topic", "New namespace", "New ontology", "New client", "Add namespace", "Export policy"},
}


def controls(tab):
    found = set()
    for page in ("namespaces", "topics", "ontologies", "clients", "listing"):
        tab.open(page)
        expect(tab.main.get_by_role("alert")).to_have_count(0)
        found |= tab.buttons()
    return found


def test_a_link_is_followed_after_logging_in_and_logging_out_forgets_the_token(new_tab, site, filed):
    tab = new_tab(site.admin, log_in=False)
    tab.visit(f"namespaces/{filed}/prod")
    tab.page.get_by_label("Operator token").fill(f"{filed}-token")
    tab.button("Log in").click()
    expect(tab.main.get_by_role("alert")).to_contain_text("No operator has this token")
    tab.log_in()
    tab.expect_page(f"{filed}/prod")
    expect(tab.main).to_contain_text(f"To change it, edit {site.proxy.config}")
    assert tab.buttons() == {"New topic", "Throttle", "Suspend"}

    tab.page.reload()
    tab.expect_page(f"{filed}/prod")
    tab.page.get_by_role("button", name="Log out").click()
    tab.expect_page("Log in")
    assert tab.page.evaluate("sessionStorage.length + localStorage.length") == 0


@pytest.mark.parametrize(
    "role", ["viewer", *(pytest.param(role, marks=pytest.mark.full) for role in CONTROLS if role != "viewer")]
)
def test_controls_follow_the_role(new_tab, site, filed, role):
    tab = new_tab(site.operator(role))
    found = controls(tab)
    assert found & CONTROLS["admin"] == CONTROLS[role]
    assert not found or role != "viewer"
    tab.open(f"topics/{filed}/prod/any/messages")
    assert ("Your role cannot read messages" in tab.main.inner_text()) == (role in ("viewer", "topic_admin"))


def test_a_tenants_admin_sees_and_changes_that_tenant_alone(new_tab, site, filed, tenant):
    site.admin.post("/namespaces", {"id": f"{tenant}/prod"})
    tab = new_tab(site.operator("admin", filed))
    expect(tab.main).to_contain_text(f"{filed}/prod")
    expect(tab.main).not_to_contain_text(tenant)
    tab.button("New namespace").click()
    expect(tab.dialog.get_by_label("Tenant")).not_to_be_editable()
    expect(tab.dialog.get_by_role("checkbox")).to_have_count(0)
    expect(tab.dialog).not_to_contain_text("Quotas")
    tab.confirm("Create", {"Name": "staging"})
    tab.expect_page(f"{filed}/staging")

    tab.open(f"namespaces/{tenant}/prod")
    expect(tab.main.get_by_role("alert")).to_contain_text("Ask an admin")
    tab.open("listing")
    assert tab.buttons() == set()


@pytest.mark.full
def test_a_proxy_with_no_state_can_be_read_but_not_changed(new_tab, tmp_path, cluster, policy, filed):
    with Deployment(tmp_path, cluster.bootstrap, policy, state=None) as site:
        user = site.user(Login(f"app-prod-{filed}", f"{filed}-token"))
        user.create_topic("unrecorded")
        user.produce("unrecorded", ["still readable"])
        tab = new_tab(site.admin)
        expect(tab.main).to_contain_text("This proxy is read-only.")
        assert controls(tab) == {"Export policy", "Open"}
        tab.open("topics")
        tab.fill({"Topic": "unrecorded"}, tab.main)
        tab.button("Open").click()
        expect(tab.rows("Partitions")).to_have_count(1)
        tab.follow("Access")
        expect(tab.rows()).to_contain_text([f"app-prod-{filed}"])
        tab.follow("Messages")
        expect(tab.main).to_contain_text("still readable")


@pytest.mark.full
def test_a_page_outlives_a_restart_and_a_withdrawn_token_ends_the_session(new_tab, tmp_path, cluster, policy, filed):
    with Deployment(tmp_path, cluster.bootstrap, policy) as site:
        tab = new_tab(site.admin)
        site.proxy.stop()
        expect(tab.main.get_by_role("alert")).to_contain_text(
            "The proxy did not answer. What follows may be out of date."
        )
        expect(tab.rows()).to_contain_text([f"{filed}/prod"])
        site.proxy.start()
        expect(tab.main.get_by_role("alert")).to_have_count(0)

        site.proxy.config.write_text(site.proxy.config.read_text().replace(site.admin.token, "another-token-now"))
        site.proxy.restart()
        expect(tab.main.get_by_role("alert")).to_contain_text("Your token is no longer accepted.")
        tab.expect_page("Log in")


@pytest.mark.full
def test_each_cluster_of_a_topic_is_shown(new_tab, tmp_path, cluster, single, policy, tenant):
    clusters = {"near": cluster.bootstrap, "far": single.bootstrap}
    with Deployment(tmp_path, clusters, '[defaults]\nclusters = ["near"]\n' + policy) as site:
        tab = new_tab(site.admin)
        tab.button("New namespace").click()
        tab.confirm("Create", {"Tenant": tenant, "Name": "prod", "near": True, "far": True})
        tab.button("New topic").click()
        tab.confirm("Create", {"Name": "orders", "Partitions": 1})
        expect(tab.rows("Partitions")).to_have_count(2)
        site.user(site.new_client(tenant), cluster="far").produce("orders", ["only far"])
        tab.follow("Messages")
        tab.fill({"Cluster": "far"}, tab.main)
        tab.button("Read").click()
        expect(tab.main).to_contain_text("only far")
