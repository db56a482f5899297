"""The tools that teams manage access with work unmodified, and read back what they wrote."""

import os
import re
import subprocess

import pytest

from tests.e2e.clients import install
from tests.e2e.support.admin import Login
from tests.e2e.support.user import TIMEOUT, User
from tests.e2e.support.waiting import at_once
from tests.e2e.wire import errors

from . import access
from .access import ALL, DENY, DESCRIBE, GROUP, PREFIXED, READ, SHA_256, SHA_512, TOPIC, WRITE, Acl, codes

NOTHING = (set(), {}, {})
QUOTA_KEYS = ("producer_byte_rate", "consumer_byte_rate", "request_percentage", "controller_mutation_rate")


class ScramUser(User):
    def __init__(self, team, name, password, mechanism="SCRAM-SHA-512"):
        super().__init__(team.site.proxy.bootstrap, Login(team.login_of(name), password))
        self.mechanism = mechanism

    def librdkafka_settings(self):
        return super().librdkafka_settings() | {"sasl.mechanism": self.mechanism}


def run(team, tool, *lines):
    """Runs kafka-TOOL.sh once for each line of arguments, and gives the outputs."""
    return at_once(lambda line: team.site.user(team.admin).tool(tool, *line.split()).stdout, lines)


def test_kafka_acls_makes_a_producer_and_a_consumer(team):
    team.access.set_password("svc", "secret")
    run(
        team,
        "acls",
        "--add --allow-principal User:svc --producer --consumer --topic orders --group billing "
        "--transactional-id pay --resource-pattern-type prefixed",
        "--add --deny-principal User:svc --deny-host 127.0.0.1 --operation Write --topic orders-eu",
    )
    allowed = [(TOPIC, "orders", operation) for operation in (READ, WRITE, DESCRIBE, access.CREATE)]
    allowed += [(GROUP, "billing", READ), *((access.TRANSACTIONAL_ID, "pay", o) for o in (WRITE, DESCRIBE))]
    denial = Acl("User:svc", WRITE, TOPIC, "orders-eu", permission=DENY, host="127.0.0.1")
    assert team.access.acls() == {denial, *(Acl("User:svc", o, kind, name, PREFIXED) for kind, name, o in allowed)}

    (listing,) = run(team, "acls", "--list --topic orders-eu --resource-pattern-type match")
    assert sorted(re.findall(r"principal=User:svc, host=(\S+), operation=(\w+), permissionType=(\w+)", listing)) == [
        *(("*", operation, "ALLOW") for operation in ("CREATE", "DESCRIBE", "READ", "WRITE")),
        ("127.0.0.1", "WRITE", "DENY"),
    ]

    svc = ScramUser(team, "svc", "secret")
    team.session.create_all("orders-eu", "payroll")
    svc.create_topic("orders")
    producer = svc.producer(transactional_id="pay-1")
    producer.init_transactions(TIMEOUT)
    producer.begin_transaction()
    producer.produce("orders", "one")
    producer.commit_transaction(TIMEOUT)
    with svc.consumer("billing-1") as consumer:
        consumer.subscribe(["orders"])
        assert consumer.poll(TIMEOUT).value() == b"one"
    assert svc.topics() == {"orders", "orders-eu"}
    assert "authorization failed" in svc.kcat("-P", "-t", "orders-eu", input="no\n", check=False).stderr


@pytest.mark.full
def test_kafka_acls_removes_by_pattern_and_manages_the_cluster(team):
    kept = Acl("User:svc", READ, TOPIC, "rates")
    team.access.add(kept, Acl("User:svc", READ, TOPIC, "ord", PREFIXED), Acl("User:*", ALL, TOPIC, "orders"))
    run(
        team,
        "acls",
        "--remove --force --topic orders --resource-pattern-type match",
        "--add --allow-principal User:svc --operation IdempotentWrite --cluster",
    )
    assert team.access.acls() == {kept, Acl("User:svc", access.IDEMPOTENT_WRITE, access.CLUSTER, access.CLUSTER_NAME)}


def test_kafka_configs_makes_a_user_with_a_quota(team):
    run(
        team,
        "configs",
        "--alter --user svc --add-config SCRAM-SHA-256=[iterations=8192,password=secret]",
        "--alter --user svc --add-config producer_byte_rate=1048576,request_percentage=12.5",
    )
    (described,) = run(team, "configs", "--describe --entity-type users")
    assert "'svc' are SCRAM-SHA-256=iterations=8192" in described
    assert set(re.findall(r"\w+=\d+\.\d+", described)) == {"producer_byte_rate=1048576.0", "request_percentage=12.5"}
    team.session.create("orders")
    team.access.add(Acl("User:svc", DESCRIBE, TOPIC, "orders"))
    assert ScramUser(team, "svc", "secret", "SCRAM-SHA-256").topics() == {"orders"}


