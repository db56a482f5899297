"""Quotas over several replicas, a flood of small requests, and what all of that costs."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from confluent_kafka import Consumer

from bench import admin
from bench.lab import Lab, Topic
from bench.results import Metric
from bench.scale import THREADS
from bench.sharing import QUIET_RATE
from bench.targets import TENANTRY, Target, Tenant
from bench.traffic import KB, MB
from devtools import DevError

REPLICAS = 3
QUOTA, RECORD = 2 * MB, 20 * KB
SETTLING_SECONDS, MEASURED_SECONDS = 15, 6
REQUESTS_PER_SECOND = 200
SESSION_SECONDS = 6
ROUNDS = 5
NEVER_REACHED = (
    'quota = { produce_bytes_per_second = "1 TB", fetch_bytes_per_second = "1 TB", requests_per_second = 10_000_000, '
    "partition_changes_per_minute = 1000, producer_ids_per_minute = 1000, connections = 1000 }\n"
)


@dataclass(frozen=True)
class Fleet:
    replicas: list[Target]
    policy: str
    token: str
    usage_topic: str


@contextmanager
def fleet(lab: Lab, policy: str, replicas: int = 1, tls: bool = False) -> Iterator[Fleet]:
    """With [usage], whose keys `policy` may start with, once they hear from each other."""
    token, state = secrets.token_hex(16), f"_tenantry-{secrets.token_hex(3)}"
    policy = f"{admin.administration(token, state)}[usage]\n{policy}"
    with ExitStack() as running:
        targets = [running.enter_context(lab.launcher.start(TENANTRY, policy, tls)) for _ in range(replicas)]
        deadline = time.monotonic() + admin.PATIENCE
        for target in targets:
            while True:
                top = admin.request(target.admin_port, token, "GET", "/top")
                if top["all_replicas"] and top["replicas"] == replicas:
                    break
                if time.monotonic() > deadline:
                    raise DevError("the replicas do not hear from each other")
                time.sleep(0.1)
        usage = f"_tenantry.usage.{state}"
        lab.delete_at_end([state, f"_tenantry.demand.{state}", usage, f"{usage}.pages"])
        yield Fleet(targets, policy, token, usage)


def shared_quota(lab: Lab) -> None:
    """Three teams at once, each with a quota of its own."""
    if not lab.chosen([TENANTRY]):
        return
    # What each team offers through each replica, in quotas.
    floods = {"evenly": (2, 2, 2), "90% through one": (2.7, 0.15, 0.15)}
    teams = [Tenant.unique("team") for _ in range(len(floods) + 1)]
    policy = "".join(team.policy(f"quota = {{ produce_bytes_per_second = {QUOTA} }}") for team in teams)
    seconds = SETTLING_SECONDS + MEASURED_SECONDS
    with fleet(lab, policy, REPLICAS) as started, ExitStack() as running:
        replicas = started.replicas
        modest, *flooded = [running.enter_context(lab.topic(tenant=team)) for team in teams]
        for topic, offers in zip(flooded, floods.values(), strict=True):
            for replica, offer in zip(replicas, offers, strict=True):
                options = {"record_bytes": RECORD, "rate": offer * QUOTA / RECORD, "seconds": 2 * seconds}
                running.enter_context(lab.start(replica, "produce", topic, **options))

        def wander(time_on_each: float) -> float:
            options = {"record_bytes": RECORD, "rate": 0.9 * QUOTA / RECORD, "seconds": time_on_each}
            return sum(lab.write(replica, "produce", modest, **options)["throttled_ms"] for replica in replicas)

        def stored() -> tuple[float, list[int]]:
            return time.monotonic(), [lab.broker.stored([topic.cluster_name]) for topic in flooded]

        throttled = wander(SETTLING_SECONDS / REPLICAS)
        began, before = stored()
        throttled += wander(MEASURED_SECONDS / REPLICAS)
        ended, after = stored()
    for how, first, last in zip(floods, before, after, strict=True):
        metric = Metric(f"A flood through {REPLICAS} replicas, {how}", "× quota", least=0.9, most=1.15)
        lab.record(replicas[0], {metric: (last - first) * RECORD / (ended - began) / QUOTA})
    moving = Metric("A team at 0.9 of its quota that moves between them", "ms throttled", most=0)
    lab.record(replicas[0], {moving: throttled})


@contextmanager
def _member(target: Target, topic: Topic) -> Iterator[list[str]]:
    """A consumer in a group, and what has happened to its assignment since it got one."""
    login, token = target.credentials(topic.tenant)
    settings = {
        "bootstrap.servers": f"{target.host}:{target.port}",
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": login,
        "sasl.password": token,
        "group.id": topic.name,
        "session.timeout.ms": str(SESSION_SECONDS * 1000),
        "heartbeat.interval.ms": "1000",
    }
    events: list[str] = []
    with closing(Consumer(dict(settings))) as consumer:
        consumer.subscribe([topic.name], on_revoke=lambda *_: events.append("revoked"))
        deadline = time.monotonic() + admin.PATIENCE
        while not consumer.assignment():
            if time.monotonic() > deadline:
                raise DevError("the consumer got no partition")
            consumer.poll(0.1)
        with admin.repeating(lambda: consumer.consume(1000, 0.1), 0):
            yield events


def request_flood(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    policy = lab.tenant.policy() + lab.neighbour.policy(f"quota = {{ requests_per_second = {REQUESTS_PER_SECOND} }}")
    alone = Metric("Quiet tenant's p99 alone, with [usage]", "µs")
    beside = Metric("The same beside a flood under requests_per_second", "µs", max_ratio=2, against=alone)
    seconds = lab.settings.long_seconds
    with (
        fleet(lab, policy) as started,
        lab.topic() as quiet,
        lab.topic(tenant=lab.neighbour) as noisy,
        _member(target := started.replicas[0], noisy) as events,
    ):

        @contextmanager
        def flood() -> Iterator[None]:
            options = {"record_bytes": 10, "in_flight": 5, "ignores_throttle": 1, "seconds": admin.PATIENCE}
            with ExitStack() as running:
                for _ in range(THREADS):
                    running.enter_context(lab.start(target, "produce", noisy, **options))
                yield

        def measure(metric: Metric) -> None:
            figures = lab.write(target, "produce", quiet, record_bytes=KB, rate=QUIET_RATE, seconds=seconds)
            lab.record(target, {metric: figures["p99_since_due_us"]})

        lab.write(target, "produce", quiet)
        for _ in lab.rounds([target], ROUNDS):
            measure(alone)
            with flood():
                time.sleep(0.3)  # for the burst that the quota allows
                measure(beside)
        with flood():
            time.sleep(SESSION_SECONDS + 2)
        lab.record(target, {Metric("The flooding team's group", "rebalances", most=0): len(events)})


def cost(lab: Lab) -> None:
    """Its runs are long, so that each holds a report to the other replicas."""
    if not lab.chosen([TENANTRY]):
        return
    wider = NEVER_REACHED.replace(" }", ', stored_bytes = "1000 TB", groups = 1000 }')
    everywhere = f"{lab.tenant.policy(wider)}{NEVER_REACHED}[tenant.{lab.tenant.name}]\n{wider}"
    with lab.launcher.start(TENANTRY, lab.tenant.policy()) as plain, fleet(lab, everywhere) as started:
        (limited,) = started.replicas
        for in_flight in (1, 5):
            title = f"1 KB requests, {in_flight} in flight"
            off = Metric(f"{title}, no quota", "CPU µs")
            on = Metric(f"{title}, [usage] and quotas at every scope", "CPU µs", max_ratio=1.05, against=off)
            options = {"record_bytes": KB, "in_flight": in_flight, "seconds": lab.settings.long_seconds}
            for (target, metric), topic in lab.rounds_with_topic([(plain, off), (limited, on)], most=ROUNDS + 2):
                figures = lab.write(target, "produce", topic, **options)
                lab.record(target, {metric: figures["cpu_ns"] / 1e3 / figures["records"]})
