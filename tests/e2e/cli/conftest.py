import pytest

from tests.e2e.support.admin import Deployment


@pytest.fixture(scope="module")
def site(single, tmp_path_factory):
    """A proxy with an admin port and a state. Its tests share it, so each uses a tenant of its own."""
    with Deployment(tmp_path_factory.mktemp("site"), single.bootstrap) as deployment:
        yield deployment
