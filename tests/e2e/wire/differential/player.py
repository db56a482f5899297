"""Plays a seeded sequence of operations against one cluster, and writes down every reply."""

import base64
import random
import re
import uuid

from tests.e2e.wire import errors, records
from tests.e2e.wire.session import TRANSACTION_KEY, Topic, eventually, settled

TOPICS = ["orders", "orders.v2", "orders_v2", "Rates", "a-b", "z"]
BARRIER = "barrier"
TAG = re.compile(r"run\d+-")

# What differs between any two clusters: addresses, times, the disk, and ids that the broker draws.
MASKED = {
    "Host",
    "Port",
    "ClusterId",
    "LogDir",
    "TotalBytes",
    "UsableBytes",
    "LastTimestamp",
    "TransactionStartTimeMs",
}
CLASSIC_MEMBER_ID = re.compile(r"wire-[0-9a-f-]{36}")
NAME_FIELDS = ("Name", "Topic", "ResourceName", "GroupId", "TransactionalId")


class Player:
    """Group and transactional ids start with `tag`, as a broker cannot be emptied of them."""

    def __init__(self, session, seed, tag, now, *, private):
        self.session, self.client, self.private = session, session.home, private
        self.chance, self.tag, self.now = random.Random(seed), tag, now
        self.transcript = []
        self.members = {}
        self.topics, self.partition_counts = {}, {}
        self._labels, self._producers, self._unread, self._barriers = {}, {-1: -1}, [], 0
        session.create(BARRIER)
        session.coordinator("any")
        session.coordinator("any", TRANSACTION_KEY)
        self.settle()

    def play(self, operations, count):
        for operation in self.chance.choices(list(operations), list(operations.values()), k=count):
            operation(self)
            # After the operation, since it may have learnt the ids that its replies hold.
            self.transcript += [(api, version, self._normal(reply)) for api, version, reply in self._unread]
            self._unread.clear()
        return self.transcript

    def version(self, api, first=0, last=99):
        return self.chance.choice(self.client.versions(api, first, last))

    def call(self, api, version=None, /, **fields):
        version = self.version(api) if version is None else version
        return self.note(api, version, settled(lambda: self.client.call(api, version, **fields)))

    def note(self, api, version, reply):
        self._unread.append((api, version, reply))
        return reply

    def new_id(self):
        return uuid.UUID(int=self.chance.getrandbits(128))

    def some_topics(self, most=3):
        """A few topics, which may not exist."""
        names = self.chance.sample(TOPICS, self.chance.randint(1, most))
        return [Topic(name, self.topics.get(name, self.new_id())) for name in names]

    def existing_topic(self):
        name = self.chance.choice(sorted(self.topics))
        return Topic(name, self.topics[name])

    def some_partitions(self):
        return self.chance.sample([0, 1, 2], self.chance.randint(1, 2)) if self.chance.random() < 0.5 else [0]

    def batch(self, **options):
        values = [
            self.chance.randbytes(self.chance.choice([0, 9, 900, 90_000])) for _ in range(self.chance.randint(1, 3))
        ]
        return records.batch(*values, timestamp=self.now, **options)

    def settle(self):
        """Waits until the broker has applied every change so far, and learns the topics.

        The broker shows a change before it acts on it, but acts on it before it shows a later one.
        """
        resource = {"ResourceType": 2, "ResourceName": BARRIER}
        for _ in range(2):
            self._barriers += 1
            setting = {"Name": "flush.ms", "Value": str(self._barriers)}
            reply = self.client.call("IncrementalAlterConfigs", Resources=[resource | {"Configs": [setting]}])
            assert errors.absent_from(reply)
            asked = [resource | {"ConfigurationKeys": ["flush.ms"]}]
            eventually(
                lambda a=asked, s=setting: (
                    ("Value", s["Value"]) in errors.leaves(self.client.call("DescribeConfigs", Resources=a))
                )
            )
        found = [t for t in self.client.call("Metadata", Topics=None)["Topics"] if not t["IsInternal"]]
        self.topics = {topic["Name"]: topic["TopicId"] for topic in found}
        self.partition_counts = {topic["Name"]: len(topic["Partitions"]) for topic in found}
        for name, topic_id in sorted(self.topics.items()):
            self._labels.setdefault(topic_id, f"{name}#{len(self._labels)}")

    def _is_clutter(self, entry):
        """Whether a private broker's entry is one of Kafka's own topics, or left by an earlier run."""
        names = [entry[key] for key in NAME_FIELDS if isinstance(entry.get(key), str)]
        return any(name.startswith("__") or (TAG.match(name) and not name.startswith(self.tag)) for name in names)

    def _normal(self, value, name=""):
        if name in MASKED:
            return "*"
        if name == "Records":
            return [(record.offset, len(record.value), hash(record.value)) for record in records.parse(value)]
        if name == "ProducerId":
            return self._producers.get(value, "unknown")
        if isinstance(value, dict):
            if name == "TransactionStates" and "Topics" in value:  # A group's partition depends on its name.
                value = value | {"Topics": [t["Topic"] if t["Topic"].startswith("__") else t for t in value["Topics"]]}
            if value.get("ErrorCode") and value.get("ProducerId") == 0:  # Unset, but also a real id.
                value = value | {"ProducerId": -1}
            return {key: self._normal(inner, key) for key, inner in value.items()}
        if isinstance(value, list):
            if name == "Responses" and all("Partitions" in topic for topic in value):
                # A Fetch reply may split a topic into several entries, depending on what lies between.
                value = [topic | {"Partitions": [part]} for topic in value for part in topic["Partitions"]]
            kept = (v for v in value if not (self.private and isinstance(v, dict) and self._is_clutter(v)))
            return sorted((self._normal(inner, name) for inner in kept), key=repr)
        if isinstance(value, uuid.UUID):
            return self._labels.get(value, value)
        if isinstance(value, str):
            for topic_id, label in self._labels.items() if name.endswith("Message") else ():
                value = value.replace(base64.urlsafe_b64encode(topic_id.bytes).decode()[:22], label)
            return CLASSIC_MEMBER_ID.sub("member", value.replace(self.tag, ""))
        return value

    def learn_producer(self, producer_id):
        self._producers.setdefault(producer_id, f"producer#{len(self._producers)}")
