"""Creating topics, by request and inside Metadata."""

from tests.e2e.wire import errors
from tests.e2e.wire.errors import INVALID_TOPIC_EXCEPTION, NONE
from tests.e2e.wire.session import eventually, new_topic


def create(client, version, *topics):
    return client.call("CreateTopics", version, Topics=list(topics))["Topics"]


def codes(entries):
    return {entry["Name"]: entry["ErrorCode"] for entry in entries}


def metadata(client, version, *names, create=True):
    asked = {"Topics": [{"Name": name} for name in names], "AllowAutoTopicCreation": create}
    return codes(client.call("Metadata", version, **asked)["Topics"])


def test_the_length_limit_applies_to_the_cluster_name(ours, direct, acme):
    room = 249 - len(acme.prefix)
    for version in ours.home.versions("CreateTopics", 1):
        longest, too_long = str(version) * room, str(version) * (room + 1)
        reply = create(ours.home, version, *map(new_topic, (longest, too_long, "")))
        assert codes(reply) == {
            longest: NONE,
            too_long: INVALID_TOPIC_EXCEPTION,
            "": INVALID_TOPIC_EXCEPTION,
        }
        assert all(topic["ErrorMessage"] for topic in reply if topic["ErrorCode"])
    direct.await_topic(acme.prefix + longest)


def test_errors_quote_the_tenants_own_names(ours, acme):
    ours.create("x.y")
    for version in ours.home.versions("CreateTopics", 1):
        (clash,) = create(ours.home, version, new_topic("x_y"))
        (repeat,) = create(ours.home, version, new_topic("x.y"))
        assert clash["ErrorCode"] == INVALID_TOPIC_EXCEPTION
        assert "'x_y'" in clash["ErrorMessage"]
        assert "x.y" in clash["ErrorMessage"]
        assert repeat["ErrorCode"] == errors.TOPIC_ALREADY_EXISTS
        assert "'x.y'" in repeat["ErrorMessage"]
        assert not errors.mentions([clash, repeat], acme.name)


def test_a_clash_with_a_foreign_topic_does_not_name_it(ours, direct, acme):
    direct.create(f"{acme.name}_prod_orders")
    for version in ours.home.versions("CreateTopics", 1):
        (clash,) = create(ours.home, version, new_topic("orders"))
        assert clash["ErrorCode"] == INVALID_TOPIC_EXCEPTION
        assert not errors.mentions(clash, acme.name)


def test_one_topic_under_two_spellings_is_not_created_twice(ours, acme):
    names = ["orders", acme.prefix + "orders"]
    outcome = codes(create(ours.home, 7, *map(new_topic, names)))
    assert sorted(outcome) == sorted(names)
    assert list(outcome.values()).count(NONE) <= 1


def test_auto_creation_follows_the_flag(ours, direct, acme):
    versions = ours.home.versions("Metadata")
    for version in versions:
        if version >= 4:
            found = metadata(ours.home, version, f"no{version}", create=False)
            assert found == {f"no{version}": errors.UNKNOWN_TOPIC_OR_PARTITION}
        assert list(metadata(ours.home, version, f"yes{version}")) == [f"yes{version}"]
    expected = sorted(f"yes{version}" for version in versions)
    eventually(ours.listing, lambda names: names == expected)
    assert errors.absent_from(direct.describe(acme.prefix + "yes0"))


def test_auto_creation_with_mixed_rights(granted, beta):
    ours, theirs = granted({"": ["produce", "consume"]})
    theirs.create("rates")
    versions = ours.home.versions("Metadata")
    for version in versions:
        missing, existing, own = beta.prefix + "missing", beta.prefix + "rates", f"v{version}"
        found = metadata(ours.home, version, missing, own, existing)
        assert sorted(found) == sorted([missing, own, existing])
        assert found[existing] == NONE
        assert found[missing] == errors.UNKNOWN_TOPIC_OR_PARTITION
    eventually(ours.listing, lambda names: len(names) == len(versions))
    theirs.create("later")  # Topics are made in order, so a wrong one would show by now.
    assert theirs.listing() == ["later", "rates"]


def test_no_auto_creation_without_manage(granted):
    ours, theirs = granted({}, extra='rights = ["produce", "consume"]')
    for version in ours.home.versions("Metadata"):
        assert metadata(ours.home, version, "orders")["orders"] == errors.UNKNOWN_TOPIC_OR_PARTITION
    theirs.create("later")
    assert ours.listing() == []
