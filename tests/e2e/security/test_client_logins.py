"""Logins by token, by certificate and by sidecar, and how long they last."""

import subprocess
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from devtools.proxy import default_binary
from tests.e2e.support.waiting import at_once
from tests.e2e.wire import errors
from tests.e2e.wire.client import LoginFailed

from .deployment import AUDIT, PROMPTLY, REFUSED, is_served
from .stock_clients import ClientFailed

MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_one_token_serves_every_mechanism(start_site, java, librdkafka, kcat, broker, acme, orders, mechanism):
    access = start_site(acme.toml()).access(acme, mechanism)
    for client in (java, librdkafka, kcat):
        client.round_trip(access, orders, count=2)
    assert broker.operator.end_offset(acme.prefix + orders) == 6


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_a_verifier_and_an_alias_serve_every_mechanism(start_site, librdkafka, acme, orders, mechanism):
    made = subprocess.run([default_binary(), "token", "new", acme.login], capture_output=True, text=True, check=True)
    token, verifier = made.stdout.split()
    policy = acme.toml('aliases = ["cn=old,name"]').replace("tokens = [", f'tokens = ["{verifier}", ')
    site = start_site(policy)
    librdkafka.round_trip(site.access(acme, mechanism, login="cn=old,name", secret=token), orders)
    with pytest.raises(ClientFailed, match="_AUTHENTICATION"):
        librdkafka.round_trip(site.access(acme, mechanism, secret=verifier), orders)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_an_unknown_login_looks_like_a_wrong_token(start_site, java, acme, beta, mechanism):
    site = start_site(acme.toml() + beta.toml())
    messages = set()
    for change in ({"secret": beta.token}, {"login": "app-prod-nobody"}):
        with pytest.raises(ClientFailed, match="SaslAuthenticationException") as failure:
            java.round_trip(site.access(acme, mechanism, **change), "orders")
        messages.add(str(failure.value))
    assert len(messages) == 1


def test_a_certificates_common_name_is_the_login(start_site, client, authority, broker, acme, beta, orders):
    site = start_site(acme.toml() + beta.toml(), tls=f'client_ca = "{authority.path}"')
    client.round_trip(site.access(certificate=authority.issue(acme.login)), orders)
    assert broker.operator.end_offset(acme.prefix + orders) == 3


def test_other_certificates_are_refused(start_site, authority, stranger, acme):
    site = start_site(acme.toml() + AUDIT, tls=f'client_ca = "{authority.path}"')
    assert site.admits(None, tls=authority.trusting(authority.issue(acme.login)))
    for certificate in (
        None,
        stranger.issue(acme.login),
        authority.issue(acme.login, days=-1),
        authority.issue("nobody", acme.login),
        authority.issue(acme.login + "\0.test"),
    ):
        assert not site.admits(None, tls=authority.trusting(certificate))
    assert not site.admits(acme)
    site.logs("nobody")
    site.audited("login_failed")


@pytest.mark.alone
def test_a_certificate_that_expires_ends_its_connection(start_site, authority, acme):
    site = start_site(acme.toml(), tls=f'client_ca = "{authority.path}"')
    client = site.connect(tls=authority.trusting(authority.issue(acme.login, days=4 / 86_400)))
    assert is_served(client)
    assert client.is_closed(4 + PROMPTLY)


@pytest.mark.parametrize("common_name", ["acme", "nobody"])
def test_sasl_after_a_certificate_names_the_client(start_site, client, authority, broker, acme, beta, common_name):
    site = start_site(acme.toml() + beta.toml() + AUDIT, tls=f'client_ca = "{authority.path}"')
    broker.operator.create(beta.prefix + "orders")
    certificate = authority.issue(acme.login if common_name == "acme" else common_name)
    client.round_trip(site.access(beta, certificate=certificate), "orders", timeout=20)
    assert broker.operator.end_offset(beta.prefix + "orders") == 3
    assert {entry["login"] for entry in site.audited("login")} == {beta.login}
    assert not site.admits(replace(beta, token="wrong"), tls=authority.trusting(certificate))


def test_a_token_cannot_replace_a_login_that_is_in_use(start_site, authority, acme, beta):
    policy = acme.toml() + beta.toml()
    mutual = start_site(policy, tls=f'client_ca = "{authority.path}"')
    connection = mutual.connect(tls=authority.trusting(authority.issue(acme.login)))
    assert is_served(connection)
    assert errors.code_of(connection.call("SaslHandshake", 1, Mechanism="PLAIN")) == errors.ILLEGAL_SASL_STATE
    assert not start_site(policy, listener=f'client = "{acme.login}"').admits(beta)


def test_a_sidecar_needs_no_login(start_site, client, broker, acme, orders):
    site = start_site(acme.toml(), tls=False, listener=f'client = "{acme.login}"')
    client.round_trip(site.access(), orders)
    assert broker.operator.end_offset(acme.prefix + orders) == 3


@pytest.mark.alone
def test_real_clients_log_in_again_on_the_same_connection(start_site, java, librdkafka, acme):
    site = start_site("[limits]\nsession_seconds = 2\n" + acme.toml())
    site.session(acme).create_all("Java", "Librdkafka")
    steady = {"count": 30, "pause": 0.1}
    trips = at_once(lambda c: c.round_trip(site.access(acme), type(c).__name__, **steady), [java, librdkafka])
    assert [(trip.disconnects, trip.reauthentications > 0) for trip in trips] == [(0, True)] * 2


@pytest.mark.alone
def test_a_session_that_is_not_renewed_ends(start_site, acme):
    site = start_site("[limits]\nsession_seconds = 2\n" + acme.toml())
    lapsed, renewed = site.connect(acme), site.connect(acme)
    for _ in range(3):
        time.sleep(0.8)
        renewed.log_in(acme.login, acme.token)
    assert is_served(renewed)
    assert not is_served(lapsed)


def test_logging_in_again_cannot_change_the_client(start_site, acme, beta):
    sibling = acme.toml().replace('name = "app"', 'name = "other"')
    site = start_site(acme.toml('aliases = ["alias"]') + beta.toml() + sibling)
    client = site.connect(acme)
    client.log_in("alias", acme.token)
    assert is_served(client)
    for login, token in ((beta.login, beta.token), (f"other-prod-{acme.name}", acme.token), (acme.login, "wrong")):
        client = site.connect(acme)
        with pytest.raises(REFUSED):
            client.log_in(login, token)
        assert client.is_closed(PROMPTLY)


@pytest.mark.alone
def test_a_token_that_expires_ends_its_connections(start_site, broker, acme):
    expiring = replace(acme, token="soon-to-expire")
    end = int(time.time()) + 3
    entry = f'{{ plain = "{expiring.token}", expires = {datetime.fromtimestamp(end, UTC).isoformat()} }}'
    site = start_site(acme.toml().replace("tokens = [", f"tokens = [{entry}, "))
    doomed, lasting = site.connect(expiring), site.connect(acme)
    assert doomed.is_closed(end - time.time() + PROMPTLY)
    assert time.time() >= end - 0.05
    assert is_served(lasting)
    with pytest.raises(LoginFailed) as failure:
        site.connect(expiring)
    assert failure.value.reply["ErrorCode"] == errors.SASL_AUTHENTICATION_FAILED
