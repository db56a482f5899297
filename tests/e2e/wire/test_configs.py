"""Settings of topics and groups are the tenant's; those of brokers are the operator's."""

import pytest

from tests.e2e.wire import errors
from tests.e2e.wire.members import configure_group, group_setting
from tests.e2e.wire.session import eventually

TOPIC, BROKER, LOGGER, CLIENT_METRICS = 2, 4, 8, 16
PUBLIC = {"default.replication.factor", "num.partitions", "message.max.bytes"}
PRIVATE = {"listeners", "advertised.listeners", "log.dirs", "controller.quorum.voters", "ssl.keystore.location"}
ALTERS = ["AlterConfigs", "IncrementalAlterConfigs"]


def describe(client, kind, name, keys=None, version=None):
    resource = {"ResourceType": kind, "ResourceName": name, "ConfigurationKeys": keys}
    (result,) = client.call("DescribeConfigs", version, Resources=[resource], IncludeSynonyms=True)["Results"]
    assert (result["ResourceType"], result["ResourceName"]) == (kind, name)
    return result


def settings(result):
    return {config["Name"]: config["Value"] for config in result["Configs"]}


def resource(kind, name, key, value):
    return {"ResourceType": kind, "ResourceName": name, "Configs": [{"Name": key, "Value": value}]}


def test_a_topics_settings_are_as_the_broker_gives_them(ours, direct, acme):
    ours.create("orders", configs={"retention.ms": "123456789"})
    for version in ours.home.versions("DescribeConfigs"):
        for keys in (None, [], ["retention.ms"]):
            real = describe(direct.home, TOPIC, acme.prefix + "orders", keys, version)
            assert describe(ours.home, TOPIC, "orders", keys, version)["Configs"] == real["Configs"]
            assert settings(real)["retention.ms"] == "123456789"


def test_only_a_few_broker_settings_show(ours, direct):
    name = str(ours.home_id)
    real = settings(describe(direct.home, BROKER, name))
    for version in ours.home.versions("DescribeConfigs"):
        for keys in (None, [], [*PUBLIC, *PRIVATE]):
            result = describe(ours.home, BROKER, name, keys, version)
            assert {key: real[key] for key in PUBLIC}.items() <= settings(result).items()
            assert not PRIVATE & settings(result).keys()
            assert not errors.mentions(result, "127.0.0.1") + errors.mentions(result, real["log.dirs"])
        assert describe(ours.home, BROKER, name, ["listeners"], version)["Configs"] == []


def test_loggers_and_client_metrics_are_refused(ours):
    for version in ours.home.versions("DescribeConfigs"):
        for kind, name in ((LOGGER, str(ours.home_id)), (CLIENT_METRICS, "metrics")):
            result = describe(ours.home, kind, name, version=version)
            assert (result["ErrorCode"], result["Configs"]) == (errors.CLUSTER_AUTHORIZATION_FAILED, [])


@pytest.mark.parametrize("api", ALTERS)
def test_only_the_topic_in_a_mixed_change_reaches_the_broker(watched, relay, direct, acme, api):
    watched.create("orders")
    refused = [
        resource(BROKER, str(watched.home_id), "log.cleaner.backoff.ms", "15000"),
        resource(BROKER, "", "log.cleaner.backoff.ms", "15000"),
        resource(LOGGER, str(watched.home_id), "kafka", "WARN"),
        resource(CLIENT_METRICS, acme.name, "interval.ms", "60000"),
        resource(64, "orders", "from.the", "future"),
    ]
    for version in watched.home.versions(api):
        value = str(10**9 + version)
        reply = watched.home.call(api, version, Resources=[*refused, resource(TOPIC, "orders", "retention.ms", value)])
        outcome = {(r["ResourceType"], r["ResourceName"]): r["ErrorCode"] for r in reply["Responses"]}
        assert outcome.pop((TOPIC, "orders")) == errors.NONE
        assert outcome.pop((64, "orders")) != errors.NONE
        assert list(outcome.values()) == [errors.CLUSTER_AUTHORIZATION_FAILED] * 4
        eventually(lambda v=value: settings(describe(direct.home, TOPIC, acme.prefix + "orders"))["retention.ms"] == v)
    assert {r["ResourceType"] for request in relay.seen(api) for r in request.fields["Resources"]} == {TOPIC}


@pytest.mark.parametrize("api", ALTERS)
@pytest.mark.newest
def test_a_groups_settings_are_each_tenants_own(ours, theirs, direct, acme, api):
    key = "consumer.session.timeout.ms"
    for version in ours.home.versions(api):
        value = str(50_000 + version)
        reply = configure_group(ours, "g", {key: value}, api, version)
        assert (reply["ResourceName"], reply["ErrorCode"]) == ("g", errors.NONE)
        eventually(lambda v=value: group_setting(ours.home, "g", key)["Value"] == v)
        assert group_setting(direct.home, acme.prefix + "g", key)["Value"] == value
        assert group_setting(theirs.home, "g", key)["Value"] != value


def test_altering_or_deleting_a_group_takes_consume_at_home(granted):
    ours, _ = granted({"": ["consume"]}, extra="rights = []")
    refused = errors.GROUP_AUTHORIZATION_FAILED
    assert configure_group(ours, "g", {"consumer.session.timeout.ms": "50000"})["ErrorCode"] == refused
    client = ours.coordinator("g")
    assert errors.code_of(client.call("DeleteGroups", GroupsNames=["g"])) == refused
    assert errors.code_of(client.call("DescribeGroups", 5, Groups=["g"])) == errors.NONE
