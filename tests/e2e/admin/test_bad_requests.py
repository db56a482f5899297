"""A bad request changes nothing, and is told why in one line. Lists come in pages."""

import socket

import pytest

from tests.e2e.support.admin import unique

from .steps import FILED, partitions, snapshot

T = unique("t")
SPACE, LOGIN, TOPIC = f"{T}/prod", f"app-prod-{T}", f"/topics/{T}/prod/orders"
NEW, NEW_CLIENT = {"id": f"{T}/new"}, {"name": "new", "vertical": "prod", "tenant": T}
NEW_TOPIC, GRANT = {"namespace": SPACE, "name": "new"}, {"login": LOGIN, "target": SPACE, "actions": ["consume"]}
ONTOLOGY = {"namespace": SPACE, "name": "New"}
FILED_SPACE, FILED_LOGIN = f"{FILED.tenant}/prod", FILED.client.login

# The status, the request, the body, and a word that the message must hold.
BAD_REQUESTS = [
    (400, "POST /namespaces", b"{", "JSON"),
    (400, "POST /namespaces", b"[]", "object"),
    (400, "POST /namespaces", b'{"id": "a/\xff"}', "JSON"),
    (400, "POST /namespaces", b'{"id": "a/b", "adopt": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", ""),
    (400, "POST /namespaces", {}, "id"),
    (400, "POST /namespaces", {"id": 7}, "id"),
    (400, "POST /namespaces", {"id": "no-slash"}, "no-slash"),
    (400, "POST /namespaces", {"id": "a/b/c"}, "a/b/c"),
    (400, "POST /namespaces", {"id": "a.b/c"}, "a.b"),
    (400, "POST /namespaces", {"id": "a/" + "b" * 65}, "64"),
    (400, "POST /namespaces", {"id": "a/b\nforged line"}, "forged"),
    (400, "POST /namespaces", NEW | {"prefx": "x."}, "prefx"),
    (400, "POST /namespaces", NEW | {"prefix": 1}, "prefix"),
    (400, "POST /namespaces", NEW | {"prefix": "a b"}, "prefix"),
    (400, "POST /namespaces", NEW | {"prefix": "_tenantry"}, "_tenantry"),
    (400, "POST /namespaces", NEW | {"app_id": "a.b"}, "app_id"),
    (400, "POST /namespaces", NEW | {"everyone": ["fly"]}, "fly"),
    (400, "POST /namespaces", NEW | {"clusters": ["moon"]}, "moon"),
    (400, "POST /namespaces", NEW | {"clusters": []}, "clusters"),
    (400, "POST /namespaces", NEW | {"quota": {"topics": -1}}, "topics"),
    (400, "POST /namespaces", NEW | {"quota": {"topics": 1 << 63}}, "topics"),
    (400, "POST /namespaces", NEW | {"quota": {"topics": 1.5}}, "topics"),
    (400, "POST /namespaces", NEW | {"adopt": {"topics": ["__consumer_offsets"]}}, "__consumer_offsets"),
    (400, "POST /namespaces", NEW | {"ontology": {"X": {"schema": "policy.toml"}}}, "ontology"),
    (400, "POST /namespaces", NEW | {"pins": {"x": "x"}}, "pins"),
    (400, "POST /namespaces", NEW | {"prefix": f"{T}_prod_"}, SPACE),
    (409, "POST /namespaces", {"id": f"{T}/eu"}, f"{T}/eu"),
    (409, "POST /namespaces", {"id": FILED_SPACE}, FILED_SPACE),
    (400, f"PATCH /namespaces/{T}/eu", {"active": "no"}, "active"),
    (400, f"PATCH /namespaces/{T}/eu", {"active": False, "colour": "red"}, "colour"),
    (400, f"PATCH /namespaces/{T}/eu", {"colour": None}, "colour"),
    (404, f"PATCH /namespaces/{T}/absent", {"active": False}, "absent"),
    (409, f"PATCH /namespaces/{FILED_SPACE}", {"active": False}, "policy.toml"),
    (409, f"DELETE /namespaces/{FILED_SPACE}?release=true", None, "policy.toml"),
    (409, f"DELETE /namespaces/{SPACE}?release=true", None, LOGIN),
    (400, f"DELETE /namespaces/{T}/eu?release=perhaps", None, "release"),
    (400, f"DELETE /namespaces/{T}/eu?force=true", None, "force"),
    (404, f"DELETE /namespaces/{T}/absent", None, "absent"),
    (400, "POST /topics", NEW_TOPIC | {"name": ""}, "name"),
    (400, "POST /topics", NEW_TOPIC | {"name": "a b"}, "a b"),
    (400, "POST /topics", NEW_TOPIC | {"name": "x" * 249}, "249"),
    (400, "POST /topics", NEW_TOPIC | {"partitions": 0}, "partitions"),
    (400, "POST /topics", NEW_TOPIC | {"partitions": "2"}, "partitions"),
    (400, "POST /topics", NEW_TOPIC | {"partitions": (1 << 32) + 1}, "partitions"),
    (400, "POST /topics", NEW_TOPIC | {"replication_factor": 9}, "replication"),
    (400, "POST /topics", NEW_TOPIC | {"replication_factor": (1 << 16) + 1}, "replication"),
    (400, "POST /topics", NEW_TOPIC | {"settings": {"no.such.setting": "1"}}, "no.such.setting"),
    (400, "POST /topics", NEW_TOPIC | {"settings": {"retention.ms": "soon"}}, "retention.ms"),
    (404, "POST /topics", NEW_TOPIC | {"namespace": f"{T}/absent"}, "absent"),
    (409, "POST /topics", NEW_TOPIC | {"name": "orders"}, "orders"),
    (400, f"PATCH {TOPIC}", {"partitions": 1}, "partitions"),
    (400, f"PATCH {TOPIC}", {}, "partitions"),
    (400, f"PATCH {TOPIC}", {"partitions": 3, "namespace": f"{T}/eu"}, "namespace"),
    (404, f"PATCH {TOPIC}-absent", {"partitions": 3}, "absent"),
    (404, f"DELETE {TOPIC}-absent", None, "absent"),
    (404, f"POST {TOPIC}-absent/forget", {}, "absent"),
    (400, "POST /rescan", {"deep": True}, "deep"),
    (400, "POST /clients", {"vertical": "prod"}, "name"),
    (400, "POST /clients", NEW_CLIENT | {"name": "a b"}, "a b"),
    (400, "POST /clients", NEW_CLIENT | {"rights": ["fly"]}, "fly"),
    (400, "POST /clients", NEW_CLIENT | {"names": "short"}, "names"),
    (400, "POST /clients", NEW_CLIENT | {"home": "nowhere"}, "nowhere"),
    (400, "POST /clients", NEW_CLIENT | {"tokens": [{"file": "policy.toml"}]}, "tokens"),
    (400, "POST /clients", NEW_CLIENT | {"grants": {SPACE: ["fly"]}}, "fly"),
    (400, "POST /clients", NEW_CLIENT | {"grants": {f"{T}/absent": ["consume"]}}, "absent"),
    (400, "POST /clients", NEW_CLIENT | {"aliases": [FILED_LOGIN]}, FILED_LOGIN),
    (409, "POST /clients", NEW_CLIENT | {"name": "app"}, LOGIN),
    (409, "POST /clients", {"name": "app", "vertical": "prod", "tenant": FILED.tenant}, FILED_LOGIN),
    (400, f"PATCH /clients/{LOGIN}", {"tenant": "other"}, "tenant"),
    (409, f"PATCH /clients/{FILED_LOGIN}", {"rights": []}, "policy.toml"),
    (409, f"DELETE /clients/{FILED_LOGIN}", None, "policy.toml"),
    (404, "DELETE /clients/nobody", None, "nobody"),
    (404, "POST /clients/nobody/tokens", {}, "nobody"),
    (400, f"POST /clients/{LOGIN}/tokens", {"expires": "soon"}, "expires"),
    (400, f"POST /clients/{LOGIN}/tokens", {"expires": "2001-01-01"}, "expires"),
    (400, f"POST /clients/{LOGIN}/tokens", {"verifier": "mine"}, "verifier"),
    (404, f"DELETE /clients/{LOGIN}/tokens/absent", None, "token list"),
    (409, f"DELETE /clients/{FILED_LOGIN}/tokens/file-1", None, "policy.toml"),
    (400, "POST /grants", GRANT | {"actions": []}, "action"),
    (400, "POST /grants", GRANT | {"actions": ["fly"]}, "fly"),
    (400, "POST /grants", GRANT | {"actions": "consume"}, "actions"),
    (400, "POST /grants", GRANT | {"target": "*/*"}, "*/*"),
    (400, "POST /grants", GRANT | {"target": f"{T}/absent"}, "absent"),
    (404, "POST /grants", GRANT | {"login": "nobody"}, "nobody"),
    (400, f"DELETE /grants?login={LOGIN}", None, "target"),
    (404, f"DELETE /grants?login={LOGIN}&target={T}%2Feu", None, f"{T}/eu"),
    (400, "PUT /listing", {"namespaces": SPACE}, "namespaces"),
    (400, "PUT /listing", {"namespaces": [SPACE, f"{T}/absent"]}, "absent"),
    (400, "POST /ontologies", ONTOLOGY | {"name": "a b"}, "a b"),
    (400, "POST /ontologies", ONTOLOGY | {"schema_json": "{"}, "schema"),
    (400, "POST /ontologies", ONTOLOGY | {"schema": "policy.toml"}, "schema"),
    (404, "POST /ontologies", ONTOLOGY | {"namespace": f"{T}/absent"}, "absent"),
    (404, f"DELETE /ontologies/{SPACE}/Absent", None, "Absent"),
    (400, "GET /topics?limit=0", None, "limit"),
    (400, "GET /topics?limit=1001", None, "limit"),
    (400, "GET /topics?limit=ten", None, "limit"),
    (400, "GET /topics?colour=red", None, "colour"),
    (400, "GET /topics?q=%zz", None, ""),
    (404, "GET /clients/%ff%0aforged", None, "forged"),
    (400, f"GET /explain?login={LOGIN}", None, "name"),
    (404, "GET /nothing", None, "nothing"),
    (405, "PUT /topics", {}, ""),
]


@pytest.fixture(scope="module")
def furnished(site):
    site.new_client(T)
    site.admin.post("/namespaces", {"id": f"{T}/eu"})
    site.admin.post("/topics", {"namespace": SPACE, "name": "orders", "partitions": 2})


@pytest.mark.parametrize(
    ("status", "line", "body", "cause"),
    BAD_REQUESTS,
    ids=[
        f"{index}-{line.split()[0]}-{line.split('/')[1].split('?')[0]}"
        for index, (_, line, _, _) in enumerate(BAD_REQUESTS)
    ],
)
def test_a_bad_request_is_explained_and_changes_nothing(site, furnished, direct, status, line, body, cause):
    before = snapshot(site.admin)
    reply = site.admin.request(*line.split(), body)
    assert reply.status == status, reply.text
    (message,) = reply.json["error"].splitlines()
    assert cause.lower() in message.lower()
    assert snapshot(site.admin) == before
    assert (partitions(direct, f"{T}.prod.orders"), partitions(direct, f"{T}.prod.new")) == (2, 0)
    assert "\nforged" not in site.proxy.log()


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"POST /api/v1/namespaces HTTP/1.1\r\nHost: x\r\nAUTH\r\nContent-Length: 1048577\r\n\r\n", 413),
        (b"GET /api/v1/whoami HTTP/1.1\r\nHost: x\r\nContent-Length: many\r\n\r\n", 400),
        (b"not HTTP\r\n\r\n", 400),
    ],
)
def test_what_is_too_large_or_not_http_is_refused(site, sent, status):
    with socket.create_connection(("127.0.0.1", site.proxy.admin_port), 30) as connection:
        connection.sendall(sent.replace(b"AUTH", f"Authorization: Bearer {site.admin.token}".encode()))
        assert connection.makefile("rb").readline().split()[1] == str(status).encode()
    assert site.admin.get("/whoami")["role"] == "admin"


