"""The brokers that tests share. As a program, it starts them and runs a command whose tests attach to them."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from devtools import kafka
from tests.e2e.support.waiting import wait_for

BROKER_IDS = {"cluster": (1001, 1002, 1003), "single": (1,)}
# Tests of compaction would wait 15 s for each pass of the cleaner.
PROPERTIES = {"log.cleaner.backoff.ms": 500}


def variable_for(name, version):
    release = "" if version == kafka.NEWEST else "_" + version.replace(".", "_")
    return f"TENANTRY_TEST_{name.upper()}{release}"


def coordinators_answer(bootstrap, name):
    settings = {"bootstrap.servers": bootstrap, "log_level": 0}
    try:
        Producer(settings | {"transactional.id": name}).init_transactions(120)
        with closing(Consumer(settings | {"group.id": name})) as consumer:
            consumer.committed([TopicPartition(name, 0)], timeout=120)
    except KafkaException as error:
        return str(error)
    return True


def wake_coordinators(bootstrap):
    """Kafka makes its internal topics on first use, and meanwhile gives errors that admin calls do not retry."""
    # Ids whose hashes are consecutive reach each of the three partitions.
    for name in ("warm-up-0", "warm-up-1", "warm-up-2"):
        wait_for(partial(coordinators_answer, bootstrap, name), timeout=120)


@contextmanager
def started(name, directory, version=kafka.NEWEST):
    with kafka.Cluster(directory, version=version, broker_ids=BROKER_IDS[name], properties=PROPERTIES) as cluster:
        wake_coordinators(cluster.bootstrap)
        yield cluster


def main(command):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--kafka-version", default=kafka.NEWEST)
    version = parser.parse_known_args(command)[0].kafka_version
    with tempfile.TemporaryDirectory(prefix="tenantry-brokers-") as directory, ExitStack() as running:

        def start(name):
            cluster = running.enter_context(started(name, Path(directory, name), version))
            return variable_for(name, version), cluster.bootstrap

        missing = [name for name in BROKER_IDS if not os.environ.get(variable_for(name, version))]
        with ThreadPoolExecutor() as pool:
            addresses = dict(pool.map(start, missing))
        return subprocess.run(command, env=os.environ | addresses).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
