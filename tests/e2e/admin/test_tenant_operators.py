"""A tenant's operator sees and changes that tenant alone."""

import json

import pytest

from tests.e2e.support.admin import Deployment, unique
from tests.e2e.wire.members import ConsumerMember
from tests.e2e.wire.session import Session, eventually

from .steps import FILED, Filed, admits, is_refused, owners, snapshot

OURS, THEIRS, ABSENT, STRAY, LODGER = map(unique, ("ours", "theirs", "absent", "stray", "lodger"))
OUR_APP, THEIR_APP = f"app-prod-{OURS}", f"app-prod-{THEIRS}"
# Ours by name, but an admin of all tenants has housed it elsewhere.
EXPAT = f"expat-prod-{OURS}"
# Ours, but an admin of all tenants has let it read another's topics.
TRUSTED = f"trusted-prod-{OURS}"


@pytest.fixture(scope="module")
def site(tmp_path_factory, single, cluster, direct):
    clusters = {"near": single.bootstrap, "far": cluster.bootstrap}
    policy = '[defaults]\nclusters = ["near"]\n' + FILED.toml
    with Deployment(tmp_path_factory.mktemp("site"), clusters, policy, tenants=[OURS]) as site:
        site.apps = {tenant: site.new_client(tenant) for tenant in (OURS, THEIRS)}
        for tenant in (OURS, THEIRS):
            site.admin.post("/topics", {"namespace": f"{tenant}/prod", "name": "orders"})
            site.admin.post("/namespaces", {"id": f"{tenant}/eu"})
            site.admin.post("/ontologies", {"namespace": f"{tenant}/eu", "name": "Meter", "notification": False})
            site.admin.post(
                "/grants", {"login": f"app-prod-{tenant}", "target": f"{tenant}/eu", "actions": ["consume"]}
            )
            direct.await_topic(f"{tenant}.prod.orders")
            direct.commit(f"{tenant}.prod.readers", direct.create(unique("elsewhere")))
        site.admin.put("/listing", {"namespaces": [f"{OURS}/eu", f"{THEIRS}/eu"]})
        site.admin.post("/namespaces", {"id": f"{LODGER}/prod", "prefix": f"{OURS}.lodger."})
        direct.create_all(f"{STRAY}.ledger", f"{OURS}.old.ledger")
        yield site


@pytest.fixture
def tied(site):
    return site.operator("admin", OURS)


@pytest.mark.parametrize(
    "path", ["/namespaces", "/namespace-ids", "/topics", "/clients", "/grants", "/ontologies", "/groups", "/listing"]
)
def test_lists_hold_its_own_tenant_only(site, tied, path):
    assert THEIRS in site.admin.request("GET", path).text
    reply = tied.request("GET", path)
    assert OURS in reply.text
    assert THEIRS not in reply.text
    assert FILED.tenant not in reply.text
    if "items" in reply.json:
        assert reply.json["total"] == len(reply.json["items"])
        assert tied.get(path, q=THEIRS)["total"] == 0


def test_it_sees_only_its_own_refusals(site, tied, connect):
    for tenant, app in site.apps.items():
        assert is_refused(connect(site, app), f"{ABSENT}.of-{tenant}.x")
        assert not admits(site.proxy, (app.login, "a-wrong-token"))
    eventually(lambda: site.admin.request("GET", "/refusals").text, lambda text: f"of-{THEIRS}" in text)
    text = tied.request("GET", "/refusals").text
    assert f"of-{OURS}" in text
    assert THEIRS not in text


