"""Quotas cannot be outrun, and do not outstay their cause. Nor does the limit on failed logins."""

import time
from contextlib import suppress
from dataclasses import replace

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.client import LoginFailed
from tests.e2e.wire.frames import Closed
from tests.e2e.wire.session import Topic, eventually, fetch_request, produce_request

from .deployment import PROMPTLY, is_served, log_in_with_jwt
from .pki import Issuer, replace_text
from .test_quotas import RATE, quota

BATCH = records.batch(bytes(5 * RATE))


def fetched_bytes(reply):
    return sum(len(p["Records"] or b"") for topic in reply["Responses"] for p in topic["Partitions"])


def test_a_fetch_is_cut_and_a_raised_quota_pays_its_debt(start_site, broker, acme, orders):
    for _ in range(6):
        broker.operator.write(Topic(acme.prefix + orders), bytes(5 * RATE))
    site = start_site(acme.toml() + quota(acme, fetch_bytes_per_second=RATE // 100))
    reader = site.session(acme).home
    reply = reader.call("Fetch", 12, **fetch_request(Topic(orders)))
    assert fetched_bytes(reply) == len(BATCH)
    assert 0 < reply["ThrottleTimeMs"] <= 2000

    reader.send("Fetch", 12, **fetch_request(Topic(orders), offset=1))
    site.reload(acme.toml() + quota(acme, fetch_bytes_per_second=1000 * RATE))
    reader.socket.settimeout(PROMPTLY)
    assert fetched_bytes(reader.receive()) == 5 * len(BATCH)


def test_fetches_that_are_sent_together_do_not_all_pass(start_site, broker, acme, orders):
    site = start_site(acme.toml() + quota(acme, fetch_bytes_per_second=RATE // 100), tls=False)
    readers = [site.connect(acme) for _ in range(4)]
    for reader in readers:
        reader.send("Fetch", 12, **fetch_request(Topic(orders), MinBytes=1, MaxWaitMs=20_000))
    broker.operator.write(Topic(acme.prefix + orders), bytes(5 * RATE))
    time.sleep(1)
    answered = 0
    for reader in readers:
        reader.socket.settimeout(0.3)
        with suppress(TimeoutError):
            answered += fetched_bytes(reader.receive()) > 0
        reader.close()
    assert answered == 1


def test_a_new_connection_owes_what_its_home_owes(start_site, broker, acme, orders):
    site = start_site(acme.toml() + quota(acme, produce_bytes_per_second=RATE // 100), tls=False)
    write = produce_request((Topic(orders), records.batch(bytes(RATE // 2))))
    with site.connect(acme) as first:
        assert errors.absent_from(first.call("Produce", 9, **write))
    writers = [site.connect(acme) for _ in range(4)]
    for writer in writers:
        writer.send("Produce", 9, **write)
    time.sleep(1)
    assert broker.operator.end_offset(acme.prefix + orders) == 1
    site.reload(acme.toml())
    assert [errors.found_in(writer.receive()) for writer in writers] == [set()] * 4


def test_a_connection_that_closes_while_it_is_throttled_is_given_back(start_site, acme, orders):
    site = start_site(acme.toml() + quota(acme, produce_bytes_per_second=1000, connections=1), tls=False)
    write = produce_request((Topic(orders), BATCH))
    with site.connect(acme) as client:
        assert errors.absent_from(client.call("Produce", 9, **write))
        client.send("Produce", 9, **write)
    eventually(lambda: site.admits(acme), within=2 * PROMPTLY)


def test_a_connection_that_closes_while_its_broker_hangs_is_given_back(start_site, broker, acme, orders):
    site = start_site(acme.toml() + quota(acme, connections=1), tls=False)
    with site.connect(acme) as client:
        # To the proxy, a broker that sits on a fetch is one that hangs.
        for _ in range(200):
            client.send("Fetch", 12, **fetch_request(Topic(orders), MinBytes=1, MaxWaitMs=20_000))
    eventually(lambda: site.admits(acme), within=PROMPTLY)


def test_one_teams_stale_token_locks_out_no_other_team(start_site, acme, beta):
    site = start_site("[limits]\nfailed_logins_per_minute = 3\n" + acme.toml() + beta.toml(), tls=False)
    stale = replace(acme, token="stale")
    for _ in range(3):
        with pytest.raises(LoginFailed):
            site.connect(stale)
    # From here on a guess learns nothing, whether it is right or wrong.
    for guess in (stale, acme, replace(beta, name="nobody")):
        with pytest.raises(Closed):
            site.connect(guess)
    assert site.admits(beta)
    for guess in (replace(beta, token="guess"), beta):
        with pytest.raises(Closed):
            site.connect(guess)


def test_a_fetch_outlives_its_jwt_and_the_client_logs_in_again(start_site, broker, tmp_path, acme, orders):
    issuer = Issuer()
    site = start_site(acme.toml() + Issuer.toml(replace_text(tmp_path / "jwks.json", issuer.jwks())))
    renewing, forgetful = site.connect(), site.connect()
    expires = int(time.time()) + 3
    for client in (renewing, forgetful):
        assert errors.absent_from(log_in_with_jwt(client, issuer.token(acme.login, exp=expires)))
        client.send("Fetch", 12, **fetch_request(Topic(orders), MinBytes=1, MaxWaitMs=30_000))
    time.sleep(expires + 0.7 - time.time())
    broker.operator.write(Topic(acme.prefix + orders), b"late")
    assert [fetched_bytes(client.receive()) > 0 for client in (renewing, forgetful)] == [True, True]
    assert errors.absent_from(log_in_with_jwt(renewing, issuer.token(acme.login)))
    assert (is_served(renewing), is_served(forgetful)) == (True, False)
