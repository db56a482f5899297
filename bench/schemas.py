"""What the front door adds to a look-up by id, and what a registry that hangs or is gone does to Kafka traffic."""

import base64
import json
import socket
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from bench import admin
from bench.lab import Lab
from bench.results import Metric
from bench.sharing import QUIET_RATE
from bench.targets import TENANTRY, Target, Tenant
from bench.traffic import KB
from devtools import CACHE, DevError
from devtools.apicurio import Apicurio
from devtools.ports import free_ports

ROUNDS = 7
SCHEMAS = 150
WARM_UP_PASSES = 20
WAITING_CLIENTS = 32


class RegistryClient:
    """One connection, which stays open."""

    def __init__(self, url: str, tenant: Tenant | None = None) -> None:
        self._url = urlsplit(url)
        self._connection = HTTPConnection(self._url.netloc, timeout=admin.PATIENCE)
        self._headers = {"Content-Type": "application/json"}
        if tenant:
            login = base64.b64encode(f"app-prod-{tenant.name}:{tenant.token}".encode()).decode()
            self._headers["Authorization"] = f"Basic {login}"

    def close(self) -> None:
        self._connection.close()

    def send(self, target: str, body: bytes | None = None) -> None:
        self._connection.request("POST" if body else "GET", self._url.path + target, body, self._headers)

    def call(self, target: str, body: bytes | None = None, status: int = 200) -> bytes:
        self.send(target, body)
        return self._receive(target, status)

    def _receive(self, target: str, status: int = 200) -> bytes:
        reply = self._connection.getresponse()
        text = reply.read()
        if reply.status != status:
            raise DevError(f"the schema registry answered {target} with {reply.status}: {text.decode()}")
        return text

    def look_up(
        self, ids: Sequence[int], beside: Callable[[int], AbstractContextManager[object]] = nullcontext
    ) -> float:
        """The median time, in µs."""
        times = []
        for number in ids:
            target, start = f"/schemas/ids/{number}", time.perf_counter()
            self.send(target)
            with beside(number):
                self._receive(target)
            times.append((time.perf_counter() - start) * 1e6)
        return statistics.median(times)


class HolderQuestions:
    """Asks who holds an id over a bare socket, so that the time is the registry's and not a second client's."""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        self._socket = socket.create_connection((self._url.hostname, self._url.port or 80), admin.PATIENCE)

    def close(self) -> None:
        self._socket.close()

    @contextmanager
    def asking(self, number: int) -> Iterator[None]:
        target = f"{self._url.path}/schemas/ids/{number}/versions?deleted=true"
        self._socket.sendall(f"GET {target} HTTP/1.1\r\nHost: {self._url.netloc}\r\n\r\n".encode())
        yield
        reply = self._socket.recv(4096)
        if not (reply.startswith(b"HTTP/1.1 200") and reply.endswith(b"}]")):
            raise DevError(f"the schema registry answered {target} with {reply!r}")


@contextmanager
def _front_door(lab: Lab, registry_url: str) -> Iterator[tuple[Target, str]]:
    bind = f"127.0.0.1:{free_ports()}"
    with lab.launcher.start(
        TENANTRY, f'{lab.policy}[schema_registry]\nbind = "{bind}"\nurl = "{registry_url}"\n'
    ) as target:
        yield target, f"http://{bind}"


def _register(client: RegistryClient, subject: str) -> int:
    fields = [{"name": f"{subject.rpartition('.')[2]}_{index}", "type": "string"} for index in range(20)]
    schema = json.dumps({"type": "record", "name": "Order", "fields": fields})
    return int(json.loads(client.call(f"/subjects/{subject}/versions", json.dumps({"schema": schema}).encode()))["id"])


def _compare(lab: Lab, registry_url: str, ids: Sequence[int], where: str) -> None:
    direct = Metric(f"A schema by id, from Apicurio {where}", "µs")
    again = Metric(f"The same through the front door, {where}", "µs", max_ratio=1.2, against=direct)
    first = Metric(
        f"The same, the first time in a minute that a home asks, {where}", "µs", max_ratio=1.2, against=direct
    )
    both = Metric(f"That look-up's two calls at once, with no proxy, {where}", "µs", against=direct)
    with closing(RegistryClient(registry_url)) as own, closing(HolderQuestions(registry_url)) as holders:
        for _ in lab.rounds([TENANTRY], ROUNDS):
            with _front_door(lab, registry_url) as (target, url), closing(RegistryClient(url, lab.tenant)) as client:
                figures = {first: client.look_up(ids), direct: own.look_up(ids), again: client.look_up(ids)}
                figures[both] = own.look_up(ids, holders.asking)
                lab.record(target, {metric: figures[metric] for metric in (direct, again, first, both)})


def look_up(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    with tempfile.TemporaryDirectory(dir=CACHE) as directory, Apicurio(Path(directory)) as registry:
        with closing(RegistryClient(registry.url)) as own:
            ids = [_register(own, f"{lab.tenant.prefix}s{number}") for number in range(SCHEMAS)]
            for number in ids * WARM_UP_PASSES:
                own.call(f"/schemas/ids/{number}")
                own.call(f"/schemas/ids/{number}/versions?deleted=true")
        _compare(lab, registry.url, ids, "on loopback")
        url, port = urlsplit(registry.url), free_ports()
        assert url.port
        with lab.launcher.delaying_relay(port, url.port, 0.5):
            _compare(lab, url._replace(netloc=f"127.0.0.1:{port}").geturl(), ids, "0.5 ms away")


def failing_registry(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    alone = Metric("Quiet tenant's p99 with an idle front door", "µs")
    hanging = Metric(f"The same while {WAITING_CLIENTS} requests wait for a silent registry", "µs", against=alone)
    # The asking client shares the cores too, so it must be in both cases.
    busy = Metric("Quiet tenant's p99 beside 100 requests a second that need no registry", "µs")
    gone = Metric("The same while they find the registry gone", "µs", against=busy)
    for metric in (alone, hanging, busy, gone):  # each row after the one that it is compared with
        lab.results.samples[metric] = {}
    with lab.topic() as quiet:

        def measure(target: Target, metric: Metric) -> None:
            figures = lab.write(
                target, "produce", quiet, record_bytes=KB, rate=QUIET_RATE, seconds=lab.settings.long_seconds
            )
            lab.record(target, {metric: figures["p99_since_due_us"]})

        for order in lab.rounds([alone, hanging, busy, gone], ROUNDS):
            for metric in order:
                port = free_ports()
                with ExitStack() as running:
                    target, url = running.enter_context(_front_door(lab, f"http://127.0.0.1:{port}"))
                    clients = [
                        running.enter_context(closing(RegistryClient(url, lab.tenant))) for _ in range(WAITING_CLIENTS)
                    ]
                    lab.write(target, "produce", quiet)
                    if metric is hanging:
                        running.enter_context(socket.create_server(("127.0.0.1", port)))
                        for client in clients:
                            client.send("/schemas/ids/1")
                    elif metric is not alone:
                        route, status = ("/schemas/ids/1", 503) if metric is gone else ("/contexts", 200)
                        running.enter_context(admin.repeating(partial(clients[0].call, route, status=status), 0.01))
                    measure(target, metric)