def requests_about(tenant):
    space, login = f"{tenant}/prod", f"app-prod-{tenant}"
    topic = f"/topics/{space}/orders"
    views = [f"/namespaces/{space}", f"/namespaces/{space}/traffic", f"/groups/{space}/readers", f"/clients/{login}"]
    views += [topic, f"{topic}/inspect", f"{topic}/access", f"{topic}/messages", f"/clients/{login}/tokens"]
    yield from (("GET", path, None, {}) for path in views)
    yield "GET", "/topics", None, {"namespace": space}
    yield "GET", "/groups", None, {"namespace": space}
    yield "GET", "/grants", None, {"login": login}
    yield "GET", "/explain", None, {"login": login, "name": "orders"}
    yield "POST", "/namespaces", {"id": f"{tenant}/eu"}, {}
    yield "POST", "/namespaces", {"id": f"{OURS}/new", "prefix": f"{tenant}.prod."}, {}
    yield "PATCH", f"/clients/{OUR_APP}", {"aliases": [login]}, {}
    yield "PATCH", f"/namespaces/{tenant}/eu", {"active": False}, {}
    yield "DELETE", f"/namespaces/{tenant}/eu", None, {"release": "true"}
    yield "POST", "/topics", {"namespace": space, "name": "orders"}, {}
    yield "PATCH", topic, {"partitions": 5}, {}
    yield "DELETE", topic, None, {}
    yield "POST", f"{topic}/forget", {}, {}
    yield "POST", "/clients", {"name": "app", "vertical": "prod", "tenant": tenant}, {}
    yield "POST", "/clients", {"name": "spy", "vertical": "prod", "tenant": tenant, "home": f"{OURS}/prod"}, {}
    yield "POST", "/clients", {"name": "spy", "vertical": "prod", "tenant": OURS, "home": space}, {}
    yield "POST", "/clients", {"name": "spy", "vertical": "prod", "tenant": OURS, "grants": {space: ["consume"]}}, {}
    yield "PATCH", f"/clients/{OUR_APP}", {"home": space}, {}
    yield "PATCH", f"/clients/{login}", {"home": f"{OURS}/prod"}, {}
    yield "DELETE", f"/clients/{login}", None, {}
    yield "POST", f"/clients/{login}/tokens", {}, {}
    yield "DELETE", f"/clients/{login}/tokens/1", None, {}
    for method in ("POST", "PUT"):
        for target in (space, f"{tenant}/*", f"{space}/orders", f"{space}/o*"):
            yield method, "/grants", {"login": OUR_APP, "target": target, "actions": ["consume"]}, {}
        yield method, "/grants", {"login": login, "target": f"{tenant}/eu", "actions": ["manage"]}, {}
    yield "DELETE", "/grants", None, {"login": login, "target": f"{tenant}/eu"}
    yield "POST", "/ontologies", {"namespace": f"{tenant}/eu", "name": "Meter"}, {}
    yield "DELETE", f"/ontologies/{tenant}/eu/Meter", None, {}


def test_naming_another_tenant_is_refused_alike_whether_or_not_it_exists(site, tied):
    before = snapshot(site.admin)

    def answers(tenant):
        return [
            tied.refused(403, method, path, body, **query).replace(tenant, "TENANT")
            for method, path, body, query in requests_about(tenant)
        ]

    assert answers(THEIRS) == answers(ABSENT)
    assert answers(OURS + "x") == answers(ABSENT)
    assert snapshot(site.admin) == before


GRASPS = {
    "the empty prefix": {"prefix": ""},
    "a prefix inside another's": {"prefix": f"{THEIRS}.prod.or"},
    "a prefix beside another's": {"prefix": f"{THEIRS}.future."},
    "a prefix over nobody's topics": {"prefix": f"{STRAY}."},
    "a prefix that longer tenants' names share": {"prefix": OURS},
    "a prefix that Kafka reads alike": {"prefix": f"{OURS}_x."},
    "a prefix inside one that was lent to another": {"prefix": f"{OURS}.lodger.x."},
    "a prefix inside that one, as Kafka reads it": {"prefix": f"{OURS}.lodger_x."},
    "a prefix over nobody's topics beyond its default": {"prefix": f"{OURS}.old."},
    "adopted topics": {"adopt": {"topics": [f"{STRAY}.ledger"]}},
    "adopted groups": {"adopt": {"groups": [f"{THEIRS}.prod.read*"]}},
    "adopted transactional ids": {"adopt": {"transactional_ids": ["*"]}},
    "rights for everyone": {"everyone": ["consume"]},
    "a quota": {"quota": {"topics": 1_000_000}},
    "topic settings": {"topic_settings": {"retention.ms": {"min": 1}}},
    "a cluster that it was not given": {"clusters": ["near", "far"]},
}


