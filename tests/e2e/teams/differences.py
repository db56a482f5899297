"""What is compared in a reply, and the differences that docs/compatibility.md states."""

import uuid
from typing import NamedTuple

from tests.e2e.wire.errors import (
    GROUP_AUTHORIZATION_FAILED,
    OPERATION_NOT_ATTEMPTED,
    TOPIC_AUTHORIZATION_FAILED,
    UNKNOWN_TOPIC_OR_PARTITION,
)

from .access import ALTER, ALTER_CONFIGS, CLUSTER_ACTION
from .world import INTERNAL_TOPIC

NAME_FIELDS = ("Name", "Topic", "TopicName", "TopicId", "ResourceName", "GroupId", "TransactionalId", "Key")
NAME_LISTS = ("SubscribedTopicNames", "SourceTopics")


class Fact(NamedTuple):
    about: tuple[str, ...]  # the names of the entries around it
    field: str
    value: object = ""

    def __repr__(self):
        return f"{'/'.join(self.about)}:{self.field}={self.value}"


def facts_in(reply, world):
    """Error codes, authorized operations and the names that are listed."""
    labels = {topic.id: f"id of {name}" for name, topic in world.topics.items()}

    def walk(entry, about):
        names = [entry[field] for field in NAME_FIELDS if entry.get(field)]
        names = [labels.get(name, "") if isinstance(name, uuid.UUID) else name for name in names]
        if any(is_clutter(name) for name in names):
            return
        if names:
            about = (*about, " ".join(filter(None, names)))
            yield Fact(about, "listed")
        for field, value in entry.items():
            if (field.endswith("ErrorCode") and value) or field.endswith("AuthorizedOperations"):
                yield Fact(about, field, value)
            elif field in NAME_LISTS:
                yield from (Fact((*about, name), field) for name in value)
            elif field != "Configs":
                for inner in value if isinstance(value, list) else [value]:
                    yield from walk(inner, about) if isinstance(inner, dict) else ()

    return set(walk(reply, ()))


def is_clutter(name):
    """The broker also holds its own topics, the proxy's, and the home's under their cluster names."""
    return name.startswith(("_", "warm-up")) or ".prod." in name or name.endswith("-once")


class Standing(NamedTuple):
    """What the differences depend on. The sets are topics, and come from the broker."""

    is_declared: bool
    describable: set[str]
    creatable: set[str]


def as_documented(api, request, user, ours, kafkas):
    """What the home must answer, given what the broker did."""

    def refusal(*about):
        return Fact(about, "ErrorCode", TOPIC_AUTHORIZATION_FAILED)

    def is_describable(fact):
        return not fact.about or fact.about[0] in user.describable

    def absent(fact):
        return fact._replace(value=UNKNOWN_TOPIC_OR_PARTITION)

    match api:
        case "Metadata" if user.is_declared and request["AllowAutoTopicCreation"]:
            return {absent(f) if f.about and f == refusal(*f.about) and is_describable(f) else f for f in kafkas}
        case "Metadata" | "DescribeCluster":
            never = 1 << ALTER | 1 << ALTER_CONFIGS | 1 << CLUSTER_ACTION
            return {f._replace(value=f.value & ~never) if f.field.startswith("Cluster") else f for f in kafkas}
        case "DescribeLogDirs" | "ListConfigResources" | "ListPartitionReassignments":
            return set(filter(is_describable, kafkas))
        case "OffsetForLeaderEpoch":
            hidden = {f for f in kafkas if not is_describable(f)}
            return kafkas - {f for f in hidden if f.field != "listed"} | {refusal(*f.about) for f in hidden}
        case "DeleteTopics":
            return {refusal(*f.about) if f == absent(f) and refusal(*f.about) in ours else f for f in kafkas}
        case "AddPartitionsToTxn" if any(f.value == TOPIC_AUTHORIZATION_FAILED for f in kafkas):
            return {f._replace(value=OPERATION_NOT_ATTEMPTED) if f == absent(f) else f for f in kafkas}
        case "ListGroups" if user.is_declared and ours <= kafkas:
            return ours
        case "StreamsGroupHeartbeat" if request["Topology"] and INTERNAL_TOPIC not in user.creatable:
            return kafkas if Fact((), "ErrorCode", GROUP_AUTHORIZATION_FAILED) in kafkas else {refusal()}
    return kafkas
