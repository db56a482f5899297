"""Logins, limits, sidecars, and a registry that is secured, slow or gone."""

import http.client
import json
import os
import signal
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from devtools.ports import free_ports
from devtools.process import Server
from devtools.proxy import BROKER_PORTS, Proxy, default_binary, wait_until_ready
from tests.e2e.doctor.doctor import examine, failures
from tests.e2e.security.pki import Authority, Issuer, replace_text
from tests.e2e.support.admin import Login, Operator
from tests.e2e.support.user import User
from tests.e2e.support.waiting import at_once, wait_for
from tests.e2e.teams.access import READ, TOPIC, Access, Acl
from tests.e2e.wire import relay
from tests.e2e.wire.session import Session

from .registry import Caller, avro, door_table, versions

ORDER = avro("Order", n="int")


@pytest.fixture
def start_door(start_proxy, single, acme, real):
    def start(extra="", policy="", upstream=real.url):
        url, table = door_table(upstream, extra)
        return url, start_proxy(acme.toml() + policy + table, bootstrap=single.bootstrap, admin="")

    return start


def test_clients_log_in_by_token_jwt_or_certificate(start_door, tmp_path, acme):
    authority, other, issuer = Authority(tmp_path), Authority(tmp_path), Issuer()
    tls = f'tls = {{ {authority.issue("door", "localhost").toml()}, client_ca = "{authority.path}" }}'
    url, proxy = start_door(tls, Issuer.toml(replace_text(tmp_path / "jwks.json", issuer.jwks())))
    url = url.replace("http://127.0.0.1", "https://localhost")
    own, anonymous = (authority.trusting(authority.issue(name)) for name in (acme.login, "nobody"))
    Caller(url, tls=own).register("orders-value", ORDER)
    for login in ({"client": acme}, {"bearer": issuer.token(acme.login)}):
        assert Caller(url, tls=anonymous, **login).get("/subjects") == ["orders-value"]
    forged = Issuer().token(acme.login, key_id=issuer.key_id)
    wrong = [
        {},
        {"client": Login(acme.login, "wrong")},
        {"bearer": forged},
        {"bearer": issuer.token(acme.login, exp=1)},
    ]
    assert [Caller(url, tls=anonymous, **login).code("GET", "/subjects") for login in wrong] == [40101] * 4

    proxy.config.write_text(proxy.config.read_text().replace(f'"{authority.path}"', f'"{other.path}"'))
    wait_for(lambda: "policy reloaded" in proxy.log())
    with pytest.raises(OSError):
        Caller(url, tls=own).get("/subjects")


def test_a_teams_user_has_what_its_acls_allow(site, new_team):
    team = new_team(admin=True)
    ids = [
        team.register(f"{topic}-value", avro("Order", **{team.tenant: kind}))
        for topic, kind in (("a", "int"), ("b", "long"))
    ]
    with Session(site.proxy.bootstrap, *team.client) as session:
        access = Access(session.any)
        access.set_password("svc", "its password")
        access.add(Acl("User:svc", READ, TOPIC, "a"))
    user = Caller(team.url, Login(f"svc-prod-{team.tenant}", "its password"))
    assert user.get("/subjects") == ["a-value"]
    assert [user.code("GET", f"/schemas/ids/{id}") for id in ids] == [200, 40403]
    assert Caller(team.url, Login(user.client.login, "wrong")).code("GET", "/subjects") == 40101


def test_bad_input_gets_an_error_in_the_registrys_form(team):
    target = versions("orders-value")
    assert Caller(team.url).code("GET", "/subjects") == 40101
    assert team.code("POST", target, "{") == 400
    assert team.code("POST", target, {"schema": "x" * 2**20}) == 413
    assert team.code("POST", versions("a" * 256), ORDER) == 42208
    assert team.code("GET", "/subjects/%zz") == 400
    team.headers["Content-Type"] = "text/plain"
    assert team.code("POST", target, ORDER) == 415


def test_the_request_quota_is_kafkas(site, team, new_team):
    site.admin.post("/throttle", {"target": team.home, "quota": {"requests_per_second": 2}})
    codes = at_once(lambda _: team.code("GET", "/contexts"), range(40))
    assert set(codes) == {200, 429}
    assert new_team().code("GET", "/contexts") == 200
    assert f'{{namespace="{team.home}",result="throttled"}} {codes.count(429)}' in site.admin.fetch("/metrics").text
    wait_for(lambda: team.home in [row["namespace"] for row in site.admin.get("/top")["items"]])


def test_a_registry_that_is_gone_gives_a_status_that_clients_retry(start_door, acme, single, tmp_path):
    upstream = f"http://127.0.0.1:{free_ports()}"
    url, proxy = start_door(upstream=upstream)
    for target in ("/schemas/ids/1", "/subjects", versions("a", "/1"), "/config"):
        assert Caller(url, acme).code("GET", target) == 503
    pages = Operator(proxy.admin_port, "")
    assert "\ntenantry_schema_registry_up 0\n" in pages.fetch("/metrics").text
    assert pages.fetch("/readyz").status == 200
    ((fault, fix),) = failures(tmp_path / "doctor", single.bootstrap, acme.toml() + door_table(upstream)[1])
    assert "refused" in fault and "schema_registry.url" in fix


