"""Kafka messages to and from dicts whose keys are the specs' field names.

Encoding fills in defaults and leaves out fields that the version lacks, so one dict serves every
version. Decoding rejects whatever the strictest real client would. In both directions a struct's
unknown tagged fields are the dict under the key TAGS.
"""

import struct
import uuid

from tests.e2e.wire import specs

TAGS = "_tags"
NUMBERS = {
    name: struct.Struct(">" + code)
    for name, code in {
        "bool": "?",
        "int8": "b",
        "int16": "h",
        "uint16": "H",
        "int32": "i",
        "int64": "q",
        "float64": "d",
    }.items()
}


class Malformed(AssertionError):
    """Bytes that do not follow the spec."""


def varint(number):
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)
    return bytes(out)


def tagged_fields(tags):
    fields = (varint(tag) + varint(len(data)) + data for tag, data in sorted(tags.items()))
    return varint(len(tags)) + b"".join(fields)


class Writer:
    def __init__(self, version, flexible, check_names=True):
        self.version, self.flexible, self.check_names = version, flexible, check_names
        self.out = bytearray()

    def length(self, kind, count):
        self.out += varint(count + 1) if self.flexible else NUMBERS[kind].pack(count)

    def struct(self, fields, values):
        if self.check_names and (strays := values.keys() - {field.name for field in fields} - {TAGS}):
            raise KeyError(f"no such fields: {sorted(strays)}")
        tags = dict(values.get(TAGS, {}))
        for field in fields:
            if self.version not in field.versions:
                continue
            if self.version not in field.tagged:
                known = field.name in values
                self.field(field, values[field.name] if known else field.default(self.version))
            elif field.name in values and values[field.name] != field.default(self.version):
                inner = Writer(self.version, True)
                inner.field(field, values[field.name])
                tags[field.tag] = bytes(inner.out)
        if self.flexible:
            self.out += tagged_fields(tags)

    def field(self, field, value):
        if field.array:
            self.length("int32", -1 if value is None else len(value))
            for element in value or ():
                self.element(field, element)
        elif field.fields is not None and self.version in field.nullable:
            self.out += b"\xff" if value is None else b"\x01"
            if value is not None:
                self.element(field, value)
        else:
            self.element(field, value)

    def element(self, field, value):
        if field.fields is not None:
            self.struct(field.fields, value)
        elif field.type in NUMBERS:
            self.out += NUMBERS[field.type].pack(value)
        elif field.type == "uuid":
            self.out += value.bytes
        else:
            data = value.encode() if isinstance(value, str) else value
            kind = "int16" if field.type == "string" else "int32"
            self.length(kind, -1 if data is None else len(data))
            self.out += data or b""


class Reader:
    def __init__(self, data, version=0, flexible=False):
        self.data, self.version, self.flexible = memoryview(data), version, flexible
        self.at = 0

    @property
    def left(self):
        return len(self.data) - self.at

    def take(self, count):
        if not 0 <= count <= self.left:
            raise Malformed(f"{count} bytes wanted at {self.at}, with {self.left} left")
        self.at += count
        return bytes(self.data[self.at - count : self.at])

    def finish(self):
        if self.left:
            raise Malformed(f"{self.left} trailing bytes")

    def number(self, kind):
        return NUMBERS[kind].unpack(self.take(NUMBERS[kind].size))[0]

    def varint(self, most_bytes=5):
        number = 0
        for shift in range(0, 7 * most_bytes, 7):
            byte = self.take(1)[0]
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise Malformed(f"a varint longer than {most_bytes} bytes")

    def length(self, kind):
        count = self.varint() - 1 if self.flexible else self.number(kind)
        if not -1 <= count <= self.left:
            raise Malformed(f"a length of {count} with {self.left} bytes left")
        return None if count == -1 else count

    def tags(self):
        tags, last = {}, -1
        for _ in range(self.varint()):
            tag = self.varint()
            if tag <= last:
                raise Malformed(f"tag {tag} follows tag {last}")
            tags[tag], last = self.take(self.varint()), tag
        return tags

    def struct(self, fields):
        fields = [field for field in fields if self.version in field.versions]
        values = {f.name: self.field(f) for f in fields if self.version not in f.tagged}
        tags = self.tags() if self.flexible else {}
        for field in (f for f in fields if self.version in f.tagged):
            values[field.name] = field.default(self.version)
            if field.tag in tags:
                inner = Reader(tags.pop(field.tag), self.version, True)
                values[field.name] = inner.field(field)
                inner.finish()
        if tags:
            values[TAGS] = tags
        return values

    def field(self, field):
        nullable = self.version in field.nullable
        if field.array:
            count = self.length("int32")
            value = None if count is None else [self.element(field) for _ in range(count)]
        elif field.fields is not None and nullable and self.number("int8") < 0:
            value = None
        else:
            value = self.element(field)
        if (value is None and not nullable) or (field.array and None in (value or ())):
            raise Malformed(f"{field.name} is null, which v{self.version} does not allow")
        return value

    def element(self, field):
        if field.fields is not None:
            return self.struct(field.fields)
        if field.type in NUMBERS:
            return self.number(field.type)
        if field.type == "uuid":
            return uuid.UUID(bytes=self.take(16))
        count = self.length("int16" if field.type == "string" else "int32")
        if count is None:
            return None
        return self.take(count).decode() if field.type == "string" else self.take(count)


def encode(message, version, values):
    writer = Writer(version, version in message.flexible, check_names=version in message.versions)
    writer.struct(message.fields_in(version), values)
    return bytes(writer.out)


def decode(message, version, data):
    reader = Reader(data, version, version in message.flexible)
    try:
        values = reader.struct(message.fields_in(version))
        reader.finish()
    except Malformed as fault:
        raise Malformed(f"{message.name} v{version}: {fault}") from None
    return values


def pack_versioned(name, version, **values):
    """The bytes of a ConsumerProtocolSubscription or ConsumerProtocolAssignment."""
    return struct.pack(">h", version) + encode(specs.messages()[name], version, values)


def unpack_versioned(name, data):
    return decode(specs.messages()[name], int.from_bytes(data[:2]), data[2:])
