"""The same topics, live groups of every kind and open transactions, on a broker or in a home."""

from tests.e2e.wire import errors, members
from tests.e2e.wire.session import commit_request, eventually, settled
from tests.e2e.wire.transaction import Transaction

INTERNAL_TOPIC = "app-log"
TOPICS = ["orders", "orders-eu", "rates", INTERNAL_TOPIC]
ABSENT_TOPICS = ["orders-new", "gone"]
GROUPS = CLASSIC, CONSUMER, SHARE, STREAMS = ["billing", "billing-eu", "workers", "app"]
TRANSACTIONS = ["pay", "pay-eu", "refund"]
TOPOLOGY = {
    "Subtopologies": [
        {"SubtopologyId": "0", "SourceTopics": ["orders"], "StateChangelogTopics": [{"Name": INTERNAL_TOPIC}]}
    ]
}


class World:
    """Nothing in it times out on the broker of `oracle.running`."""

    def __init__(self, session, lifetime_ms):
        self.topics = {topic.name: topic for topic in session.create_all(*TOPICS)}
        used = [self.topics["orders"], self.topics["rates"]]
        names = [topic.name for topic in used]

        classic = members.ClassicMember(session, CLASSIC)
        classic.session_ms = lifetime_ms
        classic.join(members.subscription(*names))
        classic.sync({classic: members.assignment(*names)})
        commit = commit_request(CLASSIC, *used, MemberId=classic.id, GenerationIdOrMemberEpoch=classic.generation)
        assert errors.absent_from(classic.client.call("OffsetCommit", **commit))

        for member in (members.ConsumerMember(session, CONSUMER), members.ShareMember(session, SHARE)):
            member.beat(SubscribedTopicNames=names)
            member.await_topics(*used)
        streams = members.StreamsMember(session, STREAMS)
        streams.beat(Topology=TOPOLOGY)
        eventually(lambda: streams.beat() and streams.describe()["Members"][0]["Assignment"]["ActiveTasks"])

        self.producers = {}
        for name in TRANSACTIONS:
            transaction = Transaction(session, name, timeout_ms=lifetime_ms)
            assert set(transaction.add(*names).values()) == {errors.NONE}
            self.producers[name] = transaction.producer
        settled(lambda: session.home.call("DescribeShareGroupOffsets", Groups=[{"GroupId": SHARE, "Topics": None}]))
