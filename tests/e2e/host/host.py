"""Steps that the tests of a troubled host share."""

import fcntl
import os
import re
import time
from contextlib import contextmanager, suppress

from devtools.proxy import default_binary
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire.client import Client, LoginFailed


class Troubles:
    """What troubles.cpp does to a proxy that has `env`."""

    def __init__(self, library, directory):
        self._directory = directory
        self.env = {"LD_PRELOAD": str(library), "TROUBLES": str(directory)}

    def set(self, name, value):
        draft = self._directory / "draft"
        draft.symlink_to(str(value))
        draft.replace(self._directory / name)


def redirected(directory, redirections):
    """A program that runs the proxy with a shell's redirections."""
    script = directory / "redirected"
    script.write_text(f'#!/bin/sh\nexec "{default_binary()}" "$@" {redirections}\n')
    script.chmod(0o755)
    return script


class Pipe:
    """A small FIFO whose reader reads only when told to."""

    def __init__(self, path):
        os.mkfifo(path)
        self.path, self._text = path, b""
        self._fd = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        fcntl.fcntl(self._fd, fcntl.F_SETPIPE_SZ, 8192)

    def read(self):
        """All that has come so far."""
        with suppress(BlockingIOError):
            while True:
                self._text += os.read(self._fd, 65536)
        return self._text.decode()


@contextmanager
def unread_pipe(path):
    pipe = Pipe(path)
    try:
        yield pipe
    finally:
        os.close(pipe._fd)


def status(site, path):
    try:
        return site.admin.fetch(path).status
    except ConnectionError:
        return None


def start_unheard(site):
    """For a proxy whose log cannot be read."""
    site.start(wait=False)
    wait_for(lambda: status(site, "/readyz"), 200)


def metric(site, name):
    return float(re.search(rf"^{name} (\S+)$", site.admin.fetch("/metrics").text, re.MULTILINE)[1])


def logs_in(site, client):
    try:
        with Client(site.proxy.bootstrap, client.login, client.token, timeout=10):
            return True
    except LoginFailed:
        return False


def cause_refusals(site, client, count):
    """Each makes a line in the log and in the audit log, within their rates."""
    with Client(site.proxy.bootstrap, client.login, client.token, timeout=10) as connection:
        for start in range(0, count, 10):
            topics = [{"Name": f"other.prod.{'t' * 100}{index}"} for index in range(start, min(start + 10, count))]
            connection.call("Metadata", 12, Topics=topics, AllowAutoTopicCreation=False)


def revoke(site, client):
    (token,) = site.admin.items(f"/clients/{client.login}/tokens")
    site.admin.delete(f"/clients/{client.login}/tokens/{token['id']}")
    wait_for(lambda: logs_in(site, client), False, timeout=10)


def assert_stops_in_time(site):
    start = time.monotonic()
    assert site.proxy.stop() == 0
    assert time.monotonic() - start < 8.5
