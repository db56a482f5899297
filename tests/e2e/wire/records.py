"""Uncompressed record batches (magic 2)."""

import struct
import time
from typing import NamedTuple

from crc32c import crc32c

from tests.e2e.wire.codec import Malformed, Reader, varint

TRANSACTIONAL, CONTROL, COMPRESSION = 0x10, 0x20, 0x07
CHECKED_HEADER = struct.Struct(">hiqqqhii")


class Record(NamedTuple):
    offset: int
    key: bytes | None
    value: bytes | None
    headers: dict


def _signed(number):
    return varint(number << 1 ^ number >> 63)


def _sized(data):
    return _signed(-1) if data is None else _signed(len(data)) + data


def batch(*values, key=None, producer=(-1, -1), sequence=-1, transactional=False, timestamp=None):
    """One batch with a record per value. `producer` is an id and an epoch."""
    now = int(time.time() * 1000) if timestamp is None else timestamp
    attributes = TRANSACTIONAL if transactional else 0
    count = len(values)
    checked = CHECKED_HEADER.pack(attributes, count - 1, now, now, *producer, sequence, count)
    checked += b"".join(
        _sized(b"\0\0" + _signed(delta) + _sized(key) + _sized(value) + b"\0") for delta, value in enumerate(values)
    )
    return struct.pack(">qiibI", 0, len(checked) + 9, -1, 2, crc32c(checked)) + checked


def _read_signed(reader):
    number = reader.varint(10)
    return number >> 1 ^ -(number & 1)


def _read_sized(reader):
    size = _read_signed(reader)
    return None if size < 0 else reader.take(size)


def parse(data):
    """The data records in fetched bytes, whose last batch may be cut short. Checks each CRC."""
    reader, found = Reader(data or b""), []
    while reader.left >= 12:
        base, size = struct.unpack(">qi", reader.take(12))
        if size > reader.left:
            break
        _, magic, crc = struct.unpack(">ibI", reader.take(9))
        checked = reader.take(size - 9)
        if magic != 2 or crc != crc32c(checked):
            raise Malformed(f"the batch at offset {base} is corrupt")
        body = Reader(checked)
        attributes, *_, count = CHECKED_HEADER.unpack(body.take(CHECKED_HEADER.size))
        if attributes & COMPRESSION:
            raise NotImplementedError("compressed batches")
        for _ in range(0 if attributes & CONTROL else count):
            record = Reader(_read_sized(body))
            record.take(1)
            _read_signed(record)
            offset = base + _read_signed(record)
            key, value = _read_sized(record), _read_sized(record)
            pairs = range(_read_signed(record))
            headers = {_read_sized(record).decode(): _read_sized(record) for _ in pairs}
            found.append(Record(offset, key, value, headers))
    return found


def values(data):
    return [record.value for record in parse(data)]
