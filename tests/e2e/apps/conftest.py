import itertools

import pytest

from devtools import kafka
from devtools.process import Server
from tests.e2e.support.user import User


@pytest.fixture
def operator(cluster):
    """Sees the cluster as it is, without the proxy."""
    return User(cluster.bootstrap)


@pytest.fixture
def home_keys():
    """Lines for both tenants' namespaces. A test parametrizes this for a tool that needs any."""
    return ""


@pytest.fixture
def users(start_proxy, acme, beta, home_keys):
    namespaces = "".join(f'[namespace."{tenant.name}/prod"]\n{home_keys}\n' for tenant in (acme, beta))
    proxy = start_proxy(namespaces + acme.toml() + beta.toml())
    return [User(proxy.bootstrap, tenant) for tenant in (acme, beta)]


@pytest.fixture
def start_java(tmp_path, start_proxy):
    """Starts a Java program on a properties file. It depends on `start_proxy` so that programs end before the proxy."""
    started, numbers = [], itertools.count()

    def start(classpath, main_class, properties):
        stem = tmp_path / f"{main_class.rpartition('.')[2]}-{next(numbers)}"
        config = kafka.write_properties(stem.with_suffix(".properties"), properties)
        # RocksDB unpacks its native library into the temporary directory, and a killed JVM leaves it there.
        options = [*kafka.CHEAP_JVM, kafka.LOG_WARNINGS, f"-Djava.io.tmpdir={tmp_path}"]
        command = ["java", *options, "-cp", classpath, main_class, str(config)]
        program = Server(stem.name, command, stem.with_suffix(".log"))
        started.append(program)
        return program

    yield start
    for program in started:
        program.kill()
        print(f"Log of {program.name}:\n{program.log()[-6000:]}")
