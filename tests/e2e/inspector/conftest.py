import pytest

from tests.e2e.support.admin import Deployment, unique
from tests.e2e.wire.session import Session


class Home:
    """A new namespace and its one client."""

    def __init__(self, site):
        self.tenant = unique("t")
        self.id, self.prefix = f"{self.tenant}/prod", f"{self.tenant}.prod."
        self.client = site.new_client(self.tenant)
        self.user, self._admin = site.user(self.client), site.admin

    def create(self, name, **keys):
        """Gives the topic's path in the API."""
        self._admin.post("/topics", {"namespace": self.id, "name": name} | keys)
        return f"/topics/{self.id}/{name}"


@pytest.fixture(scope="package")
def site(tmp_path_factory, cluster):
    with Deployment(tmp_path_factory.mktemp("site"), cluster.bootstrap) as deployment:
        yield deployment


@pytest.fixture
def home(site):
    return Home(site)


@pytest.fixture
def session(site, home):
    with Session(site.proxy.bootstrap, *home.client) as opened:
        yield opened
