"""Pictures of the console, on a Kafka of its own with made-up tenants and live traffic.

    .dev/venv/bin/python -m tests.e2e.console.screenshots DIRECTORY

writes every page in light, dark and narrow to DIRECTORY, and the README's picture to docs/console.png.
"""

import argparse
import json
import math
import random
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from devtools import ROOT, kafka
from tests.e2e.support.admin import Deployment, Login

from .browser import Tab, chromium

POLICY = """
[namespace."payments/prod"]
quota = { connections = 50, topics = 20 }

[[client]]
name = "ledger"
vertical = "prod"
tenant = "payments"
tokens = [{ plain = "screenshots" }]
"""
QUOTA = {"produce_bytes_per_second": 100_000, "fetch_bytes_per_second": 500_000, "connections": 40}
NAMESPACES = {
    "retail/prod": {"quota": QUOTA | {"topics": 20, "partitions": 40}},
    "retail/staging": {"quota": {"topics": 10}},
    "logistics/prod": {"prefix": "lgx.", "quota": {"produce_bytes_per_second": 50_000}},
    "logistics/legacy": {"active": False},
    "analytics/prod": {},
    "shared/reference": {"everyone": ["consume"]},
}
TOPICS = {
    "retail/prod": {"orders": 6, "orders.dlq": 1, "carts": 6, "inventory": 12, "prices": 3, "returns": 3},
    "retail/staging": {"orders": 1, "carts": 1},
    "payments/prod": {"charges": 3, "refunds": 1},
    "logistics/prod": {"shipments": 3, "positions": 3},
    "shared/reference": {"currencies": 1},
}
SCHEMA = {"type": "object", "required": ["celsius"], "properties": {"celsius": {"type": "number"}}}
PAGES = {
    "namespaces": "namespaces",
    "namespace": "namespaces/retail/prod",
    "topics": "topics",
    "topic": "topics/retail/prod/orders",
    "access": "topics/retail/prod/orders/access",
    "messages": "topics/retail/prod/orders/messages",
    "groups": "groups",
    "group": "groups/analytics/prod/warehouse-loader",
    "ontologies": "ontologies",
    "clients": "clients",
    "client": "clients/loader-prod-analytics",
    "file-client": "clients/ledger-prod-payments",
    "listing": "listing",
    "refusals": "refusals",
    "explain": "explain?login=loader-prod-analytics&name=retail.prod.orders",
}
WIDE = {"width": 1280, "height": 800}
LOOKS = {
    "light": {"viewport": WIDE},
    "dark": {"viewport": WIDE, "color_scheme": "dark"},
    "narrow": {"viewport": {"width": 390, "height": 800}},
}


def populate(site):
    """Gives a Kafka user for each tenant that has traffic."""
    admin = site.admin
    for namespace, settings in NAMESPACES.items():
        admin.post("/namespaces", {"id": namespace} | settings)
    for namespace, topics in TOPICS.items():
        for name, partitions in topics.items():
            admin.post("/topics", {"namespace": namespace, "name": name, "partitions": partitions})
    admin.post("/ontologies", {"namespace": "logistics/prod", "name": "Cooling", "schema_json": json.dumps(SCHEMA)})
    admin.put("/listing", {"namespaces": ["shared/*", "retail/prod"]})
    grants = {"retail/prod/orders": ["consume"], "logistics/*": ["consume"]}
    logins = {
        "retail": site.new_client("retail", name="checkout"),
        "logistics": site.new_client("logistics", name="tracker"),
        "analytics": site.new_client("analytics", name="loader", grants=grants),
        "payments": Login("ledger-prod-payments", "screenshots"),
    }
    site.new_client("retail", name="support", rights=["consume"])
    admin.post("/grants", {"login": logins["payments"].login, "target": "retail/prod/orders*", "actions": ["consume"]})
    users = {tenant: site.user(login) for tenant, login in logins.items()}
    users["analytics"].kcat("-L", "-t", "payments.prod.charges")
    users["logistics"].kcat("-P", "-t", "shared.reference.currencies", input="EUR", check=False)
    site.user(Login("checkout-prod-retail", "out-of-date")).kcat("-L", "-m", "1", check=False)
    return users


def run_traffic(users, stopping):
    """Three producers, a consumer that keeps up, and one that does not."""
    chance = random.Random(1)
    streams = [("retail", "orders", 130), ("logistics", "positions", 60), ("payments", "charges", 20)]
    producers = {tenant: users[tenant].producer(linger_ms=200) for tenant, _, _ in streams}
    with (
        users["retail"].consumer("fulfilment", client_id="fulfilment-1", fetch_wait_max_ms=500) as quick,
        users["analytics"].consumer("warehouse-loader", client_id="loader-1", fetch_wait_max_ms=500) as slow,
    ):
        quick.subscribe(["orders"])
        slow.subscribe(["retail.prod.orders"])
        while not stopping.wait(0.5):
            tide = 1 + 0.35 * math.sin(time.monotonic() / 23) + chance.uniform(-0.3, 0.3)
            for tenant, topic, batch in streams:
                for _ in range(int(batch * tide)):
                    key = f"o-{chance.randrange(10**6):06}"
                    items = [{"sku": f"SKU-{chance.randrange(9000):04}", "quantity": 1} for _ in range(3)]
                    order = {"id": key, "total": chance.randrange(500, 30000) / 100, "currency": "EUR", "items": items}
                    producers[tenant].produce(topic, json.dumps(order), key, headers={"source": "web"})
                producers[tenant].poll(0)
            quick.consume(1000, 0)
            slow.consume(40, 0)


@contextmanager
def busy_site(directory, bootstrap):
    stopping = threading.Event()
    with Deployment(directory, bootstrap, POLICY) as site:
        traffic = threading.Thread(target=run_traffic, args=(populate(site), stopping))
        traffic.start()
        try:
            yield site
        finally:
            stopping.set()
            traffic.join()


def photograph(tab, directory, look, pages=PAGES):
    tab.visit()
    tab.page.get_by_label("Operator token").wait_for()
    tab.page.screenshot(path=directory / f"login-{look}.png")
    tab.log_in()
    for name in pages:
        path, mark, query = PAGES[name].partition("?")
        tab.open(path, query=mark + query)
        if name == "group":
            tab.main.get_by_text("Measuring its pace").wait_for(state="detached")
        if name == "messages":
            tab.main.locator(".message summary").nth(1).click()
        tab.page.screenshot(path=directory / f"{name}-{look}.png", full_page=True)
    assert not tab.faults, tab.faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seconds", type=int, default=180, help="of traffic before the first picture")
    arguments = parser.parse_args()
    with ExitStack() as running:
        scratch = Path(running.enter_context(tempfile.TemporaryDirectory()))
        cluster = running.enter_context(kafka.Cluster(scratch))
        site = running.enter_context(busy_site(scratch, cluster.bootstrap))
        time.sleep(arguments.seconds)
        browser = running.enter_context(chromium())
        for look, options in LOOKS.items():
            tab = Tab(browser.new_context(**options), site.admin)
            photograph(tab, arguments.directory, look)
            if look == "light":
                tab.open(PAGES["namespace"])
                tab.page.screenshot(path=ROOT / "docs" / "console.png")
            tab.page.context.close()


if __name__ == "__main__":
    main()
