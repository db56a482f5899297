"""What stands between the load and the broker: nothing, HAProxy in three set-ups, or a build of Tenantry."""

import resource
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.admin import scraping
from bench.broker import FAR, FAR_TLS, Broker
from devtools import DevError
from devtools.certificate import certificate_in
from devtools.ports import free_ports
from devtools.process import Server
from devtools.proxy import Proxy

DIRECT, TENANTRY, BASELINE = "direct", "tenantry", "baseline"
# Each set-up's lines for the `global` and `defaults` sections.
HAPROXY = {
    "haproxy": ("", ""),
    "haproxy-buffers": ("nbthread 1\ntune.bufsize 262144", ""),
    "haproxy-splice": (
        "nbthread 1\ntune.pipesize 1048576\nmaxpipes 32",
        "option splice-request\noption splice-response",
    ),
}
TITLES = {
    DIRECT: "Direct",
    "haproxy": "HAProxy defaults",
    "haproxy-buffers": "HAProxy 256 KiB",
    "haproxy-splice": "HAProxy splice",
    BASELINE: "Baseline",
    TENANTRY: "Tenantry",
}
SPARE_FILES = 300


def most_connections() -> int:
    """As many as the file limit allows a proxy, which needs two sockets for each."""
    return (min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 24_000) - SPARE_FILES) // 2


@dataclass(frozen=True)
class Tenant:
    name: str
    token: str

    @classmethod
    def unique(cls, stem: str) -> "Tenant":
        return cls(stem + secrets.token_hex(3), secrets.token_hex(16))

    @property
    def prefix(self) -> str:
        return f"{self.name}.prod."

    def policy(self, namespace: str = "") -> str:
        return (
            f'[namespace."{self.name}/prod"]\n{namespace}\n'
            f'[[client]]\nname = "app"\nvertical = "prod"\ntenant = "{self.name}"\n'
            f'tokens = [{{ plain = "{self.token}" }}]\n'
        )


@dataclass(frozen=True)
class Target:
    """A running target. `port` leads to the broker."""

    name: str
    host: str
    port: int
    pid: int | None
    broker: Broker
    authority: Path | None = None
    admin_port: int = 0
    policy: Path | None = None

    @property
    def is_tenantry(self) -> bool:
        return self.name in (TENANTRY, BASELINE)

    def credentials(self, tenant: Tenant) -> tuple[str, str]:
        if self.is_tenantry:
            return f"app-prod-{tenant.name}", tenant.token
        return self.broker.login, self.broker.token

    def spell(self, tenant: Tenant, topic: str) -> str:
        return topic if self.is_tenantry else tenant.prefix + topic

    def cpu_ns(self) -> int:
        """User plus system time over all threads, from the clock that clock_getcpuclockid(3) names."""
        return 0 if self.pid is None else time.clock_gettime_ns(~self.pid << 3 | 2)

    def rss_kib(self) -> int:
        lines = Path(f"/proc/{self.pid}/smaps_rollup").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("Rss:"))


# In seconds. Where a run has few requests, a scrape in each would count far above its real share.
DEPLOYED_SCRAPES = 15


