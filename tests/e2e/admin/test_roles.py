"""Every route against every role, and what each leaves in the audit log."""

import json
import re

import pytest

from tests.e2e.support.admin import ROLES, Deployment, Operator, unique
from tests.e2e.wire.session import eventually

from .steps import FILED, allow_reading, snapshot

VIEWER, TOPIC_ADMIN, NAMESPACE_ADMIN, ADMIN = ROLES
TENANTS = {role: unique("t") for role in ROLES}
UNTIED_ONLY = re.compile("(PUT|DELETE) /listing|(PATCH|DELETE) /(defaults|tenants/.*)|GET /policy|POST /policy/plan")
# They need a schema registry or two clusters, so schemas/test_operators.py and clusters/test_failover.py have them.
NOT_TOURED = {("GET", "/topics/t/prod/orders/schemas"), ("PUT", "/failover"), ("DELETE", "/failover")}
SMALLEST = '[cluster.main]\nbootstrap = ["kafka:9092"]\n[[listener]]\nbind = "127.0.0.1:9092"\n'


@pytest.fixture(scope="module")
def site(tmp_path_factory, single):
    policy = FILED.toml + "[usage]\n"
    with Deployment(tmp_path_factory.mktemp("site"), single.bootstrap, policy, tenants=TENANTS.values()) as site:
        yield site


