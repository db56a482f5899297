"""The relay goes on where it stopped, whatever Kafka has forgotten in the meantime."""

from contextlib import contextmanager

import pytest

from tests.e2e.support.admin import Deployment, unique
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import errors
from tests.e2e.wire.session import Session, Topic, eventually

from .ontology import Ontology, await_values
from .test_failures import PARTITIONS, assert_each_relayed_once, relaying, shares, steady_writes

CHECKPOINTS = "_tenantry.relay-offsets"


@contextmanager
def stopped(site):
    site.stop()
    try:
        with Session(site.direct.bootstrap.split(",")[0]) as session:
            yield session
    finally:
        site.start()


def group_of(site):
    return site.state_topic + ".relay"


def delete_group(site, session):
    coordinator = session.coordinator(group_of(site))
    eventually(lambda: coordinator.call("DeleteGroups", 2, GroupsNames=[group_of(site)]), errors.absent_from)


@pytest.fixture
def meter(acme):
    return Ontology(acme.name)


@pytest.fixture
def site(tmp_path, single, acme, meter):
    """Its relay has carried `a` and `b`."""
    with Deployment(tmp_path, single.bootstrap, acme.toml() + meter.toml()) as running:
        meter.await_topics(running.direct)
        running.direct.produce(meter.input, ["a", "b"])
        await_values(running.direct, meter.notification, ["a", "b"])
        yield running


@pytest.mark.core
def test_two_replicas_repeat_nothing_after_their_group_is_deleted(tmp_path, cluster, acme):
    with relaying(tmp_path, cluster.bootstrap, acme, replicas=2) as (site, meter):
        with steady_writes(site.direct, meter.input) as sent:
            eventually(lambda: site.direct.values(meter.error))
            with stopped(site) as session:
                delete_group(site, session)
            wait_for(lambda: shares(site), [PARTITIONS // 2] * 2)
        assert_each_relayed_once(site.direct, meter, sent)


def test_a_new_state_topic_repeats_nothing(site, meter):
    with stopped(site):
        site.direct.produce(meter.input, ["c"])
        site.proxy.config.write_text(site.proxy.config.read_text().replace(site.state_topic, unique("_tenantry-")))
    await_values(site.direct, meter.notification, ["a", "b", "c"])


@pytest.mark.parametrize("active", [True, False], ids=["running", "deactivated"])
def test_the_place_of_a_relay_that_kept_no_checkpoints_is_kept(tmp_path, single, acme, meter, active):
    """Such a relay leaves only its topics and an offset with no metadata."""

    def policy(is_active):
        return f'{acme.toml()}[namespace."{meter.namespace}"]\nactive = {str(is_active).lower()}\n{meter.toml()}'

    site = Deployment(tmp_path, single.bootstrap, policy(active))
    with Session(single.bootstrap) as session:
        topic, output, _ = session.create_all(meter.input, meter.notification, meter.error)
        session.write(topic, b"a", b"b")
        session.write(output, b"a", b"b")
        session.commit(group_of(site), topic, offset=2)

    def is_copied():
        keys = (
            [record.key() for record in site.direct.records(CHECKPOINTS)] if CHECKPOINTS in site.direct.topics() else []
        )
        return any(key.startswith(meter.input.encode()) for key in keys)

    with site:
        wait_for(is_copied, timeout=30)
        with stopped(site) as session:
            delete_group(site, session)
            site.direct.produce(meter.input, ["c"])
            site.write_policy(policy(True))
        await_values(site.direct, meter.notification, ["a", "b", "c"])


def test_an_input_topic_made_anew_is_read_from_its_start(site, meter):
    with stopped(site) as session:
        delete_group(site, session)
        site.direct.delete_topic(meter.input)
        wait_for(lambda: meter.input in site.direct.topics(), False)
        session.write(session.create(meter.input), b"c", b"d", b"e")
    await_values(site.direct, meter.notification, ["a", "b", "c", "d", "e"])


def test_records_that_retention_takes_first_are_reported(site, meter):
    with stopped(site) as session:
        session.write(Topic(meter.input), b"lost", b"lost too", b"c")
        cut = [{"Name": meter.input, "Partitions": [{"PartitionIndex": 0, "Offset": 4}]}]
        assert errors.absent_from(session.home.call("DeleteRecords", 2, Topics=cut, TimeoutMs=30_000))
    await_values(site.direct, meter.notification, ["a", "b", "c"])
    site.logs(f"{meter.input}/0/2: Kafka deleted offsets 2 to 3 before they were read")


def test_an_offset_beyond_the_end_does_not_start_the_relay_over(site, meter):
    """As after an election that loses the partition's last records."""
    with stopped(site) as session:
        session.commit(group_of(site), Topic(meter.input), offset=10)
    site.logs("the partition has lost its records from offset 2 on")
    site.direct.produce(meter.input, ["c"])
    await_values(site.direct, meter.notification, ["a", "b", "c"])
