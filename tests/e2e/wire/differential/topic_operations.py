"""Operations on topics, records and settings."""

from tests.e2e.wire import errors
from tests.e2e.wire.differential.group_operations import any_group
from tests.e2e.wire.session import eventually, new_topic

TOPIC, GROUP = 2, 32
SETTINGS = {
    TOPIC: [
        ("retention.ms", "864000000"),
        ("max.message.bytes", "50000"),
        ("max.message.bytes", "2000000"),
        ("retention.ms", "soon"),
        ("no.such.setting", "1"),
    ],
    GROUP: [
        ("consumer.session.timeout.ms", "59000"),
        ("consumer.session.timeout.ms", "1"),
        ("share.delivery.count.limit", "3"),
        ("no.such.setting", "1"),
    ],
}


def sometimes(p, share=0.2):
    return p.chance.random() < share


def create_topics(p):
    wanted = [
        new_topic(
            topic.name,
            p.chance.choice([1, 2, 3, -1, 0]),
            p.chance.choice([1, 1, 1, -1, 2]),
            dict([p.chance.choice(SETTINGS[TOPIC])]) if sometimes(p) else None,
        )
        for topic in p.some_topics()
    ]
    # Of two names that clash in one request, the one that a hash puts first is made.
    wanted = list({topic["Name"].replace(".", "_"): topic for topic in wanted}.values())
    p.call("CreateTopics", Topics=wanted)
    p.settle()


def delete_topics(p):
    (topic,) = p.some_topics(1)
    entry = {"TopicId": topic.id} if sometimes(p, 0.5) else {"Name": topic.name}
    p.call("DeleteTopics", TopicNames=[topic.name], Topics=[entry], TimeoutMs=30_000)
    p.settle()


def create_partitions(p):
    wanted = [{"Name": t.name, "Count": p.chance.randint(1, 4), "Assignments": None} for t in p.some_topics()]
    p.call("CreatePartitions", Topics=wanted, TimeoutMs=30_000, ValidateOnly=sometimes(p))
    p.settle()


def metadata(p):
    version, topics = p.version("Metadata", 4), p.some_topics()
    by_id = version >= 12 and sometimes(p, 0.5)
    wanted = [{"TopicId": t.id, "Name": None} if by_id else {"Name": t.name} for t in topics]
    asked = None if sometimes(p) else wanted
    p.call(
        "Metadata", version, Topics=asked, AllowAutoTopicCreation=False, IncludeTopicAuthorizedOperations=sometimes(p)
    )


def auto_create(p):
    name = p.chance.choice(["Rates", "z"])
    p.call("Metadata", Topics=[{"Name": name}])
    eventually(lambda: errors.absent_from(p.session.describe(name)))
    p.settle()


def describe_partitions(p):
    if sometimes(p):
        p.call("DescribeTopicPartitions")
        return
    names, cursor, limit = sorted(t.name for t in p.some_topics(4)), None, p.chance.randint(1, 4)
    while True:
        wanted = [{"Name": name} for name in names if cursor is None or name >= cursor["TopicName"]]
        cursor = p.call("DescribeTopicPartitions", Topics=wanted, ResponsePartitionLimit=limit, Cursor=cursor)[
            "NextCursor"
        ]
        if cursor is None:
            return


def produce(p):
    data = [
        {
            "Name": t.name,
            "TopicId": t.id,
            "PartitionData": [{"Index": n, "Records": p.batch()} for n in p.some_partitions()],
        }
        for t in p.some_topics()
    ]
    p.call("Produce", Acks=-1, TimeoutMs=30_000, TopicData=data)


def fetch(p):
    def partition(n):
        return {"Partition": n, "FetchOffset": p.chance.choice([0, 0, 2, 99]), "PartitionMaxBytes": 1 << 24}

    wanted = [
        {"Topic": t.name, "TopicId": t.id, "Partitions": list(map(partition, p.some_partitions()))}
        for t in p.some_topics()
    ]
    p.call("Fetch", Topics=wanted, IsolationLevel=p.chance.randint(0, 1))


def by_partition(p, name_key, index_key, **fields):
    return [
        {name_key: t.name, "Partitions": [{index_key: n, **fields} for n in p.some_partitions()]}
        for t in p.some_topics()
    ]


def list_offsets(p):
    wanted = by_partition(p, "Name", "PartitionIndex", Timestamp=p.chance.choice([-1, -2]))
    p.call("ListOffsets", ReplicaId=-1, IsolationLevel=p.chance.randint(0, 1), Topics=wanted, TimeoutMs=30_000)


def delete_records(p):
    p.call(
        "DeleteRecords",
        Topics=by_partition(p, "Name", "PartitionIndex", Offset=p.chance.choice([1, 99])),
        TimeoutMs=30_000,
    )


def epoch_offsets(p):
    p.call("OffsetForLeaderEpoch", Topics=by_partition(p, "Topic", "Partition"))


def describe_producers(p):
    p.call(
        "DescribeProducers", Topics=[{"Name": t.name, "PartitionIndexes": p.some_partitions()} for t in p.some_topics()]
    )


def log_dirs(p):
    wanted = [{"Topic": t.name, "Partitions": p.some_partitions()} for t in p.some_topics()]
    p.call("DescribeLogDirs", Topics=None if sometimes(p) else wanted)


def resources(p):
    topics = [{"ResourceType": TOPIC, "ResourceName": t.name} for t in p.some_topics(2)]
    return [*topics, {"ResourceType": GROUP, "ResourceName": any_group(p)}]


def describe_configs(p):
    keys = p.chance.choice([None, ["retention.ms", "consumer.session.timeout.ms"]])
    wanted = [resource | {"ConfigurationKeys": keys} for resource in resources(p)]
    p.call("DescribeConfigs", Resources=wanted, IncludeSynonyms=sometimes(p, 0.5), IncludeDocumentation=sometimes(p))


def alter_configs(p):
    wanted = resources(p)
    for resource in wanted:
        name, value = p.chance.choice(SETTINGS[resource["ResourceType"]])
        resource["Configs"] = [{"Name": name, "Value": value}]
    p.call(p.chance.choice(["AlterConfigs", "IncrementalAlterConfigs"]), Resources=wanted, ValidateOnly=sometimes(p))
    p.settle()


def list_config_resources(p):
    p.call("ListConfigResources", ResourceTypes=p.chance.choice([[TOPIC], [GROUP], [TOPIC, GROUP]]))


def describe_cluster(p):
    p.call("DescribeCluster")


WEIGHTS = {
    create_topics: 5,
    delete_topics: 1,
    create_partitions: 1,
    metadata: 3,
    auto_create: 1,
    describe_partitions: 2,
    produce: 6,
    fetch: 5,
    list_offsets: 2,
    delete_records: 1,
    epoch_offsets: 1,
    describe_producers: 1,
    log_dirs: 1,
    describe_configs: 2,
    alter_configs: 2,
    list_config_resources: 1,
    describe_cluster: 1,
}
