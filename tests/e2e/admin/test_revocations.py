"""Nothing holds up taking access away, and nothing brings it back."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.support.admin import Login, unique
from tests.e2e.wire.relay import Relay
from tests.e2e.wire.session import eventually

from .steps import FILED, PROMPTLY, Filed, admits, is_refused, owners

WITH_AND_WITHOUT_STATE = pytest.mark.parametrize("state", ["", None], ids=["state", "no state"])


class SlowSurveys(Relay):
    """The way to a cluster, on which a listing of groups waits until `release`."""

    def __init__(self, bootstrap):
        self._released = threading.Event()
        super().__init__(bootstrap, answer=self._hold)

    def _hold(self, request):
        if request.api == "ListGroups":
            self._released.wait(60)

    def release(self):
        self._released.set()


def rotated(filed):
    """The client's table with another token, and its login with that."""
    return filed.client_toml.replace(filed.client.token, "rotated"), filed.client._replace(token="rotated")


def issue(ops, login):
    return Login(login, ops.post(f"/clients/{login}/tokens")["token"])


def reload_one(site, replica, policy):
    proxy = site.proxies[replica]
    start = len(proxy.log())
    site.write_policy(policy, replicas=[replica])
    os.kill(proxy.pid, signal.SIGHUP)
    site.logs("policy reloaded", replica=replica, start=start)


@WITH_AND_WITHOUT_STATE
def test_a_team_with_topics_goes_while_another_rotates_its_token(deploy, connect, tenant, state):
    leaving, (table, client) = Filed(tenant), rotated(FILED)
    site = deploy(FILED.client_toml + leaving.toml, state=state)
    session = connect(site, leaving.client)
    session.commit("g", session.create("orders"))

    assert "policy reloaded" in site.reload(table)
    assert [admits(site.proxy, login) for login in (leaving.client, FILED.client, client)] == [False, False, True]
    if state is not None:
        assert owners(site.admin, tenant) == {}


@WITH_AND_WITHOUT_STATE
def test_a_refused_reload_still_revokes_and_is_tried_again(deploy, connect, direct, tenant, state):
    owner, leaving, (table, client) = Filed(tenant), Filed(unique("leaving")), rotated(FILED)
    grant = f'grants = {{ "{tenant}/prod" = ["consume"] }}\n'
    site = deploy(FILED.client_toml + grant + owner.toml + leaving.toml, state=state)
    session = connect(site, owner.client)
    session.commit("over-g", session.create("orders"))
    newcomer = Filed(unique("new"))
    taking = f'{newcomer.client_toml}[namespace."{newcomer.tenant}/prod"]\nprefix = "{tenant}.prod.over-"\n'

    verdict = site.reload(table + owner.toml + taking)
    assert "reload refused" in verdict and f"{tenant}.prod.over-g" in verdict and "[unowned]" in verdict
    assert not [login for login in (FILED.client, leaving.client, newcomer.client) if admits(site.proxy, login)]
    assert is_refused(connect(site, client), f"{tenant}.prod.orders")
    assert session.committed("over-g") == {"orders": 1}

    start = len(site.proxy.log())
    direct.coordinator(f"{tenant}.prod.over-g").call("DeleteGroups", 2, GroupsNames=[f"{tenant}.prod.over-g"])
    site.logs("policy reloaded", start=start)
    assert admits(site.proxy, newcomer.client)


def test_no_other_fault_keeps_a_withdrawn_token_alive(deploy, tenant, tmp_path):
    other, secret = Filed(tenant), tmp_path / "token"
    secret.write_text(other.client.token)
    from_file = other.client_toml.replace(f'plain = "{other.client.token}"', f'file = "{secret}"')
    site = deploy(FILED.client_toml + from_file, state=None)
    current = FILED.client
    for fault in (
        "[server]\nthreads = 7\n",
        f'[oauth]\nissuer = "https://issuer.test"\naudience = "kafka"\njwks = "{tmp_path}/absent.json"\n',
        f'[[client]]\nname = "new"\ntokens = [{{ file = "{tmp_path}/absent" }}]\n',
    ):
        withdrawn, current = current, current._replace(token=unique("token"))
        policy = FILED.client_toml.replace(FILED.client.token, current.token) + from_file + fault
        assert "reload refused" in site.reload(policy)
        assert (admits(site.proxy, withdrawn), admits(site.proxy, current)) == (False, True), fault

    secret.unlink()
    assert "reload refused" in site.reload(from_file)
    assert (admits(site.proxy, current), admits(site.proxy, other.client)) == (False, True)


