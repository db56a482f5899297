"""Names that tools make up: `local_names`, `topic_aliases`, and the names under which no topic can be made."""

import pytest

from tests.e2e.support.user import User
from tests.e2e.wire import errors, records
from tests.e2e.wire.errors import INVALID_TOPIC_EXCEPTION, NONE, TOPIC_AUTHORIZATION_FAILED
from tests.e2e.wire.members import ConsumerMember, StreamsMember
from tests.e2e.wire.session import Topic, new_topic, produce_request

INTERNAL = ["__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata"]


@pytest.fixture
def start(start_proxy, log_in, acme, beta):
    """Sessions of acme, whose namespace has `keys`, and of beta. BETA stands for that tenant's name."""

    def run(keys, grants='"BETA/prod" = ["produce", "consume"]', more=""):
        policy = f'{more}\n[namespace."{acme.name}/prod"]\n{keys}\n' + acme.toml(f"grants = {{ {grants} }}")
        run.proxy = start_proxy(policy.replace("BETA", beta.name) + beta.toml())
        return log_in(run.proxy, acme), log_in(run.proxy, beta)

    return run


def create(session, name):
    return session.home.call("CreateTopics", 7, Topics=[new_topic(name)])["Topics"][0]


def use(session, name):
    """The error for a Metadata request that allows auto-creation."""
    return session.home.call("Metadata", 12, Topics=[{"Name": name}], AllowAutoTopicCreation=True)["Topics"][0][
        "ErrorCode"
    ]


def write(session, name):
    reply = session.home.call("Produce", 9, **produce_request((Topic(name), records.batch(b"x"))))
    return reply["Responses"][0]["PartitionResponses"][0]


def stored(direct, tenant):
    """Topics are made in order, so a wrong one shows once a later one does."""
    direct.create(f"later-{tenant.name}")
    return [name.removeprefix(tenant.prefix) for name in direct.listing() if name.startswith(tenant.prefix)]


def test_local_names_stay_at_home_and_other_dotted_names_stay_qualified(start, direct, acme, beta):
    ours, theirs = start('local_names = ["db.*", "com.acme.one"]', more="[listing]\ngranted = true")
    rates = theirs.create("rates")
    users, _ = ours.create_all("db.public.users", "com.acme.one")
    ours.write(users, b"ada")
    ours.write(rates.spelled(beta.prefix + "rates"), b"1.08")
    assert direct.read(users.spelled(acme.prefix + users.name)) == [b"ada"]
    assert theirs.read(rates) == [b"1.08"]
    assert ours.listing() == [beta.prefix + "rates", "com.acme.one", "db.public.users"]
    assert create(ours, "com.acme.two")["ErrorCode"] == TOPIC_AUTHORIZATION_FAILED


def test_an_alias_is_read_written_and_listed_and_its_derived_names_fall_at_home(start, direct, acme, beta):
    ours, theirs = start('topic_aliases = { r = "BETA/prod/exchange-rates-of-the-day" }')
    rates, _ = theirs.create_all("exchange-rates-of-the-day", "other")
    alias, dead_letters = rates.spelled("r"), ours.create("r-dlt")
    both = produce_request((alias, records.batch(b"1.08")), (dead_letters, records.batch(b"bad")))
    for version in (3, 9, ours.home.versions("Produce")[-1]):
        assert errors.absent_from(ours.home.call("Produce", version, **both))
    assert ours.read(alias) == theirs.read(rates) == [b"1.08"] * 3
    assert ours.listing() == ["r", "r-dlt"]
    assert [t["Name"] for t in ours.home.call("DescribeTopicPartitions", 0, Topics=[])["Topics"]] == ["r-dlt", "r"]
    ours.commit("g", alias)
    assert ours.committed("g") == {"r": 1}
    assert stored(direct, acme) == ["r-dlt"]

    user = User(start.proxy.bootstrap, acme)
    user.produce("r", ["1.09"])
    assert user.values("r") == ["1.08"] * 3 + ["1.09"]


@pytest.mark.newest
def test_a_pattern_matches_an_alias(start):
    ours, theirs = start('topic_aliases = { r = "BETA/prod/exchange-rates-of-the-day" }')
    rates, _ = theirs.create_all("exchange-rates-of-the-day", "other")
    ours.create("r-dlt")
    member = ConsumerMember(ours, "by-pattern")
    member.beat(SubscribedTopicRegex="r", SubscribedTopicNames=[])
    member.await_topics(rates)


