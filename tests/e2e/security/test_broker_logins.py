"""The proxy's own login to the broker: each kind, its renewal, and the rights that it needs."""

import time

import pytest

from tests.e2e.support.waiting import at_once
from tests.e2e.wire import errors, records
from tests.e2e.wire.session import Topic, eventually, fetch_request, new_topic, produce_request, settled

from .broker import SESSION_SECONDS, documented_acls, plain_secret, service_token
from .deployment import is_served
from .pki import replace_text

SASL = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]


@pytest.mark.parametrize("login", [*SASL, "CERTIFICATE"])
def test_each_login_to_the_broker(start_site, java, librdkafka, broker, acme, orders, login):
    site = start_site(acme.toml(), upstream=broker.access(login))
    for client in (java, librdkafka):
        client.round_trip(site.access(acme), orders)
    assert broker.operator.end_offset(acme.prefix + orders) == 6


@pytest.mark.parametrize("login", ["PLAIN", "SCRAM-SHA-512", "OAUTHBEARER"])
def test_a_refused_login_is_logged_and_a_new_secret_mends_it(start_site, broker, tmp_path, acme, login):
    is_bearer = login == "OAUTHBEARER"
    wrong, right = (service_token(-1), service_token()) if is_bearer else ("not-the-password", broker.password)
    secret = replace_text(tmp_path / "secret", wrong)
    site = start_site(acme.toml(), upstream=broker.access(login, f'{{ file = "{secret}" }}'))
    site.logs("refused the.* login")
    assert "policy reloaded" in site.reload(lambda: replace_text(secret, right + "\n"))
    eventually(lambda: site.admits(acme))
    assert wrong not in site.proxy.log()
    assert right not in site.proxy.log()


def test_a_mechanism_that_the_broker_lacks_is_named(start_site, broker, acme):
    upstream = broker.access("PLAIN", plain_secret("unused")) | {"bootstrap": broker.access()["bootstrap"]}
    start_site(acme.toml(), upstream=upstream).logs("PLAIN.*SCRAM-SHA-256")


def write_steadily(session, name, seconds, acks):
    """On one connection, with a waiting fetch ahead of each write, so that the broker link is never at rest."""
    topic, client, sent = session.create(name), session.connect(), []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sent.append(str(len(sent)).encode())
        if acks:
            client.send("Fetch", 12, **fetch_request(topic, offset=0, MinBytes=1 << 30, MaxWaitMs=100))
        client.send("Produce", 9, **produce_request((topic, records.batch(sent[-1])), acks=acks))
        if not acks:
            time.sleep(0.1)
        elif len(sent) > 1:
            assert errors.absent_from([client.receive(), client.receive()])
    eventually(lambda: session.read(topic), lambda stored: stored == sent)


@pytest.mark.parametrize("seconds", [SESSION_SECONDS + 2, pytest.param(30, marks=pytest.mark.full)])
@pytest.mark.alone
def test_renewals_go_unnoticed(start_site, java, librdkafka, broker, tmp_path, acme, seconds):
    token = replace_text(tmp_path / "token.jwt", service_token(SESSION_SECONDS + 1))
    secrets = {"OAUTHBEARER": f'{{ file = "{token}" }}'}
    sites = {login: start_site(acme.toml(), upstream=broker.access(login, secrets.get(login))) for login in SASL}
    site = sites["SCRAM-SHA-512"]
    idle = site.connect(acme)
    assert is_served(idle)

    def keep_token_fresh():
        for _ in range(seconds):
            replace_text(token, service_token(2 * SESSION_SECONDS))
            time.sleep(1)
        replace_text(token, service_token())

    def use(client):
        topic = site.session(acme).create(type(client).__name__).name
        trip = client.round_trip(site.access(acme), topic, count=seconds * 2, pause=0.5)
        assert (trip.disconnects, trip.reauthentications) == (0, 0)

    jobs = [keep_token_fresh, lambda: use(java), lambda: use(librdkafka)]
    jobs += [lambda login=login: write_steadily(sites[login].session(acme), login, seconds, -1) for login in SASL]
    jobs += [lambda: write_steadily(site.session(acme), "unacknowledged", seconds, 0)]
    at_once(lambda job: job(), jobs)
    assert is_served(idle)


def request_needing(acl, name):
    """A request that Kafka refuses without this ACL, for a topic and a group called `name`."""
    topic = Topic(name)

    def alter(kind, key, value):
        resource = {"ResourceType": kind, "ResourceName": name, "Configs": [{"Name": key, "Value": value}]}
        return "IncrementalAlterConfigs", 1, {"Resources": [resource]}

    broker_setting = {"ResourceType": 4, "ResourceName": "1", "ConfigurationKeys": ["num.partitions"]}
    offsets = [{"Name": name, "Partitions": [{"PartitionIndex": 0, "Offset": 0}]}]
    growth = [{"Name": name, "Count": 2, "Assignments": None}]
    transaction = {"TransactionalId": name, "TransactionTimeoutMs": 1000}
    commit = [{"Name": name, "Partitions": [{"PartitionIndex": 0, "CommittedOffset": 0}]}]
    return {
        ("Topic", "Read"): ("Fetch", 12, fetch_request(topic)),
        ("Topic", "Write"): ("Produce", 9, produce_request((topic, records.batch(b"x")))),
        ("Topic", "Create"): ("CreateTopics", 7, {"Topics": [new_topic(name + "-new")], "ValidateOnly": True}),
        ("Topic", "Delete"): ("DeleteRecords", 2, {"Topics": offsets, "TimeoutMs": 30_000}),
        ("Topic", "Alter"): ("CreatePartitions", 3, {"Topics": growth, "TimeoutMs": 30_000, "ValidateOnly": True}),
        ("Topic", "AlterConfigs"): alter(2, "retention.ms", "3600000"),
        ("Group", "Read"): ("OffsetCommit", 8, {"GroupId": name, "Topics": commit}),
        ("Group", "Delete"): ("DeleteGroups", 2, {"GroupsNames": [name]}),
        ("Group", "AlterConfigs"): alter(32, "consumer.session.timeout.ms", "50000"),
        ("TransactionalId", "Write"): ("InitProducerId", 4, transaction),
        ("Cluster", "Describe"): ("ListPartitionReassignments", 0, {"Topics": None}),
        ("Cluster", "DescribeConfigs"): ("DescribeConfigs", 4, {"Resources": [broker_setting]}),
    }[acl]


@pytest.mark.parametrize("acl", documented_acls(), ids="-".join)
def test_each_documented_acl_is_needed_and_enough(start_site, broker, acme, orders, acl):
    session = start_site(acme.toml()).session(acme)
    session.commit(orders, Topic(orders))
    session.coordinator(orders, 1)
    api, version, fields = request_needing(acl, orders)
    broker.forbid(acl)
    try:
        refusals = errors.found_in(session.home.call(api, version, **fields))
    finally:
        broker.allow(acl)
    assert refusals == {getattr(errors, acl[0].replace("Id", "_Id").upper() + "_AUTHORIZATION_FAILED")}
    assert errors.absent_from(settled(lambda: session.home.call(api, version, **fields)))
