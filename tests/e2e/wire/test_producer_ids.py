"""A producer id stands for one producer: not for another tenant's, and not for two spellings at once."""

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.errors import NONE
from tests.e2e.wire.session import commit_request, eventually, produce_request, settled
from tests.e2e.wire.transaction import Transaction

INVALID_PRODUCER_ID_MAPPING, UNKNOWN_PRODUCER_ID, NOT_ENOUGH_REPLICAS = 49, 59, 19
TOPIC_SETTINGS = {
    "default": {},
    "append-time": {"message.timestamp.type": "LogAppendTime"},
    "recompressed": {"compression.type": "gzip"},
    "both": {"message.timestamp.type": "LogAppendTime", "compression.type": "gzip"},
}


def new_producer(session):
    reply = settled(lambda: session.home.call("InitProducerId", 1, TransactionalId=None, TransactionTimeoutMs=1000))
    return reply["ProducerId"], reply["ProducerEpoch"]


def write(client, topic, batch, version=None, **more):
    return errors.code_of(client.call("Produce", version, **produce_request((topic, batch), **more)))


def test_two_names_of_a_topic_both_work_on_any_replica(ours, start_proxy, log_in, acme):
    other = log_in(start_proxy(acme.toml()), acme)
    short, producer = ours.create("t"), new_producer(ours)
    qualified = short.spelled(acme.prefix + "t")
    writes = [
        (topic, records.batch(b"%s %d" % (topic.name.encode(), sequence), producer=producer, sequence=sequence))
        for sequence in (0, 1)
        for topic in (short, qualified)
    ]
    for topic, batch in writes:
        # The second of each is a retry.
        assert [write(session.connect(), topic, batch, 9) for session in (ours, other)] == [NONE, NONE]
    assert ours.read(short) == [records.values(batch)[0] for _, batch in writes]


def test_two_names_in_one_request_are_not_merged(ours, acme):
    short = ours.create("t")
    writes = [(short, records.batch(b"short")), (short.spelled(acme.prefix + "t"), records.batch(b"qualified"))]
    reply = ours.home.call("Produce", 9, **produce_request(*writes))
    assert [errors.code_of(topic) for topic in reply["Responses"]] == [NONE, NOT_ENOUGH_REPLICAS]
    assert write(ours.home, *writes[1], 9) == NONE
    assert ours.read(short) == [b"short", b"qualified"]


@pytest.mark.parametrize("settings", TOPIC_SETTINGS.values(), ids=TOPIC_SETTINGS)
def test_only_a_true_retry_is_acknowledged_as_a_repeat(ours, start_proxy, log_in, acme, settings):
    """In the newest version, which gives a topic by its id, and so hides how the client spelled it."""
    other = log_in(start_proxy(acme.toml()), acme)
    topic, producer = ours.create("t", configs=settings), new_producer(ours)
    first = [records.batch(b"first", producer=producer, sequence=n, timestamp=1000) for n in range(3)]
    when = 1001 if "compression.type" in settings else 1000
    second = [records.batch(b"other", producer=producer, sequence=n, timestamp=when) for n in range(3)]
    assert [write(ours.home, topic, batch) for batch in first] == [NONE] * 3
    for client in (ours.home, other.home):
        assert [write(client, topic, batch) for batch in second] == [UNKNOWN_PRODUCER_ID] * 3
        assert [write(client, topic, batch) for batch in first] == [NONE] * 3
    assert ours.end_offset("t") == 3


def test_a_second_name_in_a_transaction_is_refused_in_words(ours, acme):
    topic, transaction = ours.create("t"), Transaction(ours)
    assert transaction.add("t") == {"t": NONE}
    batches = [
        records.batch(value, producer=transaction.producer, sequence=0, transactional=True) for value in (b"a", b"b")
    ]
    request = produce_request((topic, batches[0]), TransactionalId="tx")
    assert errors.absent_from(settled(lambda: ours.home.call("Produce", 9, **request)))
    request = produce_request((topic.spelled(acme.prefix + "t"), batches[1]), TransactionalId="tx")
    reply = ours.connect().call("Produce", 9, **request)
    assert errors.code_of(reply) == errors.INVALID_TOPIC_EXCEPTION
    assert errors.mentions(reply, "Use one spelling")