@pytest.mark.newest
def test_a_streams_group_reads_an_alias_and_keeps_its_changelog_at_home(start, direct, acme, beta):
    ours, theirs = start('topic_aliases = { rates = "BETA/prod/rates" }', '"BETA/prod/rates" = ["consume"]')
    theirs.create("rates")
    table = {"SubtopologyId": "0", "SourceTopics": ["rates"], "StateChangelogTopics": [{"Name": "app-rates-changelog"}]}
    StreamsMember(ours, "app").beat(Topology={"Epoch": 0, "Subtopologies": [table]})
    direct.await_topic(acme.prefix + "app-rates-changelog")
    assert stored(direct, beta) == ["rates"]


def test_an_alias_gives_no_right_and_makes_no_topic(start, direct, acme, beta):
    aliases = 'topic_aliases = { secret = "BETA/prod/secret", gone = "BETA/prod/gone", void = "no/such/topic" }'
    ours, theirs = start(aliases, '"BETA/prod/gone" = ["produce", "consume", "manage"]')
    theirs.create("secret")
    assert ours.listing() == []
    assert use(ours, "secret") == use(ours, "void") == TOPIC_AUTHORIZATION_FAILED
    assert write(ours, "secret") == write(ours, "void")
    assert use(ours, "gone") == errors.UNKNOWN_TOPIC_OR_PARTITION
    for name in ("gone", acme.prefix + "gone", acme.prefix + "secret"):
        refusal = create(ours, name)
        assert (refusal["ErrorCode"], "topic_aliases" in refusal["ErrorMessage"]) == (INVALID_TOPIC_EXCEPTION, True)
    assert use(ours, acme.prefix + "gone") == INVALID_TOPIC_EXCEPTION
    assert (stored(direct, acme), stored(direct, beta)) == ([], ["secret"])


def test_a_refusal_says_what_to_set_whether_or_not_the_namespace_exists(start, beta):
    ours, _ = start("", grants="")
    names = ("db.public.users", beta.prefix + "users", "app-db/public/users", f"{beta.name}/prod/users")
    (message,) = {ask(ours, name)["ErrorMessage"] for ask in (create, write) for name in names}
    assert "local_names" in message
    assert "topic_aliases" in message
    assert 'add "db.*" to local_names' in start.proxy.log().replace('\\"', '"')


def test_no_topic_is_made_under_an_internal_name_and_one_that_exists_opens(ours, direct, acme):
    for name in (*INTERNAL, acme.prefix + INTERNAL[0]):
        assert use(ours, name) == create(ours, name)["ErrorCode"] == INVALID_TOPIC_EXCEPTION
    assert stored(direct, acme) == []

    old = direct.create(acme.prefix + INTERNAL[0]).spelled(INTERNAL[0])
    assert use(ours, old.name) == NONE
    assert create(ours, old.name)["ErrorCode"] == errors.TOPIC_ALREADY_EXISTS
    ours.write(old, b"kept")
    assert ours.read(old) == [b"kept"]


@pytest.mark.newest
def test_a_streams_group_makes_no_topic_under_an_internal_name(ours, direct, acme):
    source = ours.create("orders")
    store = {"SubtopologyId": "0", "SourceTopics": [source.name], "StateChangelogTopics": [{"Name": INTERNAL[0]}]}
    reply = StreamsMember(ours, "app").heartbeat(Topology={"Epoch": 0, "Subtopologies": [store]})
    assert reply["ErrorCode"] == INVALID_TOPIC_EXCEPTION
    assert stored(direct, acme) == ["orders"]


@pytest.mark.parametrize("keys", ['dotted_names = "local"', 'local_names = ["BETA.*"]'])
def test_no_topic_is_made_at_home_under_the_dotted_spelling_of_a_granted_one(start, direct, acme, beta, keys):
    ours, theirs = start(keys, '"BETA/prod/inbox" = ["produce"]', "[listing]\ngranted = true")
    inbox = theirs.create("inbox")
    dotted, slashed = beta.prefix + "inbox", f"{beta.name}/prod/inbox"
    for name in (dotted, f"{acme.name}/prod/{dotted}"):
        refusal = create(ours, name)
        assert (refusal["ErrorCode"], slashed in refusal["ErrorMessage"]) == (INVALID_TOPIC_EXCEPTION, True)
        assert use(ours, name) == INVALID_TOPIC_EXCEPTION
    assert ours.listing() == [slashed]
    ours.write(inbox.spelled(slashed), b"hello")
    assert theirs.read(inbox) == [b"hello"]
    ours.create(beta.prefix + "not-granted")
    assert stored(direct, acme) == [beta.prefix + "not-granted"]