@pytest.mark.parametrize("keys", GRASPS.values(), ids=GRASPS)
def test_a_namespace_gains_it_nothing(site, tied, keys):
    before = snapshot(site.admin)
    for method, path, body in (
        ("POST", "/namespaces", {"id": f"{OURS}/new"} | keys),
        ("PATCH", f"/namespaces/{OURS}/eu", keys),
    ):
        message = tied.refused(403, method, path, body)
        for hidden in {THEIRS, LODGER} - {name for name in (THEIRS,) if name in json.dumps(keys)}:
            assert hidden not in message
    assert snapshot(site.admin) == before


@pytest.mark.parametrize(("more", "status"), [({}, 403), ({"active": "no"}, 400)])
def test_a_key_that_it_may_not_set_tells_nothing_of_who_has_its_value(site, tied, more, status):
    taken, free, holder = unique("taken"), unique("free"), f"{THEIRS}/{unique('n')}"
    site.admin.post("/namespaces", {"id": holder, "adopt": {"topics": [taken], "groups": [f"{taken}*"]}})

    def answers(name):
        return [
            tied.refused(status, method, path, body | {"adopt": adopt} | more)
            for adopt in ({"topics": [name]}, {"groups": [f"{name}*"]})
            for method, path, body in (
                ("POST", "/namespaces", {"id": f"{OURS}/new"}),
                ("PATCH", f"/namespaces/{OURS}/eu", {}),
            )
        ]

    assert answers(taken) == answers(free)


def test_every_clash_with_another_tenant_gets_one_answer(site, tied):
    other = site.admin.post("/clients", {"name": "zz", "vertical": "prod", "tenant": THEIRS})["login"]
    clash = {"id": f"{OURS}/lodger"}
    site.admin.patch(f"/clients/{other}", {"aliases": [f"aa-prod-{OURS}"]})
    answers = {
        tied.refused(403, "POST", "/clients", {"name": "aa", "vertical": "prod"}),
        tied.refused(403, "POST", "/namespaces", clash),
        tied.refused(403, "POST", "/clients", {"name": "app", "vertical": "lodger"}),
    }
    assert len(answers) == 1
    assert THEIRS not in answers.pop()
    assert LODGER in site.admin.refused(400, "POST", "/namespaces", clash)


def test_it_may_choose_a_prefix_within_its_own_name(tied):
    tied.run("namespace", "create", f"{OURS}/apps", "--prefix", f"{OURS}.applications-")
    assert tied.json("topic", "create", f"{OURS}/apps/orders")["cluster_name"] == f"{OURS}.applications-orders"


def test_it_cannot_shed_a_quota(site, tied):
    space = f"/namespaces/{OURS}/capped"
    site.admin.post("/namespaces", {"id": f"{OURS}/capped", "quota": {"topics": 1, "partitions": 2}})
    tied.refused(403, "PATCH", space, {"quota": None})
    tied.refused(403, "DELETE", space)
    tied.post("/topics", {"namespace": f"{OURS}/capped", "name": "first", "partitions": 1})
    for method, path, body in (
        ("POST", "/topics", {"namespace": f"{OURS}/capped", "name": "second", "partitions": 1}),
        ("PATCH", f"/topics/{OURS}/capped/first", {"partitions": 3}),
    ):
        assert "quota" in tied.refused(409, method, path, body)


def test_it_is_held_to_the_bounds_on_topic_settings(site, tied):
    space = f"{OURS}/bounded"
    site.admin.post("/namespaces", {"id": space, "topic_settings": {"retention.ms": {"min": 1, "max": 1000}}})
    topic = {"namespace": space, "name": "orders", "settings": {"retention.ms": "-1"}}
    assert "retention.ms" in tied.refused(400, "POST", "/topics", topic)


