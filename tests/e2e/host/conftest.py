"""Proxies on a host that is in trouble."""

from pathlib import Path

import pytest

from tests.e2e.support.admin import Deployment
from tests.e2e.support.preload import build_library

from .host import Troubles


@pytest.fixture(scope="package")
def preloaded(tmp_path_factory):
    return build_library(Path(__file__).with_name("troubles.cpp"), tmp_path_factory)


@pytest.fixture
def troubles(preloaded, tmp_path):
    return Troubles(preloaded, tmp_path)


@pytest.fixture
def plan(tmp_path, single, acme):
    """Makes a deployment and leaves it to the test to start. What still runs at the end is killed."""
    sites = []

    def make(policy="", *, bootstrap=single.bootstrap, **options):
        sites.append(Deployment(tmp_path, bootstrap, acme.toml() + policy, **options))
        return sites[-1]

    yield make
    for site in sites:
        site.kill(0)
        print(site.proxy.log()[-6000:])
