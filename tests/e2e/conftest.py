"""Brokers, tenants and proxies for every end-to-end test."""

import os
import secrets
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

from devtools.proxy import Proxy
from tests.e2e.support.shared_brokers import BROKER_IDS, started, variable_for


@dataclass(frozen=True)
class RunningCluster:
    """Brokers that were started outside this run."""

    bootstrap: str
    ports: dict[int, int]
    version: str


@contextmanager
def brokers(request, tmp_path_factory, name):
    """Starts the brokers, unless TENANTRY_TEST_<NAME> gives the addresses of running ones in the order of their ids."""
    version = request.config.getoption("--kafka-version")
    running = os.environ.get(variable_for(name, version))
    if running:
        ports = [int(address.rpartition(":")[2]) for address in running.split(",")]
        yield RunningCluster(running, dict(zip(BROKER_IDS[name], ports, strict=True)), version)
    else:
        with started(name, tmp_path_factory.mktemp(name), version) as new:
            yield new


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def opened(tmp_path):
    """Enters a context, and leaves it when the test ends, before its directory goes."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture(scope="session")
def cluster(request, tmp_path_factory):
    """Three brokers that every test shares."""
    with brokers(request, tmp_path_factory, "cluster") as running:
        yield running


@pytest.fixture(scope="session")
def single(request, tmp_path_factory):
    """One broker with no proxy before it: the private cluster that a tenant's results are compared with."""
    with brokers(request, tmp_path_factory, "single") as running:
        yield running


@dataclass(frozen=True)
class Tenant:
    """A tenant with one client, at home in `<name>/prod`."""

    name: str
    token: str

    @classmethod
    def unique(cls, stem):
        return cls(stem + secrets.token_hex(4), secrets.token_hex(16))

    @property
    def login(self):
        return f"app-prod-{self.name}"

    @property
    def prefix(self):
        return f"{self.name}.prod."

    def toml(self, extra=""):
        return (
            f'\n[[client]]\nname = "app"\nvertical = "prod"\ntenant = "{self.name}"\n'
            f'tokens = [{{ plain = "{self.token}" }}]\n{extra}\n'
        )


@pytest.fixture
def acme():
    return Tenant.unique("acme")


@pytest.fixture
def beta():
    return Tenant.unique("beta")


@pytest.fixture
def start_proxy(request, tmp_path):
    """Starts a proxy, on `cluster` unless `bootstrap` is given. It must still be there to exit with 0 at the end."""
    proxies = []

    def start(policy="", *, bootstrap=None, **options):
        bootstrap = bootstrap or request.getfixturevalue("cluster").bootstrap
        proxy = Proxy(tmp_path / f"proxy-{len(proxies)}", bootstrap, policy, **options)
        proxy.start()
        proxies.append(proxy)
        return proxy

    yield start
    statuses = [proxy.stop() for proxy in proxies]
    for proxy in proxies:
        print(f"Log of the proxy on {proxy.bootstrap}:\n{proxy.log()[-8000:]}")
    assert not any(statuses), f"a proxy died or did not stop cleanly: exit statuses {statuses}"


@pytest.fixture
def proxy(start_proxy, acme, beta):
    return start_proxy(acme.toml() + beta.toml())
