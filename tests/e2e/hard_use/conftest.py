"""A proxy under caps on memory and processor time, whose one thread also serves another tenant throughout."""

import itertools
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.e2e.wire.session import Session, eventually

CPU_SECONDS = 30


class Neighbour:
    """Writes a record and reads it back, over and over on one connection. Any error fails the test."""

    def __init__(self, session):
        self._session, self._topic = session, session.create("orders")
        self._rounds, self._stopping = 0, threading.Event()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(1)
        self._job = self._pool.submit(self._work)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()
        self._job.result()

    def goes_on(self):
        """Returns after a whole round that began later than the call, and a new login."""
        wanted = self._rounds + 2
        eventually(lambda: self._job.result() if self._job.done() else self._rounds >= wanted)
        with self._session.connect() as client:
            assert self._session.describe("orders", client)["Partitions"]

    def _work(self):
        for offset in itertools.count():
            self._session.write(self._topic, b"%d" % offset)
            assert self._session.read(self._topic, offset) == [b"%d" % offset]
            self._rounds += 1
            if self._stopping.wait(0.01):
                return


@pytest.fixture
def capped(start_proxy, single, acme, beta):
    """Gives the proxy, acme's session and beta's traffic. Past a cap, the kernel refuses memory or ends the proxy."""

    def start(*, spare_mib=16, **limits):
        settings = "".join(f"{key} = {value}\n" for key, value in limits.items())
        policy = f"{acme.toml()}{beta.toml()}[server]\nthreads = 1\n[limits]\n{settings}"
        proxy = start_proxy(policy, bootstrap=single.bootstrap)
        ours, theirs = (stack.enter_context(Session(proxy.bootstrap, t.login, t.token)) for t in (acme, beta))
        neighbour = stack.enter_context(Neighbour(theirs))
        neighbour.goes_on()
        most = (proxy.memory_kib("VmData") << 10) + (spare_mib << 20)
        resource.prlimit(proxy.pid, resource.RLIMIT_DATA, (most, most))
        resource.prlimit(proxy.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        stack.callback(check, proxy, ours, neighbour)
        return proxy, ours, neighbour

    def check(proxy, ours, neighbour):
        neighbour.goes_on()
        assert ours.any.call("Metadata", 4, Topics=[])["Brokers"], "the tenant's other connections go on too"
        # The proxy survives a refused allocation by closing the connection, which would pass for a limit at work.
        assert "bad_alloc" not in proxy.log()

    with ExitStack() as stack:
        yield start