def test_pages_give_each_item_once_while_the_list_changes(ops, tenant):
    for name in "bcdef":
        ops.post("/namespaces", {"id": f"{tenant}/{name}"})
    first = ops.get("/namespaces", q=tenant.upper(), limit=2)
    assert ([space["id"] for space in first["items"]], first["total"]) == ([f"{tenant}/b", f"{tenant}/c"], 5)

    ops.delete(f"/namespaces/{tenant}/b")
    ops.delete(f"/namespaces/{tenant}/c")
    rest = ops.get("/namespaces", q=tenant, limit=3, after=first["next"])
    assert [space["id"] for space in rest["items"]] == [f"{tenant}/{name}" for name in "def"]
    assert rest["next"] is None


@pytest.mark.parametrize("path", ["/namespaces", "/topics", "/clients", "/grants", "/groups"])
def test_small_pages_add_up_to_the_list(site, direct, tenant, path):
    topics = direct.create_all(f"{tenant}.a.x", f"{tenant}.b.x")
    for vertical in "ab":
        site.admin.post("/clients", {"name": "app", "vertical": vertical, "tenant": tenant})
        direct.commit(f"{tenant}.{vertical}.readers", *topics)
    for vertical in "ab":
        site.admin.post(
            "/grants", {"login": f"app-a-{tenant}", "target": f"{tenant}/{vertical}", "actions": ["consume"]}
        )
    site.admin.post("/rescan")
    whole = site.admin.get(path, q=tenant)["items"]
    assert len(whole) == 2
    assert site.admin.items(path, q=tenant, limit=1) == whole
