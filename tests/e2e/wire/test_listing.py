"""Requests for everything give the tenant's own, and requests for nothing give nothing."""

import pytest

from tests.e2e.wire import errors
from tests.e2e.wire.session import eventually, offsets_request

OWN = ["orders", "orders.v2"]


@pytest.fixture
def crowded(ours, direct, acme, beta):
    """acme's session, on a cluster whose other topics sort before, after and close to its own."""
    direct.create_all(
        f"{acme.name}.pro.x",
        f"{acme.name}.prod2.x",
        f"{acme.name}2.prod.orders",
        f"{acme.name}-unprefixed",
        beta.prefix + "orders",
        partitions=2,
    )
    ours.create_all(*OWN, partitions=2)
    return ours


def names(entries):
    return sorted(entry["Name"] for entry in entries)


def test_metadata_null_and_empty(crowded):
    client = crowded.home
    assert names(client.call("Metadata", 0, Topics=[])["Topics"]) == OWN
    for version in client.versions("Metadata", 1):
        assert names(client.call("Metadata", version, Topics=None)["Topics"]) == OWN
        assert client.call("Metadata", version, Topics=[])["Topics"] == []


def test_offset_fetch_null_and_empty(ours, theirs, direct, acme, beta):
    ours.commit("g", *ours.create_all(*OWN), offset=7)
    foreign = theirs.create("orders")
    theirs.commit("g", foreign, offset=9)
    # As left behind by a grant that has since been taken away.
    direct.commit(acme.prefix + "g", foreign.spelled(beta.prefix + "orders"))
    client = ours.coordinator("g")
    labels = {ours.describe(name)["TopicId"]: name for name in OWN}

    def offsets(version, topics):
        reply = client.call("OffsetFetch", version, **offsets_request("g", topics))
        group = reply["Groups"][0] if version >= 8 else reply
        assert group.get("GroupId", "g") == "g"
        return {
            t["Name"] if version < 10 else labels[t["TopicId"]]: t["Partitions"][0]["CommittedOffset"]
            for t in group["Topics"]
        }

    for version in client.versions("OffsetFetch", 2):
        assert offsets(version, None) == dict.fromkeys(OWN, 7)
        assert offsets(version, []) == {}


def test_log_dirs_show_own_sizes_and_nothing_of_the_disk(crowded, direct, acme, beta):
    crowded.write(crowded.create("sized"), b"x" * 5000)
    real = direct.home.call("DescribeLogDirs", Topics=[])["Results"][0]

    def sizes(version, *wanted):
        topics = None if wanted == (None,) else [{"Topic": n, "Partitions": [0]} for n in wanted]
        reply = crowded.home.call("DescribeLogDirs", version, Topics=topics)
        assert not errors.mentions(reply, real["LogDir"])
        for directory in reply["Results"]:
            assert (directory.get("TotalBytes", -1), directory.get("UsableBytes", -1)) == (-1, -1)
        return {
            topic["Name"]: topic["Partitions"][0]["PartitionSize"]
            for directory in reply["Results"]
            for topic in directory["Topics"]
            if topic["Partitions"]
        }

    for version in crowded.home.versions("DescribeLogDirs"):
        everything = sizes(version, None)
        assert sorted(everything) == [*OWN, "sized"]
        assert everything["sized"] > 5000
        assert sizes(version) == {}
        assert sizes(version, beta.prefix + "orders") == {}
        assert list(sizes(version, beta.prefix + "orders", "sized")) == ["sized"]
        assert list(sizes(version, acme.prefix + "sized")) == [acme.prefix + "sized"]


def test_reassignments_show_only_own_topics(start_relay, start_proxy, log_in, acme, beta):
    """Reassignments of empty topics end at once, so the relay says that some are under way."""

    def under_way(request, reply):
        asked = request.fields["Topics"]
        moving = [acme.prefix + "orders", beta.prefix + "orders"]
        reply["Topics"] = [
            {"Name": name, "Partitions": [{"Replicas": [1, 2], "AddingReplicas": [2]}]}
            for name in moving
            if asked is None or name in names(asked)
        ]

    relay = start_relay(edits={"ListPartitionReassignments": under_way})
    ours = log_in(start_proxy(acme.toml() + beta.toml(), bootstrap=relay.bootstrap), acme)

    def moving(wanted):
        topics = wanted and [{"Name": name, "PartitionIndexes": [0]} for name in wanted]
        return names(ours.home.call("ListPartitionReassignments", 0, Topics=topics)["Topics"])

    assert moving(None) == ["orders"]
    assert moving([acme.prefix + "orders"]) == [acme.prefix + "orders"]
    assert moving([]) == []
    assert moving([beta.prefix + "orders"]) == []