class Launcher:
    def __init__(
        self,
        directory: Path,
        broker: Broker,
        binaries: Mapping[str, Path | None],
        scrape_interval: float,
        load_binary: Path,
    ) -> None:
        """`binaries` has each build of Tenantry by its target's name; None stands for the default one."""
        self._directory = directory
        self._broker = broker
        self._binaries = binaries
        self._scrape_interval = scrape_interval
        self._load_binary = load_binary
        self._delayed_ports: dict[str, int] = {}
        self._has_broker_tls = False

    @contextmanager
    def delaying_relay(self, port: int, to_port: int, milliseconds: float) -> Iterator[None]:
        flags = [f"--listen={port}", f"--port={to_port}", f"--delay-us={milliseconds * 1000:.0f}"]
        pipe = subprocess.PIPE
        with subprocess.Popen([str(self._load_binary), "delay", *flags], stdin=pipe, stdout=pipe) as relay:
            try:
                if not (relay.stdout and relay.stdout.readline()):
                    raise DevError(f"the delaying relay did not open port {port}")
                yield
            finally:
                relay.kill()

    @contextmanager
    def delayed(self, milliseconds: float, tls: bool = False) -> Iterator[None]:
        """Adds this to the round trip between the broker and each target that starts within the context.

        With `tls`, proxies speak TLS to the broker.
        """
        with ExitStack() as running:
            for name, (advertised, bound) in self._broker.relays.items():
                port = self._delayed_ports[name] = advertised if name in (FAR, FAR_TLS) else free_ports()
                running.enter_context(self.delaying_relay(port, bound, milliseconds))
            self._has_broker_tls = tls
            try:
                yield
            finally:
                self._delayed_ports, self._has_broker_tls = {}, False

    def _upstream_port(self, relay: str, undelayed: int) -> int:
        return self._delayed_ports.get(FAR_TLS if self._has_broker_tls else relay, undelayed)

    def start(self, name: str, policy: str, tls: bool = False) -> AbstractContextManager[Target]:
        if name in self._binaries:
            return self._tenantry(name, policy, tls)
        return self._direct() if name == DIRECT else self._haproxy(name, tls)

    def start_with_address(self, first: str, policy: str) -> AbstractContextManager[Target]:
        """Tenantry, with another bootstrap address before the broker's."""
        return self._tenantry(TENANTRY, policy, False, [first])

    def start_with_twin(self, listener: str, policy: str) -> AbstractContextManager[Target]:
        """Tenantry, with the broker as a second cluster too, named twin. `listener` says how one is chosen."""
        twin = f'[cluster.twin]\nbootstrap = "{self._broker.host}:{self._broker.port}"\n{self._login()}\n'
        return self._tenantry(TENANTRY, f'{twin}[defaults]\nclusters = ["main", "twin"]\n{policy}', False, (), listener)

    def _login(self) -> str:
        broker = self._broker
        sasl = f'mechanism = "PLAIN", username = "{broker.login}", password = {{ plain = "{broker.token}" }}'
        return f"sasl = {{ {sasl} }}" if broker.login else ""

    @contextmanager
    def _direct(self) -> Iterator[Target]:
        yield Target(DIRECT, self._broker.host, self._delayed_ports.get(FAR, self._broker.port), None, self._broker)

    @contextmanager
    def _haproxy(self, name: str, tls: bool) -> Iterator[Target]:
        broker = self._broker
        port, upstream = broker.relays.get(name) or (free_ports(), broker.port)
        certificate = certificate_in(self._directory) if tls else None
        tuning, options = HAPROXY[name]
        broker_tls = f"ssl ca-file {certificate_in(self._directory)}" if self._has_broker_tls else ""
        config = self._directory / f"{name}.cfg"
        config.write_text(
            f"global\nmaxconn {most_connections() + 10}\n{tuning}\n"
            f"defaults\nmode tcp\ntimeout connect 30s\ntimeout client 10m\ntimeout server 10m\n{options}\n"
            f"listen kafka\nbind 127.0.0.1:{port} {f'ssl crt {certificate}' if tls else ''}\n"
            f"server broker {broker.host}:{self._upstream_port(name, upstream)} {broker_tls}\n"
        )
        server = Server(name, [haproxy_binary(), "-db", "-f", str(config)], config.with_suffix(".log"))
        try:
            _await_port(server, port)
            yield Target(name, "127.0.0.1", port, server.process.pid, broker, certificate)
        finally:
            server.stop()

    @contextmanager
    def _tenantry(
        self, name: str, policy: str, tls: bool, addresses: Sequence[str] = (), listener: str = ""
    ) -> Iterator[Target]:
        broker = self._broker
        certificate = certificate_in(self._directory) if tls else None
        broker_tls = f'tls = {{ ca = "{certificate_in(self._directory)}" }}' if self._has_broker_tls else ""
        with Proxy(
            self._directory / f"tenantry-{secrets.token_hex(3)}",
            ",".join([*addresses, f"{broker.host}:{self._upstream_port(FAR, broker.port)}"]),
            policy,
            cluster=f"{self._login()}\n{broker_tls}",
            listener=f'tls = {{ certificate = "{certificate}", key = "{certificate}.key" }}' if tls else listener,
            admin="",
            binary=self._binaries[name],
        ) as proxy:
            assert proxy.admin_port
            port = proxy.broker_port(broker.id)
            try:
                with scraping(proxy.admin_port, DEPLOYED_SCRAPES if self._delayed_ports else self._scrape_interval):
                    yield Target(
                        name, "127.0.0.1", port, proxy.pid, broker, certificate, proxy.admin_port, proxy.config
                    )
            except DevError as error:
                raise DevError(f"{error}\nTenantry's log ends:\n{proxy.log()[-1500:]}") from error


def haproxy_binary() -> str:
    found = shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin")
    if found is None:
        raise DevError("haproxy is not on PATH; install it, or leave it out with --targets")
    return found


def _await_port(server: Server, port: int) -> None:
    deadline = time.monotonic() + 30
    while server.process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    raise DevError(f"{server.name} did not open port {port}:\n{server.log()}")
