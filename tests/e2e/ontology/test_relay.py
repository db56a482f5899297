"""What one replica's relay does with each record, and with changes to its ontologies."""

import json
import os

import pytest
from confluent_kafka import KafkaError

from devtools.proxy import Proxy
from tests.e2e.support.admin import Deployment, unique
from tests.e2e.support.user import TIMEOUT, User
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import errors
from tests.e2e.wire.session import Session

from .ontology import Ontology, await_records, await_values, header, send

READING = json.dumps({"type": "object", "required": ["kwh"], "properties": {"kwh": {"type": "number"}}})


@pytest.fixture(scope="module")
def site(tmp_path_factory, single):
    with Deployment(tmp_path_factory.mktemp("site"), single.bootstrap) as deployment:
        yield deployment


@pytest.fixture
def meter():
    return Ontology(unique("t"))


@pytest.fixture
def user(site, meter):
    return site.user(site.new_client(meter.tenant))


@pytest.mark.core
def test_a_record_is_relayed_whole_or_goes_to_the_error_topic_with_the_reason(site, meter, user):
    meter.create(site.admin, schema_json=READING)
    meter.await_topics(user)
    headers = [("trace", b"\x00\xff"), ("flag", None), ("trace", b""), ("tenantry-error", b"forged")]
    parts = {"key": b"k\x00", "headers": headers, "timestamp": 1_700_000_000_000}
    values = [b'{"kwh": 1.5}', b'{"kwh": "many"}', b"{}", b"\xff not JSON", None, b"[" * 100_000, b'{ "kwh":2 }']
    send(user, meter.input, *({"value": value} | parts for value in values))

    passed, failed = await_records(user, meter.notification, 2), await_records(user, meter.error, 5)
    assert [record.value() for record in passed] == [values[0], values[-1]]
    assert [record.value() for record in failed] == values[1:-1]
    assert {(record.key(), record.timestamp()[1]) for record in passed + failed} == {(b"k\x00", parts["timestamp"])}
    assert (passed[0].headers(), failed[0].headers()[:3]) == (headers, headers[:3])
    assert [header(record, "tenantry-error") for record in failed] == [
        '"/kwh" must be of type number',
        'the record lacks the property "kwh"',
        "the record is not JSON: it goes wrong at byte 1",
        "the record has no value",
        "the record is nested more than 128 deep",
    ]
    assert header(failed[1], "tenantry-source") == f"{meter.input}/0/2"
    recorded = site.admin.items("/topics", namespace=meter.namespace)
    assert {topic["cluster_name"] for topic in recorded} == meter.topics


def test_only_committed_input_is_relayed_and_only_the_relay_writes_the_output(site, meter, user):
    meter.create(site.admin)
    meter.await_topics(user)
    producer = user.producer(transactional_id="writer")
    producer.init_transactions(TIMEOUT)
    for value, finish in (("aborted", producer.abort_transaction), ("no schema", producer.commit_transaction)):
        producer.begin_transaction()
        producer.produce(meter.input, value)
        producer.flush(TIMEOUT)
        finish(TIMEOUT)
    await_values(user, meter.notification, ["no schema"])

    producer, codes = user.producer(enable_idempotence=False), []
    for topic in (meter.notification, meter.error):
        producer.produce(topic, "forged", on_delivery=lambda error, _: codes.append(error and error.code()))
    producer.flush(TIMEOUT)
    assert codes == [KafkaError.TOPIC_AUTHORIZATION_FAILED] * 2
    assert user.groups() == set()


def test_each_flag_makes_its_own_topic(site, meter, user):
    inbound, outbound = Ontology(meter.tenant, "In"), Ontology(meter.tenant, "Out")
    site.admin.post("/ontologies", {"namespace": meter.namespace, "name": "No", "input": False, "notification": False})
    inbound.create(site.admin, notification=False)
    outbound.create(site.admin, input=False)
    wait_for(user.topics, {inbound.input, outbound.notification})
    assert {name for name in site.direct.topics() if meter.tenant.upper() in name} == user.topics()
    user.produce(outbound.notification, ["with no relay, a client writes it"])


