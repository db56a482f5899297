"""Workloads that move records: what a byte and a request cost, and how long a request takes."""

from collections.abc import Sequence
from functools import partial

from confluent_kafka.admin import AdminClient

from bench.lab import Figures, Lab
from bench.results import Metric
from bench.targets import BASELINE, DIRECT, TENANTRY, TITLES, Target
from devtools import DevError

MB, KB = 1_000_000, 1_000
PARTITIONS = 100
FIXED_RATE = 2_000
# Splice cannot carry TLS.
TLS_TARGETS = ("haproxy", "haproxy-buffers", BASELINE, TENANTRY)
# The most that one run writes for each of its seconds.
MOST_MB_PER_SECOND = 400
# For workloads whose ratios are far from their goals.
SOME_ROUNDS = 8
# For those whose runs are long.
FEWER_ROUNDS = 3


def most_records(seconds: float, record_bytes: int) -> int:
    return max(1, int(MOST_MB_PER_SECOND * MB * seconds / record_bytes))


def _record_bulk(lab: Lab, target: Target, title: str, figures: Figures, record_bytes: int) -> None:
    moved = figures["records"] * record_bytes
    cpu = Metric(title, "CPU ms/GB", max_ratio=1.0)
    rate = Metric(title, "MB/s", higher_is_better=True)
    lab.record(target, {cpu: figures["cpu_ns"] * 1e3 / moved, rate: moved / MB / figures["seconds"]})


def _warm_up(lab: Lab, targets: Sequence[Target], load: str, partitions: int = 1, **options: float) -> None:
    with lab.topic(partitions) as topic:
        for target in targets:
            lab.write(target, load, topic, **options)


def warm_up_broker(lab: Lab) -> None:
    """Lets the JVM compile its request path before anything is measured."""
    with lab.launcher.start(DIRECT, "") as direct, lab.topic() as topic:
        lab.write(direct, "produce", topic, in_flight=5, seconds=min(8, 8 * lab.settings.long_seconds))


def produce(lab: Lab, tls: bool = False) -> None:
    title = "TLS produce, 1 MB requests" if tls else "Produce, 1 MB requests"
    options = {"record_bytes": MB, "in_flight": 5, "count": most_records(lab.settings.seconds, MB)}
    with lab.targets(TLS_TARGETS if tls else tuple(TITLES), tls) as targets:
        _warm_up(lab, targets, "produce", 1, **options)
        for target, topic in lab.rounds_with_topic(targets, most=SOME_ROUNDS if tls else None):
            _record_bulk(lab, target, title, lab.write(target, "produce", topic, **options), MB)


def fetch(lab: Lab, tls: bool = False) -> None:
    title = "TLS fetch, 1 MB replies" if tls else "Fetch, 1 MB replies"
    stored = min(200, most_records(lab.settings.seconds, MB))
    with lab.targets(TLS_TARGETS if tls else tuple(TITLES), tls) as targets, lab.topic() as topic:
        lab.fill(topic, "produce", stored, MB)
        read = partial(lab.run, load="fetch", topic=topic, record_bytes=MB, stored=stored)
        for target in targets:
            read(target)
        for order in lab.rounds(targets, SOME_ROUNDS):
            for target in order:
                _record_bulk(lab, target, title, read(target), MB)


def small_requests(lab: Lab, in_flight: int) -> None:
    title = f"1 KB requests, {in_flight} in flight"
    cpu = Metric(title, "CPU µs", max_ratio=1.0 if in_flight == 1 else 0.8)
    rate = Metric(title, "requests/s", higher_is_better=True)
    with lab.targets() as targets:
        _warm_up(lab, targets, "produce", in_flight=in_flight)
        for target, topic in lab.rounds_with_topic(targets):
            figures = lab.write(target, "produce", topic, record_bytes=KB, in_flight=in_flight)
            count = figures["records"]
            lab.record(target, {cpu: figures["cpu_ns"] / 1e3 / count, rate: count / figures["seconds"]})


