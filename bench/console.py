"""How long a plan and each page of the console take among 10,000 clients and topics."""

import os
import secrets
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import partial

from playwright.sync_api import Page, sync_playwright

from bench import admin
from bench.growth import administered
from bench.lab import Lab
from bench.results import Metric
from bench.sharing import fill_cluster
from bench.targets import TENANTRY, Target, Tenant
from bench.traffic import FEWER_ROUNDS
from devtools import DevError
from devtools.chromium import FLAGS
from devtools.proxy import default_binary

LISTS = "namespaces topics groups ontologies clients acls listing tenants limits quotas top refusals explain policy"
# It has its heading, and no part that is still loading.
IS_SHOWN = "document.querySelector('main h1') && !document.querySelector('main .loading')"


def _seconds(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def _pages(lab: Lab) -> list[str]:
    """The neighbour has nearly all the topics."""
    tenant = lab.neighbour.name
    topic = f"topics/{tenant}/prod/topic-1"
    own = [f"namespaces/{tenant}/prod", f"tenants/{tenant}", f"clients/app-prod-{tenant}"]
    return [*LISTS.split(), *own, topic, f"{topic}/settings", f"{topic}/access", f"{topic}/messages"]


def _show(page: Page, address: str) -> None:
    page.evaluate("path => { document.querySelector('main').replaceChildren(); location.hash = path }", f"#/{address}")
    page.wait_for_function(f"() => {IS_SHOWN}")
    if page.get_by_role("alert").count():
        raise DevError(f"the page {address} failed: {page.get_by_role('alert').first.inner_text()}")


def _slowest_pages(lab: Lab, target: Target, token: str, metric: Metric) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
        page.goto(f"http://127.0.0.1:{target.admin_port}/#/start")
        page.get_by_label("Operator token").fill(token)
        page.keyboard.press("Enter")
        page.get_by_role("navigation", name="Sections").wait_for()
        for _ in range(FEWER_ROUNDS):
            seconds, address = max((_seconds(partial(_show, page, address)), address) for address in _pages(lab))
            lab.progress(f"the slowest page is {address}")
            lab.record(target, {metric: seconds})


def _plan(lab: Lab, target: Target, token: str, metric: Metric) -> None:
    """Every client loses a right, and an adoption has every name on the cluster checked."""
    assert target.policy
    proposed = target.policy.with_name("proposed.toml")
    adopter = '\n[namespace."new/prod"]\nadopt = { topics = ["legacy-*"] }\n'
    proposed.write_text(
        target.policy.read_text().replace("[[client]]\n", '[[client]]\nrights = ["consume"]\n') + adopter
    )
    env = os.environ | {"TENANTRY_SERVER": f"http://127.0.0.1:{target.admin_port}", "TENANTRY_TOKEN": token}

    def plan() -> None:
        result = subprocess.run(
            [default_binary(), "policy", "plan", "--config", proposed], env=env, capture_output=True
        )
        if result.returncode != 0 or result.stdout.count(b"it loses a right") < lab.settings.topics:
            raise DevError(f"the plan is not the expected one: {result.stderr[-500:]!r}")

    for _ in range(FEWER_ROUNDS):
        lab.record(target, {metric: _seconds(plan)})


def plan_and_pages(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    count, token = lab.settings.topics, secrets.token_hex(16)
    fill_cluster(lab, count)
    clients = "".join(Tenant.unique(f"t{index}x").policy() for index in range(count - 2))
    among = f"among {count:,} clients, namespaces and topics"
    with administered(lab, token, clients) as target:
        admin.rescan(target.admin_port, token, count)
        _plan(lab, target, token, Metric(f"`policy plan` that changes every client, {among}", "s", most=2))
        _slowest_pages(lab, target, token, Metric(f"The console's slowest page, {among}", "s", most=1))
