"""Unmodified clients see what they would on a registry of their own."""

import os
import subprocess

import pytest
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.e2e.clients import install
from tests.e2e.support.user import TIMEOUT
from tests.e2e.support.waiting import wait_for

from .formats import FORMATS
from .registry import avro, versions

STRATEGIES = ["TOPIC", "RECORD", "TOPIC_RECORD"]


def contents(caller):
    """Every version of every subject, less its id."""
    return {
        (subject, version): {k: v for k, v in caller.get(versions(subject, f"/{version}")).items() if k != "id"}
        for subject in caller.get("/subjects")
        for version in caller.get(versions(subject))
    }


def round_trip(caller, orders, strategy):
    # With no strategy named, the serializer first asks for the topic's associations.
    settings = {} if strategy == "TOPIC" else {"subject.name.strategy.type": strategy}
    context = SerializationContext("orders", MessageField.VALUE)
    data = orders.serializer(caller.confluent(), dict(settings))(context)
    assert orders.deserializer(caller.confluent(), dict(settings))(data, context) == orders.order


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("kind", FORMATS)
def test_two_tenants_use_the_same_names_with_incompatible_schemas(new_team, private, real, kind, strategy):
    teams = {new_team(): kind(7), new_team(): kind("seven")}
    for team, orders in teams.items():
        team.call("PUT", "/config", {"compatibility": "FULL"})
        round_trip(team, orders, strategy)
    # The two take turns at being compared.
    team, orders = list(teams.items())[(FORMATS.index(kind) + STRATEGIES.index(strategy)) % 2]
    private.call("PUT", "/config", {"compatibility": "FULL"})
    round_trip(private, orders, strategy)
    assert contents(team) == contents(private)
    assert len(contents(team)) == 2
    assert {team.prefix + subject for subject in team.get("/subjects")} <= set(real.get("/subjects"))


@pytest.mark.parametrize("kind", FORMATS)
def test_a_guest_reads_a_shared_topics_records_at_any_replica(team, new_team, kind):
    orders = kind("seven")
    data = orders.serializer(team.confluent(), {})(SerializationContext("orders", MessageField.VALUE))
    team.kafka.create_topic("orders")
    team.kafka.produce("orders", [data])
    guest = new_team(grants={f"{team.home}/orders": ["consume"]})
    wait_for(lambda: guest.elsewhere.code("GET", "/subjects"), 200)
    with guest.kafka.consumer("readers") as consumer:
        consumer.subscribe([team.prefix + "orders"])
        record = consumer.poll(TIMEOUT)
    context = SerializationContext(record.topic(), MessageField.VALUE)
    assert orders.deserializer(guest.elsewhere.confluent(), {})(record.value(), context) == orders.order
    assert guest.get("/subjects") == []


def test_franz_go_gets_the_same_answers(new_team, private):
    def run(caller, field):
        login = {"KAFKA_LOGIN": caller.client.login, "KAFKA_TOKEN": caller.client.token} if caller.client else {}
        command = [*install.go("franz-go"), "schemas", caller.url, field]
        result = subprocess.run(command, env=os.environ | login, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stderr
        return result.stdout

    new_team().register(
        "common/money.avsc", {"schema": '{"type":"record","name":"Money","fields":[{"name":"a","type":"long"}]}'}
    )
    assert run(new_team(), "a") == run(private, "a")


def test_every_kind_of_call_gets_the_same_status_and_words(team, new_team, private):
    first, incompatible = avro("Order", n="int"), avro("Order", n="string")
    new_team().register("orders-value", incompatible)
    subject = "/subjects/orders-value"
    calls = [
        ("GET", f"{subject}/versions"),
        ("POST", subject, first),
        ("GET", "/config"),
        ("PUT", "/config", {"compatibility": "BACKWARD"}),
        ("GET", "/config"),
        ("POST", f"{subject}/versions", first),
        ("POST", f"{subject}/versions", incompatible),
        ("POST", f"{subject}/versions", {"schema": "no schema"}),
        ("POST", f"{subject}/versions", avro("Order", {"Money": "absent"}, n="Money")),
        ("POST", subject, incompatible),
        ("POST", f"/compatibility{subject}/versions/latest?verbose=true", incompatible),
        ("POST", f"/compatibility{subject}/versions", first),
        ("GET", "/config/orders-value"),
        ("PUT", "/config/orders-value", {"compatibility": "FULL"}),
        ("GET", "/config/orders-value"),
        ("DELETE", "/config/orders-value"),
        ("POST", f"{subject}/versions", incompatible),
        ("POST", f"{subject}/versions", avro("Order", n="long")),
        ("GET", f"{subject}/versions/-1"),
        ("GET", f"{subject}/versions/1/schema"),
        ("GET", f"{subject}/versions/3"),
        ("GET", "/schemas/types"),
        ("DELETE", f"{subject}/versions/1?permanent=true"),
        ("DELETE", f"{subject}/versions/1"),
        ("GET", f"{subject}/versions?deleted=true"),
        ("DELETE", subject),
        ("GET", "/subjects"),
        ("GET", "/subjects?deleted=true"),
        ("DELETE", subject),
        ("DELETE", f"{subject}?permanent=true"),
        ("GET", "/subjects?deleted=true"),
    ]

    def outcome(caller, call):
        reply = caller.request(*call)
        return reply.status, {k: v for k, v in reply.json.items() if k != "id"} if reply.text[0] == "{" else reply.json

    for call in calls:
        assert outcome(team, call) == outcome(private, call), call
