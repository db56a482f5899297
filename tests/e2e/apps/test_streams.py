"""Kafka Streams: one stateful, exactly-once application, run by two tenants at once under one id."""

import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from devtools import kafka, maven
from tests.e2e.support.user import User
from tests.e2e.support.waiting import at_once, wait_for


@pytest.fixture(scope="module")
def classpath(tmp_path_factory):
    jars = maven.classpath("streams", f"org.apache.kafka:kafka-streams:{kafka.NEWEST}", kafka.SLF4J_SIMPLE)
    classes = tmp_path_factory.mktemp("classes")
    sources = [Path(__file__).with_name(name) for name in ("WordCount.java", "SharedTable.java")]
    subprocess.run(["javac", "-Xlint:all", "-Werror", "-cp", jars, "-d", classes, *sources], check=True)
    return f"{classes}:{jars}"


def counts(user):
    return {record.key().decode(): int(record.value()) for record in user.records("counts")}


def described_topics(user, application):
    rows = user.tool("streams-groups", "--describe", "--group", application).stdout.splitlines()
    return {row.split()[1] for row in rows if row.startswith(application)}


@pytest.mark.full
@pytest.mark.parametrize(
    ("protocol", "application", "home_keys"),
    [
        ("classic", "word-count", ""),
        ("streams", "word-count", ""),
        ("classic", "com.acme.count", 'local_names = "com.*"'),
    ],
)
def test_counts_stay_exact_across_the_loss_of_local_state(
    protocol, application, users, operator, start_java, classpath, tmp_path
):
    repartition, changelog = f"{application}-words-repartition", f"{application}-totals-changelog"
    settings = {
        "application.id": application,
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
            program = start_java(classpath, "WordCount", user.java_settings() | settings | state)
            user.produce("lines", lines)
            expected.update(" ".join(lines).split())
            wait_for(partial(counts, user), expected, timeout=120)
            if protocol == "streams":
                assert described_topics(user, application) == {"lines", repartition}
            program.stop()

        topics = {"lines", "counts", repartition, changelog}
        assert user.topics() == topics
        assert operator.topics(user.tenant.prefix) == {user.tenant.prefix + topic for topic in topics}
        assert user.committed(application)["lines"] >= sum(map(len, rounds[user]))
        groups = [row.split()[:2] for row in user.tool("groups", "--list").stdout.splitlines()[1:]]
        assert groups == [[application, protocol.capitalize()]]

    at_once(run, users)


@pytest.mark.parametrize("protocol", ["classic", pytest.param("streams", marks=pytest.mark.full)])
def test_a_table_on_an_alias_keeps_its_changelog_at_home(
    protocol, start_proxy, acme, beta, operator, start_java, classpath, tmp_path
):
    home = f'[namespace."{acme.name}/prod"]\ntopic_aliases = {{ rates = "{beta.name}/prod/rates" }}\n'
    proxy = start_proxy(home + acme.toml(f'grants = {{ "{beta.name}/prod/rates" = ["consume"] }}') + beta.toml())
    ours, theirs = User(proxy.bootstrap, acme), User(proxy.bootstrap, beta)
    ours.create_topic("seen")
    theirs.create_topic("rates")
    theirs.kcat("-P", "-t", "rates", "-K:", input="EUR:1.08\nGBP:1.27\n")
    settings = {"application.id": "app", "group.protocol": protocol, "state.dir": tmp_path / "state"}
    start_java(classpath, "SharedTable", ours.java_settings() | settings | {"statestore.cache.max.bytes": 0})
    wait_for(lambda: ours.values("seen"), ["1.08", "1.27"], timeout=120)
    (changelog,) = ours.topics() - {"rates", "seen"}
    assert changelog.startswith("app-rates-")
    assert operator.topics(acme.prefix) == {acme.prefix + "seen", acme.prefix + changelog}
    assert operator.topics(beta.prefix) == {beta.prefix + "rates"}
