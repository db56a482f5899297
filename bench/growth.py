"""Whether time and memory grow no faster than the work, and what a rescan of a full cluster costs."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from bench import admin
from bench.lab import Lab, Topic
from bench.results import Metric
from bench.scale import THREADS
from bench.sharing import fill_cluster, quiet_p99
from bench.targets import TENANTRY, Target, Tenant
from bench.traffic import FEWER_ROUNDS

FACTOR = 10


def _milliseconds(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return (time.monotonic() - began) * 1e3


@contextmanager
def administered(lab: Lab, token: str, clients: str) -> Iterator[Target]:
    """Tenantry with a new state topic, and an operator who has `token`."""
    state = f"_tenantry-{secrets.token_hex(3)}"
    with lab.launcher.start(TENANTRY, admin.administration(token, state) + lab.policy + clients) as target:
        lab.delete_at_end([state])
        yield target


def _beside_rescans(lab: Lab, target: Target, rescan: Callable[[], None]) -> None:
    """HAProxy's client shares only the broker and the cores with the rescans, which shows what those cost."""
    with lab.targets(["haproxy"]) as others:
        for order in lab.rounds([*others, target], FEWER_ROUNDS):
            for through in order:
                with admin.repeating(rescan, 0):
                    quiet_p99(lab, through, Topic(lab.tenant, "topic-0"), "beside rescans without pause")


def _measure(lab: Lab, divisor: int, smaller: dict[str, Metric]) -> dict[str, Metric]:
    # The broker keeps a file open for each partition, so it has room for fewer connections than an empty one.
    topics, connections = lab.settings.topics // divisor, lab.settings.connections // 2 // divisor
    fill_cluster(lab, topics)
    token = secrets.token_hex(16)
    clients = "".join(Tenant.unique(f"t{index}x").policy() for index in range(topics - 2))
    metrics: dict[str, Metric] = {}

    def record(key: str, title: str, unit: str, value: float) -> None:
        against = smaller.get(key)
        metrics[key] = Metric(title, unit, max_ratio=FACTOR if against else None, against=against)
        lab.record(target, {metrics[key]: value})

    began = time.monotonic()
    with ExitStack() as running:
        target = running.enter_context(administered(lab, token, clients))
        rescan = partial(admin.rescan, target.admin_port, token, topics)
        rescan()
        record(
            "start",
            f"Start with {topics:,} clients, and record {topics:,} topics",
            "ms",
            (time.monotonic() - began) * 1e3,
        )
        for _ in range(FEWER_ROUNDS):
            record("rescan", f"Rescan of {topics:,} topics", "ms", _milliseconds(rescan))
        figures = lab.run(target, "list", Topic(lab.neighbour, ""), seconds=lab.settings.long_seconds)
        record(
            "list",
            f"Listing {figures['topics']:,.0f} own topics",
            "CPU ms",
            figures["cpu_ns"] / 1e6 / figures["listings"],
        )
        before = target.cpu_ns()
        with lab.start(target, "hold", Topic(lab.tenant, "topic-0"), count=connections, threads=THREADS) as holder:
            holder.await_line()
            record("open", f"Opening {connections:,} connections", "CPU ms", (target.cpu_ns() - before) / 1e6)
            title = f"RSS with those and {topics:,} clients and topics"
            record("memory", title, "MiB", target.rss_kib() / 1024)
            holder.figures()
        if smaller:
            _beside_rescans(lab, target, rescan)
    return metrics


def tenfold(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    # The first transaction makes Kafka's own topic for them, which would flatter the ratio.
    token = secrets.token_hex(16)
    with lab.topic(), administered(lab, token, "") as target:
        admin.rescan(target.admin_port, token, 1)
    _measure(lab, 1, _measure(lab, FACTOR, {}))
