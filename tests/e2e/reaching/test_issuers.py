"""Reaching an issuer's keys, and what clients and operators learn when that fails."""

import time

import pytest

from devtools.ports import free_ports
from devtools.proxy import Proxy
from tests.e2e.doctor.doctor import examine, failures
from tests.e2e.security.deployment import is_served, log_in_with_jwt
from tests.e2e.security.pki import Issuer
from tests.e2e.security.test_oauth import KeyServer, http_reply
from tests.e2e.support.admin import Operator
from tests.e2e.wire import errors
from tests.e2e.wire.client import Client
from tests.e2e.wire.frames import Closed
from tests.e2e.wire.session import eventually

from .certificates import Chain
from .network import PROMPTLY, silent_at, within


@pytest.fixture
def issuer():
    return Issuer()


def verdict(proxy, token):
    with Client(proxy.bootstrap) as client:
        try:
            reply = log_in_with_jwt(client, token)
        except Closed:
            return "closed"
        return "served" if errors.absent_from(reply) and is_served(client) else "refused"


def test_keys_out_of_reach_close_the_connection_and_show_in_a_metric(closing, start_proxy, issuer, acme):
    server = closing(KeyServer(http_reply("", "503 Service Unavailable")))
    proxy = start_proxy(acme.toml() + Issuer.toml(server.url), admin="")

    def metrics():
        return Operator(proxy.admin_port, "").fetch("/metrics").text.splitlines()

    assert verdict(proxy, issuer.token(acme.login)) == "closed"
    assert {"tenantry_oauth_keys_up 0", 'tenantry_oauth_key_read_failures_total{cause="http"} 1'} <= set(metrics())
    server.reply = http_reply(issuer.jwks())
    eventually(lambda: verdict(proxy, issuer.token(acme.login)) == "served", within=PROMPTLY)
    assert "tenantry_oauth_keys_up 1" in metrics()
    assert verdict(proxy, Issuer().token(acme.login)) == "refused"

    server.reply = http_reply("", "503 Service Unavailable")
    eventually(lambda: verdict(proxy, Issuer().token(acme.login)) == "closed", within=PROMPTLY)
    assert verdict(proxy, Issuer().token(acme.login, key_id=issuer.key_id)) == "refused"
    assert verdict(proxy, issuer.token(acme.login)) == "served"


def test_the_doctor_names_the_cause(tmp_path, single, closing, issuer, acme):
    policy = acme.toml() + Issuer.toml(f"http://127.0.0.1:{free_ports()}/keys")
    ((fault, _),) = failures(tmp_path, single.bootstrap, policy)
    assert "out of reach" in fault and "Connection refused" in fault
    url = closing(KeyServer(http_reply(issuer.jwks()))).url
    ((fault, _),) = failures(tmp_path, single.bootstrap, acme.toml() + Issuer.toml(url, 'algorithms = ["RS256"]'))
    assert "ES256" in fault
    assert "1 signing key" in examine(Proxy(tmp_path, single.bootstrap, acme.toml() + Issuer.toml(url)), 0)


def test_old_keys_serve_at_once_while_the_issuer_is_silent(closing, start_proxy, issuer, acme):
    server = closing(KeyServer(http_reply(issuer.jwks())))
    proxy = start_proxy(acme.toml() + Issuer.toml(server.url, "keys_max_age_seconds = 1"))
    assert verdict(proxy, issuer.token(acme.login)) == "served"
    server.reply = None
    time.sleep(1)
    with within(PROMPTLY):
        assert verdict(proxy, issuer.token(acme.login)) == "served"
        assert proxy.stop() == 0


def test_an_issuer_that_withdraws_every_key_is_obeyed(closing, start_proxy, issuer, acme):
    server = closing(KeyServer(http_reply(issuer.jwks())))
    proxy = start_proxy(acme.toml() + Issuer.toml(server.url, "keys_max_age_seconds = 1"))
    assert verdict(proxy, issuer.token(acme.login)) == "served"
    server.reply = http_reply('{"keys": []}')
    eventually(lambda: verdict(proxy, issuer.token(acme.login)) == "closed", within=1 + PROMPTLY)


@pytest.mark.parametrize("oddity", ["intermediate", "final dot", "silent address", "long headers"])
def test_issuers_as_they_really_are(tmp_path, names, closing, start_proxy, issuer, acme, oddity):
    chain = Chain(tmp_path, "login.test")
    reply = http_reply(issuer.jwks())
    if oddity == "long headers":
        reply = reply.replace("\r\n", f"\r\nContent-Security-Policy: {'x' * 20_000}\r\n", 1)
    server = closing(KeyServer(reply, chain))
    closing(silent_at("127.0.0.2", server.port))
    host = "login.test." if oddity == "final dot" else "login.test"
    names.set(host, "127.0.0.2 127.0.0.1" if oddity == "silent address" else "127.0.0.1")
    ca = chain.intermediate if oddity == "intermediate" else chain.root
    policy = acme.toml() + Issuer.toml(f"https://{host}:{server.port}/keys", f'ca = "{ca}"')
    proxy = start_proxy(policy, env=names.env)
    with within(PROMPTLY):
        assert verdict(proxy, issuer.token(acme.login)) == "served"


@pytest.mark.parametrize(("names_another_ca", "expected"), [(False, "served"), (True, "closed")])
def test_the_systems_authorities_count_only_without_a_ca(
    tmp_path, authority, closing, start_proxy, issuer, acme, names_another_ca, expected
):
    chain = Chain(tmp_path, "localhost")
    # A reply with no length, ended by a close with no TLS alert.
    server = closing(KeyServer("HTTP/1.0 200 OK\r\n\r\n" + issuer.jwks(), chain))
    policy = acme.toml() + Issuer.toml(server.url, f'ca = "{authority.path}"' if names_another_ca else "")
    proxy = start_proxy(policy, env={"SSL_CERT_FILE": str(chain.root)})
    assert verdict(proxy, issuer.token(acme.login)) == expected
