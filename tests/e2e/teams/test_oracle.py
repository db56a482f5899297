"""Random ACLs mean the same in a home as on a broker with StandardAuthorizer."""

import random
from contextlib import ExitStack
from functools import partial

import pytest

from devtools import ROOT
from tests.e2e.support.admin import Deployment
from tests.e2e.wire.client import Client
from tests.e2e.wire.errors import TOPIC_AUTHORIZATION_FAILED, UNKNOWN_TOPIC_OR_PARTITION
from tests.e2e.wire.session import Session, eventually, new_topic, settled

from . import access
from .access import ALLOW, CLUSTER, CLUSTER_NAME, DENY, EVERY_ACL, GROUP, LITERAL, PREFIXED, TOPIC, Access, Acl
from .differences import Standing, as_documented, facts_in
from .oracle import HOUR_MS, PASSWORD, USERS
from .probes import Probes
from .team import Team
from .world import ABSENT_TOPICS, GROUPS, TOPICS, TRANSACTIONS, World

pytestmark = pytest.mark.newest

COMPATIBILITY = ROOT / "docs/compatibility.md"
SEEDS = [*range(6), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(6, 60))]
NAMES = {TOPIC: TOPICS + ABSENT_TOPICS, GROUP: GROUPS, access.TRANSACTIONAL_ID: TRANSACTIONS}
COMMON = [access.ALL, access.READ, access.READ, access.WRITE, access.WRITE, access.DESCRIBE, access.DELETE]
OPERATIONS = [*COMMON, *range(access.ALL, access.IDEMPOTENT_WRITE + 1)]
HOSTS = ["*"] * 8 + ["127.0.0.1", "127.0.0.2"]

# What `rights` come to, in Kafka's terms. The other users are made by the team, and have none.
RIGHTS = {"reader": ["consume"], "writer": ["produce"]}
DESCRIBING = [access.DESCRIBE, access.DESCRIBE_CONFIGS]
AS_ACLS = {
    Acl(f"User:{user}", operation, resource, CLUSTER_NAME if resource == CLUSTER else "*")
    for user, resource, operations in [
        ("reader", TOPIC, [access.READ, *DESCRIBING]),
        ("reader", GROUP, [access.READ, access.DELETE, access.ALTER_CONFIGS]),
        ("reader", CLUSTER, DESCRIBING),
        ("writer", TOPIC, [access.WRITE, *DESCRIBING]),
        ("writer", access.TRANSACTIONAL_ID, [access.WRITE]),
        ("writer", CLUSTER, [access.IDEMPOTENT_WRITE, *DESCRIBING]),
    ]
    for operation in operations
}


def random_acl(chance):
    resource = chance.choice([TOPIC] * 4 + [GROUP] * 3 + [access.TRANSACTIONAL_ID] * 2 + [CLUSTER])
    name, pattern = CLUSTER_NAME, LITERAL
    if resource != CLUSTER:
        whole = chance.choice(NAMES[resource])
        stem = whole[: chance.randint(1, len(whole))]
        name, pattern = chance.choice([(whole, LITERAL), (stem, PREFIXED), (stem, PREFIXED), ("*", LITERAL)])
    principal = "User:" + chance.choice([*USERS, "alice", "bob", "*"])
    permission = DENY if chance.random() < 0.25 else ALLOW
    return Acl(principal, chance.choice(OPERATIONS), resource, name, pattern, permission, chance.choice(HOSTS))


class Side:
    """A broker or a home, as its admin and its users reach it."""

    def __init__(self, root, direct, prefix, address, logins, always=frozenset()):
        self.root, self.direct, self.prefix = root, direct, prefix
        self.address, self.logins, self.always = address, logins, always
        self.world = World(root, HOUR_MS)
        self.access = Access(root.any)

    def set_acls(self, acls):
        self.access.remove(EVERY_ACL)
        eventually(lambda: not self.access.acls())
        if wanted := acls | self.always:
            self.access.add(*wanted)
        eventually(self.access.acls, lambda found: found == wanted)

    def connect(self, user):
        return Client(self.address, *self.logins[user])

    def await_topics(self, names):
        """On the broker, since a home's denials bind its admin too."""
        wanted = {self.prefix + name for name in names}
        among = {self.prefix + name for name in ABSENT_TOPICS}
        eventually(lambda: among.intersection(self.direct.listing()), lambda found: found == wanted)

    def make_absent_topics(self):
        topics = [new_topic(self.prefix + name) for name in ABSENT_TOPICS]
        self.direct.home.call("CreateTopics", Topics=topics, TimeoutMs=30_000)
        self.await_topics(ABSENT_TOPICS)

    def delete_absent_topics(self):
        topics = [{"Name": self.prefix + name} for name in ABSENT_TOPICS]
        self.direct.home.call("DeleteTopics", Topics=topics, TimeoutMs=30_000)
        self.await_topics([])


