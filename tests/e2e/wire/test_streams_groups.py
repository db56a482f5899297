"""Streams groups, whose topology names topics and has the broker create some."""

import pytest

from tests.e2e.wire import errors
from tests.e2e.wire.members import StreamsMember
from tests.e2e.wire.session import eventually

pytestmark = pytest.mark.newest

ENDPOINT = {"Host": "app.example.com", "Port": 8080}


def topology(source="orders", changelog="app-changelog", repartition="app-repartition", sink=None, **more):
    settings = [{"Key": "cleanup.policy", "Value": "compact"}]
    first = {"SubtopologyId": "0", "SourceTopics": [source], "RepartitionSinkTopics": [sink or repartition], **more}
    second = {
        "SubtopologyId": "1",
        "RepartitionSourceTopics": [{"Name": repartition}],
        "StateChangelogTopics": [{"Name": changelog, "TopicConfigs": settings}],
    }
    return {"Epoch": 0, "Subtopologies": [first, second]}


def test_a_topology_runs_under_the_tenants_names(ours, theirs, direct, acme):
    ours.create("orders")
    for version in ours.any.versions("StreamsGroupHeartbeat"):
        member = StreamsMember(ours, f"app{version}", version)
        replies = [member.beat(Topology=topology(), UserEndpoint=ENDPOINT)]

        def endpoints(member=member, replies=replies):
            tasks = next((r["ActiveTasks"] for r in reversed(replies) if r["ActiveTasks"]), [])
            replies.append(member.beat(ActiveTasks=tasks, StandbyTasks=[], WarmupTasks=[], EndpointInformationEpoch=-1))
            return [entry for entry in replies[-1]["PartitionsByUserEndpoint"] or [] if entry["ActivePartitions"]]

        (served,) = eventually(endpoints)
        assert served["UserEndpoint"] == ENDPOINT
        assert sorted(p["Topic"] for p in served["ActivePartitions"]) == ["app-repartition", "orders"]
        assert not errors.mentions(replies, acme.name)

        for describe_version in ours.any.versions("StreamsGroupDescribe"):
            group = member.describe(describe_version)
            first, second = sorted(group["Topology"]["Subtopologies"], key=lambda s: s["SubtopologyId"])
            assert (first["SourceTopics"], first["RepartitionSinkTopics"]) == (["orders"], ["app-repartition"])
            assert second["StateChangelogTopics"][0]["Name"] == "app-changelog"
            assert (group["GroupId"], group["Members"][0]["UserEndpoint"]) == (member.group, ENDPOINT)
            assert not errors.mentions(group, acme.name)
    direct.await_topic(acme.prefix + "app-changelog")
    assert ours.listing() == ["app-changelog", "app-repartition", "orders"]
    assert StreamsMember(theirs, "app0").describe()["ErrorCode"] == errors.GROUP_ID_NOT_FOUND


def test_status_text_names_topics_as_the_client_does(ours, acme):
    (status,) = StreamsMember(ours, "app").beat(Topology=topology("absent"))["Status"]
    assert "absent" in status["StatusDetail"]
    assert acme.name not in status["StatusDetail"]


@pytest.mark.parametrize("place", ["source", "changelog", "repartition", "sink"])
def test_a_refused_topic_fails_the_whole_heartbeat(ours, beta, place):
    member = StreamsMember(ours, "app")
    reply = member.heartbeat(Topology=topology(**{place: beta.prefix + "secret"}))
    assert reply["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
    assert member.describe()["ErrorCode"] == errors.GROUP_ID_NOT_FOUND


def test_internal_topics_are_not_made_without_manage(granted, direct, acme):
    ours, theirs = granted({}, extra='rights = ["produce", "consume"]')
    direct.create(acme.prefix + "orders")
    member = StreamsMember(ours, "app")
    reply = member.heartbeat(Topology=topology())
    assert reply["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
    theirs.create("later")  # Topics are made in order, so a wrong one would show by now.
    assert ours.listing() == ["orders"]


def test_a_source_pattern_is_rejected_as_by_kafka(ours, direct, acme):
    wanted = topology(SourceTopicRegex=[".*"])
    expected = StreamsMember(direct, acme.name).heartbeat(Topology=wanted)["ErrorCode"]
    assert StreamsMember(ours, "app").heartbeat(Topology=wanted)["ErrorCode"] == expected != errors.NONE


def test_a_topology_description_gets_kafkas_answer(ours, direct, acme):
    described = {"Subtopologies": [{"SubtopologyId": "0", "Nodes": [{"Name": "n", "SourceTopics": ["orders"]}]}]}

    def update(session, group):
        fields = {"GroupId": group, "MemberId": "m", "TopologyDescription": described}
        return session.coordinator(group).call("StreamsGroupTopologyDescriptionUpdate", **fields)

    assert update(ours, "app") == update(direct, acme.name)
