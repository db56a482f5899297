import reprlib

import pytest

from tests.e2e.wire.client import TRAIL
from tests.e2e.wire.relay import Relay
from tests.e2e.wire.session import Session

BRIEF = reprlib.Repr()
BRIEF.maxlevel, BRIEF.maxdict, BRIEF.maxlist, BRIEF.maxstring, BRIEF.maxother = 8, 20, 8, 300, 100


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Tests loop over versions, so a failure shows the last exchanges."""
    report = yield
    if report.failed:
        lines = (f"{way} {api} v{v}: {BRIEF.repr(body)}" for way, api, v, body in list(TRAIL))
        report.sections.append(("Last exchanges", "\n".join(lines)))
    return report


@pytest.fixture
def direct(cluster, closing):
    """The cluster itself, as its operator sees it."""
    return closing(Session(cluster.bootstrap))


@pytest.fixture
def log_in(closing):
    return lambda proxy, tenant: closing(Session(proxy.bootstrap, tenant.login, tenant.token))


@pytest.fixture
def ours(log_in, proxy, acme):
    return log_in(proxy, acme)


@pytest.fixture
def theirs(log_in, proxy, beta):
    return log_in(proxy, beta)


@pytest.fixture
def granted(start_proxy, log_in, acme, beta):
    """Starts a proxy on which acme holds `grants` (topic or "" to actions) in beta's namespace."""

    def start(grants, *, listed=False, extra=""):
        targets = (f"{beta.name}/prod/{topic}".rstrip("/") for topic in grants)
        table = ", ".join(f'"{t}" = {a}' for t, a in zip(targets, grants.values(), strict=True))
        listing = f'[listing]\nnamespaces = ["{beta.name}/prod"]\n' if listed else ""
        policy = listing + acme.toml(f"{extra}\ngrants = {{ {table} }}") + beta.toml()
        proxy = start_proxy(policy)
        return log_in(proxy, acme), log_in(proxy, beta)

    return start


@pytest.fixture
def start_relay(cluster, closing):
    return lambda **options: closing(Relay(cluster.bootstrap, **options))


@pytest.fixture
def relay(start_relay):
    return start_relay()


@pytest.fixture
def watched(relay, start_proxy, log_in, acme, beta):
    """acme's session on a proxy whose every request to Kafka is recorded by `relay`."""
    return log_in(start_proxy(acme.toml() + beta.toml(), bootstrap=relay.bootstrap), acme)
