"""applications -> links -> HAProxy -> two replicas -> links -> brokers, all on loopback."""

import os
import shutil
import socket
from contextlib import ExitStack, suppress

from devtools import DevError, kafka
from devtools.ports import free_ports
from devtools.process import Server
from devtools.proxy import BROKER_PORTS, Proxy
from tests.reliability import running
from tests.reliability.applications import wait_until
from tests.reliability.links import Links

BROKERS, NEW_BROKER = (1, 2, 3), 4
STALL_SECONDS = 3
BROKER_SETTINGS = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "transaction.state.log.min.isr": 2,
    "auto.create.topics.enable": "false",
    "auto.leader.rebalance.enable": "false",
    # On a busy machine, the default of 2 s makes the controllers hold elections for nothing.
    "controller.quorum.fetch.timeout.ms": 5000,
    "broker.heartbeat.interval.ms": 1000,
    # librdkafka drops a connection whose heartbeat takes longer than this.
    "group.consumer.heartbeat.interval.ms": 3000,
    "group.consumer.min.session.timeout.ms": 20_000,
    "group.consumer.session.timeout.ms": 20_000,
}
HAPROXY_CONFIG = """\
global
    nbthread 1
    maxconn 1000
    stats socket ipv4@127.0.0.1:{stats}
defaults
    mode tcp
    timeout connect 10s
    timeout client 15m
    timeout server 15m
    timeout check 10s
    retries 3
    option redispatch 1
listen kafka
    bind 127.0.0.1:{first}-{last}
    balance roundrobin
    option httpchk GET /readyz
"""


class Replica(Proxy):
    def __init__(self, directory, bootstrap, public_port):
        self.base_policy = running.POLICY + f"[limits]\nstall_seconds = {STALL_SECONDS}\n"
        advertised = f'advertise_ports = "{public_port + 1}-{public_port + BROKER_PORTS}"'
        super().__init__(directory, bootstrap, self.base_policy, listener=advertised, admin="")


class Deployment:
    def __init__(self, directory):
        self.directory = directory
        self._linked_ports = []

    def __enter__(self):
        with ExitStack() as stack:
            self.links = stack.enter_context(Links())
            self.cluster = kafka.Cluster(
                self.directory, broker_ids=BROKERS, properties=BROKER_SETTINGS, configure=self._add_linked_listener
            )
            stack.enter_context(self.cluster)
            linked = ",".join(f"127.0.0.1:{port}" for port in self._linked_ports)
            public, balanced = free_ports(1 + BROKER_PORTS), free_ports(1 + BROKER_PORTS)
            self.replicas = [
                stack.enter_context(Replica(self.directory / f"replica-{n}", linked, public)) for n in (0, 1)
            ]
            stack.callback(self._start_haproxy(balanced).kill)
            for offset in range(1 + BROKER_PORTS):
                self.links.add("client", public + offset, balanced + offset)
            self.bootstrap = f"127.0.0.1:{public}"
            self.wait_until_balanced()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def balancer_rows(self):
        """What HAProxy says of each replica: `status`, and `scur` for its open connections."""
        with socket.create_connection(("127.0.0.1", self._stats_port), 60) as stats:
            stats.sendall(b"show stat -1 4 -1\n")
            names, *rows = (line.split(",") for line in stats.makefile().read().split("\n") if line)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def wait_until_balanced(self):
        def both_are_up():
            with suppress(ConnectionRefusedError):
                return [row["status"] for row in self.balancer_rows()] == ["UP", "UP"]

        wait_until(both_are_up, "HAProxy to find both replicas ready")

    def _add_linked_listener(self, _, settings):
        """The proxy reaches a broker through a link, while brokers reach each other directly."""
        own = free_ports(2)
        self.links.add("broker", own + 1, own)
        self._linked_ports.append(own + 1)
        settings["listeners"] += f",LINKED://127.0.0.1:{own}"
        settings["advertised.listeners"] += f",LINKED://127.0.0.1:{own + 1}"
        settings["listener.security.protocol.map"] += ",LINKED:PLAINTEXT"

    def _start_haproxy(self, first):
        haproxy = shutil.which("haproxy", path=os.environ["PATH"] + ":/usr/sbin")
        if not haproxy:
            raise DevError("haproxy is not installed; ./dev chaos installs it")
        self._stats_port = free_ports()
        text = HAPROXY_CONFIG.format(stats=self._stats_port, first=first, last=first + BROKER_PORTS)
        for index, replica in enumerate(self.replicas):
            # A signed port is added to the one that the client dialled.
            address = f"127.0.0.1:{replica.port - first:+d}"
            text += f"    server replica-{index} {address} check port {replica.admin_port} inter 500ms rise 1 fall 2\n"
        config = self.directory / "haproxy.cfg"
        config.write_text(text)
        return Server("HAProxy", [haproxy, "-db", "-f", str(config)], self.directory / "haproxy.log")
