"""Each allocation of a relay fails in turn. That ends one connection, and another tenant checks every byte."""

import ctypes
import itertools
import mmap
import socket
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import pytest

from tests.e2e.security.pki import Authority
from tests.e2e.support.preload import build_library
from tests.e2e.wire import errors, records
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import Session, Topic, eventually, fetch_request, produce_request

# Partitions of a few kilobytes go out in gathered writes, and long ones through a pipe.
SHAPES = {"plain": (40, 20_000), "spliced": (2, 900_000), "tls": (40, 20_000)}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(Path(__file__).with_name("failing_malloc.cpp"), tmp_path_factory)


def fill(session, name, partitions, value):
    session.create(name, partitions=partitions)
    for index in range(partitions):
        data = [{"Name": name, "PartitionData": [{"Index": index, "Records": records.batch(value)}]}]
        write = partial(session.home.call, "Produce", 9, Acks=-1, TimeoutMs=30_000, TopicData=data)
        eventually(write, errors.absent_from)  # until the broker leads the partition


def fetch_of_all(partitions):
    wanted = [{"Partition": index, "FetchOffset": 0, "PartitionMaxBytes": 1 << 20} for index in range(partitions)]
    return fetch_request() | {"Topics": [{"Topic": "orders", "Partitions": wanted}]}


def values_in(reply):
    return [
        value for partition in reply["Responses"][0]["Partitions"] for value in records.values(partition["Records"])
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_failed_allocation_costs_one_connection(start_proxy, single, library, tmp_path, acme, beta, shape):
    partitions, size = SHAPES[shape]
    ours, theirs = b"A" * size, b"B" * 40_000
    counter = tmp_path / "countdown"
    counter.write_bytes(bytes(8))
    authority = Authority(tmp_path)
    tls = authority.trusting() if shape == "tls" else None
    proxy = start_proxy(
        acme.toml() + beta.toml() + "[server]\nthreads = 1\n",
        bootstrap=single.bootstrap,
        listener=f"tls = {{ {authority.issue('proxy', 'localhost').toml()} }}" if tls else "",
        env={"LD_PRELOAD": str(library), "FAILING_MALLOC": str(counter)},
    )

    def connect():
        return Client(f"localhost:{proxy.port}", tls=tls)

    with ExitStack() as stack:
        direct = stack.enter_context(Session(single.bootstrap))
        fill(direct, acme.prefix + "orders", partitions, ours)
        fill(direct, beta.prefix + "orders", 2, theirs)
        direct.create(acme.prefix + "written", configs={"retention.bytes": "1"})
        countdown = ctypes.c_int64.from_buffer(mmap.mmap(stack.enter_context(counter.open("r+b")).fileno(), 8))
        write = produce_request((Topic("written"), records.batch(ours)), acks=1)

        def relay(client):
            # With a small window the proxy has to keep bytes back, which is where it allocates.
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
            client.log_in(acme.login, acme.token)
            assert values_in(client.call("Fetch", 12, **fetch_of_all(partitions))) == [ours] * partitions
            assert errors.absent_from(client.call("Produce", 9, **write))

        def new_neighbour():
            client = stack.enter_context(connect())
            client.log_in(beta.login, beta.token)
            check(client)
            return client

        def check(client):
            assert values_in(client.call("Fetch", 12, **fetch_of_all(2))) == [theirs] * 2

        failures, neighbour = 0, new_neighbour()
        for nth in itertools.count(1):
            failures_before = failures
            # A handshake's thousands of allocations are OpenSSL's own.
            with connect() if tls else ExitStack() as early:
                countdown.value = nth
                with suppress(OSError), early if tls else connect() as client:
                    failures += 1
                    relay(client)
                    failures -= 1
                left, countdown.value = countdown.value, 0
            try:
                check(neighbour)
            except OSError:
                # The worker may still have been ending the neighbour's turn. Then that was the one connection.
                assert (left, failures) == (0, failures_before)
                neighbour = new_neighbour()
            if left > 0:
                break
        assert failures > 50
    assert proxy.returncode is None
