"""Grants, [listing], and the ways to spell a topic, as stock clients meet them."""

import json

import pytest

from tests.e2e.support.user import User
from tests.e2e.support.waiting import wait_for

pytestmark = pytest.mark.core

DENIED = "Topic authorization failed"


@pytest.fixture
def rates(operator, beta):
    """A topic of beta's that holds two records, by the name that other tenants use."""
    operator.create_topic(beta.prefix + "rates")
    operator.produce(beta.prefix + "rates", ["1.08", "1.09"])
    return f"{beta.name}.prod.rates"


def grant(owner):
    return f'grants = {{ "{owner.name}/prod" = ["consume"] }}'


def listing(owner):
    return f'[listing]\nnamespaces = ["{owner.name}/prod"]\n'


def listed(user):
    return {topic["topic"] for topic in json.loads(user.kcat("-L", "-J").stdout)["topics"]}


def test_a_grant_reads_by_name_and_lists_only_once_listing_allows(start_proxy, acme, beta, rates):
    clients = acme.toml(grant(beta)) + beta.toml()
    proxy = start_proxy(clients)
    user = User(proxy.bootstrap, acme)
    user.create_topic("own")
    assert user.kcat("-C", "-e", "-t", rates).stdout.split() == ["1.08", "1.09"]
    assert listed(user) == {"own"}

    proxy.write_policy(listing(beta) + clients)
    proxy.restart()
    wait_for(lambda: listed(user), {"own", rates})
    assert set(user.tool("topics", "--list").stdout.split()) == {"own", rates}


def test_a_grant_to_consume_neither_writes_nor_deletes(start_proxy, operator, acme, beta, rates):
    user = User(start_proxy(acme.toml(grant(beta)) + beta.toml()).bootstrap, acme)
    assert DENIED in user.kcat("-P", "-t", rates, input="0.01", check=False).stderr
    deletion = user.admin.delete_topics([rates])[rates].exception()
    assert deletion.args[0].name() == "TOPIC_AUTHORIZATION_FAILED"
    assert operator.values(beta.prefix + "rates") == ["1.08", "1.09"]


def test_listing_alone_gives_no_access(start_proxy, acme, beta, rates):
    user = User(start_proxy(listing(beta) + acme.toml() + beta.toml()).bootstrap, acme)
    assert listed(user) == set()
    for topic in (rates, f"{beta.name}.prod.absent"):
        result = user.kcat("-C", "-e", "-t", topic, check=False)
        assert (result.stdout, DENIED in result.stderr) == ("", True), result.stderr


def read_one_with_kcat(user, topic):
    return user.kcat("-G", "billing", "-Xauto.offset.reset=earliest", "-c1", topic).stdout.strip()


def read_one_with_java(user, topic):
    arguments = ["--topic", topic, "--group", "billing", "--from-beginning", "--max-messages", 1]
    return user.tool("console-consumer", *arguments).stdout.strip()


@pytest.mark.parametrize("read_one", [read_one_with_kcat, pytest.param(read_one_with_java, marks=pytest.mark.full)])
@pytest.mark.parametrize("whose", ["own", "granted"])
def test_one_group_goes_on_under_each_spelling(read_one, whose, start_proxy, operator, acme, beta):
    owner = acme if whose == "own" else beta
    user = User(start_proxy(acme.toml(grant(beta)) + beta.toml()).bootstrap, acme)
    spellings = [f"{owner.name}.prod.orders", f"{owner.name}/prod/orders", f"persistent://{owner.name}/prod/orders"]
    if owner is acme:
        spellings.append("orders")
    topic = owner.prefix + "orders"
    operator.create_topic(topic)
    for number, spelling in enumerate(spellings, 1):
        operator.produce(topic, [f"record-{number}"])
        assert read_one(user, spelling) == f"record-{number}", spelling
        assert operator.committed(acme.prefix + "billing") == {topic: number}
