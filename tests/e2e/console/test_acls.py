"""A team's admin and its ACLs, in the console."""

from playwright.sync_api import expect

from tests.e2e.admin.steps import allow_reading


def test_an_operator_makes_an_admin_and_revokes_what_it_allowed(tab, site, tenant):
    client = site.new_client(tenant)
    site.admin.patch(f"/clients/{client.login}", {"transactional_ids": []})
    tab.open("clients", client.login)
    tab.button("Edit").click()
    tab.confirm("Save", {"Only these groups": "billing*", "It manages its home's users, ACLs and quotas": True})
    expect(tab.fact("Role")).to_have_text("admin")
    shown = site.admin.get(f"/clients/{client.login}")
    assert (shown["groups"], shown["transactional_ids"]) == (["billing*"], [])

    allow_reading(site.proxy, client, "<b>svc")
    tab.open("acls", query=f"?namespace={tenant}/prod")
    expect(tab.rows()).to_contain_text(["User:<b>svcallow read"])
    tab.button("Revoke User:<b>svc").click()
    tab.confirm("Revoke")
    assert site.admin.items("/acls", namespace=f"{tenant}/prod") == []
