"""A strict Kafka client for one connection, which sends any API in any version.

with Client(proxy.bootstrap, acme.login, acme.token) as client:
    reply = client.call("Metadata", 12, Topics=[{"Name": "orders"}])
"""

import collections
import functools
import socket
import ssl

from tests.e2e.wire import frames, specs
from tests.e2e.wire.frames import Closed

# The latest requests and replies of all clients, for the report of a failed test.
TRAIL = collections.deque(maxlen=6)
FIRST_WITH_BATCHES = {"Produce": 3, "Fetch": 4}
FIRST_WITHOUT_ZOOKEEPER = {"OffsetCommit": 1, "OffsetFetch": 1}


class LoginFailed(Exception):
    """The server refused a login; `reply` holds its answer."""

    def __init__(self, reply):
        super().__init__(reply)
        self.reply = reply


def split_address(address):
    host, _, port = address.split(",")[0].rpartition(":")
    return host, int(port)


class Client:
    def __init__(
        self,
        address,
        login=None,
        token=None,
        *,
        handshake=1,
        tls: ssl.SSLContext | None = None,
        server_name=None,
        client_id="wire",
        timeout=30,
        preamble=b"",
    ):
        """Connects to "host:port", sends `preamble` before any TLS, and logs in if given a login."""
        host, port = split_address(address)
        self.client_id = client_id
        self._correlation = 0
        self._awaited = collections.deque()
        self.socket = socket.create_connection((host, port), timeout)
        try:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.socket.sendall(preamble)
            if tls:
                self.socket = tls.wrap_socket(self.socket, server_hostname=server_name or host)
            if login is not None:
                self.log_in(login, token, handshake)
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.socket.close()

    def log_in(self, login, token, handshake=1, version=1):
        """SASL PLAIN. A refusal raises LoginFailed, or Closed after handshake v0."""
        reply = self.call("SaslHandshake", handshake, Mechanism="PLAIN")
        if reply["ErrorCode"]:
            raise LoginFailed(reply)
        secret = f"\0{login}\0{token}".encode()
        if handshake == 0:
            self.send_bytes(frames.framed(secret))
            assert frames.read_frame(self.socket) == b""
            return
        reply = self.call("SaslAuthenticate", version, AuthBytes=secret)
        if reply["ErrorCode"]:
            raise LoginFailed(reply)

    def frame(self, api, version, /, header_tags=None, **fields):
        """The bytes of the next request, which the caller must send. Its reply is then awaited."""
        self._correlation += 1
        TRAIL.append(("sent", api, version, fields))
        if not (api == "Produce" and fields.get("Acks", 0) == 0):
            self._awaited.append((api, version, self._correlation))
        return frames.request(api, version, fields, self._correlation, self.client_id, header_tags)

    def send_bytes(self, data):
        try:
            self.socket.sendall(data)
        except (BrokenPipeError, ConnectionResetError) as error:
            raise Closed(str(error)) from None

    def send(self, api, version, /, **fields):
        """Sends without waiting, to pipeline; `receive` gives the replies in order."""
        self.send_bytes(self.frame(api, version, **fields))

    def receive(self):
        api, version, awaited = self._awaited.popleft()
        payload = frames.read_frame(self.socket)
        correlation = int.from_bytes(payload[:4])
        assert correlation == awaited, f"reply {correlation} came in place of {awaited} ({api})"
        reply = frames.parse_response(api, version, payload)[1]
        TRAIL.append(("got", api, version, reply))
        return reply

    def call(self, api, version=None, /, **fields):
        """One round trip; by default in the newest version that the server offers."""
        self.send(api, self.versions(api)[-1] if version is None else version, **fields)
        return self.receive()

    @functools.cached_property
    def offered(self):
        """API key to the range of versions that the server offers."""
        keys = self.call("ApiVersions", 0)["ApiKeys"]
        return {k["ApiKey"]: range(k["MinVersion"], k["MaxVersion"] + 1) for k in keys}

    def versions(self, api, first=0, last=1 << 15):
        """The offered versions of an API, less those before record batches or KRaft; never an empty list."""
        message = specs.request(api)
        offered = self.offered.get(message.key, ())
        first = max(first, FIRST_WITH_BATCHES.get(api, 0), FIRST_WITHOUT_ZOOKEEPER.get(api, 0))
        found = [v for v in offered if first <= v <= min(last, message.versions[-1])]
        assert found, f"{api} v{first} and later is not offered"
        return found

    def is_closed(self, within=10):
        """Whether the server closes the connection in time, with no more bytes sent."""
        before = self.socket.gettimeout()
        self.socket.settimeout(within)
        try:
            return self.socket.recv(1) == b""
        except (ConnectionResetError, ssl.SSLEOFError):
            return True
        except TimeoutError:
            return False
        finally:
            self.socket.settimeout(before)
