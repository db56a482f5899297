"""A network between the proxy and Kafka that can be slow or silent, and its DNS."""

import socket
import ssl
import threading
import time
from contextlib import contextmanager

from tests.e2e.security.pki import replace_text
from tests.e2e.support.admin import Operator
from tests.e2e.wire.client import split_address
from tests.e2e.wire.relay import Relay

# The promise is 2 s, and the faults that it guards against took 10 s. The rest is for a busy machine.
PROMPTLY = 4


@contextmanager
def within(seconds):
    started = time.monotonic()
    yield
    assert time.monotonic() - started < seconds


def readiness(proxy):
    return Operator(proxy.admin_port, "").fetch("/readyz").status


def silent_at(host, port):
    """A socket whose kernel accepts connections that nobody reads, as a paused process's does."""
    return socket.create_server((host, port), backlog=512)


class Names:
    """What the proxy's resolver answers, for names under .test."""

    def __init__(self, directory, library):
        self._path = directory / "names"
        self._answers = {}
        self.env = {"LD_PRELOAD": str(library), "SCRIPTED_NAMES": str(self._path)}

    def set(self, name, answer):
        """`answer` is addresses with spaces between them, "hang" or "fail"."""
        self._answers[name] = answer
        replace_text(self._path, "".join(f"{name} {answer}\n" for name, answer in self._answers.items()))


class Network(Relay):
    """A relay whose brokers advertise `host`, and speak TLS if there is a `certificate`.

    `delay` holds each request back for that many seconds.
    """

    def __init__(self, cluster, host="127.0.0.1", certificate=None):
        self.host = host
        self.delay = 0
        self.server_names = set()
        self._ids = {("127.0.0.1", port): node for node, port in cluster.ports.items()}
        self._silent = set()
        self._flows = set()
        self._dropped = set()
        self._closed = threading.Event()
        self._tls = None
        if certificate:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(certificate.bundle)
            self._tls.sni_callback = lambda _socket, name, _context: self.server_names.add(name)
        super().__init__(cluster.bootstrap)
        self.port = split_address(self.bootstrap)[1]

    def close(self):
        self._closed.set()
        super().close()

    def silence(self, node):
        """From now on the broker accepts connections, and answers nothing."""
        self._silent.add(node)

    def drop_flows(self):
        """As a NAT that forgets: the connections that exist carry nothing more, and are not closed."""
        self._dropped |= self._flows

    def _serve(self, near, broker):
        if not self._tls:
            return super()._serve(near, broker)
        with self._tls.wrap_socket(near.dup(), server_side=True) as secured:
            return super()._serve(secured, broker)

    def _forward(self, request, far, awaited):
        self._flows.add(far)
        if far in self._dropped or self._ids.get(far.getpeername()) in self._silent:
            self._closed.wait()
        time.sleep(self.delay)
        super()._forward(request, far, awaited)

    def _point_here(self, reply):
        super()._point_here(reply)
        for node in reply.get("Brokers", ()):
            node["Host"] = self.host
