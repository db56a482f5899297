import pytest

from tests.e2e.security.broker import SecureBroker
from tests.e2e.security.pki import Authority

from .release import build_images
from .runtimes import Binary, Image


def pytest_collection_modifyitems(items):
    """Whichever release test comes first waits for the build."""
    for item in items:
        if item.get_closest_marker("release"):
            item.add_marker(pytest.mark.timeout(3600))


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    build_images(tmp_path_factory.mktemp("clone"))


@pytest.fixture
def image(images, tmp_path):
    with Image(tmp_path) as running:
        yield running


@pytest.fixture
def binary(tmp_path):
    with Binary(tmp_path) as running:
        yield running


@pytest.fixture(params=["binary", pytest.param("image", marks=pytest.mark.release)])
def runtime(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="package")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="package")
def broker(request, tmp_path_factory, authority):
    """It demands TLS and a login, and checks ACLs."""
    version = request.config.getoption("--kafka-version")
    with SecureBroker(authority).running(tmp_path_factory.mktemp("secure"), version) as running:
        yield running
