"""One Apicurio behind two replicas, and another that stands for a team's own."""

from contextlib import ExitStack

import pytest

from devtools.apicurio import Apicurio
from tests.e2e.support.admin import Deployment, unique

from .registry import Caller, door_table


@pytest.fixture(scope="package")
def registries(tmp_path_factory):
    with ExitStack() as running:
        started = [running.push(Apicurio(tmp_path_factory.mktemp("apicurio"))) for _ in range(2)]
        yield [registry.__enter__() for registry in started]


@pytest.fixture(scope="package")
def real(registries):
    return Caller(registries[0].url)


@pytest.fixture
def private(registries):
    """It is empty for each test."""
    yield Caller(registries[1].url)
    own_api = Caller(registries[1].url.replace("ccompat/v7", "registry/v2"))
    for target in ("/groups/default/artifacts", "/admin/rules"):
        assert own_api.request("DELETE", target).status in (204, 404)


@pytest.fixture(scope="package")
def site(tmp_path_factory, single, real):
    site = Deployment(tmp_path_factory.mktemp("schemas"), single.bootstrap, replicas=2)
    site.doors = []
    for replica in range(2):
        url, table = door_table(real.url)
        site.doors.append(url)
        site.write_policy(table, replicas=[replica])
    with site:
        yield site


class Team(Caller):
    """A new tenant's client, at the first replica."""

    def __init__(self, site, tenant=None, **keys):
        self.tenant = tenant or unique("t")
        self.home, self.prefix = f"{self.tenant}/prod", f"{self.tenant}.prod."
        super().__init__(site.doors[0], site.new_client(self.tenant, **keys))
        self.kafka = site.user(self.client)
        self.elsewhere = Caller(site.doors[1], self.client)


@pytest.fixture
def new_team(site):
    return lambda tenant=None, **keys: Team(site, tenant, **keys)


@pytest.fixture
def team(new_team):
    return new_team()
