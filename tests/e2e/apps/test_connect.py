"""Distributed Kafka Connect: two tenants run clusters with the same group id, topics and connector names."""

import json
from http.client import HTTPConnection

import pytest

from devtools.ports import free_ports
from tests.e2e.support.waiting import at_once, wait_for

from . import connect_jars

pytestmark = pytest.mark.full

WORKER = {
    "group.id": "connect",
    "config.storage.topic": "connect-configs",
    "offset.storage.topic": "connect-offsets",
    "offset.storage.partitions": 2,
    "status.storage.topic": "connect-status",
    "status.storage.partitions": 2,
    **{f"{store}.storage.replication.factor": 1 for store in ("config", "offset", "status")},
    "key.converter": "org.apache.kafka.connect.storage.StringConverter",
    "value.converter": "org.apache.kafka.connect.storage.StringConverter",
    "exactly.once.source.support": "enabled",
    "offset.flush.interval.ms": 500,
    "heartbeat.interval.ms": 500,
    "scheduled.rebalance.max.delay.ms": 0,
    "plugin.discovery": "service_load",
}


class Worker:
    def __init__(self, user, start_java, classpath=None, more=None):
        self.port = free_ports(1)
        self.id = f"127.0.0.1:{self.port}"
        login = user.java_settings()
        settings = WORKER | (more or {}) | login | {"listeners": f"http://{self.id}"}
        for client in ("producer", "consumer", "admin"):
            settings |= {f"{client}.{key}": value for key, value in login.items()}
        classpath = classpath or connect_jars.classpath()
        self.process = start_java(classpath, "org.apache.kafka.connect.cli.ConnectDistributed", settings)
        wait_for(lambda: self.call("GET", "/health")[0], 200, timeout=120)

    def call(self, method, path, body=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=100)
        try:
            connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, response.read().decode()
        except ConnectionRefusedError as error:
            return None, str(error)
        finally:
            connection.close()

    def add_connector(self, name, config):
        # A worker answers 409 while its group rebalances.
        wait_for(lambda: self.call("PUT", f"/connectors/{name}/config", config)[0] in (200, 201))

    def tasks(self):
        """Each connector's tasks, as their state and worker."""
        connectors = json.loads(self.call("GET", "/connectors?expand=status")[1])
        return {
            name: [(task["state"], task["worker_id"]) for task in connector["status"]["tasks"]]
            for name, connector in connectors.items()
        }


class Pipeline:
    """A file, copied by a source connector to the topic `lines`, and from there by a sink to another file."""

    def __init__(self, user, worker, directory):
        self.name = user.tenant.name
        self.lines = []
        self._source, self._sink = directory / f"{self.name}.in", directory / f"{self.name}.out"
        self._source.touch()
        self._sink.touch()
        source = {"connector.class": "FileStreamSource", "file": str(self._source), "topic": "lines"}
        creation = {"topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "1"}
        worker.add_connector("source", source | creation | {"exactly.once.support": "required"})
        self.append_to_source()
        wait_for(lambda: "lines" in user.topics())
        sink = {"connector.class": "FileStreamSink", "file": str(self._sink), "topics.regex": "lin.*"}
        worker.add_connector("sink", sink | {"consumer.override.isolation.level": "read_committed"})

    def append_to_source(self):
        added = [f"{self.name} {len(self.lines) + number}" for number in range(50)]
        with self._source.open("a") as file:
            file.write("".join(f"{line}\n" for line in added))
        self.lines += added

    def wait_for_sink(self):
        # A sink delivers at least once.
        wait_for(lambda: list(dict.fromkeys(self._sink.read_text().splitlines())), self.lines, timeout=120)


def test_connectors_run_apart_and_move_to_another_worker(users, operator, start_java, tmp_path):
    def start(user):
        worker = Worker(user, start_java)
        pipeline = Pipeline(user, worker, tmp_path)
        pipeline.wait_for_sink()
        return worker, pipeline

    (first, acme_pipeline), (beta_worker, beta_pipeline) = at_once(start, users)

    second = Worker(users[0], start_java)
    wait_for(lambda: {worker for tasks in second.tasks().values() for _, worker in tasks}, {first.id, second.id})
    first.process.stop()
    wait_for(second.tasks, {name: [("RUNNING", second.id)] for name in ("source", "sink")})
    assert beta_worker.tasks() == {name: [("RUNNING", beta_worker.id)] for name in ("source", "sink")}

    for user, pipeline in zip(users, (acme_pipeline, beta_pipeline), strict=True):
        pipeline.append_to_source()
        pipeline.wait_for_sink()
        assert operator.values(user.tenant.prefix + "lines") == pipeline.lines, "the source wrote each line once"
        assert user.topics() == {"connect-configs", "connect-offsets", "connect-status", "lines"}
        assert user.groups() == {"connect-sink"}
