import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.e2e.security.pki import Authority

from .network import Names


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture(scope="session")
def scripted_resolver(tmp_path_factory):
    library = tmp_path_factory.mktemp("names") / "scripted_names.so"
    source = Path(__file__).with_name("scripted_names.cpp")
    subprocess.run(["c++", "-std=c++20", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture
def names(tmp_path, scripted_resolver):
    return Names(tmp_path, scripted_resolver)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)
