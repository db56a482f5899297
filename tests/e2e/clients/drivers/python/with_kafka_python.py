"""Driver for kafka-python, whose admin client changed its results in version 3."""

from common import dispatch, end_of_input, keyword_settings, say
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType, NewPartitions, NewTopic

SETTINGS = keyword_settings()


def produce(topic, codec, *values):
    has_idempotence = "enable_idempotence" in KafkaProducer.DEFAULT_CONFIG
    idempotence = {"enable_idempotence": True} if has_idempotence else {}
    producer = KafkaProducer(**SETTINGS, **idempotence, acks="all", compression_type=codec)
    sent = [producer.send(topic, value.encode(), partition=index % 2) for index, value in enumerate(values)]
    for future in sent:
        future.get()
    producer.close()


def read(group, **subscription):
    consumer = KafkaConsumer(
        **SETTINGS,
        **({"isolation_level": "read_committed"} if "isolation_level" in KafkaConsumer.DEFAULT_CONFIG else {}),
        group_id=group,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        heartbeat_interval_ms=200,
        fetch_max_wait_ms=100,
    )
    consumer.subscribe(**subscription)
    ended = end_of_input()
    while not ended.is_set():
        for records in consumer.poll(timeout_ms=500).values():
            for record in records:
                say(record.topic, record.value.decode())
            consumer.commit()
    consumer.close()


def consume(group, topic):
    read(group, topics=[topic])


def match(group, pattern):
    read(group, pattern=pattern)


def transact(transactional_id, topic, group):
    producer = KafkaProducer(**SETTINGS, transactional_id=transactional_id)
    producer.init_transactions()
    producer.begin_transaction()
    producer.send(topic, b"aborted", partition=0).get()
    producer.abort_transaction()
    producer.begin_transaction()
    producer.send(topic, b"committed", partition=0).get()
    producer.send_offsets_to_transaction({TopicPartition(topic, 1): OffsetAndMetadata(7, "", -1)}, group)
    producer.commit_transaction()
    producer.close()


def admin(topic, group, new, doomed):
    client = KafkaAdminClient(**SETTINGS)
    settings = client.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic, {"retention.ms": ""})])
    if hasattr(client, "list_groups"):
        groups = [listing["group_id"] for listing in client.list_groups()]
        retention = settings["topic"][topic]["retention.ms"]["value"]
        offsets = client.list_group_offsets(group)[group]
        delete_groups = client.delete_groups
    else:
        groups = [name for name, _ in client.list_consumer_groups()]
        ((*_, entries),) = settings[0].resources
        retention = entries[0][1]
        offsets = client.list_consumer_group_offsets(group)
        delete_groups = client.delete_consumer_groups
    for name in client.list_topics():
        say("topic", name)
    for name in groups:
        say("group", name)
    say("partitions", len(client.describe_topics([topic])[0]["partitions"]))
    say("retention", retention)
    for partition, committed in offsets.items():
        say("offset", partition.topic, partition.partition, committed.offset)
    client.create_topics([NewTopic(new, 1, 1)])
    client.create_partitions({topic: NewPartitions(3)})
    client.delete_topics([doomed])
    delete_groups([group])
    client.close()


dispatch(produce, consume, match, transact, admin)