@pytest.mark.full
def test_kafka_configs_deletes_and_sets_defaults(team):
    team.access.set_password("svc", "secret")
    team.access.set_password("svc", "secret", SHA_256)
    team.access.set_quota("svc", producer_byte_rate=5000)
    run(
        team,
        "configs",
        "--alter --user svc --delete-config SCRAM-SHA-512",
        "--alter --user svc --delete-config producer_byte_rate",
        "--alter --user-defaults --add-config consumer_byte_rate=2048",
    )
    assert team.access.everything() == (set(), {"svc": {SHA_256: 4096}}, {None: {"consumer_byte_rate": 2048}})
    assert "consumer_byte_rate=2048.0" in run(team, "configs", "--describe --user-defaults")[0]


@pytest.mark.parametrize("client", ["franz-go", pytest.param("sarama", id="terraform")])
def test_go_admin_clients(team, client):
    def drive(step):
        login = {"KAFKA_LOGIN": team.admin.login, "KAFKA_TOKEN": team.admin.token}
        env = os.environ | login | {"KAFKA_BOOTSTRAP": team.site.proxy.bootstrap}
        command = [*install.go(client), "access", step, "svc", "secret"]
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT)
        assert result.returncode == 0, result.stderr
        return sorted(result.stdout.splitlines())

    acls = [
        Acl("User:svc", READ, TOPIC, "orders", PREFIXED),
        Acl("User:svc", READ, GROUP, "billing", PREFIXED),
        Acl("User:svc", ALL, TOPIC, "orders-eu", permission=DENY, host="10.0.0.1"),
    ]
    written = sorted(" ".join(["acl", *map(str, acl)]) for acl in acls)
    written += ["quota svc producer_byte_rate 1048576", "user svc SCRAM-SHA-512 8192"]
    assert drive("make") == drive("make") == written
    team.session.create_all("orders-eu", "payroll")
    assert ScramUser(team, "svc", "secret").topics() == {"orders-eu"}
    assert drive("unmake") == []
    assert team.access.everything() == NOTHING


def test_the_rounds_of_strimzis_user_operator(team):
    """It lists everything, batches its changes, and deletes what no KafkaUser declares."""
    team.declare("declared", quota={"produce_bytes_per_second": 5000})
    assert team.access.everything() == NOTHING

    def upsert():
        # It has one salt for as long as it runs, and writes every password at every round.
        batch = [access.upsertion(name, "secret", salt=b"3k2j4h5g6f7d8s9a0q1w2e3r4") for name in ("svc", "my-user")]
        assert codes(team.access.try_users(*batch)) == [errors.NONE] * 2

    def quota(user, **values):
        return access.quota_entry(user, **dict.fromkeys(QUOTA_KEYS) | values)

    # A user with a certificate has ACLs and quotas under its distinguished name, and no password.
    names = ("svc", "CN=tls-user")
    acls = {Acl(f"User:{name}", operation, TOPIC, "orders") for name in names for operation in (READ, DESCRIBE)}
    values = {"consumer_byte_rate": 2097152, "request_percentage": 55, "controller_mutation_rate": 10.5}
    upsert()
    team.access.add(*acls)
    assert codes(team.access.try_quotas(*(quota(name, **values) for name in names))) == [errors.NONE] * 2
    users = {name: {SHA_512: 4096} for name in ("svc", "my-user")}
    assert team.access.everything() == (acls, users, dict.fromkeys(names, values))

    orders = team.session.create("orders")
    svc = team.connect(Login(team.login_of("svc"), "secret"))
    assert svc.read(orders) == []
    upsert()
    assert svc.read(orders) == []

    team.access.remove(*acls)
    team.access.try_quotas(*map(quota, names))
    for name in users:
        team.access.delete_password(name)
    assert team.access.everything() == NOTHING
    again = team.access.client.call("AlterUserScramCredentials", Deletions=[{"Name": "svc", "Mechanism": SHA_512}])
    assert codes(again["Results"]) == [errors.RESOURCE_NOT_FOUND]
    changes = [line for line in team.site.audit("team_change") if line["home"] == team.home]
    assert sum("set SCRAM-SHA-512" in line["reason"] for line in changes) == 1
