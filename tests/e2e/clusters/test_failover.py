"""Producers go on when the near cluster does not, and nothing that was acknowledged is lost."""

import time

import pytest
from confluent_kafka import KafkaException

from tests.e2e.admin.steps import partitions
from tests.e2e.cli.test_openapi import DescribedApi
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import errors, records
from tests.e2e.wire.session import Topic, commit_request, eventually, fetch_request, produce_request, settled
from tests.e2e.wire.specs import NO_ID

from .streams import PARTITIONS, PRODUCERS, TOPIC, Stream, find_violations, plant_producer_ids, read_cluster


def status(site, replica=0):
    (listener,) = site.operator("viewer", replica=replica).items("/failover")
    return listener


def await_cluster(site, name):
    for replica in range(len(site.proxies)):
        wait_for(lambda r=replica: status(site, r)["active"], name)


def test_stock_producers_outlive_a_cluster_and_return(deploy, routes, opened, tmp_path, acme, cluster, single):
    for client in PRODUCERS:
        client.command()  # builds it
    site = deploy(acme.toml(), replicas=2)
    site.admin.post("/topics", {"namespace": f"{acme.name}/prod", "name": TOPIC, "partitions": PARTITIONS})
    clusters = {"near": cluster.bootstrap, "far": single.bootstrap}
    for bootstrap in clusters.values():
        plant_producer_ids(bootstrap, acme, range(3))
    bootstrap = ",".join(proxy.listeners["producers"] for proxy in site.proxies)
    streams = [opened(Stream(client, bootstrap, acme, tmp_path)) for client in PRODUCERS]

    for change, expected in ((routes["near"].mend, "near"), (routes["near"].cut, "far"), (routes["near"].mend, "near")):
        change()
        await_cluster(site, expected)
        moved = time.monotonic() + 0.5
        wait_for(lambda m=moved: all(stream.has_written_since(m) for stream in streams))
    for stream in streams:
        stream.finish()

    held = {name: read_cluster(bootstrap, acme) for name, bootstrap in clusters.items()}
    assert find_violations(acme.name, [value for stream in streams for value in stream.acknowledged], held) == []
    for found in held.values():
        assert {value.rpartition(":")[0] for _, value in found} == {stream.name for stream in streams}


def test_the_check_sees_each_violation():
    held = [(0, "a:c:4"), (0, "a:c:0"), (1, "a:c:1"), (1, "a:c:1"), (2, "b:c:2"), (2, "a:c:3")]
    found = find_violations("a", ["a:c:0", "a:c:5", "a:c:9"], {"near": held, "far": [(0, "a:c:0"), (1, "a:c:5")]})
    assert sorted(line.split(":")[0] for line in found) == ["crossed", "lost", "misplaced", "reordered", "repeated"]


def test_replicas_that_disagree_lose_nothing_and_repeat_nothing(deploy, connect, acme, near, far):
    site = deploy(acme.toml(), replicas=2, state=None)
    topics = [direct.create(acme.prefix + "t") for direct in (near, far)]
    assert "this replica only" in site.operator(replica=1).run("failover", "to", "far").stderr
    handed = settled(lambda: connect(site, acme, "producers").home.call("InitProducerId", 4, TransactionalId=None))

    def write(replica, sequence):
        """Each on a new connection, as a balancer might have it."""
        batch = records.batch(b"%d" % sequence, producer=(handed["ProducerId"], 0), sequence=sequence, timestamp=now)
        leader = connect(site, acme, "producers", replica).home
        request = produce_request((Topic("t"), batch))
        # The first batch after a gap is sent back once.
        wait_for(lambda: errors.found_in(leader.call("Produce", 9, **request)), set(), timeout=10)

    now = int(time.time() * 1000)
    for replica, sequence in [(0, 0), (0, 0), (1, 1), (0, 2), (0, 2), (1, 2), (1, 3), (0, 4), (0, 5), (0, 4), (1, 6)]:
        write(replica, sequence)
    assert near.read(topics[0]) == [b"0", b"2", b"4", b"5"]
    assert far.read(topics[1]) == [b"1", b"2", b"3", b"6"]


def test_it_is_for_producers_only_and_shows_them_nothing_of_one_cluster(deploy, connect, acme, near, far):
    site = deploy(acme.toml())
    session = connect(site, acme, "producers")
    topic = session.create("t", partitions=2)
    wait_for(lambda: partitions(far, acme.prefix + "t"), 2)  # long before a rescan
    session.write(topic, b"one")

    described = session.describe("t")
    assert (described["TopicId"], {partition["LeaderEpoch"] for partition in described["Partitions"]}) == (NO_ID, {-1})
    assert session.home.versions("Produce")[-1] == 12
    refused = {
        errors.TOPIC_AUTHORIZATION_FAILED: session.home.call("Fetch", 12, **fetch_request(topic)),
        errors.GROUP_AUTHORIZATION_FAILED: session.home.call("OffsetCommit", 8, **commit_request("g", topic)),
        errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: session.home.call("InitProducerId", 4, TransactionalId="tx"),
    }
    assert all(errors.found_in(reply) == {code} for code, reply in refused.items()), refused
    with pytest.raises(KafkaException, match="failover listener, which is for producers only"):
        site.user(acme, cluster="producers").producer(transactional_id="tx").init_transactions(60)


def test_an_operators_choice_holds_on_all_replicas_or_says_that_it_does_not(deploy, routes, acme):
    site = deploy(acme.toml(), replicas=2, tenants=[acme.name])
    api = DescribedApi(site)
    site.operator("admin", acme.name).refused(403, "PUT", "/failover", {"cluster": "far"})
    assert "nowhere" in site.admin.run("failover", "to", "nowhere", status=None).stderr
    assert api("pinFailover", {"cluster": "far"})["all_replicas"]
    await_cluster(site, "far")
    site.proxies[1].restart()
    assert (status(site, 1)["active"], status(site, 1)["choice"]) == ("far", "pinned")
    label = f'listener="{site.proxy.listeners["producers"]}"'
    metrics = site.admin.fetch("/metrics").text
    assert f"tenantry_failed_over{{{label}}} 1" in metrics and f'_active{{{label},cluster="near"}} 0' in metrics

    site.admin.run("failover", "to", "near")
    await_cluster(site, "near")
    routes["near"].cut()
    wait_for(lambda: site.admin.items("/clusters", q="near")[0]["reachable"], False)
    assert "on this replica only" in site.admin.run("failover", "auto").stderr
    wait_for(lambda: status(site)["active"], "far")
    assert "near down for" in site.admin.run("failover", "status").stdout
    assert [status(site, replica)["choice"] for replica in (0, 1)] == ["this replica only", "pinned"]
    assert status(site, 1)["active"] == "near" and api("listFailovers")["items"]

    routes["near"].mend()
    eventually(lambda: site.operator(replica=1).delete("/failover")["all_replicas"], within=60)
    wait_for(lambda: [status(site, replica)["choice"] for replica in (0, 1)], ["automatic"] * 2)
    assert api("unpinFailover")["pinned_to"] is None
