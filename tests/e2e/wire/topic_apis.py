"""The APIs that take a list of topics and answer for each, behind one interface."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.session import (
    Topic,
    commit_request,
    fetch_request,
    new_topic,
    offsets_request,
    produce_request,
)

GROUP = "readers"
TOPIC_RESOURCE = 2


@dataclass(frozen=True)
class TopicApi:
    name: str
    build: Callable
    entries: str  # The reply's list of topics.
    action: str | None  # What it takes; None means any right.
    ids_from: int = 1 << 15  # The first version that carries ids alone.
    by_group: bool = False
    success: int = errors.NONE  # The broker's answer for a topic that exists.

    def connect(self, session):
        return session.connect(session.coordinator_id(GROUP) if self.by_group else None)

    def named_versions(self, client):
        return client.versions(self.name, last=self.ids_from - 1)

    def ask(self, client, version, *topics):
        return client.call(self.name, version, **self.build(topics))

    def outcome(self, client, version, *topics):
        """Each topic's name, or its id where names are not carried, to its error code."""
        reply = self.ask(client, version, *topics)
        entries = (reply["Groups"][0] if "Groups" in reply else reply)[self.entries]
        keys = ("Name", "Topic", "ResourceName", "TopicId")
        found = {next(e[k] for k in keys if k in e): errors.code_of(e) for e in entries}
        assert len(found) == len(entries), f"a topic is answered twice: {entries}"
        return found


def made_up():
    return Topic("made-up", uuid.uuid4())


def _each(name_key, **rest):
    return lambda topics: {"Topics": [{name_key: t.name, **rest} for t in topics]}


def _with(build, **more):
    return lambda topics: build(topics) | more


def _resources(**rest):
    return lambda topics: {
        "Resources": [{"ResourceType": TOPIC_RESOURCE, "ResourceName": t.name, **rest} for t in topics]
    }


_RETENTION = [{"Name": "retention.ms", "Value": "86400000"}]
_FIRST = [{"PartitionIndex": 0}]

APIS = [
    TopicApi(
        "Produce",
        lambda topics: produce_request(*((t, records.batch(b"x")) for t in topics)),
        "Responses",
        "produce",
        ids_from=13,
    ),
    TopicApi("Fetch", lambda topics: fetch_request(*topics), "Responses", "consume", ids_from=13),
    TopicApi(
        "ListOffsets",
        _with(_each("Name", Partitions=[{"Timestamp": -1}]), ReplicaId=-1, TimeoutMs=10_000),
        "Topics",
        None,
    ),
    TopicApi("Metadata", _each("Name"), "Topics", None),
    TopicApi(
        "OffsetCommit",
        lambda topics: commit_request(GROUP, *topics),
        "Topics",
        "consume",
        ids_from=10,
        by_group=True,
    ),
    TopicApi(
        "OffsetFetch",
        lambda topics: offsets_request(GROUP, topics),
        "Topics",
        None,
        ids_from=10,
        by_group=True,
    ),
    TopicApi(
        "OffsetDelete",
        _with(_each("Name", Partitions=_FIRST), GroupId=GROUP),
        "Topics",
        "consume",
        by_group=True,
    ),
    TopicApi(
        "CreateTopics",
        lambda topics: {"Topics": [new_topic(t.name) for t in topics]},
        "Topics",
        "manage",
        success=errors.TOPIC_ALREADY_EXISTS,
    ),
    TopicApi(
        "CreatePartitions",
        _with(_each("Name", Count=2, Assignments=None), ValidateOnly=True, TimeoutMs=10_000),
        "Results",
        "manage",
    ),
    TopicApi(
        "DeleteRecords",
        _with(_each("Name", Partitions=_FIRST), TimeoutMs=10_000),
        "Topics",
        "manage",
    ),
    TopicApi("OffsetForLeaderEpoch", _each("Topic", Partitions=[{"Partition": 0}]), "Topics", None),
    TopicApi("DescribeProducers", _each("Name", PartitionIndexes=[0]), "Topics", "consume"),
    TopicApi("DescribeTopicPartitions", _each("Name"), "Topics", None),
    TopicApi("DescribeConfigs", _resources(ConfigurationKeys=["retention.ms"]), "Results", None),
    TopicApi("AlterConfigs", _resources(Configs=_RETENTION), "Responses", "manage"),
    TopicApi("IncrementalAlterConfigs", _resources(Configs=_RETENTION), "Responses", "manage"),
]
BY_NAME = {api.name: api for api in APIS}


def for_each(apis=APIS):
    """Runs a test once per API, as `api`."""
    return pytest.mark.parametrize("api", apis, ids=lambda api: api.name)