def pages(client, wanted, limit, cursor=None):
    """Follows the cursor as Kafka's admin client does; yields each reply."""
    for _ in range(100):
        topics = [{"Name": name} for name in wanted]
        asked = {"Topics": topics, "ResponsePartitionLimit": limit, "Cursor": cursor}
        reply = client.call("DescribeTopicPartitions", 0, **asked)
        yield reply
        if (cursor := reply["NextCursor"]) is None:
            return
        finished = set(names(reply["Topics"])) - {cursor["TopicName"]}
        wanted = [name for name in wanted if name not in finished]
    pytest.fail("the pages never end")


def partitions_in(replies):
    return [
        (topic["Name"], partition["PartitionIndex"])
        for reply in replies
        for topic in reply["Topics"]
        for partition in topic["Partitions"]
    ]


@pytest.mark.parametrize("wanted", [[], OWN], ids=["all", "named"])
def test_paging_gives_each_own_partition_once(crowded, wanted):
    for limit in (1, 2, 3, 4, 2000):
        replies = list(pages(crowded.home, wanted, limit))
        assert partitions_in(replies) == [(name, p) for name in OWN for p in (0, 1)]
        assert all(0 < len(partitions_in([reply])) <= limit for reply in replies)
        assert all(reply["NextCursor"]["TopicName"] in OWN for reply in replies[:-1])


@pytest.mark.parametrize("named", [False, True])
def test_paging_when_listed_names_sort_unlike_cluster_names(granted, beta, named):
    ours, theirs = granted({"": ["consume"]}, listed=True)
    ours.create_all("0-first", "zz-last", partitions=2)
    theirs.create("rates", partitions=2)
    listed = ["0-first", beta.prefix + "rates", "zz-last"]
    for limit in (1, 2, 3, 5):
        found = partitions_in(pages(ours.home, listed if named else [], limit))
        assert sorted(found) == [(name, p) for name in listed for p in (0, 1)]


def test_a_cursor_on_a_foreign_topic_shows_nothing_of_it(crowded, beta):
    cursor = {"TopicName": beta.prefix + "orders", "PartitionIndex": 0}
    found = partitions_in(pages(crowded.home, [], 1, cursor))
    assert {name for name, _ in found} <= set(OWN)


@pytest.mark.newest
def test_config_resources(crowded, theirs):
    topic, broker, logger, metrics, group = 2, 4, 8, 16, 32
    setting = [{"Name": "consumer.session.timeout.ms", "Value": "50000"}]
    for session, name in ((crowded, "our-group"), (theirs, "their-group")):
        resource = {"ResourceType": group, "ResourceName": name, "Configs": setting}
        assert errors.absent_from(session.home.call("IncrementalAlterConfigs", Resources=[resource]))

    def listed(*types):
        reply = crowded.home.call("ListConfigResources", 1, ResourceTypes=list(types))
        return sorted((r["ResourceType"], r["ResourceName"]) for r in reply["ConfigResources"])

    own = [(topic, name) for name in OWN] + [(group, "our-group")]
    eventually(lambda: listed(topic, group), lambda found: found == own)
    assert [resource for resource in listed() if resource[0] != broker] == own
    assert listed(topic) == own[:-1]
    assert listed(logger) == listed(metrics) == []
    assert crowded.home.call("ListConfigResources", 0)["ConfigResources"] == []


def test_a_listing_mapped_on_another_thread_keeps_its_place_and_shows_only_own_topics(crowded, proxy):
    long_names = [f"{number:03}".ljust(210, "x") for number in range(170)]
    crowded.create_all(*long_names)
    client = crowded.home
    for version in client.versions("Metadata", 1):
        client.send("Metadata", version, Topics=None)
        client.send("Metadata", version, Topics=[{"Name": "orders"}])
        listing, single = client.receive(), client.receive()
        assert names(listing["Topics"]) == sorted(long_names + OWN)
        assert {broker["Port"] for broker in listing["Brokers"]} <= set(proxy.broker_ports)
        assert names(single["Topics"]) == ["orders"]
    assert errors.found_in(client.call("DeleteTopics", 5, TopicNames=long_names, TimeoutMs=30_000)) == set()
