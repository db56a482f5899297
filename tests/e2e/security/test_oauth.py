"""OAUTHBEARER logins, and the key sets that they are checked against."""

import socket
import ssl
import threading
import time
from contextlib import suppress

import jwt
import pytest

from tests.e2e.wire import errors
from tests.e2e.wire.frames import Closed
from tests.e2e.wire.relay import Server
from tests.e2e.wire.session import eventually

from .deployment import AUDIT, PROMPTLY, is_served, log_in_with_jwt
from .pki import Issuer, replace_text
from .stock_clients import ClientFailed


def http_reply(body, status="200 OK"):
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}"


class KeyServer(Server):
    """Answers every request with `reply`, or never if that is None."""

    def __init__(self, reply, certificate=None):
        self.reply = reply
        self.requests = []
        self.asked = threading.Event()
        self._tls = None
        if certificate:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(certificate.bundle)
        super().__init__(self._answer)
        self.url = f"{'https://localhost' if certificate else 'http://127.0.0.1'}:{self.port}/keys?v=1"

    def _answer(self, sock):
        with self._tls.wrap_socket(sock.dup(), server_side=True) if self._tls else sock.dup() as stream:
            self.requests.append(stream.recv(4096).decode())
            self.asked.set()
            if self.reply is None:
                stream.recv(1)
            else:
                stream.sendall(self.reply.encode())
            with suppress(OSError):
                stream.shutdown(socket.SHUT_WR)


def accepts(site, token):
    with site.connect() as client:
        return errors.absent_from(log_in_with_jwt(client, token)) and is_served(client)


@pytest.fixture
def issuer():
    return Issuer()


@pytest.fixture
def jwks(tmp_path, issuer):
    return replace_text(tmp_path / "jwks.json", issuer.jwks())


@pytest.mark.parametrize("algorithm", ["RS256", pytest.param("ES256", marks=pytest.mark.full)])
def test_real_clients_log_in_with_a_jwt(start_site, client, broker, jwks, acme, orders, algorithm):
    issuer = Issuer(algorithm)
    replace_text(jwks, issuer.jwks())
    site = start_site(acme.toml('aliases = ["app@acme.test"]') + Issuer.toml(jwks, 'login_claim = "email"'))
    token = issuer.token("someone", email="app@acme.test")
    client.round_trip(site.access(acme, "OAUTHBEARER", secret=token), orders)
    assert broker.operator.end_offset(acme.prefix + orders) == 3
    forged = Issuer(algorithm).token("someone", email="app@acme.test", key_id=issuer.key_id)
    with pytest.raises(ClientFailed, match="SaslAuthenticationException|_AUTHENTICATION"):
        client.round_trip(site.access(acme, "OAUTHBEARER", secret=forged), orders)


def test_each_bad_jwt_is_refused_and_only_the_operator_learns_why(start_site, issuer, jwks, acme):
    site = start_site(acme.toml() + Issuer.toml(jwks) + AUDIT)
    claims = jwt.decode(issuer.token(acme.login), options={"verify_signature": False})
    tokens = {
        "signature": Issuer().token(acme.login, key_id=issuer.key_id),
        "no ES256 key": Issuer().token(acme.login),
        "none": jwt.encode(claims, None, "none"),
        "HS256": jwt.encode(claims, "k" * 32, "HS256", headers={"kid": issuer.key_id}),
        "issuer": issuer.token(acme.login, iss="https://other.test"),
        "audience": issuer.token(acme.login, aud="other"),
        "expired": issuer.token(acme.login, exp=int(time.time()) - 1),
        "not valid yet": issuer.token(acme.login, nbf=int(time.time()) + 300),
        "unknown login": issuer.token("nobody"),
        "not a JWT": acme.token,
    }
    messages = set()
    for count, (reason, token) in enumerate(tokens.items(), 1):
        reply = log_in_with_jwt(site.connect(), token)
        assert reply["ErrorCode"] == errors.SASL_AUTHENTICATION_FAILED
        assert reason in site.audited("login_failed", count)[-1]["reason"]
        assert token not in site.proxy.log() + str(site.audit())
        messages.add(reply["ErrorMessage"])
    assert len(messages) == 1


@pytest.mark.alone
def test_a_connection_ends_with_its_jwt_unless_it_brings_a_new_one(start_site, issuer, jwks, acme, beta):
    site = start_site(acme.toml() + beta.toml() + Issuer.toml(jwks))
    lapsed, renewed, turncoat = (site.connect() for _ in range(3))
    brief = issuer.token(acme.login, exp=int(time.time()) + 3)
    for client in (lapsed, renewed, turncoat):
        assert 0 < log_in_with_jwt(client, brief)["SessionLifetimeMs"] <= 3000
    assert errors.absent_from(log_in_with_jwt(renewed, issuer.token(acme.login)))
    assert not errors.absent_from(log_in_with_jwt(turncoat, issuer.token(beta.login)))
    assert lapsed.is_closed(3 + PROMPTLY)
    assert is_served(renewed)


