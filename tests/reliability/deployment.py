"""applications -> links -> HAProxy -> two replicas -> links -> brokers, all on loopback."""

import ssl
from contextlib import ExitStack

from devtools import kafka
from devtools.ports import free_ports
from devtools.proxy import BROKER_PORTS, Proxy
from tests.e2e.security.pki import Authority
from tests.reliability import running
from tests.reliability.balancer import Balancer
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
SHARED_QUOTAS = """
[usage]
[defaults]
quota = { produce_bytes_per_second = "1MB", fetch_bytes_per_second = "2MB", requests_per_second = 1000 }
"""
# An admin of one tenant, and a client that has only what its ACLs give.
TEAM = "".join(
    f'[[client]]\nname = "{name}"\nvertical = "prod"\ntenant = "{running.ACME.name}"\n{keys}\n'
    f'tokens = [{{ plain = "{running.ACME.token}" }}]\n'
    for name, keys in (("lead", "admin = true"), ("guest", "rights = []"))
)


def linked_cluster(directory, links, side, broker_ids, properties, tls=None):
    """A cluster to start, and a bootstrap that leads through links. Brokers reach each other directly."""
    linked = []

    def add_listener(_, settings):
        own = free_ports(2)
        links.add(side, own + 1, own, accepts_tls=tls)
        linked.append(f"{'localhost' if tls else '127.0.0.1'}:{own + 1}")
        settings["listeners"] += f",LINKED://127.0.0.1:{own}"
        settings["advertised.listeners"] += f",LINKED://{linked[-1]}"
        settings["listener.security.protocol.map"] += ",LINKED:PLAINTEXT"

    cluster = kafka.Cluster(directory, broker_ids=broker_ids, properties=properties, configure=add_listener)
    return cluster, ",".join(linked)


class Certificates:
    """For TLS on both sides of the proxy."""

    def __init__(self, directory):
        authority = Authority(directory)
        certificate = authority.issue("proxy", "localhost")
        self.client = authority.trusting()
        self.server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.load_cert_chain(certificate.bundle)
        self.listener_toml = f"tls = {{ {certificate.toml()} }}"
        self.cluster_toml = f'tls = {{ ca = "{authority.path}" }}'


class Replica(Proxy):
    def __init__(self, directory, bootstrap, public_port, tls):
        self.base_policy = running.POLICY + SHARED_QUOTAS + TEAM + f"[limits]\nstall_seconds = {STALL_SECONDS}\n"
        listener = f'advertise_ports = "{public_port + 1}-{public_port + BROKER_PORTS}"\n'
        super().__init__(
            directory,
            bootstrap,
            self.base_policy,
            cluster=tls.cluster_toml if tls else "",
            listener=listener + (tls.listener_toml if tls else ""),
            admin="",
        )


class Deployment:
    def __init__(self, directory, has_tls):
        self.directory = directory
        self.tls = Certificates(directory) if has_tls else None

    def __enter__(self):
        with ExitStack() as stack:
            self.links = stack.enter_context(Links())
            self.cluster, linked = linked_cluster(
                self.directory, self.links, "broker", BROKERS, BROKER_SETTINGS, self.tls and self.tls.server
            )
            stack.enter_context(self.cluster)
            public, balanced = free_ports(1 + BROKER_PORTS), free_ports(1 + BROKER_PORTS)
            self.replicas = [
                stack.enter_context(Replica(self.directory / f"replica-{n}", linked, public, self.tls)) for n in (0, 1)
            ]
            ports = {replica.admin_port: replica.port for replica in self.replicas}
            self.balancer = stack.enter_context(Balancer(self.directory, balanced, ports))
            for offset in range(1 + BROKER_PORTS):
                self.links.add("client", public + offset, balanced + offset, dials_tls=self.tls and self.tls.client)
            self.bootstrap = f"127.0.0.1:{public}"
            self.balancer.wait_until_balanced()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()
