from pathlib import Path

import pytest

from tests.e2e.security.pki import Authority
from tests.e2e.support.preload import build_library

from .network import Names


@pytest.fixture(scope="session")
def scripted_resolver(tmp_path_factory):
    return build_library(Path(__file__).with_name("scripted_names.cpp"), tmp_path_factory)


@pytest.fixture
def names(tmp_path, scripted_resolver):
    return Names(tmp_path, scripted_resolver)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)
