"""Just enough of Kafka's flexible encoding to send requests that no stock client sends in such numbers."""

import socket
import struct
from collections.abc import Sequence

from bench.admin import PATIENCE
from bench.targets import Target, Tenant
from devtools import DevError

NULL = NO_TAGS = b"\0"
SASL_HANDSHAKE, SASL_AUTHENTICATE = 17, 36


def _count(number: int) -> bytes:
    number, varint = number + 1, b""
    while number > 0x7F:
        number, varint = number >> 7, varint + bytes([number & 0x7F | 0x80])
    return varint + bytes([number])


def string(text: str) -> bytes:
    return _count(len(text.encode())) + text.encode()


def array(elements: Sequence[bytes]) -> bytes:
    return _count(len(elements)) + b"".join(elements)


def int32(number: int) -> bytes:
    return struct.pack(">i", number)


class RawClient:
    """One connection, logged in as `tenant`."""

    def __init__(self, target: Target, tenant: Tenant) -> None:
        self._socket = socket.create_connection((target.host, target.port), PATIENCE)
        self._replies = self._socket.makefile("rb")
        login, token = target.credentials(tenant)
        self._exchange(SASL_HANDSHAKE, 1, b"\0\5PLAIN")
        if any(self.call(SASL_AUTHENTICATE, 2, string(f"\0{login}\0{token}"))[:2]):
            raise DevError(f"{target.name} refused the login {login}")

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def call(self, api: int, version: int, fields: bytes) -> bytes:
        """The reply's fields. The version must be a flexible one."""
        return self._exchange(api, version, NO_TAGS + fields + NO_TAGS).removeprefix(NO_TAGS)

    def _exchange(self, api: int, version: int, rest: bytes) -> bytes:
        request = struct.pack(">hhih", api, version, 0, -1) + rest
        self._socket.sendall(int32(len(request)) + request)
        reply = self._replies.read(int.from_bytes(self._replies.read(4)))
        if not reply:
            raise DevError(f"the connection was closed after a request with API key {api}")
        return reply[4:]
