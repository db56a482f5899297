"""The seven calls of an admin, in every version, beside a broker's answers to the same requests."""

import itertools

import pytest

from tests.e2e.support.admin import unique
from tests.e2e.wire import errors
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import eventually

from . import access
from .access import (
    ALL,
    ANY,
    CLUSTER,
    DENY,
    EVERY_ACL,
    GROUP,
    LITERAL,
    MATCH,
    PREFIXED,
    READ,
    SHA_256,
    SHA_512,
    TOPIC,
    WRITE,
    Access,
    Acl,
    codes,
    quota_entry,
    upsertion,
)

pytestmark = pytest.mark.newest

ACLS = [
    Acl("User:svc", READ, TOPIC, "orders"),
    Acl("User:svc", WRITE, TOPIC, "orders", permission=DENY, host="10.0.0.1"),
    Acl("User:svc", READ, TOPIC, "ord", PREFIXED),
    Acl("User:*", ALL, TOPIC, "*"),
    Acl("User:CN=é,O=acme", READ, GROUP, "orders"),
    Acl("Group:ops", access.ALTER, CLUSTER, access.CLUSTER_NAME),
    Acl("User:other", WRITE, access.TRANSACTIONAL_ID, "*", PREFIXED),
    Acl("User:other", access.DESCRIBE, access.DELEGATION_TOKEN, "token"),
]
FILTERS = [
    EVERY_ACL,
    *(
        EVERY_ACL._replace(name=name, pattern=p)
        for name in ("orders", "*", "")
        for p in (ANY, MATCH, LITERAL, PREFIXED)
    ),
    *(EVERY_ACL._replace(principal=principal) for principal in ("User:svc", "User:*", "User:nobody")),
    *(EVERY_ACL._replace(operation=operation) for operation in (READ, ALL)),
    EVERY_ACL._replace(resource=GROUP),
    EVERY_ACL._replace(permission=DENY),
    EVERY_ACL._replace(host="*"),
    *ACLS,
]


def essence(value):
    """Without its wording, and in no order."""
    if isinstance(value, dict):
        return {key: essence(inner) for key, inner in value.items() if key not in ("ErrorMessage", "ThrottleTimeMs")}
    return sorted(map(essence, value), key=repr) if isinstance(value, list) else value


class Both:
    """A home and a broker, which get the same calls."""

    def __init__(self, home, broker):
        self.home, self.broker = home, broker

    def change(self, api, version=None, **fields):
        ours, kafkas = (side.client.call(api, version, **fields) for side in (self.home, self.broker))
        assert essence(ours) == essence(kafkas), (api, version, fields)
        # A broker learns of a change after its controller has confirmed it.
        expected = self.home.everything()
        eventually(self.broker.everything, lambda found: found == expected)
        return ours

    def describe(self, api, version=None, **fields):
        ours, kafkas = (side.client.call(api, version, **fields) for side in (self.home, self.broker))
        assert essence(ours) == essence(kafkas), (api, version, fields)


@pytest.fixture
def both(team, oracle, opened):
    broker = Access(opened(Client(oracle.bootstrap)))
    broker.remove(EVERY_ACL)
    for user, mechanisms in broker.users().items():
        for mechanism in mechanisms:
            broker.delete_password(user, mechanism)
    for user, values in broker.quotas().items():
        broker.set_quota(user, **dict.fromkeys(values))
    eventually(lambda: not any(broker.everything()))
    return Both(team.access, broker)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_acls(both, version):
    assert both.home.client.versions("CreateAcls") == [1, 2, 3]
    both.change("CreateAcls", version, Creations=[acl.as_creation() for acl in [*ACLS, ACLS[0]]])
    assert both.home.acls() == set(ACLS)
    for matching in FILTERS:
        both.describe("DescribeAcls", version, **matching.as_filter())
    overlapping = [EVERY_ACL._replace(name="orders", pattern=MATCH), ACLS[0], ACLS[0]._replace(name="none")]
    for filters in (overlapping, [], [EVERY_ACL]):
        both.change("DeleteAcls", version, Filters=[matching.as_filter() for matching in filters])
    assert not both.home.acls()


def test_a_faulty_acl_gets_kafkas_error_and_the_others_are_made(both):
    good = ACLS[0]
    faulty = [good._replace(name=""), good._replace(resource=CLUSTER), good._replace(principal="svc")]
    for number, acl in enumerate(faulty):
        creations = [acl.as_creation(), good._replace(name=f"good-{number}").as_creation()]
        assert codes(both.change("CreateAcls", Creations=creations)["Results"]) == [errors.INVALID_REQUEST, errors.NONE]


def test_an_unknown_number_fails_only_its_entry(team):
    good, fields = ACLS[0], ("operation", "resource", "pattern", "permission")
    unknown = [good._replace(**{field: number}) for field in fields for number in (0, 99, -1)]
    faulty = [*unknown, *(good._replace(**{field: ANY}) for field in fields), good._replace(pattern=MATCH)]
    assert codes(team.access.try_acls(*faulty, good)) == [errors.INVALID_REQUEST] * len(faulty) + [errors.NONE]
    reply = team.access.client.call("DeleteAcls", Filters=[acl.as_filter() for acl in unknown])
    assert codes(reply["FilterResults"]) == [errors.INVALID_REQUEST] * len(unknown)
    assert team.access.acls() == {good}


