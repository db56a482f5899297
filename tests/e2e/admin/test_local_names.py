"""`local_names` and `topic_aliases` while the proxy runs, and policies with very many rights."""

import os
import tomllib
from pathlib import Path

import pytest

from tests.e2e.support.admin import Login, unique
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import errors


def test_a_tenants_operator_sets_both_keys_and_they_are_explained_and_exported(deploy, connect, tenant):
    site, other = deploy(tenants=[tenant]), unique("t")
    ours, theirs = site.new_client(tenant), site.new_client(other)
    rates = connect(site, theirs).create("rates")
    space, own = f"{tenant}/prod", site.operator("admin", tenant)
    aliases = {"rates": f"{other}/prod/rates", "void": "no/such/topic"}
    given = ",".join(f"{name}={topic}" for name, topic in aliases.items())
    changed = own.json("namespace", "set", space, "--local-names", "db.*,a.b.c", "--topic-aliases", given)
    assert (changed["local_names"], changed["topic_aliases"]) == (["db.*", "a.b.c"], aliases)

    def explain(name):
        return own.get("/explain", login=ours.login, name=name)

    assert explain("rates") == explain("void")
    assert explain("db.public.users")["cluster_name"] == f"{tenant}.prod.db.public.users"
    assert "internal" in explain("__consumer_offsets")["cannot_create"]
    site.admin.run("grant", "add", ours.login, aliases["rates"], "consume")
    assert (explain("rates")["alias_for"], explain("rates")["listed_as"]) == (aliases["rates"], "rates")
    session = connect(site, ours)
    assert session.describe("rates")["TopicId"] == rates.id

    exported = tomllib.loads(site.admin.run("policy", "export").stdout)["namespace"][space]
    assert exported == {"local_names": ["db.*", "a.b.c"], "topic_aliases": aliases}

    site.admin.run("grant", "remove", ours.login, aliases["rates"])
    assert connect(site, ours).describe("rates")["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
    assert list(own.json("namespace", "set", space, "--topic-aliases", "void=")["topic_aliases"]) == ["rates"]


def test_a_namespace_that_uses_neither_key_is_stored_without_them(site, ops, tenant):
    space = f"{tenant}/prod"
    ops.post("/namespaces", {"id": space, "app_id": "a", "local_names": [], "topic_aliases": {"x": "no/such/x"}})
    ops.patch(f"/namespaces/{space}", {"topic_aliases": {"x": None}})
    stored = [record.value() for record in site.direct.records(site.state_topic) if space.encode() in record.key()]
    assert b"local_names" not in stored[0]
    assert b"topic_aliases" not in stored[-1]
    assert b'"app_id":"a"' in stored[-1]


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"local_names": ["a*b"]}, "one * at its end"),
        ({"topic_aliases": {"rates": "beta.prod.rates"}}, "tenant/namespace/topic"),
        ({"topic_aliases": {"rates": "beta/prod/r*"}}, "tenant/namespace/topic"),
        ({"topic_aliases": {"a/b": "beta/prod/rates"}}, "1 to 249"),
        ({"topic_aliases": {"rates": "own/prod/other"}}, "for a topic elsewhere"),
        ({"topic_aliases": {"__consumer_offsets": "beta/prod/rates"}}, "internal"),
        ({"topic_aliases": {"old": "beta/prod/rates"}, "adopt": {"topics": ["old"]}}, "would hide"),
        ({"topic_aliases": {"own.prod.orders": "beta/prod/rates"}}, "spells in full"),
        ({"topic_settings": {"retention.ms": {"max": 5, "default": -1}}}, "outside the bound"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(ops, keys, fault):
    assert fault in ops.refused(400, "POST", "/namespaces", {"id": "own/prod"} | keys)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_ten_thousand_grants_do_not_make_an_unrelated_change_hold_up_a_worker(deploy, connect, acme, beta):
    grants = "".join(f'"{beta.name}/prod/topic-{number}" = ["consume"]\n' for number in range(10_000))
    site = deploy(beta.toml() + acme.toml(f"[client.grants]\n{grants}"))
    idle = connect(site, Login(acme.login, acme.token))
    connections = [idle.connect() for _ in range(20)]
    before = cpu_seconds(site.proxy.pid)
    newcomer = site.new_client(unique("t"))
    wait_for(lambda: connect(site, newcomer).listing(), [])
    for connection in connections:
        assert errors.absent_from(connection.call("Metadata", 12, Topics=[]))
    # Comparing the grants pairwise for each connection takes over a minute for these two changes.
    assert cpu_seconds(site.proxy.pid) - before < 15
