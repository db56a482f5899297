"""Clients of one home share its groups and transactions, but not each other's grants."""

import pytest

from tests.e2e.wire import errors
from tests.e2e.wire.members import ConsumerMember, ShareMember, StreamsMember
from tests.e2e.wire.session import TRANSACTION_KEY, Session
from tests.e2e.wire.transaction import Transaction


@pytest.fixture
def pair(start_proxy, log_in, closing, acme, beta):
    """A client with a grant on one of beta's topics, a client of the same home without, and that topic."""
    colleague = acme.toml().replace('name = "app"', 'name = "colleague"')
    grant = f'grants = {{ "{beta.name}/prod" = ["produce", "consume"] }}'
    proxy = start_proxy(acme.toml(grant) + colleague + beta.toml())
    rates = log_in(proxy, beta).create("rates").spelled(beta.prefix + "rates")
    return log_in(proxy, acme), closing(Session(proxy.bootstrap, f"colleague-prod-{acme.name}", acme.token)), rates


def shows(reply, topic):
    return bool(errors.mentions(reply, topic.name)) or topic.id in [value for _, value in errors.leaves(reply)]


@pytest.mark.parametrize("kind", [ConsumerMember, ShareMember])
@pytest.mark.newest
def test_a_groups_description_hides_topics_without_a_right(pair, kind):
    ours, colleague, rates = pair
    member = kind(ours, "g")
    member.beat(SubscribedTopicNames=[rates.name])
    member.await_topics(rates)
    assert shows(member.describe(), rates)
    assert not shows(member.describe(client=colleague.coordinator("g")), rates)


@pytest.mark.newest
def test_a_topology_hides_topics_without_a_right(pair):
    ours, colleague, rates = pair
    member = StreamsMember(ours, "g")
    member.beat(Topology={"Subtopologies": [{"SubtopologyId": "0", "SourceTopics": [rates.name]}]})
    assert shows(member.describe(), rates)
    assert not shows(member.describe(client=colleague.coordinator("g")), rates)


def test_offsets_and_transactions_hide_topics_without_a_right(pair):
    ours, colleague, rates = pair
    ours.commit("g", rates, ours.create("orders"))
    assert (sorted(ours.committed("g")), list(colleague.committed("g"))) == (sorted([rates.name, "orders"]), ["orders"])

    transaction = Transaction(ours)
    transaction.add(rates.name, "orders")
    assert shows(transaction.describe(), rates)
    transaction.client = colleague.coordinator(transaction.name, TRANSACTION_KEY)
    assert [topic["Topic"] for topic in transaction.describe()["Topics"]] == ["orders"]
