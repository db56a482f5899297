"""`policy plan` against what a reload then does, and `policy drift`."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.e2e.admin.steps import Filed, admits, snapshot
from tests.e2e.cli.command import tenantry
from tests.e2e.support.admin import Operator, unique
from tests.e2e.support.waiting import wait_for


def propose(site, directory, old="", new=""):
    """The running file with one edit, as a pull request would have it."""
    text = site.proxy.config.read_text()
    assert old in text
    path = directory / "proposed.toml"
    path.write_text(text.replace(old, new, 1) if old else text + new)
    return path


def plan_of(site, path, status=0, role="admin"):
    return site.operator(role).json("policy", "plan", "--config", path, status=status)


def apply(site, path):
    start = len(site.proxy.log())
    path.replace(site.proxy.config)
    site.logs("policy reloaded|reload refused", start=start)
    return site.proxy.log()[start:]


def test_a_plan_foretells_the_reload_with_the_live_state(deploy, tmp_path, connect):
    ours, theirs = Filed(unique("a")), Filed(unique("b"))
    grant = f'grants = {{ "{theirs.tenant}/prod" = ["consume", "produce"] }}\n'
    site = deploy(theirs.toml + ours.toml + grant)
    # A live grant keeps one of the two rights that the file is about to take away.
    site.admin.run("grant", "add", ours.client.login, f"{theirs.tenant}/*", "consume")
    assert "Nothing would change." in site.admin.run("policy", "plan", "--config", propose(site, tmp_path)).stdout

    connect(site, ours.client).listing()
    before, proposed = snapshot(site.admin), propose(site, tmp_path, grant, "")
    plan = plan_of(site, proposed)
    loss = {"login": ours.client.login, "target": f"{theirs.tenant}/prod", "gains": [], "loses": ["produce"]}
    assert plan["access"] == [loss]
    assert [row["login"] for row in plan["disconnected"]] == [ours.client.login]
    assert snapshot(site.admin) == before
    assert "POST /api/v1/policy/plan" in [line["api"] for line in site.audit("admin_read")]
    assert "policy reloaded" in apply(site, proposed)
    site.logs(f"closed the connection of .*{ours.client.login}.*lost a right")

    proposed = propose(site, tmp_path, theirs.client.token, "another")
    (closed,) = plan_of(site, proposed)["disconnected"]
    assert (closed["login"], closed["reason"]) == (theirs.client.login, "its token in the file is withdrawn")
    # Whoever cannot export the verifiers must not be able to test guesses at a token.
    unsure = plan_of(site, proposed, role="viewer")
    assert unsure["disconnected"] == [] and "taken to be unchanged" in unsure["warnings"][0]

    token = site.admin.post(f"/clients/{ours.client.login}/tokens")
    proposed = propose(site, tmp_path, ours.client_toml, "")
    assert any(token["id"] in warning and "erased" in warning for warning in plan_of(site, proposed)["warnings"])
    apply(site, proposed)
    wait_for(lambda: admits(site.proxy, (ours.client.login, token["token"])), False)


def test_a_plan_refuses_what_the_reload_refuses(deploy, tmp_path, connect, direct, tenant):
    site = deploy()
    session = connect(site, site.new_client(tenant))
    session.commit("readers", session.create("orders"))
    direct.create(f"legacy-{tenant}")

    # Only the live state knows the namespace that would lose its group.
    thief = f'[namespace."other{tenant}/prod"]\nadopt = {{ groups = ["{tenant}.prod.readers"] }}\n'
    proposed = propose(site, tmp_path, new=thief)
    plan = plan_of(site, proposed, status=1)
    move = {"kind": "group", "cluster_name": f"{tenant}.prod.readers", "from": f"{tenant}/prod"}
    assert plan["names"] == [move | {"to": f"other{tenant}/prod"}]
    original = site.proxy.config.read_text()
    assert plan["refused"][0] in apply(site, proposed)
    site.proxy.config.write_text(original)

    adopter = f'[namespace."other{tenant}/prod"]\nadopt = {{ topics = ["legacy-{tenant}"] }}\n'
    (gained,) = plan_of(site, propose(site, tmp_path, new=adopter))["names"]
    assert (gained["cluster_name"], gained["from"]) == (f"legacy-{tenant}", None)
    restart = plan_of(site, propose(site, tmp_path, new="[server]\nthreads = 7\n"), status=1)
    assert restart["refused"] == ["a change to threads needs a restart"]
    faulty = site.admin.run("policy", "plan", "--config", propose(site, tmp_path, new="[clint]\n"), status=2)
    assert "proposed.toml:" in faulty.stderr


def test_a_plan_needs_no_state(deploy, tmp_path):
    filed = Filed(unique("a"))
    site = deploy(filed.toml, state=None)
    plan = plan_of(site, propose(site, tmp_path, 'dotted_names = "local"', 'dotted_names = "local"\nactive = false'))
    assert plan["changes"][0]["keys"] == [{"key": "active", "from": True, "to": False}]
    assert plan["access"][0]["loses"] == ["produce", "consume", "manage"]


def test_a_plan_needs_and_sends_no_secret(tmp_path):
    verifier = tenantry("token", "new", "app-prod-acme").stdout.split()[1]
    (tmp_path / "schema.json").write_text('{"title": "inlined"}')
    (tmp_path / "team.toml").write_text(
        '[[client]]\nname = "app"\nvertical = "prod"\ntenant = "acme"\n'
        f'tokens = [{{ plain = "hush-1" }}, "{verifier}", {{ env = "UNSET" }}, {{ file = "absent" }}] # hush-2\n'
        '[namespace."acme/prod".ontology.meter]\nschema = "schema.json"\n'
    )
    (tmp_path / "policy.toml").write_text(
        'include = ["team.toml"]\n[cluster.main]\nbootstrap = "k:1"\ntls = { ca = "absent.pem" }\n'
        'sasl = { mechanism = "PLAIN", username = "u", password = { plain = "hush-3" } }\n'
        '[[listener]]\nbind = "127.0.0.1:1"\ntls = { certificate = "absent.pem", key = "absent.key" }\n'
    )
    sent = []

    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self):
            sent.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        Operator(server.server_port, "token").run("policy", "plan", "--config", tmp_path / "policy.toml", status=1)
    (body,) = sent
    assert "hush" not in body and verifier[12:40] not in body
    assert "inlined" in body and len(json.loads(body)["files"]) == 2


def test_the_proxy_opens_nothing_that_a_plan_names(site, own, tmp_path):
    # Opening it would block, or at least be refused in other words than a missing file.
    os.mkfifo(tmp_path / "pipe")
    running = site.proxy.config.read_text()

    def answer(path, variable):
        named = (
            f'include = ["{path}"]\n{running}[[client]]\nname = "x"\n'
            f'tokens = [{{ file = "{path}" }}, {{ env = "{variable}" }}]\n'
            f'[oauth]\nissuer = "https://issuer.test"\naudience = "k"\njwks = "{path}"\n'
        ).replace(
            "[cluster.main]\n", f'[cluster.main]\ntls = {{ ca = "{path}", certificate = "{path}", key = "{path}" }}\n'
        )
        reply = site.admin.post("/policy/plan", {"files": [{"name": "policy.toml", "toml": named}]})
        return json.dumps(reply).replace(str(path), "PATH").replace(variable, "PATH")

    assert answer(tmp_path / "pipe", "HOME") == answer(tmp_path / "absent", "NOT_SET")
    schema = running + f'[namespace."a/b".ontology.c]\nschema = "{site.proxy.config}"\n'
    assert "does not open" in site.admin.refused(
        400, "POST", "/policy/plan", {"files": [{"name": "p", "toml": schema}]}
    )
    site.operator("admin", own).refused(403, "POST", "/policy/plan", {"files": [{"name": "p", "toml": running}]})


@pytest.mark.parametrize("files", [[], "text", [{"name": "p"}], [{"name": "p", "toml": 1}], [["p", ""]]])
def test_a_malformed_plan_is_refused(site, files):
    assert '"files" must be' in site.admin.refused(400, "POST", "/policy/plan", {"files": files})


def test_only_a_plan_may_have_a_large_body(site):
    padded = site.proxy.config.read_text() + "#" * (2 << 20)
    assert site.admin.post("/policy/plan", {"files": [{"name": "p", "toml": padded}]})["refused"] == []
    for path, size in (("/clients", 2 << 20), ("/policy/plan", 9 << 20)):
        headers = {"Authorization": f"Bearer {site.admin.token}", "Content-Length": str(size)}
        assert site.admin.fetch(f"/api/v1{path}", "POST", headers=headers).status == 413


def test_drift_is_all_that_the_files_lack(deploy, tenant):
    filed = Filed(unique("a"))
    site = deploy(filed.toml, tenants=[filed.tenant])
    ops = site.admin
    assert ops.json("policy", "drift") == []
    client = site.new_client(tenant)
    ops.run("grant", "add", filed.client.login, f"{tenant}/prod", "consume")
    ops.run("namespace", "create", f"{tenant}/eu", "--quota", "topics=1")
    ops.run("tenant", "set", tenant, "--share", "true")
    ops.run("defaults", "set", "--quota", "topics=9")
    ops.run("listing", "set", f"{tenant}/*")
    ops.run("throttle", f"{filed.tenant}/prod", "--quota", "connections=5")
    drift = ops.json("policy", "drift", status=1)
    kinds = ["client", "defaults", "grant", "listing", "namespace", "tenant", "throttle", "token"]
    assert [row["kind"] for row in drift] == kinds
    assert "tenantry-v1" not in str(drift) and client.token not in str(drift)
    own = site.operator("viewer", filed.tenant).json("policy", "drift", status=1)
    assert [row["kind"] for row in own] == ["grant", "throttle"]

    # The files take over all that they can hold.
    ops.run("resume", f"{filed.tenant}/prod")
    start = len(site.proxy.log())
    site.proxy.config.write_text(ops.run("policy", "export").stdout)
    site.logs("policy reloaded", start=start)
    assert ops.json("policy", "drift") == []
