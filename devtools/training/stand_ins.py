"""A broker and a schema registry that keep nothing, and answer the training's requests as real ones would."""

import json
import struct
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler

from devtools.training import wire
from devtools.training.wire import PARTITIONS, TOPIC_ID, Dialect, Reader, pack

TOPIC = "acme.prod.orders"
VERSIONS = {
    wire.PRODUCE: (3, 13),
    wire.FETCH: (11, 17),
    wire.METADATA: (12, 12),
    wire.SASL_HANDSHAKE: (1, 1),
    wire.API_VERSIONS: (0, 4),
    wire.SASL_AUTHENTICATE: (2, 2),
}


def _metadata(dialect: Dialect, port: int) -> bytes:
    broker = pack("i", 1) + dialect.string(b"127.0.0.1") + pack("i", port) + dialect.string(None)
    replicas = dialect.length(1) + pack("i", 1)
    partitions = [pack("hiii", 0, index, 1, 0) + 2 * replicas + dialect.length(0) for index in range(PARTITIONS)]
    topic = pack("h", 0) + dialect.string(TOPIC.encode()) + TOPIC_ID + b"\0" + dialect.structs(partitions)
    cluster = dialect.structs([broker]) + dialect.string(b"training") + pack("i", 1)
    return pack("i", 0) + cluster + dialect.structs([topic + pack("i", -(2**31))])


def _produced(dialect: Dialect, request: Reader) -> bytes:
    request.string()  # the transaction
    request.read(6)  # acks and the time-out
    name, count = request.enter_topic()
    no_errors = dialect.length(0) + dialect.string(None) if dialect.version >= 8 else b""
    partitions = [pack("ihqqq", index, 0, 7, -1, 0) + no_errors for index in range(count)]
    return dialect.topic(name, partitions) + pack("i", 0)


def _fetched(dialect: Dialect, request: Reader) -> bytes:
    """It gives each partition as many bytes as the request allows."""
    request.read(8 if dialect.version >= 15 else 12)
    most = request.number(4)
    request.read(9)  # the isolation level and the session
    name, count = request.enter_topic()
    rest = dialect.length(-1) + pack("i", -1) + dialect.blob(bytes(most // count))
    return pack("ihi", 0, 0, 0) + dialect.topic(
        name, [pack("ihqqq", index, 0, 9, 9, 0) + rest for index in range(count)]
    )


class Broker(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        while frame := wire.read_frame(self.rfile):
            api, version, correlation_id, name_size = struct.unpack_from(">hhih", frame)
            dialect = Dialect(api, version)
            request = Reader(dialect, frame[10 + max(name_size, 0) + len(dialect.tags) :])
            header = pack("i", correlation_id) + (b"" if api == wire.API_VERSIONS else dialect.tags)
            self.wfile.write(wire.framed(header + self._answer(dialect, request) + dialect.tags))

    def _answer(self, dialect: Dialect, request: Reader) -> bytes:
        match dialect.api:
            case wire.PRODUCE:
                return _produced(dialect, request)
            case wire.FETCH:
                return _fetched(dialect, request)
            case wire.METADATA:
                return _metadata(dialect, self.connection.getsockname()[1])
            case wire.SASL_HANDSHAKE:
                return pack("hi", 0, 1) + dialect.string(b"PLAIN")
            case wire.SASL_AUTHENTICATE:
                return pack("h", 0) + dialect.string(None) + dialect.blob(b"") + pack("q", 0)
            case _:
                ranges = [pack("hhh", api, *versions) for api, versions in VERSIONS.items()]
                return pack("h", 0) + dialect.structs(ranges) + pack("i", 0)


class Registry(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        fields = [{"name": f"field_{index}", "type": "string"} for index in range(20)]
        schema = {"schema": json.dumps({"type": "record", "name": "Order", "fields": fields}), "references": []}
        holders = [{"subject": f"{TOPIC}-value", "version": 1}]
        body = json.dumps(holders if "/versions" in self.path else schema).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
