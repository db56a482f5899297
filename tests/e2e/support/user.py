"""Someone who uses Kafka with stock clients, as a tenant of the proxy or on the brokers directly."""

import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic

from devtools import kafka

from .waiting import wait_for

TIMEOUT = 90
TOOLS = {
    "acls": "AclCommand",
    "configs": "ConfigCommand",
    "console-consumer": "consumer.ConsoleConsumer",
    "console-producer": "ConsoleProducer",
    "console-share-consumer": "consumer.ConsoleShareConsumer",
    "consumer-groups": "consumer.group.ConsumerGroupCommand",
    "delete-records": "DeleteRecordsCommand",
    "get-offsets": "GetOffsetShell",
    "groups": "GroupsCommand",
    "producer-perf-test": "ProducerPerformance",
    "reassign-partitions": "reassign.ReassignPartitionsCommand",
    "share-groups": "consumer.group.ShareGroupCommand",
    "streams-groups": "streams.StreamsGroupCommand",
    "topics": "TopicCommand",
    "transactions": "TransactionsCommand",
}


class User:
    def __init__(self, bootstrap, tenant=None):
        self.bootstrap = bootstrap
        self.tenant = tenant

    def librdkafka_settings(self):
        settings = {"bootstrap.servers": self.bootstrap}
        if self.tenant:
            settings |= {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
            settings |= {"sasl.username": self.tenant.login, "sasl.password": self.tenant.token}
        return settings

    def java_settings(self):
        settings = {"bootstrap.servers": self.bootstrap}
        if self.tenant:
            module = "org.apache.kafka.common.security.plain.PlainLoginModule"
            login = f'{module} required username="{self.tenant.login}" password="{self.tenant.token}";'
            settings |= {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.jaas.config": login}
        return settings

    def kcat(self, *args, input="", check=True):
        settings = [f"-X{key}={value}" for key, value in self.librdkafka_settings().items()]
        result = subprocess.run(
            ["kcat", *settings, *args], input=input, capture_output=True, text=True, timeout=TIMEOUT
        )
        assert result.returncode == 0 or not check, result.stderr
        return result

    @contextmanager
    def tool_command(self, name, *args, settings=None):
        """The command line of kafka-NAME.sh, with this user's address and login."""
        with tempfile.TemporaryDirectory() as directory:
            config = kafka.write_properties(
                Path(directory, "client.properties"), self.java_settings() | (settings or {})
            )
            common = ["--bootstrap-server", self.bootstrap, "--command-config", config]
            yield kafka.tool_command(f"org.apache.kafka.tools.{TOOLS[name]}", *common, *args)

    def tool(self, name, *args, input="", settings=None, check=True):
        with self.tool_command(name, *args, settings=settings) as command:
            result = subprocess.run(command, input=input, capture_output=True, text=True, timeout=TIMEOUT)
        assert result.returncode == 0 or not check, result.stdout + result.stderr
        return result

    @cached_property
    def admin(self):
        # It may outlive the proxy, and would then fill the terminal with failed connections.
        return AdminClient(self.librdkafka_settings() | {"log_level": 0})

    def topics(self, prefix=""):
        return {name for name in self.admin.list_topics(timeout=TIMEOUT).topics if name.startswith(prefix)}

    def groups(self, prefix=""):
        listing = self.admin.list_consumer_groups(request_timeout=TIMEOUT).result()
        return {group.group_id for group in listing.valid if group.group_id.startswith(prefix)}

    def transactional_ids(self, prefix=""):
        rows = self.tool("transactions", "list").stdout.splitlines()[1:]
        return {row.split()[0] for row in rows if row.strip() and row.startswith(prefix)}

    def committed(self, group):
        """The group's offsets, added up by topic."""
        request = [ConsumerGroupTopicPartitions(group)]
        totals = {}
        for entry in self.admin.list_consumer_group_offsets(request)[group].result(TIMEOUT).topic_partitions:
            totals[entry.topic] = totals.get(entry.topic, 0) + max(entry.offset, 0)
        return totals

    def leaders(self, topic):
        """Each partition's leader, or none at all for a topic that does not exist."""
        found = self.admin.list_topics(timeout=TIMEOUT).topics.get(topic)
        return [partition.leader for _, partition in sorted(found.partitions.items())] if found else []

    def create_topic(self, topic, partitions=1, **options):
        self.admin.create_topics([NewTopic(topic, partitions, **options)])[topic].result(TIMEOUT)
        wait_for(lambda: sum(leader >= 0 for leader in self.leaders(topic)), partitions)

    def delete_topic(self, topic):
        self.admin.delete_topics([topic])[topic].result(TIMEOUT)

    def producer(self, **settings):
        return Producer(self.librdkafka_settings() | {"enable.idempotence": True} | dotted(settings))

    def consumer(self, group, **settings):
        defaults = {"group.id": group, "auto.offset.reset": "earliest", "fetch.wait.max.ms": 100}
        return closing(Consumer(self.librdkafka_settings() | defaults | dotted(settings)))

    def produce(self, topic, values):
        producer, outcomes = self.producer(), []
        for value in values:
            producer.produce(topic, value, on_delivery=lambda error, _: outcomes.append(error))
        producer.flush(TIMEOUT)
        assert outcomes == [None] * len(values)

    def records(self, topic):
        """Every committed record that the topic now holds, in order within each partition."""
        remaining = len(self.leaders(topic))
        records, deadline = [], time.monotonic() + TIMEOUT
        with self.consumer("unused", enable_partition_eof=True, enable_auto_commit=False) as consumer:
            consumer.assign([TopicPartition(topic, index, OFFSET_BEGINNING) for index in range(remaining)])
            while remaining:
                assert time.monotonic() < deadline, f"did not reach the end of {topic}"
                if (message := consumer.poll(0.5)) is None:
                    continue
                if not message.error():
                    records.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    consumer.pause([TopicPartition(topic, message.partition())])
                    remaining -= 1
                else:
                    raise KafkaException(message.error())
        return records

    def values(self, topic):
        return [record.value().decode() for record in self.records(topic)]


def dotted(settings):
    return {key.replace("_", "."): value for key, value in settings.items()}
