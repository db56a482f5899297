"""What a home's ACLs add to the cost of a request."""

from bench.lab import Lab
from bench.results import Metric
from bench.targets import TENANTRY, Tenant
from bench.traffic import KB

ACLS = 10_000
ROUNDS = 7


def _acl(principal: str, pattern: str, name: str, permission: str, operation: str = "write") -> str:
    return (
        f'{{ principal = "User:{principal}", host = "*", resource = "topic", pattern = "{pattern}", '
        f'name = "{name}", operation = "{operation}", permission = "{permission}" }},\n'
    )


def policy_with_acls(tenant: Tenant, namespace: str = "") -> str:
    """Every ACL is for the client, under each of its names, and starts as the load's topics do. One lets it in."""
    principals = ("app", f"app-prod-{tenant.name}", "*")
    others = (
        _acl(principals[n % 3], "prefixed" if n % 2 else "literal", f"load{n:x}-", "allow" if n % 5 else "deny")
        for n in range(ACLS - 1)
    )
    acls = _acl("app", "prefixed", "load", "allow", "all") + "".join(others)
    return f'{tenant.policy(namespace)}rights = []\n[team."{tenant.name}/prod"]\nacls = [\n{acls}]\n'


def cost(lab: Lab) -> None:
    if not lab.chosen([TENANTRY]):
        return
    with (
        lab.launcher.start(TENANTRY, lab.tenant.policy()) as plain,
        lab.launcher.start(TENANTRY, policy_with_acls(lab.tenant)) as guarded,
    ):
        for in_flight in (1, 5):
            title = f"1 KB requests, {in_flight} in flight"
            none = Metric(f"{title}, no ACL", "CPU µs")
            many = Metric(f"{title}, {ACLS:,} ACLs in the home", "CPU µs", max_ratio=1.05, against=none)
            options = {"record_bytes": KB, "in_flight": in_flight, "seconds": lab.settings.long_seconds}
            for (target, metric), topic in lab.rounds_with_topic([(plain, none), (guarded, many)], most=ROUNDS):
                figures = lab.write(target, "produce", topic, **options)
                lab.record(target, {metric: figures["cpu_ns"] / 1e3 / figures["records"]})
