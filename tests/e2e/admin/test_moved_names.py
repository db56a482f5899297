"""A name in use leads where it led, or the change is refused: at a reload, live, and at a start."""

import pytest

from tests.e2e.security.pki import Issuer, replace_text
from tests.e2e.support.admin import unique
from tests.e2e.wire.session import Topic, eventually
from tests.e2e.wire.transaction import Transaction

from .steps import FILED, Filed, admits, readiness


def use_names(session):
    """Gives a check that they still lead to the same things."""
    orders = session.create("orders")
    session.write(orders, b"unread")
    session.commit("g", orders)
    Transaction(session, "tx")

    def check(session):
        assert (session.read(orders), session.committed("g")) == ([b"unread"], {"orders": 1})

    return check


@pytest.mark.parametrize("state", ["", None], ids=["state", "no state"])
def test_a_reload_moves_no_name(deploy, connect, direct, tenant, state):
    ours, theirs, legacy = Filed(tenant), Filed(unique("beta")), unique("legacy")
    inbox = f"{theirs.tenant}.prod.inbox"

    def policy(space="", client="", adopted=(legacy,)):
        return (
            f'{theirs.toml}[namespace."{tenant}/prod"]\nadopt.groups = {list(adopted)}\n{space}\n'
            f'{ours.client_toml}grants = {{ "{theirs.tenant}/prod/inbox" = ["produce"] }}\n{client}\n'
        )

    site = deploy(policy(), state=state)
    session = connect(site, ours.client)
    check, shared = use_names(session), direct.create(inbox)
    session.commit(legacy, Topic("orders"))
    for changed, name in (
        (policy(adopted=[legacy, "g"]), f"{tenant}.prod.g"),
        (policy(adopted=[]), legacy),
        (policy('adopt.topics = ["orders"]'), f"{tenant}.prod.orders"),
        (policy('adopt.transactional_ids = ["tx"]'), f"{tenant}.prod.tx"),
        (policy('dotted_names = "local"'), inbox),
        (policy(client=f'home = "{tenant}/other"'), f"{tenant}.prod.g"),
        (policy(client='names = "cluster"'), f"{tenant}.prod.orders"),
        (policy(f'local_names = ["{theirs.tenant}.*"]'), inbox),
        (policy(f'topic_aliases.orders = "{theirs.tenant}/prod/inbox"'), f"{tenant}.prod.orders"),
    ):
        start = len(site.proxy.log())
        site.write_policy(changed)
        site.logs(f'reload refused.*"{name}".*on purpose|reload refused.*"{name}".*another name', start=start)
        check(session)
    session.write(shared, b"for them")
    assert direct.read(shared) == [b"for them"]

    assert "policy reloaded" in site.reload(policy(adopted=[]) + f'[unowned]\ngroups = ["{legacy}"]\n')
    assert "policy reloaded" in site.reload(policy("active = false", adopted=["g"]))
    assert "policy reloaded" in site.reload(policy(adopted=["g"]))


@pytest.mark.parametrize("state", ["", None], ids=["state", "no state"])
def test_a_home_with_only_an_oauth_rules_clients_keeps_its_names(deploy, direct, tenant, state, tmp_path):
    other, oauth = unique("beta"), Issuer.toml(replace_text(tmp_path / "jwks.json", Issuer().jwks()))
    rule = '[[oauth.rule]]\nclaim = "roles"\nmatch = "(.*)"\nhome = "$1/prod"\n'
    spaces = f'{FILED.toml}[namespace."{other}/prod"]\neveryone = ["produce"]\n[namespace."{tenant}/prod"]\n'
    site = deploy(spaces + oauth + rule, state=state)
    inbox = direct.create(f"{other}.prod.inbox").name

    verdict = site.reload(spaces + 'dotted_names = "local"\n' + oauth + rule)
    assert "reload refused" in verdict and f'rule admits to {tenant}/prod the topic "{inbox}"' in verdict
    start = len(site.proxy.log())
    site.write_policy(spaces + 'dotted_names = "local"\n' + oauth)
    site.logs("policy reloaded", start=start)


