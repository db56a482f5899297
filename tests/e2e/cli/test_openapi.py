"""The OpenAPI description is valid, and true of every route."""

import json
import re
from types import SimpleNamespace

import pytest
from openapi_spec_validator import validate

from devtools import ROOT
from jsonschema import Draft202012Validator
from tests.e2e.admin.steps import allow_reading
from tests.e2e.support.admin import ROLES, Deployment, Login, unique
from tests.e2e.support.waiting import wait_for

from .command import tenantry

DESCRIPTION = json.loads((ROOT / "control/api/openapi.json").read_text())
OPERATIONS = {
    operation["operationId"]: SimpleNamespace(method=method.upper(), path=path, spec=operation)
    for path, item in DESCRIPTION["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}


def check(value, content):
    schema = content["content"]["application/json"]["schema"]
    validator = Draft202012Validator(schema | {"components": DESCRIPTION["components"]})
    assert [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)] == []


class DescribedApi:
    """Makes requests from the description alone, and holds both sides to it."""

    def __init__(self, site, **path_parts):
        self.site, self.path_parts, self.called = site, path_parts, set()

    def __call__(self, name, body=None, /, **query):
        operation = OPERATIONS[name]
        self.called.add(name)
        responses = operation.spec["responses"]
        if "x-role" not in operation.spec:
            reply = self.site.admin.fetch(operation.path)
            assert reply.headers.get_content_type() in responses[str(reply.status)]["content"]
            return reply

        parameters = operation.spec.get("parameters", [])
        assert set(query) <= {entry.get("name") or entry["$ref"].rpartition("/")[2] for entry in parameters}
        if body is not None:
            check(body, operation.spec["requestBody"])
        request = (operation.method, operation.path.format(**self.path_parts).removeprefix("/api/v1"), body)
        rank = ROLES.index(operation.spec["x-role"])
        if rank > 0:
            refusal = self.site.operator(ROLES[rank - 1]).request(*request, **query)
            assert refusal.status == 403, name
            check(refusal.json, DESCRIPTION["components"]["responses"]["Error"])
        reply = self.site.operator(ROLES[rank]).request(*request, **query)
        assert str(reply.status) in responses, f"{name}: {reply.status} {reply.text}"
        check(reply.json, responses[str(reply.status)])
        assert reply.json.get("items") != [], f"{name} gave no item to check"
        return reply.json


def test_the_description_is_valid():
    validate(DESCRIPTION)


def test_it_has_the_servers_routes_and_no_others():
    table = re.findall(r'^ *\{"([A-Z]+)", +"([^"]+)"', (ROOT / "control/api/api.cpp").read_text(), re.MULTILINE)
    described = [op for op in OPERATIONS.values() if "x-role" in op.spec]
    assert {(op.method, re.sub(r"\{\w+}", "*", op.path).removeprefix("/api/v1/")) for op in described} == set(table)


@pytest.mark.parametrize(("command", "schema"), [("namespace", "NamespacePatch"), ("client", "ClientPatch")])
def test_each_key_is_an_option(command, schema):
    options = set(re.findall(r"--([a-z-]+)", tenantry(command, "set", "--help").stdout))
    keys = DESCRIPTION["components"]["schemas"][schema]["properties"]
    assert {key.replace("_", "-") for key in keys} <= options


@pytest.fixture(scope="module")
def site(single, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("site"), single.bootstrap, "[usage]\ninterval_seconds = 1\n") as running:
        yield running


@pytest.fixture
def api(site):
    tenant = unique("t")
    return DescribedApi(site, tenant=tenant, namespace="prod", name="orders", login=f"app-prod-{tenant}")


def use_kafka(api, user):
    """Leaves messages, a group with a member and an offset, and a refusal for the routes to show."""
    user.kcat("-P", "-t", "orders", "-p", "0", "-K", ":", "-H", "h=v", "-H", "empty", input="k:one\ntwo\n")
    user.kcat("-L", "-t", "no.such.namespace")
    with user.consumer("orders", enable_auto_commit=False) as consumer:
        consumer.subscribe(["orders"])
        wait_for(lambda: consumer.poll(0.2) is not None)
        consumer.commit(asynchronous=False)
        assert api("inspectTopic")["clusters"][0]["groups"][0]["members"]
        assert api("inspectGroup")["clusters"][0]["group"]["offsets"]
        wait_for(lambda: api.site.admin.get("/top")["total"] > 0)
        api("getTop", by="client", limit=5)
    wait_for(lambda: api.site.admin.get("/usage", by="client")["items"] != [])
    for by in ("tenant", "namespace", "client", "day"):
        api("getUsage", by=by, tenant=api.path_parts["tenant"], **{"from": "2020-01-01"})
    api("listGroups", namespace="{tenant}/prod".format(**api.path_parts))
    assert api("peekTopic", cluster="main", partition=0, from_offset=0, to_offset=9, from_time=0, limit=1)["messages"]
    assert api("peekTopic", to_time=2**42, text="two", pattern="t.o", newest="true", encoding="base64")["messages"]
    api("listRefusals")
    assert api("resetGroup", {"to": "earliest", "topic": "orders", "partition": 0, "cluster": "main"})["offsets"]
    api("deleteGroup", cluster="main", dry_run="true")


def test_every_reply_is_as_described(site, api):
    tenant, login = api.path_parts["tenant"], api.path_parts["login"]
    space = f"{tenant}/prod"
    assert api("getDescription").json == DESCRIPTION
    assert api("listSignInIssuers").json == {"issuers": []}
    for name in ("getHealth", "getReadiness", "getMetrics", "getOperator", "listClusters"):
        api(name)

    bounds = {"retention.ms": {"min": 1}, "cleanup.policy": {"allowed": ["delete"]}}
    api("createNamespace", {"id": space, "quota": {"topics": 9}, "topic_settings": bounds})
    api("changeNamespace", {"quota": {"topics": None}, "adopt": {"groups": [f"{tenant}*"]}})
    api("createClient", {"name": "app", "vertical": "prod", "tenant": tenant, "grants": {space: ["consume"]}})
    api("changeClient", {"aliases": [tenant], "home": None, "admin": True, "groups": ["*"]})
    token = api("issueToken", {"expires": "2100-01-01", "label": "ci"})
    api.path_parts["id"] = token["id"]
    grant = {"login": login, "target": f"{tenant}/*", "actions": ["produce"]}
    api("addGrant", grant)
    api("setGrant", grant)
    api("setListing", {"namespaces": [space], "granted": False})
    api("createTopic", {"namespace": space, "name": "orders", "partitions": 1, "settings": {"retention.ms": "999999"}})
    api("growTopic", {"partitions": 2})
    api("changeTopicSettings", {"settings": {"segment.bytes": "16 MiB"}, "reset": ["retention.ms"]})
    api("createOntology", {"namespace": space, "name": "orders", "notification": False})
    use_kafka(api, site.user(Login(login, token["token"])))

    api("changeDefaults", {"tenant_quota": {"clients": 9999}, "topic_settings": {"segment.bytes": "unlimited"}})
    api("changeTenant", {"quota": {"fetch_bytes_per_second": "1 GB", "clients": "unlimited"}, "share": True})
    api("throttle", {"target": space, "quota": {"connections": 99}, "for": "1h"})
    assert "rights" in api("explain", login=login, name="orders")
    assert "error" in api("explain", login=login, name="")
    for name in ("getNamespace", "getTraffic", "getTopic", "getClient", "getListing", "exportPolicy"):
        api(name)
    for name in ("listNamespaces", "listTopics", "listAccess", "listClients", "listTokens", "listOntologies"):
        api(name, limit=1)
    assert space in api("listNamespaceIds")["ids"]
    api("listGrants", login=login, q=tenant)
    for name in ("getTopicSettings", "getConnectionSettings", "listDrift"):
        api(name)
    assert api("getRights", target=f"{space}/orders")["sources"]
    proposed = site.proxy.config.read_text() + f'[namespace."{space}"]\nactive = false\n'
    assert api("planPolicy", {"files": [{"name": "policy.toml", "toml": proposed}]})["disconnected"]

    allow_reading(site.proxy, (login, token["token"]), "svc")
    api("listAcls", namespace=space, q="svc")
    api("revokeAcls", namespace=space, principal="User:svc")

    api("suspend", {"target": space, "reason": "unpaid"})
    for name in ("getDefaults", "getTenant", "listTenants", "listRestrictions", "listQuotas", "resetDefaults"):
        api(name)
    api("resume", {"target": space})

    api("removeGrant", login=login, target=grant["target"])
    for name in (
        "forgetTopic",
        "rescan",
        "deleteTopic",
        "deleteOntology",
        "resetListing",
        "revokeToken",
        "deleteClient",
    ):
        api(name)
    assert api("deleteTenant", purge="true", dry_run="true")["namespaces"]
    api("deleteNamespace", release="true")
    # identity/, schemas/ and clusters/ hold these to the description, since they need more than one cluster has.
    elsewhere = {"startSignIn", "finishSignIn", "listTopicSchemas", "listFailovers", "pinFailover", "unpinFailover"}
    assert set(OPERATIONS) - api.called == elsewhere
