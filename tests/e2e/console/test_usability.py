"""The keyboard, narrow windows, themes, bad addresses and very long lists."""

import json

import pytest
from playwright.sync_api import expect

from tests.e2e.support.admin import Deployment


def tab_to(tab, target):
    for _ in range(40):
        if target.evaluate("node => node === document.activeElement"):
            return
        tab.page.keyboard.press("Tab")
    pytest.fail(f"the Tab key never reaches {target}")


def test_a_namespace_is_made_found_and_deleted_by_keyboard_alone(new_tab, site, tenant):
    tab = new_tab(site.admin, log_in=False)
    keys = tab.page.keyboard
    expect(tab.page.get_by_label("Operator token")).to_be_focused()
    keys.type(f"{site.admin.token}\n")
    expect(tab.main.get_by_role("heading", name="Namespaces")).to_be_focused()

    tab_to(tab, tab.button("New namespace"))
    keys.press("Enter")
    keys.press("Escape")
    expect(tab.button("New namespace")).to_be_focused()
    keys.press("Enter")
    for text in (tenant, "prod"):
        keys.type(text)
        keys.press("Tab")
    keys.press("Space")
    keys.press("Enter")
    expect(tab.main.get_by_role("heading", name=f"{tenant}/prod")).to_be_focused()
    assert not site.admin.get(f"/namespaces/{tenant}/prod")["listed"]

    keys.press("Shift+Tab")
    keys.press("Enter")
    tab.expect_page("Namespaces")
    keys.press("/")
    keys.type(tenant)
    expect(tab.rows()).to_contain_text([tenant])
    expect(tab.rows()).to_have_count(1)
    tab_to(tab, tab.rows().get_by_role("link"))
    keys.press("Enter")

    tab_to(tab, tab.button("Delete"))
    keys.press("Enter")
    expect(tab.dialog.get_by_role("button", name="Cancel")).to_be_focused()
    keys.press("Tab")
    keys.press("Enter")
    tab.expect_page("Namespaces")
    site.admin.refused(404, "GET", f"/namespaces/{tenant}/prod")


@pytest.mark.full
def test_a_refresh_keeps_the_focus(tab, site, tenant):
    site.admin.post("/namespaces", {"id": f"{tenant}/prod"})
    tab.open(f"namespaces/{tenant}/prod")
    tab.button("Edit").focus()
    site.admin.patch(f"/namespaces/{tenant}/prod", {"quota": {"topics": 77}})
    expect(tab.main).to_contain_text("of 77")
    expect(tab.button("Edit")).to_be_focused()


@pytest.mark.full
def test_every_page_fits_a_narrow_window_and_labels_its_controls(new_tab, site, tenant):
    long = "long-name-" * 6
    login = site.new_client(tenant, name=long).login
    site.admin.post("/topics", {"namespace": f"{tenant}/prod", "name": long})
    tab = new_tab(site.admin, viewport={"width": 360, "height": 700})
    topic = f"topics/{tenant}/prod/{long}"
    lists = ["namespaces", "topics", "groups", "ontologies", "clients", "listing", "refusals", "explain", "clusters"]
    lists += ["tenants", "limits", "quotas", "top", "usage", "acls", "policy"]
    for page in [
        *lists,
        f"namespaces/{tenant}/prod",
        f"clients/{login}",
        topic,
        f"tenants/{tenant}",
        f"{topic}/settings",
        f"{topic}/access",
        f"{topic}/messages",
    ]:
        tab.open(page)
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360, page
        unlabelled = "nodes => nodes.filter((node) => !node.labels.length && !node.ariaLabel).map((node) => node.name)"
        assert tab.page.locator("input, select, textarea").evaluate_all(unlabelled) == [], page


@pytest.mark.full
def test_the_theme_follows_the_system_unless_one_is_chosen(new_tab, site):
    tab = new_tab(site.admin, color_scheme="dark")

    def is_dark():
        colour = tab.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(json.loads(f"[{colour[4:-1]}]")) < 128

    assert is_dark()
    tab.page.get_by_label("Theme").select_option("light")
    tab.page.reload()
    tab.settle()
    assert not is_dark()


@pytest.mark.full
def test_a_bad_address_is_explained(tab, filed):
    for address in ("nowhere", "topics/too-short", "%E0%A4%A", "constructor"):
        tab.open("", query=address)
        tab.expect_page("No such page")
    tab.open(f"groups/{filed}/prod/..")
    expect(tab.main.get_by_role("alert")).to_contain_text('A browser cannot ask for the name ".."')


@pytest.mark.full
def test_ten_thousand_topics_are_paged_and_searched(new_tab, tmp_path, cluster, policy, filed):
    """The list shows records, so they are written as those of topics that have gone: Kafka need not hold them."""
    site = Deployment(tmp_path, cluster.bootstrap, policy)
    with site:
        site.admin.post("/topics", {"namespace": f"{filed}/prod", "name": "seed"})
    seed = next(record for record in site.direct.records(site.state_topic) if record.key().endswith(b".seed"))
    site.direct.delete_topic(f"{filed}.prod.seed")
    producer = site.direct.producer()
    producer.produce(site.state_topic, None, seed.key())
    for number in range(10_000):
        key, value = (part.replace(b"seed", b"topic-%05d" % number) for part in (seed.key(), seed.value()))
        producer.produce(site.state_topic, value, key)
    assert producer.flush(60) == 0

    with site:
        tab = new_tab(site.admin)
        tab.open("topics", query="?q=topic-")
        expect(tab.main).to_contain_text("1–50 of 10,000")
        expect(tab.rows()).to_have_count(50)
        tab.button("Next").click()
        expect(tab.main).to_contain_text("51–100 of 10,000")
        expect(tab.rows().first).to_contain_text("topic-00050")
        expect(tab.button("Next")).to_be_focused()
        tab.button("Previous").click()
        expect(tab.rows().first).to_contain_text("topic-00000")

        tab.button("Next").click()
        tab.main.get_by_role("searchbox").fill("TOPIC-0999")
        expect(tab.rows().get_by_role("link")).to_have_text([f"topic-0999{digit}" for digit in range(10)])
        tab.follow("topic-09997")
        tab.expect_page("topic-09997")
        tab.page.go_back()
        expect(tab.rows()).to_have_count(10)
        tab.main.get_by_role("searchbox").fill("absent")
        expect(tab.main).to_contain_text("No topics match “absent”")
