"""What a listener with several clusters adds to the cost of a request."""

import secrets

from bench.lab import Lab
from bench.results import Metric
from bench.targets import TENANTRY
from bench.traffic import KB

ROUNDS = 9
# Like those that a failover listener hands out. It rewrites smaller ones, as it does any after a return.
OWN_IDS = 1 << 62


def cost(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    with (
        lab.launcher.start_with_twin('cluster = "main"', lab.policy) as plain,
        lab.launcher.start_with_twin('clusters = ["main", "twin"]', lab.policy) as placing,
        lab.launcher.start_with_twin('failover = ["main", "twin"]', lab.policy) as failover,
    ):
        for in_flight in (1, 5):
            title = f"Idempotent 1 KB requests, {in_flight} in flight"
            fixed = Metric(f"{title}, one cluster", "CPU µs")
            cases = [
                (plain, fixed, OWN_IDS),
                (placing, Metric(f"{title}, `clusters`", "CPU µs", max_ratio=1.05, against=fixed), OWN_IDS),
                (failover, Metric(f"{title}, `failover`", "CPU µs", max_ratio=1.05, against=fixed), OWN_IDS),
                (failover, Metric(f"{title}, `failover`, id rewritten", "CPU µs", against=fixed), 1),
            ]
            options = {"record_bytes": KB, "in_flight": in_flight, "seconds": lab.settings.long_seconds}
            for (target, metric, least_id), topic in lab.rounds_with_topic(cases, most=ROUNDS):
                figures = lab.write(target, "produce", topic, producer_id=least_id + secrets.randbits(60), **options)
                lab.record(target, {metric: figures["cpu_ns"] / 1e3 / figures["records"]})
