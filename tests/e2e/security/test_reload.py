"""Changing the policy, tokens and certificates of a running proxy."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from devtools.ports import free_ports
from tests.e2e.wire import errors
from tests.e2e.wire.session import Topic

from .deployment import is_served
from .pki import replace_text

RELOADED, REFUSED = "policy reloaded", "reload refused"


def test_sighup_reloads(start_site, acme):
    site = start_site(acme.toml())
    client = site.connect(acme)
    assert RELOADED in site.reload(lambda: os.kill(site.proxy.pid, signal.SIGHUP))
    assert is_served(client)


def test_real_clients_do_not_notice_reloads(start_site, client, acme, beta, orders):
    site = start_site(acme.toml())
    assert not site.admits(beta)
    with ThreadPoolExecutor() as pool:
        trip = pool.submit(client.round_trip, site.access(acme), orders, count=5, pause=0.2)
        reloads = 0
        while not trip.done():
            reloads += 1
            assert RELOADED in site.reload(acme.toml(f'aliases = ["alias{reloads}"]') + beta.toml())
    assert trip.result().disconnects == 0
    assert reloads > 1
    assert site.admits(beta)


def test_only_connections_with_a_withdrawn_token_are_closed(start_site, acme, beta):
    old = replace(acme, token="to-be-withdrawn")
    site = start_site(acme.toml().replace("tokens = [", f'tokens = [{{ plain = "{old.token}" }}, ') + beta.toml())
    doomed, *others = site.connect(old), site.connect(acme), site.connect(beta)
    site.proxy.write_policy(acme.toml() + beta.toml())
    assert doomed.is_closed(1)
    assert all(map(is_served, others))
    assert not site.admits(old)


def test_a_login_under_way_cannot_use_a_withdrawn_token(start_site, acme):
    site = start_site(acme.toml())
    client = site.connect()
    client.call("SaslHandshake", 1, Mechanism="PLAIN")
    assert RELOADED in site.reload(replace(acme, token="new").toml())
    with suppress(OSError):
        client.call("SaslAuthenticate", 1, AuthBytes=f"\0{acme.login}\0{acme.token}".encode())
    assert not is_served(client)


@pytest.mark.parametrize("loss", ["right", "grant", "everyone", "client", "active"])
def test_a_client_that_loses_a_right_is_closed(start_site, acme, beta, loss):
    def policy(without=None):
        rights = ["produce"] + ["consume"] * (without != "right")
        grants = "" if without == "grant" else f'grants = {{ "{beta.name}/prod" = ["consume"] }}'
        everyone = [] if without == "everyone" else ["produce"]
        spaces = f'[namespace."{beta.name}/prod"]\neveryone = {everyone}\n'
        spaces += f'[namespace."{acme.name}/prod"]\nactive = {str(without != "active").lower()}\n'
        return spaces + beta.toml() + ("" if without == "client" else acme.toml(f"rights = {rights}\n{grants}"))

    site = start_site(policy())
    doomed, bystander = site.connect(acme), site.connect(beta)
    assert RELOADED in site.reload(policy(without=loss))
    assert doomed.is_closed(1)
    assert is_served(bystander)


def test_a_new_right_applies_to_open_connections(start_site, acme, beta, orders):
    site = start_site(acme.toml() + beta.toml())
    guest = site.session(beta)
    assert guest.describe(acme.prefix + orders)["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
    assert RELOADED in site.reload(acme.toml() + beta.toml(f'grants = {{ "{acme.name}/prod" = ["produce"] }}'))
    guest.write(Topic(acme.prefix + orders), b"welcome")


def test_a_swapped_symlink_brings_new_tokens_and_certificates(start_site, authority, tmp_path, acme, beta):
    def publish(version, token):
        """As the kubelet does: each file is a link through ..data, which is swapped in one step."""
        directory = tmp_path / version
        directory.mkdir()
        certificate = authority.issue(version, "localhost")
        (directory / "token").write_text(token)
        certificate.path.rename(directory / "tls.crt")
        certificate.key.rename(directory / "tls.key")
        (tmp_path / "..draft").symlink_to(version)
        (tmp_path / "..draft").replace(tmp_path / "..data")

    def served_name():
        return site.connect(beta).socket.getpeercert()["subject"][0][0][1]

    publish("first", acme.token)
    for name in ("token", "tls.crt", "tls.key"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    policy = acme.toml().replace(f'plain = "{acme.token}"', f'file = "{tmp_path}/token"') + beta.toml()
    site = start_site(policy, tls=f'certificate = "{tmp_path}/tls.crt", key = "{tmp_path}/tls.key"')
    doomed, bystander = site.connect(acme), site.connect(beta)
    assert served_name() == "first"

    assert RELOADED in site.reload(lambda: publish("second", "rotated"))
    assert served_name() == "second"
    assert doomed.is_closed(1)
    assert site.admits(replace(acme, token="rotated"))
    assert is_served(bystander)


def test_a_certificate_without_its_key_is_not_taken(start_site, authority, acme):
    current, upcoming = authority.issue("current", "localhost"), authority.issue("upcoming", "localhost")
    site = start_site(acme.toml(), tls=current.toml())
    assert REFUSED in site.reload(lambda: replace_text(current.path, upcoming.path.read_text()))
    assert site.admits(acme)
    assert RELOADED in site.reload(lambda: replace_text(current.key, upcoming.key.read_text()))
    assert site.admits(acme)


def test_withdrawing_an_authority_closes_its_clients(start_site, authority, stranger, tmp_path, acme):
    trusted = replace_text(tmp_path / "clients.pem", authority.path.read_text() + stranger.path.read_text())
    site = start_site(acme.toml(), tls=f'client_ca = "{trusted}"')
    doomed, kept = (site.connect(tls=authority.trusting(ca.issue(acme.login))) for ca in (stranger, authority))
    assert is_served(doomed)
    assert is_served(kept)
    assert RELOADED in site.reload(lambda: replace_text(trusted, authority.path.read_text()))
    assert doomed.is_closed(1)
    assert is_served(kept)


def test_an_included_file_may_come_and_go(start_site, tmp_path, acme, beta):
    site = start_site(acme.toml())
    config = site.proxy.config
    assert RELOADED in site.reload(
        lambda: replace_text(config, f'include = ["{tmp_path}/*.toml"]\n{config.read_text()}')
    )
    assert RELOADED in site.reload(lambda: replace_text(tmp_path / "beta.toml", beta.toml()))
    client = site.connect(beta)
    assert RELOADED in site.reload((tmp_path / "beta.toml").unlink)
    assert client.is_closed(1)


@pytest.mark.parametrize(
    ("addition", "reason"),
    [
        ("[[client", r"policy\.toml:\d+:\d+"),
        ("[limits]\nconections = 1", "conections"),
    ],
    ids=["syntax", "unknown key"],
)
def test_a_bad_file_is_refused_whole(start_site, acme, beta, addition, reason):
    site = start_site(acme.toml())
    client = site.connect(acme)
    assert REFUSED in site.reload(beta.toml() + addition)
    site.logs(reason)
    assert is_served(client)
    assert (site.admits(acme), site.admits(beta)) == (True, False)
    assert RELOADED in site.reload(acme.toml() + beta.toml())


@pytest.mark.parametrize("addition", ['[[listener]]\nbind = "127.0.0.1:{port}"', "[server]\nthreads = 7"])
def test_a_file_that_needs_a_restart_gives_nothing(start_site, acme, beta, addition):
    site = start_site(acme.toml())
    client = site.connect(acme)
    verdict = site.reload(acme.toml() + beta.toml() + addition.format(port=free_ports(11)))
    assert REFUSED in verdict and "restart" in verdict
    assert is_served(client)
    assert not site.admits(beta)
    assert RELOADED in site.reload(acme.toml() + beta.toml())


@pytest.mark.parametrize("change", ["longer prefix", "adopt topic", "adopt group", "adopt transaction", "move"])
def test_existing_names_are_not_handed_over(start_site, acme, beta, orders, change):
    site = start_site(acme.toml() + beta.toml())
    session = site.session(acme)
    session.commit("readers", Topic(orders))
    started = session.coordinator("writer", 1).call(
        "InitProducerId", 4, TransactionalId="writer", TransactionTimeoutMs=999
    )
    assert errors.absent_from(started)

    theirs = f'{acme.toml()}[namespace."{beta.name}/prod"]\n'
    policy, name = {
        "longer prefix": (f'{theirs}prefix = "{acme.prefix}ord"', orders),
        "adopt topic": (f'{theirs}adopt.topics = ["{acme.prefix}orders"]', orders),
        "adopt group": (f'{theirs}adopt.groups = ["{acme.prefix}read*"]', "readers"),
        "adopt transaction": (f'{theirs}adopt.transactional_ids = ["{acme.prefix}writer"]', "writer"),
        "move": (f'{acme.toml()}[namespace."{acme.name}/prod"]\nprefix = "{acme.name}.new."', orders),
    }[change]
    assert REFUSED in site.reload(beta.toml() + policy)
    site.logs(acme.prefix + name)
    assert session.listing() == [orders]


def test_names_that_do_not_exist_may_change_hands(start_site, acme, beta, orders):
    site = start_site(acme.toml() + beta.toml())
    assert RELOADED in site.reload(f'{acme.toml()}[namespace."new/space"]\nprefix = "{acme.prefix}unused."')
    assert not site.admits(beta)
