"""As much of Kafka's encoding as the training's clients and broker speak."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from io import BufferedIOBase, BytesIO

PRODUCE, FETCH, METADATA, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 0, 1, 3, 17, 18, 36
FIRST_FLEXIBLE = {PRODUCE: 9, FETCH: 12, METADATA: 9, SASL_HANDSHAKE: 2, API_VERSIONS: 3, SASL_AUTHENTICATE: 2}
TOPIC_ID = bytes(range(16, 32))
PARTITIONS = 50


def pack(layout: str, *numbers: int) -> bytes:
    return struct.pack(f">{layout}", *numbers)


def read_frame(stream: BufferedIOBase) -> bytes:
    """Empty at the end of the stream."""
    return stream.read(int.from_bytes(stream.read(4)))


def framed(message: bytes) -> bytes:
    return pack("i", len(message)) + message


@dataclass(frozen=True)
class Dialect:
    api: int
    version: int

    @property
    def is_flexible(self) -> bool:
        return self.version >= FIRST_FLEXIBLE[self.api]

    @property
    def is_by_id(self) -> bool:
        """For Produce and Fetch."""
        return self.version >= 13

    @property
    def tags(self) -> bytes:
        return b"\0" if self.is_flexible else b""

    def length(self, number: int, layout: str = "i") -> bytes:
        if not self.is_flexible:
            return pack(layout, number)
        number, varint = number + 1, b""
        while number > 0x7F:
            number, varint = number >> 7, varint + bytes([number & 0x7F | 0x80])
        return varint + bytes([number])

    def string(self, text: bytes | None) -> bytes:
        return self.length(-1 if text is None else len(text), "h") + (text or b"")

    def blob(self, content: bytes) -> bytes:
        return self.length(len(content)) + content

    def structs(self, elements: Sequence[bytes]) -> bytes:
        return self.length(len(elements)) + b"".join(element + self.tags for element in elements)

    def topic(self, name: bytes, partitions: Sequence[bytes]) -> bytes:
        """A list of one topic."""
        return self.structs([(TOPIC_ID if self.is_by_id else self.string(name)) + self.structs(partitions)])


class Reader(BytesIO):
    def __init__(self, dialect: Dialect, content: bytes) -> None:
        super().__init__(content)
        self._dialect = dialect

    def number(self, size: int) -> int:
        return int.from_bytes(self.read(size), signed=True)

    def length(self, size: int = 4) -> int:
        if not self._dialect.is_flexible:
            return self.number(size)
        number = shift = 0
        while (byte := self.read(1)[0]) > 0x7F:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
        return (number | byte << shift) - 1

    def string(self) -> bytes:
        return self.read(max(self.length(2), 0))

    def enter_topic(self) -> tuple[bytes, int]:
        """Of a list of one topic: its name or id, and the number of its partitions."""
        self.length()
        return self.read(len(TOPIC_ID)) if self._dialect.is_by_id else self.string(), self.length()
