"""An empty group or transactional id gets the answer that Kafka gives."""

import pytest

from tests.e2e.wire import errors, records
from tests.e2e.wire.members import GROUP_RESOURCE, ConsumerMember, new_member_id, subscription
from tests.e2e.wire.session import TRANSACTION_KEY, commit_request, offsets_request, produce_request

SETTING = {"Name": "consumer.session.timeout.ms", "Value": "50000"}


def classic_requests(topic):
    partitions = [{"Name": topic.name, "Partitions": [{"PartitionIndex": 0}]}]
    protocols = [{"Name": "range", "Metadata": subscription(topic.name)}]
    return {
        "FindCoordinator": {"Key": "", "CoordinatorKeys": [""]},
        "JoinGroup": {"SessionTimeoutMs": 10_000, "ProtocolType": "consumer", "Protocols": protocols},
        "SyncGroup": {"MemberId": "m", "ProtocolType": "consumer", "ProtocolName": "range"},
        "Heartbeat": {"MemberId": "m"},
        "LeaveGroup": {"MemberId": "m", "Members": [{"MemberId": "m"}]},
        "OffsetCommit": commit_request("", topic),
        "OffsetFetch": offsets_request("", [topic]),
        "DescribeGroups": {"Groups": [""]},
        "OffsetDelete": {"Topics": partitions},
    }


def newer_requests(topic):
    joining = {"MemberId": new_member_id(), "SubscribedTopicNames": [topic.name]}
    resource = {"ResourceType": GROUP_RESOURCE, "ResourceName": ""}
    return {
        "ConsumerGroupHeartbeat": joining | ConsumerMember.joining,
        "ShareGroupHeartbeat": joining,
        "StreamsGroupHeartbeat": {"MemberId": new_member_id()},
        "ConsumerGroupDescribe": {"GroupIds": [""]},
        "ShareGroupDescribe": {"GroupIds": [""]},
        "StreamsGroupDescribe": {"GroupIds": [""]},
        "ShareFetch": {"GroupId": None, "MemberId": new_member_id()},
        "ShareAcknowledge": {"GroupId": None, "MemberId": new_member_id(), "ShareSessionEpoch": 1},
        "DescribeShareGroupOffsets": {"Groups": [{"GroupId": "", "Topics": None}]},
        "AlterShareGroupOffsets": {"Topics": [{"TopicName": topic.name, "Partitions": [{}]}]},
        "DeleteShareGroupOffsets": {"Topics": [{"TopicName": topic.name}]},
        "DescribeConfigs": {"Resources": [resource]},
        "AlterConfigs": {"Resources": [resource | {"Configs": [SETTING]}]},
        "IncrementalAlterConfigs": {"Resources": [resource | {"Configs": [SETTING]}]},
    }


def transaction_requests(topic):
    return {
        "FindCoordinator": {"Key": "", "CoordinatorKeys": [""], "KeyType": TRANSACTION_KEY},
        "InitProducerId": {"TransactionalId": "", "TransactionTimeoutMs": 1000},
        "AddPartitionsToTxn": {"V3AndBelowTopics": [{"Name": topic.name, "Partitions": [0]}]},
        "AddOffsetsToTxn": {"GroupId": "g"},
        "EndTxn": {},
        "DescribeTransactions": {"TransactionalIds": [""]},
        "Produce": produce_request((topic, records.batch(b"x")), TransactionalId=""),
    }


@pytest.mark.parametrize(
    "requests", [classic_requests, transaction_requests, pytest.param(newer_requests, marks=pytest.mark.newest)]
)
def test_an_empty_id_gets_kafkas_answer(ours, direct, acme, requests):
    orders = ours.create("orders")

    def answers(session, topic):
        found = {}
        for api, fields in requests(topic).items():
            client = session.home if api == "Produce" else session.coordinator("")
            for version in ours.any.versions(api, last=3 if api == "AddPartitionsToTxn" else 99):
                found[api, version] = errors.found_in(client.call(api, version, **fields))
        return found

    assert answers(ours, orders) == answers(direct, orders.spelled(acme.prefix + "orders"))


def test_the_empty_group_is_each_tenants_own(ours, theirs):
    ours.commit("", ours.create("orders"), offset=1)
    theirs.commit("", theirs.create("orders"), offset=2)
    assert errors.absent_from(ours.coordinator("").call("DeleteGroups", GroupsNames=[""]))
    assert (ours.committed(""), theirs.committed("")) == ({}, {"orders": 2})
