"""Loopback servers to put between the proxy and Kafka, for faults that a real broker cannot show."""

import contextlib
import queue
import socket
import threading

from tests.e2e.wire import frames
from tests.e2e.wire.client import split_address

ADDRESS_LISTS = ("Brokers", "Coordinators", "NodeEndpoints")
ADDRESS_APIS = ("Metadata", "DescribeCluster", "FindCoordinator")


def _cut(sock):
    with contextlib.suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


class Server:
    """Runs `serve(socket)` in a thread per connection. With no `serve`, it accepts and is silent."""

    def __init__(self, serve=None, port=0):
        self._serve = serve
        self._listener = socket.create_server(("127.0.0.1", port), backlog=512)
        self.port = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.connections = []
        self.faults = []
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                sock, _ = self._listener.accept()
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections.append(sock)
                if self._serve:
                    self.spawn(self._serve, sock)

    def spawn(self, work, *sockets):
        """Runs `work(*sockets)` in a thread, then cuts them. `close` raises what `work` raised."""

        def run():
            try:
                work(*sockets)
            except OSError:
                pass  # Either side may hang up at any time.
            except Exception as fault:
                self.faults.append(fault)
            finally:
                for sock in sockets:
                    _cut(sock)

        threading.Thread(target=run, daemon=True).start()

    def drop_connections(self):
        for sock in list(self.connections):
            _cut(sock)

    def close(self):
        _cut(self._listener)
        self._acceptor.join()
        self.drop_connections()
        for sock in (self._listener, *self.connections):
            sock.close()
        if self.faults:
            raise self.faults[0]


class Relay:
    """Stands in for a plaintext cluster, with a port per broker, and records every request.

    `answer(request)` may return a reply's fields, to answer in the broker's place.
    `edits[api](request, reply)` may change the fields of the broker's reply.
    `withhold[api]` is a number of bytes before the end of a reply at which to hang up.
    `garble` holds APIs whose replies lose their last bytes, inside a well-formed frame.
    `requests` holds each request that arrived whole.
    """

    def __init__(self, bootstrap, *, port=0, answer=None, edits=None):
        self.answer = answer or (lambda request: None)
        self.edits = edits or {}
        self.requests = []
        self.withhold = {}
        self.garble = set()
        self._servers = {}
        self._lock = threading.Lock()
        self.bootstrap = self._server_for(split_address(bootstrap), port).address

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        with contextlib.ExitStack() as stack:
            for server in list(self._servers.values()):
                stack.enter_context(server)

    def drop_connections(self):
        for server in list(self._servers.values()):
            server.drop_connections()

    def seen(self, api):
        return [request for request in self.requests if request.api == api]

    def _server_for(self, broker, port=0):
        with self._lock:
            if broker not in self._servers:
                self._servers[broker] = Server(lambda near: self._serve(near, broker), port)
            return self._servers[broker]

    def _serve(self, near, broker):
        awaited = queue.SimpleQueue()
        with socket.create_connection(broker) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._server_for(broker).spawn(lambda *ends: self._reply(*ends, awaited), near, far)
            try:
                while True:
                    self._forward(frames.Request.parse(frames.read_frame(near)), far, awaited)
            finally:
                awaited.put(None)
                _cut(far)

    def _forward(self, request, far, awaited):
        self.requests.append(request)
        own_reply = self.answer(request)
        if own_reply is None:
            far.sendall(frames.framed(request.payload))
        if request.api != "Produce" or request.fields["Acks"] != 0:
            awaited.put((request, own_reply))

    def _reply(self, near, far, awaited):
        for request, reply in iter(awaited.get, None):
            api, version = request.api, request.version
            if reply is None:
                payload = frames.read_frame(far)
                if api in self.withhold:
                    near.sendall(frames.framed(payload)[: -self.withhold[api]])
                    return
                if api in self.garble:
                    near.sendall(frames.framed(payload[:-6]))
                    continue
                if api not in ADDRESS_APIS and api not in self.edits:
                    near.sendall(frames.framed(payload))
                    continue
                reply = frames.parse_response(api, version, payload)[1]
                self._point_here(reply)
                if api in self.edits:
                    self.edits[api](request, reply)
            if api == "ApiVersions" and reply.get("ErrorCode") == 35:
                version = 0
            near.sendall(frames.response(api, version, reply, request.correlation))

    def _point_here(self, reply):
        for node in (reply, *(node for name in ADDRESS_LISTS for node in reply.get(name, ()))):
            if node.get("Port", -1) > 0:
                node["Port"] = self._server_for((node["Host"], node["Port"])).port
                node["Host"] = "127.0.0.1"
