"""Thousands of topics, on a broker of their own."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from devtools import kafka
from tests.e2e.wire import errors
from tests.e2e.wire.relay import Relay
from tests.e2e.wire.session import Session, eventually, new_topic

from .steps import FILED, partitions, records

TOPICS, BATCH = 10_000, 2_000
# Each partition has two index files mapped, and by default each is 10 MB.
SMALL_LOGS = {"log.index.size.max.bytes": 1024}


@pytest.mark.full
@pytest.mark.alone
@pytest.mark.timeout(1500)
def test_ten_thousand_topics_are_recorded_and_paged_while_a_client_works(opened, deploy, connect, tmp_path):
    broker = opened(kafka.Cluster(tmp_path / "kafka", properties=SMALL_LOGS, jvm_options=[*kafka.CHEAP_JVM, "-Xmx1g"]))
    direct, site = opened(Session(broker.bootstrap)), deploy(bootstrap=broker.bootstrap, state="rescan_seconds = 3600")
    site.admin.post("/namespaces", {"id": "big/prod"})
    names = [f"big.prod.t{index:05}" for index in range(TOPICS)]
    for first in range(0, TOPICS, BATCH):
        batch = [new_topic(name) for name in names[first : first + BATCH]]
        assert errors.absent_from(direct.connect(timeout=300).call("CreateTopics", 7, Topics=batch, TimeoutMs=300_000))
    # The broker lists a batch before it has opened its logs, but gets to a later topic only after that.
    assert errors.absent_from(direct.home.call("CreateTopics", 7, Topics=[new_topic("last")], TimeoutMs=30_000))
    eventually(lambda: partitions(direct, "last"), within=900)

    session = connect(site, FILED.client)
    busy = session.create("busy")
    eventually(lambda: records(site.admin, "busy"))
    writes = 0
    with ThreadPoolExecutor(1) as pool:
        rescan = pool.submit(site.admin.post, "/rescan")
        while not rescan.done():
            session.write(busy, b"x")
            writes += 1
    first, second = rescan.result(), site.admin.post("/rescan")
    print(f"rescans took {first['milliseconds']} and {second['milliseconds']} ms; {writes} writes during the first")
    assert (first["recorded"]["count"], len(first["recorded"]["names"]), second["recorded"]["count"]) == (
        TOPICS,
        100,
        0,
    )
    assert session.end_offset("busy") == writes > 0

    assert len(site.admin.get("/topics")["items"]) == 200
    site.proxy.restart()
    listed = [topic["cluster_name"] for topic in site.admin.json("topic", "list")]
    assert [name for name in listed if name.startswith("big.")] == names


@pytest.mark.full
@pytest.mark.alone
def test_frequent_listings_of_a_large_cluster_are_narrow_and_current(opened, deploy, connect, tmp_path):
    broker = opened(kafka.Cluster(tmp_path / "kafka", properties=SMALL_LOGS))
    direct, route = opened(Session(broker.bootstrap)), opened(Relay(broker.bootstrap))
    batch = [new_topic(f"big.prod.t{index:05}") for index in range(BATCH)]
    assert errors.absent_from(direct.connect(timeout=300).call("CreateTopics", 7, Topics=batch, TimeoutMs=300_000))
    assert errors.absent_from(direct.home.call("CreateTopics", 7, Topics=[new_topic("last")], TimeoutMs=30_000))
    eventually(lambda: partitions(direct, "last"), within=200)
    site = deploy(bootstrap=route.bootstrap, state="rescan_seconds = 3600")
    session = connect(site, FILED.client)
    prefix = f"{FILED.tenant}.prod."
    session.create("mine")
    assert [session.listing() for _ in range(3)] == [["mine"]] * 3

    route.requests.clear()
    assert [session.listing() for _ in range(100)] == [["mine"]] * 100
    assert sum(request.fields["Topics"] is None for request in route.seen("Metadata")) < 20

    session.create("own")
    assert session.listing() == ["mine", "own"]
    site.admin.post("/topics", {"namespace": f"{FILED.tenant}/prod", "name": "operators"})
    direct.await_topic(prefix + "operators")
    assert session.listing() == ["mine", "operators", "own"]
    direct.create(prefix + "direct")
    eventually(lambda: "direct" in session.listing(), within=10)
    assert errors.absent_from(direct.home.call("DeleteTopics", 5, TopicNames=[prefix + "mine"], TimeoutMs=30_000))
    eventually(lambda: direct.describe(prefix + "mine")["ErrorCode"])
    assert "mine" not in session.listing()
