"""Several issuers, their rules under renewals and reloads, and certificates' other names."""

import json

import pytest

from tests.e2e.support.admin import Deployment, Operator
from tests.e2e.wire import errors
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import eventually

from .deployment import AUDIT, PROMPTLY, is_served, log_in_with_jwt
from .pki import Issuer, replace_text
from .test_oauth import KeyServer, accepts, http_reply


def rule(match, result):
    return f'[[oauth.rule]]\nclaim = "roles"\nmatch = "{match}"\n{result}\n'


@pytest.fixture
def issuer():
    return Issuer()


@pytest.fixture
def oauth(tmp_path, issuer):
    return Issuer.toml(replace_text(tmp_path / "jwks.json", issuer.jwks()))


def test_each_issuer_names_only_its_tenants(start_site, opened, oauth, issuer, acme, beta):
    """The second is found by discovery, and wants a token for its keys."""
    second, server = Issuer(), opened(KeyServer(None))
    name = f"http://127.0.0.1:{server.port}/realm"
    server.reply = http_reply(json.dumps(json.loads(second.jwks()) | {"issuer": name, "jwks_uri": server.url}))
    first = oauth.replace("[oauth]", "[[oauth]]") + f'tenants = ["{acme.name}"]\n'
    other = f'[[oauth]]\nissuer = "{name}"\ncheck_audience = false\ntenants = ["{beta.name}"]\n'
    site = start_site(acme.toml() + beta.toml() + first + other + 'jwks_token.plain = "for-the-keys"\n' + AUDIT)

    assert accepts(site, issuer.token(acme.login))
    assert accepts(site, second.token(beta.login, iss=name, aud=None))
    assert not accepts(site, second.token(acme.login, iss=name))
    assert not accepts(site, second.token(acme.login))
    assert not accepts(site, issuer.token(beta.login))
    assert [request.split()[1] for request in server.requests] == [
        "/realm/.well-known/openid-configuration",
        "/keys?v=1",
    ]
    assert all("Authorization: Bearer for-the-keys\r\n" in request for request in server.requests)
    assert "may not name" in site.audited("login_failed", 3)[0]["reason"]


def test_a_renewed_login_and_a_reload_take_a_rules_rights_away(start_site, oauth, issuer, acme, beta):
    policy = acme.toml() + beta.toml() + oauth + rule("read-(.*)", 'home = "$1/prod"\nrights = ["consume"]')
    site = start_site(policy + rule("all-(.*)", 'home = "$1/prod"'))

    def logged_in(*roles):
        client = site.connect()
        replies = [log_in_with_jwt(client, issuer.token("robot", roles=[role])) for role in roles]
        return client if all(map(errors.absent_from, replies)) else None

    assert not logged_in(f"all-{acme.name}", f"read-{acme.name}")
    assert not logged_in(f"all-{acme.name}", f"all-{beta.name}")
    reader, promoted = logged_in(f"read-{acme.name}"), logged_in(f"read-{acme.name}", f"all-{acme.name}")
    topic = {"Name": "made", "NumPartitions": 1, "ReplicationFactor": 1}
    assert errors.absent_from(promoted.call("CreateTopics", 4, Topics=[topic], TimeoutMs=30_000))
    assert "reloaded" in site.reload(policy)
    eventually(lambda: not is_served(promoted), within=PROMPTLY)
    assert is_served(reader)


def test_a_refused_reload_still_takes_a_rules_operator_away(tmp_path, single, oauth, issuer, acme):
    with Deployment(
        tmp_path, single.bootstrap, acme.toml() + oauth + rule("ops", 'role = "viewer"'), state=None
    ) as site:
        port = site.proxy.admin_port
        person = Operator(port, issuer.token("someone", roles="ops"))
        assert [person.get("/whoami")[key] for key in ("name", "role", "tenant")] == ["someone", "viewer", None]
        forged = Issuer().token("someone", roles="ops", key_id=issuer.key_id)
        for token in (forged, issuer.token("someone", roles="ops", exp=1), issuer.token(acme.login, roles="ops")):
            Operator(port, token).refused(401, "GET", "/whoami")
        with Client(site.proxy.bootstrap) as client:
            assert not errors.absent_from(log_in_with_jwt(client, person.token))

        assert "refused" in site.reload(acme.toml() + oauth + "[server]\nthreads = 77\n")
        person.refused(401, "GET", "/whoami")


