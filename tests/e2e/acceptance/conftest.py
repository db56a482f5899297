import pytest

from tests.e2e.support.user import User


@pytest.fixture
def operator(cluster):
    """Sees the cluster as it is, without the proxy."""
    return User(cluster.bootstrap)


@pytest.fixture
def users(proxy, acme, beta):
    return [User(proxy.bootstrap, tenant) for tenant in (acme, beta)]