def test_it_cannot_take_a_login_by_alias_or_by_leaving_the_tenant_out(site, tied):
    before = snapshot(site.admin)
    tied.refused(403, "POST", "/clients", {"name": "spy", "vertical": "prod", "tenant": OURS, "aliases": ["ceo"]})
    tied.refused(403, "PATCH", f"/clients/{OUR_APP}", {"aliases": [f"next-prod-{THEIRS}"]})
    assert snapshot(site.admin) == before
    assert tied.post("/clients", {"name": "nameless"})["tenant"] == OURS


def test_it_gets_no_token_for_a_client_that_lives_elsewhere(site, tied):
    site.admin.post("/clients", {"name": "expat", "vertical": "prod", "tenant": OURS, "home": f"{THEIRS}/prod"})
    try:
        tied.refused(403, "POST", f"/clients/{EXPAT}/tokens", {})
        tied.refused(403, "PATCH", f"/clients/{EXPAT}", {"rights": ["manage"]})
    finally:
        site.admin.delete(f"/clients/{EXPAT}")


def test_it_cannot_widen_a_grant_that_it_was_given(site, tied):
    grant = {"login": TRUSTED, "target": f"{THEIRS}/eu"}
    site.admin.post("/clients", {"name": "trusted", "vertical": "prod", "tenant": OURS})
    site.admin.post("/grants", grant | {"actions": ["consume"]})
    try:
        for method in ("POST", "PUT"):
            tied.refused(403, method, "/grants", grant | {"actions": ["manage"]})
    finally:
        site.admin.delete(f"/clients/{TRUSTED}")


def test_a_topics_name_cannot_lead_out_of_its_namespace(site, tied):
    site.admin.post("/namespaces", {"id": f"{OURS}/wide", "prefix": f"{OURS}."})
    site.admin.post("/topics", {"namespace": f"{LODGER}/prod", "name": "secrets"})
    for method, path, body in (
        ("POST", "/topics", {"namespace": f"{OURS}/wide", "name": "lodger.more"}),
        ("POST", "/topics", {"namespace": f"{OURS}/wide", "name": "lodger_more"}),
        ("GET", f"/topics/{OURS}/wide/lodger.secrets/messages", None),
        ("GET", f"/topics/{OURS}/wide/lodger.secrets/inspect", None),
        ("GET", f"/groups/{OURS}/wide/lodger.readers", None),
        ("POST", f"/topics/{OURS}/wide/lodger.secrets/forget", {}),
        ("DELETE", f"/topics/{OURS}/wide/lodger.secrets", None),
        ("GET", f"/topics/{OURS}/prod/{THEIRS}.prod.orders/messages", None),
        ("DELETE", f"/topics/{OURS}/prod/{THEIRS}.prod.orders", None),
        ("DELETE", f"/topics/{OURS}/prod/{THEIRS}%2Fprod%2Forders", None),
        ("DELETE", f"/topics/{OURS}/prod/..%2F..%2F{THEIRS}%2Fprod%2Forders", None),
    ):
        # A name that is not the namespace's cannot be made, and is otherwise like one that does not exist.
        assert LODGER not in tied.refused(403 if path == "/topics" else 404, method, path, body)
    assert owners(site.admin, f"{OURS}.lodger") == {f"{OURS}.lodger.secrets": f"{LODGER}/prod"}
    assert owners(site.admin, f"{THEIRS}.") == {f"{THEIRS}.prod.orders": f"{THEIRS}/prod"}
    site.admin.delete(f"/namespaces/{OURS}/wide", release="true")