class Comparison:
    """One user on both sides. It gathers the differences that are not documented."""

    def __init__(self, sides, clients, user):
        self.sides, self.clients, self.user, self.faults = sides, clients, user, []

        def allowed(api, **fields):
            topics = clients[0].call(api, **fields)["Topics"]
            return {topic["Name"] for topic in topics if topic["ErrorCode"] != TOPIC_AUTHORIZATION_FAILED}

        topics = [new_topic(name) for name in NAMES[TOPIC]]
        self.standing = Standing(
            user in RIGHTS,
            allowed("Metadata", Topics=[{"Name": name} for name in NAMES[TOPIC]], AllowAutoTopicCreation=False),
            allowed("CreateTopics", Topics=topics, ValidateOnly=True, TimeoutMs=30_000),
        )

    def compare(self, api, version, *requests):
        """`requests` has the broker's and the home's. Gives the broker's facts."""
        kafkas, ours = (
            facts_in(settled(partial(client.call, api, version, **request)), side.world)
            for side, client, request in zip(self.sides, self.clients, requests, strict=True)
        )
        wanted = as_documented(api, requests[0], self.standing, ours, kafkas)
        if ours != wanted:
            self.faults.append(f"{api} v{version} as {self.user}: got {ours - wanted}, and not {wanted - ours}")
        return kafkas

    def probe(self, seed):
        probes = [Probes(side.world, random.Random(f"{seed} {self.user}"), self.clients[1]) for side in self.sides]
        for (api, version, kafkas), (*_, ours) in zip(*(each.all() for each in probes), strict=True):
            self.compare(api, version, kafkas, ours)

    def create_and_delete(self):
        """Auto-creation and deletion have no dry run."""
        named = [{"Name": name} for name in ABSENT_TOPICS]
        facts = self.compare("Metadata", 12, *[{"Topics": named, "AllowAutoTopicCreation": True}] * 2)
        for side in self.sides:
            side.await_topics(fact.about[0] for fact in facts if fact.value == UNKNOWN_TOPIC_OR_PARTITION)
            side.make_absent_topics()
        deletion = {"Topics": named, "TimeoutMs": 30_000}
        self.compare("DeleteTopics", 6, deletion, deletion)
        for side in self.sides:
            side.delete_absent_topics()


@pytest.fixture(scope="module")
def sides(tmp_path_factory, oracle):
    with ExitStack() as stack:
        site = stack.enter_context(Deployment(tmp_path_factory.mktemp("site"), oracle.bootstrap))
        team = stack.enter_context(Team(site))
        logins = {u: team.declare(u, rights=RIGHTS[u]) if u in RIGHTS else team.make_user(u) for u in USERS}
        root = stack.enter_context(Session(oracle.bootstrap))
        broker = Side(root, root, "", oracle.for_users, {user: (user, PASSWORD) for user in USERS}, AS_ACLS)
        yield broker, Side(team.session, root, team.prefix, site.proxy.bootstrap, logins)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_api_answers_as_kafkas_authorizer_has_it(sides, seed):
    chance = random.Random(seed)
    acls = {random_acl(chance) for _ in range(chance.choice([15, 40, 80]))}
    for side in sides:
        side.set_acls(acls)
    faults, creator = [], chance.choice(USERS)
    for user in USERS:
        with sides[0].connect(user) as on_broker, sides[1].connect(user) as at_home:
            comparison = Comparison(sides, (on_broker, at_home), user)
            comparison.probe(seed)
            if user == creator:
                comparison.create_and_delete()
        faults += comparison.faults
    if faults:
        pytest.fail("\n".join([*faults, *map(str, sorted(acls))]), pytrace=False)


def test_the_probes_cover_every_api_that_is_mapped(sides):
    home = sides[1]
    probed = {api for api, *_ in Probes(home.world, random.Random(0), home.root.any).all()}
    table = (line.split(" | ") for line in COMPATIBILITY.read_text().splitlines() if line.endswith("| mapped |"))
    assert probed == {row[1] for row in table}
