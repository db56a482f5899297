"""What a tenant's application writes, and the history that it keeps. Application.java does the same.

Every tenant uses the same topics, group and transactional id. A record's key is TENANT:PRODUCER:NUMBER, and
fixes its partition and its value. A history has one event on each line:

    acked KEY                                 the write, or its transaction's commit, was acknowledged
    aborted KEY                               its transaction was aborted
    assigned MEMBER PARTITION
    read MEMBER PARTITION OFFSET KEY CRC      CRC is the value's CRC-32
    committed PARTITION OFFSET                the group's commit was acknowledged
    error TEXT                                a call failed, and the application went on as its library says to
    fatal TEXT                                the application could not go on
    finished PRODUCER
"""

TOPICS = ("orders", "payments")
PARTITIONS = [(topic, index) for topic in TOPICS for index in range(2)]
PRODUCERS = ("idempotent", "transactional")
MEMBERS = ("first", "second")


def partition_of(number):
    return PARTITIONS[number % len(PARTITIONS)]


def label(topic, index):
    return f"{topic}-{index}"


def value_of(key):
    """The key over and over, so that any bytes from another record show. A few are long enough to be spliced."""
    size = 70_000 if number_of(key) % 199 == 0 else 100
    return (key * (size // len(key) + 1))[:size].encode()


def number_of(key):
    return int(key.rpartition(":")[2])


def producer_of(key):
    return key.split(":")[1]
