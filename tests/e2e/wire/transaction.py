"""A transactional producer, driven one request at a time."""

from tests.e2e.wire import errors
from tests.e2e.wire.errors import NONE
from tests.e2e.wire.session import TRANSACTION_KEY, commit_request, settled


class Transaction:
    def __init__(self, session, name="tx", version=None, timeout_ms=60_000):
        self.session, self.name = session, name
        self.client = session.coordinator(name, TRANSACTION_KEY)
        start = {"TransactionalId": name, "TransactionTimeoutMs": timeout_ms}
        reply = settled(lambda: self.client.call("InitProducerId", version, **start))
        assert reply["ErrorCode"] == NONE
        self.producer = (reply["ProducerId"], reply["ProducerEpoch"])
        self.identity = {"TransactionalId": name, "ProducerId": self.producer[0], "ProducerEpoch": self.producer[1]}

    def call(self, api, version=None, **fields):
        return settled(lambda: self.client.call(api, version, **self.identity, **fields))

    def add(self, *names, version=3):
        fields = {"V3AndBelow" + key: value for key, value in self.identity.items()}
        fields["V3AndBelowTopics"] = [{"Name": name, "Partitions": [0]} for name in names]
        reply = settled(lambda: self.client.call("AddPartitionsToTxn", version, **fields))
        return {topic["Name"]: errors.code_of(topic) for topic in reply["ResultsByTopicV3AndBelow"]}

    def commit_offsets(self, version, *topics, offset=1):
        request = commit_request("g", *topics, offset=offset, **self.identity)
        reply = settled(lambda: self.session.coordinator("g").call("TxnOffsetCommit", version, **request))
        return {topic.get("Name", topic.get("TopicId")): errors.code_of(topic) for topic in reply["Topics"]}

    def describe(self):
        return self.client.call("DescribeTransactions", 0, TransactionalIds=[self.name])["TransactionStates"][0]