def produce_cache(lab: Lab) -> None:
    """A write by a qualified name goes past the cache."""
    title = "1 KB requests, 1 in flight"
    without = Metric(f"{title}, without `ProduceCache`", "CPU µs")
    cases = [(without, 1), (Metric(f"{title}, with it", "CPU µs", max_ratio=0.9, against=without), 0)]
    with lab.targets([TENANTRY]) as targets:
        for target in targets:
            for (metric, qualified), topic in lab.rounds_with_topic(cases, most=SOME_ROUNDS):
                figures = lab.write(target, "produce", topic, qualified=qualified)
                lab.record(target, {metric: figures["cpu_ns"] / 1e3 / figures["records"]})


def deep_pipeline(lab: Lab) -> None:
    """What the gathering of replies costs a client."""
    title = "1 KB requests, 100 in flight"
    cpu, p50 = Metric(title, "CPU µs", max_ratio=0.9), Metric(f"{title}, p50", "µs", max_ratio=1.05)
    with lab.targets() as targets:
        for target, topic in lab.rounds_with_topic(targets, most=SOME_ROUNDS):
            figures = lab.write(target, "produce", topic, in_flight=100)
            lab.record(target, {cpu: figures["cpu_ns"] / 1e3 / figures["records"], p50: figures["p50_us"]})


def round_trip(lab: Lab) -> None:
    p50 = Metric(f"Round trip at {FIXED_RATE:,}/s, p50", "µs", max_ratio=1.05)
    p99 = Metric(f"Round trip at {FIXED_RATE:,}/s, p99", "µs", max_ratio=1.15)
    with lab.targets() as targets, lab.topic() as topic:
        _warm_up(lab, targets, "produce")
        for order in lab.rounds(targets):
            for target in order:
                figures = lab.write(target, "produce", topic, record_bytes=KB, rate=FIXED_RATE)
                lab.record(target, {p50: figures["p50_us"], p99: figures["p99_us"]})


def _advertises_itself(lab: Lab, target: Target) -> bool:
    """Whether a client that follows advertised addresses stays on the target."""
    login, token = target.credentials(lab.tenant)
    settings = {"bootstrap.servers": f"{target.host}:{target.port}"}
    if login:
        settings |= {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
        settings |= {"sasl.username": login, "sasl.password": token}
    brokers = AdminClient({**settings, "log_level": 0}).list_topics(timeout=30).brokers.values()
    if [broker.port for broker in brokers] == [target.port]:
        return True
    if lab.broker.is_ours or target.is_tenantry:
        raise DevError(f"{target.name} advertises another port than its own, so clients would go round it")
    lab.progress(f"{target.name}: left out, as the broker does not advertise it")
    return False


def rdkafka_produce(lab: Lab) -> None:
    options = {"record_bytes": KB, "count": most_records(lab.settings.seconds, KB)}
    with lab.targets() as started:
        targets = [target for target in started if _advertises_itself(lab, target)]
        _warm_up(lab, targets, "rdkafka-produce", PARTITIONS, **options)
        for target, topic in lab.rounds_with_topic(targets, PARTITIONS):
            figures = lab.write(target, "rdkafka-produce", topic, **options)
            _record_bulk(lab, target, "librdkafka producer, 16 KB batches", figures, KB)


def rdkafka_consume(lab: Lab) -> None:
    stored = most_records(lab.settings.long_seconds, KB) // 2
    with lab.targets() as started, lab.topic(PARTITIONS) as topic:
        targets = [target for target in started if _advertises_itself(lab, target)]
        lab.fill(topic, "rdkafka-produce", stored, KB)
        read = partial(lab.run, load="rdkafka-consume", topic=topic, stored=stored)
        for target in targets:
            read(target)
        for order in lab.rounds(targets, FEWER_ROUNDS):
            for target in order:
                _record_bulk(lab, target, "librdkafka consumer, 16 KB batches", read(target), KB)
