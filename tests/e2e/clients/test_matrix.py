"""Unmodified clients do their daily work as `acme`. The brokers' own state is the witness."""

import re

import pytest

from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import records

from .matrix import JAVA, cases


def write_to_both_partitions(view, topic, label):
    for partition in (0, 1):
        view.write(topic, partition, f"{label}-{partition}")


@pytest.mark.parametrize(("client", "codec"), list(cases("codecs")))
def test_produce_is_idempotent_and_stored_compressed(route, ours, client, codec):
    ours.create("orders")
    # Clients send a batch as it is when compression would not shrink it.
    values = [f"{index}-{'x' * 500}" for index in range(20)]

    route.run(client, "produce", route("orders"), codec, *values)

    for partition in (0, 1):
        batches = ours.batches("orders", partition)
        assert sum(batch.records for batch in batches) == 10
        assert {batch.codec for batch in batches} == {codec}
        assert {batch.producer_id >= 0 for batch in batches} == {"idempotence" not in client.lacks}
    consumer = route.start(client, "consume", route("readers"), route("orders"))
    consumer.await_lines(len(values))
    assert sorted(consumer.finish()) == sorted((route("orders"), value) for value in values)


@pytest.mark.parametrize(("client", "protocol"), list(cases("group_protocols")))
def test_group_rebalances_and_resumes_from_its_commits(route, ours, theirs, client, protocol):
    def join():
        return route.start(client, "consume", route("readers"), route("orders"), protocol=protocol)

    def deliver(label, assignments, end_offset):
        wait_for(lambda: ours.assignments("readers", protocol), assignments)
        write_to_both_partitions(ours, "orders", label)
        wait_for(lambda: ours.committed("readers"), {("orders", 0): end_offset, ("orders", 1): end_offset})

    ours.create("orders")
    theirs.create("orders")
    write_to_both_partitions(theirs, "orders", "foreign")
    theirs.commit("readers", "orders", 1)
    one_member = [[("orders", 0), ("orders", 1)]]

    first = join()
    deliver("alone", one_member, 1)
    second = join()
    deliver("shared", [[("orders", 0)], [("orders", 1)]], 2)
    read_by_first = first.finish()
    deliver("left", one_member, 3)
    read_by_second = second.finish()

    def rounds(lines):
        return [value.split("-")[0] for _, value in lines]

    assert rounds(read_by_first) == ["alone", "alone", "shared"]
    assert rounds(read_by_second) == ["shared", "left", "left"]
    assert {topic for topic, _ in read_by_first + read_by_second} == {route("orders")}
    assert len(set(read_by_first + read_by_second)) == 6
    assert theirs.committed("readers") == {("orders", 0): 1}


@pytest.mark.parametrize(("client", "protocol"), list(cases("group_protocols", needs="patterns")))
def test_pattern_matches_only_the_tenants_topics(route, ours, theirs, client, protocol):
    for view, topic in [(ours, "events-a"), (ours, "events-b"), (ours, "other"), (theirs, "events-c")]:
        view.create(topic)
        view.write(topic, 0, f"in-{topic}")
    pattern = re.escape(route.prefix) + ".*events-.*"

    consumer = route.start(client, "match", route("readers"), pattern, protocol=protocol)

    consumer.await_lines(2)
    matched = ["events-a", "events-b"]
    wait_for(lambda: ours.assignments("readers", protocol), [[(t, p) for t in matched for p in (0, 1)]])
    assert sorted(consumer.finish()) == [(route(topic), f"in-{topic}") for topic in matched]


@pytest.mark.parametrize("client", list(cases(needs="transactions")))
def test_transactions_commit_and_abort(route, ours, client):
    ours.create("orders")
    ours.write("orders", 1, *["input"] * 7)

    route.run(client, "transact", route("writer"), route("orders"), route("readers"))

    wait_for(lambda: ours.transaction_state("writer"), "CompleteCommit")
    stored = ours.fetch("orders", 0)
    assert records.values(stored["Records"]) == [b"aborted", b"committed"]
    assert [aborted["FirstOffset"] for aborted in stored["AbortedTransactions"]] == [0]
    assert ours.committed("readers")[("orders", 1)] == 7
    consumer = route.start(client, "consume", route("readers"), route("orders"))
    consumer.await_lines(1)
    assert consumer.finish() == [(route("orders"), "committed")]


@pytest.mark.parametrize("client", list(cases()))
def test_admin_sees_and_changes_only_the_tenants_own(route, ours, theirs, client):
    for view, retention, offset in [(ours, "3600000", 5), (theirs, "7200000", 9)]:
        view.create("orders", {"retention.ms": retention})
        view.create("doomed")
        view.commit("readers", "orders", offset)

    lines = route.run(client, "admin", *map(route, ["orders", "readers", "created", "doomed"]))

    # Without the proxy, a listing also holds what others made.
    facts = [line for line in lines if line[0] not in ("topic", "group") or line[1].startswith(route.prefix)]
    assert sorted(facts) == [
        ("group", route("readers")),
        ("offset", route("orders"), "0", "5"),
        ("partitions", "2"),
        ("retention", "3600000"),
        ("topic", route("doomed")),
        ("topic", route("orders")),
    ]
    topics = ["orders", "created", "doomed"]
    wait_for(lambda: [ours.partition_count(topic) for topic in topics], [3, 1, 0])
    assert ours.committed("readers") == ({("orders", 0): 5} if "group deletion" in client.lacks else {})
    assert [theirs.partition_count(topic) for topic in topics] == [2, 0, 2]
    assert theirs.committed("readers") == {("orders", 0): 9}


def test_share_consumers_get_each_record_once(route, ours, theirs):
    for view, label in [(ours, "early"), (theirs, "foreign")]:
        view.create("jobs")
        write_to_both_partitions(view, "jobs", label)
    ours.start_share_group_at_earliest("workers")

    first = route.start(JAVA, "share", route("workers"), route("jobs"))
    first.await_lines(2)
    second = route.start(JAVA, "share", route("workers"), route("jobs"))
    wait_for(lambda: len(ours.assignments("workers", "share")), 2)
    read_by_first = first.finish()
    write_to_both_partitions(ours, "jobs", "late")
    second.await_lines(2)

    # A lost acknowledgement would bring the early records to the second member.
    assert sorted(read_by_first) == [(route("jobs"), "early-0"), (route("jobs"), "early-1")]
    assert sorted(second.finish()) == [(route("jobs"), "late-0"), (route("jobs"), "late-1")]
