"""/metrics, read by Prometheus's own parser, against traffic whose every byte the test knows."""

import re
import resource
import subprocess
import time
from pathlib import Path

import pytest

from devtools import ROOT
from devtools.ports import free_ports
from devtools.proxy import default_binary
from tests.e2e.schemas.registry import door_table
from tests.e2e.security.pki import Issuer, replace_text
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import errors, frames, records
from tests.e2e.wire.client import Client, LoginFailed
from tests.e2e.wire.relay import Relay
from tests.e2e.wire.session import Session, Topic, fetch_request, produce_request

DURATION = "tenantry_request_duration_seconds"
NOTHING = dict.fromkeys(
    [
        "requests_total",
        "produced_bytes_total",
        "fetched_bytes_total",
        "refusals_total",
        "throttles_total",
        "throttle_seconds_total",
        "connections",
        "refused_connections_total",
    ],
    0,
)


@pytest.fixture
def serve(start_proxy, single):
    return lambda policy, bootstrap=single.bootstrap: start_proxy(policy, bootstrap=bootstrap, admin="")


@pytest.fixture
def direct(single, closing):
    return closing(Session(single.bootstrap))


@pytest.fixture
def connect(closing, direct):
    return lambda proxy, tenant: closing(
        Client(f"127.0.0.1:{proxy.broker_port(direct.home_id)}", tenant.login, tenant.token)
    )


def write(client, name, size):
    """Gives the length in the request's frame, and the reply's error."""
    frame = client.frame("Produce", 9, **produce_request((Topic(name), records.batch(bytes(size)))))
    client.send_bytes(frame)
    return len(frame) - 4, errors.code_of(client.receive()["Responses"][0])


def fetched_length(client, topic):
    client.send("Fetch", 11, **fetch_request(topic))
    return len(frames.read_frame(client.socket))


def with_quota(tenant, quota):
    return f'[namespace."{tenant.name}/prod"]\nquota = {{ {quota} }}\n{tenant.toml()}'


def test_traffic_is_counted_exactly_for_its_own_namespace(serve, connect, direct, scrape, acme, beta):
    topic = direct.create(acme.prefix + "orders")
    proxy = serve(acme.toml() + beta.toml())
    assert scrape(proxy).of(acme) == {}
    # Connections spread over the threads. A repeated small write skips the stream, and a large one is spliced.
    clients = [connect(proxy, acme) for _ in range(3)]
    connect(proxy, beta)
    written = [write(client, "orders", size) for client in clients for size in (10, 20, 900_000)]
    assert {error for _, error in written} == {errors.NONE}
    refused_length, error = write(clients[0], beta.prefix + "secret", 100)
    assert error == errors.TOPIC_AUTHORIZATION_FAILED
    length = fetched_length(direct.connect(), topic)
    assert fetched_length(clients[1], Topic("orders")) == length - len(acme.prefix) > 2_700_000

    expected = NOTHING | {
        "requests_total": 11,
        "produced_bytes_total": sum(size for size, _ in written) + refused_length,
        "fetched_bytes_total": length,
        "refusals_total": 1,
        "connections": 3,
    }
    wait_for(lambda: scrape(proxy).of(acme), expected)
    seen = scrape(proxy)
    assert seen.of(beta) == NOTHING | {"connections": 1}
    assert (seen["tenantry_logins_total"], seen["tenantry_open_connections"]) == (4, 4)
    assert [seen.get(f"{DURATION}_count", api=api) for api in ("Produce", "Fetch", "Metadata")] == [9, 1, None]

    abandoned = clients[2].frame("Produce", 9, **produce_request((Topic("orders"), records.batch(bytes(900_000)))))
    clients[2].send_bytes(abandoned[:-1])
    for client in clients:
        client.close()
    wait_for(lambda: scrape(proxy).of(acme), expected | {"connections": 0})
    assert scrape(proxy)["tenantry_open_connections"] == 1


def test_a_fetch_that_waits_lands_in_the_buckets_for_its_wait(serve, connect, direct, scrape, acme):
    direct.create(acme.prefix + "empty")
    proxy = serve(acme.toml())
    client = connect(proxy, acme)
    began = time.monotonic()
    client.call("Fetch", 12, **fetch_request(Topic("empty"), MaxWaitMs=300, MinBytes=1))
    elapsed = time.monotonic() - began

    seen = scrape(proxy)
    taken = seen.get(f"{DURATION}_sum", api="Fetch")
    assert 0.29 <= taken <= elapsed
    buckets = {float(dict(on)["le"]): n for (name, on), n in seen.series.items() if name == f"{DURATION}_bucket"}
    assert len(buckets) == 17
    assert buckets == {bound: int(taken <= bound) for bound in buckets}


def test_quotas_show_as_waits_and_refused_connections(serve, connect, direct, scrape, acme):
    direct.create(acme.prefix + "orders")
    proxy = serve(with_quota(acme, "connections = 1, produce_bytes_per_second = 100_000"))
    client = connect(proxy, acme)
    with pytest.raises(frames.Closed):
        connect(proxy, acme)
    length, _ = write(client, "orders", 200_000)
    seen = scrape(proxy).of(acme)
    assert (seen["connections"], seen["refused_connections_total"], seen["throttles_total"]) == (1, 1, 1)
    burst_seconds = 0.25
    assert seen["throttle_seconds_total"] == pytest.approx(length / 100_000 - burst_seconds, abs=1e-3)


