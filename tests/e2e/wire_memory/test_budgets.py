"""Whatever one tenant makes the proxy hold stays within the budgets, and another tenant is served meanwhile."""

import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.e2e.wire import errors, frames, records
from tests.e2e.wire.session import Session, fetch_request

MIB = 1 << 20
BUFFERED = 64 * MIB


@pytest.fixture
def start(start_proxy, single, acme, beta):
    with ExitStack() as stack:

        def run(limits=""):
            policy = f"{acme.toml()}{beta.toml()}[server]\nthreads = 1\n[limits]\n{limits}"
            proxy = start_proxy(policy, bootstrap=single.bootstrap)
            sessions = (Session(proxy.bootstrap, tenant.login, tenant.token) for tenant in (acme, beta))
            return proxy, *map(stack.enter_context, sessions)

        yield run


def peak_once_steady(proxy):
    """In bytes, once the proxy has neither grown nor worked for a second."""
    before = None
    while (now := (proxy.memory_kib(), cpu_ticks(proxy) // 10)) != before:
        before = now
        time.sleep(1)
    return now[0] << 10


def cpu_ticks(proxy):
    with open(f"/proc/{proxy.pid}/stat") as stat:
        return sum(map(int, stat.read().rpartition(")")[2].split()[11:13]))


def metadata_of(names):
    body = struct.pack(">i", len(names)) + b"".join(struct.pack(">h", len(name)) + name for name in names) + b"\0"
    return frames.framed(frames.header(3, 4) + body)


def test_replies_that_nobody_reads(start):
    proxy, ours, theirs = start(f"buffered_bytes = {BUFFERED}\nrequest_bytes = {BUFFERED // 2}")
    ours.create("orders")
    partitions = [{"PartitionIndex": 0, "CommittedOffset": 1, "CommittedMetadata": "m" * 4000}]
    coordinator = ours.coordinator("g")
    commit = {"GroupId": "g", "Topics": [{"Name": "orders", "Partitions": partitions}]}
    assert errors.absent_from(coordinator.call("OffsetCommit", 8, **commit))
    large = {"GroupId": "g", "Topics": [{"Name": "orders", "PartitionIndexes": [0] * 4000}]}
    clients = [ours.connect() for _ in range(20)]
    for client in clients:
        client.send("OffsetFetch", 7, **large)
    assert peak_once_steady(proxy) < BUFFERED + 64 * MIB
    assert theirs.listing() == []
    with ThreadPoolExecutor(len(clients)) as pool:
        sizes = pool.map(lambda client: len(frames.read_frame(client.socket)), clients)
    assert min(sizes) > 4000 * 4000


def test_fetches_that_nobody_reads(start):
    proxy, ours, theirs = start()
    orders = ours.create("orders", partitions=600)
    data = [{"Index": index, "Records": records.batch(bytes(16_000))} for index in range(600)]
    write = {"Acks": 1, "TimeoutMs": 30_000, "TopicData": [{"Name": "orders", "PartitionData": data}]}
    while errors.found_in(ours.home.call("Produce", 9, **write)):
        time.sleep(0.2)
    wanted = [{"Partition": index, "FetchOffset": 0, "PartitionMaxBytes": MIB} for index in range(600)]
    fetch = fetch_request(orders) | {"Topics": [{"Topic": "orders", "Partitions": wanted}]}
    frame = frames.request("Fetch", 12, fetch, 1, "wire", None)
    before = peak_once_steady(proxy)
    for _ in range(400):  # the replies come to 3.8 GB
        ours.connect().send_bytes(frame)
    assert peak_once_steady(proxy) - before < 64 * MIB
    assert theirs.listing() == []


@pytest.mark.parametrize(
    "stem", [pytest.param("absent-topic-", marks=pytest.mark.full), "no.such.space-"], ids=["forwarded", "refused"]
)
@pytest.mark.alone
def test_large_requests_take_turns_off_the_worker(start, stem):
    proxy, ours, theirs = start()
    frame = metadata_of([b"%s%06d" % (stem.encode(), index) for index in range(4 * MIB // (len(stem) + 8))])
    clients = [ours.connect(timeout=200) for _ in range(6)]

    def ask(client):
        client.send_bytes(frame)
        return len(frames.read_frame(client.socket))

    with ThreadPoolExecutor(len(clients)) as pool:
        asked = [pool.submit(ask, client) for client in clients]
        theirs.home.socket.settimeout(1)
        while not all(job.done() for job in asked):
            assert theirs.home.call("ApiVersions", 0)["ApiKeys"]
            time.sleep(0.05)
    assert min(job.result() for job in asked) > len(frame)
    assert proxy.memory_kib() << 10 < 300 * MIB


def test_a_dense_reply_is_decoded_a_little_at_a_time(start):
    proxy, ours, _ = start()
    names = [topic.name for topic in ours.create_all("a", "b")]
    resources = [{"ResourceType": 2, "ResourceName": name, "ConfigurationKeys": None} for name in names] * 3000
    ours.home.send("DescribeConfigs", 4, Resources=resources, IncludeSynonyms=True)
    reply = frames.read_frame(ours.home.socket)
    assert len(reply) > 8 * MIB
    assert proxy.memory_kib() << 10 < 24 * MIB + 3 * len(reply)


def test_a_connection_may_name_any_number_of_topics_in_full(start, acme):
    _, ours, _ = start()
    for round_ in range(6):
        ours.home.send_bytes(metadata_of([b"%s%d-%d" % (acme.prefix.encode(), round_, n) for n in range(10_000)]))
        assert frames.read_frame(ours.home.socket).count(acme.prefix.encode()) == 10_000
