"""A browser and a proxy for each file of tests. The tests stay apart by having tenants of their own."""

import pytest

from tests.e2e.support.admin import Deployment, unique

from .browser import Tab, chromium

DEFAULTS = {"viewport": {"width": 1280, "height": 900}, "timezone_id": "UTC"}


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def filed():
    """The tenant that the policy file declares."""
    return unique("filed")


@pytest.fixture(scope="module")
def policy(filed):
    return f"""
[namespace."{filed}/prod"]
quota = {{ topics = 10 }}

[[client]]
name = "app"
vertical = "prod"
tenant = "{filed}"
tokens = [{{ plain = "{filed}-token" }}]
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, cluster, policy, filed):
    with Deployment(tmp_path_factory.mktemp("console"), cluster.bootstrap, policy, tenants=[filed]) as running:
        yield running


@pytest.fixture
def tenant():
    return unique("t")


@pytest.fixture
def new_tab(browser):
    """Opens the console for an operator. The test fails on any of the tab's `faults`."""
    tabs = []

    def open_tab(operator, *, log_in=True, **options):
        tab = Tab(browser.new_context(**DEFAULTS | options), operator)
        tabs.append(tab)
        tab.visit()
        if log_in:
            tab.log_in()
            tab.settle()
        return tab

    yield open_tab
    for tab in tabs:
        print(f"The page at {tab.page.url}:\n{tab.page.inner_text('body')[:3000]}")
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def tab(new_tab, site):
    return new_tab(site.admin)
