"""A real Kafka cluster that keeps its metadata in ZooKeeper, which Kafka 3.9 is the last to do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from devtools import kafka
from devtools.ports import free_ports
from devtools.process import Server

VERSION = "3.9.1"


class ZooKeeperCluster:
    """Runs on loopback while the context is open, with its data and logs in `directory`."""

    def __init__(self, directory: Path, broker_ids: Sequence[int] = (1, 2)) -> None:
        self._directory = directory
        self._zookeeper_port = free_ports()
        self._servers: list[Server] = []
        self.ports = {broker: free_ports() for broker in broker_ids}

    def __enter__(self) -> Self:
        try:
            self._launch("zookeeper", "org.apache.zookeeper.server.ZooKeeperServerMain", self._zookeeper_settings())
            # A broker waits for ZooKeeper by itself.
            brokers = [self._launch(f"broker-{id_}", "kafka.Kafka", self._broker_settings(id_)) for id_ in self.ports]
            for broker in brokers:
                broker.wait_for_log(r"KafkaServer id=\d+\] started", timeout=180)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        while self._servers:
            self._servers.pop().kill()

    def _zookeeper_settings(self) -> dict[str, object]:
        return {
            "dataDir": self._directory / "zookeeper",
            "clientPortAddress": "127.0.0.1",
            "clientPort": self._zookeeper_port,
            "admin.enableServer": "false",
            "forceSync": "no",
        }

    def _broker_settings(self, broker: int) -> dict[str, object]:
        return {
            "broker.id": broker,
            "listeners": f"PLAINTEXT://127.0.0.1:{self.ports[broker]}",
            "zookeeper.connect": f"127.0.0.1:{self._zookeeper_port}",
            "zookeeper.connection.timeout.ms": 120_000,
            "log.dirs": self._directory / f"broker-{broker}",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
        }

    def _launch(self, name: str, main_class: str, settings: dict[str, object]) -> Server:
        config = kafka.write_properties(self._directory / f"{name}.properties", settings)
        logging = [kafka.LOG_WARNINGS, "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaServer=info"]
        command = ["java", *kafka.CHEAP_JVM, *logging, "-cp", kafka.classpath(VERSION), main_class, str(config)]
        self._servers.append(Server(name, command, self._directory / f"{name}.log"))
        return self._servers[-1]
