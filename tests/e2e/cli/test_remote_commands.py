"""Each command once, against a real proxy and Kafka."""

import json
import re
import tomllib

import pytest
from confluent_kafka import TopicPartition

from tests.e2e.security.pki import Authority
from tests.e2e.support.admin import Deployment, Login, unique
from tests.e2e.support.waiting import wait_for

from .command import tenantry


@pytest.fixture
def ops(site):
    return site.admin


@pytest.fixture
def tenant():
    return unique("t")


def rows(result):
    return [re.split(r"  +", line.strip()) for line in result.stdout.splitlines()]


def test_namespace_flags_reach_every_key(ops, tenant):
    space = f"{tenant}/prod"
    created = ops.json(
        *("namespace", "create", space, "--prefix", f"{tenant}-", "--app-id", "app", "--dotted-names", "local"),
        *("--everyone", "consume, produce", "--active", "false", "--clusters", "main"),
        *("--adopt", f"topics={tenant}x,{tenant}y*", "--adopt", f"groups={tenant}g"),
        *("--quota", "topics=5,connections=7", "--quota", "{ partitions = 1_000 }"),
        *("--topic-settings", "retention.ms=..9", "--topic-settings", "cleanup.policy=delete,compact"),
    )
    expected = {
        "prefix": f"{tenant}-",
        "app_id": "app",
        "dotted_names": "local",
        "everyone": ["produce", "consume"],
        "active": False,
        "adopt": {"topics": [f"{tenant}x", f"{tenant}y*"], "groups": [f"{tenant}g"], "transactional_ids": []},
        "quota": {"connections": 7, "topics": 5, "partitions": 1000},
        "topic_settings": {"retention.ms": {"max": 9}, "cleanup.policy": {"allowed": ["delete", "compact"]}},
    }
    assert {key: created[key] for key in expected} == expected

    changed = ops.json(
        *("namespace", "set", space, "--everyone=", "--reset", "app-id,prefix", "--quota", "topics="),
        *("--topic-settings", "retention.ms=1,2", "--topic-settings", "cleanup.policy="),
    )
    assert (changed["everyone"], changed["app_id"], changed["prefix"]) == ([], None, f"{tenant}.prod.")
    assert changed["quota"] == {"connections": 7, "partitions": 1000}
    assert changed["topic_settings"] == {"retention.ms": {"allowed": ["1", "2"]}}

    assert ["active", "true"] in rows(ops.run("namespace", "activate", space))
    ops.run("namespace", "deactivate", space)
    assert ["active", "false"] in rows(ops.run("namespace", "show", space))
    heading, row = rows(ops.run("namespace", "list", "--search", tenant))
    assert (heading[:3], row[:3]) == (["ID", "PREFIX", "ACTIVE"], [space, f"{tenant}.prod.", "false"])
    ops.run("namespace", "delete", space)
    assert ops.json("namespace", "list", "--search", tenant) == []


def test_topic_commands(site, ops, tenant):
    space, topic, cluster_name = f"{tenant}/prod", f"{tenant}/prod/orders", f"{tenant}.prod.orders"
    ops.run("namespace", "create", space)
    ops.run("topic", "create", topic, "--partitions", 2, "--replication-factor", 1, "--settings", "retention.ms=99999")
    ops.run("topic", "grow", topic, "--partitions", 3)
    wait_for(lambda: len(site.direct.leaders(cluster_name)), 3)
    assert rows(ops.run("topic", "list", "--namespace", space))[1:] == [
        [space, "orders", cluster_name, "true", "3", "main"]
    ]
    refusal = ops.run("namespace", "delete", space, "--json", status=1)
    assert (refusal.stdout, len(refusal.stderr.splitlines())) == ("", 1)
    assert "orders" in refusal.stderr

    ops.run("topic", "forget", topic)
    assert ops.json("topic", "list", "--namespace", space) == []
    assert ["recorded", "1", cluster_name] in rows(ops.run("topic", "rescan"))
    ops.run("topic", "delete", topic)
    wait_for(lambda: site.direct.topics(cluster_name), set())

    (site.proxy.directory / "schema.json").write_text('\ufeff{"type": "object"}\r\n')
    made = ops.json("ontology", "create", f"{space}/Car", "--schema", site.proxy.directory / "schema.json")
    assert json.loads(made["schema_json"]) == {"type": "object"}
    assert ops.json("ontology", "create", f"{space}/In", "--notification", "false")["notification_topic"] is None
    ops.run("ontology", "delete", f"{space}/Car")
    assert [row[:2] for row in rows(ops.run("ontology", "list")) if row[0] == space] == [[space, "In"]]
    ops.run("ontology", "delete", f"{space}/In")
    assert ops.json("namespace", "delete", space, "--release")["id"] == space


