"""The one broker behind every target, and the topics on it."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from confluent_kafka import KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from devtools import DevError, kafka
from devtools.certificate import certificate_in
from devtools.ports import free_ports

JVM = ("-Xms2g", "-Xmx2g", "-XX:+UseG1GC", "-XX:-UsePerfData")
PATIENCE = 120
# Relays that only delay. The second one's listener speaks TLS.
FAR, FAR_TLS = "far", "far-tls"
SETTINGS = {
    "sasl.enabled.mechanisms": "PLAIN",
    "auto.create.topics.enable": "false",
    "socket.listen.backlog.size": 1024,
    # A deleted topic frees its disk space at once.
    "log.initial.task.delay.ms": 100,
    "log.segment.delete.delay.ms": 100,
    # Index files start sparse, but at full size.
    "log.index.size.max.bytes": 1 << 20,
}


def _await(condition: Callable[[], bool], deed: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise DevError(f"the broker did not {deed} within {PATIENCE} s")
        time.sleep(0.02)


class Broker:
    """`port` takes `login` and `token`, if there are any.

    `relays` maps a relay's name to its own port, and to that of the listener which advertises it.
    """

    def __init__(self, bootstrap: str, data: Path | None = None) -> None:
        self._admin = AdminClient({"bootstrap.servers": bootstrap, "log_level": 0})
        self.plain_address = bootstrap
        self._data = data
        try:
            brokers = self._admin.list_topics(timeout=10).brokers
        except KafkaException as error:
            raise DevError(f"no plaintext Kafka broker answers at {bootstrap}") from error
        if len(brokers) != 1:
            raise DevError(f"the benchmark needs a cluster of one broker; {bootstrap} has {len(brokers)}")
        ((self.id, node),) = brokers.items()
        self.host, self.port = str(node.host), int(node.port)
        self.login = self.token = ""
        self.relays: dict[str, tuple[int, int]] = {}

    def create(self, names: Sequence[str], partitions: int = 1) -> None:
        """Returns once every partition is served."""
        # The load generator's records carry a fixed, old timestamp.
        topics = [NewTopic(name, partitions, 1, config={"retention.ms": "-1"}) for name in names]
        for future in self._admin.create_topics(topics, request_timeout=PATIENCE).values():
            future.result()
        # librdkafka remembers a topic as missing if it is asked for offsets before the broker lists it.
        _await(lambda: not self._admin.list_topics(names[-1], PATIENCE).topics[names[-1]].error, "list a new topic")
        _await(lambda: self._serves(names, partitions), "serve a new topic")

    def _serves(self, names: Sequence[str], partitions: int) -> bool:
        try:
            self.stored(names, partitions)
        except KafkaException:
            return False
        return True

    def write(self, topic: str, values_by_key: dict[str, str]) -> None:
        producer = Producer({"bootstrap.servers": self.plain_address, "log_level": 0, "linger.ms": 100})
        for key, value in values_by_key.items():
            producer.produce(topic, value.encode(), key.encode())
        if producer.flush(PATIENCE) > 0:
            raise DevError(f"the broker did not take the records of {topic} within {PATIENCE} s")

    def stored(self, names: Sequence[str], partitions: int = 1) -> int:
        """The number of records in these topics."""
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        ends = {TopicPartition(name, partition): latest for name in names for partition in range(partitions)}
        futures = self._admin.list_offsets(ends, request_timeout=PATIENCE)
        return sum(future.result().offset for future in futures.values())

    def delete(self, names: list[str]) -> None:
        for future in self._admin.delete_topics(names, request_timeout=PATIENCE).values():
            future.result()

    @property
    def is_ours(self) -> bool:
        return self._data is not None

    @contextmanager
    def topics(self, names: list[str], partitions: int = 1) -> Iterator[None]:
        """Topics whose files are gone after the context, so that removing them disturbs no measurement."""
        self.create(names, partitions)
        try:
            yield
        finally:
            self.delete(names)
        for name in names:
            _await(partial(self._has_removed, name), "remove a deleted topic's files")

    def _has_removed(self, topic: str) -> bool:
        return not (self._data and any(self._data.glob(f"{topic}-*")))


@contextmanager
def start_broker(directory: Path, relays: Sequence[str]) -> Iterator[Broker]:
    """A broker that demands a login, with one listener for itself and one that advertises each relay."""
    login, token = "bench", secrets.token_hex(16)
    relays = [*relays, FAR, FAR_TLS]
    certificate = certificate_in(directory)
    keystore = directory / "keystore.pem"
    keystore.write_text(Path(f"{certificate}.key").read_text() + certificate.read_text())
    own = free_ports(1 + 2 * len(relays))
    ports = {name: (own + 1 + 2 * index, own + 2 + 2 * index) for index, name in enumerate(relays)}

    def add_listeners(_: int, settings: dict[str, str]) -> None:
        settings |= {"ssl.keystore.type": "PEM", "ssl.keystore.location": str(keystore)}
        for index, (advertised, bound) in enumerate([(own, own), *ports.values()]):
            protocol = "SASL_SSL" if (advertised, bound) == ports[FAR_TLS] else "SASL_PLAINTEXT"
            settings["listeners"] += f",LOGIN{index}://127.0.0.1:{bound}"
            settings["advertised.listeners"] += f",LOGIN{index}://127.0.0.1:{advertised}"
            settings["listener.security.protocol.map"] += f",LOGIN{index}:{protocol}"
            settings[f"listener.name.login{index}.plain.sasl.jaas.config"] = (
                f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{login}="{token}";'
            )

    with kafka.Cluster(directory, properties=SETTINGS, configure=add_listeners, jvm_options=JVM) as cluster:
        broker = Broker(cluster.bootstrap, directory / "broker-1" / "data")
        broker.port, broker.login, broker.token, broker.relays = own, login, token, ports
        yield broker
