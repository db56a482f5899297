"""Workloads with many of something: connections, logins and namespaces."""

import time
from contextlib import ExitStack

from bench.lab import Lab
from bench.results import Metric
from bench.targets import BASELINE, HAPROXY, TENANTRY, Tenant
from bench.traffic import FEWER_ROUNDS, KB, SOME_ROUNDS, TLS_TARGETS

THREADS = 4
NAMESPACES = 10_000
MOST_TLS_CONNECTIONS = 2_000


def idle_connections(lab: Lab, tls: bool = False) -> None:
    total = min(lab.settings.connections, MOST_TLS_CONNECTIONS) if tls else lab.settings.connections
    first = min(1_000, total // 2)
    kind = "idle TLS connections" if tls else "idle connections"
    resident = Metric(f"RSS with {first:,} {kind}", "MiB", most=None if tls else 20)
    each = Metric(f"RSS for each of {total:,} {kind}", "KiB", most=24 if tls else 4)
    with lab.topic() as topic:
        for name in lab.chosen(TLS_TARGETS if tls else (*HAPROXY, BASELINE, TENANTRY)):
            with lab.launcher.start(name, lab.policy, tls) as target, ExitStack() as running:
                # The first few bring in code and pools that do not grow with the number of connections.
                steps, holders, rss = (THREADS, first - THREADS, total - first), [], []
                for count in steps:
                    holders.append(
                        running.enter_context(lab.start(target, "hold", topic, count=count, threads=THREADS))
                    )
                    holders[-1].await_line()
                    rss.append(target.rss_kib())
                for holder in holders:
                    holder.figures()
                lab.record(target, {resident: rss[1] / 1024, each: (rss[2] - rss[0]) / (total - THREADS)})


def logins(lab: Lab) -> None:
    title = "Connect, log in and one request"
    rate, cpu = Metric(title, "logins/s", higher_is_better=True), Metric(title, "CPU µs", max_ratio=1.0)
    with lab.targets() as targets, lab.topic() as topic:
        for target in targets:
            lab.run(target, "log-in", topic, threads=THREADS)
        for order in lab.rounds(targets, SOME_ROUNDS):
            for target in order:
                figures = lab.run(target, "log-in", topic, threads=THREADS)
                count = figures["logins"]
                lab.record(target, {rate: count / figures["seconds"], cpu: figures["cpu_ns"] / 1e3 / count})


def workers(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    title = "1 KB requests from 100 connections"
    one = Metric(f"{title}, one worker", "requests/s", higher_is_better=True)
    two = Metric(f"{title}, two workers", "requests/s", higher_is_better=True, against=one)
    with (
        lab.launcher.start(TENANTRY, f"{lab.policy}[server]\nthreads = 1\n") as single,
        lab.launcher.start(TENANTRY, f"{lab.policy}[server]\nthreads = 2\n") as double,
    ):
        for (target, metric), topic in lab.rounds_with_topic([(single, one), (double, two)], most=SOME_ROUNDS):
            figures = lab.write(target, "produce", topic, connections=100)
            lab.record(target, {metric: figures["records"] / figures["seconds"]})


def many_namespaces(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    few = Metric("1 KB requests with 2 namespaces", "CPU µs")
    many = Metric(f"1 KB requests with {NAMESPACES:,}, against 2", "CPU µs", max_ratio=1.05, against=few)
    start = Metric(f"Start with {NAMESPACES:,} namespaces and clients", "ms", most=1000)
    lab.results.samples.setdefault(few, {})  # its row comes first, whichever runs first
    large = lab.policy + "".join(Tenant.unique(f"t{index}x").policy() for index in range(NAMESPACES - 2))
    with (
        lab.topic() as topic,
        lab.launcher.start(TENANTRY, lab.policy) as with_few,
        lab.launcher.start(TENANTRY, large) as with_many,
    ):
        for target in (with_few, with_many):
            lab.write(target, "produce", topic)
        for order in lab.rounds([(few, with_few), (many, with_many)]):
            for metric, target in order:
                figures = lab.write(target, "produce", topic, record_bytes=KB)
                lab.record(target, {metric: figures["cpu_ns"] / 1e3 / figures["records"]})
    for _ in lab.rounds([large], FEWER_ROUNDS):
        began = time.monotonic()
        with lab.launcher.start(TENANTRY, large) as target:
            lab.record(target, {start: (time.monotonic() - began) * 1e3})
