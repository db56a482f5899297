"""Operations on transactions."""

from tests.e2e.wire import errors
from tests.e2e.wire.differential.group_operations import GROUPS, any_group
from tests.e2e.wire.session import commit_request, eventually, produce_request

NAMES = ["payments", "payments.eu"]


def transact(p):
    """A whole transaction, which is looked at while it is open."""
    name = p.tag + p.chance.choice(NAMES)
    reply = p.call("InitProducerId", TransactionalId=name, TransactionTimeoutMs=600_000)
    producer = (reply["ProducerId"], reply["ProducerEpoch"])
    p.learn_producer(producer[0])
    who = {"TransactionalId": name, "ProducerId": producer[0], "ProducerEpoch": producer[1]}

    topics = p.some_topics(2) if p.chance.random() < 0.3 else [p.existing_topic()]
    adding = {"V3AndBelow" + key: value for key, value in who.items()}
    adding["V3AndBelowTopics"] = [{"Name": topic.name, "Partitions": [0]} for topic in topics]
    if errors.absent_from(p.call("AddPartitionsToTxn", p.version("AddPartitionsToTxn", last=3), **adding)):
        writes = [(topic, p.batch(producer=producer, sequence=0, transactional=True)) for topic in topics]
        p.call("Produce", **produce_request(*writes, TransactionalId=name))
    if p.chance.random() < 0.6:
        group = any_group(p, GROUPS)
        p.call("AddOffsetsToTxn", GroupId=group, **who)
        p.call("TxnOffsetCommit", **commit_request(group, *p.some_topics(), offset=p.chance.randrange(9), **who))
    p.call("DescribeTransactions", TransactionalIds=[name])
    p.call("DescribeProducers", Topics=[{"Name": topic.name, "PartitionIndexes": [0]} for topic in topics])
    p.call("EndTxn", Committed=p.chance.random() < 0.6, **who)

    def state():
        return p.client.call("DescribeTransactions", TransactionalIds=[name])["TransactionStates"][0][
            "TransactionState"
        ]

    eventually(state, lambda text: not text.startswith("Prepare"))


def list_transactions(p):
    pattern = p.chance.choice([None, "", ".*eu", f"^{p.tag}payments$", "eu|x"])
    p.call(
        "ListTransactions",
        StateFilters=p.chance.choice([[], ["CompleteCommit", "Odd"]]),
        TransactionalIdPattern=pattern,
    )
    p.call("DescribeTransactions", TransactionalIds=[p.tag + name for name in NAMES])


WEIGHTS = {transact: 4, list_transactions: 1}
