"""Operations on offsets and groups. A group has one member, since several are assigned by their random ids."""

from tests.e2e.wire import errors, records
from tests.e2e.wire.members import assignment, new_member_id, subscription
from tests.e2e.wire.session import commit_request, eventually, offsets_request, produce_request

GROUPS, SHARE_GROUPS = ["billing", "com.example.app", "a/b"], ["workers", "more.workers"]


def any_group(p, names=(*GROUPS, *SHARE_GROUPS)):
    return p.tag + p.chance.choice(names)


def find_coordinator(p):
    keys = [p.tag + name for name in p.chance.sample(GROUPS, 2)]
    p.call("FindCoordinator", Key=keys[0], CoordinatorKeys=keys, KeyType=p.chance.randint(0, 1))


def commit_offsets(p):
    group = any_group(p, GROUPS)
    _, member, epoch = p.members.get(group, (None, "", -1))
    request = commit_request(group, *p.some_topics(), offset=p.chance.randrange(9))
    p.call("OffsetCommit", MemberId=member, GenerationIdOrMemberEpoch=epoch, **request)


def fetch_offsets(p):
    topics = p.chance.choice([None, p.some_topics()])
    p.call("OffsetFetch", p.version("OffsetFetch", 1 if topics else 2), **offsets_request(any_group(p), topics))


def delete_offsets(p):
    wanted = [{"Name": t.name, "Partitions": [{"PartitionIndex": 0}]} for t in p.some_topics()]
    p.call("OffsetDelete", GroupId=any_group(p), Topics=wanted)


def list_groups(p):
    p.call(
        "ListGroups",
        StatesFilter=p.chance.choice([[], ["Empty"]]),
        TypesFilter=p.chance.choice([[], ["classic", "share"]]),
    )


def describe_groups(p):
    groups = [p.tag + name for name in p.chance.sample(GROUPS, 2)]
    p.call("DescribeGroups", Groups=groups, IncludeAuthorizedOperations=p.chance.random() < 0.5)
    p.call(p.chance.choice(["ConsumerGroupDescribe", "ShareGroupDescribe", "StreamsGroupDescribe"]), GroupIds=groups)


def delete_groups(p):
    p.call("DeleteGroups", GroupsNames=[any_group(p)])


def classic_step(p):
    group = any_group(p, GROUPS)
    kind, member, generation = p.members.get(group, ("classic", "", -1))
    if kind != "classic":
        return
    who = {"GroupId": group, "MemberId": member}
    if member and p.chance.random() < 0.6:
        p.call("Heartbeat", GenerationId=generation, **who)
        p.call("LeaveGroup", Members=[{"MemberId": member}], **who)
        del p.members[group]
        return
    names, version = [t.name for t in p.some_topics()], p.version("JoinGroup")
    protocols = [{"Name": "range", "Metadata": subscription(*names, version=p.chance.randint(0, 3), owned=names[:1])}]
    joining = {
        "SessionTimeoutMs": 600_000,
        "RebalanceTimeoutMs": 60_000,
        "ProtocolType": "consumer",
        "Protocols": protocols,
    }
    reply = p.call("JoinGroup", version, **who, **joining)
    who["MemberId"] = reply["MemberId"]
    if reply["ErrorCode"] == errors.MEMBER_ID_REQUIRED:
        reply = p.call("JoinGroup", version, **who, **joining)
    shares = [{"MemberId": who["MemberId"], "Assignment": assignment(*names, version=p.chance.randint(0, 3))}]
    p.call(
        "SyncGroup",
        GenerationId=reply["GenerationId"],
        ProtocolType="consumer",
        ProtocolName="range",
        Assignments=shares,
        **who,
    )
    p.members[group] = ("classic", who["MemberId"], reply["GenerationId"])