def test_a_schema_that_cannot_be_enforced_is_refused(site, meter, user):
    schema = json.dumps({"properties": {"a": {"$ref": "other.json"}}})
    body = {"namespace": meter.namespace, "name": meter.name, "schema_json": schema}
    assert "$ref" in site.admin.refused(400, "POST", "/ontologies", body)
    assert user.topics() == set()


def test_changes_are_followed_and_the_relay_goes_on_where_it_stopped(site, meter, user):
    witness = Ontology(unique("w"))
    site.admin.post("/namespaces", {"id": witness.namespace})
    witness.create(site.admin)
    meter.create(site.admin)
    meter.await_topics(user)
    user.produce(meter.input, ["1"])
    await_values(user, meter.notification, ["1"])

    def assert_stopped(value, relayed):
        """Were it running, it would relay this record no later than the witness's second."""
        site.direct.produce(meter.input, [value])
        for _ in range(2):
            count = len(site.direct.values(witness.notification))
            site.direct.produce(witness.input, ["tick"])
            await_records(site.direct, witness.notification, count + 1)
        assert site.direct.values(meter.notification) == relayed

    site.admin.patch(f"/namespaces/{meter.namespace}", {"active": False})
    assert_stopped("2", ["1"])
    site.admin.patch(f"/namespaces/{meter.namespace}", {"active": True})
    await_values(site.direct, meter.notification, ["1", "2"])

    site.admin.delete(f"/ontologies/{meter.namespace}/{meter.name}")
    assert_stopped("3", ["1", "2"])
    meter.create(site.admin, schema_json=READING)
    await_values(site.direct, meter.error, ["3"])


def test_a_record_that_kafka_refuses_neither_blocks_nor_vanishes(site, meter, user):
    meter.create(site.admin)
    meter.await_topics(user)
    configure(site.direct, meter.notification, {"cleanup.policy": "compact", "max.message.bytes": 2000})
    configure(site.direct, meter.error, {"max.message.bytes": 4000})
    records = [
        (b"k", "first"),
        (None, "no key"),
        (b"k", "l" * 3000),
        (None, "none"),
        (b"k", "h" * 5000),
        (b"k", "last"),
    ]
    send(user, meter.input, *({"key": key, "value": value} for key, value in records))

    await_values(user, meter.notification, ["first", "last"])
    failed = user.records(meter.error)
    assert [record.value().decode() for record in failed] == ["no key", "l" * 3000, "none", ""]
    keyless, large, _, huge = (header(record, "tenantry-error") for record in failed)
    assert keyless == "the notification topic refuses it: a compacted topic needs a key"
    assert "too large" in large
    assert "the error topic refuses it" in huge
    assert failed[-1].key().decode() == f"{meter.input}/0/4"


def test_a_record_that_no_topic_takes_is_logged(site, meter, user):
    meter.create(site.admin)
    meter.await_topics(user)
    configure(site.direct, meter.notification, {"max.message.bytes": 100})
    configure(site.direct, meter.error, {"max.message.bytes": 100})
    user.produce(meter.input, ["x" * 200, "fits"])
    await_values(user, meter.notification, ["fits"])
    site.logs(f"passed over record {meter.input}/0/0")


def configure(direct, topic, settings):
    with Session(direct.bootstrap) as session:
        configs = [{"Name": name, "Value": str(value)} for name, value in settings.items()]
        resource = {"ResourceType": 2, "ResourceName": topic}
        assert errors.absent_from(
            session.home.call("IncrementalAlterConfigs", Resources=[resource | {"Configs": configs}])
        )

        def current():
            reply = session.home.call("DescribeConfigs", Resources=[resource | {"ConfigurationKeys": list(settings)}])
            return {entry["Name"]: entry["Value"] for entry in reply["Results"][0]["Configs"]}

        wait_for(current, {entry["Name"]: entry["Value"] for entry in configs})


