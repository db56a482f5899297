"""Usage over time, who uses the most now, and each quota beside its use."""

import pytest
from playwright.sync_api import expect

from tests.e2e.wire.session import Session, eventually


@pytest.fixture(scope="module")
def policy(policy):
    return f'{policy}[usage]\ninterval_seconds = 1\n[defaults]\nquota.stored_bytes = "1 MB"\n'


def test_a_teams_use_is_on_all_three_pages(tab, site, tenant):
    app = site.new_client(tenant)
    with Session(site.proxy.bootstrap, *app) as session:
        session.write(session.create("orders"), bytes(500_000))
        tab.open("top")
        tab.page.get_by_label("What to rank").select_option("client")
        eventually(lambda: session.listing() and app.login in tab.main.inner_text())
    eventually(
        lambda: site.admin.get("/usage", tenant=tenant)["items"],
        lambda rows: rows and rows[0]["produced_bytes"] and rows[0]["stored_byte_hours"],
    )
    tab.open("usage")
    tab.page.get_by_label("Period").select_option("day")
    tab.page.get_by_label("Namespace", exact=True).select_option(f"{tenant}/prod")
    expect(tab.rows("Totals")).to_contain_text([f"{tenant}/prod500 kB"])
    expect(tab.main.get_by_role("img")).to_have_count(5)
    tab.open("quotas")
    expect(tab.rows().filter(has_text=tenant)).to_contain_text(["Stored bytes500 kB1 MB50%"])
