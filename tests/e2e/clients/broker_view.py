"""What the brokers hold for one tenant, read and written without the proxy. Names here are the tenant's own."""

import struct
from typing import NamedTuple

from tests.e2e.wire import errors, records
from tests.e2e.wire.session import Topic, eventually, settled

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
BATCH_HEADER = struct.Struct(">qiibIhiqqqhii")


class Batch(NamedTuple):
    codec: str
    producer_id: int
    records: int


class BrokerView:
    def __init__(self, session, tenant):
        self.session = session
        self.prefix = tenant.prefix
        self._leaders = {}

    def create(self, topic, configs=None):
        """A topic with two partitions, each on a broker of its own."""
        brokers = sorted(self.session.addresses)[-2:]
        placed = [{"PartitionIndex": index, "BrokerIds": [broker]} for index, broker in enumerate(brokers)]
        settings = [{"Name": key, "Value": value} for key, value in (configs or {}).items()]
        wanted = {"Name": self.prefix + topic, "NumPartitions": -1, "ReplicationFactor": -1}
        reply = self.session.home.call(
            "CreateTopics", 7, Topics=[wanted | {"Assignments": placed, "Configs": settings}]
        )
        assert errors.absent_from(reply), reply
        self.session.await_topic(self.prefix + topic)
        self._leaders[topic] = [self.session.node(broker) for broker in brokers]

    def partition_count(self, topic):
        """Zero for a topic that does not exist."""
        return len(self.session.describe(self.prefix + topic)["Partitions"])

    def write(self, topic, partition, *values):
        data = [{"Index": partition, "Records": records.batch(*(value.encode() for value in values))}]
        request = {"Acks": -1, "TimeoutMs": 30_000, "TopicData": [{"Name": self.prefix + topic, "PartitionData": data}]}
        reply = settled(lambda: self._leaders[topic][partition].call("Produce", 9, **request))
        assert errors.absent_from(reply), reply

    def fetch(self, topic, partition):
        """The partition's entry in the reply to a read_committed fetch from its start."""
        wanted = [
            {"Topic": self.prefix + topic, "Partitions": [{"Partition": partition, "PartitionMaxBytes": 1 << 20}]}
        ]
        reply = settled(lambda: self._leaders[topic][partition].call("Fetch", 12, Topics=wanted, IsolationLevel=1))
        assert errors.absent_from(reply), reply
        return reply["Responses"][0]["Partitions"][0]

    def batches(self, topic, partition):
        data, found = self.fetch(topic, partition)["Records"], []
        while data:
            _, size, _, _, _, attributes, _, _, _, producer_id, _, _, count = BATCH_HEADER.unpack_from(data)
            found.append(Batch(CODECS[attributes & records.COMPRESSION], producer_id, count))
            data = data[12 + size :]
        return found

    def commit(self, group, topic, offset):
        self.session.commit(self.prefix + group, Topic(self.prefix + topic), offset=offset)

    def committed(self, group):
        """Offsets by topic and partition."""
        reply = self._ask_coordinator(group, "OffsetFetch", 7, GroupId=self.prefix + group, Topics=None)
        return {
            (self._local(topic["Name"]), partition["PartitionIndex"]): partition["CommittedOffset"]
            for topic in reply["Topics"]
            for partition in topic["Partitions"]
        }

    def assignments(self, group, protocol):
        """Each member's partitions, sorted; none while the group rebalances."""
        if protocol == "classic":
            (found,) = self._ask_coordinator(group, "DescribeGroups", 5, Groups=[self.prefix + group])["Groups"]
            held = [_classic_assignment(member["MemberAssignment"]) for member in found["Members"]]
        else:
            api = {"consumer": "ConsumerGroupDescribe", "share": "ShareGroupDescribe"}[protocol]
            (found,) = self._ask_coordinator(group, api, 1, GroupIds=[self.prefix + group])["Groups"]
            held = [
                [(t["TopicName"], p) for t in member["Assignment"]["TopicPartitions"] for p in t["Partitions"]]
                for member in found["Members"]
            ]
        if found["GroupState"] != "Stable":
            return []
        return sorted(sorted((self._local(name), partition) for name, partition in member) for member in held)

    def start_share_group_at_earliest(self, group):
        setting = {"Name": "share.auto.offset.reset", "ConfigOperation": 0, "Value": "earliest"}
        resource = {"ResourceType": 32, "ResourceName": self.prefix + group}
        reply = self.session.home.call("IncrementalAlterConfigs", 1, Resources=[resource | {"Configs": [setting]}])
        assert errors.absent_from(reply), reply
        asked = [resource | {"ConfigurationKeys": [setting["Name"]]}]
        for broker in map(self.session.node, self.session.addresses):
            eventually(
                lambda broker=broker: broker.call("DescribeConfigs", 4, Resources=asked)["Results"][0]["Configs"],
                lambda configs: configs[0]["Value"] == "earliest",
            )

    def transaction_state(self, transactional_id):
        key = self.prefix + transactional_id
        reply = self.session.coordinator(key, 1).call("DescribeTransactions", 0, TransactionalIds=[key])
        return reply["TransactionStates"][0]["TransactionState"]

    def _ask_coordinator(self, group, api, version, **fields):
        return self.session.coordinator(self.prefix + group).call(api, version, **fields)

    def _local(self, name):
        assert name.startswith(self.prefix), f"{name} is not this tenant's"
        return name.removeprefix(self.prefix)


def _classic_assignment(data):
    if not data:
        return []
    held, position = [], 6
    for _ in range(int.from_bytes(data[2:6])):
        name_size = int.from_bytes(data[position : position + 2])
        name, count = struct.unpack_from(f">{name_size}si", data, position + 2)
        position += 6 + name_size
        held += [(name.decode(), partition) for partition in struct.unpack_from(f">{count}i", data, position)]
        position += 4 * count
    return held