def test_clients_cannot_add_series(serve, connect, scrape, acme):
    proxy = serve(acme.toml())
    client = connect(proxy, acme)
    before = scrape(proxy)
    for index in range(5):
        write(client, f'persistent://t{index}/n{index}/"}} 1\n', 1)
        for login in (f"nobody-{index}", acme.login):
            with pytest.raises(LoginFailed):
                Client(proxy.bootstrap, login, "wrong")
    after = scrape(proxy)
    assert after.series.keys() == before.series.keys()
    assert after.of(acme)["refusals_total"] == 5
    assert (after["tenantry_failed_logins_total"], after["tenantry_connection_faults_total"]) == (10, 10)


def test_reloads_are_counted_and_a_deleted_namespace_loses_its_series(serve, connect, scrape, acme, beta):
    proxy = serve(acme.toml() + beta.toml())
    for tenant in (acme, beta):
        connect(proxy, tenant).call("ApiVersions", 0)

    def reload(policy, result):
        count = scrape(proxy).get("tenantry_reloads_total", result=result)
        proxy.write_policy(policy)
        wait_for(lambda: scrape(proxy).get("tenantry_reloads_total", result=result), count + 1)
        return scrape(proxy)

    seen = reload("not a policy", "refused")
    assert (seen["tenantry_last_reload_successful"], seen["tenantry_namespaces"]) == (0, 2)
    assert seen.get("tenantry_reloads_total", result="accepted") == 0
    seen = reload(acme.toml(), "accepted")
    assert [seen[f"tenantry_{name}"] for name in ("last_reload_successful", "namespaces", "clients")] == [1, 1, 1]
    assert seen.of(acme)["requests_total"] == 1
    assert beta.name not in seen.text

    reload(acme.toml() + beta.toml(), "accepted")
    connect(proxy, beta)
    assert scrape(proxy).of(beta) == NOTHING | {"connections": 1}


def test_a_cluster_that_goes_down_shows(serve, connect, single, direct, scrape, acme):
    def health():
        seen = scrape(proxy)
        broker = seen.get("tenantry_broker_up", cluster="main", broker=str(direct.home_id))
        return seen.get("tenantry_cluster_up", cluster="main"), broker

    with Relay(single.bootstrap) as relay:
        proxy = serve(acme.toml(), relay.bootstrap)
        wait_for(health, (1, 1))
    # A client that cannot reach its broker brings the next check forward.
    with pytest.raises(frames.Closed):
        connect(proxy, acme).call("Metadata", 12, Topics=[])
    wait_for(health, (0, 0))
    with Relay(single.bootstrap, port=int(relay.bootstrap.rpartition(":")[2])):
        wait_for(health, (1, 1))


def test_the_process_figures_are_the_kernels(serve, connect, scrape, acme):
    began = int(time.time())
    proxy = serve(acme.toml())
    wait_for(lambda: scrape(proxy).get("tenantry_cluster_up", cluster="main"), 1)
    for _ in range(50):
        connect(proxy, acme)
    cpu_clock = ~proxy.pid << 3 | 2
    cpu_before = time.clock_gettime(cpu_clock)
    seen = scrape(proxy)
    assert cpu_before - 1e-3 <= seen["process_cpu_seconds_total"] <= time.clock_gettime(cpu_clock)
    assert began - 1 <= seen["process_start_time_seconds"] <= time.time()
    assert seen["process_resident_memory_bytes"] == pytest.approx(proxy.memory_kib("VmRSS") * 1024, rel=0.2)
    assert seen["process_open_fds"] == pytest.approx(len(list(Path(f"/proc/{proxy.pid}/fd").iterdir())), abs=4)
    assert seen["process_max_fds"] == resource.prlimit(proxy.pid, resource.RLIMIT_NOFILE)[0]
    version = subprocess.run([default_binary(), "--version"], capture_output=True, text=True, check=True).stdout
    assert seen.get("tenantry_build_info", version=version.split()[-1]) == 1


def test_the_manual_lists_exactly_the_metrics_that_are_served(tmp_path, start_proxy, single, scrape, acme):
    state = f'[state]\ncluster = "main"\ntopic = "_tenantry-{acme.name}"\n[usage]\n'
    oauth = Issuer.toml(replace_text(tmp_path / "jwks.json", Issuer().jwks()))
    _, door = door_table(f"http://127.0.0.1:{free_ports()}")
    proxy = start_proxy(
        f"{state}[defaults]\nclusters = 'main'\n{acme.toml()}{oauth}{door}",
        bootstrap={"main": single.bootstrap, "twin": single.bootstrap},
        admin="",
        more_listeners={"producers": "failover = ['main', 'twin']"},
    )
    rows = re.findall(r"^\| (`.*?) \| (\w+) \|", (ROOT / "docs" / "metrics.md").read_text(), re.MULTILINE)
    listed = {name: kind for names, kind in rows for name in re.findall(r"`(\w+)", names)}
    wait_for(lambda: dict(re.findall(r"^# TYPE (\S+) (\w+)$", scrape(proxy).text, re.MULTILINE)), listed, timeout=20)
    assert all(family.documentation for family in scrape(proxy).families)