def test_no_revocation_waits_for_a_survey(opened, deploy, single, tenant):
    route = opened(SlowSurveys(single.bootstrap))
    site = deploy(FILED.client_toml, bootstrap=route.bootstrap)
    ops, revoked, deleted = site.admin, site.new_client(tenant), site.new_client(tenant, "alone")
    (token,) = ops.items(f"/clients/{revoked.login}/tokens")
    adopting = f'[namespace."{tenant}/filed"]\nadopt.groups = ["{tenant}-filed"]\n'
    table, client = rotated(FILED)
    with ThreadPoolExecutor() as pool:
        try:
            change = pool.submit(ops.post, "/namespaces", {"id": f"{tenant}/x", "adopt": {"groups": [tenant]}})
            site.write_policy(FILED.client_toml + adopting)
            eventually(lambda: route.seen("ListGroups"))

            ops.delete(f"/clients/{revoked.login}/tokens/{token['id']}")
            assert not admits(site.proxy, revoked)
            deletion = pool.submit(ops.delete, f"/clients/{deleted.login}")
            site.write_policy(table + adopting)
            eventually(lambda: not admits(site.proxy, deleted) and admits(site.proxy, client), within=PROMPTLY)
            assert not admits(site.proxy, FILED.client)
            assert not change.done()
        finally:
            route.release()
        assert (change.result()["id"], deletion.result()["login"]) == (f"{tenant}/x", deleted.login)
    site.logs("policy reloaded")
    assert {space["id"] for space in ops.items("/namespaces", q=tenant)} == {
        f"{tenant}/{name}" for name in ("filed", "prod", "x")
    }


@pytest.mark.parametrize("by", ["reload", "restart"])
def test_what_a_dropped_client_was_given_live_stays_dead(deploy, tenant, by):
    filed = Filed(tenant)
    site = deploy(FILED.toml + filed.toml)
    issued = issue(site.admin, filed.client.login)
    site.admin.run("grant", "add", filed.client.login, f"{FILED.tenant}/prod", "consume")
    site.admin.run("grant", "add", FILED.client.login, f"{tenant}/prod", "consume")
    for policy in (FILED.toml, FILED.toml + filed.toml):
        if by == "reload":
            assert "policy reloaded" in site.reload(policy)
        else:
            site.stop()
            site.write_policy(policy)
            site.start()
    assert (admits(site.proxy, issued), admits(site.proxy, filed.client)) == (False, True)
    assert site.admin.items("/grants") == []
    site.proxy.restart()
    assert not admits(site.proxy, issued)


def test_what_a_file_took_over_from_the_api_does_not_come_back_when_the_file_drops_it(deploy, tenant):
    site = deploy()
    copied = site.new_client(tenant)
    other, filed = issue(site.admin, copied.login), Filed(tenant)
    assert "policy reloaded" in site.reload(FILED.toml + filed.toml.replace(filed.client.token, copied.token))
    assert "policy reloaded" in site.reload(FILED.toml + filed.toml)
    assert (admits(site.proxy, copied), admits(site.proxy, other)) == (False, True)
    assert "policy reloaded" in site.reload(FILED.toml)
    assert not admits(site.proxy, other)
    site.proxy.restart()
    assert (admits(site.proxy, copied), admits(site.proxy, other)) == (False, False)


def test_what_a_file_took_over_does_not_come_back_when_a_restart_drops_it(deploy, tenant):
    site = deploy(replicas=2)
    copied = site.new_client(tenant)
    other, filed = issue(site.admin, copied.login), Filed(tenant)
    taken_over = FILED.toml + filed.toml.replace(filed.client.token, copied.token)

    def restart(replica, policy):
        site.proxies[replica].stop()
        site.write_policy(policy, replicas=[replica])
        site.proxies[replica].start()
        return [admits(site.proxies[replica], login) for login in (copied, other)]

    def stored(lead):
        return [record.value() for record in site.direct.records(site.state_topic) if record.key().startswith(lead)]

    reload_one(site, 0, taken_over)
    assert admits(site.proxies[1], copied), "it ran before the takeover"
    assert restart(1, FILED.toml) == [False, False], "its files may lag, or may have dropped the client"
    note = f"deletion/_tenantry/taken/{tenant}/{copied.login}/".encode()
    eventually(lambda: len(set(stored(note))) > 3)  # of the client and a token: empty, and each questioned twice
    reload_one(site, 1, taken_over)
    assert [admits(site.proxies[1], login) for login in (copied, other)] == [True, True]

    assert restart(0, FILED.toml + filed.toml) == [False, True]
    site.proxies[1].stop()
    assert restart(0, FILED.toml) == [False, False]
    eventually(lambda: stored(b"token/").count(None) >= 2)
    assert restart(0, FILED.toml + filed.toml) == [False, False]


def test_a_replica_whose_files_lag_destroys_no_token(deploy, tenant):
    filed = Filed(tenant)
    site, newer = deploy(replicas=2), FILED.toml + filed.toml
    reload_one(site, 0, newer)
    issued = issue(site.admin, filed.client.login)
    reload_one(site, 1, FILED.toml + "# an unrelated edit\n")
    site.proxies[1].restart()
    reload_one(site, 1, newer)
    assert [admits(proxy, issued) for proxy in site.proxies] == [True, True]

    # It passes late through a file that lacked the client.
    reload_one(site, 0, FILED.toml)
    reload_one(site, 0, newer)
    second = issue(site.admin, filed.client.login)
    reload_one(site, 1, FILED.toml)
    reload_one(site, 1, newer)
    assert [(admits(proxy, issued), admits(proxy, second)) for proxy in site.proxies] == [(False, True)] * 2
