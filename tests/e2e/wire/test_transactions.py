"""Transactions, and the idempotent producer's sequences."""

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.errors import NONE, TOPIC_AUTHORIZATION_FAILED
from tests.e2e.wire.session import TRANSACTION_KEY, commit_request, eventually, produce_request, settled
from tests.e2e.wire.topic_apis import made_up
from tests.e2e.wire.transaction import Transaction


def listed(session, version=None, **filters):
    replies = [session.node(node).call("ListTransactions", version, **filters) for node in session.addresses]
    return errors.code_of(replies) or sorted(s["TransactionalId"] for r in replies for s in r["TransactionStates"])


def test_a_transaction_in_every_version(ours, theirs, beta):
    orders, foreign = ours.create("orders"), theirs.create("orders").spelled(beta.prefix + "orders")
    bystander = Transaction(theirs)
    bystander.add("orders")

    def nth(api, n, last=99):
        versions = ours.any.versions(api, last=last)
        return versions[n % len(versions)]

    ours.coordinator("g")
    for n in range(7):
        transaction = Transaction(ours, version=nth("InitProducerId", n))
        assert transaction.add("orders", version=nth("AddPartitionsToTxn", n, 3)) == {"orders": NONE}
        batch = records.batch(b"%d" % n, producer=transaction.producer, sequence=0, transactional=True)
        write = produce_request((orders, batch), TransactionalId="tx")
        assert errors.absent_from(settled(lambda w=write, n=n: ours.home.call("Produce", nth("Produce", n - 4), **w)))
        assert transaction.call("AddOffsetsToTxn", nth("AddOffsetsToTxn", n), GroupId="g")["ErrorCode"] == NONE

        version, unknown = nth("TxnOffsetCommit", n), made_up().spelled("no.such.namespace")
        assert transaction.commit_offsets(version, foreign, orders, unknown, offset=n) == (
            {foreign.id: errors.UNKNOWN_TOPIC_ID, orders.id: NONE, unknown.id: errors.UNKNOWN_TOPIC_ID}
            if version >= 6
            else {foreign.name: TOPIC_AUTHORIZATION_FAILED, "orders": NONE, unknown.name: TOPIC_AUTHORIZATION_FAILED}
        )
        state = transaction.describe()
        assert (state["TransactionalId"], state["TransactionState"]) == ("tx", "Ongoing")
        assert sorted(topic["Topic"] for topic in state["Topics"]) == ["__consumer_offsets", "orders"]
        assert transaction.call("EndTxn", nth("EndTxn", n), Committed=True)["ErrorCode"] == NONE
        eventually(lambda n=n: ours.committed("g") == {"orders": n})
    assert ours.read(orders) == [b"%d" % n for n in range(7)]
    assert bystander.call("EndTxn", 3, Committed=True)["ErrorCode"] == NONE


def test_adding_a_refused_partition_fails_whole(ours, beta):
    ours.create("orders")
    transaction = Transaction(ours)
    for version in ours.any.versions("AddPartitionsToTxn", last=3):
        assert transaction.add("orders", beta.prefix + "orders", version=version) == {
            "orders": errors.OPERATION_NOT_ATTEMPTED,
            beta.prefix + "orders": TOPIC_AUTHORIZATION_FAILED,
        }
    assert transaction.describe()["Topics"] == []


def test_transactions_are_listed_per_tenant(ours, theirs, beta):
    names = sorted(["tx", "other", beta.prefix + "tx"])
    for name in names:
        Transaction(ours, name)
    foreign = Transaction(theirs, "secret")
    for version in ours.any.versions("ListTransactions"):
        assert listed(ours, version) == names
        assert listed(ours, version, ProducerIdFilters=[foreign.producer[0]]) == []
    reply = ours.coordinator("secret", TRANSACTION_KEY).call("DescribeTransactions", 0, TransactionalIds=["secret"])
    assert errors.code_of(reply) == errors.TRANSACTIONAL_ID_NOT_FOUND


@pytest.mark.newest
def test_a_pattern_matches_the_tenants_own_ids(ours, theirs, acme):
    for session, name in ((ours, "tx-1"), (ours, "other"), (theirs, "tx-2")):
        Transaction(session, name)
    for pattern, expected in {
        ".*": ["other", "tx-1"],
        "": ["other", "tx-1"],
        "^tx-.$": ["tx-1"],
        "tx": [],
        "x|.*tx.*": ["tx-1"],
        acme.name + ".*": [],
        "x)|(.*": errors.INVALID_REGULAR_EXPRESSION,
    }.items():
        assert listed(ours, 2, TransactionalIdPattern=pattern) == expected


@pytest.mark.newest
def test_a_write_by_id_is_stored_after_the_connection_has_used_two_spellings(ours, acme):
    orders, client = ours.create("orders"), ours.connect()
    for name in ("orders", acme.prefix + "orders"):
        ours.describe(name, client)
    assert errors.absent_from(client.call("Produce", 13, **produce_request((orders, records.batch(b"x")))))
    assert ours.read(orders) == [b"x"]


def test_a_client_that_produces_nothing_has_no_transactions(granted):
    ours, _ = granted({}, extra='rights = ["consume", "manage"]')
    orders = ours.create("orders")
    for api, fields in {
        "FindCoordinator": {"Key": "tx", "CoordinatorKeys": ["tx"], "KeyType": TRANSACTION_KEY},
        "InitProducerId": {"TransactionalId": "tx", "TransactionTimeoutMs": 1000},
        "AddOffsetsToTxn": {"TransactionalId": "tx", "GroupId": "g"},
        "TxnOffsetCommit": commit_request("g", orders, TransactionalId="tx"),
        "EndTxn": {"TransactionalId": "tx"},
        "DescribeTransactions": {"TransactionalIds": ["tx"]},
    }.items():
        for version in ours.any.versions(api, 1 if api == "FindCoordinator" else 0):
            reply = ours.any.call(api, version, **fields)
            assert errors.code_of(reply) == errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED


def write(client, version, *writes):
    reply = client.call("Produce", version, **produce_request(*writes))
    return {topic["Name"]: topic["PartitionResponses"][0] for topic in reply["Responses"]}


def test_a_connection_may_write_under_two_spellings(ours, acme):
    orders = ours.create("orders")
    spellings = [orders, orders.spelled(acme.prefix + "orders"), orders]
    versions = ours.any.versions("Produce", last=12)
    for version in versions:
        client = ours.connect()
        for topic in spellings:
            assert write(client, version, (topic, records.batch(topic.name.encode())))[topic.name]["ErrorCode"] == NONE
    assert ours.read(orders) == [topic.name.encode() for topic in spellings] * len(versions)


def test_two_spellings_in_one_write_never_acknowledge_what_was_not_stored(ours, acme):
    orders = ours.create("orders")
    spellings = [orders, orders.spelled(acme.prefix + "orders")]
    acknowledged = []
    for version in ours.any.versions("Produce", last=12):
        outcome = write(ours.connect(), version, *((t, records.batch(t.name.encode())) for t in spellings))
        assert sorted(outcome) == sorted(topic.name for topic in spellings)
        acknowledged += [name.encode() for name, result in outcome.items() if result["ErrorCode"] == NONE]
    assert ours.read(orders) == acknowledged
