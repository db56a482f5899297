"""Deployments on the single broker. Tests that share one keep apart by making tenants of their own."""

import pytest

from tests.e2e.support.admin import Deployment, unique
from tests.e2e.wire.session import Session

from .steps import FILED


@pytest.fixture
def tenant():
    return unique("t")


@pytest.fixture(scope="module")
def site(tmp_path_factory, single):
    """Two replicas."""
    with Deployment(tmp_path_factory.mktemp("site"), single.bootstrap, FILED.toml, replicas=2) as deployment:
        yield deployment


@pytest.fixture
def ops(site):
    return site.admin


@pytest.fixture(scope="module")
def direct(single):
    """The broker itself, behind the proxy's back."""
    with Session(single.bootstrap) as session:
        yield session


@pytest.fixture
def deploy(opened, tmp_path, single):
    """Starts a deployment for this test alone."""

    def start(policy=FILED.toml, *, bootstrap=single.bootstrap, **options):
        return opened(Deployment(tmp_path / unique("site-"), bootstrap, policy, **options))

    return start


@pytest.fixture
def connect(opened):
    """Logs a client in to a replica."""

    def log_in(site, client, *, replica=0, cluster=None):
        return opened(Session(site.user(client, replica=replica, cluster=cluster).bootstrap, *client))

    return log_in
