"""Workloads as they are deployed: the broker is some way off, and requests cover many partitions and topics."""

import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench import acls, fair_share
from bench.lab import Figures, Lab, Topic
from bench.results import Metric
from bench.targets import TENANTRY, Target
from bench.traffic import KB, MB, SOME_ROUNDS
from devtools import DevError, kafka

PARTITIONS = 50
# Within what librdkafka queues by default, past which its consumer stops for a second.
CLIENT_RECORDS = 50_000
CLIENT_ROUNDS = 5
MOST_CPU, LEAST_RATE = 0.9, 0.95


@dataclass(frozen=True)
class Shape:
    title: str
    load: str = "produce"
    partitions: int = 1
    topics: int = 1
    options: Mapping[str, float] = field(default_factory=dict)


SHAPES = (
    Shape("1 KB writes, 1 in flight"),
    Shape("1 KB writes, 5 in flight", options={"in_flight": 5}),
    Shape("1 KB writes to 48 topics in turn", topics=48, options={"in_flight": 5}),
    Shape("1 KB writes from 100 connections", options={"connections": 100, "seconds": 0.5}),
    Shape("Writes of 50 × 4 KB", partitions=PARTITIONS, options={"in_flight": 5, "record_bytes": 4 * KB}),
    Shape("Fetches of 50 × 4 KB", "fetch", PARTITIONS, options={"record_bytes": 4 * KB, "stored": 10}),
)


def _measure(lab: Lab, targets: Sequence[Target], shape: Shape, setting: str, goals: bool = True) -> None:
    title = f"{shape.title}, {setting}"
    cpu = Metric(title, "CPU µs", max_ratio=MOST_CPU if goals else 1.0, charted=setting == "0.5 ms")
    rate = Metric(title, "requests/s", min_ratio=LEAST_RATE if goals else None, higher_is_better=True)
    with lab.topic(shape.partitions, siblings=shape.topics) as topic:
        if shape.load == "fetch":
            lab.fill(topic, "produce", int(shape.options["stored"]), int(shape.options["record_bytes"]))
        run = lab.run if shape.load == "fetch" else lab.write
        for target in targets:
            run(target, shape.load, topic, **shape.options)
        for order in lab.rounds(targets, SOME_ROUNDS):
            for target in order:
                figures = run(target, shape.load, topic, **shape.options)
                count = figures["records"] / shape.partitions
                lab.record(target, {cpu: figures["cpu_ns"] / 1e3 / count, rate: count / figures["seconds"]})


def _can_delay(lab: Lab) -> bool:
    if not lab.broker.is_ours:
        lab.progress("left out, as the broker does not advertise the delaying relay")
    return lab.broker.is_ours


def requests(lab: Lab, delay_ms: float) -> None:
    if not _can_delay(lab):
        return
    with lab.launcher.delayed(delay_ms), lab.targets() as targets:
        for shape in SHAPES:
            _measure(lab, targets, shape, f"{delay_ms:g} ms")


def everything_on(lab: Lab) -> None:
    if not _can_delay(lab) or not lab.chosen([TENANTRY]):
        return
    quota = fair_share.NEVER_REACHED
    policy = (
        f'{acls.policy_with_acls(lab.tenant, quota)}[tenant.{lab.tenant.name}]\n{quota}[audit]\nfile = "audit.log"\n'
    )
    with (
        lab.launcher.delayed(0.5, tls=True),
        lab.targets(("haproxy", "haproxy-buffers"), tls=True) as relays,
        fair_share.fleet(lab, policy, tls=True) as ours,
    ):
        for shape in SHAPES:
            _measure(lab, [*relays, *ours.replicas], shape, "everything on", goals=False)


ClientRun = Callable[[Target, str, Topic], Figures]


@contextmanager
def _java() -> Iterator[ClientRun]:
    source = Path(__file__).with_name("JavaLoad.java")
    command = ["java", "-Xmx512m", "-XX:+UseSerialGC", kafka.LOG_WARNINGS, "-cp", kafka.classpath(), str(source)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:

        def run(target: Target, deed: str, topic: Topic) -> Figures:
            assert jvm.stdin
            assert jvm.stdout
            address, name = f"{target.host}:{target.port}", target.spell(topic.tenant, topic.name)
            words = (deed, address, *target.credentials(topic.tenant), name, topic.partitions, CLIENT_RECORDS)
            before = target.cpu_ns()
            print(*words, file=jvm.stdin, flush=True)
            if not (seconds := jvm.stdout.readline()):
                raise DevError(f"the Java client failed on {target.name}")
            return {"seconds": float(seconds), "records": CLIENT_RECORDS, "cpu_ns": target.cpu_ns() - before}

        try:
            yield run
        finally:
            jvm.kill()


def _librdkafka(lab: Lab, target: Target, deed: str, topic: Topic) -> Figures:
    options = {"count": CLIENT_RECORDS, "stored": CLIENT_RECORDS, "seconds": 60, "defaults": 1}
    return lab.run(target, f"rdkafka-{deed}", topic, **options)


def _measure_client(lab: Lab, targets: Sequence[Target], run: ClientRun, client: str, setting: str) -> None:
    def record(target: Target, role: str, figures: Figures) -> None:
        title, moved = f"{client} {role}, {setting}", figures["records"] * KB
        cpu = Metric(title, "CPU ms/GB", max_ratio=MOST_CPU, charted=setting == "0.5 ms")
        rate = Metric(title, "MB/s", min_ratio=LEAST_RATE, higher_is_better=True)
        lab.record(target, {cpu: figures["cpu_ns"] * 1e3 / moved, rate: moved / MB / figures["seconds"]})

    with lab.topic(PARTITIONS) as read, lab.topic(PARTITIONS) as written:
        run(targets[0], "produce", read)
        for target in targets:
            run(target, "produce", written)
            run(target, "consume", read)
        for order in lab.rounds(targets, CLIENT_ROUNDS):
            for target in order:
                with lab.counting(target, written) as figures:
                    figures |= run(target, "produce", written)
                record(target, "producer", figures)
                record(target, "consumer", run(target, "consume", read))


def clients(lab: Lab, delays_ms: Sequence[float] = (0.5, 5)) -> None:
    if not _can_delay(lab):
        return
    with _java() as java:
        for delay_ms in delays_ms:
            with lab.launcher.delayed(delay_ms), lab.targets() as targets:
                for client, run in (("Java", java), ("librdkafka", partial(_librdkafka, lab))):
                    if targets:
                        _measure_client(lab, targets, run, client, f"{delay_ms:g} ms")
