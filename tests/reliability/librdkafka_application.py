"""One tenant's producers and consumers on librdkafka. Its history goes to standard output.

It obeys `rejoin` and `finish` on standard input, and ends when that closes.
"""

import itertools
import os
import sys
import threading
import time
import zlib
from contextlib import closing

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from tests.reliability.workload import MEMBERS, TOPICS, label, partition_of, value_of

PAUSE_SECONDS = 0.6


class Application:
    def __init__(self, bootstrap, tenant, login, token, group_protocol):
        self.tenant, self.group_protocol = tenant, group_protocol
        self.settings = {
            "bootstrap.servers": bootstrap,
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "PLAIN",
            "sasl.username": login,
            "sasl.password": token,
            "reconnect.backoff.max.ms": 1000,
        }
        self.finishing, self.rejoining = threading.Event(), threading.Event()
        self._noting = threading.Lock()

    def note(self, *words):
        with self._noting:
            print(" ".join(map(str, words)).replace("\n", " "), flush=True)

    def start(self, work, *args):
        def run():
            try:
                work(*args)
            except Exception as error:
                self.note("fatal", work.__name__, repr(error))

        threading.Thread(target=run, daemon=True).start()

    def send(self, producer, name, numbers, count, **options):
        keys = []
        for number in itertools.islice(numbers, count):
            keys.append(f"{self.tenant}:{name}:{number}")
            topic, index = partition_of(number)
            producer.produce(topic, value_of(keys[-1]), keys[-1], index, **options)
        return keys

    def produce(self):
        def delivered(error, message):
            self.note(*(("fatal", "delivery", error) if error else ("acked", message.key().decode())))

        producer, numbers = Producer(self.settings | {"enable.idempotence": True}), itertools.count()
        while not self.finishing.wait(PAUSE_SECONDS):
            self.send(producer, "idempotent", numbers, 40, on_delivery=delivered)
            producer.poll(0)
        producer.flush()
        self.note("finished", "idempotent")

    def retrying(self, call):
        while True:
            try:
                return call()
            except KafkaException as error:
                self.note("error", call.__name__, error)
                if not error.args[0].retriable():
                    raise

    def transact(self):
        producer = Producer(self.settings | {"transactional.id": "writer", "transaction.timeout.ms": 300_000})
        self.retrying(producer.init_transactions)
        numbers = itertools.count()
        for count in itertools.count(1):
            # The last one commits, so that a consumer that has read it has passed every aborted record.
            last = self.finishing.wait(PAUSE_SECONDS)
            keys, outcome = [], "acked" if last or count % 3 else "aborted"
            producer.begin_transaction()
            try:
                keys = self.send(producer, "transactional", numbers, 12)
                # An abort would otherwise drop the records before they reach Kafka.
                producer.flush()
                if outcome == "acked":
                    self.retrying(producer.commit_transaction)
            except KafkaException as error:
                if error.args[0].fatal():
                    raise
                self.note("error", "transaction", error)
                outcome = "aborted"
            if outcome == "aborted":
                self.retrying(producer.abort_transaction)
            for key in keys:
                self.note(outcome, key)
            if last and outcome == "acked":
                return self.note("finished", "transactional")

    def consume(self, member):
        def assigned(_, partitions):
            for partition in partitions:
                self.note("assigned", member, label(partition.topic, partition.partition))

        settings = {"group.id": "readers", "group.protocol": self.group_protocol, "enable.auto.commit": False}
        settings |= {"auto.offset.reset": "earliest", "isolation.level": "read_committed"}
        if self.group_protocol == "classic":
            settings |= {"session.timeout.ms": 20_000, "heartbeat.interval.ms": 1000}
        while True:
            with closing(Consumer(self.settings | settings)) as consumer:
                consumer.subscribe(list(TOPICS), on_assign=assigned)
                while not (member == MEMBERS[-1] and self.rejoining.is_set()):
                    self.commit(consumer, self.read(consumer, member))
                    time.sleep(PAUSE_SECONDS)
                self.rejoining.clear()

    def read(self, consumer, member):
        """Notes what has arrived, and returns the offsets to commit."""
        reached = {}
        while (message := consumer.poll(0)) is not None:
            if error := message.error():
                self.note("fatal" if error.fatal() else "error", "poll", error)
                continue
            where = message.topic(), message.partition()
            key, crc = message.key().decode(), zlib.crc32(message.value())
            self.note("read", member, label(*where), message.offset(), key, crc)
            reached[where] = message.offset() + 1
        held = {(partition.topic, partition.partition) for partition in consumer.assignment()}
        return [TopicPartition(*where, offset) for where, offset in reached.items() if where in held]

    def commit(self, consumer, offsets):
        try:
            for result in consumer.commit(offsets=offsets, asynchronous=False) if offsets else ():
                if result.error:
                    raise KafkaException(result.error)
                self.note("committed", label(result.topic, result.partition), result.offset)
        except KafkaException as error:
            self.note("error", "commit", error)


def main():
    application = Application(*sys.argv[1:])
    application.start(application.produce)
    application.start(application.transact)
    for member in MEMBERS:
        application.start(application.consume, member)
    for command in sys.stdin:
        {"finish": application.finishing, "rejoin": application.rejoining}[command.strip()].set()
    os._exit(0)  # Closing the clients would wait for brokers that may be gone.


if __name__ == "__main__":
    main()
