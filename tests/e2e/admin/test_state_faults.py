"""A state topic that is purged, minds clocks or hangs, and one that the first release wrote."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devtools.ports import free_ports
from tests.e2e.support.admin import Deployment, Login
from tests.e2e.wire import errors
from tests.e2e.wire.relay import Relay
from tests.e2e.wire.session import Session, eventually

from .steps import FILED, admits, clear, configure, exported, is_refused, owners, readiness, setting

RELEASED = Path(__file__).with_name("state-0.1.0.json")


def purge(direct, topic):
    configure(direct, topic, "cleanup.policy", "compact,delete")
    everything = [{"Name": topic, "Partitions": [{"PartitionIndex": 0, "Offset": -1}]}]
    eventually(lambda: direct.home.call("DeleteRecords", 2, Topics=everything, TimeoutMs=30_000), errors.absent_from)
    configure(direct, topic, "cleanup.policy", "compact")


def test_a_purged_state_topic_is_not_taken_for_the_truth(deploy, single, direct, tenant):
    site = deploy()
    client = site.new_client(tenant)
    purge(direct, site.state_topic)
    config = site.proxy.config
    config.write_text(config.read_text().replace(single.bootstrap, single.bootstrap.replace("127.0.0.1", "localhost")))
    site.logs("policy reloaded")
    eventually(lambda: readiness(site.admin), lambda answer: answer[0] == 503 and "purged" in answer[1])
    assert admits(site.proxy, client)
    assert tenant in exported(site.admin)

    site.stop()
    site.start(wait=False)
    eventually(lambda: readiness(site.admin), lambda answer: answer[0] == 503 and "purged" in answer[1])


def test_a_reload_mends_a_start_that_cannot_reach_the_state(tmp_path, single):
    nowhere = f"127.0.0.1:{free_ports()}"
    site = Deployment(tmp_path, nowhere, FILED.toml)
    site.start(wait=False)
    try:
        eventually(lambda: readiness(site.admin), lambda answer: "cannot read the state topic" in answer[1])
        site.proxy.config.write_text(site.proxy.config.read_text().replace(nowhere, single.bootstrap))
        site.proxy.wait_until_ready()
        assert admits(site.proxy, FILED.client)
    finally:
        site.stop()


def test_a_change_that_hangs_does_not_hold_up_a_stop(opened, deploy, single, tenant):
    hung, released = threading.Event(), threading.Event()

    def hold(request):
        if request.api in ("EndTxn", "InitProducerId"):
            hung.set()
            released.wait(60)

    route = opened(Relay(single.bootstrap))
    site = deploy(bootstrap=route.bootstrap)
    route.answer = hold
    with ThreadPoolExecutor() as pool:
        pool.submit(site.admin.request, "POST", "/namespaces", {"id": f"{tenant}/prod"})
        assert hung.wait(30)
        start = time.monotonic()
        status = site.proxy.stop()
        took = time.monotonic() - start
        released.set()
    assert status == 0
    assert took < 7


def test_a_state_topic_of_the_first_release_opens_whole(tmp_path, opened, single, direct, connect):
    """The file holds the records that 0.1.0 wrote, in order, the tokens that it issued, and what it then listed."""
    released = json.loads(RELEASED.read_text())
    site = Deployment(tmp_path, single.bootstrap)
    clear(direct, *(topics := ("first.eu-orders", "first.gone.released")))
    direct.create_all(*topics)
    direct.create(site.state_topic, configs={"cleanup.policy": "compact"})
    producer = site.direct.producer()
    for key, value in released["records"]:
        producer.produce(site.state_topic, value, key)
    assert producer.flush(60) == 0

    ops = opened(site).admin
    for path, listed in released["lists"].items():
        items = ops.items(path)
        assert [{key: item[key] for key in was} for item, was in zip(items, listed, strict=True)] == listed
    assert owners(ops, "first.") == {"first.eu-orders": "first/wide"}
    client = Login("app-wide-first", released["token"])
    assert not admits(site.proxy, client._replace(token=released["revoked"]))
    assert is_refused(connect(site, client), "gone.released")
    ops.post("/namespaces", {"id": "first/later"})


def test_topics_that_the_proxy_makes_keep_to_the_bounds(deploy, single, cluster, direct, tenant):
    site = deploy(
        f'[defaults]\nclusters = ["near"]\n{FILED.toml}', bootstrap={"near": single.bootstrap, "far": cluster.bootstrap}
    )
    ops, space = site.admin, f"{tenant}/prod"
    ops.post("/namespaces", {"id": space, "topic_settings": {"retention.ms": {"max": 3_600_000}}})
    ops.post("/topics", {"namespace": space, "name": "made"})
    assert setting(direct, f"{tenant}.prod.made", "retention.ms") == "3600000"
    assert "internal" in ops.refused(400, "POST", "/topics", {"namespace": space, "name": "__consumer_offsets"})

    with Session(cluster.bootstrap) as far:
        far.create(f"{tenant}.prod.copied")
    ops.patch(f"/namespaces/{space}", {"clusters": ["near", "far"]})
    ops.post("/rescan")
    assert setting(direct, f"{tenant}.prod.copied", "retention.ms") == "3600000"
