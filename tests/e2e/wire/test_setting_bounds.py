"""A bound on a topic setting holds when a request leaves the setting out."""

import pytest

from devtools import kafka
from tests.e2e.wire import errors
from tests.e2e.wire.members import StreamsMember
from tests.e2e.wire.session import Session, eventually, new_topic

TOPIC, DELETE, SET_ON_TOPIC = 2, 1, 1
POLICY_VIOLATION = 44
BOUNDS = """
"retention.ms" = { max = 3600000 }
"retention.bytes" = { max = 5000000 }
"segment.ms" = { max = 900000, default = 600000 }
"min.compaction.lag.ms" = { min = 5 }
"compression.type" = { allowed = ["zstd", "lz4"] }
"max.message.bytes" = { max = 2000000 }
"no.such.setting" = { max = 1 }
"replication.factor" = { min = 2 }
"""
BOUNDED = {
    "retention.ms": "3600000",
    "retention.bytes": "5000000",
    "segment.ms": "600000",
    "min.compaction.lag.ms": "5",
    "compression.type": "zstd",
}


def policy(tenant, bounds):
    return f'[namespace."{tenant.name}/prod".topic_settings]\n{bounds}\n{tenant.toml()}'


@pytest.fixture
def bounded(start_proxy, log_in, acme):
    return log_in(start_proxy(policy(acme, BOUNDS)), acme)


def settings_of(session, name):
    """Those that the topic has of its own."""
    resource = {"ResourceType": TOPIC, "ResourceName": name, "ConfigurationKeys": None}
    (result,) = session.home.call("DescribeConfigs", 4, Resources=[resource])["Results"]
    return {entry["Name"]: entry["Value"] for entry in result["Configs"] if entry["ConfigSource"] == SET_ON_TOPIC}


def made_with(direct, name):
    direct.await_topic(name)
    return settings_of(direct, name), len(direct.describe(name)["Partitions"][0]["ReplicaNodes"])


def test_a_new_topic_gets_the_default_or_the_nearest_allowed_value(bounded, direct, acme):
    wanted = [new_topic("bare", -1, -1), new_topic("own", 1, 3, {"retention.ms": "1000"})]
    assert errors.absent_from(bounded.home.call("CreateTopics", 7, Topics=wanted))
    assert made_with(direct, acme.prefix + "bare") == (BOUNDED, 2)
    assert made_with(direct, acme.prefix + "own") == (BOUNDED | {"retention.ms": "1000"}, 3)
    for name in ("retention.ms", "retention.bytes"):
        reply = bounded.home.call("CreateTopics", 7, Topics=[new_topic("endless", 1, 2, {name: "-1"})])
        assert errors.found_in(reply) == {POLICY_VIOLATION}


def test_a_maximum_alone_holds_for_a_topic_with_no_settings(start_proxy, log_in, direct, acme):
    log_in(start_proxy(policy(acme, '"retention.ms" = { max = 3600000 }')), acme).create("orders")
    assert settings_of(direct, acme.prefix + "orders") == {"retention.ms": "3600000"}


def test_an_auto_created_topic_gets_them_too(bounded, direct, acme):
    for version in (1, 12):
        name = f"v{version}"
        reply = bounded.home.call("Metadata", version, Topics=[{"Name": name}], AllowAutoTopicCreation=True)
        assert [topic["Name"] for topic in reply["Topics"]] == [name]
        assert made_with(direct, acme.prefix + name) == (BOUNDED, 2)


def test_a_reset_goes_back_to_them(bounded, direct, acme):
    own = {"retention.ms": "1000", "segment.ms": "1000", "max.message.bytes": "1000"}
    bounded.create("orders", configs=own, replicas=sorted(bounded.addresses))

    def alter(api, settings, expected):
        resource = {"ResourceType": TOPIC, "ResourceName": "orders", "Configs": settings}
        assert errors.absent_from(bounded.home.call(api, Resources=[resource]))
        eventually(lambda: settings_of(direct, acme.prefix + "orders"), lambda found: found == expected)

    resets = [{"Name": name, "ConfigOperation": DELETE, "Value": None} for name in own]
    alter("IncrementalAlterConfigs", resets, BOUNDED)
    alter("AlterConfigs", [{"Name": "retention.ms", "Value": "7"}], BOUNDED | {"retention.ms": "7"})
    alter("AlterConfigs", [{"Name": "retention.ms", "Value": None}], BOUNDED)


def topology(source="orders"):
    changelog = {"Name": "changelog", "TopicConfigs": [{"Key": "cleanup.policy", "Value": "compact"}]}
    store = {"SubtopologyId": "0", "SourceTopics": [source], "StateChangelogTopics": [changelog]}
    return {"Epoch": 0, "Subtopologies": [store]}


@pytest.mark.newest
def test_a_streams_groups_topics_get_them_and_members_still_join_after_the_bounds_change(
    bounded, start_proxy, log_in, direct, acme
):
    direct.create(acme.prefix + "orders")
    StreamsMember(bounded, "app").beat(Topology=topology())
    assert made_with(direct, acme.prefix + "changelog") == (BOUNDED | {"cleanup.policy": "compact"}, 2)

    for bounds in ('"retention.ms" = { max = 5000 }\n"flush.ms" = { max = 9 }', ""):
        later = log_in(start_proxy(policy(acme, bounds)), acme)
        StreamsMember(later, "app").beat(Topology=topology())
        changed = StreamsMember(later, "app").heartbeat(Topology=topology("other"))
        assert changed["ErrorCode"] == errors.INVALID_REQUEST


def test_the_brokers_own_settings_count(tmp_path, start_proxy, log_in, closing, acme):
    properties = {"auto.create.topics.enable": "false", "log.retention.minutes": 30, "log.roll.hours": 1}
    broker = closing(kafka.Cluster(tmp_path / "kafka", properties=properties))
    bounds = '"retention.ms" = { max = 3600000 }\n"segment.ms" = { min = 7200000, max = 9000000 }'
    ours = log_in(start_proxy(policy(acme, bounds), bootstrap=broker.bootstrap), acme)
    reply = ours.home.call("Metadata", 12, Topics=[{"Name": "by-use"}], AllowAutoTopicCreation=True)
    assert errors.found_in(reply) == {errors.UNKNOWN_TOPIC_OR_PARTITION}
    ours.create("orders")
    assert ours.listing() == ["orders"]
    assert settings_of(closing(Session(broker.bootstrap)), acme.prefix + "orders") == {"segment.ms": "7200000"}


def test_an_ontologys_topic_is_made_within_the_bounds(start_proxy, direct, acme):
    start_proxy(f'[namespace."{acme.name}/prod".ontology.Meter]\nnotification = false\n' + policy(acme, BOUNDS))
    assert made_with(direct, f"ONTOLOGY-PROD-{acme.name}-METER".upper()) == (BOUNDED, 2)