def test_a_key_file_is_rotated(start_site, issuer, jwks, acme):
    site, successor = start_site(acme.toml() + Issuer.toml(jwks)), Issuer()
    assert accepts(site, issuer.token(acme.login))
    assert "reload refused" in site.reload(lambda: replace_text(jwks, "{}"))
    assert accepts(site, issuer.token(acme.login))
    assert "policy reloaded" in site.reload(lambda: replace_text(jwks, successor.jwks()))
    assert accepts(site, successor.token(acme.login))
    assert not accepts(site, issuer.token(acme.login))


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_key_url_is_rotated(start_site, stack, authority, issuer, acme, scheme):
    certificate = authority.issue("issuer", "localhost") if scheme == "https" else None
    server = stack.enter_context(KeyServer(http_reply(issuer.jwks()), certificate))
    site = start_site(acme.toml() + Issuer.toml(server.url, f'ca = "{authority.path}"' if certificate else ""))
    assert all(accepts(site, issuer.token(acme.login)) for _ in range(3))
    assert [request.split("\r\n")[0] for request in server.requests] == ["GET /keys?v=1 HTTP/1.1"]

    successor = Issuer()
    body = successor.jwks()
    server.reply = f"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n{body}\r\n0\r\n\r\n"
    eventually(lambda: accepts(site, successor.token(acme.login)), within=1 + PROMPTLY)
    assert not accepts(site, issuer.token(acme.login))


def test_keys_outlast_a_reload_while_the_issuer_is_down(start_site, stack, issuer, acme, beta):
    server = stack.enter_context(KeyServer(http_reply(issuer.jwks())))
    site = start_site(acme.toml() + Issuer.toml(server.url))
    assert accepts(site, issuer.token(acme.login))
    server.reply = http_reply("", "503 Service Unavailable")
    assert "policy reloaded" in site.reload(acme.toml() + beta.toml() + Issuer.toml(server.url))
    assert accepts(site, issuer.token(beta.login))


@pytest.mark.parametrize("fault", ["hostname mismatch", "local issuer", "status 302", "1 MiB", "partial"])
def test_keys_from_a_faulty_server_are_not_used(start_site, stack, authority, stranger, issuer, acme, fault):
    signer = stranger if fault == "local issuer" else authority
    certificate = signer.issue("issuer", "other.test" if fault == "hostname mismatch" else "localhost")
    reply = {
        "status 302": http_reply(issuer.jwks(), "302 Found"),
        "1 MiB": http_reply(issuer.jwks() + " " * (1 << 20)),
        "partial": http_reply(issuer.jwks() + " ")[:-1],
    }.get(fault, http_reply(issuer.jwks()))
    server = stack.enter_context(KeyServer(reply, certificate))
    site = start_site(acme.toml() + Issuer.toml(server.url, f'ca = "{authority.path}"') + AUDIT)
    with pytest.raises(Closed):
        accepts(site, issuer.token(acme.login))
    assert {"partial": "truncated"}.get(fault, fault) in site.audited("login_failed")[0]["reason"]


def test_a_silent_issuer_holds_up_only_tokens_with_unknown_keys(start_site, stack, librdkafka, issuer, acme, orders):
    server = stack.enter_context(KeyServer(http_reply(issuer.jwks())))
    site = start_site(acme.toml() + Issuer.toml(server.url) + AUDIT)
    assert accepts(site, issuer.token(acme.login))
    server.reply = None
    server.asked.clear()
    time.sleep(1)  # the least time between two reads

    waiting = [site.connect() for _ in range(8)]
    for client in waiting:
        client.call("SaslHandshake", 1, Mechanism="OAUTHBEARER")
        client.send("SaslAuthenticate", 1, AuthBytes=f"n,,\1auth=Bearer {Issuer().token('x')}\1\1".encode())
    assert server.asked.wait(PROMPTLY)
    assert accepts(site, issuer.token(acme.login))
    librdkafka.round_trip(site.access(acme), orders)
    assert not [entry for entry in site.audit("login_failed") if "within 5 s" in entry["reason"]]
    for client in waiting:
        with pytest.raises(Closed):
            client.receive()
    eventually(lambda: [entry for entry in site.audit("login_failed") if "within 5 s" in entry["reason"]])
