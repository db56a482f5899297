"""Changes reach every replica and its open connections, and clashing ones are taken in turn."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from tests.e2e.support.admin import Login, unique
from tests.e2e.support.waiting import at_once
from tests.e2e.wire import errors, records
from tests.e2e.wire.session import eventually, produce_request

from .steps import FILED, PROMPTLY, admits, exported, is_refused


def soon(probe):
    return eventually(probe, within=PROMPTLY)


def everywhere(site, client):
    soon(lambda: all(admits(proxy, client) for proxy in site.proxies))
    return client


def issue(operator, login):
    (token,) = operator.run("token", "issue", login).stdout.splitlines()
    return Login(login, token)


def test_listing_set_and_grant_add_show_a_namespace_to_a_connected_client(site, ops, tenant, connect, direct):
    client, other = everywhere(site, site.new_client(tenant)), unique("t")
    session = connect(site, client, replica=1)
    ops.run("namespace", "create", f"{other}/eu")
    ops.run("topic", "create", f"{other}/eu/rates")
    direct.await_topic(rates := f"{other}.eu.rates")

    ops.run("listing", "set", f"{other}/eu")
    soon(lambda: site.operator(replica=1).get("/listing")["namespaces"] == [f"{other}/eu"])
    assert session.listing() == []
    ops.run("grant", "add", client.login, f"{other}/eu", "consume")
    soon(lambda: session.listing() == [rates])

    assert ops.json("listing", "show")["live"]
    ops.run("listing", "reset")
    soon(lambda: session.listing() == [])
    assert not is_refused(session, rates)
    ops.run("grant", "remove", client.login, f"{other}/eu")
    assert session.any.is_closed(PROMPTLY)
    assert is_refused(connect(site, client, replica=1), rates)


def test_a_change_of_rights_or_home_reaches_an_open_connection(site, ops, tenant, connect):
    client = everywhere(site, site.new_client(tenant))
    session = connect(site, client, replica=1)
    orders = session.create("orders")

    def write():
        return errors.code_of(session.home.call("Produce", 9, **produce_request((orders, records.batch(b"x")))))

    assert write() == errors.NONE
    ops.run("client", "set", client.login, "--rights", "consume")
    assert session.any.is_closed(PROMPTLY)
    session = connect(site, client, replica=1)
    assert write() == errors.TOPIC_AUTHORIZATION_FAILED
    ops.run("client", "set", client.login, "--rights", "produce,consume")
    soon(lambda: write() == errors.NONE)

    assert "orders" in ops.run("client", "set", client.login, "--home", f"{tenant}/other", status=1).stderr
    ops.run("namespace", "deactivate", f"{tenant}/prod")
    ops.run("client", "set", client.login, "--home", f"{tenant}/other")
    assert session.any.is_closed(PROMPTLY)
    soon(lambda: site.operator(replica=1).get(f"/clients/{client.login}")["home"] == f"{tenant}/other")
    assert connect(site, client, replica=1).listing() == []


def test_a_client_has_several_tokens_each_shown_once_and_revocable(site, ops, tenant, connect):
    ops.run("client", "create", "app", "--vertical", "prod", "--tenant", tenant)
    login = f"app-prod-{tenant}"
    assert not admits(site.proxy, (login, "no-token-yet"))
    first = everywhere(site, issue(ops, login))
    (first_id,) = (token["id"] for token in ops.json("token", "list", login))
    second = everywhere(site, issue(ops, login))
    old, new = connect(site, first, replica=1), connect(site, second, replica=1)

    state = b"".join(record.value() or b"" for record in site.direct.records(site.state_topic)).decode()
    shown = ops.run("token", "list", login).stdout + ops.run("client", "list", "--json").stdout + exported(ops) + state
    assert "verifier" in state
    assert first.token not in shown and second.token not in shown

    ops.run("token", "revoke", login, first_id)
    assert old.any.is_closed(PROMPTLY)
    assert not admits(site.proxies[1], first)
    assert new.listing() == []
    assert len(ops.json("token", "list", login)) == 1


def test_an_issued_token_works_with_scram_and_for_its_own_client_only(site, tenant):
    client, other = site.new_client(tenant), site.new_client(tenant, name="other")
    for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
        site.user(client).kcat(f"-Xsasl.mechanism={mechanism}", "-L")
    assert not admits(site.proxy, (other.login, client.token))


def test_a_token_expires(site, ops, tenant):
    login = site.new_client(tenant).login
    expires = (datetime.now(UTC) + timedelta(seconds=8)).strftime("%Y-%m-%dT%H:%M:%SZ")
    client = everywhere(site, Login(login, ops.post(f"/clients/{login}/tokens", {"expires": expires})["token"]))
    assert expires in [token["expires"] for token in ops.items(f"/clients/{login}/tokens")]
    eventually(lambda: not admits(site.proxy, client))


def test_a_deleted_client_leaves_nothing_to_its_namesake(site, ops, tenant, connect):
    client = everywhere(site, site.new_client(tenant, grants={f"{FILED.tenant}/prod": ["consume"]}))
    session = connect(site, client, replica=1)
    ops.run("client", "delete", client.login)
    assert session.any.is_closed(PROMPTLY)

    ops.run("client", "create", "app", "--vertical", "prod", "--tenant", tenant)
    assert not admits(site.proxy, client)
    assert ops.items("/grants", login=client.login) == []


def test_a_files_client_can_be_given_tokens_and_grants(site, ops, tenant, connect):
    ops.run("namespace", "create", f"{tenant}/eu")
    ops.run("grant", "add", FILED.client.login, f"{tenant}/eu", "consume")
    ops.run("grant", "add", FILED.client.login, f"{tenant}/eu", "manage")
    connect(site, issue(ops, FILED.client.login)).create(f"{tenant}/eu/rates")
    explained = ops.json("explain", "--server", ops.url, "--as", FILED.client.login, f"{tenant}/eu/rates")
    assert (explained["cluster_name"], explained["rights"]) == (f"{tenant}.eu.rates", ["consume", "manage"])
    assert admits(site.proxy, FILED.client)


CLASHES = {
    "one namespace": lambda t, side: ("/namespaces", {"id": f"{t}/a", "prefix": f"{t}.{side}."}),
    "one prefix": lambda t, side: ("/namespaces", {"id": f"{t}/n{side}", "prefix": f"{t}{'._'[side]}x-"}),
    "one login": lambda t, side: ("/clients", {"name": f"c{side}", "tenant": t, "aliases": [f"svc.{t}"]}),
    "one topic": lambda t, side: ("/topics", {"namespace": f"{FILED.tenant}/prod", "name": t, "partitions": 1 + side}),
}


@pytest.mark.parametrize("clash", CLASHES)
@pytest.mark.parametrize("rounds", [1, pytest.param(15, marks=pytest.mark.full)])
def test_two_replicas_given_clashing_changes_accept_exactly_one(site, clash, rounds):
    # The same object twice is a conflict. Two objects that cannot both be valid are a fault in the second.
    change, refusal = CLASHES[clash], 409 if clash in ("one namespace", "one topic") else 400
    operators = [site.operator(replica=side) for side in (0, 1)]
    for tenant in [unique("t") for _ in range(rounds)]:
        replies = at_once(lambda side, t=tenant: operators[side].request("POST", *change(t, side)), (0, 1))
        won, lost = sorted(replies, key=lambda reply: reply.status)
        assert (won.status, lost.status) == (201, refusal), (won.text, lost.text)
        (kept,) = soon(partial(operators[replies.index(lost)].items, change(tenant, 0)[0], q=tenant))
        assert all(kept[key] == won.json[key] for key in kept.keys() & {"id", "prefix", "login", "partitions"})


def test_two_replicas_lose_none_of_each_others_changes(site, ops, tenant):
    login = site.new_client(tenant).login

    def work(side):
        operator = site.operator(replica=side)
        for index in range(3):
            operator.post("/namespaces", {"id": f"{tenant}/n{side}{index}"})
        operator.post("/grants", {"login": login, "target": f"{tenant}/*", "actions": [("produce", "consume")[side]]})

    at_once(work, (0, 1))
    soon(lambda: len(ops.items("/namespaces", q=f"{tenant}/n")) == 6)
    soon(lambda: [grant["actions"] for grant in ops.items("/grants", login=login)] == [["produce", "consume"]])
