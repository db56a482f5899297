"""The clients, their pinned versions, and what each cannot do against a broker directly."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pytest

from . import install


@dataclass(frozen=True)
class Client:
    name: str
    command: Callable[[], list]
    codecs: tuple[str, ...] = ("gzip",)
    group_protocols: tuple[str, ...] = ("classic",)
    lacks: tuple[str, ...] = ()
    full: bool = False


BOTH_PROTOCOLS = ("classic", "consumer")
ALL_CODECS = ("gzip", "snappy", "lz4", "zstd")
AIOKAFKA = ("aiokafka==0.15.0", "async-timeout==5.0.1", "packaging==26.4", "typing_extensions==4.16.0")

confluent_kafka = partial(install.python, "with_confluent_kafka.py")
kafka_python = partial(install.python, "with_kafka_python.py")

JAVA = Client("java-4.4", partial(install.java, "Driver4", "4.4.0"), ("zstd",), BOTH_PROTOCOLS)
CLIENTS = [
    JAVA,
    Client("java-2.8", partial(install.java, "Driver2", "2.8.2"), ("snappy",), full=True),
    Client("librdkafka-2.0.2", partial(confluent_kafka, "confluent-kafka==2.0.2"), ALL_CODECS),
    Client("librdkafka-2.16", partial(confluent_kafka, "confluent-kafka==2.16.2"), ("lz4",), BOTH_PROTOCOLS),
    Client("kafka-python-2.0.2", partial(kafka_python, "kafka-python==2.0.2"), lacks=("idempotence", "transactions")),
    Client("kafka-python-3.0", partial(kafka_python, "kafka-python==3.0.13")),
    Client("aiokafka", partial(install.python, "with_aiokafka.py", *AIOKAFKA), lacks=("group deletion",)),
    Client("franz-go", partial(install.go, "franz-go"), ("zstd",), full=True),
    Client("sarama", partial(install.go, "sarama"), ("lz4",), lacks=("patterns",), full=True),
    Client(
        "kafka-go",
        partial(install.go, "kafka-go"),
        ("snappy",),
        lacks=("idempotence", "patterns", "transactions"),
        full=True,
    ),
    Client("kafkajs", install.node, full=True),
]


def cases(each=None, needs=None):
    """A test case for every client that has `needs`, and for every value of its attribute `each`."""
    for client in CLIENTS:
        if needs in client.lacks:
            continue
        marks = [pytest.mark.full] if client.full else []
        if each is None:
            yield pytest.param(client, id=client.name, marks=marks)
        else:
            for value in getattr(client, each):
                yield pytest.param(client, value, id=f"{client.name}-{value}", marks=marks)