def test_an_ontologys_name_cannot_take_another_tenants_topic(site, tied, direct):
    """Namespace `eu-OURS-x` of one tenant and ontology `x-THEIRS-y` of another spell one name."""
    site.admin.post("/namespaces", {"id": f"{THEIRS}/eu-{OURS}-x"})
    name = f"ONTOLOGY-EU-{OURS}-X-{THEIRS}-Y".upper()
    site.admin.post("/ontologies", {"namespace": f"{THEIRS}/eu-{OURS}-x", "name": "y", "notification": False})
    direct.await_topic(name)
    eventually(lambda: owners(site.admin, name))

    def refusal(ontology):
        return tied.refused(403, "POST", "/ontologies", {"namespace": f"{OURS}/eu", "name": ontology})

    while_declared = refusal(f"x-{THEIRS}-y")
    site.admin.delete(f"/ontologies/{THEIRS}/eu-{OURS}-x/y")
    direct.create(f"ONTOLOGY-EU-{OURS}-STRAY".upper())

    before = snapshot(site.admin)
    assert [refusal(f"x-{THEIRS}-y"), refusal("stray")] == [while_declared, while_declared]
    assert snapshot(site.admin) == before


def test_another_tenants_readers_are_counted_but_not_named(site, tied, direct):
    shared = direct.create(f"{OURS}.prod.shared")
    site.admin.post("/rescan")
    site.admin.post("/grants", {"login": THEIR_APP, "target": f"{OURS}/prod/shared", "actions": ["consume"]})
    with Session(site.proxy.bootstrap, *site.apps[THEIRS]) as theirs:
        member = ConsumerMember(theirs, "takeover-plans")
        member.beat(SubscribedTopicNames=[shared.name])
        member.await_topics(shared)

        path = f"/topics/{OURS}/prod/shared"
        assert "takeover-plans" in site.admin.request("GET", f"{path}/inspect").text
        (near,) = tied.get(f"{path}/inspect")["clusters"]
        assert (near["groups"], near["other_groups"]) == ([], 1)
        assert "takeover-plans" not in tied.refused(409, "DELETE", path)
        member.leave()
    site.admin.delete("/grants", login=THEIR_APP, target=f"{OURS}/prod/shared")


def test_its_rescan_reports_nothing_of_others(tied, direct):
    direct.create_all(f"{OURS}.prod.found", f"{THEIRS}.eu.found")
    summary = tied.post("/rescan")
    assert f"{OURS}.prod.found" in summary["recorded"]["names"]
    assert summary["unowned"] == {"count": 0, "names": []}
    assert THEIRS not in json.dumps(summary)


def test_explain_does_not_tell_what_other_tenants_exist(tied):
    def answer(tenant):
        return tied.request("GET", "/explain", login=OUR_APP, name=f"{tenant}.prod.x").text.replace(tenant, "TENANT")

    assert answer(THEIRS) == answer(ABSENT)


def test_explain_does_not_tell_who_owns_a_cluster_name(tied):
    login = tied.post("/clients", {"name": "raw", "vertical": "prod", "names": "cluster"})["login"]

    def reason(name):
        return tied.get("/explain", login=login, name=name)["reason"]

    assert reason(f"{THEIRS}.prod.x") == reason(f"{ABSENT}.prod.x")
    assert f"{OURS}/eu" in reason(f"{OURS}.eu.x")


def test_a_login_that_ends_in_its_name_need_not_be_its_own(deploy, tenant):
    """`app-prod-a-b` is `app` of `a-b/prod`, or of `b/prod-a`."""
    longer, site = Filed(f"a-{tenant}"), deploy(tenants=[tenant])
    tied, login = site.operator("admin", tenant), longer.client.login
    lookalike = {"name": "app", "vertical": "prod-a", "tenant": tenant}
    tied.post("/clients", lookalike)
    squatter = (login, tied.post(f"/clients/{login}/tokens")["token"])

    assert "policy reloaded" in site.reload(FILED.toml + longer.toml)
    assert not admits(site.proxy, squatter)
    tied.refused(404, "POST", f"/clients/{login}/tokens", {})
    assert "policy.toml" not in tied.refused(403, "POST", "/clients", lookalike)

    site.admin.post("/grants", {"login": login, "target": f"{FILED.tenant}/prod", "actions": ["consume"]})
    assert "policy reloaded" in site.reload(FILED.toml)
    assert site.admin.items("/grants", login=login) == []
