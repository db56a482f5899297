"""Inherited limits, and suspending, throttling and resuming, over two replicas."""

import pytest

from tests.e2e.support.admin import Deployment, unique
from tests.e2e.wire.client import Client, LoginFailed
from tests.e2e.wire.session import eventually, new_topic

from .steps import FILED, PROMPTLY, admits, exported, is_refused, setting

OURS = unique("ours")
DEFAULTS = """
[defaults]
quota = { produce_bytes_per_second = "10 MB" }
topic_settings."retention.bytes" = { max = "1 GB", default = "1 MiB" }
"""
POLICY_VIOLATION = 44


@pytest.fixture(scope="module")
def site(tmp_path_factory, single):
    directory = tmp_path_factory.mktemp("site")
    with Deployment(directory, single.bootstrap, DEFAULTS + FILED.toml, replicas=2, tenants=[OURS]) as running:
        yield running


def binding(shown):
    return {one["key"]: (one["value"], one["source"]) for one in shown["limits"] if one["binds"]}


def refusal(proxy, client):
    try:
        with Client(proxy.bootstrap, *client):
            return ""
    except LoginFailed as failure:
        return failure.reply["ErrorMessage"]


def test_limits_are_inherited_enforced_and_exported(site, ops, tenant, connect, tmp_path):
    app = site.new_client(tenant, quota={"fetch_bytes_per_second": "5kB"})
    session = connect(site, app)
    session.create("first")
    assert setting(session, "first", "retention.bytes") == str(1 << 20)
    ops.run("namespace", "create", f"{tenant}/dev")
    ops.run("tenant", "set", tenant, "--quota", "topics=2,clients=0,namespaces=2")
    ops.run("defaults", "set", "--quota", "connections=500", "--topic-settings", "retention.bytes=..2GB")
    ops.run("topic", "create", f"{tenant}/dev/second", "--settings", "retention.bytes=1.5GB")
    eventually(
        lambda: session.home.call("CreateTopics", 5, Topics=[new_topic("third")], ValidateOnly=True),
        lambda reply: reply["Topics"][0]["ErrorCode"] == POLICY_VIOLATION,
    )
    assert "quota is 2" in ops.refused(409, "POST", "/namespaces", {"id": f"{tenant}/third"})
    assert "quota is 0" in ops.refused(409, "POST", "/clients", {"name": "b", "vertical": "prod", "tenant": tenant})
    assert binding(ops.json("explain", "--as", app.login, "first")) == {
        "produce_bytes_per_second": (10_000_000, "defaults"),
        "fetch_bytes_per_second": (5000, "client"),
        "connections": (500, "defaults"),
        "topics": (2, "tenant"),
    }
    assert "(10 MB) on namespace" in ops.run("namespace", "show", f"{tenant}/prod").stdout
    (tmp_path / "export.toml").write_text(exported(ops))
    ops.run("check", "--config", tmp_path / "export.toml")
    assert ops.json("defaults", "reset")["quota"] == {"produce_bytes_per_second": 10_000_000}


def test_bad_input_is_named_and_changes_nothing(ops):
    before, space = exported(ops), f"{FILED.tenant}/prod"
    for line, body, cause in (
        ("PATCH /defaults", {"quota": {"fetch_bytes_per_second": "1 XB"}}, "XB"),
        ("PATCH /defaults", {"quota": {"stored_bytes": "1 GB"}}, "[usage]"),
        ("PATCH /defaults", {"topic_settings": {"retention.bytes": {"max": "1 kB"}}}, "outside"),
        ("PATCH /defaults", {"topic_settings": 5, "quota": []}, "table"),
        ("POST /throttle", {"target": space, "quota": {"requests_per_second": -1}}, "at least 1"),
        ("POST /throttle", {"target": space, "quota": {"topics": 1}, "for": "soon"}, "soon"),
        ("POST /suspend", {"target": f"{space}/x"}, "no target"),
    ):
        assert cause in ops.refused(400, *line.split(), body)
    for target in ("absent", "absent/*", "absent/prod"):
        ops.refused(404, "POST", "/suspend", {"target": target})
    assert exported(ops) == before


