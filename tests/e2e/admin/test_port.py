"""The admin port itself: health, headers, TLS, and what works with no state."""

import ssl

import pytest

from tests.e2e.security.pki import Authority
from tests.e2e.support.admin import Operator
from tests.e2e.wire.session import eventually

from .steps import FILED, Route


def test_without_a_state_the_policy_can_be_read_but_not_changed(deploy, direct, tenant):
    ops, space = deploy(state=None).admin, f"{FILED.tenant}/prod"
    direct.write(direct.create(f"{FILED.tenant}.prod.{tenant}"), b"hello")
    assert ops.get("/whoami")["state"] is False
    assert [entry["id"] for entry in ops.json("namespace", "list")] == [space]
    assert "hello" in ops.run("topic", "peek", f"{space}/{tenant}").stdout
    for command in (["namespace", "create", f"{tenant}/prod"], ["topic", "list"], ["topic", "rescan"]):
        assert "[state]" in ops.run(*command, status=1).stderr

    for path in ("/healthz", "/readyz", "/api/v1/openapi.json", "/api/v1/whoami", "/absent"):
        headers = ops.fetch(path, headers={"Origin": "http://localhost:1"}).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")
        assert "Set-Cookie" not in headers and "Access-Control-Allow-Origin" not in headers


@pytest.mark.full
def test_a_replica_is_ready_only_while_kafka_is_reachable(opened, deploy, single):
    route = opened(Route(single.bootstrap))
    ops = deploy(bootstrap=route.bootstrap, state=None).admin
    eventually(lambda: ops.fetch("/readyz").status == 200)
    route.cut()
    assert "main" in eventually(lambda: ops.fetch("/readyz"), lambda reply: reply.status == 503, within=90).text
    assert ops.fetch("/healthz").status == 200
    assert [cluster["reachable"] for cluster in ops.items("/clusters")] == [False]
    route.mend()
    eventually(lambda: ops.fetch("/readyz").status == 200, within=90)


def test_the_port_speaks_tls_and_then_nothing_else(deploy, tmp_path, tenant):
    authority = Authority(tmp_path)
    certificate = authority.issue("admin", "localhost")
    site = deploy(admin=f"tls = {{ {certificate.toml()} }}", tls=authority.trusting())
    ops, port = site.admin, site.proxy.admin_port
    ops.run("namespace", "create", f"{tenant}/prod", "--ca", authority.path)
    assert ops.get(f"/namespaces/{tenant}/prod")["active"]

    assert "certificate" in ops.run("namespace", "list", status=1).stderr
    with pytest.raises(ssl.SSLCertVerificationError):
        Operator(port, ops.token, Authority(tmp_path).trusting()).fetch("/healthz")
    Operator(port, ops.token).run("namespace", "list", status=1)


def test_operators_follow_a_reload(deploy):
    extra = '[[operator]]\nname = "extra"\nrole = "{}"\ntokens = [{{ plain = "token-of-extra" }}]\n'
    site = deploy(FILED.toml + extra.format("admin"), state=None)
    operator = Operator(site.proxy.admin_port, "token-of-extra")
    assert operator.get("/whoami")["role"] == "admin"
    site.reload(FILED.toml + extra.format("viewer"))
    operator.refused(403, "GET", "/policy")
    site.reload(FILED.toml)
    operator.refused(401, "GET", "/whoami")