def consumer_step(p):
    """A member joins, is assigned, commits, is described, and leaves before its session can run out."""
    group = any_group(p, GROUPS)
    if group in p.members:
        return
    who = {"GroupId": group, "MemberId": "member", "RebalanceTimeoutMs": 60_000}
    version, epoch, owned = p.version("ConsumerGroupHeartbeat"), 0, []
    for _ in range(p.chance.randint(1, 2)):
        names = [t.name for t in p.some_topics()]
        for change in ({"SubscribedTopicNames": names}, {}):
            reply = p.call("ConsumerGroupHeartbeat", version, MemberEpoch=epoch, TopicPartitions=owned, **who, **change)
            epoch = reply["MemberEpoch"]
            owned = reply["Assignment"]["TopicPartitions"] if reply["Assignment"] else owned
    request = commit_request(group, *p.some_topics(), MemberId="member", GenerationIdOrMemberEpoch=epoch)
    p.call("OffsetCommit", p.version("OffsetCommit", 8), **request)
    p.call("ConsumerGroupDescribe", GroupIds=[group])
    p.call("DescribeGroups", Groups=[group])
    p.call("ConsumerGroupHeartbeat", version, MemberEpoch=-1, **who)


def share_step(p):
    """Shares are set up in the background, so only the outcome of each wait is noted."""
    group, topic = any_group(p, SHARE_GROUPS), p.existing_topic()
    written = p.call("Produce", **produce_request((topic, records.batch(b"job", timestamp=p.now))))
    offset = written["Responses"][0]["PartitionResponses"][0]["BaseOffset"]
    starts = [{"TopicName": topic.name, "Partitions": [{"PartitionIndex": 0, "StartOffset": offset}]}]
    p.call("AlterShareGroupOffsets", GroupId=group, Topics=starts)

    who, epoch = {"GroupId": group, "MemberId": new_member_id()}, 0

    def assigned():
        nonlocal epoch
        reply = p.client.call("ShareGroupHeartbeat", MemberEpoch=epoch, SubscribedTopicNames=[topic.name], **who)
        epoch = reply["MemberEpoch"]
        return reply["Assignment"]

    def complete(share):
        return share and sum(len(t["Partitions"]) for t in share["TopicPartitions"]) == p.partition_counts[topic.name]

    p.note("ShareGroupHeartbeat", 1, eventually(assigned, complete))

    version, session_epochs = p.version("ShareFetch"), iter(range(1000))
    wanted = {"Topics": [{"TopicId": topic.id, "Partitions": [{"PartitionIndex": 0}]}], "MaxRecords": 9, "BatchSize": 9}
    fetched = eventually(
        lambda: p.client.call(
            "ShareFetch", version, ShareSessionEpoch=next(session_epochs), MaxWaitMs=200, MinBytes=1, **wanted, **who
        ),
        lambda reply: errors.mentions(reply, "job"),
    )
    p.note("ShareFetch", version, fetched)
    batches = [{"FirstOffset": offset, "LastOffset": offset, "AcknowledgeTypes": [p.chance.randint(1, 3)]}]
    done = [{"TopicId": topic.id, "Partitions": [{"PartitionIndex": 0, "AcknowledgementBatches": batches}]}]
    p.call("ShareAcknowledge", ShareSessionEpoch=-1, Topics=done, **who)
    assert errors.absent_from(p.client.call("ShareGroupHeartbeat", MemberEpoch=-1, **who))


def share_offsets(p):
    group, topics = any_group(p, SHARE_GROUPS), p.some_topics()
    wanted = p.chance.choice([None, [{"TopicName": t.name, "Partitions": [0]} for t in topics]])
    p.call("DescribeShareGroupOffsets", Groups=[{"GroupId": group, "Topics": wanted}])
    if p.chance.random() < 0.3:
        p.call("DeleteShareGroupOffsets", GroupId=group, Topics=[{"TopicName": t.name} for t in topics])


WEIGHTS = {
    find_coordinator: 1,
    commit_offsets: 3,
    fetch_offsets: 3,
    delete_offsets: 1,
    list_groups: 2,
    describe_groups: 2,
    delete_groups: 1,
    classic_step: 4,
    consumer_step: 2,
    share_step: 1.5,
    share_offsets: 1.5,
}
