"""Driver for librdkafka, through confluent-kafka."""

import sys

from common import BOOTSTRAP, GROUP_PROTOCOL, LOGIN, TOKEN, dispatch, end_of_input, say
from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic

SETTINGS = {"bootstrap.servers": BOOTSTRAP}
if LOGIN:
    SETTINGS |= {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": LOGIN,
        "sasl.password": TOKEN,
    }


def deliver(producer, topic, values):
    errors = []
    # Asking first spares the second that librdkafka waits before it looks up a new topic.
    producer.list_topics(topic)
    for index, value in enumerate(values):
        producer.produce(topic, value, partition=index % 2, on_delivery=lambda e, _: errors.append(e))
    producer.flush()
    for error in filter(None, errors):
        raise KafkaException(error)


def produce(topic, codec, *values):
    deliver(Producer(SETTINGS | {"enable.idempotence": True, "compression.type": codec}), topic, values)


def send(transactional_id=None):
    own = {"transactional.id": transactional_id} if transactional_id else {"enable.idempotence": True}
    producer, results = Producer(SETTINGS | own), {}
    if transactional_id:
        producer.init_transactions()
    for line in sys.stdin:
        results.clear()
        if transactional_id:
            producer.begin_transaction()
        for topic, value in (word.split("=") for word in line.split()):
            producer.produce(topic, value, partition=0, on_delivery=lambda e, r: results.update({r.value(): e}))
        producer.flush()
        aborted = transactional_id and any(results.values())
        if transactional_id:
            producer.abort_transaction() if aborted else producer.commit_transaction()
        for value, error in results.items():
            say("failed" if aborted or error else "acknowledged", value.decode())


def stream(topic, partitions, stem):
    def report(error, record):
        say("failed" if error else "acknowledged", record.value().decode())

    producer, ended, number = Producer(SETTINGS | {"enable.idempotence": True}), end_of_input(), 0
    while not ended.wait(0.005):
        producer.produce(topic, f"{stem}:{number}", partition=number % int(partitions), on_delivery=report)
        producer.poll(0)
        number += 1
    producer.flush()


def consume(group, topic):
    settings = SETTINGS | {
        "group.id": group,
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
        "fetch.wait.max.ms": 100,
    }
    if GROUP_PROTOCOL == "consumer":
        settings["group.protocol"] = "consumer"
    else:
        settings["heartbeat.interval.ms"] = 200
    consumer = Consumer(settings)
    consumer.subscribe([topic])
    ended = end_of_input()
    while not ended.is_set():
        if (record := consumer.poll(0.1)) is None:
            continue
        if record.error():
            raise KafkaException(record.error())
        say(record.topic(), record.value().decode())
        consumer.commit(record, asynchronous=False)
    consumer.close()


def match(group, pattern):
    consume(group, "^" + pattern)


def transact(transactional_id, topic, group):
    producer = Producer(SETTINGS | {"transactional.id": transactional_id})
    producer.init_transactions()
    producer.begin_transaction()
    deliver(producer, topic, ["aborted"])
    producer.abort_transaction()
    producer.begin_transaction()
    deliver(producer, topic, ["committed"])
    consumer = Consumer(SETTINGS | {"group.id": group})
    producer.send_offsets_to_transaction([TopicPartition(topic, 1, 7)], consumer.consumer_group_metadata())
    producer.commit_transaction()
    consumer.close()


def admin(topic, group, new, doomed):
    def result(futures):
        (future,) = futures.values()
        return future.result()

    client = AdminClient(SETTINGS)
    topics = client.list_topics().topics
    for name in topics:
        say("topic", name)
    for listing in client.list_consumer_groups().result().valid:
        say("group", listing.group_id)
    say("partitions", len(topics[topic].partitions))
    say("retention", result(client.describe_configs([ConfigResource("topic", topic)]))["retention.ms"].value)
    offsets = result(client.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)]))
    for entry in offsets.topic_partitions:
        say("offset", entry.topic, entry.partition, entry.offset)
    result(client.create_topics([NewTopic(new, 1, 1)]))
    result(client.create_partitions([NewPartitions(topic, 3)]))
    result(client.delete_topics([doomed]))
    result(client.delete_consumer_groups([group]))


dispatch(produce, send, stream, consume, match, transact, admin)
