"""One producer writes to a topic by two names, through two replicas. What is acknowledged is stored."""

import itertools
import time
from contextlib import ExitStack

import pytest
from confluent_kafka import Consumer, KafkaError, TopicPartition

from .conftest import Route
from .matrix import CLIENTS

PRODUCERS = [client for client in CLIENTS if client.name in ("java-4.4", "librdkafka-2.16", "franz-go")]
JAVA_FORGETS_A_TOPIC_AFTER = 7


def committed_values(bootstrap, topic):
    consumer = Consumer({"bootstrap.servers": bootstrap, "group.id": "unused", "enable.partition.eof": True})
    consumer.assign([TopicPartition(topic, 0, 0)])
    values = []
    while (record := consumer.poll(30)).error() is None:
        values.append(record.value().decode())
    assert record.error().code() == KafkaError._PARTITION_EOF
    consumer.close()
    return values


@pytest.mark.parametrize("transactional_id", [[], ["tx"]], ids=["idempotent", "transactional"])
@pytest.mark.parametrize("client", PRODUCERS, ids=lambda client: client.name)
def test_acknowledged_records_are_stored(
    start_proxy, cluster, direct_session, acme, tmp_path, client, transactional_id
):
    direct_session.create(acme.prefix + "t", replicas=list(cluster.ports))
    first, second = start_proxy(acme.toml()), start_proxy(acme.toml())
    second.stop()
    environment = {"KAFKA_LOGIN": acme.login, "KAFKA_TOKEN": acme.token}
    environment["KAFKA_BOOTSTRAP"] = f"{first.bootstrap},{second.bootstrap}"
    numbers, sent = itertools.count(), []

    def send(topic):
        values = [str(next(numbers)) for _ in range(4)]
        sent.extend(values)
        driver.tell(" ".join(f"{topic}={value}" for value in values))
        return driver.await_lines(len(sent))

    with ExitStack() as cleanup:
        driver = Route(environment, "", tmp_path, cleanup).start(client, "send", *transactional_id)
        assert send("t") == [("acknowledged", value) for value in sent]
        spellings = [acme.prefix + "t", "t", acme.prefix + "t"]
        if client.name.startswith("java"):  # it cannot hold two names for one topic id
            time.sleep(JAVA_FORGETS_A_TOPIC_AFTER)
            del spellings[1:]
        second.start()
        first.stop()
        for topic in spellings:
            results = send(topic)

    acknowledged = sorted((value for verdict, value in results if verdict == "acknowledged"), key=int)
    assert committed_values(cluster.bootstrap, acme.prefix + "t") == acknowledged
    if not transactional_id:
        assert acknowledged == sent
