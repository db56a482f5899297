"""MirrorMaker 2 copies from one tenant to another as if they were two clusters."""

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import ConfigResource

from tests.e2e.support.waiting import wait_for

from . import connect_jars

pytestmark = pytest.mark.full

MIRROR = {
    "clusters": "A,B",
    "A->B.enabled": "true",
    "B->A.emit.heartbeats.enabled": "false",
    "offset.storage.partitions": 1,
    "status.storage.partitions": 1,
    "replication.factor": 1,
    **{f"{store}.storage.replication.factor": 1 for store in ("config", "offset", "status")},
    **{f"{topic}.topic.replication.factor": 1 for topic in ("checkpoints", "heartbeats", "offset-syncs")},
    "plugin.discovery": "service_load",
    "offset.lag.max": 0,
    "offset.flush.interval.ms": 500,
    "sync.group.offsets.enabled": "true",
    "sync.group.offsets.interval.seconds": 1,
    "emit.checkpoints.interval.seconds": 1,
    "refresh.topics.interval.seconds": 2,
    "refresh.groups.interval.seconds": 2,
}
RETENTION_MS = "123456789"


def contents(user, topic):
    return sorted((record.partition(), record.offset(), record.value()) for record in user.records(topic))


@pytest.mark.parametrize("home_keys", ['local_names = ["A.*", "mm2-*"]'])
def test_records_settings_and_group_offsets_are_mirrored(users, operator, start_java):
    source, target = users
    source.create_topic("orders", 2, config={"retention.ms": RETENTION_MS})
    source.produce("orders", [f"order {number}" for number in range(100)])
    source.create_topic("audit.v1")
    source.produce("audit.v1", [f"entry {number}" for number in range(10)])
    position = ConsumerGroupTopicPartitions("billing", [TopicPartition("audit.v1", 0, 10)])
    source.admin.alter_consumer_group_offsets([position])["billing"].result()
    target.create_topic("orders")
    target.produce("orders", ["the target's own"])

    settings = dict(MIRROR)
    for alias, user in (("A", source), ("B", target)):
        settings |= {f"{alias}.{key}": value for key, value in user.java_settings().items()}
    start_java(connect_jars.classpath(), "org.apache.kafka.connect.mirror.MirrorMaker", settings)

    for topic in ("orders", "audit.v1"):
        wait_for(lambda topic=topic: contents(target, f"A.{topic}"), contents(source, topic), timeout=120)
    wait_for(lambda: target.committed("billing"), {"A.audit.v1": 10})
    (described,) = target.admin.describe_configs([ConfigResource("topic", "A.orders")]).values()
    assert described.result()["retention.ms"].value == RETENTION_MS

    source.create_topic("late")
    source.produce("late", ["made while mirroring"])
    wait_for(lambda: target.values("A.late"), ["made while mirroring"], timeout=120)

    # MirrorMaker copies every topic that it can list, so anything else here would have leaked to it.
    mirrored = {topic for topic in target.topics("A.") if not topic.endswith(("internal", "heartbeats"))}
    assert mirrored == {"A.orders", "A.audit.v1", "A.late"}
    assert target.values("orders") == ["the target's own"]
    assert target.tenant.prefix + "A.orders" in operator.topics(target.tenant.prefix)
