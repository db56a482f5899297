"""Why a running consumer is behind. The page watches a group for 15 seconds before it says."""

import itertools
import time

import pytest
from confluent_kafka import TopicPartition

pytestmark = pytest.mark.full


def work_until(tab, text, step):
    deadline = time.monotonic() + 120
    while text not in (shown := tab.main.inner_text()):
        assert time.monotonic() < deadline, shown
        step()
        tab.page.wait_for_timeout(500)
    return shown


@pytest.fixture
def backlog(tab, site, tenant):
    """A producer, and a consumer that has read one of 5,000 records, which are all in partition 0 of two."""
    user = site.user(site.new_client(tenant))
    user.create_topic("orders", 2)
    producer = user.producer()

    def produce(count):
        for _ in range(count):
            producer.produce("orders", "order", partition=0)
        assert producer.flush(60) == 0

    produce(5000)
    with user.consumer("billing", enable_auto_commit=False, client_id="billing-1") as consumer:

        def consume(count):
            consumer.commit(consumer.consume(count, 60)[-1], asynchronous=False)

        consumer.subscribe(["orders"])
        consume(1)
        tab.open(f"groups/{tenant}/prod/billing")
        yield produce, consume


def test_a_stuck_consumer(tab, backlog):
    shown = work_until(tab, "It has committed nothing for", lambda: None)
    assert "4,999" in shown
    assert "billing-1" in shown


def test_a_slow_consumer_on_a_busy_partition(tab, backlog, tenant):
    produce, consume = backlog
    shown = work_until(tab, "Messages arrive faster than it consumes them.", lambda: (produce(20), consume(2)))
    assert f"Partition 0 of {tenant}.prod.orders holds 100% of the lag." in shown


def test_a_consumer_that_is_catching_up(tab, backlog):
    _, consume = backlog
    work_until(tab, "It is catching up.", lambda: consume(10))


def test_a_consumer_that_its_quota_holds_back(tab, site, tenant):
    user = site.user(site.new_client(tenant))
    user.create_topic("orders")
    user.produce("orders", ["x" * 1000] * 5000)
    site.admin.patch(f"/namespaces/{tenant}/prod", {"quota": {"fetch_bytes_per_second": 20_000}})
    with user.consumer("billing", auto_commit_interval_ms=500) as consumer:
        consumer.subscribe(["orders"])
        assert consumer.consume(1, 60)
        tab.open(f"groups/{tenant}/prod/billing")
        work_until(tab, "is at its fetch quota of 20 kB/s.", lambda: consumer.consume(10, 0))


def test_a_consumer_that_its_own_quota_stalls(tab, site, tenant):
    """It gets a megabyte, and then nothing for minutes."""
    user = site.user(site.new_client(tenant, quota={"fetch_bytes_per_second": 5_000}))
    user.create_topic("orders")
    user.produce("orders", ["x" * 900_000] * 5)
    with user.consumer("billing", auto_commit_interval_ms=500) as consumer:
        consumer.subscribe(["orders"])
        assert consumer.consume(1, 60)
        tab.open(f"groups/{tenant}/prod/billing")
        shown = work_until(tab, "is at its fetch quota of 5 kB/s.", lambda: consumer.consume(1, 0))
        assert "faster than" not in shown and "committed nothing" not in shown
        tab.open("quotas", query=f"?q={tenant}")
        work_until(tab, "All: clients wait", lambda: consumer.consume(1, 0))


def test_bursts_that_wait_are_shown_at_their_own_rate(tab, site, tenant):
    user = site.user(site.new_client(tenant, quota={"produce_bytes_per_second": 100_000}))
    user.create_topic("orders")
    tab.open("quotas", query=f"?q={tenant}")
    work_until(tab, "B: clients wait", lambda: user.produce("orders", ["x" * 60_000]))


def test_a_group_that_skips_ahead(tab, backlog):
    _, consume = backlog
    consume(4500)
    assert "catching up" not in work_until(tab, "Its offsets jumped ahead by 4,500.", lambda: None)


def test_one_stuck_partition(tab, site, tenant):
    user = site.user(site.new_client(tenant))
    user.create_topic("orders", 2)
    producer, written = user.producer(), itertools.count(1)
    for _ in range(5):
        producer.produce("orders", "poison", partition=1)
    with user.consumer("billing", enable_auto_commit=False) as consumer:

        def keep_up():
            producer.produce("orders", "order", partition=0)
            assert producer.flush(60) == 0
            consumer.commit(
                offsets=[TopicPartition("orders", 0, next(written)), TopicPartition("orders", 1, 0)], asynchronous=False
            )

        keep_up()
        tab.open(f"groups/{tenant}/prod/billing")
        assert "keeping up" not in work_until(tab, f"It is stuck on partition 1 of {tenant}.prod.orders", keep_up)