def ends_well(transaction):
    assert transaction.call("EndTxn", 3, Committed=True)["ErrorCode"] == NONE
    eventually(lambda: transaction.describe()["TransactionState"], lambda state: state == "CompleteCommit", within=15)


def test_offsets_cannot_be_committed_as_another_tenants_producer(ours, theirs, direct, acme, beta):
    topic, their_topic = ours.create("t"), theirs.create("t")
    victim, attacker = Transaction(ours), Transaction(theirs)
    assert victim.call("AddOffsetsToTxn", 3, GroupId="g")["ErrorCode"] == NONE
    assert victim.commit_offsets(3, topic) == {"t": NONE}

    forged = attacker.identity | {"ProducerId": victim.producer[0], "ProducerEpoch": victim.producer[1] + 5}
    # One of these groups shares a partition of the offsets topic with the victim's.
    for group in ("g0", "g1", "g2"):
        request = commit_request(group, their_topic, **forged)
        reply = settled(lambda r=request: theirs.coordinator(r["GroupId"]).call("TxnOffsetCommit", 3, **r))
        assert errors.code_of(reply) == INVALID_PRODUCER_ID_MAPPING
    ends_well(victim)


def test_a_replica_that_did_not_hand_an_id_out_asks_its_coordinator(ours, start_proxy, log_in, acme):
    topic, transaction = ours.create("t"), Transaction(ours)
    assert transaction.call("AddOffsetsToTxn", 3, GroupId="g")["ErrorCode"] == NONE
    transaction.session = log_in(start_proxy(acme.toml()), acme)
    assert transaction.commit_offsets(3, topic, offset=5) == {"t": NONE}
    ends_well(transaction)
    eventually(lambda: ours.committed("g") == {"t": 5})


def test_a_guest_that_may_only_write_cannot_see_or_be_the_owners_producer(granted, beta):
    guest, owner = granted({"t": ["produce"]})
    topic, (producer_id, epoch) = owner.create("t"), new_producer(owner)
    shared = topic.spelled(beta.prefix + "t")
    assert write(owner.home, topic, records.batch(b"0", producer=(producer_id, epoch), sequence=0)) == NONE

    reply = guest.home.call("DescribeProducers", 0, Topics=[{"Name": shared.name, "PartitionIndexes": [0]}])
    assert errors.code_of(reply) == errors.TOPIC_AUTHORIZATION_FAILED
    assert write(guest.home, shared, records.batch(b"g", producer=(producer_id, epoch + 5), sequence=0)) == NONE
    assert write(owner.home, topic, records.batch(b"1", producer=(producer_id, epoch), sequence=1)) == NONE
    assert owner.read(topic) == [b"0", b"g", b"1"]


def test_a_guest_cannot_write_into_the_owners_transaction(granted, beta):
    guest, owner = granted({"t": ["produce"]})
    topic = owner.create("t")
    shared = topic.spelled(beta.prefix + "t")
    victim, own = Transaction(owner), Transaction(guest)
    assert (victim.add("t"), own.add(shared.name)) == ({"t": NONE}, {shared.name: NONE})

    def write_as(session, where, producer):
        batch = records.batch(b"x", producer=producer, sequence=0, transactional=True)
        request = produce_request((where, batch), TransactionalId="tx")
        return errors.code_of(settled(lambda: session.home.call("Produce", 9, **request)))

    assert write_as(owner, topic, victim.producer) == NONE
    assert write_as(guest, shared, (victim.producer[0], victim.producer[1] + 5)) == INVALID_PRODUCER_ID_MAPPING
    assert write_as(guest, shared, own.producer) == NONE
    ends_well(victim)
    ends_well(own)
