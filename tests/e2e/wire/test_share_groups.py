"""Share groups, their offsets, and the dead-letter topic that a setting's value names."""

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.errors import NONE, TOPIC_AUTHORIZATION_FAILED, UNKNOWN_TOPIC_ID
from tests.e2e.wire.members import REJECT, ShareMember, configure_group, group_setting, settle_group_settings
from tests.e2e.wire.session import eventually
from tests.e2e.wire.topic_apis import made_up

pytestmark = pytest.mark.newest

DEAD_LETTERS = "errors.deadletterqueue.topic.name"
TAKES_DEAD_LETTERS = {"errors.deadletterqueue.group.enable": "true"}


def joined(session, group, topic, settings=None):
    settle_group_settings(session, group, {"share.auto.offset.reset": "earliest"} | (settings or {}))
    member = ShareMember(session, group)
    member.beat(SubscribedTopicNames=[topic.name])
    member.await_topics(topic)
    member.open_session()
    return member


def acquire(member, topic, version=None):
    def values():
        entries = member.fetch(topic, version=version)["Responses"]
        return [value for e in entries for p in e["Partitions"] for value in records.values(p["Records"])]

    return eventually(values)


def codes(reply, key="TopicId"):
    return {entry[key]: errors.code_of(entry) for entry in reply["Responses"]}


def test_fetch_and_acknowledge(ours, theirs, acme):
    own, foreign, unknown = ours.create("jobs"), theirs.create("jobs"), made_up()
    theirs.write(foreign, b"secret")
    member = joined(ours, "g", own)
    for offset, version in enumerate(ours.any.versions("ShareFetch")):
        ours.write(own, b"job %d" % offset)
        assert acquire(member, own, version) == [b"job %d" % offset]
        reply = member.acknowledge(foreign, own, unknown, offset=offset, version=version)
        assert codes(reply) == {foreign.id: UNKNOWN_TOPIC_ID, own.id: NONE, unknown.id: UNKNOWN_TOPIC_ID}

        reply = member.fetch(foreign, unknown, version=version)
        assert codes(reply)[foreign.id] == codes(reply)[unknown.id] == UNKNOWN_TOPIC_ID
        assert not errors.mentions(reply, "secret")

    group = member.describe()
    (described,) = group["Members"]
    assert (group["GroupId"], described["SubscribedTopicNames"]) == ("g", ["jobs"])
    assert [t["TopicName"] for t in described["Assignment"]["TopicPartitions"]] == ["jobs"]
    assert not errors.mentions(group, acme.name)
    assert ShareMember(theirs, "g").describe()["ErrorCode"] == errors.GROUP_ID_NOT_FOUND


def test_a_refused_topic_fails_the_whole_heartbeat(ours, beta):
    member = ShareMember(ours, "g")
    assert member.heartbeat(SubscribedTopicNames=["jobs", beta.prefix + "jobs"])["ErrorCode"] == (
        TOPIC_AUTHORIZATION_FAILED
    )
    assert member.describe()["ErrorCode"] == errors.GROUP_ID_NOT_FOUND


def test_offsets_are_described_altered_and_deleted(ours, theirs, beta):
    jobs, foreign = ours.create("jobs"), theirs.create("jobs")
    ours.write(jobs, b"a", b"b", b"c")
    joined(ours, "g", jobs).leave()
    client, refused = ours.coordinator("g"), beta.prefix + "jobs"

    def offsets(names, version=None):
        wanted = names and [{"TopicName": name, "Partitions": [0]} for name in names]
        reply = client.call("DescribeShareGroupOffsets", version, Groups=[{"GroupId": "g", "Topics": wanted}])
        assert foreign.id not in [value for _, value in errors.leaves(reply)]
        (group,) = reply["Groups"]
        assert (group["GroupId"], group["ErrorCode"]) == ("g", NONE)
        return {t["TopicName"]: errors.code_of(t) or t["Partitions"][0]["StartOffset"] for t in group["Topics"]}

    wanted = [{"TopicName": name, "Partitions": [{"StartOffset": 2}]} for name in (refused, "jobs")]
    reply = client.call("AlterShareGroupOffsets", GroupId="g", Topics=wanted)
    assert codes(reply, "TopicName") == {refused: TOPIC_AUTHORIZATION_FAILED, "jobs": NONE}
    for version in client.versions("DescribeShareGroupOffsets"):
        assert offsets(None, version) == {"jobs": 2}
        assert offsets([], version) == {}
        assert offsets([refused], version) == {refused: TOPIC_AUTHORIZATION_FAILED}
        assert offsets([refused, "jobs"], version) == {refused: TOPIC_AUTHORIZATION_FAILED, "jobs": 2}

    reply = client.call("DeleteShareGroupOffsets", GroupId="g", Topics=[{"TopicName": n} for n in (refused, "jobs")])
    assert codes(reply, "TopicName") == {refused: TOPIC_AUTHORIZATION_FAILED, "jobs": NONE}
    assert offsets(None) == {}


