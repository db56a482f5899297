"""applications -> links -> HAProxy -> two replicas -> links -> brokers, all on loopback."""

from contextlib import ExitStack

from devtools import kafka
from devtools.ports import free_ports
from devtools.proxy import BROKER_PORTS, Proxy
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


def linked_cluster(directory, links, side, broker_ids, properties):
    """A cluster to start, and a bootstrap that leads through links. Brokers reach each other directly."""
    linked = []

    def add_listener(_, settings):
        own = free_ports(2)
        links.add(side, own + 1, own)
        linked.append(f"127.0.0.1:{own + 1}")
        settings["listeners"] += f",LINKED://127.0.0.1:{own}"
        settings["advertised.listeners"] += f",LINKED://{linked[-1]}"
        settings["listener.security.protocol.map"] += ",LINKED:PLAINTEXT"

    cluster = kafka.Cluster(directory, broker_ids=broker_ids, properties=properties, configure=add_listener)
    return cluster, ",".join(linked)


class Replica(Proxy):
    def __init__(self, directory, bootstrap, public_port):
        self.base_policy = running.POLICY + f"[limits]\nstall_seconds = {STALL_SECONDS}\n"
        advertised = f'advertise_ports = "{public_port + 1}-{public_port + BROKER_PORTS}"'
        super().__init__(directory, bootstrap, self.base_policy, listener=advertised, admin="")


class Deployment:
    def __init__(self, directory):
        self.directory = directory

    def __enter__(self):
        with ExitStack() as stack:
            self.links = stack.enter_context(Links())
            self.cluster, linked = linked_cluster(self.directory, self.links, "broker", BROKERS, BROKER_SETTINGS)
            stack.enter_context(self.cluster)
            public, balanced = free_ports(1 + BROKER_PORTS), free_ports(1 + BROKER_PORTS)
            self.replicas = [
                stack.enter_context(Replica(self.directory / f"replica-{n}", linked, public)) for n in (0, 1)
            ]
            ports = {replica.admin_port: replica.port for replica in self.replicas}
            self.balancer = stack.enter_context(Balancer(self.directory, balanced, ports))
            for offset in range(1 + BROKER_PORTS):
                self.links.add("client", public + offset, balanced + offset)
            self.bootstrap = f"127.0.0.1:{public}"
            self.balancer.wait_until_balanced()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()