def test_a_certificate_logs_in_by_its_first_name_that_a_client_has(start_site, authority, acme, beta):
    spiffe = f"spiffe://example.test/{acme.name}"
    policy = acme.toml(f'aliases = ["{spiffe}"]') + beta.toml('aliases = ["beta.example.test"]') + AUDIT
    by_any = start_site(policy, tls=f'client_ca = "{authority.path}", login_from = ["uri", "dns", "cn"]')
    by_default = start_site(policy, tls=f'client_ca = "{authority.path}"')

    def admits(site, *names):
        return site.admits(None, tls=authority.trusting(authority.issue(*names)))

    assert admits(by_any, beta.login, "beta.example.test", spiffe)
    assert admits(by_any, acme.login, "spiffe://example.test/other", "other.example.test", "beta.example.test")
    assert admits(by_any, beta.login, "other.example.test")
    assert [line["login"] for line in by_any.audited("login", 3)] == [spiffe, "beta.example.test", beta.login]
    assert not admits(by_any, "nobody", "other.example.test")
    assert not admits(by_default, "nobody", spiffe, "beta.example.test")


def test_a_subject_can_be_suspended(tmp_path, single, oauth, issuer, acme):
    with Deployment(tmp_path, single.bootstrap, acme.toml() + oauth + rule("all-(.*)", 'home = "$1/prod"')) as site:

        def log_in(subject):
            with Client(site.proxy.bootstrap) as client:
                return log_in_with_jwt(client, issuer.token(subject, roles=f"all-{acme.name}"))

        site.admin.post("/suspend", {"target": "robot@apps", "reason": "it loops"})
        assert "client robot@apps is suspended: it loops" in log_in("robot@apps")["ErrorMessage"]
        assert errors.absent_from(log_in("another"))
        site.admin.post("/resume", {"target": "robot@apps"})
        assert errors.absent_from(log_in("robot@apps"))


def test_a_subject_is_throttled_and_named_in_top(tmp_path, single, oauth, issuer, acme):
    policy = acme.toml() + oauth + rule("all-(.*)", 'home = "$1/prod"')
    with Deployment(tmp_path, single.bootstrap, policy) as site, Client(site.proxy.bootstrap) as client:
        assert errors.absent_from(log_in_with_jwt(client, issuer.token("robot@apps", roles=f"all-{acme.name}")))
        site.admin.post("/throttle", {"target": "robot@apps", "quota": {"requests_per_second": 1}})
        eventually(lambda: client.call("Metadata", 12, Topics=[])["ThrottleTimeMs"])
        eventually(lambda: [row["client"] for row in site.admin.get("/top", by="client")["items"]] == ["robot@apps"])


def test_a_rules_client_is_billed_by_its_subject(tmp_path, single, oauth, issuer, acme):
    policy = acme.toml() + oauth + rule("all-(.*)", 'home = "$1/prod"') + "[usage]\ninterval_seconds = 1\n"
    subject = '=HYPERLINK("x"),é;@a'
    with Deployment(tmp_path, single.bootstrap, policy) as site, Client(site.proxy.bootstrap) as client:
        assert errors.absent_from(log_in_with_jwt(client, issuer.token(subject, roles=[f"all-{acme.name}"])))
        assert is_served(client)
        command = ("usage", "--by", "client", "--from", "2020-01-01")
        (row,) = eventually(lambda: site.admin.json(*command))
        assert (row["client"], row["namespace"], row["requests"]) == (subject, f"{acme.name}/prod", 1)
        assert site.admin.run(*command, "--csv").stdout.splitlines()[1].startswith(""""'=HYPERLINK(""x""),é;'@a",0,""")
