"""Two clusters, of three brokers and of one, each behind a route that a test can cut."""

import pytest

from tests.e2e.admin.steps import Route
from tests.e2e.support.admin import Deployment, unique
from tests.e2e.wire.session import Session

LISTENERS = {
    "either": 'clusters = ["near", "far"]',
    "producers": 'failover = ["near", "far"]\nfailover_seconds = 3\nfailback_seconds = 2',
}


@pytest.fixture
def routes(opened, cluster, single):
    return {"near": opened(Route(cluster.bootstrap)), "far": opened(Route(single.bootstrap))}


@pytest.fixture(scope="module")
def near(cluster):
    with Session(cluster.bootstrap) as session:
        yield session


@pytest.fixture(scope="module")
def far(single):
    with Session(single.bootstrap) as session:
        yield session


@pytest.fixture
def deploy(opened, tmp_path, routes):
    """The state is on the near cluster. Namespaces live on both, unless `policy` says otherwise."""

    def start(policy="", *, listeners=LISTENERS, **options):
        clusters = {name: route.bootstrap for name, route in routes.items()}
        policy = f'[defaults]\nclusters = ["near", "far"]\n{policy}'
        return opened(Deployment(tmp_path / unique("site-"), clusters, policy, more_listeners=listeners, **options))

    return start


@pytest.fixture
def connect(opened):
    def log_in(site, client, listener, replica=0):
        return opened(Session(site.proxies[replica].listeners[listener], client.login, client.token))

    return log_in
