"""ApiVersions, and brokers that are newer or older than the proxy."""

import struct
import zlib

import pytest

from tests.e2e.wire import codec, errors, frames, records, specs
from tests.e2e.wire.client import FIRST_WITH_BATCHES, Client
from tests.e2e.wire.session import fetch_request, produce_request
from tests.e2e.wire.topic_apis import APIS, GROUP

SOFTWARE = {"ClientSoftwareName": "wire", "ClientSoftwareVersion": "1"}
PRODUCE, METADATA, HANDSHAKE, API_VERSIONS, ADD_PARTITIONS, AUTHENTICATE, TELEMETRY = 0, 3, 17, 18, 24, 36, (71, 72)
STRAY = {7777: b"a name that has no rule"}


def ranges(reply):
    return {key["ApiKey"]: (key["MinVersion"], key["MaxVersion"]) for key in reply["ApiKeys"]}


@pytest.mark.parametrize("logged_in", [False, True])
def test_the_offer_is_the_brokers_own_less_what_has_no_rule(proxy, direct, acme, logged_in):
    real = direct.any.call("ApiVersions", 3, **SOFTWARE)
    expected = {}
    for key, (low, high) in ranges(real).items():
        known = specs.request(specs.api_names()[key]).versions
        if known and key not in TELEMETRY:
            expected[key] = (low, min(high, known[-1]))
    expected[ADD_PARTITIONS] = (0, 3)
    del expected[API_VERSIONS]

    with Client(proxy.bootstrap, *([acme.login, acme.token] if logged_in else [])) as client:
        for version in client.versions("ApiVersions"):
            reply = client.call("ApiVersions", version, **SOFTWARE)
            assert {key: span for key, span in ranges(reply).items() if key != API_VERSIONS} == expected
            assert ranges(reply)[PRODUCE][0] == 0
            if version >= 3:
                assert sorted(map(repr, reply["FinalizedFeatures"])) == sorted(map(repr, real["FinalizedFeatures"]))
                assert reply["FinalizedFeaturesEpoch"] >= 0


def test_a_clients_software_is_judged_as_kafka_judges_it(ours, direct):
    verdicts = set()
    for field in SOFTWARE:
        for text in ("a", "A-1.b", "", "-a", "a.", "a_b", "a b", "é"):
            request = SOFTWARE | {field: text}
            expected = direct.any.call("ApiVersions", 3, **request)["ErrorCode"]
            assert ours.any.call("ApiVersions", 3, **request)["ErrorCode"] == expected, request
            verdicts.add(expected)
    assert verdicts == {errors.NONE, errors.INVALID_REQUEST}


def test_a_version_that_is_too_new_is_answered_in_v0_form(proxy, acme):
    with Client(proxy.bootstrap) as client:
        newest = client.offered[API_VERSIONS][-1]
        client.send_bytes(frames.framed(frames.header(API_VERSIONS, newest + 1, 77, tags={}) + b"anything"))
        correlation, reply = frames.parse_response("ApiVersions", 0, frames.read_frame(client.socket))
        assert (correlation, reply["ErrorCode"]) == (77, errors.UNSUPPORTED_VERSION)
        assert ranges(reply)[API_VERSIONS] == (0, newest)
        assert client.call("ApiVersions", newest, **SOFTWARE)["ErrorCode"] == errors.NONE
        client.log_in(acme.login, acme.token)


def legacy_message(value):
    """A message set in the format of Kafka 0.8."""
    checked = struct.pack(">bbii", 0, 0, -1, len(value)) + value
    return struct.pack(">qiI", 0, len(checked) + 4, zlib.crc32(checked)) + checked


def test_versions_from_before_record_batches_fare_as_on_the_broker(ours, theirs, direct, acme, beta):
    """Kafka 3.9 serves them. Kafka 4 hangs up, though it offers Produce v0."""
    value, foreign = b"old" * 100_000, theirs.create("orders").spelled(beta.prefix + "orders")

    def outcomes(session, topic, *refused):
        found = []
        writes = produce_request(*((t, legacy_message(value)) for t in (*refused, topic)))
        for api, fields in (("Produce", writes), ("Fetch", fetch_request(*refused, topic))):
            for version in range(FIRST_WITH_BATCHES[api]):
                try:
                    entries = session.connect().call(api, version, **fields)["Responses"]
                except frames.Closed:
                    found.append("closed")
                    continue
                by_name = {entry.pop("Name", None) or entry.pop("Topic"): entry for entry in entries}
                assert {errors.code_of(by_name[t.name]) for t in refused} <= {errors.TOPIC_AUTHORIZATION_FAILED}
                found.append((errors.code_of(by_name[topic.name]), len(errors.mentions(by_name[topic.name], "old"))))
        return found

    assert outcomes(ours, ours.create("orders"), foreign) == outcomes(direct, direct.create(acme.name))
    assert theirs.end_offset("orders") == 0


