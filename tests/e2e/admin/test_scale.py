"""A rescan of 10,000 topics, on a broker of its own."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka.admin import NewTopic

from devtools import kafka
from tests.e2e.support.user import User
from tests.e2e.support.waiting import wait_for

from .steps import FILED

TOPICS, BATCH = 10_000, 500
# Each partition has two index files mapped, and by default each is 10 MB.
SMALL_LOGS = {"log.index.size.max.bytes": 1024}


@pytest.mark.full
@pytest.mark.timeout(1200)
def test_ten_thousand_topics_are_recorded_and_paged_while_a_client_works(opened, deploy, connect, tmp_path):
    broker = opened(kafka.Cluster(tmp_path / "kafka", properties=SMALL_LOGS, jvm_options=[*kafka.CHEAP_JVM, "-Xmx1g"]))
    direct, site = User(broker.bootstrap), deploy(bootstrap=broker.bootstrap)
    session = connect(site, FILED.client)
    busy = session.create("busy")
    site.admin.post("/namespaces", {"id": "big/prod"})
    names = [f"big.prod.t{index:05}" for index in range(TOPICS)]
    for first in range(0, TOPICS, BATCH):
        batch = [NewTopic(name, 1) for name in names[first : first + BATCH]]
        for outcome in direct.admin.create_topics(batch, request_timeout=300).values():
            outcome.result()
        wait_for(lambda: len(direct.topics("big.")), first + BATCH, timeout=300)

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
