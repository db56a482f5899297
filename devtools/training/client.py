"""One connection that logs in, writes and reads, and fails if the proxy gives it an error."""

import socket
import ssl

from devtools import DevError
from devtools.training import wire
from devtools.training.wire import Dialect, Reader, pack

PATIENCE = 60
TOPIC = b"orders"


class Client:
    def __init__(self, port: int, login: str, token: str, tls: ssl.SSLContext | None = None) -> None:
        plain = socket.create_connection(("127.0.0.1", port), PATIENCE)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = tls.wrap_socket(plain, server_hostname="127.0.0.1") if tls else plain
        self._replies = self._socket.makefile("rb")
        self._sequence = 0
        versions, handshake = Dialect(wire.API_VERSIONS, 3), Dialect(wire.SASL_HANDSHAKE, 1)
        authenticate, metadata = Dialect(wire.SASL_AUTHENTICATE, 2), Dialect(wire.METADATA, 12)
        for dialect, fields in (
            (versions, versions.string(b"training") + versions.string(b"1")),
            (handshake, handshake.string(b"PLAIN")),
            (authenticate, authenticate.blob(f"\0{login}\0{token}".encode())),
        ):
            self._send(dialect, fields)
            self._expect_no_error(self._receive(dialect))
        self._send(metadata, metadata.structs([bytes(16) + metadata.string(TOPIC)]) + b"\0\0")
        self._receive(metadata)

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def produce(self, version: int, partitions: int, size: int, in_flight: int, producer_id: int = -1) -> None:
        dialect = Dialect(wire.PRODUCE, version)
        for _ in range(in_flight):
            self._sequence += 1
            header = pack("qiibihiqqqhii", 0, size - 12, -1, 2, 0, 0, 0, 1, 1, producer_id, 0, self._sequence, 1)
            batches = [pack("i", index) + dialect.blob(header.ljust(size, b"x")) for index in range(partitions)]
            self._send(dialect, dialect.string(None) + pack("hi", -1, 30_000) + dialect.topic(TOPIC, batches))
        for _ in range(in_flight):
            self._expect_first_partition(self._receive(dialect))

    def fetch(self, version: int, partitions: int, size: int) -> None:
        dialect = Dialect(wire.FETCH, version)
        replica = pack("i", -1) if version < 15 else b""
        last_epoch = pack("i", -1) if version >= 12 else b""
        asked = [pack("iiq", index, -1, 0) + last_epoch + pack("qi", -1, size) for index in range(partitions)]
        limits = pack("iiibii", 500, 1, partitions * size, 0, 0, -1)
        self._send(dialect, replica + limits + dialect.topic(TOPIC, asked) + dialect.length(0) + dialect.string(b""))
        reply = self._receive(dialect)
        reply.read(10)  # the throttle time, an error and the session
        self._expect_first_partition(reply)

    def _send(self, dialect: Dialect, fields: bytes) -> None:
        header = pack("hhih", dialect.api, dialect.version, 1, 8) + b"training" + dialect.tags
        self._socket.sendall(wire.framed(header + fields + dialect.tags))

    def _receive(self, dialect: Dialect) -> Reader:
        if not (frame := wire.read_frame(self._replies)):
            raise DevError(f"the proxy closed the connection after {dialect}")
        return Reader(dialect, frame[4 if dialect.api == wire.API_VERSIONS else 4 + len(dialect.tags) :])

    def _expect_first_partition(self, reply: Reader) -> None:
        reply.enter_topic()
        reply.read(4)
        self._expect_no_error(reply)

    @staticmethod
    def _expect_no_error(reply: Reader) -> None:
        if error := reply.number(2):
            raise DevError(f"the proxy answered with error {error}")
