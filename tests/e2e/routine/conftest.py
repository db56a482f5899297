"""Two replicas on the single broker, for the jobs that operators do again and again."""

import pytest

from tests.e2e.admin.conftest import connect, deploy, direct, ops, tenant  # noqa: F401
from tests.e2e.support.admin import Deployment, unique


@pytest.fixture(scope="package")
def own():
    """A tenant that has operators of its own."""
    return unique("own")


@pytest.fixture(scope="package")
def site(tmp_path_factory, single, own):
    with Deployment(tmp_path_factory.mktemp("site"), single.bootstrap, replicas=2, tenants=[own]) as deployment:
        yield deployment
