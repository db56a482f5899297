"""producers -> HAProxy -> two replicas -> links -> two clusters, of which the near one dies again and again."""

import os
import signal
import statistics
import time
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice

from devtools import DevError
from devtools.ports import free_ports
from devtools.proxy import BROKER_PORTS, Proxy
from tests.e2e.clusters.streams import (
    PARTITIONS,
    PRODUCERS,
    TOPIC,
    Stream,
    find_violations,
    plant_producer_ids,
    read_cluster,
)
from tests.e2e.support.admin import Operator
from tests.e2e.support.waiting import at_once
from tests.reliability import running
from tests.reliability.applications import wait_until
from tests.reliability.balancer import Balancer
from tests.reliability.deployment import linked_cluster
from tests.reliability.links import Links

TENANTS = (running.ACME, running.ACME2)
# Both clusters have the same broker ids, and hand out producer ids from the same blocks.
BROKERS = (1, 2)
FIRST_PRODUCER_IDS = [block + index for block in (0, 1000, 2000) for index in range(6)]
SETTINGS = {"auto.create.topics.enable": "false", "broker.session.timeout.ms": 5000, "offsets.topic.num.partitions": 1}
POLICY = running.POLICY.replace("[state]\n", '[state]\ncluster = "near"\ncache = "state"\n')
PROMISED_SECONDS = 15


class Site:
    def __init__(self, directory, stack, times):
        self.links = stack.enter_context(Links())
        self.clusters, linked = {}, {}
        for name in ("near", "far"):
            self.clusters[name], linked[name] = linked_cluster(directory / name, self.links, name, BROKERS, SETTINGS)
        at_once(stack.enter_context, list(self.clusters.values()))
        public = free_ports(1 + BROKER_PORTS)
        listener = f'failover = ["near", "far"]\nadvertise_ports = "{public + 1}-{public + BROKER_PORTS}"\n{times}'
        policy = f'[defaults]\nclusters = ["near", "far"]\n{POLICY}'
        self.replicas = [
            stack.enter_context(
                Proxy(directory / f"replica-{n}", linked, policy, admin="", more_listeners={"f": listener})
            )
            for n in (0, 1)
        ]
        self.operators = [Operator(replica.admin_port, running.OPERATOR_TOKEN) for replica in self.replicas]
        ports = {replica.admin_port: int(replica.listeners["f"].split(":")[1]) for replica in self.replicas}
        self.balancer = stack.enter_context(Balancer(directory, public, ports))
        self.balancer.wait_until_balanced()
        self.bootstrap = f"127.0.0.1:{public}"

    def active(self):
        return {operator.items("/failover")[0]["active"] for operator in self.operators}

    @contextmanager
    def kill(self, brokers=BROKERS):
        for broker in brokers:
            self.clusters["near"].kill_broker(broker)
        yield
        self.clusters["near"].start_broker(*brokers)

    @contextmanager
    def pause(self):
        pids = list(self.clusters["near"].pids.values())
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
        for pid in pids:
            os.kill(pid, signal.SIGCONT)

    @contextmanager
    def cut(self):
        self.links.silent_sides.add("near")
        yield
        self.links.silent_sides.clear()


def wait_until_on(site, streams, cluster):
    wait_until(lambda: site.active() == {cluster}, f"both replicas to choose {cluster}")
    moved = time.monotonic() + 0.5
    wait_until(lambda: all(stream.has_written_since(moved) for stream in streams), f"writes to {cluster}")


def ride_out_small_faults(site, streams):
    for _ in range(4):
        with site.cut():
            time.sleep(4)
        time.sleep(1.5)
    with site.kill(BROKERS[1:]):
        time.sleep(10)
    wait_until_on(site, streams, "near")
    if any(operator.items("/failover")[0]["switches"] for operator in site.operators):
        raise DevError("a flapping link or one broker's restart led to a switch")
    print("A flapping link and one broker's restart led to no switch.")


def switch_back_and_forth(site, streams, switches):
    """Gives each producer's pauses, by the cluster that it went to."""
    pauses = {"far": [], "near": []}
    for number, fault in enumerate(islice(cycle((site.cut, site.pause, site.kill)), switches // 2), 1):
        began = time.monotonic()
        with fault():
            wait_until_on(site, streams, "far")
            pauses["far"] += [stream.longest_pause(began) for stream in streams]
            if number % 4 == 0:
                site.replicas[number // 4 % 2].restart()  # from its cache
                site.balancer.wait_until_balanced()
                wait_until_on(site, streams, "far")
            began = time.monotonic()
        wait_until_on(site, streams, "near")
        pauses["near"] += [stream.longest_pause(began) for stream in streams]
        shown = {to: " ".join(f"{pause:.1f}" for pause in found[-len(streams) :]) for to, found in pauses.items()}
        print(f"{time.strftime('%H:%M:%S')} {fault.__name__} {number}: paused {shown['far']} s, then {shown['near']} s")
    return pauses


def check(site, streams):
    violations = []
    for tenant in TENANTS:
        acknowledged = [
            value for one in streams if one.name.startswith(f"{tenant.name}:") for value in one.acknowledged
        ]
        held = {name: read_cluster(cluster.bootstrap, tenant) for name, cluster in site.clusters.items()}
        violations += find_violations(tenant.name, acknowledged, held)
        counts = (
            f"{len(held['near'])} are near, {len(held['far'])} far, and {len(set(held['near']) & set(held['far']))}"
        )
        print(f"{tenant.name}: of {len(acknowledged)} acknowledged records, {counts} of those on both")
    if violations:
        raise DevError("\n".join(violations[:50]))


def fail_over(switches, is_short, directory):
    # The long run keeps the default time to switch, since it measures that.
    times = "failback_seconds = 3\n" + ("failover_seconds = 3" if is_short else "")
    for client in PRODUCERS:
        client.command()  # builds it
    with ExitStack() as stack:
        site = Site(directory, stack, times)
        for tenant in TENANTS:
            topic = {"namespace": f"{tenant.name}/prod", "name": TOPIC, "partitions": PARTITIONS}
            site.operators[0].post("/topics", topic)
            for cluster in site.clusters.values():
                plant_producer_ids(cluster.bootstrap, tenant, FIRST_PRODUCER_IDS)
        kinds = [(client, TENANTS[0]) for client in PRODUCERS] + [(PRODUCERS[1], TENANTS[1])]
        streams = [stack.enter_context(Stream(client, site.bootstrap, tenant, directory)) for client, tenant in kinds]
        print("Producers: " + ", ".join(stream.name for stream in streams))
        wait_until_on(site, streams, "near")
        if not is_short:
            ride_out_small_faults(site, streams)
        pauses = switch_back_and_forth(site, streams, switches)
        for stream in streams:
            stream.finish()
        check(site, streams)
        for cluster, found in pauses.items():
            median = statistics.median(found)
            print(f"Going to {cluster}, writes paused for a median of {median:.1f} s, at most {max(found):.1f} s.")
        if not is_short and max(pauses["far"]) > PROMISED_SECONDS:
            raise DevError(f"a producer took longer than {PROMISED_SECONDS} s to go on")
        if any(statuses := [replica.stop() for replica in site.replicas]):
            raise DevError(f"the replicas exited with statuses {statuses}")
