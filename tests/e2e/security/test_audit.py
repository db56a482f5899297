"""The audit log."""

import json
import os
import signal
import time
from datetime import datetime

import pytest

from tests.e2e.wire import errors
from tests.e2e.wire.client import LoginFailed
from tests.e2e.wire.session import eventually

from .deployment import AUDIT
from .stock_clients import ClientFailed


def test_logins_are_recorded_without_secrets(start_site, client, broker, acme, orders):
    site = start_site(acme.toml() + AUDIT)
    client.round_trip(site.access(acme, "PLAIN"), orders)
    with pytest.raises(ClientFailed):
        client.round_trip(site.access(acme, "PLAIN", secret="a-mistyped-token"), orders)
    failure = site.audited("login_failed")[0]
    assert failure["reason"] == "wrong token"
    for entry in (site.audited("login")[0], failure):
        assert entry["login"] == acme.login
        assert "127.0.0.1" in entry["address"]
        assert abs(datetime.fromisoformat(entry["time"]).timestamp() - time.time()) < 120
    for secret in (acme.token, "a-mistyped-token", broker.password):
        assert secret not in json.dumps(site.audit()) + site.proxy.log()


def test_a_token_typed_as_the_login_is_not_recorded(start_site, acme):
    site = start_site(acme.toml() + AUDIT)
    with pytest.raises(LoginFailed):
        site.connect().log_in(acme.token, acme.login)
    assert acme.token not in json.dumps(site.audited("login_failed")) + site.proxy.log()


def test_a_refusal_says_who_what_and_why(start_site, acme, beta):
    site = start_site(acme.toml() + beta.toml() + AUDIT)
    assert site.session(acme).describe(beta.prefix + "secret")["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
    (entry,) = site.audited("refusal")
    assert (entry["login"], entry["api"], entry["name"]) == (acme.login, "Metadata", beta.prefix + "secret")
    assert entry["error"] == "TOPIC_AUTHORIZATION_FAILED"
    assert entry["reason"]


def test_topic_changes_are_recorded_when_they_happen(start_site, acme):
    site = start_site(acme.toml() + AUDIT)
    session = site.session(acme)
    session.write(session.create("orders"), b"x")
    growth = {"Topics": [{"Name": "orders", "Count": 2, "Assignments": None}], "TimeoutMs": 30_000}
    setting = {"ResourceType": 2, "ResourceName": "orders", "Configs": [{"Name": "retention.ms", "Value": "60000"}]}
    cut = [{"Name": "orders", "Partitions": [{"PartitionIndex": 0, "Offset": 1}]}]
    session.home.call("CreatePartitions", 3, **growth, ValidateOnly=True)
    session.home.call("DeleteTopics", 5, TopicNames=["absent"], TimeoutMs=30_000)
    session.home.call("CreatePartitions", 3, **growth)
    session.home.call("IncrementalAlterConfigs", 1, Resources=[setting])
    session.home.call("DeleteRecords", 2, Topics=cut, TimeoutMs=30_000)
    session.home.call("DeleteTopics", 5, TopicNames=["orders"], TimeoutMs=30_000)
    session.home.call("Metadata", 12, Topics=[{"Name": "auto"}], AllowAutoTopicCreation=True)

    apis = ["CreateTopics", "CreatePartitions", "IncrementalAlterConfigs", "DeleteRecords", "DeleteTopics"]
    expected = [(api, acme.prefix + "orders") for api in apis] + [("Metadata", acme.prefix + "auto")]
    changes = site.audited("topic_change", len(expected))
    assert [(entry["api"], entry["name"]) for entry in changes] == expected
    assert {entry["login"] for entry in changes} == {acme.login}


def test_a_clients_text_cannot_forge_a_line(start_site, acme):
    site = start_site(acme.toml() + AUDIT)
    forgery = '"}\r\n{"event":"forged"}\n\x1b[2J\u2028'
    site.session(acme).describe(forgery + "x" * 30_000)
    for login in (forgery.encode(), b"\xff\xc3" + b"x" * 50_000):
        client = site.connect()
        client.call("SaslHandshake", 1, Mechanism="PLAIN")
        client.call("SaslAuthenticate", 1, AuthBytes=b"\0" + login + b"\0token")
    site.audited("login_failed", 2)
    assert {entry["event"] for entry in site.audit()} == {"login", "refusal", "login_failed"}
    text = (site.proxy.directory / "audit.jsonl").read_text()
    assert all(line.isprintable() and len(line) < 4000 for line in text.split("\n"))
    assert not [line for line in site.proxy.log().splitlines() if line.startswith('{"event":"forged"')]


def test_the_file_is_rotated_by_sighup(start_site, acme):
    site = start_site(acme.toml() + AUDIT)
    site.connect(acme)
    rotated = (site.proxy.directory / "audit.jsonl").rename(site.proxy.directory / "audit.1")
    site.reload(lambda: os.kill(site.proxy.pid, signal.SIGHUP))
    site.connect(acme)
    assert len(site.audited("login")) == len(rotated.read_text().splitlines()) == 1


def test_a_flood_is_cut_short_counted_and_does_not_hide_others(start_site, acme, beta):
    site = start_site(acme.toml() + beta.toml() + AUDIT + "lines_per_second = 10\n")
    flooder, neighbour = site.session(acme).home, site.session(beta)
    start = time.monotonic()
    for index in range(300):
        flooder.call("Metadata", 12, Topics=[{"Name": f"{beta.prefix}t{index}"}], AllowAutoTopicCreation=False)
    seconds = time.monotonic() - start
    neighbour.create("recorded")
    site.audited("topic_change")

    def accounted():
        return len(site.audit("refusal")) + sum(entry["count"] for entry in site.audit("dropped"))

    eventually(accounted, lambda count: count == 300, within=10)
    assert len(site.audit("refusal")) <= 10 * (seconds + 2)
