"""Loopback ports for brokers and proxies."""

import socket

from devtools import CACHE, DevError
from devtools.locks import locked

# Below Linux's ephemeral range, so that no outgoing connection takes a port between its choice and its use.
PORTS = range(20000, 32000)


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def free_ports(count: int = 1) -> int:
    """The first of `count` free ports in a row. A shared cursor keeps concurrent runs from getting the same ones."""
    cursor = CACHE / "next-port"
    with locked(cursor):
        first = int(cursor.read_text() or PORTS.start)
        for _ in range(len(PORTS) // count):
            if first + count > PORTS.stop:
                first = PORTS.start
            if all(is_free(port) for port in range(first, first + count)):
                cursor.write_text(str(first + count))
                return first
            first += count
    raise DevError(f"no {count} free ports in a row between {PORTS.start} and {PORTS.stop}")
