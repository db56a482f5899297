"""Frames: the length, and the request and response headers around a message."""

import struct
from dataclasses import dataclass
from functools import cached_property

from tests.e2e.wire import codec, specs


class Closed(ConnectionError):
    """The peer closed the connection."""


def framed(payload):
    return struct.pack(">i", len(payload)) + payload


def read_exactly(sock, count):
    data = bytearray(count)
    view, got = memoryview(data), 0
    while got < count:
        try:
            step = sock.recv_into(view[got:])
        except ConnectionResetError:
            step = 0
        if not step:
            raise Closed(f"closed after {got} of {count} bytes")
        got += step
    return bytes(data)


def read_frame(sock):
    """The next frame, without its length."""
    return read_exactly(sock, struct.unpack(">i", read_exactly(sock, 4))[0])


def header(key, version, correlation=1, client_id="wire", tags=None):
    """A request header; it is flexible when `tags` is a dict."""
    name = b"" if client_id is None else client_id.encode()
    fixed = struct.pack(">hhih", key, version, correlation, -1 if client_id is None else len(name))
    return fixed + name + (b"" if tags is None else codec.tagged_fields(tags))


def request(api, version, fields, correlation=1, client_id="wire", header_tags=None):
    """A whole request frame."""
    message = specs.request(api)
    tags = (header_tags or {}) if version in message.flexible else None
    head = header(message.key, version, correlation, client_id, tags)
    return framed(head + codec.encode(message, version, fields))


def _has_flexible_reply_header(api, version):
    return api != "ApiVersions" and version in specs.response(api).flexible


def response(api, version, fields, correlation):
    """A whole response frame."""
    tags = b"\0" if _has_flexible_reply_header(api, version) else b""
    body = codec.encode(specs.response(api), version, fields)
    return framed(struct.pack(">i", correlation) + tags + body)


def parse_response(api, version, payload):
    """The correlation id and the fields. A top-level tagged field of zeros is padding, and dropped."""
    reader = codec.Reader(payload)
    correlation = reader.number("int32")
    if _has_flexible_reply_header(api, version) and reader.tags():
        raise codec.Malformed(f"the header of a {api} reply has tagged fields")
    if api == "ApiVersions" and payload[4:6] == b"\0\x23":  # UNSUPPORTED_VERSION has v0's form.
        version = 0
    fields = codec.decode(specs.response(api), version, reader.data[reader.at :])
    return correlation, _without_padding(fields)


def _without_padding(fields):
    tags = list(fields.get(codec.TAGS, {}).values())
    if len(tags) == 1 and not tags[0].strip(b"\0"):
        del fields[codec.TAGS]
    return fields


@dataclass
class Request:
    """A request as a server sees it."""

    api: str | None
    version: int
    correlation: int
    client_id: str | None
    header_tags: dict
    body: bytes
    payload: bytes

    @classmethod
    def parse(cls, payload):
        reader = codec.Reader(payload)
        key, version, correlation = struct.unpack(">hhi", reader.take(8))
        size = reader.length("int16")
        client_id = None if size is None else reader.take(size).decode()
        api = specs.api_names().get(key)
        tags = reader.tags() if api and version in specs.request(api).flexible else {}
        return cls(api, version, correlation, client_id, tags, reader.take(reader.left), payload)

    @cached_property
    def fields(self):
        return _without_padding(codec.decode(specs.request(self.api), self.version, self.body))
