"""Group members of each protocol, driven one request at a time."""

import base64
import uuid

from tests.e2e.wire import codec, errors
from tests.e2e.wire.session import eventually, settled

SUBSCRIPTION, ASSIGNMENT = "ConsumerProtocolSubscription", "ConsumerProtocolAssignment"
GROUP_RESOURCE = 32
ACCEPT, REJECT = 1, 3


def new_member_id():
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


def subscription(*topics, version=3, owned=(), user_data=None):
    partitions = [{"Topic": topic, "Partitions": [0]} for topic in owned]
    fields = {"Topics": list(topics), "OwnedPartitions": partitions, "UserData": user_data}
    return codec.pack_versioned(SUBSCRIPTION, version, **fields)


def assignment(*topics, version=3, partition=0, user_data=None):
    partitions = [{"Topic": topic, "Partitions": [partition]} for topic in topics]
    return codec.pack_versioned(ASSIGNMENT, version, AssignedPartitions=partitions, UserData=user_data)


def subscribed(data):
    return codec.unpack_versioned(SUBSCRIPTION, data)["Topics"]


def assigned(data):
    return [entry["Topic"] for entry in codec.unpack_versioned(ASSIGNMENT, data)["AssignedPartitions"]]


def configure_group(session, group, settings, api="IncrementalAlterConfigs", version=None):
    configs = [{"Name": name, "Value": value} for name, value in settings.items()]
    resource = {"ResourceType": GROUP_RESOURCE, "ResourceName": group, "Configs": configs}
    return session.home.call(api, version, Resources=[resource])["Responses"][0]


def group_setting(client, group, name, version=None):
    resource = {"ResourceType": GROUP_RESOURCE, "ResourceName": group, "ConfigurationKeys": [name]}
    reply = client.call("DescribeConfigs", version, Resources=[resource], IncludeSynonyms=True)
    return reply["Results"][0]["Configs"][0]


def settle_group_settings(session, group, settings):
    """Sets them, and waits until every broker has them."""
    reply = configure_group(session, group, settings)
    assert errors.absent_from(reply), reply
    for client in map(session.node, session.addresses):
        for name, value in settings.items():
            eventually(lambda c=client, n=name, v=value: group_setting(c, group, n)["Value"] == v)


class Member:
    def __init__(self, session, group):
        self.session, self.group = session, group
        session.coordinator(group)
        self.reconnect()

    def reconnect(self):
        self.client = self.session.connect(self.session.coordinator_id(self.group))


class ClassicMember(Member):
    id, generation, session_ms = "", -1, 60_000

    def start_join(self, metadata, version=None, protocol_type="consumer"):
        """Sends JoinGroup, whose reply waits for the other members."""
        version = self.client.versions("JoinGroup")[-1] if version is None else version
        request = {
            "GroupId": self.group,
            "SessionTimeoutMs": self.session_ms,
            "RebalanceTimeoutMs": 60_000,
            "ProtocolType": protocol_type,
            "Protocols": [{"Name": "range", "Metadata": metadata}],
        }
        self.protocol_type = protocol_type
        if version >= 4 and not self.id:
            reply = self.client.call("JoinGroup", version, **request)
            assert reply["ErrorCode"] == errors.MEMBER_ID_REQUIRED
            self.id = reply["MemberId"]
        self.client.send("JoinGroup", version, MemberId=self.id, **request)

    def finish_join(self):
        reply = self.client.receive()
        assert reply["ErrorCode"] == errors.NONE
        self.id, self.generation = reply["MemberId"], reply["GenerationId"]
        return reply

    def join(self, *args, **options):
        self.start_join(*args, **options)
        return self.finish_join()

    def call(self, api, version=None, **fields):
        return self.client.call(api, version, GroupId=self.group, MemberId=self.id, **fields)

    def heartbeat(self, version=None):
        return self.call("Heartbeat", version, GenerationId=self.generation)["ErrorCode"]

    def sync(self, assignments, version=None):
        """`assignments` maps members to bytes; returns this member's own."""
        reply = self.call(
            "SyncGroup",
            version,
            GenerationId=self.generation,
            ProtocolType=self.protocol_type,
            ProtocolName="range",
            Assignments=[{"MemberId": m.id, "Assignment": data} for m, data in assignments.items()],
        )
        assert reply["ErrorCode"] == errors.NONE
        return reply["Assignment"]

    def leave(self, version=None):
        assert errors.absent_from(self.call("LeaveGroup", version, Members=[{"MemberId": self.id}]))


class HeartbeatMember(Member):
    """A member of a group whose assignments the broker makes."""

    kind = joining = None

    def __init__(self, session, group, version=None):
        super().__init__(session, group)
        self.version, self.id, self.epoch = version, new_member_id(), 0
        self.topic_ids, self._owned = set(), {}

    def heartbeat(self, **fields):
        request = {"GroupId": self.group, "MemberId": self.id, "MemberEpoch": self.epoch}
        request |= (self.joining if self.epoch == 0 else self._owned) | fields
        reply = settled(lambda: self.client.call(self.kind + "Heartbeat", self.version, **request))
        if reply["ErrorCode"] == errors.NONE:
            self.epoch = reply["MemberEpoch"]
            if reply.get("Assignment") is not None:
                partitions = reply["Assignment"]["TopicPartitions"]
                self.topic_ids = {entry["TopicId"] for entry in partitions}
                self._owned = {"TopicPartitions": partitions} if "TopicPartitions" in self.joining else {}
        return reply

    def beat(self, **fields):
        reply = self.heartbeat(**fields)
        assert reply["ErrorCode"] == errors.NONE, reply
        return reply

    def await_topics(self, *topics):
        eventually(lambda: self.beat() and self.topic_ids, lambda ids: ids == {topic.id for topic in topics})
        self.beat()

    def describe(self, version=None, client=None):
        client = client or self.session.coordinator(self.group)
        return client.call(self.kind + "Describe", version, GroupIds=[self.group])["Groups"][0]

    def leave(self):
        self.beat(MemberEpoch=-1)


class ConsumerMember(HeartbeatMember):
    kind = "ConsumerGroup"
    joining = {"RebalanceTimeoutMs": 60_000, "TopicPartitions": []}


class StreamsMember(HeartbeatMember):
    kind = "StreamsGroup"
    joining = {"RebalanceTimeoutMs": 60_000, "ProcessId": "p", "ActiveTasks": [], "StandbyTasks": [], "WarmupTasks": []}


class ShareMember(HeartbeatMember):
    kind = "ShareGroup"
    joining = {}

    def open_session(self, node=None):
        self.leader, self._session_epoch = self.session.connect(node), 0

    def _in_session(self, api, version, topics, partition, **fields):
        wanted = [{"TopicId": topic.id, "Partitions": [partition]} for topic in topics]
        who = {"GroupId": self.group, "MemberId": self.id, "ShareSessionEpoch": self._session_epoch}
        self._session_epoch += 1
        reply = self.leader.call(api, version, Topics=wanted, **who, **fields)
        assert reply["ErrorCode"] == errors.NONE, reply
        return reply

    def fetch(self, *topics, version=None):
        limits = {"MaxWaitMs": 200, "MinBytes": 1, "MaxRecords": 100, "BatchSize": 100}
        return self._in_session("ShareFetch", version, topics, {"PartitionIndex": 0}, **limits)

    def acknowledge(self, *topics, offset, verdict=ACCEPT, version=None):
        batches = [{"FirstOffset": offset, "LastOffset": offset, "AcknowledgeTypes": [verdict]}]
        return self._in_session("ShareAcknowledge", version, topics, {"AcknowledgementBatches": batches})