def test_a_rejected_record_goes_to_the_tenants_own_dead_letter_topic(ours, direct, acme):
    jobs, dead = ours.create("jobs"), ours.create("dead", configs=TAKES_DEAD_LETTERS)
    ours.write(jobs, b"poison")
    member = joined(ours, "g", jobs, {DEAD_LETTERS: "dead", "errors.deadletterqueue.copy.record.enable": "true"})
    assert group_setting(direct.home, acme.prefix + "g", DEAD_LETTERS)["Value"] == acme.prefix + "dead"
    for version in ours.home.versions("DescribeConfigs"):
        setting = group_setting(ours.home, "g", DEAD_LETTERS, version)
        assert (setting["Value"], setting["Synonyms"][0]["Value"]) == ("dead", "dead")

    assert acquire(member, jobs) == [b"poison"]
    assert codes(member.acknowledge(jobs, offset=0, verdict=REJECT)) == {jobs.id: NONE}
    assert eventually(lambda: ours.read(dead)) == [b"poison"]


@pytest.mark.parametrize("api", ["AlterConfigs", "IncrementalAlterConfigs"])
def test_the_dead_letter_topic_takes_the_right_to_produce(granted, beta, api):
    ours, theirs = granted({"inbox": ["produce"], "rates": ["consume"]})
    theirs.create_all("inbox", "rates", "secret", configs=TAKES_DEAD_LETTERS)
    for version in ours.home.versions(api):
        for name in ("rates", "secret"):
            reply = configure_group(ours, "g", {DEAD_LETTERS: beta.prefix + name}, api, version)
            assert (reply["ResourceName"], reply["ErrorCode"]) == ("g", TOPIC_AUTHORIZATION_FAILED)
        # Blank means no dead-letter topic, and is not a name.
        for value in (beta.prefix + "inbox", ""):
            assert configure_group(ours, "g", {DEAD_LETTERS: value}, api, version)["ErrorCode"] == NONE
            eventually(lambda v=value: group_setting(ours.home, "g", DEAD_LETTERS)["Value"] == v)


def test_other_ways_to_write_the_setting_cannot_name_a_foreign_topic(ours, theirs, direct, acme, beta):
    """Kafka trims a value, and can append to one."""
    theirs.create("secret", configs=TAKES_DEAD_LETTERS)
    append = 2
    for value, operation in ((f" {beta.prefix}secret ", 0), (beta.prefix + "secret", append)):
        config = {"Name": DEAD_LETTERS, "Value": value, "ConfigOperation": operation}
        resource = {"ResourceType": 32, "ResourceName": "g", "Configs": [config]}
        assert errors.found_in(ours.home.call("IncrementalAlterConfigs", Resources=[resource]))
    assert group_setting(direct.home, acme.prefix + "g", DEAD_LETTERS)["Value"] == ""


def test_a_large_share_fetch_with_a_refusal_in_the_middle(ours, theirs):
    first, last = ours.create_all("first", "last")
    foreign, values = theirs.create("secret"), {first: b"f" * 900_000, last: b"l" * 300_000}
    member = joined(ours, "g", first)
    member.beat(SubscribedTopicNames=["first", "last"])
    member.await_topics(first, last)
    for version in ours.any.versions("ShareFetch"):
        for topic, value in values.items():
            ours.write(topic, value)
        fetched = {}

        def fetch_more(fetched=fetched, version=version):
            reply = member.fetch(first, foreign, last, version=version)
            assert codes(reply)[foreign.id] == UNKNOWN_TOPIC_ID
            for entry in reply["Responses"]:
                for value in records.values(entry["Partitions"][0]["Records"]):
                    fetched[entry["TopicId"]] = hash(value)
            return len(fetched) == len(values)

        eventually(fetch_more)
        assert fetched == {topic.id: hash(value) for topic, value in values.items()}