@pytest.mark.newest
def test_a_client_that_expects_another_broker_is_told_to_bootstrap_again(ours, direct):
    cluster_id, node = ours.any.call("Metadata", Topics=[])["ClusterId"], ours.home_id
    for expected_cluster, expected_node, code in (
        (cluster_id, node, errors.NONE),
        (None, -1, errors.NONE),
        (cluster_id, node + 1, errors.REBOOTSTRAP_REQUIRED),
        ("another", node, errors.REBOOTSTRAP_REQUIRED),
        (cluster_id, -1, errors.INVALID_REQUEST),
        (None, node, errors.INVALID_REQUEST),
    ):
        for session in (direct, ours):
            with Client(session.addresses[node]) as client:
                reply = client.call("ApiVersions", 5, ClusterId=expected_cluster, NodeId=expected_node, **SOFTWARE)
                assert reply["ErrorCode"] == code


def with_strays(value):
    """A copy with an unknown tagged field in every struct."""
    if isinstance(value, dict):
        return {key: with_strays(inner) for key, inner in value.items()} | {codec.TAGS: STRAY}
    return [with_strays(inner) for inner in value] if isinstance(value, list) else value


def strays(message):
    return errors.mentions(message, STRAY[7777].decode())


def test_a_newer_broker(start_relay, start_proxy, log_in, ours, acme):
    def newer(_, reply):
        for key in reply["ApiKeys"]:
            key["MaxVersion"] += 3 if key["ApiKey"] in known and key["MaxVersion"] == known[key["ApiKey"]] else 0
        reply["ApiKeys"].append({"ApiKey": 10000, "MinVersion": 0, "MaxVersion": 1})
        reply.update(with_strays(reply))

    known = {key: specs.request(api).versions[-1] for key, api in specs.api_names().items() if key in ours.any.offered}
    del known[specs.request("InitProducerId").key]  # Its next version has a spec already.
    edits = {api.name: lambda _, reply: reply.update(with_strays(reply)) for api in APIS}
    relay = start_relay(edits=edits | {"ApiVersions": newer})
    session = log_in(start_proxy(acme.toml(), bootstrap=relay.bootstrap), acme)
    assert session.any.offered == ours.any.offered
    assert not strays(session.any.call("ApiVersions", 3, **SOFTWARE))

    orders = session.create("orders")
    session.commit(GROUP, orders)
    for api in APIS:
        if specs.request(api.name).key in session.any.offered:
            reply = api.ask(api.connect(session), None, orders)
            assert (errors.code_of(reply), strays(reply)) == (api.success, []), api.name


def test_a_clients_unknown_tagged_fields_are_dropped(watched, relay):
    orders = watched.create("orders")
    watched.commit(GROUP, orders)
    for api in APIS:
        if specs.request(api.name).key in watched.any.offered:
            fields = with_strays(api.build([orders]))
            assert errors.code_of(api.connect(watched).call(api.name, header_tags=STRAY, **fields)) == api.success
    assert not [request.api for request in relay.requests if STRAY[7777] in request.payload]


def test_an_older_broker_and_a_client_that_never_asks_for_versions(start_relay, start_proxy, direct, acme):
    newest = {PRODUCE: 7, 1: 10, METADATA: 7, 10: 2, API_VERSIONS: 2, 19: 3}  # Some of Kafka 2.1.

    def older(_, reply):
        reply["ApiKeys"] = [
            key | {"MaxVersion": newest[key["ApiKey"]]} for key in reply["ApiKeys"] if key["ApiKey"] in newest
        ]

    def too_new(request):
        if request.api == "ApiVersions" and request.version > newest[API_VERSIONS]:
            return {"ErrorCode": errors.UNSUPPORTED_VERSION, "ApiKeys": []}
        return None

    orders = direct.create(acme.prefix + "orders").spelled("orders")
    direct.write(orders.spelled(acme.prefix + "orders"), b"one")
    relay = start_relay(answer=too_new, edits={"ApiVersions": older})
    proxy = start_proxy(acme.toml(), bootstrap=relay.bootstrap)
    with Client(f"127.0.0.1:{proxy.broker_port(direct.home_id)}", acme.login, acme.token) as client:
        assert [topic["Name"] for topic in client.call("Metadata", 1, Topics=None)["Topics"]] == ["orders"]
        assert errors.absent_from(client.call("Produce", 7, **produce_request((orders, records.batch(b"two")))))
        fetched = client.call("Fetch", 10, **fetch_request(orders))["Responses"][0]["Partitions"][0]
        assert records.values(fetched["Records"]) == [b"one", b"two"]

        own = (HANDSHAKE, API_VERSIONS, AUTHENTICATE)
        assert {key: span[-1] for key, span in client.offered.items() if key not in own} == {
            key: version for key, version in newest.items() if key not in own
        }
    sent = {(specs.request(r.api).key, r.version) for r in relay.requests if r.api != "ApiVersions"}
    assert not [(key, version) for key, version in sent if version > newest.get(key, -1)]
