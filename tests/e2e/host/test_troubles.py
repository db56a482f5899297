"""No free descriptors, a wrong clock, no DNS and stuck threads: health is answered and SIGTERM is obeyed."""

import os
import resource
import signal
import socket
import time
from itertools import count
from pathlib import Path

import pytest

from tests.e2e.admin.steps import configure
from tests.e2e.ontology.ontology import Ontology, await_records, await_values, header
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire.session import Session

from .host import assert_stops_in_time, logs_in, revoke, status


def descriptors(site):
    return set(map(int, os.listdir(f"/proc/{site.proxy.pid}/fd")))


def limit_files(site, most):
    hard = resource.prlimit(site.proxy.pid, resource.RLIMIT_NOFILE)[1]
    resource.prlimit(site.proxy.pid, resource.RLIMIT_NOFILE, (most, hard))


def cpu_seconds(site):
    fields = Path(f"/proc/{site.proxy.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def crowd(opened, port, size):
    return [opened(socket.create_connection(("127.0.0.1", port))) for _ in range(size)]


def test_clients_cannot_take_the_descriptors_that_a_revocation_needs(plan, opened, acme):
    site = plan()
    site.start()
    client = site.new_client("live")
    limit_files(site, 256)
    strangers = crowd(opened, site.proxy.port, 300)
    wait_for(lambda: "descriptors" in site.admin.fetch("/readyz").text, timeout=5)
    (token,) = site.admin.items(f"/clients/{client.login}/tokens")
    site.admin.delete(f"/clients/{client.login}/tokens/{token['id']}")
    for stranger in strangers:
        stranger.close()
    wait_for(lambda: status(site, "/readyz"), 200)
    assert (logs_in(site, acme), logs_in(site, client)) == (True, False)


def test_with_no_descriptor_at_all_health_is_answered_and_the_audit_log_rotates(plan, opened, acme):
    site = plan(state=None)
    site.start()
    assert logs_in(site, acme)
    in_use = descriptors(site)
    limit_files(site, next(number for number in count() if number not in in_use))
    crowd(opened, site.proxy.port, 20)
    crowd(opened, site.proxy.admin_port, 20)
    with socket.create_connection(("127.0.0.1", site.proxy.admin_port), timeout=5) as probe:
        probe.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert probe.recv(12) == b"HTTP/1.1 200"
    for _ in range(10):
        assert [status(site, path) for path in ("/healthz", "/readyz", "/metrics")] == [200, 503, 200]
    before = cpu_seconds(site)
    time.sleep(1)
    assert cpu_seconds(site) - before < 0.3, "the proxy spins"

    file = site.proxy.directory / "audit.jsonl"
    file.rename(file.with_suffix(".1"))
    os.kill(site.proxy.pid, signal.SIGHUP)
    wait_for(file.exists, timeout=10)
    limit_files(site, 1024)
    wait_for(lambda: status(site, "/readyz"), 200)
    assert logs_in(site, acme)
    assert_stops_in_time(site)


def test_a_stuck_worker_fails_health_and_does_not_hold_up_sigterm(plan, troubles):
    site = plan(state=None, env=troubles.env)
    site.start()
    troubles.set("stuck", "worker")
    start = time.monotonic()
    wait_for(lambda: status(site, "/healthz"), 503, timeout=14)
    assert time.monotonic() - start > 9
    assert "has not turned" in site.admin.fetch("/readyz").text
    assert_stops_in_time(site)


@pytest.mark.full
def test_a_stuck_main_loop_fails_health_until_it_turns_and_does_not_hold_up_sigterm(plan, troubles):
    site = plan(state=None, env=troubles.env)
    site.start()
    main_thread = Path(f"/proc/{site.proxy.pid}/comm").read_text().strip()
    for stuck, health in ((main_thread, 503), ("none", 200)):
        troubles.set("stuck", stuck)
        wait_for(lambda: status(site, "/healthz"), health, timeout=14)
    troubles.set("stuck", main_thread)
    time.sleep(1)
    assert_stops_in_time(site)


def test_without_dns_it_is_alive_and_not_ready_and_stops(plan, troubles, acme):
    site = plan(Ontology(acme.name).toml(), bootstrap="kafka.test:9092", env=troubles.env)
    site.start(wait=False)
    wait_for(lambda: status(site, "/healthz"), 200)
    assert status(site, "/readyz") == 503
    assert_stops_in_time(site)


def test_a_clock_that_is_hours_off_and_steps_stops_nothing(plan, troubles, acme):
    meter, hours = Ontology(acme.name), 3 * 3600
    troubles.set("clock", hours)
    site = plan(meter.toml(), env=troubles.env)
    site.start()
    meter.await_topics(site.direct)
    producer = site.direct.producer(compression_type="zstd", message_max_bytes=50_000_000)
    producer.produce(meter.input, b" " * 40_000_000)
    assert producer.flush(60) == 0
    assert "too large" in header(await_records(site.direct, meter.error, 1)[0], "tenantry-error")

    # Not 0: the broker holds its own transaction markers to these limits too.
    with Session(site.clusters["main"]) as direct:
        for side in ("before", "after"):
            configure(direct, site.state_topic, f"message.timestamp.{side}.max.ms", "600000")

    relayed = []
    for error in (hours, -hours):
        troubles.set("clock", error)
        relayed.append(str(error))
        with Session(site.proxy.bootstrap, acme.login, acme.token) as session:
            session.write(session.create(f"at{error}"), b"one")
        site.direct.produce(meter.input, relayed[-1:])
        await_values(site.direct, meter.notification, relayed)
        revoke(site, site.new_client(f"live{abs(error) + len(relayed)}"))
        assert (status(site, "/healthz"), status(site, "/readyz")) == (200, 200)
    assert_stops_in_time(site)