def tour(tenant):
    """Each route once, in an order in which all succeed: the least role, method, path, body and query."""
    space, login = f"{tenant}/prod", f"app-prod-{tenant}"
    topic, grant = f"/topics/{space}/orders", {"login": login, "target": f"{tenant}/eu"}
    return [
        (VIEWER, "GET", "/whoami", None, {}),
        (VIEWER, "GET", "/clusters", None, {}),
        (VIEWER, "GET", "/failover", None, {}),
        (NAMESPACE_ADMIN, "POST", "/namespaces", {"id": space}, {}),
        (NAMESPACE_ADMIN, "POST", "/namespaces", {"id": f"{tenant}/eu"}, {}),
        (NAMESPACE_ADMIN, "PATCH", f"/namespaces/{space}", {"dotted_names": "local"}, {}),
        (VIEWER, "GET", "/namespaces", None, {}),
        (VIEWER, "GET", "/namespace-ids", None, {}),
        (VIEWER, "GET", f"/namespaces/{space}", None, {}),
        (VIEWER, "GET", f"/namespaces/{space}/traffic", None, {}),
        (ADMIN, "POST", "/clients", {"name": "app", "vertical": "prod", "tenant": tenant}, {}),
        (ADMIN, "PATCH", f"/clients/{login}", {"rights": ["consume"], "admin": True}, {}),
        (VIEWER, "GET", "/clients", None, {}),
        (VIEWER, "GET", f"/clients/{login}", None, {}),
        (VIEWER, "GET", f"/clients/{login}/config", None, {}),
        (VIEWER, "GET", f"/clients/{login}/rights", None, {"target": space}),
        (ADMIN, "POST", f"/clients/{login}/tokens", {}, {}),
        (VIEWER, "GET", f"/clients/{login}/tokens", None, {}),
        (VIEWER, "GET", "/acls", None, {}),
        (ADMIN, "DELETE", "/acls", None, {"namespace": space, "principal": "User:svc"}),
        (ADMIN, "DELETE", f"/clients/{login}/tokens/ID", None, {}),
        (ADMIN, "POST", "/grants", grant | {"actions": ["consume"]}, {}),
        (ADMIN, "PUT", "/grants", grant | {"actions": ["produce"]}, {}),
        (VIEWER, "GET", "/grants", None, {}),
        (ADMIN, "DELETE", "/grants", None, grant),
        (ADMIN, "PUT", "/listing", {"namespaces": [space]}, {}),
        (VIEWER, "GET", "/listing", None, {}),
        (ADMIN, "DELETE", "/listing", None, {}),
        (ADMIN, "PATCH", "/defaults", {"tenant_quota": {"clients": 999}}, {}),
        (VIEWER, "GET", "/defaults", None, {}),
        (ADMIN, "DELETE", "/defaults", None, {}),
        (NAMESPACE_ADMIN, "PATCH", f"/tenants/{tenant}", {"quota": {"connections": 999}}, {}),
        (VIEWER, "GET", "/tenants", None, {}),
        (VIEWER, "GET", f"/tenants/{tenant}", None, {}),
        (NAMESPACE_ADMIN, "POST", "/suspend", {"target": space}, {}),
        (NAMESPACE_ADMIN, "POST", "/throttle", {"target": space, "quota": {"connections": 9}}, {}),
        (VIEWER, "GET", "/top", None, {}),
        (VIEWER, "GET", "/usage", None, {}),
        (VIEWER, "GET", "/quotas", None, {}),
        (VIEWER, "GET", "/restrictions", None, {}),
        (NAMESPACE_ADMIN, "POST", "/resume", {"target": space}, {}),
        (TOPIC_ADMIN, "POST", "/topics", {"namespace": space, "name": "orders"}, {}),
        (TOPIC_ADMIN, "PATCH", topic, {"partitions": 2}, {}),
        (VIEWER, "GET", "/topics", None, {}),
        (VIEWER, "GET", topic, None, {}),
        (TOPIC_ADMIN, "PATCH", f"{topic}/settings", {"settings": {"retention.ms": "86400000"}}, {}),
        (VIEWER, "GET", f"{topic}/settings", None, {}),
        (VIEWER, "GET", f"{topic}/inspect", None, {}),
        (VIEWER, "GET", f"{topic}/access", None, {}),
        (NAMESPACE_ADMIN, "GET", f"{topic}/messages", None, {}),
        (VIEWER, "GET", "/groups", None, {}),
        (VIEWER, "GET", f"/groups/{space}/readers", None, {}),
        (TOPIC_ADMIN, "POST", f"/groups/{space}/readers/reset", {"to": "earliest", "topic": "orders"}, {}),
        (TOPIC_ADMIN, "DELETE", f"/groups/{space}/readers", None, {}),
        (VIEWER, "GET", "/explain", None, {"login": login, "name": "orders"}),
        (VIEWER, "GET", "/refusals", None, {}),
        (TOPIC_ADMIN, "POST", f"{topic}/forget", {}, {}),
        (TOPIC_ADMIN, "POST", "/rescan", {}, {}),
        (TOPIC_ADMIN, "DELETE", topic, None, {}),
        (NAMESPACE_ADMIN, "POST", "/ontologies", {"namespace": space, "name": "Meter", "notification": False}, {}),
        (VIEWER, "GET", "/ontologies", None, {}),
        (NAMESPACE_ADMIN, "DELETE", f"/ontologies/{space}/Meter", None, {}),
        (ADMIN, "GET", "/policy", None, {}),
        (
            VIEWER,
            "POST",
            "/policy/plan",
            {"files": [{"name": "policy.toml", "toml": SMALLEST + '[[client]]\nname = "x"'}]},
            {},
        ),
        (VIEWER, "GET", "/policy/drift", None, {}),
        (ADMIN, "DELETE", f"/clients/{login}", None, {}),
        (NAMESPACE_ADMIN, "DELETE", f"/namespaces/{tenant}/eu", None, {}),
        (ADMIN, "DELETE", f"/tenants/{tenant}", None, {}),
    ]


def assert_audited(site, event, operator, method, path, seen):
    def lines():
        return [line for line in site.audit()[seen:] if line["event"] == event]

    (line,) = eventually(lines)
    assert line["login"] == operator
    # What stands for a token's id may be a token, so it is left out.
    assert line["api"].startswith(f"{method} /api/v1" + re.sub("(?<=/tokens)/.*", "", path))
    assert line["address"].startswith("127.0.0.1")


