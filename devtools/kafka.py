"""Real Kafka from Maven Central: KRaft clusters on loopback, and the stock tools."""

import base64
import subprocess
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from devtools import DevError, maven
from devtools.ports import free_ports
from devtools.process import Server

NEWEST = "4.4.0"
OLDEST = "3.9.1"

# Short-lived JVMs on few cores: the optimising compiler and a parallel collector cost more than they save.
CHEAP_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xms64m", "-Xmx512m")
LOG_WARNINGS = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
SLF4J_SIMPLE = "org.slf4j:slf4j-simple:1.7.36"


def classpath(version: str = NEWEST) -> str:
    """The broker, the clients and the tools. They log to standard error through slf4j-simple."""
    artifacts = [f"org.apache.kafka:{artifact}:{version}" for artifact in ("kafka_2.13", "kafka-tools")]
    jars = maven.classpath(f"kafka-{version}", *artifacts, SLF4J_SIMPLE).split(":")
    return ":".join(jar for jar in jars if not Path(jar).name.startswith("slf4j-reload4j"))


def clients_jar(version: str = NEWEST) -> str:
    return next(jar for jar in classpath(version).split(":") if Path(jar).name == f"kafka-clients-{version}.jar")


def tool_command(main_class: str, *args: object, version: str = NEWEST) -> list[str]:
    return ["java", *CHEAP_JVM, LOG_WARNINGS, "-cp", classpath(version), main_class, *map(str, args)]


def tool(
    main_class: str, *args: object, version: str = NEWEST, input: str | None = None, timeout: float = 60
) -> subprocess.CompletedProcess[str]:
    """Runs a stock tool, such as org.apache.kafka.tools.TopicCommand. The caller checks its exit status."""
    command = tool_command(main_class, *args, version=version)
    return subprocess.run(command, input=input or "", capture_output=True, text=True, timeout=timeout)


def write_properties(path: Path, properties: Mapping[str, object]) -> Path:
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
    return path


def _quick_settings(version: str, brokers: int) -> dict[str, str]:
    """Small internal topics and short waits."""
    replicas = str(min(brokers, 3))
    settings = {
        "offsets.topic.num.partitions": "3",
        "offsets.topic.replication.factor": replicas,
        "transaction.state.log.num.partitions": "3",
        "transaction.state.log.replication.factor": replicas,
        "transaction.state.log.min.isr": "1",
        "group.initial.rebalance.delay.ms": "0",
        "group.min.session.timeout.ms": "1000",
        "broker.heartbeat.interval.ms": "500",
        "replica.fetch.backoff.ms": "100",
        "log.cleaner.dedupe.buffer.size": str(4 << 20),
        "log.segment.delete.delay.ms": "1000",
        "num.network.threads": "2",
        "num.io.threads": "4",
    }
    if not version.startswith("3."):
        settings |= {
            "share.coordinator.state.topic.num.partitions": "3",
            "share.coordinator.state.topic.replication.factor": replicas,
            "share.coordinator.state.topic.min.isr": "1",
            "group.streams.initial.rebalance.delay.ms": "0",
            # A tenant's dead-letter topic starts with its namespace's prefix, not with "dlq.".
            "errors.deadletterqueue.topic.name.prefix": "",
        }
        for protocol in ("consumer", "share", "streams"):
            settings[f"group.{protocol}.heartbeat.interval.ms"] = "500"
            settings[f"group.{protocol}.min.heartbeat.interval.ms"] = "500"
            settings[f"group.{protocol}.assignment.interval.ms"] = "0"
    return settings


