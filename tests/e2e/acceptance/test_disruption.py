"""Clients carry on unaided, with nothing lost or repeated, while things change under them."""

import json

import pytest

from tests.e2e.support.waiting import wait_for

from .traffic import Java, Librdkafka

pytestmark = [pytest.mark.core, pytest.mark.parametrize("kind", [Librdkafka, Java])]


def assert_stored_once_in_order(operator, topic, count):
    partitions = {}
    for record in operator.records(topic):
        partitions.setdefault(record.partition(), []).append(int(record.value()))
    assert sorted(number for numbers in partitions.values() for number in numbers) == list(range(count))
    assert all(numbers == sorted(numbers) for numbers in partitions.values())


def move_partitions(operator, topic, brokers, plan):
    moves = [{"topic": topic, "partition": index, "replicas": [broker]} for index, broker in enumerate(brokers)]
    plan.write_text(json.dumps({"version": 1, "partitions": moves}))
    operator.tool("reassign-partitions", "--execute", "--additional", "--reassignment-json-file", plan)
    wait_for(lambda: operator.leaders(topic), brokers)


def test_no_client_dials_a_broker_while_leaders_move(kind, proxy, users, operator, cluster, tmp_path):
    user = users[0]
    topic = user.tenant.prefix + "orders"
    first, second, third = cluster.ports
    # Every move goes to a broker that has led nothing yet, so the clients must learn its address.
    operator.create_topic(topic, 2, replica_assignment=[[first], [first]])
    with kind(user, "orders", tmp_path) as traffic:
        traffic.wait_until_flowing()
        for broker in (second, third):
            move_partitions(operator, topic, [broker, broker], tmp_path / "plan.json")
            traffic.wait_until_flowing()
        traffic.finish()
        assert traffic.dialled_ports() == {proxy.port} | {proxy.broker_port(broker) for broker in cluster.ports}
        assert sorted(traffic.received()) == list(range(traffic.sent))
    assert_stored_once_in_order(operator, topic, traffic.sent)


def test_the_proxy_restarts_under_a_running_producer(kind, proxy, users, operator, tmp_path):
    user = users[0]
    user.create_topic("orders", 3, replication_factor=3)
    with kind(user, "orders", tmp_path) as traffic:
        traffic.wait_until_flowing()
        for _ in range(2):
            assert proxy.stop() == 0
            proxy.start()
            traffic.wait_until_flowing()
        traffic.finish()
    assert_stored_once_in_order(operator, user.tenant.prefix + "orders", traffic.sent)
