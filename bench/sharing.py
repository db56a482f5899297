"""Workloads in which tenants share the proxy: quotas, noisy neighbours, and a cluster full of others' topics."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench.lab import Lab, Topic
from bench.results import Metric
from bench.scale import FEWER_ROUNDS, THREADS
from bench.targets import TENANTRY, Target
from bench.traffic import KB, MB, WARM_UP_SHARE, most_records
from devtools import DevError

QUOTA = 10 * MB
QUIET_RATE = 1_000
# HAProxy with its default threads shows what the shared broker and cores cost the quiet tenant under any relay.
NOISY_TARGETS = ("haproxy", TENANTRY)
OWN_TOPICS = 100
TOPICS_PER_REQUEST = 1_000


def quotas(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    quota = f"quota = {{ produce_bytes_per_second = {QUOTA}, fetch_bytes_per_second = {QUOTA} }}"
    record_bytes, stored, seconds = 100 * KB, 100, lab.settings.seconds
    with lab.launcher.start(TENANTRY, lab.tenant.policy(quota)) as target, lab.topic() as topic:
        lab.fill(topic, "produce", stored, record_bytes)
        for load, run in (("produce", lab.write), ("fetch", lab.run)):
            options = {"record_bytes": record_bytes, "stored": stored, "count": most_records(lab, record_bytes)}
            # The first run uses up the burst that a quota allows after a quiet spell.
            run(target, load, topic, seconds=2 * seconds, **options)
            figures = run(target, load, topic, seconds=4 * seconds, **options)
            metric = Metric(
                f"{load.capitalize()} under a quota of {QUOTA // MB} MB/s", "× quota", least=0.85, most=1.15
            )
            lab.record(target, {metric: figures["records"] * record_bytes / figures["seconds"] / QUOTA})


def _quiet_p99(lab: Lab, target: Target, topic: Topic, situation: str) -> None:
    figures = lab.write(target, "produce", topic, record_bytes=KB, rate=QUIET_RATE)
    lab.record(target, {Metric(f"Quiet tenant's p99 {situation}", "µs"): figures["p99_since_due_us"]})


def _noise_seconds(lab: Lab) -> float:
    """Long enough to cover the quiet tenant's run, which starts a moment later."""
    return lab.settings.seconds + 0.2


def noisy_neighbour(lab: Lab) -> None:
    seconds = _noise_seconds(lab)
    with lab.targets(NOISY_TARGETS) as targets, lab.topic() as quiet:
        for order in lab.rounds(targets, FEWER_ROUNDS):
            for target in order:
                _quiet_p99(lab, target, quiet, "alone")
                with lab.topic(tenant=lab.neighbour) as noisy:
                    with (
                        lab.counting(target, noisy) as sent,
                        lab.start(target, "produce", noisy, record_bytes=MB, in_flight=5, seconds=seconds) as flood,
                    ):
                        _quiet_p99(lab, target, quiet, "beside a flood of 1 MB requests")
                        sent |= flood.figures()
                    with lab.start(target, "log-in", noisy, threads=THREADS, seconds=seconds) as burst:
                        _quiet_p99(lab, target, quiet, "beside a burst of logins")
                        burst.figures()


@contextmanager
def _full_cluster(lab: Lab) -> Iterator[None]:
    """100 topics for the tenant, and the rest for its neighbour."""
    owners = [lab.tenant] * OWN_TOPICS + [lab.neighbour] * (lab.settings.topics - OWN_TOPICS)
    names = [f"{owner.prefix}topic-{index}" for index, owner in enumerate(owners)]
    made: list[list[str]] = []
    try:
        for first in range(0, len(names), TOPICS_PER_REQUEST):
            lab.progress(f"creating topics: {first:,} of {len(names):,}")
            lab.broker.create(batch := names[first : first + TOPICS_PER_REQUEST])
            made.append(batch)
        yield
    finally:
        # Our own broker is about to be thrown away, which is much quicker.
        for batch in [] if lab.broker.is_ours else made:
            lab.broker.delete(batch)


def listing(lab: Lab) -> None:
    title = f"Listing {OWN_TOPICS} of {lab.settings.topics:,} topics"
    duration, cpu = Metric(title, "ms"), Metric(title, "CPU ms")
    everything = Topic(lab.tenant, "")
    with _full_cluster(lab), lab.targets() as targets:
        for target in targets:
            lab.run(target, "list", everything, seconds=lab.settings.seconds * WARM_UP_SHARE)
        for order in lab.rounds(targets, FEWER_ROUNDS):
            for target in order:
                figures = lab.run(target, "list", everything)
                listed = figures["topics"]
                if listed != OWN_TOPICS if target.name == TENANTRY else listed < lab.settings.topics:
                    raise DevError(f"{target.name} listed {listed:.0f} topics")
                cpu_ms = figures["cpu_ns"] / 1e6 / figures["listings"]
                lab.record(target, {duration: figures["p50_us"] / 1e3, cpu: cpu_ms})

        situation = f"beside listings of {lab.settings.topics - OWN_TOPICS:,} topics"
        for order in lab.rounds([target for target in targets if target.name in NOISY_TARGETS], FEWER_ROUNDS):
            for target in order:
                with lab.start(target, "list", Topic(lab.neighbour, ""), seconds=_noise_seconds(lab)) as noise:
                    _quiet_p99(lab, target, Topic(lab.tenant, "topic-0"), situation)
                    noise.figures()