def test_a_live_change_moves_no_name(site, ops, connect, direct, tenant):
    other, space = unique("beta"), f"/namespaces/{tenant}/prod"
    ops.post("/namespaces", {"id": f"{other}/prod"})
    client = site.new_client(tenant, grants={f"{other}/prod": ["produce"]})
    check, inbox = use_names(connect(site, client)), direct.create(f"{other}.prod.inbox").name
    for path, body, name in (
        (space, {"adopt": {"groups": ["g"]}}, f"{tenant}.prod.g"),
        (space, {"adopt": {"topics": ["ord*"]}}, f"{tenant}.prod.orders"),
        (space, {"dotted_names": "local"}, inbox),
        (space, {"local_names": [f"{other}.*"]}, inbox),
        (space, {"topic_aliases": {"orders": f"{other}/prod/inbox"}}, f"{tenant}.prod.orders"),
        (f"/clients/{client.login}", {"home": f"{tenant}/other"}, f"{tenant}.prod.orders"),
    ):
        assert name in ops.refused(409, "PATCH", path, body)
    check(connect(site, client))

    ops.patch(space, {"local_names": ["db.*"]})
    ops.run("namespace", "deactivate", f"{tenant}/prod")
    ops.patch(space, {"dotted_names": "local"})
    ops.run("namespace", "activate", f"{tenant}/prod")
    check(connect(site, client))


def test_a_start_refuses_what_a_reload_would(deploy, connect, tenant):
    first, second = Filed(tenant), Filed(unique("over"))
    old = f'{first.client_toml}[namespace."{tenant}/prod"]\nprefix = "{tenant}-"\n'
    new = f'{old}{second.client_toml}[namespace."{second.tenant}/prod"]\nprefix = "{tenant}-over-"\n'
    site = deploy(old)
    session = connect(site, first.client)
    session.commit("over-g", session.create("over-orders"))
    site.stop()
    site.write_policy(new)
    site.start(wait=False)
    _, reason = eventually(lambda: readiness(site.admin), lambda answer: f"{tenant}-over-g" in answer[1])
    assert "on purpose" in reason
    assert not admits(site.proxy, second.client)

    site.write_policy(f'{new}[unowned]\ngroups = ["{tenant}-over-g"]\n')
    site.proxy.wait_until_ready()
    assert connect(site, first.client).listing() == ["over-orders"]
    assert connect(site, second.client).listing() == []
    assert site.user(second.client).groups() == set()


def test_a_replica_follows_files_that_another_has_put_in_force(deploy, connect, tenant):
    newcomer = Filed(tenant)
    wide = f'{FILED.toml}[namespace."{tenant}/wide"]\nprefix = "{tenant}."\n'
    site = deploy(wide, replicas=2)
    site.write_policy(wide + newcomer.toml, replicas=[0])
    site.logs("policy reloaded")
    session = connect(site, newcomer.client)
    session.commit("g", session.create("orders"))
    site.write_policy(wide + newcomer.toml, replicas=[1])
    site.logs("policy reloaded", replica=1)
    assert connect(site, newcomer.client, replica=1).committed("g") == {"orders": 1}


def test_no_start_lets_an_alias_hide_a_topic(deploy, direct, tenant):
    site = deploy(state=None)
    site.stop()
    direct.create(f"{tenant}.prod.rates")
    site.write_policy(f'{FILED.toml}[namespace."{tenant}/prod"]\ntopic_aliases.rates = "{FILED.tenant}/prod/rates"\n')
    site.start(wait=False)
    eventually(lambda: readiness(site.admin), lambda answer: f'would hide topic "{tenant}.prod.rates"' in answer[1])
    assert not admits(site.proxy, FILED.client)
