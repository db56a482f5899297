"""Neither strangers nor busy operators keep health, metrics or a revocation waiting, or take much memory."""

import socket
import time
from contextlib import suppress

import pytest

from tests.e2e.support.admin import Operator
from tests.e2e.support.waiting import at_once, wait_for
from tests.e2e.wire.relay import Relay

from .host import logs_in, revoke, status


def send(opened, site, data):
    connection = opened(socket.create_connection(("127.0.0.1", site.proxy.admin_port), timeout=10))
    with suppress(ConnectionError):
        connection.sendall(data)
    return connection


def test_requests_that_wait_for_kafka_do_not_hold_up_a_revocation(plan, opened, single):
    relay, tenants = opened(Relay(single.bootstrap)), ("one", "two", "three")
    site = plan(bootstrap=relay.bootstrap, tenants=tenants)
    site.start()
    client = site.new_client("one")
    (token,) = site.admin.items(f"/clients/{client.login}/tokens")
    request = "GET /api/v1/groups HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n"
    relay.edits["ListGroups"] = lambda *_: time.sleep(9)
    for tenant in (*tenants, None):
        for _ in range(8 if tenant else 100):
            last = send(opened, site, request.format(site.tokens["admin", tenant]).encode())
    start = time.monotonic()
    assert last.recv(12) == b"HTTP/1.1 429"
    site.operator("admin", "one").refused(429, "GET", "/whoami")
    Operator(site.proxy.admin_port, "a-guess").refused(401, "GET", "/whoami")
    assert [status(site, path) for path in ("/healthz", "/metrics")] == [200, 200]
    site.operator("admin", "one").delete(f"/clients/{client.login}/tokens/{token['id']}")
    assert time.monotonic() - start < 7
    wait_for(lambda: logs_in(site, client), False, timeout=10)


def test_wrong_tokens_from_an_operators_address_do_not_hold_up_a_revocation(plan):
    site = plan("[limits]\nfailed_logins_per_minute = 5\n")
    site.start()
    client = site.new_client("live")

    def last_status(tokens):
        return [Operator(site.proxy.admin_port, token).request("GET", "/whoami").status for token in tokens][-1]

    assert last_status(["a-stale-token"] * 20) == 429
    assert last_status([site.tokens["viewer", None]]) == 200
    assert last_status([f"guess-{number}" for number in range(20)]) == 429
    assert last_status([site.tokens["topic_admin", None]]) == 429, "a guess that hits must not stand out"
    revoke(site, client)


@pytest.mark.alone
def test_bodies_stay_within_a_budget(plan, opened):
    site = plan(state=None)
    site.start()
    before = site.proxy.memory_kib()
    body = b" " * (2**20 - 1)
    for _ in range(250):
        send(opened, site, b"POST /api/v1/rescan HTTP/1.1\r\nContent-Length: 1048576\r\n\r\n" + body)
    assert status(site, "/healthz") == 200

    explosive = b'{"id":[' + b"{}," * 340_000 + b"{}]}"
    messages = at_once(lambda _: site.admin.refused(400, "POST", "/namespaces", explosive), range(16))
    assert set(messages) == {"the body is not a JSON object of at most 50000 values"}
    assert site.proxy.memory_kib() - before < 120 * 1024
