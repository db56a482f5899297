"""The dashboard and the alerts, against the metrics of a real proxy and in a real Prometheus."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest
import yaml

from devtools import ROOT
from devtools.ports import free_ports
from devtools.process import Server
from tests.e2e.schemas.registry import Caller, door_table
from tests.e2e.support.admin import Deployment
from tests.e2e.wire.session import Session, eventually

from .release import run
from .validators import from_prometheus

ALERTS = ROOT / "deploy/monitoring/alerts.yaml"
RULES = {rule["alert"]: rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]}
DASHBOARD = json.loads((ROOT / "deploy/monitoring/dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
ADDED_BY_PROMETHEUS = {"job", "instance"}

PRODUCE = 'tenantry_request_duration_seconds_bucket{api="Produce",le="%s"}'
# For each alert and series, an hour of values in promtool's notation: those that are well, then those that fire it.
CASES = {
    "TenantryDown": {"up{}": ("1x60", "1x30 0x30")},
    "TenantryNotReady": {"tenantry_ready{}": ("0x2 1x58", "0x60")},
    "TenantryClusterUnreachable": {'tenantry_cluster_up{cluster="main"}': ("1x60", "1x30 0x30")},
    "TenantryBrokerUnreachable": {
        'tenantry_broker_up{cluster="main",broker="1"}': ("1x60", "1x60"),
        'tenantry_broker_up{cluster="main",broker="2"}': ("1x60", "1x30 stale"),
    },
    "TenantryBrokerUnserved": {'tenantry_unserved_brokers{listener="0.0.0.0:9092"}': ("0x60", "0x30 1x30")},
    "TenantryFailedOver": {'tenantry_failed_over{listener="0.0.0.0:9092"}': ("1x30 0x30", "0x30 1x30")},
    "TenantryStateOld": {"tenantry_state_age_seconds{}": ("5x60", "0+60x60")},
    "TenantryAuditLogFailing": {"tenantry_audit_log_up{}": ("0x30 1x30", "1x30 0x30")},
    "TenantryLogLinesDropped": {"tenantry_log_lines_dropped_total{}": ("5x60", "0+1x60")},
    "TenantryReloadRefused": {"tenantry_last_reload_successful{}": ("0x30 1x30", "1x30 0x30")},
    "TenantryRestarting": {"process_start_time_seconds{}": ("1x50 2x10", "1x45 2x4 3x4 4x4")},
    "TenantryConnectionsNearLimit": {
        "tenantry_open_connections{}": ("70x60", "90x60"),
        "tenantry_max_connections{}": ("100x60", "100x60"),
    },
    "TenantryFilesNearLimit": {"process_open_fds{}": ("70x60", "90x60"), "process_max_fds{}": ("100x60", "100x60")},
    "TenantryProduceSlow": {
        PRODUCE % "1": ("0+100x60", "0+90x60"),
        PRODUCE % "2.5": ("0+100x60", "0+100x60"),
        PRODUCE % "+Inf": ("0+100x60", "0+100x60"),
    },
    "TenantryLoginsFailing": {"tenantry_failed_logins_total{}": ("0+1x60", "0+60x60")},
    "TenantryNamespaceAtConnectionQuota": {'tenantry_refused_connections_total{namespace="a/b"}': ("5x60", "0+1x60")},
    "TenantryNamespaceRefused": {'tenantry_refusals_total{namespace="a/b"}': ("0+1x60", "0+60x60")},
    "TenantryNamespaceThrottled": {'tenantry_throttle_seconds_total{namespace="a/b"}': ("0+1x60", "0+30x60")},
    "TenantryQuotaNearlyFull": {
        'tenantry_quota_used{quota="stored_bytes",tenant="a"}': ("80x60", "95x60"),
        'tenantry_quota_limit{quota="stored_bytes",tenant="a"}': ("100x60", "100x60"),
    },
    "TenantryStorageUnknown": {"tenantry_storage_known{}": ("0x5 1x55", "1x30 0x30")},
    "TenantryUsageNotWritten": {"tenantry_usage_up{}": ("0x30 1x30", "1x30 0x30")},
    "TenantryUsageDamaged": {"tenantry_usage_damaged_records_total{}": ("1x60", "0x30 1x30")},
    "TenantryDemandNotExchanged": {"tenantry_demand_exchange_up{}": ("0x30 1x30", "1x30 0x30")},
    "TenantryGroupFallingBehind": {'tenantry_group_lag{namespace="a/b",group="g"}': ("9000-10x60", "2000+10x60")},
    "TenantrySchemaRequestsFailing": {'tenantry_schema_requests_total{result="failed"}': ("5x60", "0+1x60")},
}


@pytest.fixture
def site(tmp_path, cluster, acme):
    policy = f"[defaults]\nclusters = 'main'\nquota.topics = 10\n[usage]\ninterval_seconds = 1\n{acme.toml()}"
    front_door, table = door_table(f"http://127.0.0.1:{free_ports()}")
    clusters = {"main": cluster.bootstrap, "twin": cluster.bootstrap}
    with Deployment(tmp_path, clusters, policy + table, more_listeners={"f": "failover = ['main', 'twin']"}) as running:
        Caller(front_door, acme).get("/contexts")
        yield running


@pytest.fixture
def make_traffic(site, acme):
    with Session(site.proxy.bootstrap, acme.login, acme.token) as session:
        topic = session.create("orders")
        session.commit("readers", topic, offset=0)
        eventually(lambda: "tenantry_group_lag{" in site.admin.fetch("/metrics").text)
        yield lambda: (session.write(topic, b"one"), session.read(topic), session.listing())


def labels_in(expression):
    grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", expression)))
    return {*grouped, *re.findall(r'(\w+)[=!]~?"', expression)} - ADDED_BY_PROMETHEUS


def test_every_metric_and_label_in_use_is_exported(site, make_traffic):
    make_traffic()
    series = re.findall(r"^(\w+)(\S*) ", site.admin.fetch("/metrics").text, re.MULTILINE)
    exported = {name: labels_in(labels) for name, labels in series}
    variables = [variable["query"] for variable in DASHBOARD["templating"]["list"]]
    for expression in [*QUERIES, *variables, *(rule["expr"] for rule in RULES.values())]:
        names = set(re.findall(r"\b(?:tenantry|process)_\w+", expression))
        assert names <= exported.keys(), expression
        assert labels_in(expression) <= {label for name in names for label in exported[name]}, expression


def test_the_manual_says_what_to_do_about_each_alert():
    page = (ROOT / "docs/operations.md").read_text()
    assert re.findall(r"^\| `(Tenantry\w+)` \|", page, re.MULTILINE) == list(RULES)


@pytest.mark.full
def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    def scenario(alert, fires):
        inputs = [
            {"series": series.replace("{", '{job="tenantry",instance="one",'), "values": values[fires]}
            for series, values in CASES[alert].items()
        ]
        firing = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})'
        check = {"expr": firing, "eval_time": "60m", "exp_samples": [{"labels": "{}", "value": 1}] if fires else []}
        return {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}

    tests = [scenario(alert, fires) for alert in RULES for fires in (False, True)]
    (tmp_path / "tests.yaml").write_text(yaml.dump({"rule_files": [str(ALERTS)], "tests": tests}))
    run(from_prometheus("promtool"), "check", "rules", "--lint-fatal", ALERTS)
    run(from_prometheus("promtool"), "test", "rules", tmp_path / "tests.yaml")


@pytest.mark.full
def test_prometheus_scrapes_the_proxy_and_has_data_for_every_panel(tmp_path, site, make_traffic):
    port = free_ports()
    settings = (ROOT / "deploy/compose/prometheus.yaml").read_text()
    settings = settings.replace("tenantry:9644", f"127.0.0.1:{site.proxy.admin_port}").replace("15s", "1s")
    (tmp_path / "prometheus.yaml").write_text(settings)
    (tmp_path / "alerts.yaml").symlink_to(ALERTS)

    def ask(path, **query):
        with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", f"/api/v1/{path}?{urlencode(query)}")
            reply = json.load(connection.getresponse())
        assert reply["status"] == "success", (query, reply)
        return reply["data"]

    def has_data(query):
        query = re.sub(r"\$(instance|namespace)", ".*", query).replace("$__rate_interval", "1m")
        return any(series["value"][1] != "NaN" for series in ask("query", query=query)["result"])

    def queries_without_data():
        make_traffic()
        return [query for query in QUERIES if not has_data(query)]

    options = [f"--config.file={tmp_path}/prometheus.yaml", f"--storage.tsdb.path={tmp_path}/data"]
    command = [from_prometheus("prometheus"), *options, f"--web.listen-address=127.0.0.1:{port}"]
    prometheus = Server("Prometheus", command, tmp_path / "prometheus.log")
    try:
        prometheus.wait_for_log("Server is ready", timeout=60)
        eventually(queries_without_data, lambda empty: not empty, within=60)
        well = dict.fromkeys(RULES, ("ok", "inactive"))
        eventually(
            lambda: {rule["name"]: (rule["health"], rule["state"]) for rule in ask("rules")["groups"][0]["rules"]},
            well.__eq__,
        )
    finally:
        prometheus.stop()