def test_users(both):
    def alter(*upsertions, deleted=()):
        deletions = [{"Name": name, "Mechanism": mechanism} for name, mechanism in deleted]
        both.change("AlterUserScramCredentials", 0, Upsertions=list(upsertions), Deletions=deletions)

    alter(upsertion("svc"), upsertion("batch", mechanism=SHA_256, iterations=16384))
    alter(upsertion("svc", mechanism=SHA_256, iterations=5000))
    for names in (None, [], ["svc"], ["batch", "nobody"], ["svc", "svc", "batch"]):
        both.describe("DescribeUserScramCredentials", 0, Users=names and [{"Name": name} for name in names])
    alter(upsertion(""), upsertion("few", iterations=4095), upsertion("many", iterations=16385), upsertion("fine"))
    alter(upsertion("odd") | {"Mechanism": 0}, upsertion("odder") | {"Mechanism": 3})
    alter(upsertion("twice"), upsertion("twice"))
    alter(upsertion("svc"), deleted=[("svc", SHA_512)])
    alter(deleted=[("batch", SHA_512), ("nobody", SHA_256), ("", SHA_256), ("fine", 0), ("svc", SHA_512)])
    assert both.home.users() == {"svc": {SHA_256: 5000}, "batch": {SHA_256: 16384}, "fine": {SHA_512: 4096}}


def test_a_user_can_get_both_mechanisms_in_one_call(team):
    assert codes(team.access.try_users(upsertion("svc"), upsertion("svc", mechanism=SHA_256))) == [errors.NONE]
    assert team.access.users() == {"svc": {SHA_256: 4096, SHA_512: 4096}}


@pytest.mark.parametrize("version", [0, 1])
def test_quotas(both, version):
    def alter(*entries, **rest):
        both.change("AlterClientQuotas", version, Entries=list(entries), **rest)

    alter(quota_entry("svc", producer_byte_rate=1e9, request_percentage=0.5), quota_entry(None, consumer_byte_rate=1e9))
    alter(quota_entry("dry", producer_byte_rate=1), ValidateOnly=True)
    alter(quota_entry("svc", request_percentage=None, consumer_byte_rate=None, controller_mutation_rate=2.5))
    alter(
        quota_entry("a", no_such_rate=1),
        quota_entry("b", producer_byte_rate=-1),
        quota_entry("c", producer_byte_rate=1.5),
        quota_entry("d", producer_byte_rate=0, consumer_byte_rate=1),
        quota_entry("e", connection_creation_rate=1),
        quota_entry("f", no_such_rate=None),
        quota_entry("", producer_byte_rate=1),
        {"Entity": [], "Ops": []},
        {"Entity": [{"EntityType": "planet", "EntityName": "mars"}], "Ops": []},
    )
    assert set(both.home.quotas()) == {"svc", None}

    def component(kind, match, name=None):
        return {"EntityType": kind, "MatchType": match, "Match": name}

    by_name, any_client = component("user", access.EXACT, "svc"), component("client-id", access.SPECIFIED)
    singles = [by_name, any_client, component("user", access.EXACT, "nobody"), component("planet", access.SPECIFIED)]
    singles += [component(kind, match) for kind in ("user", "ip") for match in range(4)]
    pairs = [[by_name, any_client], [by_name, by_name], [by_name, component("ip", access.SPECIFIED)]]
    for components, strict in itertools.product([[], *([one] for one in singles), *pairs], (False, True)):
        both.describe("DescribeClientQuotas", version, Components=components, Strict=strict)


def test_quotas_of_client_ids_and_addresses_are_refused(team):
    user, client_id = {"EntityType": "user", "EntityName": "svc"}, {"EntityType": "client-id", "EntityName": "app"}
    entities = [[client_id], [user, client_id], [{"EntityType": "ip", "EntityName": "10.0.0.1"}]]
    entries = [quota_entry("svc", producer_byte_rate=1) | {"Entity": entity} for entity in entities]
    assert codes(team.access.try_quotas(*entries)) == [errors.INVALID_REQUEST] * 3
    assert not team.access.quotas()


def test_only_an_admin_is_served_and_no_broker_is_asked(team, other, single, opened):
    name = unique("svc")
    user = team.make_user(name, Acl("User:*", ALL, CLUSTER, access.CLUSTER_NAME))
    team.access.set_quota(name, producer_byte_rate=1000)
    before = team.access.everything()
    calls = {
        "DescribeAcls": EVERY_ACL.as_filter(),
        "CreateAcls": {"Creations": [ACLS[0].as_creation()]},
        "DeleteAcls": {"Filters": [EVERY_ACL.as_filter()]},
        "DescribeUserScramCredentials": {},
        "AlterUserScramCredentials": {"Upsertions": [upsertion("more")]},
        "DescribeClientQuotas": {},
        "AlterClientQuotas": {"Entries": [quota_entry(name, producer_byte_rate=None)]},
    }
    for client in (team.connect(login).any for login in (user, team.declare("plain"))):
        for api, fields in calls.items():
            refusal = errors.SECURITY_DISABLED if api.endswith("Acls") else errors.CLUSTER_AUTHORIZATION_FAILED
            assert {errors.code_of(client.call(api, v, **fields)) for v in client.versions(api)} == {refusal}
    assert not any(other.access.everything())
    other.access.remove(EVERY_ACL)
    assert team.access.everything() == before
    broker = Access(opened(Client(single.bootstrap)))
    assert name not in broker.users() | broker.quotas()
