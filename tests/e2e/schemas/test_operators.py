"""A topic's schemas and decoded records, in the commands and the console; `explain`, and the audit log."""

import json

from confluent_kafka.serialization import MessageField, SerializationContext
from playwright.sync_api import expect

from tests.e2e.cli.command import owners, tenantry
from tests.e2e.cli.test_openapi import OPERATIONS, check
from tests.e2e.console.browser import Tab, chromium
from tests.e2e.support.waiting import wait_for

from .formats import FORMATS, Avro
from .registry import avro, versions


def framed(id, payload):
    return b"\0" + id.to_bytes(4) + payload


def publish(team, values):
    team.kafka.create_topic("orders")
    team.kafka.produce("orders", values)


def serialized(team, orders):
    return orders.serializer(team.confluent(), {})(SerializationContext("orders", MessageField.VALUE))


def peek(site, team):
    reply = site.admin.json("topic", "peek", f"{team.home}/orders", "--decode")
    check(reply, OPERATIONS["peekTopic"].spec["responses"]["200"])
    return [message["value"] for message in reply["messages"]]


def test_a_peek_decodes_each_format_with_its_references(site, new_team):
    for kind in FORMATS:
        team, orders = new_team(), kind("é\x1b")
        publish(team, [serialized(team, orders), b"plain"])
        decoded, plain = peek(site, team)
        assert decoded["encoding"] == "json", decoded
        assert json.loads(decoded["data"]) == orders.order
        assert plain == {"encoding": "utf8", "data": "plain"}
    assert "amount" in site.admin.run("topic", "peek", f"{team.home}/orders", "--decode").stdout


def test_a_peek_decodes_avros_other_types_in_keys_too(site, team):
    suit = {"type": "enum", "name": "Suit", "symbols": ["HEARTS"]}
    lists = {"type": "map", "values": {"type": "array", "items": "boolean"}}
    when = {"type": "long", "logicalType": "timestamp-millis"}
    schema = avro(
        "Card",
        suit=suit,
        when=when,
        raw="bytes",
        note=["null", "string"],
        next=["null", "Card"],
        text="string",
        more=lists,
    )
    card = framed(team.register("orders-value", schema), b"\0\2\4\0\xff\2\2n\0\6a\0b\2\2k\2\1\0\0")
    key = framed(team.register("orders-key", {"schema": '["null", "long"]'}), b"\2\x0e")
    team.kafka.create_topic("orders")
    producer = team.kafka.producer()
    producer.produce("orders", card, key)
    producer.flush()
    (message,) = site.admin.json("topic", "peek", f"{team.home}/orders", "--decode")["messages"]
    assert json.loads(message["key"]["data"]) == 7
    expected = {"suit": "HEARTS", "when": 1, "raw": "\0\xff", "note": "n", "next": None, "text": "a\0b"}
    assert json.loads(message["value"]["data"]) == expected | {"more": {"k": [True]}}


def test_a_record_that_cannot_be_decoded_says_why_and_costs_only_itself(site, team, new_team):
    foreign = new_team().register("secret", avro("Secret", **{team.tenant: "int"}))
    number = team.register("number", avro("Number", n="int"))
    nulls = team.register("nulls", avro("Nulls", n={"type": "array", "items": "null"}))
    endless = team.register("endless", avro("Endless", n="Endless"))
    source = 'syntax = "proto3"; message Outer { message Inner { int64 n = 1; } }'
    nested = team.register("nested", {"schemaType": "PROTOBUF", "schema": source})
    cases = {
        framed(foreign, b"\2"): "no subject of the topic's tenant",
        framed(number, b""): "does not fit",
        framed(number, b"\2\2"): "longer than its schema",
        framed(number, bytes(70_000)): "64 KiB",
        framed(nulls, b"\xfe\xff\xff\xff\xff\x0f"): "",
        framed(endless, b""): "",
        framed(nested, b"\2\2"): "no such message",
        framed(nested, b"\4\0\0\x10\1"): "do not describe",
    }
    publish(team, [framed(nested, b"\4\0\0\x08\1"), framed(number, b"\2"), *cases])
    first, second, *rest = peek(site, team)
    assert [json.loads(value["data"]) for value in (first, second)] == [{"n": "1"}, {"n": 1}]
    for value, cause in zip(rest, cases.values(), strict=True):
        assert value["encoding"] != "json" and cause in value["decode_error"], value


