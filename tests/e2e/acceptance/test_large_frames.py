"""Record bytes pass through intact, and the proxy does not hoard them."""

import hashlib
import random

import pytest
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from tests.e2e.support.user import TIMEOUT

pytestmark = pytest.mark.core

MIB = 1 << 20
RECORDS = 1024
PEAK_MEMORY_MIB = 32


def write(user):
    producer = user.producer(message_max_bytes=2 * MIB, queue_buffering_max_messages=16, linger_ms=0)
    noise = random.Random(1).randbytes(2 * MIB)
    checksum, outcomes = hashlib.sha256(), []
    for index in range(RECORDS):
        value = noise[index * 1021 :][:MIB]
        checksum.update(value)
        while index - len(outcomes) >= 8:
            assert producer.poll(TIMEOUT), "no acknowledgement"
        producer.produce("bulk", value, on_delivery=lambda error, _: outcomes.append(error))
    producer.flush(TIMEOUT)
    assert outcomes == [None] * RECORDS
    return checksum.hexdigest()


def read(user):
    checksum = hashlib.sha256()
    with user.consumer("unused", enable_auto_commit=False, fetch_queue_backoff_ms=5) as consumer:
        consumer.assign([TopicPartition("bulk", 0, OFFSET_BEGINNING)])
        for offset in range(RECORDS):
            message = consumer.poll(TIMEOUT)
            assert message is not None
            assert (message.error(), message.offset()) == (None, offset)
            checksum.update(message.value())
    return checksum.hexdigest()


def test_a_gigabyte_goes_there_and_back_in_megabyte_frames(proxy, users, operator, request, capsys):
    user = users[0]
    user.create_topic("bulk", config={"max.message.bytes": str(2 * MIB)})
    request.addfinalizer(lambda: operator.delete_topic(user.tenant.prefix + "bulk"))
    written = write(user)
    assert read(user) == written

    peak = proxy.memory_kib("VmHWM") / 1024
    with capsys.disabled():
        print(f"\nThe proxy's peak memory (VmHWM) for 1 GiB each way: {peak:.1f} MiB")
    assert peak < PEAK_MEMORY_MIB
