"""A refused topic gets its own error, and the rest of the request goes on."""

from tests.e2e.wire import errors
from tests.e2e.wire.errors import INVALID_TOPIC_EXCEPTION, TOPIC_AUTHORIZATION_FAILED
from tests.e2e.wire.session import Topic, eventually
from tests.e2e.wire.topic_apis import APIS, BY_NAME, GROUP, for_each

# Kafka rejects a repeated partition in ListOffsets after v0, and would answer only one of the two in Fetch.
ONE_PARTITION_TWICE = {"ListOffsets": [errors.INVALID_REQUEST] * 2, "Fetch": [errors.NONE, INVALID_TOPIC_EXCEPTION]}


@for_each()
def test_refusals_are_merged_into_the_reply(api, watched, relay, direct, beta):
    first, last, kept = watched.create_all("first", "last", "kept")
    direct.create(beta.prefix + "orders")
    watched.commit(GROUP, first, kept)  # Kafka 3.9 drops a group with its last offset
    refused = {
        beta.prefix + "orders": TOPIC_AUTHORIZATION_FAILED,
        beta.prefix + "missing": TOPIC_AUTHORIZATION_FAILED,
        "no.such.namespace": TOPIC_AUTHORIZATION_FAILED,
        "not valid": INVALID_TOPIC_EXCEPTION,
        "": INVALID_TOPIC_EXCEPTION,
    }
    if "Configs" in api.name:
        del refused[""]  # Kafka has its own answers to an empty resource name.
    client = api.connect(watched)
    for version in api.named_versions(client):
        mixed = api.outcome(client, version, first, *map(Topic, refused), last)
        assert mixed == refused | {"first": api.success, "last": api.success}
        # With nothing left to ask, "some" must not turn into "all".
        assert api.outcome(client, version, *map(Topic, refused)) == refused
    assert not [r.api for r in relay.requests if beta.name.encode() in r.payload]


@for_each()
def test_each_api_takes_its_own_right(api, granted, beta):
    actions = ["produce", "consume", "manage"]
    ours, theirs = granted({action: [action] for action in actions})
    topics = [t.spelled(beta.prefix + t.name) for t in theirs.create_all(*actions, "closed")]
    ours.commit(GROUP, topics[1])
    allowed = [api.action] if api.action else actions
    client = api.connect(ours)
    for version in api.named_versions(client):
        assert api.outcome(client, version, *topics) == {
            beta.prefix + name: api.success if name in allowed else TOPIC_AUTHORIZATION_FAILED
            for name in [*actions, "closed"]
        }


@for_each()
def test_a_reply_spells_a_topic_as_the_request_did(api, ours, acme):
    # Kafka 3.9 drops a group with its last offset.
    ours.commit(GROUP, *ours.create_all("orders", "other"))
    slashed = f"{acme.name}/prod/orders"
    for name in ("orders", acme.prefix + "orders", slashed, "persistent://" + slashed):
        client = api.connect(ours)
        for version in api.named_versions(client):
            assert api.outcome(client, version, Topic(name)) == {name: api.success}


@for_each([api for api in APIS if api.action is None or api.name == "Fetch"])
def test_two_spellings_in_one_read_are_both_answered(api, ours, acme):
    orders = ours.create("orders")
    names = ["orders", acme.prefix + "orders"]
    client = api.connect(ours)
    for version in api.named_versions(client):
        outcome = api.outcome(client, version, *map(orders.spelled, names))
        codes = ONE_PARTITION_TWICE[api.name] if api.name in ONE_PARTITION_TWICE and version else [errors.NONE] * 2
        assert outcome == dict(zip(names, codes, strict=True))


def test_metadata_for_one_name_twice(ours):
    ours.create("orders")
    for version in ours.home.versions("Metadata"):
        reply = BY_NAME["Metadata"].ask(ours.home, version, Topic("orders"), Topic("orders"))
        assert [(t["Name"], t["ErrorCode"]) for t in reply["Topics"]] == [("orders", errors.NONE)]


def test_delete_topics_deletes_only_its_own(ours, theirs, beta):
    versions = ours.home.versions("DeleteTopics")
    ours.create_all(*(f"v{version}" for version in versions))
    theirs.create_all(*(f"v{version}" for version in versions))
    for version in versions:
        expected = {
            f"{beta.prefix}v{version}": TOPIC_AUTHORIZATION_FAILED,
            f"v{version}": errors.NONE,
            "not valid": INVALID_TOPIC_EXCEPTION,
            "missing": errors.UNKNOWN_TOPIC_OR_PARTITION,
        }
        asked = {"TopicNames": list(expected), "Topics": [{"Name": name} for name in expected]}
        reply = ours.home.call("DeleteTopics", version, TimeoutMs=10_000, **asked)
        assert {t["Name"]: t["ErrorCode"] for t in reply["Responses"]} == expected
    eventually(ours.listing, lambda names: names == [])
    assert len(theirs.listing()) == len(versions)
