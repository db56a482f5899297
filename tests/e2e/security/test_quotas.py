"""Quotas on bytes, connections, topics and partitions, and bounds on topic settings."""

import select
from functools import partial

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic

from tests.e2e.support.waiting import at_once
from tests.e2e.wire import errors, records
from tests.e2e.wire.members import StreamsMember
from tests.e2e.wire.session import Topic, eventually, fetch_request, new_topic, produce_request

from .deployment import POLICY_VIOLATION, REFUSED, is_served

RATE = 100_000


def namespace(tenant, keys):
    return f'\n[namespace."{tenant.name}/prod"]\n{keys}\n'


def quota(tenant, **limits):
    return namespace(tenant, f"quota = {{ {', '.join(f'{key} = {value}' for key, value in limits.items())} }}")


def with_grant(tenant, owner, *actions):
    return tenant.toml(f'grants = {{ "{owner.name}/prod" = {list(actions)} }}')


def create(session, *topics, **more):
    return [t["ErrorCode"] for t in session.home.call("CreateTopics", 7, Topics=list(topics), **more)["Topics"]]


def grow(session, name, count):
    wanted = [{"Name": name, "Count": count, "Assignments": None}]
    return errors.code_of(session.home.call("CreatePartitions", 3, Topics=wanted, TimeoutMs=30_000))


