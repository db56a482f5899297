import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.e2e.support.preload import build_library

from .broker import SecureBroker
from .deployment import Site
from .pki import Authority
from .stock_clients import Java, Kcat, Librdkafka


@pytest.fixture(scope="package")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def stranger(tmp_path):
    """An authority that nobody trusts."""
    return Authority(tmp_path)


@pytest.fixture(scope="package")
def broker(request, tmp_path_factory, authority):
    version = request.config.getoption("--kafka-version")
    with SecureBroker(authority).running(tmp_path_factory.mktemp("secure"), version) as running:
        yield running


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def start_site(request, start_proxy, stack, authority):
    """`tls` is further keys of the listener's table, a whole table, or False. `upstream` stands in for the broker."""

    def start(policy, *, tls="", listener="", upstream=None):
        if tls is not False:
            own = f"{authority.issue('proxy', 'localhost', '*.kafka.test').toml()}{tls and ', '}{tls}"
            listener += f"\ntls = {{ {tls if 'certificate =' in tls else own} }}"
        upstream = upstream or request.getfixturevalue("broker").access()
        proxy = start_proxy(policy, listener=f'advertise = "localhost"\n{listener}', **upstream)
        return stack.enter_context(closing(Site(proxy, None if tls is False else authority)))

    return start


@pytest.fixture
def orders(broker, acme):
    """A topic of acme's."""
    broker.operator.create(acme.prefix + "orders")
    return "orders"


@pytest.fixture(scope="package")
def client_env(tmp_path_factory):
    """An environment in which names under .test resolve to 127.0.0.1."""
    library = build_library(Path(__file__).with_name("loopback_names.cpp"), tmp_path_factory)
    return os.environ | {"LD_PRELOAD": str(library)}


@pytest.fixture(scope="package")
def java(tmp_path_factory, client_env):
    with closing(Java(tmp_path_factory.mktemp("java"), client_env)) as running:
        yield running


@pytest.fixture
def librdkafka():
    return Librdkafka()


@pytest.fixture
def kcat(client_env):
    return Kcat(client_env)


@pytest.fixture(params=["java", "librdkafka"])
def client(request):
    return request.getfixturevalue(request.param)