class Cluster:
    """A new cluster whose data and logs are in `directory`. It runs while the context is open.

    `properties` apply to every node; `configure(id, properties)` may then edit each node's.
    Each node takes two ports: its plaintext listener's, and the next for its controller.
    `plugins` is a directory of further classes.
    """

    def __init__(
        self,
        directory: Path | str,
        *,
        version: str = NEWEST,
        broker_ids: Sequence[int] = (1,),
        properties: Mapping[str, object] | None = None,
        configure: Callable[[int, dict[str, str]], object] | None = None,
        jvm_options: Sequence[str] = CHEAP_JVM,
        first_port: int | None = None,
        plugins: Path | None = None,
    ) -> None:
        self.directory = Path(directory).resolve()
        self.version = version
        self._jvm_options = jvm_options
        self._classpath = classpath(version) + (f":{plugins}" if plugins else "")
        self._brokers: dict[int, Server] = {}
        first = first_port or free_ports(2 * len(broker_ids))
        self.ports = {broker: first + 2 * index for index, broker in enumerate(broker_ids)}
        self.bootstrap = ",".join(f"127.0.0.1:{port}" for port in self.ports.values())
        self._cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        # Three voters survive the loss of any one node; two would survive the loss of neither.
        self._voters = broker_ids[: 3 if len(broker_ids) >= 3 else 1]
        self._settings = _quick_settings(version, len(broker_ids))
        self._settings |= {key: str(value) for key, value in (properties or {}).items()}
        self._configure = configure
        for broker in broker_ids:
            self._write_config(broker)

    def __enter__(self) -> Self:
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._format, self.ports))
        try:
            self.start_broker(*self.ports)
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pids(self) -> dict[int, int]:
        """The process id of each broker that is running."""
        return {broker: server.process.pid for broker, server in self._brokers.items() if server.process.poll() is None}

    def start_broker(self, *brokers: int) -> None:
        for broker in brokers:
            self._launch(broker)
        for broker in brokers:
            self._wait_until_started(broker)

    def log_of(self, broker: int) -> str:
        return self._brokers[broker].log()

    def stop_broker(self, broker: int) -> None:
        """A controlled shutdown, which first hands the broker's partitions to others."""
        self._brokers.pop(broker).stop()

    def kill_broker(self, broker: int) -> None:
        self._brokers.pop(broker).kill()

    def add_broker(self, broker: int) -> None:
        """Starts a new broker, which is no controller and is not in `bootstrap`."""
        self.ports[broker] = free_ports()
        self._write_config(broker)
        self._format(broker)
        self.start_broker(broker)

    def stop(self) -> None:
        # The data is thrown away, and the last nodes of a quorum cannot shut down in a controlled way.
        while self._brokers:
            self._brokers.popitem()[1].kill()

    def _node(self, broker: int) -> Path:
        return self.directory / f"broker-{broker}"

    def _config(self, broker: int) -> Path:
        return self._node(broker) / "server.properties"

    def _write_config(self, broker: int) -> None:
        settings = self._node_settings(broker) | self._settings
        if self._configure:
            self._configure(broker, settings)
        self._node(broker).mkdir(parents=True, exist_ok=True)
        write_properties(self._config(broker), settings)

    def _node_settings(self, broker: int) -> dict[str, str]:
        voters = self._voters
        plaintext = f"PLAINTEXT://127.0.0.1:{self.ports[broker]}"
        controller = f"CONTROLLER://127.0.0.1:{self.ports[broker] + 1}"
        return {
            "node.id": str(broker),
            "process.roles": "broker,controller" if broker in voters else "broker",
            "controller.quorum.voters": ",".join(f"{voter}@127.0.0.1:{self.ports[voter] + 1}" for voter in voters),
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{plaintext},{controller}" if broker in voters else plaintext,
            "advertised.listeners": plaintext,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": "PLAINTEXT",
            "log.dirs": str(self._node(broker) / "data"),
        }

    def _format(self, broker: int) -> None:
        arguments = ["format", f"--cluster-id={self._cluster_id}", f"--config={self._config(broker)}"]
        command = ["java", *CHEAP_JVM, LOG_WARNINGS, "-cp", self._classpath, "kafka.tools.StorageTool", *arguments]
        result = subprocess.run(command, input="", capture_output=True, text=True, timeout=180)
        if result.returncode != 0:
            raise DevError(f"could not format the storage of broker {broker}:\n{result.stdout}{result.stderr}")

    def _launch(self, broker: int) -> None:
        logging = [
            LOG_WARNINGS,
            "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
            "-Dorg.slf4j.simpleLogger.showDateTime=true",
            "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
        ]
        command = ["java", *self._jvm_options, *logging, "-cp", self._classpath, "kafka.Kafka"]
        log = self._node(broker) / "server.log"
        self._brokers[broker] = Server(f"broker {broker}", [*command, str(self._config(broker))], log)

    def _wait_until_started(self, broker: int) -> None:
        self._brokers[broker].wait_for_log("Kafka Server started", timeout=180)