def test_a_topics_schemas_and_what_a_subject_means(site, team, new_team):
    team.register("Money", avro("Money", n="int"))
    ids = [team.register("orders-value", avro("Order", {"Money": "Money"}, **{name: "Money"})) for name in "ab"]
    reply = site.operator("viewer").json("topic", "schemas", f"{team.home}/orders")
    check(reply, OPERATIONS["listTopicSchemas"].spec["responses"]["200"])
    (subject,) = reply["subjects"]
    assert (subject["subject"], subject["registry_name"]) == ("orders-value", f"{team.prefix}orders-value")
    assert [version["id"] for version in subject["versions"]] == ids[::-1]
    assert '"name": "a"' in site.admin.run("topic", "schemas", f"{team.home}/orders", "--schema-version", 1).stdout

    guest = new_team(grants={f"{team.home}/orders": ["consume"]})
    explain = ("explain", "--as", guest.client.login, "--subject")
    meaning = site.admin.json(*explain, f"{team.prefix}orders-value")
    check(meaning, OPERATIONS["explain"].spec["responses"]["200"])
    assert (meaning["namespace"], meaning["topic"], meaning["may"]) == (team.home, "orders", ["read"])
    assert "all of namespace" in site.admin.json(*explain, f":.{team.tenant}.prod:Money", status=1)["reason"]
    listed = owners(tenantry("check", "--cluster", "--config", site.proxy.config).stdout)
    assert ("subject", f"{team.prefix}Money") in listed

    assert guest.code("POST", versions(f"{team.prefix}orders-value"), avro("Order")) == 40301
    wait_for(
        lambda: [line["name"] for line in site.audit("refusal") if line["login"] == guest.client.login],
        [f"{team.prefix}orders-value"],
    )
    changes = [(line["api"], line["name"]) for line in site.audit("schema_change") if line["home"] == team.home]
    assert changes == [("POST /subjects/S/versions", name) for name in ("Money", "orders-value", "orders-value")]


def test_the_console_shows_schemas_and_decoded_messages(site, team):
    publish(team, [serialized(team, Avro("<b>seven"))])
    with chromium() as browser:
        tab = Tab(browser.new_context(), site.admin)
        tab.visit()
        tab.log_in()
        tab.open("topics", team.tenant, "prod", "orders")
        tab.follow("Schemas")
        expect(tab.fact("References")).to_contain_text("com.shop.Money, version 1")
        expect(tab.fact("Schema")).to_contain_text("com.shop.Order")
        tab.follow("Messages")
        expect(tab.main.locator(".message")).to_contain_text("<b>seven")
        tab.open("explain", query=f"?login={team.client.login}&name=com.shop.Money&subject=true")
        expect(tab.fact("Name on the registry")).to_have_text(f"{team.prefix}com.shop.Money")
        assert tab.faults == []


def test_a_purge_takes_a_tenants_subjects_and_settings(site, real, team, new_team):
    other = new_team()
    for one in (team, other):
        one.register("Money", avro("Money", cents="long"))
        one.register("orders-value", avro("Order", {"Money": "Money"}, total="Money"))
        one.call("PUT", "/config", {"compatibility": "FULL"})
    purged = site.admin.json("tenant", "delete", team.tenant, "--purge")
    assert purged["subjects"] == [f"{team.prefix}Money", f"{team.prefix}orders-value"]
    assert not [subject for subject in real.get("/subjects?deleted=true") if team.tenant in subject]
    assert (other.get("/subjects"), other.get("/config")["compatibilityLevel"]) == (["Money", "orders-value"], "FULL")