@pytest.mark.parametrize("target", [f"{FILED.tenant}/*", f"{FILED.tenant}/prod", FILED.client.login], ids="TNC")
def test_a_suspension_holds_on_every_replica_and_says_why(site, ops, tenant, connect, target):
    guest = site.new_client(tenant, grants={f"{FILED.tenant}/prod": ["consume"]})
    other = site.proxies[1]
    with Client(other.bootstrap, *FILED.client) as client:
        ops.run("suspend", target, "--reason", "unpaid")
        assert client.is_closed(PROMPTLY)
    assert "is suspended: unpaid" in eventually(lambda: refusal(other, FILED.client))
    assert "suspended" not in refusal(other, (FILED.client.login, "wrong"))
    assert is_refused(connect(site, guest), f"{FILED.tenant}.prod.x") == ("/" in target)
    assert "unpaid" in site.audit("admin_change")[-1]["reason"]
    ops.run("resume", target)
    eventually(lambda: admits(other, FILED.client))


def test_restrictions_outlast_a_restart_and_a_throttle_ends_by_itself(site, ops, tenant):
    stopped, slowed = site.new_client(tenant), site.new_client(tenant, "dev")
    ops.run("suspend", stopped.login)
    ops.run("throttle", f"{tenant}/dev", "--quota", "connections=0", "--for", "1h")
    site.proxies[1].restart()
    assert not admits(site.proxies[1], stopped)
    assert not admits(site.proxies[1], slowed)
    ops.run("throttle", f"{tenant}/dev", "--quota", "connections=0", "--for", "1s")
    for proxy in site.proxies:
        eventually(lambda proxy=proxy: admits(proxy, slowed))
    assert [one["target"] for one in ops.json("restriction", "list", "--search", tenant)] == [stopped.login]


def test_a_tenants_operator_undoes_only_its_own(site, ops):
    own, app = site.operator("admin", OURS), site.new_client(OURS)
    target, dev = {"target": f"{OURS}/prod"}, f"/namespaces/{OURS}/dev"
    own.post("/namespaces", {"id": f"{OURS}/dev", "active": False})
    own.patch(dev, {"active": True})
    ops.patch(dev, {"active": False})
    own.patch(dev, {"active": False})
    ops.post("/throttle", target | {"quota": {"connections": 5, "topics": 1}})
    own.post("/suspend", target)
    assert [one["by"] for one in own.post("/resume", target)["restrictions"]] == ["platform"] * 2
    for line, body in (
        ("POST /resume", target),
        ("POST /throttle", target | {"quota": {"connections": 6}}),
        ("POST /suspend", {"target": f"{FILED.tenant}/*"}),
        ("POST /suspend", {"target": FILED.client.login}),
        (f"PATCH {dev}", {"active": None}),
        (f"DELETE {dev}", None),
        (f"PATCH /clients/{app.login}", {"home": f"{OURS}/free"}),
        (f"PATCH /clients/{app.login}", {"quota": {"connections": "unlimited"}}),
        ("POST /clients", {"name": "b", "vertical": "free", "grants": {f"{OURS}/prod": ["produce"]}}),
        (f"PATCH /tenants/{OURS}", {"quota": None}),
        ("DELETE /defaults", None),
    ):
        own.refused(403, *line.split(), body)
    assert "quota" in own.refused(409, "POST", "/ontologies", {"namespace": f"{OURS}/prod", "name": "Meter"})
    assert [one["name"] for one in own.items("/tenants")] == [OURS]

    old = f"{OURS}/old"
    ops.post("/namespaces", {"id": old})
    ops.post("/topics", {"namespace": old, "name": "kept"})
    ops.patch(f"/tenants/{OURS}", {"quota": {"topics": 1}})
    assert "release" in own.refused(403, "DELETE", f"/namespaces/{old}", release="true")
    own.patch(f"/namespaces/{old}", {"prefix": f"{OURS}.new."})
    own.refused(403, "POST", f"/topics/{old}/kept/forget", {})
