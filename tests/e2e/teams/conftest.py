import pytest

from tests.e2e.support.admin import Deployment

from . import oracle as real_authorizer
from .team import Team


@pytest.fixture(scope="session")
def oracle(tmp_path_factory):
    with real_authorizer.running(tmp_path_factory.mktemp("oracle")) as broker:
        yield broker


@pytest.fixture(scope="module")
def site(tmp_path_factory, single):
    """Two replicas. Tests keep apart by making teams of their own."""
    with Deployment(tmp_path_factory.mktemp("site"), single.bootstrap, replicas=2) as deployment:
        yield deployment


@pytest.fixture
def team(site, opened):
    return opened(Team(site))


@pytest.fixture
def other(site, opened):
    return opened(Team(site))
