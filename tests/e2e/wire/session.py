"""One user's connections to a whole cluster, with the routine steps that tests build on."""

import time
import uuid
from typing import NamedTuple

from tests.e2e.wire import errors, records
from tests.e2e.wire.client import Client
from tests.e2e.wire.specs import NO_ID

GROUP_KEY, TRANSACTION_KEY = 0, 1


def eventually(probe, accept=bool, within=30):
    """The first result of `probe()` that `accept` takes."""
    deadline, pause = time.monotonic() + within, 0.005
    while not accept(result := probe()):
        assert time.monotonic() < deadline, f"after {within} s, still {result!r:.2000}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return result


def settled(probe):
    """The first reply that holds none of the errors that pass by themselves."""
    return eventually(probe, lambda reply: not errors.found_in(reply) & errors.PASSING)


class Topic(NamedTuple):
    name: str
    id: uuid.UUID = NO_ID

    def spelled(self, name):
        return Topic(name, self.id)


def produce_request(*writes, acks=-1, **more):
    """Each write is a topic and a batch, for partition 0."""
    data = [
        {"Name": topic.name, "TopicId": topic.id, "PartitionData": [{"Index": 0, "Records": batch}]}
        for topic, batch in writes
    ]
    return {"Acks": acks, "TimeoutMs": 30_000, "TopicData": data, **more}


def fetch_request(*topics, offset=0, **more):
    partitions = [{"Partition": 0, "FetchOffset": offset, "PartitionMaxBytes": 1 << 26}]
    wanted = [{"Topic": t.name, "TopicId": t.id, "Partitions": partitions} for t in topics]
    return {"Topics": wanted, **more}


def commit_request(group, *topics, offset=1, **more):
    partitions = [{"PartitionIndex": 0, "CommittedOffset": offset}]
    entries = [{"Name": t.name, "TopicId": t.id, "Partitions": partitions} for t in topics]
    return {"GroupId": group, "Topics": entries, **more}


def offsets_request(group, topics):
    """An OffsetFetch in both its forms; `topics` may be None."""
    wanted = topics and [{"Name": t.name, "TopicId": t.id, "PartitionIndexes": [0]} for t in topics]
    named = wanted and [{"Name": t.name, "PartitionIndexes": [0]} for t in topics]
    return {"GroupId": group, "Topics": named, "Groups": [{"GroupId": group, "Topics": wanted}]}


def new_topic(name, partitions=1, replicas=1, configs=None):
    return {
        "Name": name,
        "NumPartitions": partitions,
        "ReplicationFactor": replicas,
        "Configs": [{"Name": key, "Value": value} for key, value in (configs or {}).items()],
    }


class Session:
    """Topics made here live on one broker, `home`, so that one frame can carry several."""

    def __init__(self, bootstrap, login=None, token=None):
        self._credentials = (login, token)
        self._opened = []
        self._by_node = {}
        self.any = self.open(bootstrap)
        brokers = self.any.call("Metadata", 4, Topics=[])["Brokers"]
        self.addresses = {b["NodeId"]: f"{b['Host']}:{b['Port']}" for b in brokers}
        self.home_id = min(self.addresses)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for client in self._opened:
            client.close()

    def open(self, address, **options):
        self._opened.append(Client(address, *self._credentials, **options))
        return self._opened[-1]

    def connect(self, node=None, **options):
        """A new connection, by default to the home broker."""
        return self.open(self.addresses[self.home_id if node is None else node], **options)

    def node(self, node):
        if node not in self._by_node:
            self._by_node[node] = self.connect(node)
        return self._by_node[node]

    @property
    def home(self):
        return self.node(self.home_id)

    def coordinator_id(self, key, kind=GROUP_KEY):
        return settled(lambda: self.any.call("FindCoordinator", 3, Key=key, KeyType=kind))["NodeId"]

    def coordinator(self, key, kind=GROUP_KEY):
        """The connection to a key's coordinator, once that has loaded its state."""
        client = self.node(self.coordinator_id(key, kind))
        if kind == GROUP_KEY:
            settled(lambda: client.call("OffsetFetch", 7, GroupId=key, Topics=[]))
        else:
            settled(lambda: client.call("DescribeTransactions", 0, TransactionalIds=[key]))
        return client

    def describe(self, name, client=None):
        asked = {"Topics": [{"Name": name}], "AllowAutoTopicCreation": False}
        return (client or self.home).call("Metadata", 12, **asked)["Topics"][0]

    def listing(self):
        return sorted(t["Name"] for t in self.home.call("Metadata", 12, Topics=None)["Topics"])

    def create_all(self, *names, partitions=1, configs=None, replicas=None):
        """Creates topics, and waits until every broker knows them and their leader serves them."""
        replicas = replicas or [self.home_id]
        placed = [{"PartitionIndex": p, "BrokerIds": replicas} for p in range(partitions)]
        wanted = [new_topic(name, -1, -1, configs) | {"Assignments": placed} for name in names]
        reply = self.home.call("CreateTopics", 7, Topics=wanted)
        assert errors.found_in(reply) == set(), [t["ErrorMessage"] for t in reply["Topics"]]
        ids = {topic["Name"]: topic["TopicId"] for topic in reply["Topics"]}
        for name in names:
            self.await_topic(name, replicas[0])
        return [Topic(name, ids[name]) for name in names]

    def create(self, name, **options):
        return self.create_all(name, **options)[0]

    def await_topic(self, name, leader=None):
        for client in map(self.node, self.addresses):
            found = eventually(lambda c=client: self.describe(name, c), errors.absent_from)
        leader = found["Partitions"][0]["LeaderId"] if leader is None else leader
        eventually(lambda: self._list_offset(name, self.node(leader)), errors.absent_from)

    def _list_offset(self, name, client):
        wanted = [{"Name": name, "Partitions": [{"PartitionIndex": 0, "Timestamp": -1}]}]
        return client.call("ListOffsets", 5, ReplicaId=-1, Topics=wanted)

    def end_offset(self, name):
        reply = self._list_offset(name, self.home)
        assert errors.absent_from(reply), reply
        return reply["Topics"][0]["Partitions"][0]["Offset"]

    def write(self, topic, *values):
        reply = self.home.call("Produce", 9, **produce_request((topic, records.batch(*values))))
        assert errors.absent_from(reply), reply

    def read(self, topic, offset=0):
        reply = self.home.call("Fetch", 12, **fetch_request(topic, offset=offset))
        assert errors.absent_from(reply), errors.found_in(reply)
        return records.values(reply["Responses"][0]["Partitions"][0]["Records"])

    def commit(self, group, *topics, offset=1):
        request = commit_request(group, *topics, offset=offset)
        reply = self.coordinator(group).call("OffsetCommit", 8, **request)
        assert errors.absent_from(reply), reply

    def committed(self, group):
        """Topic name to the offset of partition 0."""
        reply = self.coordinator(group).call("OffsetFetch", 7, GroupId=group, Topics=None)
        assert errors.absent_from(reply), reply
        return {t["Name"]: t["Partitions"][0]["CommittedOffset"] for t in reply["Topics"]}
