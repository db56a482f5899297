"""Driver for aiokafka."""

import asyncio

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from common import dispatch, end_of_input, keyword_settings, say

SETTINGS = keyword_settings()


async def produce(topic, codec, *values):
    async with AIOKafkaProducer(**SETTINGS, enable_idempotence=True, compression_type=codec) as producer:
        sent = [await producer.send(topic, v.encode(), partition=i % 2) for i, v in enumerate(values)]
        await asyncio.gather(*sent)


async def read(group, **subscription):
    consumer = AIOKafkaConsumer(
        **SETTINGS,
        group_id=group,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        heartbeat_interval_ms=200,
        fetch_max_wait_ms=100,
    )
    consumer.subscribe(**subscription)
    ended = end_of_input()
    async with consumer:
        while not ended.is_set():
            for records in (await consumer.getmany(timeout_ms=100)).values():
                for record in records:
                    say(record.topic, record.value.decode())
                await consumer.commit()


async def consume(group, topic):
    await read(group, topics=[topic])


async def match(group, pattern):
    await read(group, pattern=pattern)


async def transact(transactional_id, topic, group):
    async with AIOKafkaProducer(**SETTINGS, transactional_id=transactional_id) as producer:
        await producer.begin_transaction()
        await producer.send_and_wait(topic, b"aborted", partition=0)
        await producer.abort_transaction()
        async with producer.transaction():
            await producer.send_and_wait(topic, b"committed", partition=0)
            await producer.send_offsets_to_transaction({TopicPartition(topic, 1): 7}, group)


async def admin(topic, group, new, doomed):
    client = AIOKafkaAdminClient(**SETTINGS)
    await client.start()
    for name in await client.list_topics():
        say("topic", name)
    for name, *_ in await client.list_consumer_groups():
        say("group", name)
    say("partitions", len((await client.describe_topics([topic]))[0]["partitions"]))
    resource = ConfigResource(ConfigResourceType.TOPIC, topic, {"retention.ms": ""})
    ((*_, entries),) = (await client.describe_configs([resource]))[0].resources
    say("retention", entries[0][1])
    for partition, committed in (await client.list_consumer_group_offsets(group)).items():
        say("offset", partition.topic, partition.partition, committed.offset)
    await client.create_topics([NewTopic(new, 1, 1)])
    await client.create_partitions({topic: NewPartitions(3)})
    await client.delete_topics([doomed])
    await client.close()


asyncio.run(dispatch(produce, consume, match, transact, admin))
