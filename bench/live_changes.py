"""Whether a live change costs as little among 10,000 clients as among 1,000."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from bench import admin
from bench.lab import Lab, Topic
from bench.results import Metric
from bench.scale import THREADS
from bench.targets import TENANTRY, Target, Tenant
from bench.traffic import FEWER_ROUNDS
from devtools import DevError

FEW, MANY = 1_000, 10_000
CONNECTIONS = 1_000
CHANGES = 20  # of each kind in a round
MAX_RATIO = 2

Call = Callable[..., dict[str, Any]]


def _records(tenant: Tenant) -> dict[str, str]:
    """The state records of a live client with a grant."""
    login = f"app-prod-{tenant.name}"
    objects = {
        f"client/{login}": {"name": "app", "vertical": "prod", "tenant": tenant.name},
        f"grant/{tenant.name}/{login}/{tenant.name}/*": {"actions": ["consume"]},
    }
    return {key: json.dumps({"version": 1, "value": value}) for key, value in objects.items()}


@contextmanager
def _start(lab: Lab, tenants: list[Tenant], are_live: bool) -> Iterator[tuple[Target, Call]]:
    """Tenantry with a client and a namespace for each tenant, and an operator's way to call it."""
    token, state = secrets.token_hex(16), f"_tenantry-{secrets.token_hex(3)}"
    policy = admin.administration(token, state) + lab.policy
    if are_live:
        # The first start makes the state topic. Through the API, filling it would take minutes.
        with lab.launcher.start(TENANTRY, policy):
            pass
        lab.broker.write(state, {key: value for tenant in tenants for key, value in _records(tenant).items()})
    else:
        policy += "".join(tenant.policy() for tenant in tenants)
    with lab.launcher.start(TENANTRY, policy) as target:
        lab.delete_at_end([state])
        call = partial(admin.request, target.admin_port, token)
        call("POST", "/rescan", {})
        if call("GET", "/clients?limit=1")["total"] < len(tenants):
            raise DevError(f"the proxy has fewer than the {len(tenants)} clients that it was given")
        yield target, call


def _round(target: Target, call: Call, tenants: list[Tenant]) -> dict[str, float]:
    """The CPU milliseconds of one change of each kind."""
    costs = {}

    def measure(kind: str, method: str, requests: list[tuple[str, object]]) -> list[dict[str, Any]]:
        before = target.cpu_ns()
        replies = [call(method, path, body) for path, body in requests]
        costs[kind] = (target.cpu_ns() - before) / 1e6 / len(requests)
        return replies

    paths = [f"/clients/app-prod-{tenant.name}/tokens" for tenant in tenants]
    issued = measure("Issuing a token", "POST", [(path, {}) for path in paths])
    revoked = [f"{path}/{token['id']}" for path, token in zip(paths, issued, strict=True)]
    measure("Revoking a token", "DELETE", [(path, None) for path in revoked])
    clients = [{"name": "new", "vertical": "prod", "tenant": tenant.name} for tenant in tenants]
    added = measure("Adding a client", "POST", [("/clients", client) for client in clients])
    grants = [{"login": client["login"], "target": client["home"], "actions": ["consume"]} for client in added]
    measure("Adding a grant", "POST", [("/grants", grant) for grant in grants])
    return costs


def _measure(lab: Lab, topic: Topic, count: int, are_live: bool, smaller: dict[str, Metric]) -> dict[str, Metric]:
    tenants = [Tenant.unique(f"t{index}x") for index in range(count)]
    connections = min(CONNECTIONS, lab.settings.connections)
    among = f"among {count:,} {'live clients' if are_live else 'clients from files'}, {connections:,} connections"
    metrics = {}
    with (
        _start(lab, tenants, are_live) as (target, call),
        lab.start(target, "hold", topic, count=connections, threads=THREADS) as holder,
    ):
        holder.await_line()
        batches = (tenants[first : first + CHANGES] for first in range(0, count, CHANGES))
        _round(target, call, next(batches))  # opens the state writer
        for _ in lab.rounds([target], FEWER_ROUNDS):
            for kind, cost in _round(target, call, next(batches)).items():
                against = smaller.get(kind)
                goal = MAX_RATIO if against else None
                metrics[kind] = Metric(f"{kind} {among}", "CPU ms", max_ratio=goal, against=against)
                lab.record(target, {metrics[kind]: cost})
        holder.figures()
    return metrics


def tenfold(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    with lab.topic() as topic:
        for are_live in (False, True):
            _measure(lab, topic, MANY, are_live, _measure(lab, topic, FEW, are_live, {}))
