"""Short frames that lie about their lengths."""

import struct

from tests.e2e.wire.codec import varint
from tests.e2e.wire.frames import framed, header

HUGE, HUGE_COMPACT = struct.pack(">i", 2**31 - 1), varint(2**31 - 1)
PRODUCE_START = b"\xff\xff\0\x01\0\0\0\0"
COMPACT_PRODUCE_START = b"\0\0\x01\0\0\0\0"

ANY_TIME = {
    "a frame of 2 GiB": HUGE,
    "a frame of negative size": struct.pack(">i", -5),
    "an empty frame": framed(b""),
    "half a header": framed(b"\0\x12\0"),
    "an HTTP request": b"GET / HTTP/1.1\r\n\r\n",
    "a long client id": framed(struct.pack(">hhih", 18, 0, 1, 30_000)),
    "many header tags": framed(header(18, 3) + HUGE_COMPACT),
    "a long header tag": framed(header(18, 3) + b"\x01\x05" + HUGE_COMPACT),
    "an endless varint": framed(header(18, 3) + b"\xff" * 12),
    "a long compact string": framed(header(18, 3, tags={}) + HUGE_COMPACT),
    "a long tag": framed(header(18, 3, tags={}) + b"\x02a\x021\x01\x05" + HUGE_COMPACT),
    "a long string": framed(header(17, 1) + b"\x7f\xffPLAIN"),
}
BEFORE_LOGIN = ANY_TIME | {"a frame of 10 MiB": struct.pack(">i", 10 << 20)}
AFTER_LOGIN = ANY_TIME | {
    "a frame over the limit": struct.pack(">i", (100 << 20) + 1),
    "a long array": framed(header(3, 1) + HUGE),
    "a long compact array": framed(header(3, 12, tags={}) + HUGE_COMPACT),
    "an array of negative size": framed(header(3, 1) + struct.pack(">i", -2)),
    "a null that is not allowed": framed(header(3, 1) + b"\0\0\0\x01\xff\xff"),
    "a body cut short": framed(header(3, 4) + b"\0\0\0\0"),
    "many topics to write": framed(header(0, 8) + PRODUCE_START + HUGE),
    "many partitions to write": framed(header(0, 8) + PRODUCE_START + b"\0\0\0\x01\0\x01t" + HUGE),
    "long records": framed(header(0, 8) + PRODUCE_START + b"\0\0\0\x01\0\x01t\0\0\0\x01\0\0\0\0" + HUGE),
    "long compact records": framed(
        header(0, 9, tags={}) + COMPACT_PRODUCE_START + b"\x02\x02t\x02\0\0\0\0" + HUGE_COMPACT
    ),
    "long records in a large frame": framed(
        header(0, 9, tags={}) + COMPACT_PRODUCE_START + b"\x02\x02t\x02\0\0\0\0" + varint(400_000) + bytes(300_000)
    ),
    "many topics to fetch": framed(header(1, 4) + b"\xff" * 4 + bytes(13) + HUGE),
}
