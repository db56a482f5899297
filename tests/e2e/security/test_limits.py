"""Each key of [limits], and running out of file descriptors."""

import os
import resource
import struct
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from tests.e2e.wire import errors, frames, records
from tests.e2e.wire.client import LoginFailed
from tests.e2e.wire.session import Topic, eventually, produce_request

from .balancer import v1
from .deployment import PROMPTLY, is_dropped, is_served


def limits(**values):
    return "\n[limits]\n" + "".join(f"{key} = {value}\n" for key, value in values.items())


def test_a_request_that_is_too_large_is_refused_by_its_length_alone(start_site, acme, orders):
    site = start_site(acme.toml() + limits(request_bytes=100_000))
    session = site.session(acme)
    session.write(Topic(orders), bytes(99_000))
    session.home.send_bytes(struct.pack(">i", 100_001))
    assert session.home.is_closed(PROMPTLY)
    site.logs("request_bytes")


@pytest.mark.parametrize(("setting", "most"), [({}, 64 << 10), ({"login_request_bytes": 2000}, 2000)])
def test_requests_before_login_must_be_far_smaller(start_site, acme, setting, most):
    site = start_site(acme.toml() + limits(**setting))
    with pytest.raises(LoginFailed):
        site.connect(replace(acme, token="x" * (most - 200)))
    client = site.connect()
    client.send_bytes(struct.pack(">i", most + 1))
    assert client.is_closed(PROMPTLY)
    site.logs("login_request_bytes")


@pytest.mark.alone
def test_the_time_to_log_in_covers_tls_and_is_not_renewed_by_requests(start_site, acme):
    site = start_site(acme.toml() + limits(login_seconds=1))
    logged_in, silent, mid_handshake, chatty = site.connect(acme), site.socket(), site.socket(), site.connect()
    mid_handshake.sendall(b"\x16\x03\x01\x02\x00\x01")
    assert errors.absent_from(chatty.call("ApiVersions", 0))
    with pytest.raises(OSError):
        for _ in range(10 * (1 + PROMPTLY)):
            chatty.call("ApiVersions", 0)
            time.sleep(0.1)
    assert is_dropped(silent)
    assert is_dropped(mid_handshake)
    assert is_served(logged_in)
    site.logs("login_seconds")


@pytest.mark.alone
def test_an_idle_connection_is_closed_but_not_one_that_waits_for_kafka(start_site, acme, orders):
    site = start_site(acme.toml() + limits(idle_seconds=1))
    idle, waiting = site.connect(acme), site.connect(acme)
    wanted = [{"Topic": orders, "Partitions": [{"Partition": 0, "PartitionMaxBytes": 1}]}]
    assert errors.absent_from(waiting.call("Fetch", 12, Topics=wanted, MinBytes=1, MaxWaitMs=2500))
    assert is_served(waiting)
    assert idle.is_closed(PROMPTLY)
    site.logs("idle_seconds")


@pytest.mark.alone
def test_a_sender_that_stalls_inside_a_frame_is_closed_and_stores_nothing(start_site, broker, acme, orders):
    site = start_site(acme.toml() + limits(stall_seconds=1))
    resting, stalled = site.connect(acme), site.connect(acme)
    frame = stalled.frame("Produce", 9, **produce_request((Topic(orders), records.batch(bytes(500_000)))))
    stalled.send_bytes(frame[:-10])
    assert stalled.is_closed(1 + PROMPTLY)
    site.logs("stall_seconds")
    assert is_served(resting)
    assert broker.operator.end_offset(acme.prefix + orders) == 0


@pytest.mark.parametrize("key", ["connections", "connections_per_address"])
def test_connections_beyond_the_limit_are_closed_at_once(start_site, acme, key):
    site = start_site(acme.toml() + limits(**{key: 2}))
    first, second = site.connect(acme), site.connect()
    assert is_dropped(site.socket())
    site.logs(rf"\b{key}\b")
    assert is_served(first)
    second.close()
    eventually(lambda: site.admits(acme))


@pytest.mark.alone
def test_an_address_that_fails_too_often_is_shut_out_alone(start_site, acme):
    site = start_site(acme.toml() + limits(failed_logins_per_minute=3), listener="proxy_protocol = true")
    guesser = {"preamble": v1("192.0.2.1")}
    earlier = site.connect(acme, **guesser)
    opened_ahead = site.connect(**guesser)
    opened_ahead.call("SaslHandshake", 1, Mechanism="PLAIN")
    for _ in range(3):
        assert site.admits(acme, **guesser)
        assert not site.admits(replace(acme, token="guess"), **guesser)
    assert not site.admits(acme, **guesser)
    with suppress(OSError):
        opened_ahead.call("SaslAuthenticate", 1, AuthBytes=f"\0{acme.login}\0{acme.token}".encode())
    assert not is_served(opened_ahead)
    site.logs("failed_logins_per_minute")
    assert site.admits(acme, preamble=v1("192.0.2.2"))
    assert is_served(earlier)


def test_one_namespace_cannot_fill_the_buffer(start_site, acme, beta):
    size = 4 << 20
    site = start_site(acme.toml() + beta.toml() + limits(request_bytes=size, buffered_bytes=2 * size), tls=False)
    neighbour = site.session(beta)
    topics = neighbour.create_all("a", "b")
    hoarders = [site.connect(acme) for _ in range(24)]
    before = site.proxy.memory_kib()
    # Metadata cannot stream, so the proxy must hold all of it.
    unfinished = (struct.pack(">i", size) + frames.header(3, 4)).ljust(size, b"\0")
    for hoarder in hoarders:
        hoarder.socket.settimeout(0.05)
        with suppress(OSError):
            hoarder.socket.sendall(unfinished)

    # Nor can an old Produce with several topics.
    writes = [(topic, records.batch(bytes(900_000))) for topic in topics]
    neighbour.home.socket.settimeout(10)
    assert errors.absent_from(neighbour.home.call("Produce", 7, **produce_request(*writes)))
    assert site.proxy.memory_kib() - before < 6 * size >> 10
    for hoarder in hoarders:
        hoarder.close()
    assert site.admits(acme)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_running_out_of_file_descriptors_is_survived(start_site, librdkafka, acme, orders):
    site = start_site(acme.toml())
    session = site.session(acme)
    session.write(Topic(orders), b"before")
    most = len(os.listdir(f"/proc/{site.proxy.pid}/fd")) + 20
    resource.prlimit(site.proxy.pid, resource.RLIMIT_NOFILE, (most, most))
    crowd = [site.socket() for _ in range(60)]
    site.logs("open files|file descriptors")

    before = cpu_seconds(site.proxy.pid)
    time.sleep(1)
    assert cpu_seconds(site.proxy.pid) - before < 0.3, "the proxy spins on accept"
    session.write(Topic(orders), b"during")
    for sock in crowd:
        sock.close()
    librdkafka.round_trip(site.access(acme), orders)
