"""Kafka's message specs, read from the kafka-clients jar and not from the proxy's own tables."""

import functools
import json
import re
import uuid
import zipfile
from dataclasses import dataclass

from devtools import kafka

NO_ID = uuid.UUID(int=0)
EMPTY = {"string": "", "bytes": b"", "records": None, "uuid": NO_ID, "bool": False, "float64": 0.0}


def span(text):
    """The versions that "3", "0-4", "9+" or "none" stand for."""
    if text == "none":
        return range(0)
    if text.endswith("+"):
        return range(int(text[:-1]), 1 << 15)
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


@dataclass(frozen=True)
class Field:
    name: str
    type: str  # Of one element, for an array.
    array: bool
    versions: range
    nullable: range
    tagged: range
    tag: int | None
    literal: str | None
    entity: str | None
    fields: tuple["Field", ...] | None

    def default(self, version):
        if self.literal == "null" and version in self.nullable:
            return None
        if self.array:
            return []
        if self.fields is not None:
            return {f.name: f.default(version) for f in self.fields if version in f.versions}
        if self.literal in (None, "null"):
            return EMPTY.get(self.type, 0)
        if self.type == "string":
            return self.literal
        return self.literal.lower() == "true" if self.type == "bool" else int(self.literal, 0)


@dataclass(frozen=True)
class Message:
    name: str
    key: int | None
    versions: range
    flexible: range
    fields: tuple[Field, ...]

    def fields_in(self, version):
        """Kafka 4's specs leave out the early versions that it dropped."""
        dropped = self.versions and version < self.versions[0]
        return messages(kafka.OLDEST)[self.name].fields if dropped else self.fields


def _fields(specs, structs):
    fields = []
    for spec in specs:
        element = spec["type"].removeprefix("[]")
        members = spec.get("fields", structs.get(element))
        fields.append(
            Field(
                name=spec["name"][0].upper() + spec["name"][1:],
                type=element,
                array=spec["type"].startswith("[]"),
                versions=span(spec["versions"]),
                nullable=span(spec.get("nullableVersions", "none")),
                tagged=span(spec.get("taggedVersions", "none")),
                tag=int(spec["tag"]) if "tag" in spec else None,
                literal=str(spec["default"]) if "default" in spec else None,
                entity=spec.get("entityType"),
                fields=None if members is None else _fields(members, structs),
            )
        )
    return tuple(fields)


@functools.cache
def messages(release=kafka.NEWEST):
    """Every message by name, such as "FetchRequest" or "ConsumerProtocolAssignment"."""
    found = {}
    with zipfile.ZipFile(kafka.clients_jar(release)) as jar:
        for path in jar.namelist():
            if not re.fullmatch(r"common/message/\w+\.json", path):
                continue
            spec = json.loads(re.sub(r"(?m)^\s*//.*$", "", jar.read(path).decode()))
            structs = {s["name"]: s["fields"] for s in spec.get("commonStructs", [])}
            versions = span(spec["validVersions"])
            found[spec["name"]] = Message(
                name=spec["name"],
                key=spec.get("apiKey"),
                versions=versions[:-1] if spec.get("latestVersionUnstable") else versions,
                flexible=span(spec.get("flexibleVersions", "none")),
                fields=_fields(spec.get("fields", []), structs),
            )
    return found


def request(api):
    return messages()[api + "Request"]


def response(api):
    return messages()[api + "Response"]


@functools.cache
def api_names():
    """API key to name, such as 1 to "Fetch"."""
    return {
        message.key: name.removesuffix("Request") for name, message in messages().items() if name.endswith("Request")
    }
