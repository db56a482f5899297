"""Replicas that die or stall, and brokers that go away, while records are being relayed."""

import os
import signal
import threading
import time
from contextlib import contextmanager

import pytest

from devtools import kafka
from tests.e2e.support.admin import Deployment
from tests.e2e.support.user import TIMEOUT, User
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import codec
from tests.e2e.wire.members import ASSIGNMENT
from tests.e2e.wire.session import Session, eventually

from .ontology import Ontology, await_values

PARTITIONS = 4


@contextmanager
def steady_writes(user, topic):
    """Gives the list of (partition, value) that grows until the context ends. Every tenth value is not JSON."""
    sent, done, producer = [], threading.Event(), user.producer()

    def write():
        while not done.wait(0.002) and len(sent) < 100_000:
            number = len(sent)
            sent.append((number % PARTITIONS, f"{number}{'x' * (number % 10 == 0)}"))
            producer.produce(topic, sent[-1][1], partition=sent[-1][0])

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield sent
    finally:
        done.set()
        writer.join()
    assert producer.flush(TIMEOUT) == 0


def assert_each_relayed_once(user, meter, sent):
    """And in order within each input partition."""
    partition_of = {value: partition for partition, value in sent}
    for topic, is_valid in ((meter.notification, True), (meter.error, False)):
        expected = [value for _, value in sent if value.isdigit() == is_valid]
        relayed = eventually(lambda t=topic: user.values(t), set(expected).issubset, within=TIMEOUT)
        assert sorted(relayed, key=partition_of.get) == sorted(expected, key=partition_of.get)


@contextmanager
def relaying(directory, bootstrap, tenant, replicas):
    """Gives the deployment and its ontology, once every replica has partitions to relay."""
    meter, schema = Ontology(tenant.name), directory / "schema.json"
    schema.write_text("true")
    policy = tenant.toml() + meter.toml(f'schema = "{schema}"')
    with Deployment(directory, bootstrap, policy, replicas=replicas) as site:
        meter.await_topics(site.direct)
        site.admin.patch(f"/topics/{meter.namespace}/{meter.input}", {"partitions": PARTITIONS})
        wait_for(lambda: shares(site), [PARTITIONS // replicas] * replicas)
        yield site, meter


def shares(site):
    """How many partitions each member of the relay's group has."""
    group = site.state_topic + ".relay"
    with Session(site.direct.bootstrap.split(",")[0]) as session:
        members = session.coordinator(group).call("DescribeGroups", 5, Groups=[group])["Groups"][0]["Members"]
    assignments = [codec.unpack_versioned(ASSIGNMENT, m["MemberAssignment"]) for m in members if m["MemberAssignment"]]
    return [sum(len(topic["Partitions"]) for topic in one["AssignedPartitions"]) for one in assignments]


def stall_in_a_transaction(site, replica):
    """Stops the replica's process at a moment when it has records written and not committed."""
    pid = site.proxies[replica].pid
    with Session(site.direct.bootstrap.split(",")[0]) as session:

        def open_transactions():
            """With their start times, since the other replica is in one after another."""
            found = set()
            for node in map(session.node, session.addresses):
                listed = node.call("ListTransactions", StateFilters=["Ongoing"])["TransactionStates"]
                ids = [t["TransactionalId"] for t in listed if t["TransactionalId"].startswith(site.state_topic + ".")]
                states = node.call("DescribeTransactions", TransactionalIds=ids)["TransactionStates"]
                found |= {(t["TransactionalId"], t["TransactionStartTimeMs"]) for t in states}
            return found

        def caught():
            os.kill(pid, signal.SIGSTOP)
            lasting = open_transactions()
            for _ in range(100):
                time.sleep(0.01)
                if not (lasting := lasting & open_transactions()):
                    os.kill(pid, signal.SIGCONT)
                    break
            return lasting

        eventually(caught)


@pytest.mark.core
def test_a_replica_killed_in_a_transaction_loses_and_repeats_nothing(tmp_path, cluster, acme):
    with relaying(tmp_path, cluster.bootstrap, acme, replicas=2) as (site, meter):
        with steady_writes(site.user(acme), meter.input) as sent:
            eventually(lambda: site.direct.values(meter.notification))
            stall_in_a_transaction(site, 1)
            site.kill(1)
            wait_for(lambda: shares(site), [PARTITIONS])
        assert_each_relayed_once(site.user(acme), meter, sent)


def test_a_replica_that_wakes_after_losing_its_partitions_repeats_nothing(tmp_path, cluster, acme):
    with relaying(tmp_path, cluster.bootstrap, acme, replicas=2) as (site, meter):
        with steady_writes(site.direct, meter.input) as sent:
            eventually(lambda: site.direct.values(meter.notification))
            try:
                stall_in_a_transaction(site, 1)
                wait_for(lambda: shares(site), [PARTITIONS])
                site.logs("aborting the transaction of")
            finally:
                os.kill(site.proxies[1].pid, signal.SIGCONT)
            wait_for(lambda: shares(site), [PARTITIONS // 2] * 2)
        assert_each_relayed_once(site.direct, meter, sent)


@pytest.mark.full
def test_rolling_restarts_repeat_nothing(tmp_path, cluster, acme):
    with relaying(tmp_path, cluster.bootstrap, acme, replicas=2) as (site, meter):
        with steady_writes(site.direct, meter.input) as sent:
            for proxy in site.proxies * 2:
                assert proxy.stop() == 0
                proxy.start()
                wait_for(lambda: shares(site), [PARTITIONS // 2] * 2)
        assert_each_relayed_once(site.direct, meter, sent)


@pytest.mark.parametrize("state", ["", None], ids=["with state", "without"])
def test_a_deployment_relays_on_when_another_on_its_kafka_is_killed(tmp_path, single, acme, beta, state):
    ours, theirs = Ontology(acme.name), Ontology(beta.name)
    with (
        Deployment(tmp_path / "ours", single.bootstrap, acme.toml() + ours.toml(), state=state) as site,
        Deployment(tmp_path / "theirs", single.bootstrap, beta.toml() + theirs.toml(), state=state) as other,
    ):
        for ontology in (ours, theirs):
            ontology.await_topics(site.direct)
            site.direct.produce(ontology.input, ["1"])
            await_values(site.direct, ontology.notification, ["1"])
        other.kill(0)
        for ontology in (theirs, ours):
            site.direct.produce(ontology.input, ["2"])
        await_values(site.direct, ours.notification, ["1", "2"])
        assert site.direct.values(theirs.notification) == ["1"]


@pytest.mark.full
def test_the_relay_outlives_its_broker_and_stops_without_it(tmp_path, acme):
    with kafka.Cluster(tmp_path / "kafka") as own, relaying(tmp_path, own.bootstrap, acme, replicas=1) as (site, meter):
        with steady_writes(site.direct, meter.input) as sent:
            eventually(lambda: site.direct.values(meter.notification))
            own.kill_broker(1)
            own.start_broker(1)
        assert_each_relayed_once(User(own.bootstrap), meter, sent)

        for fault in (signal.SIGSTOP, signal.SIGKILL):
            wait_for(lambda: shares(site), [PARTITIONS])
            site.direct.produce(meter.input, ["1"] * 20_000)
            os.kill(own.pids[1], fault)
            start = time.monotonic()
            assert site.proxy.stop() == 0
            print(f"stopped {time.monotonic() - start:.1f} s after {fault.name}")
            if fault == signal.SIGSTOP:
                os.kill(own.pids[1], signal.SIGCONT)
                site.proxy.start()
