"""Setting limits, and suspending, in the console."""

from playwright.sync_api import expect


def test_limits_are_set_shown_and_overridden(tab, site, tenant):
    site.new_client(tenant)
    tab.open("limits")
    tab.button("Edit for namespaces").click()
    tab.confirm("Save", {"Produce (bytes/s)": "10 MB"})
    tab.open("tenants", tenant)
    tab.button("Edit").click()
    tab.confirm("Save", {"Produce (bytes/s)": "1MiB"})
    tab.open("namespaces", tenant, "prod")
    expect(tab.rows("Limits")).to_contain_text(["The defaults", "1 MiBbinds"])
    tab.button("Throttle").click()
    tab.confirm("Throttle", {"Connections": 3, "For": "1h"})
    tab.button("Suspend").click()
    tab.confirm("Suspend", {"Reason": "<b>unpaid</b>"})
    expect(tab.main).to_contain_text("Suspended by the platform: <b>unpaid</b>")
    tab.open("limits")
    expect(tab.rows()).to_have_count(2)
    tab.button(f"Resume {tenant}/prod").first.click()
    tab.confirm("Resume")
    assert site.admin.items("/restrictions") == []
