"""Kafka Streams: one stateful, exactly-once application, run by two tenants at once under one id."""

import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from devtools import kafka, maven
from tests.e2e.support.waiting import at_once, wait_for

pytestmark = pytest.mark.full

APPLICATION = "com.example.word-count"
REPARTITION = f"{APPLICATION}-words-repartition"
CHANGELOG = f"{APPLICATION}-totals-changelog"


@pytest.fixture(scope="module")
def classpath(tmp_path_factory):
    jars = maven.classpath("streams", f"org.apache.kafka:kafka-streams:{kafka.NEWEST}", kafka.SLF4J_SIMPLE)
    classes = tmp_path_factory.mktemp("classes")
    source = Path(__file__).with_name("WordCount.java")
    subprocess.run(["javac", "-Xlint:all", "-Werror", "-cp", jars, "-d", classes, source], check=True)
    return f"{classes}:{jars}"


def counts(user):
    return {record.key().decode(): int(record.value()) for record in user.records("counts")}


def described_topics(user):
    rows = user.tool("streams-groups", "--describe", "--group", APPLICATION).stdout.splitlines()
    return {row.split()[1] for row in rows if row.startswith(APPLICATION)}


@pytest.mark.parametrize("protocol", ["classic", "streams"])
def test_counts_stay_exact_across_the_loss_of_local_state(protocol, users, operator, start_java, classpath, tmp_path):
    settings = {
        "application.id": APPLICATION,
        "group.protocol": protocol,
        "processing.guarantee": "exactly_once_v2",
    }
    if protocol == "classic":
        # Streams does not leave a classic group on closing, so its successor waits this long.
        settings |= {"session.timeout.ms": 6000, "heartbeat.interval.ms": 500}
    acme, beta = users
    rounds = {
        acme: (["to be or not to be", "be quick"], ["not to be"]),
        beta: (["to and fro"], ["fro and fro", "be"]),
    }

    def run(user):
        user.create_topic("lines", 2)
        user.create_topic("counts", 2)
        expected = Counter()
        for number, lines in enumerate(rounds[user]):
            # Each round has a new state directory, so the second must restore the first's totals from the changelog.
            state = {"state.dir": tmp_path / f"state-{user.tenant.name}-{number}"}
            application = start_java(classpath, "WordCount", user.java_settings() | settings | state)
            user.produce("lines", lines)
            expected.update(" ".join(lines).split())
            wait_for(partial(counts, user), expected, timeout=120)
            if protocol == "streams":
                assert described_topics(user) == {"lines", REPARTITION}
            application.stop()

        topics = {"lines", "counts", REPARTITION, CHANGELOG}
        assert user.topics() == topics
        assert operator.topics(user.tenant.prefix) == {user.tenant.prefix + topic for topic in topics}
        assert user.committed(APPLICATION)["lines"] >= sum(map(len, rounds[user]))
        groups = [row.split()[:2] for row in user.tool("groups", "--list").stdout.splitlines()[1:]]
        assert groups == [[APPLICATION, protocol.capitalize()]]

    at_once(run, users)