def test_client_token_grant_and_listing_commands(site, ops, tenant, tmp_path):
    login, other = f"app-prod-{tenant}", f"{tenant}/other"
    ops.run("namespace", "create", other)
    ops.run("topic", "create", f"{other}/rates")
    alias = f"CN={tenant},O=a/b c"
    ops.run("client", "create", "app", "--vertical", "prod", "--tenant", tenant, "--aliases", alias)
    changed = ops.json("client", "set", alias, "--rights", "consume", "--grants", f"{other}/x*=manage")
    assert (changed["rights"], changed["grants"][0]["actions"]) == (["consume"], ["manage"])
    assert ["login", login] in rows(ops.run("client", "show", alias))

    token = ops.run("token", "issue", login, "--expires", "2100-01-01").stdout
    assert re.fullmatch(r"\w+\n", token)
    ops.run("grant", "add", login, other, "consume", "produce")
    assert ops.json("listing", "set", f"{other},{tenant}/*")["namespaces"] == [other, f"{tenant}/*"]
    assert site.user(Login(login, token.strip())).topics() == {f"{tenant}.other.rates"}
    assert [login, other, "produce, consume", "-"] in rows(ops.run("grant", "list", "--login", login))
    assert rows(ops.run("topic", "access", f"{other}/rates"))[1][0] == login

    export = tmp_path / "export.toml"
    export.write_text(ops.run("policy", "export").stdout)
    assert token.strip() not in export.read_text()
    assert tomllib.loads(export.read_text())["listing"]["namespaces"] == [other, f"{tenant}/*"]
    question = ("explain", "--as", alias, f"{other}/rates")
    assert ops.json(*question)["listed_as"] == f"{tenant}.other.rates"
    assert ops.run(*question).stdout == ops.run(*question, "--config", export).stdout

    ops.run("listing", "reset")
    assert ["live", "false"] in rows(ops.run("listing", "show"))
    ops.run("grant", "remove", login, other)
    assert ops.json(*question, status=1)["error"] == "TOPIC_AUTHORIZATION_FAILED"
    _, (token_id, expires, *_) = rows(ops.run("token", "list", login))
    assert expires.startswith("2100-01-01T00:00:00")
    ops.run("token", "revoke", login, token_id)
    assert ops.json("client", "list", "--search", tenant)[0]["tokens"] == 0
    ops.run("client", "delete", login)
    ops.run("client", "show", login, status=1)


def test_messages_and_group_names_cannot_command_the_terminal(site, ops, tenant):
    user = site.user(site.new_client(tenant))
    topic, group, hostile = f"{tenant}/prod/t", "g/\x1b[2J %", "é\x1b]0;x\x07\n\x9b\u202e"
    user.create_topic("t")
    user.produce("t", [hostile, b"\xff", "last"])
    with user.consumer(group, enable_auto_commit=False) as consumer:
        consumer.commit(offsets=[TopicPartition("t", 0, 1)], asynchronous=False)

    peek = ops.run("topic", "peek", topic, "--from-time", "2001-01-01T00:00:00.5Z")
    assert [row[-1] for row in rows(peek)] == ["VALUE", r"é\x1b]0;x\x07\x0a\xc2\x9b\xe2\x80\xae", "base64:/w==", "last"]
    as_json = ops.run("topic", "peek", topic, "--json", "--partition", 0, "--limit", 1).stdout
    assert as_json.isascii()
    assert [message["value"]["data"] for message in json.loads(as_json)["messages"]] == [hostile]
    assert [row[1] for row in rows(ops.run("topic", "peek", topic, "--newest", "--text", "las"))] == ["OFFSET", "2"]

    assert rows(ops.run("group", "list", "--namespace", f"{tenant}/prod"))[1][1] == r"g/\x1b[2J %"
    for inspection in (ops.run("topic", "inspect", topic), ops.run("group", "inspect", f"{tenant}/prod/{group}")):
        assert [f"{tenant}.prod.t", "0", "1", "3", "2"] in rows(inspection)
        assert "\x1b" not in inspection.stdout


def test_a_refused_operator_gets_status_1(site):
    viewer = site.operator("viewer")
    assert "needs the role" in viewer.run("namespace", "create", "a/b", status=1).stderr
    wrong = tenantry("--server", viewer.url, "topic", "list", env={"TENANTRY_TOKEN": "wrong"})
    assert (wrong.returncode, wrong.stdout) == (1, "")
    assert "token is wrong" in wrong.stderr


def test_lists_follow_every_page_over_https(single, tmp_path):
    authority = Authority(tmp_path)
    clients = "".join(f'[[client]]\nname = "c{index}"\n' for index in range(2001))
    admin = f"tls = {{ {authority.issue('proxy', 'localhost').toml()} }}"
    with Deployment(tmp_path, single.bootstrap, clients, state=None, tls=authority.trusting(), admin=admin) as site:
        listed = site.admin.json("client", "list", "--ca", authority.path)
        assert sorted(client["name"] for client in listed) == sorted(f"c{index}" for index in range(2001))
        assert "bad certificate" in site.admin.run("client", "list", status=1).stderr
        trusting = site.admin.env | {"TENANTRY_CA": str(authority.path)}
        assert tenantry("health", env=trusting).stdout == "ok\n"
        assert tenantry("health", "--server", f"https://127.0.0.1:{site.admin.port}", env=trusting).returncode == 1
