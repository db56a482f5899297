"""An ontology as a policy declares it, and as a client sees its topics."""

from dataclasses import dataclass

from tests.e2e.support.user import TIMEOUT
from tests.e2e.support.waiting import wait_for


@dataclass(frozen=True)
class Ontology:
    tenant: str
    name: str = "Meter"

    @property
    def namespace(self):
        return f"{self.tenant}/prod"

    @property
    def input(self):
        return f"ONTOLOGY-PROD-{self.tenant}-{self.name}".upper()

    @property
    def notification(self):
        return self.input.replace("ONTOLOGY", "ONTOLOGY_OUTPUT", 1)

    @property
    def error(self):
        return "ERROR_" + self.input

    @property
    def topics(self):
        return {self.input, self.notification, self.error}

    def toml(self, keys=""):
        return f'\n[namespace."{self.namespace}".ontology.{self.name}]\n{keys}\n'

    def create(self, operator, **keys):
        return operator.post("/ontologies", {"namespace": self.namespace, "name": self.name} | keys)

    def await_topics(self, user):
        wait_for(lambda: self.topics - user.topics(), set())


def send(user, topic, *records):
    """Each record is the keywords of one `produce` call."""
    producer, outcomes = user.producer(), []
    for record in records:
        producer.produce(topic, **record, on_delivery=lambda error, _: outcomes.append(error))
    producer.flush(TIMEOUT)
    assert outcomes == [None] * len(records)


def await_values(user, topic, values):
    wait_for(lambda: user.values(topic), values)


def await_records(user, topic, count):
    wait_for(lambda: len(user.records(topic)), count)
    return user.records(topic)


def header(record, name):
    (value,) = (value for key, value in record.headers() if key == name)
    return value.decode()
