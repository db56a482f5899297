"""HAProxy before the replicas."""

import os
import shutil
import socket
from contextlib import suppress

from devtools import DevError
from devtools.ports import free_ports
from devtools.process import Server
from devtools.proxy import BROKER_PORTS
from tests.reliability.applications import wait_until

HAPROXY_CONFIG = """\
global
    nbthread 1
    maxconn 1000
    stats socket ipv4@127.0.0.1:{stats}
defaults
    mode tcp
    timeout connect 10s
    timeout client 15m
    timeout server 15m
    timeout check 10s
    retries 3
    option redispatch 1
listen kafka
    bind 127.0.0.1:{first}-{last}
    balance roundrobin
    option httpchk GET /readyz
"""


class Balancer:
    """Takes the ports from `first` on. `replicas` maps each one's admin port to its listener's."""

    def __init__(self, directory, first, replicas):
        haproxy = shutil.which("haproxy", path=os.environ["PATH"] + ":/usr/sbin")
        if not haproxy:
            raise DevError("haproxy is not installed; ./dev chaos installs it")
        self._stats_port = free_ports()
        text = HAPROXY_CONFIG.format(stats=self._stats_port, first=first, last=first + BROKER_PORTS)
        for index, (admin_port, port) in enumerate(replicas.items()):
            # A signed port is added to the one that the client dialled.
            address = f"127.0.0.1:{port - first:+d}"
            text += f"    server replica-{index} {address} check port {admin_port} inter 500ms rise 1 fall 2\n"
        config = directory / "haproxy.cfg"
        config.write_text(text)
        self._server = Server("HAProxy", [haproxy, "-db", "-f", str(config)], directory / "haproxy.log")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.kill()

    def rows(self):
        """What HAProxy says of each replica: `status`, and `scur` for its open connections."""
        with socket.create_connection(("127.0.0.1", self._stats_port), 60) as stats:
            stats.sendall(b"show stat -1 4 -1\n")
            names, *rows = (line.split(",") for line in stats.makefile().read().split("\n") if line)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def wait_until_balanced(self):
        def both_are_up():
            with suppress(ConnectionRefusedError):
                return [row["status"] for row in self.rows()] == ["UP", "UP"]

        wait_until(both_are_up, "HAProxy to find both replicas ready")