def test_a_backlog_behind_a_refused_record_is_relayed_in_order(site, meter, user):
    meter.create(site.admin)
    meter.await_topics(user)
    configure(site.direct, meter.notification, {"max.message.bytes": 1_000_000})
    values = [str(number) for number in range(60_000)]
    producer = user.producer(message_max_bytes=2_000_000)
    for value in [*values[:2000], "x" * 1_010_000, *values[2000:]]:
        producer.produce(meter.input, value)
    assert producer.flush(TIMEOUT) == 0
    await_values(user, meter.notification, values)
    assert len(user.records(meter.error)) == 1


def test_an_input_topic_that_is_deleted_comes_back_and_is_read_from_its_start(site, meter, user):
    meter.create(site.admin)
    meter.await_topics(user)
    user.produce(meter.input, ["a", "b"])
    await_values(user, meter.notification, ["a", "b"])
    site.direct.delete_topic(meter.input)
    meter.await_topics(site.direct)
    site.direct.produce(meter.input, ["c", "d", "e"])
    await_values(user, meter.notification, ["a", "b", "c", "d", "e"])


@pytest.mark.full
def test_threads_and_sockets_do_not_grow_with_ontologies(site, meter, user):
    def relay_through(*names):
        ontologies = [Ontology(meter.tenant, name) for name in names]
        for ontology in ontologies:
            ontology.create(site.admin)
        for ontology in ontologies:
            ontology.await_topics(site.direct)
            site.direct.produce(ontology.input, [ontology.name])
        for ontology in ontologies:
            await_values(site.direct, ontology.notification, [ontology.name])
        return [len(os.listdir(f"/proc/{site.proxy.pid}/{kind}")) for kind in ("task", "fd")]

    before = relay_through("First")
    after = relay_through(*(f"More{number}" for number in range(20)))
    assert all(now < then + 10 for now, then in zip(after, before, strict=True)), (before, after)


def test_a_files_ontology_needs_no_state_and_follows_its_schema_file(tmp_path, single, acme):
    meter, schema = Ontology(acme.name), tmp_path / "schema.json"
    schema.write_text('{"type": "number"}')
    policy = acme.toml() + meter.toml(f'schema = "{schema}"')
    with Deployment(tmp_path, single.bootstrap, policy, state=None) as site:
        user = site.user(acme)
        meter.await_topics(user)
        user.produce(meter.input, ["true", "1"])
        await_values(user, meter.notification, ["1"])
        schema.write_text('{"type": "boolean"}')
        site.reload(policy)
        user.produce(meter.input, ["2", "false"])
        await_values(user, meter.notification, ["1", "false"])
        assert user.values(meter.error) == ["true", "2"]


def test_a_namespace_on_two_clusters_has_a_relay_on_each(tmp_path, single, cluster, acme):
    meter, clusters = Ontology(acme.name), {"near": single.bootstrap, "far": cluster.bootstrap}
    policy = '[defaults]\nclusters = ["near", "far"]\n' + acme.toml() + meter.toml()
    with Deployment(tmp_path, clusters, policy) as site:
        for name, bootstrap in clusters.items():
            meter.await_topics(User(bootstrap))
            site.user(acme, cluster=name).produce(meter.input, [name])
        for name in clusters:
            await_values(site.user(acme, cluster=name), meter.notification, [name])


@pytest.mark.full
def test_a_cluster_with_a_login_at_an_ipv6_address(tmp_path, single, acme, beta):
    """Another proxy stands in for that cluster."""
    gateway = Proxy(tmp_path / "gateway", single.bootstrap, beta.toml())
    gateway.config.write_text(gateway.config.read_text().replace(gateway.bootstrap, f"[::1]:{gateway.port}"))
    meter = Ontology(acme.name)
    sasl = f'sasl = {{ mechanism = "PLAIN", username = "{beta.login}", password = {{ plain = "{beta.token}" }} }}'
    with gateway, Deployment(tmp_path, f"[::1]:{gateway.port}", acme.toml() + meter.toml(), cluster=sasl) as site:
        user = site.user(acme)
        meter.await_topics(user)
        user.produce(meter.input, ["1"])
        await_values(user, meter.notification, ["1"])
