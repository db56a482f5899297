"""The steps of docs/migration.md, between two clusters whose brokers have the same id."""

import re

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from devtools import ROOT, kafka
from tests.e2e.support.admin import Deployment
from tests.e2e.support.user import User
from tests.e2e.support.waiting import wait_for

from . import connect_jars
from .test_mirror_maker import MIRROR

pytestmark = pytest.mark.full


def documented_settings(tenant):
    block = re.search(r"```properties\n(clusters=main.*?)```", (ROOT / "docs/migration.md").read_text(), re.DOTALL)[1]
    return dict(line.split("=", 1) for line in block.replace("acme", tenant.name).splitlines())


def read_on(user, count):
    with user.consumer("billing") as consumer:
        consumer.subscribe(["orders"])
        return [consumer.poll(60).value().decode() for _ in range(count)]


def test_a_team_moves_with_its_records_and_offsets(opened, tmp_path, single, start_java, acme):
    clusters = {"main": single.bootstrap, "big": opened(kafka.Cluster(tmp_path / "big")).bootstrap}
    listeners = {"gateway": 'clusters = ["main", "big"]'}
    site = opened(Deployment(tmp_path, clusters, '[defaults]\nclusters = ["main"]', more_listeners=listeners))
    space = f"{acme.name}/prod"
    site.admin.run("namespace", "create", space)
    user = site.user(site.new_client(acme.name), cluster="gateway")
    user.create_topic("orders")
    orders = [f"order {number}" for number in range(100)]
    user.produce("orders", orders)
    # The copy's offsets then differ from these.
    next(iter(user.admin.delete_records([TopicPartition("orders", 0, 10)]).values())).result()
    position = ConsumerGroupTopicPartitions("billing", [TopicPartition("orders", 0, 100)])
    user.admin.alter_consumer_group_offsets([position])["billing"].result()

    site.admin.run("namespace", "set", space, "--clusters", "main,big")
    site.admin.run("topic", "rescan")
    small_and_quick = {key: value for key, value in MIRROR.items() if not key.startswith(("A", "B"))}
    addresses = {f"{name}.bootstrap.servers": address for name, address in clusters.items()}
    settings = small_and_quick | documented_settings(acme) | addresses
    mirror = start_java(connect_jars.classpath(), "org.apache.kafka.connect.mirror.MirrorMaker", settings)
    big = User(clusters["big"])
    wait_for(lambda: big.values(acme.prefix + "orders"), orders[10:], timeout=120)
    wait_for(lambda: big.committed(acme.prefix + "billing"), {acme.prefix + "orders": 90}, timeout=120)
    mirror.kill()
    site.admin.run("namespace", "set", space, "--clusters", "big")

    user.produce("orders", ["after the move"])
    assert read_on(user, 1) == ["after the move"]
    assert big.values(acme.prefix + "orders") == [*orders[10:], "after the move"]
    assert User(clusters["main"]).values(acme.prefix + "orders") == orders[10:]
