"""The routine jobs, each on one page."""

import subprocess

from playwright.sync_api import expect

from tests.e2e.admin.steps import admits, setting
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire.session import Session


def test_a_topics_settings_are_changed_and_a_group_is_reset_and_deleted(tab, site, tenant, opened):
    client = site.new_client(tenant)
    session = opened(Session(site.proxy.bootstrap, *client))
    topic = session.create("orders")
    site.user(client).produce("orders", ["1", "2", "3"])
    session.commit("readers", topic, offset=2)

    tab.open(f"topics/{tenant}/prod/orders/settings")
    tab.button("Change retention.ms").click()
    expect(tab.dialog).to_contain_text("deletes for good")
    tab.answer("Save", {"Value": "soon"})
    expect(tab.dialog.get_by_role("alert")).to_contain_text("INVALID_CONFIG")
    tab.confirm("Save", {"Value": "9999999999999"})
    wait_for(lambda: setting(session, "orders", "retention.ms"), "9999999999999")
    tab.button("Reset retention.ms").click()
    tab.confirm("Reset")
    expect(tab.rows().filter(has_text="the topic")).to_have_count(0)

    tab.open(f"groups/{tenant}/prod/readers")
    tab.button("Reset offsets").click()
    tab.confirm("Preview", {"To": "An offset", "Offset": 1})
    expect(tab.dialog.locator("tbody td")).to_have_text([f"{tenant}.prod.orders 0", "2", "1", "2"])
    assert session.committed("readers") == {"orders": 2}
    tab.confirm("Reset offsets")
    assert session.committed("readers") == {"orders": 1}
    tab.button("Delete").click()
    tab.confirm("Delete group", {"Type readers to confirm": "readers"})
    assert site.direct.groups(tenant) == set()


def test_a_token_comes_with_settings_and_a_tenant_is_offboarded(tab, site, tenant):
    client = site.new_client(tenant)
    site.admin.post("/topics", {"namespace": f"{tenant}/prod", "name": "orders"})
    tab.open("clients", client.login)
    expect(tab.main.get_by_label("Settings", exact=True).last).to_contain_text('sasl.password="$TOKEN"')
    tab.button("New token").click()
    tab.confirm("Issue", {"Expires": "2300-01-01", "Label": "<b>ci</b>"})
    for _ in range(3):
        tab.page.keyboard.press("Escape")
    expect(tab.dialog).to_be_visible()
    command = tab.dialog.locator("pre").inner_text()
    assert b'topic "orders"' in subprocess.check_output(["sh", "-c", command], timeout=60)
    tab.answer("Done")
    tab.open("clients", client.login)
    expect(tab.rows("Tokens").filter(has_text="<b>ci</b>")).not_to_contain_text("No use recorded")
    expect(tab.rows("Tokens").filter(has_text="<b>ci</b>")).to_contain_text("2300-01-01")
    expect(tab.rows("Tokens").filter(has_text="No use recorded")).to_have_count(1)

    tab.open("tenants", tenant)
    expect(tab.fact("Topics (1)")).to_have_text(f"{tenant}/prod/orders")
    tab.button("Offboard").click()
    tab.confirm("Preview", {"Purge: delete its topics, groups and subjects too": True})
    expect(tab.dialog).to_contain_text(f"{tenant}.prod.orders")
    assert admits(site.proxy, client)
    tab.confirm("Offboard and purge", {f"Type {tenant} to confirm": tenant})
    tab.expect_page("Tenants")
    assert not admits(site.proxy, client) and site.direct.topics(tenant) == set()


def test_drift_is_listed_and_a_plan_sends_no_secret(tab, site, tenant, filed, tmp_path):
    login = site.new_client(tenant).login
    tab.open("policy", query=f"?q={login}")
    expect(tab.rows()).to_contain_text(["client", "token"])
    text = site.proxy.config.read_text().replace(f'tenant = "{filed}"', f'tenant = "{filed}" # hush\nrights = []', 1)
    (tmp_path / "policy.toml").write_text(text)
    tab.main.get_by_label("Policy files").set_input_files(tmp_path / "policy.toml")
    with tab.page.expect_request("**/policy/plan") as sent:
        tab.button("Plan").click()
    assert not [secret for secret in ("hush", f"{filed}-token", site.admin.token) if secret in sent.value.post_data]
    expect(tab.rows("Access")).to_have_text([f"app-prod-{filed}{filed}/prodNoneproduceconsumemanage"])
    expect(tab.rows("Connections that would close")).to_contain_text([f"app-prod-{filed}"])