@pytest.mark.parametrize("direction", ["produce", "fetch"])
@pytest.mark.alone
def test_real_clients_are_throttled_and_lose_nothing(start_site, java, librdkafka, acme, beta, direction):
    limit = {f"{direction}_bytes_per_second": RATE}
    site = start_site(acme.toml() + beta.toml() + quota(acme, **limit) + quota(beta, **limit))

    def trip(pair):
        client, tenant = pair
        site.session(tenant).create("orders")
        return client.round_trip(site.access(tenant), "orders", count=4, size=RATE * 3 // 4)

    for seen in at_once(trip, [(java, acme), (librdkafka, beta)]):
        assert (seen.produce_throttle_ms > 0, seen.fetch_throttle_ms > 0) == (
            direction == "produce",
            direction == "fetch",
        )
        assert seen.disconnects == 0


@pytest.mark.parametrize("acks", [0, -1])
def test_connections_that_ignore_throttling_share_one_rate(start_site, broker, acme, beta, orders, acks):
    clients = acme.toml() + with_grant(beta, acme, "produce")
    # One write uses the quota up for longer than the test lasts.
    site = start_site(clients + quota(acme, produce_bytes_per_second=10))
    batch = records.batch(bytes(RATE // 10))
    writers, guest = [site.session(acme).home for _ in range(2)], site.session(beta)
    for _ in range(3):
        for writer in writers:
            writer.send("Produce", 9, **produce_request((Topic(orders), batch), acks=acks))
    stored = partial(broker.operator.end_offset, acme.prefix + orders)
    eventually(stored)

    # Bytes are charged to the writer's home, not to the topic's.
    reply = guest.home.call("Produce", 9, **produce_request((Topic(acme.prefix + orders), batch)))
    assert (errors.found_in(reply), reply["ThrottleTimeMs"]) == (set(), 0)
    assert stored() == 2
    site.reload(clients)
    eventually(stored, lambda count: count == 7)


def test_a_reader_that_ignores_throttling_is_held_back(start_site, broker, acme, orders):
    broker.operator.write(Topic(acme.prefix + orders), bytes(RATE // 2))
    site = start_site(acme.toml() + quota(acme, fetch_bytes_per_second=10), tls=False)
    reader = site.session(acme).home
    first = reader.call("Fetch", 12, **fetch_request(Topic(orders)))
    assert first["ThrottleTimeMs"] > 0
    reader.send("Fetch", 12, **fetch_request(Topic(orders)))
    assert select.select([reader.socket], [], [], 0.5)[0] == []
    site.reload(acme.toml())
    assert reader.receive()["Responses"] == first["Responses"]


def test_connections_are_counted_per_namespace(start_site, acme, beta):
    site = start_site(acme.toml() + beta.toml() + quota(acme, connections=2))
    first, second = site.connect(acme), site.connect(acme)
    assert not site.admits(acme)
    site.logs("quota")
    assert site.admits(beta)
    second.log_in(acme.login, acme.token)
    assert is_served(second)
    first.close()
    eventually(lambda: site.admits(acme))


def test_a_full_quota_is_not_taken_for_a_wrong_token(start_site, acme, beta):
    limit = "[limits]\nfailed_logins_per_minute = 2\n"
    site = start_site(limit + acme.toml() + beta.toml() + quota(acme, connections=1))
    site.connect(acme)
    for _ in range(4):
        with pytest.raises(REFUSED) as failure:
            site.connect(acme)
        assert "password" not in str(failure.value)
    assert site.admits(beta)


def test_topics_are_counted_however_they_came_to_be(start_site, broker, acme, beta, orders):
    site = start_site(acme.toml() + with_grant(beta, acme, "manage") + quota(acme, topics=2))
    ours, guest = site.session(acme), site.session(beta)
    assert create(ours, new_topic("dry"), ValidateOnly=True) == [errors.NONE]
    assert create(ours, new_topic("second"), new_topic("third")) == [errors.NONE, POLICY_VIOLATION]
    assert create(ours, new_topic(orders)) == [errors.TOPIC_ALREADY_EXISTS]
    assert create(guest, new_topic(acme.prefix + "gift"), new_topic("own")) == [POLICY_VIOLATION, errors.NONE]
    asked = ours.home.call("Metadata", 12, Topics=[{"Name": orders}, {"Name": "auto"}], AllowAutoTopicCreation=True)
    assert {t["Name"]: t["ErrorCode"] for t in asked["Topics"]} == {orders: errors.NONE, "auto": POLICY_VIOLATION}

    assert errors.absent_from(ours.home.call("DeleteTopics", 5, TopicNames=["second"], TimeoutMs=30_000))
    eventually(lambda: create(ours, new_topic("third")) == [errors.NONE])
    eventually(ours.listing, lambda names: names == [orders, "third"])


def test_auto_creation_uses_up_the_quota(start_site, acme):
    ours = start_site(acme.toml() + quota(acme, topics=2)).session(acme)
    wanted = [{"Name": f"auto{index}"} for index in range(5)]
    reply = ours.home.call("Metadata", 12, Topics=wanted, AllowAutoTopicCreation=True)
    assert [t["ErrorCode"] for t in reply["Topics"]].count(POLICY_VIOLATION) == 3
    eventually(ours.listing, lambda names: len(names) == 2)
    assert create(ours, new_topic("more")) == [POLICY_VIOLATION]


def test_simultaneous_requests_cannot_overshoot(start_site, acme):
    site = start_site(acme.toml() + quota(acme, topics=3))
    sessions = list(enumerate(site.session(acme) for _ in range(8)))
    codes = at_once(lambda pair: create(pair[1], new_topic(f"t{pair[0]}"))[0], sessions)
    assert sorted(codes) == [errors.NONE] * 3 + [POLICY_VIOLATION] * 5


def test_partitions_are_counted_in_creation_and_growth(start_site, acme, orders):
    ours = start_site(acme.toml() + quota(acme, partitions=5)).session(acme)
    placed = [{"PartitionIndex": index, "BrokerIds": [1]} for index in range(5)]
    assert create(ours, new_topic("wide", 5)) == [POLICY_VIOLATION]
    assert create(ours, new_topic("placed", -1, -1) | {"Assignments": placed}) == [POLICY_VIOLATION]
    assert create(ours, new_topic("narrow", 2)) == [errors.NONE]
    assert [grow(ours, orders, count) for count in (4, 3)] == [POLICY_VIOLATION, errors.NONE]
    assert create(ours, new_topic("default", -1, -1)) == [POLICY_VIOLATION]


def test_a_real_admin_client_shows_the_reason(start_site, acme):
    admin = AdminClient(start_site(acme.toml() + quota(acme, partitions=2)).access(acme).librdkafka_settings())
    with pytest.raises(KafkaException, match="POLICY_VIOLATION.*partitions"):
        admin.create_topics([NewTopic("wide", 3)])["wide"].result(60)


def join_streams_group(session, group, *changelogs):
    part = {"SubtopologyId": "0", "SourceTopics": ["orders"], "StateChangelogTopics": list(changelogs)}
    return StreamsMember(session, group).heartbeat(Topology={"Epoch": 0, "Subtopologies": [part]})["ErrorCode"]


@pytest.mark.parametrize("limit", [{"topics": 2}, {"partitions": 7}], ids=["topics", "partitions"])
def test_a_streams_groups_internal_topics_are_counted(start_site, acme, limit):
    ours = start_site(acme.toml() + quota(acme, **limit)).session(acme)
    ours.create("orders", partitions=3)
    assert join_streams_group(ours, "small", {"Name": "a-changelog"}) == errors.NONE
    ours.await_topic("a-changelog")
    assert join_streams_group(ours, "large", {"Name": "b-changelog"}) == POLICY_VIOLATION
    assert join_streams_group(ours, "small", {"Name": "a-changelog"}) == errors.NONE
    assert ours.listing() == ["a-changelog", "orders"]


BOUNDS = """
topic_settings."retention.ms" = { min = 1000, max = 86400000 }
topic_settings."cleanup.policy" = { allowed = ["delete"] }
topic_settings."replication.factor" = { max = 1 }
"""
OUT_OF_BOUNDS = [
    *(("retention.ms", value) for value in ("999", "86400001", "-1", " 86400001 ")),
    *(("cleanup.policy", value) for value in ("compact", "delete,compact")),
]


def test_topic_settings_are_bounded_wherever_they_are_given(start_site, broker, acme, beta, orders):
    site = start_site(acme.toml() + beta.toml() + namespace(acme, BOUNDS))
    ours = site.session(acme)

    def alter(api, key, value, **more):
        resource = {"ResourceType": 2, "ResourceName": orders, "Configs": [{"Name": key, "Value": value, **more}]}
        return errors.code_of(ours.home.call(api, Resources=[resource]))

    for key, value in OUT_OF_BOUNDS:
        assert create(ours, new_topic("new", configs={key: value})) == [POLICY_VIOLATION]
        assert alter("AlterConfigs", key, value) == alter("IncrementalAlterConfigs", key, value) == POLICY_VIOLATION
        changelog = {"Name": "changelog", "TopicConfigs": [{"Key": key, "Value": value}]}
        assert join_streams_group(ours, "app", changelog) == POLICY_VIOLATION
    assert alter("IncrementalAlterConfigs", "cleanup.policy", "compact", ConfigOperation=2) == POLICY_VIOLATION
    assert create(ours, new_topic("new", replicas=2)) == [POLICY_VIOLATION]
    placed = [{"PartitionIndex": 0, "BrokerIds": [1, 2]}]
    assert create(ours, new_topic("new", -1, -1) | {"Assignments": placed}) == [POLICY_VIOLATION]
    assert ours.listing() == [orders]

    assert alter("IncrementalAlterConfigs", "retention.ms", "86400000") == errors.NONE
    assert create(ours, new_topic("new", configs={"retention.ms": "1000", "segment.ms": "60000"})) == [errors.NONE]
    assert create(site.session(beta), new_topic("new", configs={"retention.ms": "-1"})) == [errors.NONE]
