"""Runs drivers as the tenant `acme`: through the proxy, or with CLIENTS_DIRECT=1 against the brokers."""

import os
import subprocess
from contextlib import ExitStack

import pytest

from tests.e2e.clients.broker_view import BrokerView
from tests.e2e.wire.session import Session, eventually


class Driver:
    """A driver's process. What it prints goes to a file, so that it never waits for a reader."""

    def __init__(self, command, environment, output):
        self._output = output
        self._errors = output.with_suffix(".err")
        with output.open("w") as out, self._errors.open("w") as err:
            self._process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=out, stderr=err)

    def lines(self):
        """The whole lines printed so far, each as a tuple of words."""
        assert not self._process.poll(), f"the driver exited with status {self._process.returncode}"
        return [tuple(line.split(" ")) for line in self._output.read_text().split("\n")[:-1]]

    def await_lines(self, count):
        return eventually(self.lines, lambda lines: len(lines) >= count, within=60)

    def tell(self, line):
        self._process.stdin.write(f"{line}\n".encode())
        self._process.stdin.flush()

    def finish(self):
        """Closes standard input, which ends a consumer, and gives all that was printed."""
        self._process.stdin.close()
        self._process.wait(90)
        return self.lines()

    def close(self):
        self._process.kill()
        self._process.stdin.close()
        self._process.wait()
        print(f"Standard error of {self._output.stem}:\n{self._errors.read_text()[-4000:]}")


class Route:
    """`prefix` is what the client must put before its names: nothing, through the proxy."""

    def __init__(self, environment, prefix, directory, cleanup):
        self.prefix = prefix
        self._environment = os.environ | environment
        self._directory = directory
        self._cleanup = cleanup
        self._started = 0

    def __call__(self, name):
        return self.prefix + name

    def start(self, client, *arguments, protocol="classic"):
        self._started += 1
        output = self._directory / f"{self._started}-{arguments[0]}.out"
        environment = self._environment | {"KAFKA_GROUP_PROTOCOL": protocol}
        driver = Driver([*client.command(), *arguments], environment, output)
        self._cleanup.callback(driver.close)
        return driver

    def run(self, client, *arguments):
        return self.start(client, *arguments).finish()


@pytest.fixture
def route(request, cluster, acme, tmp_path):
    if os.environ.get("CLIENTS_DIRECT"):
        environment, prefix = {"KAFKA_BOOTSTRAP": cluster.bootstrap}, acme.prefix
    else:
        bootstrap = request.getfixturevalue("proxy").bootstrap
        environment, prefix = {"KAFKA_BOOTSTRAP": bootstrap, "KAFKA_LOGIN": acme.login, "KAFKA_TOKEN": acme.token}, ""
    with ExitStack() as cleanup:
        yield Route(environment, prefix, tmp_path, cleanup)


@pytest.fixture
def direct_session(cluster):
    with Session(cluster.bootstrap) as session:
        yield session


@pytest.fixture
def ours(direct_session, acme):
    return BrokerView(direct_session, acme)


@pytest.fixture
def theirs(direct_session, beta):
    return BrokerView(direct_session, beta)