def test_a_silent_registry_holds_up_neither_kafka_nor_other_homes_nor_a_stop(start_door, acme, beta, opened):
    silent = opened(relay.Server())
    url, proxy = start_door(policy=beta.toml(), upstream=f"http://{silent.address}")
    with ThreadPoolExecutor(70) as pool:
        waiting = [pool.submit(Caller(url, acme).code, "GET", "/subjects") for _ in range(70)]
        wait_for(lambda: any(one.done() and one.result() == 429 for one in waiting))
        assert Caller(url, beta).get("/contexts") == ["."]
        assert User(proxy.bootstrap, acme).topics() == set()
        wait_for(lambda: any(one.done() and one.result() == 503 for one in waiting))
        asked = len(silent.connections)
        waiting.append(pool.submit(Caller(url, beta).code, "GET", "/subjects"))
        wait_for(lambda: len(silent.connections) > asked)
        started = time.monotonic()
        assert proxy.stop() == 0
        assert time.monotonic() - started < 8
        assert waiting[-1].result() == 503


def test_look_ups_that_wait_for_a_thread_do_not_reach_the_registry(start_door, acme, opened):
    silent = opened(relay.Server())
    url, proxy = start_door(upstream=f"http://{silent.address}")
    with ThreadPoolExecutor(70) as pool:
        waiting = [pool.submit(Caller(url, acme).code, "GET", f"/schemas/ids/{number}") for number in range(70)]
        wait_for(lambda: any(one.done() and one.result() == 429 for one in waiting))
        wait_for(lambda: len(silent.connections) >= 8)
        assert len(silent.connections) == 8, "four run at once, and each makes two calls"
        assert proxy.stop() == 0


def test_a_large_schema_reaches_a_slow_reader_whole(team):
    schema = avro("Order", **{f"field_{number}_{'x' * 200}": "int" for number in range(3000)})
    target = f"/schemas/ids/{team.register('orders-value', schema)}"
    url = urlsplit(team.url)
    with closing(http.client.HTTPConnection(url.netloc, timeout=90)) as connection:
        connection.sock = socket.socket()
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)  # the sender's buffer stays small too
        connection.sock.connect((url.hostname, url.port))
        for _ in range(2):
            connection.request("GET", target, headers=team.headers)
            assert json.loads(json.load(connection.getresponse())["schema"]) == json.loads(schema["schema"])


@contextmanager
def secured(real, certificate, authorization):
    """The real registry behind TLS and a password, under a path."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = self.headers["Authorization"] == authorization
            status, text = real.request("GET", self.path.removeprefix("/sr")) if is_known else (401, "")
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.bundle)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"https://localhost:{server.server_port}/sr/"
        server.shutdown()


def test_a_secured_registry_and_a_new_password(start_door, real, acme, single, tmp_path, opened):
    authority = Authority(tmp_path)
    account = Caller("", Login("proxy", "right:one")).headers["Authorization"]
    upstream = opened(secured(real, authority.issue("registry", "localhost"), account))
    password = replace_text(tmp_path / "password", "stale")
    login = f'username = "proxy"\npassword = {{ file = "{password}" }}\n'
    url, proxy = start_door(f'{login}ca = "{authority.path}"', upstream=upstream)
    assert Caller(url, acme).code("GET", "/subjects") == 502
    replace_text(password, "right:one")
    os.kill(proxy.pid, signal.SIGHUP)
    wait_for(lambda: Caller(url, acme).code("GET", "/subjects"), 200)
    assert "refuses the proxy's username and password" in proxy.log() and "stale" not in proxy.log()

    ((_, fix),) = failures(tmp_path / "doctor", single.bootstrap, acme.toml() + door_table(upstream, login)[1])
    assert "schema_registry.ca" in fix
    assert "the registry answers" in examine(
        Proxy(tmp_path / "well", single.bootstrap, acme.toml() + door_table(real.url)[1]), 0
    )


@pytest.mark.parametrize("through_gateway", [False, True])
def test_a_sidecar_needs_only_variables(site, new_team, real, single, tmp_path, through_gateway):
    owner = new_team()
    owner.register("Money", avro("Money", n="int"))
    team = new_team(grants={owner.home: ["consume"]})
    bind = f"127.0.0.1:{free_ports()}"
    env = {
        "TENANTRY_CLIENT": "app",
        "TENANTRY_VERTICAL": "prod",
        "TENANTRY_TENANT": team.tenant,
        "TENANTRY_BIND": f"127.0.0.1:{free_ports(1 + BROKER_PORTS)}",
        "TENANTRY_ADMIN_BIND": "off",
        "TENANTRY_BOOTSTRAP": site.proxy.bootstrap if through_gateway else single.bootstrap,
        "TENANTRY_CLIENT_TOKEN": team.client.token if through_gateway else "",
        "TENANTRY_SCHEMA_REGISTRY_URL": team.url if through_gateway else real.url,
        "TENANTRY_SCHEMA_REGISTRY_BIND": bind,
    }
    sidecar = Server("the sidecar", [str(default_binary()), "serve"], tmp_path / "sidecar.log", env)
    try:
        wait_until_ready(sidecar)
        application = Caller(f"http://{bind}")
        application.register("orders-value", ORDER)
        application.call("PUT", "/config", {"compatibility": "FULL"})
        assert application.get("/subjects") == team.get("/subjects") == ["orders-value"]
        assert team.get("/config") == {"compatibilityLevel": "FULL"}
        assert application.code("GET", versions(f":.{owner.tenant}.prod:Money")) == (200 if through_gateway else 40301)
    finally:
        assert sidecar.stop() == 0, sidecar.log()
