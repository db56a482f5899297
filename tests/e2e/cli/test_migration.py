"""docs/migration.md, followed on conf/migrate.toml with applications that keep running."""

import re
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from confluent_kafka import TopicPartition

from devtools import ROOT
from devtools.ports import free_ports
from devtools.proxy import default_binary, serve
from tests.e2e.support.user import TIMEOUT, User
from tests.e2e.support.waiting import wait_for

from .command import owners, tenantry

TOKENS = {"BILLING_TOKEN": "token-of-billing", "REPORTING_TOKEN": "token-of-reporting"}
PARTITIONS = 6


class Site:
    """The example, on the test's ports. Its names get a tag, since other tests share the cluster."""

    def __init__(self, directory, bootstrap):
        self.tag = secrets.token_hex(4)
        self.direct = User(bootstrap)
        self.address = f"127.0.0.1:{free_ports(11)}"
        self.config = directory / "migrate.toml"
        text = self.own((ROOT / "conf/migrate.toml").read_text())
        self.config.write_text(text.replace("127.0.0.1:9092", self.address).replace("127.0.0.1:19092", bootstrap))

    def own(self, text):
        return re.sub(r"\b(acme|beta|invoices|legacy|billing|reporting|stray)\b", rf"\g<1>{self.tag}", text)

    def user(self, login, token):
        return User(self.address, SimpleNamespace(login=self.own(login), token=TOKENS[token]))


@pytest.fixture
def site(tmp_path, cluster):
    return Site(tmp_path, cluster.bootstrap)


@pytest.fixture
def serving(site, tmp_path):
    server = serve(default_binary(), site.config, tmp_path / "proxy.log", TOKENS)
    yield
    status = server.stop()
    print((tmp_path / "proxy.log").read_text())
    assert status == 0


@contextmanager
def running(work, *args):
    """Runs `work(stop, *args)` in a thread while the context is open, and raises what it raised."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(work, stop, *args)
        try:
            yield
        finally:
            stop.set()
            outcome.result()


def write(stop, user, topic, sent):
    producer, errors = user.producer(), []
    while not stop.wait(0.005):
        producer.produce(
            topic, str(len(sent)), partition=len(sent) % PARTITIONS, on_delivery=lambda error, _: errors.append(error)
        )
        sent.append(len(sent))
        producer.poll(0)
    assert producer.flush(TIMEOUT) == 0
    assert not any(errors)


def read(stop, user, topic, group, settings, member, seen):
    """A member that commits what it has read before it gives a partition up."""

    def commit(consumer, partitions):
        if positions := [position for position in consumer.position(partitions) if position.offset >= 0]:
            consumer.commit(offsets=positions, asynchronous=False)

    with user.consumer(group, enable_auto_commit=False, **settings) as consumer:
        consumer.subscribe([topic], on_revoke=commit)
        while not stop.is_set():
            if (message := consumer.poll(0.1)) is not None:
                assert not message.error(), message.error()
                seen.append((member, int(message.value())))


@pytest.mark.usefixtures("serving")
@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"heartbeat_interval_ms": 200}, id="classic"),
        pytest.param({"group_protocol": "consumer"}, id="consumer"),
    ],
)
def test_a_live_group_moves_member_by_member(site, settings):
    topic, group = site.own("invoices"), site.own("billing")
    direct, proxied = site.direct, site.user("svc.billing", "BILLING_TOKEN")
    direct.create_topic(topic, PARTITIONS)
    sent, seen = [], []

    def member(user, name):
        return running(read, user, topic, group, settings, name, seen)

    def wait_until_reading(*members):
        wait_for(lambda: {name for name, _ in seen[-60:]}, set(members))

    with ExitStack() as old_writer, ExitStack() as old_1, ExitStack() as old_2, ExitStack() as new:
        old_writer.enter_context(running(write, direct, topic, sent))
        old_1.enter_context(member(direct, "old-1"))
        old_2.enter_context(member(direct, "old-2"))
        wait_until_reading("old-1", "old-2")

        old_1.close()
        new.enter_context(member(proxied, "new-1"))
        wait_until_reading("new-1", "old-2")

        old_writer.close()
        with running(write, proxied, topic, sent):
            written_directly = len(sent)
            wait_for(lambda: any(name == "old-2" and number >= written_directly for name, number in seen))
            old_2.close()
            new.enter_context(member(proxied, "new-2"))
            wait_until_reading("new-1", "new-2")
        wait_for(lambda: len({number for _, number in seen}), len(sent))

    for partition in range(PARTITIONS):
        assert [number for _, number in seen if number % PARTITIONS == partition] == sent[partition::PARTITIONS]
    assert direct.committed(group) == {topic: len(sent)}
    assert direct.groups(site.own("acme")) == direct.topics(site.own("acme")) == set()


@pytest.mark.usefixtures("serving")
def test_another_team_resumes_a_shared_topic_under_its_old_names(site):
    topic, group = site.own("invoices"), site.own("reporting")
    reporting = site.user("reporting-prod-beta", "REPORTING_TOKEN")
    site.direct.create_topic(topic)
    site.direct.create_topic(site.own("legacy-ledger"))
    site.direct.produce(topic, ["before", "after"])
    for user, expected in ((site.direct, b"before"), (reporting, b"after")):
        with user.consumer(group, enable_auto_commit=False) as consumer:
            consumer.subscribe([topic])
            message = consumer.poll(TIMEOUT)
            assert message.value() == expected
            consumer.commit(message, asynchronous=False)
    assert reporting.topics() == {topic}


def test_check_cluster_shows_who_would_own_what(site):
    expected = {
        ("topic", "invoices"): ("acme/prod", "invoices"),
        ("topic", "legacy-a.b.c"): ("acme/prod", "legacy-a.b.c"),
        ("topic", "acme.prod.orders"): ("acme/prod", "orders"),
        ("topic", "acme.prod.invoices"): ("acme/prod", "(hidden)"),
        ("topic", "stray"): ("nobody", "-"),
        ("group", "reporting"): ("beta/prod", "reporting"),
        ("group", "acme.prod.billing"): ("acme/prod", "(hidden)"),
        ("transactional-id", "billing-tx-1"): ("acme/prod", "billing-tx-1"),
    }
    for kind, name in expected:
        if kind == "topic":
            site.direct.create_topic(site.own(name))
        elif kind == "group":
            with site.direct.consumer(site.own(name)) as consumer:
                consumer.commit(offsets=[TopicPartition(site.own("invoices"), 0, 0)], asynchronous=False)
        else:
            site.direct.producer(transactional_id=site.own(name)).init_transactions(TIMEOUT)

    result = tenantry("check", "--config", site.config, "--cluster", env=TOKENS)
    assert result.returncode == 0, result.stderr
    rows = owners(result.stdout)
    assert {key: row for key, row in rows.items() if site.tag in key[1]} == {
        (kind, site.own(name)): tuple(map(site.own, row)) for (kind, name), row in expected.items()
    }
    assert rows["topic", "__consumer_offsets"] == ("nobody", "-")
    assert re.findall(r'^warning: (\w+) "(.*)" is hidden', result.stderr, re.MULTILINE) == [
        ("topic", site.own("acme.prod.invoices")),
        ("group", site.own("acme.prod.billing")),
    ]
