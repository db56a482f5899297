"""Stock producers that write without pause, and a check of what two clusters then hold."""

import os
import subprocess
import threading
import time
from collections import Counter, defaultdict
from itertools import pairwise

from tests.e2e.clients.matrix import CLIENTS
from tests.e2e.support.user import User
from tests.e2e.wire import errors, records
from tests.e2e.wire.session import Session, settled

TOPIC, PARTITIONS = "orders", 4
PRODUCERS = [client for client in CLIENTS if client.name in ("java-4.4", "librdkafka-2.16", "franz-go")]
PLANTED = b"planted"


class Stream:
    """One producer. Its values are TENANT:CLIENT:NUMBER."""

    def __init__(self, client, bootstrap, tenant, directory):
        self.name = f"{tenant.name}:{client.name}"
        self.failed, self.acknowledged = [], []
        self._times = [[] for _ in range(PARTITIONS)]
        self._log = directory / f"{self.name}.log"
        environment = {"KAFKA_BOOTSTRAP": bootstrap, "KAFKA_LOGIN": tenant.login, "KAFKA_TOKEN": tenant.token}
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*client.command(), "stream", TOPIC, str(PARTITIONS), self.name],
                env=os.environ | environment | {"KAFKA_GROUP_PROTOCOL": "classic"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._reader.join()
        self._process.stdin.close()
        self._process.stdout.close()
        self._process.wait()

    def _read(self):
        for line in self._process.stdout:
            verdict, _, value = line.strip().partition(" ")
            if verdict == "failed":
                self.failed.append(value)
            elif line.endswith("\n"):
                self.acknowledged.append(value)
                self._times[number_in(value) % PARTITIONS].append(time.monotonic())

    def has_written_since(self, moment):
        """To every partition. Raises if the producer has given up."""
        assert self._process.poll() is None and not self.failed, f"{self.name}: {self._log.read_text()[-2000:]}"
        return all(times and times[-1] > moment for times in self._times)

    def longest_pause(self, since):
        """Between two acknowledgements for one partition."""
        return max(later - earlier for times in self._times for earlier, later in pairwise(times) if later > since)

    def finish(self):
        self._process.stdin.close()
        self._reader.join(120)
        assert self._process.wait(10) == 0 and not self.failed, f"{self.name}: {self._log.read_text()[-2000:]}"


def number_in(value):
    return int(value.rpartition(":")[2])


def plant_producer_ids(bootstrap, tenant, ids):
    """Leaves a sequence under each id on every partition, as other producers of that cluster would."""
    name = tenant.prefix + TOPIC
    with Session(bootstrap) as direct:
        for partition in settled(lambda: direct.describe(name))["Partitions"]:
            for producer_id in ids:
                batch = records.batch(PLANTED, producer=(producer_id, 0), sequence=0)
                data = [{"Name": name, "PartitionData": [{"Index": partition["PartitionIndex"], "Records": batch}]}]
                leader = direct.node(partition["LeaderId"])
                reply = settled(lambda c=leader, d=data: c.call("Produce", 9, Acks=-1, TimeoutMs=30_000, TopicData=d))
                assert errors.absent_from(reply), reply


def read_cluster(bootstrap, tenant):
    """Each record's partition and value, in order within the partition."""
    found = User(bootstrap).records(tenant.prefix + TOPIC)
    return [(record.partition(), record.value().decode()) for record in found if record.value() != PLANTED]


def find_violations(tenant_name, acknowledged, held_by_cluster):
    violations = []
    for cluster, held in held_by_cluster.items():
        counts = Counter(value for _, value in held)
        violations += [f"repeated: {value} on {cluster}" for value, count in counts.items() if count > 1]
        newest = defaultdict(int)
        for partition, value in held:
            stream = value.rpartition(":")[0], partition
            if not value.startswith(f"{tenant_name}:"):
                violations.append(f"crossed: {value} is in a topic of {tenant_name} on {cluster}")
            elif number_in(value) % PARTITIONS != partition:
                violations.append(f"misplaced: {value} is in partition {partition} on {cluster}")
            elif number_in(value) < newest[stream]:
                violations.append(f"reordered: {value} follows number {newest[stream]} on {cluster}")
            newest[stream] = number_in(value)
    stored = {value for held in held_by_cluster.values() for _, value in held}
    return violations + [f"lost: {value}" for value in acknowledged if value not in stored]
