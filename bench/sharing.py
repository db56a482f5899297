"""Workloads in which tenants share the proxy: quotas, noisy neighbours, and a cluster full of others' topics."""

from contextlib import ExitStack

from bench.lab import Lab, Topic
from bench.results import Metric
from bench.scale import THREADS
from bench.targets import BASELINE, TENANTRY, Target
from bench.traffic import FEWER_ROUNDS, KB, MB, most_records
from devtools import DevError

QUOTA = 10 * MB
QUIET_RATE = 1_000
# HAProxy with its default threads shows what the shared broker and cores cost the quiet tenant under any relay.
NOISY_TARGETS = ("haproxy", BASELINE, TENANTRY)
OWN_SHARE = 100
TOPICS_PER_REQUEST = 1_000


def quotas(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    quota = f"quota = {{ produce_bytes_per_second = {QUOTA}, fetch_bytes_per_second = {QUOTA} }}"
    record_bytes, stored, seconds = 100 * KB, 100, lab.settings.long_seconds
    with lab.launcher.start(TENANTRY, lab.tenant.policy(quota)) as target, lab.topic() as topic:
        lab.fill(topic, "produce", stored, record_bytes)
        for load, run in (("produce", lab.write), ("fetch", lab.run)):
            options = {"record_bytes": record_bytes, "stored": stored, "count": most_records(seconds, record_bytes)}
            # The first run uses up the burst that a quota allows after a quiet spell.
            run(target, load, topic, seconds=2 * seconds, **options)
            figures = run(target, load, topic, seconds=4 * seconds, **options)
            metric = Metric(
                f"{load.capitalize()} under a quota of {QUOTA // MB} MB/s", "× quota", least=0.85, most=1.15
            )
            lab.record(target, {metric: figures["records"] * record_bytes / figures["seconds"] / QUOTA})
        with ExitStack() as running:
            options = {"record_bytes": record_bytes, "count": most_records(seconds, record_bytes)}
            writers = [
                running.enter_context(lab.start(target, "produce", topic, seconds=4 * seconds, **options))
                for _ in range(THREADS)
            ]
            sent = [writer.figures() for writer in writers]
        rate = sum(one["records"] for one in sent) * record_bytes / max(one["seconds"] for one in sent)
        shared = Metric(f"{THREADS} producers under that quota, together", "× quota", least=0.85, most=1.15)
        lab.record(target, {shared: rate / QUOTA})


def quiet_p99(lab: Lab, target: Target, topic: Topic, situation: str) -> None:
    figures = lab.write(target, "produce", topic, record_bytes=KB, rate=QUIET_RATE, seconds=lab.settings.long_seconds)
    lab.record(target, {Metric(f"Quiet tenant's p99 {situation}", "µs"): figures["p99_since_due_us"]})


def _noise_seconds(lab: Lab) -> float:
    """Long enough to cover the quiet tenant's run, which starts a moment later."""
    return lab.settings.long_seconds + 0.2


def noisy_neighbour(lab: Lab) -> None:
    seconds = _noise_seconds(lab)
    with lab.targets(NOISY_TARGETS) as targets, lab.topic() as quiet:
        for target in targets:
            lab.write(target, "produce", quiet)
        # Before any flood, which leaves the broker busy for a while.
        for order in lab.rounds(targets, FEWER_ROUNDS):
            for target in order:
                quiet_p99(lab, target, quiet, "alone")
        for order in lab.rounds(targets, FEWER_ROUNDS):
            for target in order:
                with lab.topic(tenant=lab.neighbour) as noisy:
                    with (
                        lab.counting(target, noisy) as sent,
                        lab.start(target, "produce", noisy, record_bytes=MB, in_flight=5, seconds=seconds) as flood,
                    ):
                        quiet_p99(lab, target, quiet, "beside a flood of 1 MB requests")
                        sent |= flood.figures()
                    with lab.start(target, "log-in", noisy, threads=THREADS, seconds=seconds) as burst:
                        quiet_p99(lab, target, quiet, "beside a burst of logins")
                        burst.figures()


def fill_cluster(lab: Lab, count: int) -> None:
    """Tops the cluster up to `count` topics: every hundredth for the tenant, and the rest for its neighbour."""
    while (first := lab.standing_topics) < count:
        lab.progress(f"creating topics: {first:,} of {count:,}")
        indexes = range(first, min(count, first + TOPICS_PER_REQUEST))
        names = [f"{(lab.neighbour if index % OWN_SHARE else lab.tenant).prefix}topic-{index}" for index in indexes]
        lab.broker.create(names)
        lab.delete_at_end(names)
        lab.standing_topics = indexes.stop


def listing(lab: Lab) -> None:
    own = len(range(0, lab.settings.topics, OWN_SHARE))
    title = f"Listing {own} of {lab.settings.topics:,} topics"
    duration, cpu = Metric(title, "ms", max_ratio=1.0), Metric(title, "CPU ms", max_ratio=2.0)
    everything = Topic(lab.tenant, "")
    fill_cluster(lab, lab.settings.topics)
    with lab.targets() as targets:
        for target in targets:
            lab.run(target, "list", everything)
        for order in lab.rounds(targets, FEWER_ROUNDS):
            for target in order:
                figures = lab.run(target, "list", everything, seconds=2 * lab.settings.seconds)
                listed = figures["topics"]
                if listed != own if target.is_tenantry else listed < lab.settings.topics:
                    raise DevError(f"{target.name} listed {listed:.0f} topics")
                cpu_ms = figures["cpu_ns"] / 1e6 / figures["listings"]
                lab.record(target, {duration: figures["p50_us"] / 1e3, cpu: cpu_ms})

        situation = f"beside listings of {lab.settings.topics - own:,} topics"
        for order in lab.rounds([target for target in targets if target.name in NOISY_TARGETS], FEWER_ROUNDS):
            for target in order:
                with lab.start(target, "list", Topic(lab.neighbour, ""), seconds=_noise_seconds(lab)) as noise:
                    quiet_p99(lab, target, Topic(lab.tenant, "topic-0"), situation)
                    noise.figures()
