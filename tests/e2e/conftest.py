"""Brokers, tenants and proxies for every end-to-end test."""

import os
import secrets
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

import pytest
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from devtools import kafka
from devtools.proxy import Proxy
from tests.e2e.support.waiting import wait_for


@dataclass(frozen=True)
class RunningCluster:
    """Brokers that were started outside this run."""

    bootstrap: str
    ports: dict[int, int]
    version: str


def coordinators_answer(bootstrap, name):
    settings = {"bootstrap.servers": bootstrap, "log_level": 0}
    try:
        Producer(settings | {"transactional.id": name}).init_transactions(120)
        with closing(Consumer(settings | {"group.id": name})) as consumer:
            consumer.committed([TopicPartition(name, 0)], timeout=120)
    except KafkaException as error:
        return str(error)
    return True


def wake_coordinators(bootstrap):
    """Kafka makes its internal topics on first use, and meanwhile gives errors that admin calls do not retry."""
    # Ids whose hashes are consecutive reach each of the three partitions.
    for name in ("warm-up-0", "warm-up-1", "warm-up-2"):
        wait_for(partial(coordinators_answer, bootstrap, name), timeout=120)


@contextmanager
def brokers(request, tmp_path_factory, name, broker_ids):
    """Starts the brokers, unless TENANTRY_TEST_<NAME> gives the addresses of running ones in the order of their ids."""
    version = request.config.getoption("--kafka-version")
    running = os.environ.get(f"TENANTRY_TEST_{name.upper()}")
    if running and version == kafka.NEWEST:
        ports = [int(address.rpartition(":")[2]) for address in running.split(",")]
        yield RunningCluster(running, dict(zip(broker_ids, ports, strict=True)), version)
    else:
        with kafka.Cluster(tmp_path_factory.mktemp(name), version=version, broker_ids=broker_ids) as started:
            wake_coordinators(started.bootstrap)
            yield started


@pytest.fixture(scope="session")
def cluster(request, tmp_path_factory):
    """Three brokers that every test shares."""
    with brokers(request, tmp_path_factory, "cluster", (1001, 1002, 1003)) as started:
        yield started


@pytest.fixture(scope="session")
def single(request, tmp_path_factory):
    """One broker with no proxy before it: the private cluster that a tenant's results are compared with."""
    with brokers(request, tmp_path_factory, "single", (1,)) as started:
        yield started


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
