"""Requests of every API that names a topic, a group or a transactional id.

None changes a `World`: each is a dry run, or has a fault that Kafka finds only after it has authorized it.
"""

import uuid

from tests.e2e.wire import members, records
from tests.e2e.wire.session import Topic, commit_request, fetch_request, new_topic, offsets_request, produce_request

from .world import ABSENT_TOPICS, GROUPS, TOPICS, TOPOLOGY, TRANSACTIONS

TOPIC_RESOURCE, BROKER_RESOURCE, GROUP_RESOURCE = 2, 4, 32
NO_PARTITION = 9
STRANGER = "c3RyYW5nZXItbWVtYmVyIQ"


class Probes:
    """The same `chance` gives the same requests, each with the ids of its own `world`."""

    def __init__(self, world, chance, client):
        self.world, self.chance, self.client = world, chance, client

    def all(self):
        """Each is an API, a version and the fields."""
        for family in (self._records, self._topics, self._settings, self._offsets, self._groups, self._transactions):
            for api, fields, *first in family():
                yield api, self.chance.choice(self.client.versions(api, *first)), fields

    def _some_topics(self):
        names = self.chance.sample(TOPICS + ABSENT_TOPICS, self.chance.randint(1, 3))
        return [self.world.topics.get(name, Topic(name, uuid.uuid5(uuid.NAMESPACE_DNS, name))) for name in names]

    def _each_topic(self, key, **rest):
        return [{key: topic.name, **rest} for topic in self._some_topics()]

    def _group(self):
        return self.chance.choice([*GROUPS, "nobody"])

    def _some_groups(self):
        return self.chance.sample([*GROUPS, "nobody"], 3)

    def _fenced_producer(self):
        name = self.chance.choice(TRANSACTIONS)
        producer_id, epoch = self.world.producers[name]
        return {"TransactionalId": name, "ProducerId": producer_id, "ProducerEpoch": epoch + 5}

    def _records(self):
        yield "Produce", produce_request(*((topic, records.batch(b"x")) for topic in self._some_topics()))
        yield "Fetch", fetch_request(*self._some_topics())
        yield "ListOffsets", {"ReplicaId": -1, "Topics": self._each_topic("Name", Partitions=[{"Timestamp": -1}])}
        yield "OffsetForLeaderEpoch", {"Topics": self._each_topic("Topic", Partitions=[{"Partition": 0}])}
        yield "DeleteRecords", {"Topics": self._each_topic("Name", Partitions=[{"Offset": 0}]), "TimeoutMs": 30_000}
        yield "DescribeProducers", {"Topics": self._each_topic("Name", PartitionIndexes=[0])}

    def _topics(self):
        asked = {"AllowAutoTopicCreation": False, "IncludeTopicAuthorizedOperations": True}
        yield "Metadata", asked | {"Topics": None, "IncludeClusterAuthorizedOperations": True}, 1
        yield "Metadata", asked | {"Topics": self._each_topic("Name")}, 4
        yield "Metadata", asked | {"Topics": [{"Name": None, "TopicId": t.id} for t in self._some_topics()]}, 12
        yield "DescribeTopicPartitions", {}
        yield "DescribeTopicPartitions", {"Topics": self._each_topic("Name")}
        dry_run = {"ValidateOnly": True, "TimeoutMs": 30_000}
        yield "CreateTopics", dry_run | {"Topics": [new_topic(topic.name) for topic in self._some_topics()]}
        yield "CreatePartitions", dry_run | {"Topics": self._each_topic("Name", Count=2, Assignments=None)}
        absent = [{"Name": name} for name in ABSENT_TOPICS]
        yield "DeleteTopics", {"TopicNames": ABSENT_TOPICS, "Topics": absent, "TimeoutMs": 30_000}
        yield "DescribeCluster", {"IncludeClusterAuthorizedOperations": True}
        yield "DescribeLogDirs", {"Topics": self.chance.choice([None, self._each_topic("Topic", Partitions=[0])])}
        yield "ListPartitionReassignments", {"Topics": None}

    def _settings(self):
        def resources(**rest):
            topics = self._each_topic("ResourceName", ResourceType=TOPIC_RESOURCE, **rest)
            return [*topics, {"ResourceType": GROUP_RESOURCE, "ResourceName": self._group(), **rest}]

        broker = {"ResourceType": BROKER_RESOURCE, "ResourceName": "1", "ConfigurationKeys": ["num.partitions"]}
        yield "DescribeConfigs", {"Resources": [*resources(ConfigurationKeys=["retention.ms"]), broker]}
        for api in ("AlterConfigs", "IncrementalAlterConfigs"):
            yield api, {"Resources": resources(), "ValidateOnly": True}
        yield "ListConfigResources", {"ResourceTypes": [TOPIC_RESOURCE]}, 1

    def _offsets(self):
        stranger = {"MemberId": STRANGER, "GenerationIdOrMemberEpoch": 99}
        yield "OffsetCommit", commit_request(self._group(), *self._some_topics(), **stranger)
        yield "OffsetFetch", offsets_request(self._group(), self._some_topics())
        yield "OffsetFetch", offsets_request(self.chance.choice(GROUPS[:2]), None), 2
        unknown = [{"PartitionIndex": NO_PARTITION}]
        yield "OffsetDelete", {"GroupId": self._group(), "Topics": self._each_topic("Name", Partitions=unknown)}
        for topics in (None, self._each_topic("TopicName", Partitions=[0])):
            yield "DescribeShareGroupOffsets", {"Groups": [{"GroupId": "workers", "Topics": topics}]}
        yield (
            "AlterShareGroupOffsets",
            {"GroupId": "workers", "Topics": self._each_topic("TopicName", Partitions=unknown)},
        )
        yield "DeleteShareGroupOffsets", {"GroupId": self._group(), "Topics": self._each_topic("TopicName")}

    def _groups(self):
        def stranger(**rest):
            return {"GroupId": self._group(), "MemberId": STRANGER, **rest}

        groups = self._some_groups()
        yield "FindCoordinator", {"Key": groups[0], "CoordinatorKeys": groups}
        protocols = [{"Name": "range", "Metadata": members.subscription("orders")}]
        yield "JoinGroup", stranger(SessionTimeoutMs=1, ProtocolType="consumer", Protocols=protocols)
        yield "SyncGroup", stranger(ProtocolType="consumer", ProtocolName="range")
        yield "Heartbeat", stranger()
        yield "LeaveGroup", stranger(Members=[{"MemberId": STRANGER}])
        yield "ListGroups", {}
        yield "DeleteGroups", {"GroupsNames": self._some_groups()}
        yield "DescribeGroups", {"Groups": self._some_groups(), "IncludeAuthorizedOperations": True}
        for kind in ("Consumer", "Share", "Streams"):
            yield f"{kind}GroupDescribe", {"GroupIds": GROUPS, "IncludeAuthorizedOperations": True}
        for kind in ("Consumer", "Share"):
            names = [topic.name for topic in self._some_topics()]
            yield f"{kind}GroupHeartbeat", stranger(MemberEpoch=99, SubscribedTopicNames=names)
        yield "StreamsGroupHeartbeat", stranger(MemberEpoch=99, Topology=self.chance.choice([None, TOPOLOGY]))
        yield "StreamsGroupTopologyDescriptionUpdate", stranger()

        who = stranger(MemberId=members.new_member_id())
        partitions = [{"PartitionIndex": NO_PARTITION}]
        # A broker that has an authorizer fails with UNKNOWN_SERVER_ERROR on an id that it does not know.
        known = [self.world.topics[name] for name in self.chance.sample(TOPICS, 2)]
        topics = [{"TopicId": topic.id, "Partitions": partitions} for topic in known]
        yield "ShareFetch", who | {"Topics": topics, "MaxRecords": 1, "BatchSize": 1}
        accepted = [partitions[0] | {"AcknowledgementBatches": [{"AcknowledgeTypes": [members.ACCEPT]}]}]
        yield (
            "ShareAcknowledge",
            who | {"ShareSessionEpoch": -1, "Topics": [t | {"Partitions": accepted} for t in topics]},
        )

    def _transactions(self):
        names = [*TRANSACTIONS, "pay-none"]
        yield "FindCoordinator", {"Key": self.chance.choice(names), "CoordinatorKeys": names, "KeyType": 1}, 1
        yield "InitProducerId", {"TransactionalId": None}
        yield "InitProducerId", {"TransactionalId": self.chance.choice(names), "TransactionTimeoutMs": -1}
        adding = {"V3AndBelow" + key: value for key, value in self._fenced_producer().items()}
        yield "AddPartitionsToTxn", adding | {"V3AndBelowTopics": self._each_topic("Name", Partitions=[0])}, 0, 3
        yield "AddOffsetsToTxn", self._fenced_producer() | {"GroupId": self._group()}
        yield "TxnOffsetCommit", commit_request(self._group(), *self._some_topics(), **self._fenced_producer())
        who = self._fenced_producer()
        batch = records.batch(b"x", producer=(who["ProducerId"], who["ProducerEpoch"]), sequence=0, transactional=True)
        writes = ((topic, batch) for topic in self._some_topics())
        yield "Produce", produce_request(*writes, TransactionalId=who["TransactionalId"])
        yield "EndTxn", self._fenced_producer()
        yield "DescribeTransactions", {"TransactionalIds": names}
        yield "ListTransactions", {}