@pytest.mark.parametrize("tied", [False, True], ids=["of-all", "of-one-tenant"])
@pytest.mark.parametrize("role", ROLES)
def test_a_role_can_do_its_part_and_no_more(site, direct, role, tied):
    tenant = TENANTS[role] if tied else unique("t")
    operator, name = (site.operator(role, tenant), f"{role}-{tenant}") if tied else (site.operator(role), role)
    direct.commit(f"{tenant}.prod.readers", direct.create(unique("elsewhere")))
    issued = {"id": "ID"}

    for least, method, path, body, query in tour(tenant):
        path = re.sub("/ID$", f"/{issued['id']}", path)
        actor, actor_name = operator, name
        if ROLES.index(role) < ROLES.index(least) or (tied and UNTIED_ONLY.fullmatch(f"{method} {path}")):
            before, seen = site.admin.get("/policy"), len(site.audit())
            operator.refused(403, method, path, body, **query)
            assert site.admin.get("/policy") == before
            if method != "GET":
                assert_audited(site, "admin_refusal", name, method, path, seen)
            actor, actor_name = site.admin, ADMIN

        seen = len(site.audit())
        reply = actor.call(method, path, body, **query)
        if path.endswith(("/messages", "/plan")):
            assert_audited(site, "admin_read", actor_name, method, path, seen)
        elif method != "GET":
            assert_audited(site, "admin_change", actor_name, method, path, seen)
        if "token" in reply:
            issued = reply
            allow_reading(site.proxy, (f"app-prod-{tenant}", issued["token"]), "svc")

    written = json.dumps(site.audit()) + site.proxy.log()
    assert not [token for token in (issued["token"], *site.tokens.values()) if token in written]


def test_the_tour_is_the_described_api(site):
    described = site.admin.fetch("/api/v1/openapi.json").json["paths"]
    routes = {
        (method.upper(), re.sub(r"\{\w+\}", "[^/]+", path.removeprefix("/api/v1")))
        for path, methods in described.items()
        for method, operation in methods.items()
        if method != "parameters" and operation.get("security") != []
    }
    toured = {(method, path) for _, method, path, _, _ in tour("t")} | NOT_TOURED
    matches = {(route, step) for route in routes for step in toured if re.fullmatch(" ".join(route), " ".join(step))}
    assert {route for route, _ in matches} == routes
    assert {step for _, step in matches} == toured


def test_no_route_works_without_a_token(site, tenant):
    before = snapshot(site.admin)
    for _, method, path, body, _ in tour(tenant):
        reply = site.admin.fetch(f"/api/v1{path}", method, None if body is None else json.dumps(body))
        assert reply.status == 401, (method, path)
    assert snapshot(site.admin) == before


def test_only_an_operators_token_will_do(deploy):
    site = deploy(FILED.toml + "[limits]\nfailed_logins_per_minute = 10\n")
    for token in (FILED.client.token, site.admin.token[:-1], site.admin.token + "0", "admin"):
        assert token not in Operator(site.proxy.admin_port, token).refused(401, "GET", "/whoami")
    assert site.admin.fetch("/api/v1/whoami", headers={"Authorization": f"Basic {site.admin.token}"}).status == 401
    assert site.admin.fetch(f"/api/v1/whoami?token={site.admin.token}").status == 401
    eventually(lambda: len(site.audit("admin_login_failed")) == 4)
    assert site.admin.token[:-1] not in json.dumps(site.audit()) + site.proxy.log()

    guesser = Operator(site.proxy.admin_port, "a-wrong-token")
    assert 429 in (guesser.request("GET", "/whoami").status for _ in range(20))


def test_the_cli_exits_with_1_when_the_role_is_too_low(site, tenant):
    result = site.operator(TOPIC_ADMIN).run("namespace", "create", f"{tenant}/prod", status=1)
    assert result.stdout == ""
    assert NAMESPACE_ADMIN in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_token_given_in_place_of_its_id_is_not_logged(deploy, tenant):
    site = deploy()
    client = site.new_client(tenant)
    assert client.token not in site.admin.run("token", "revoke", *client, status=1).stderr
    assert client.token not in json.dumps(eventually(lambda: site.audit("admin_refusal"))) + site.proxy.log()
