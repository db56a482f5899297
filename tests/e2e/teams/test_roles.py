"""A client's own groups and transactional ids, sharing, observers, and what operators see."""

import pytest

from tests.e2e.wire import errors, members
from tests.e2e.wire.errors import GROUP_AUTHORIZATION_FAILED, NONE, POLICY_VIOLATION, TOPIC_AUTHORIZATION_FAILED
from tests.e2e.wire.session import commit_request, eventually, fetch_request, new_topic
from tests.e2e.wire.transaction import Transaction

from .access import ALL, DENY, GROUP, READ, TOPIC, WRITE, Acl, codes
from .team import listed, read_error, write_error


def groups_of(session):
    return listed(session, "ListGroups", "GroupId")


@pytest.mark.newest
def test_a_client_has_only_its_own_groups_of_every_kind(team):
    orders = team.session.create("orders")
    # No ACL widens them.
    team.access.add(Acl("User:*", ALL, GROUP, "*"))
    billing = team.connect(team.declare("billing", groups=["billing*", "exact"]))
    topology = {"Subtopologies": [{"SubtopologyId": "0", "SourceTopics": ["orders"]}]}
    kinds = {
        members.ConsumerMember: {"SubscribedTopicNames": ["orders"]},
        members.ShareMember: {"SubscribedTopicNames": ["orders"]},
        members.StreamsMember: {"Topology": topology},
    }
    for kind, joining in kinds.items():
        kind(billing, f"billing-{kind.kind}").beat(**joining)
        foreign = kind(team.session, kind.kind)
        foreign.beat(**joining)
        assert foreign.describe(client=billing.home)["ErrorCode"] == GROUP_AUTHORIZATION_FAILED
        foreign.client = billing.home
        assert foreign.heartbeat()["ErrorCode"] == GROUP_AUTHORIZATION_FAILED
    members.ClassicMember(billing, "exact").join(members.subscription("orders"))
    team.session.commit("exactly", orders)
    for api, fields in {
        "JoinGroup": {"GroupId": "exactly"},
        "OffsetCommit": commit_request("exactly", orders, offset=0),
        "OffsetFetch": {"Groups": [{"GroupId": "exactly", "Topics": None}]},
        "OffsetDelete": {"GroupId": "exactly"},
        "DescribeGroups": {"Groups": ["exactly"]},
        "DeleteGroups": {"GroupsNames": ["exactly"]},
        "FindCoordinator": {"CoordinatorKeys": ["exactly"]},
        "AlterShareGroupOffsets": {"GroupId": "ShareGroup"},
        "IncrementalAlterConfigs": {"Resources": [{"ResourceType": members.GROUP_RESOURCE, "ResourceName": "exactly"}]},
    }.items():
        assert errors.code_of(billing.home.call(api, **fields)) == GROUP_AUTHORIZATION_FAILED, api
    own = {"exact", *(f"billing-{kind.kind}" for kind in kinds)}
    assert groups_of(billing) == own
    assert groups_of(team.session) == {*own, "exactly", *(kind.kind for kind in kinds)}
    assert team.session.committed("exactly") == {"orders": 1}


def test_a_client_has_only_its_own_transactional_ids(team):
    billing = team.connect(login := team.declare("billing", transactional_ids=["billing-*"]))
    Transaction(billing, "billing-1")
    foreign = Transaction(team.session, "payroll")
    for api, fields in {
        "InitProducerId": {"TransactionalId": "payroll", "TransactionTimeoutMs": 1000},
        "EndTxn": foreign.identity,
        "DescribeTransactions": {"TransactionalIds": ["payroll"]},
    }.items():
        assert errors.code_of(billing.home.call(api, **fields)) == errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED
    assert listed(billing, "ListTransactions", "TransactionalId") == {"billing-1"}
    assert listed(team.session, "ListTransactions", "TransactionalId") == {"billing-1", "payroll"}
    team.site.admin.run("client", "set", login.login, "--transactional-ids", "billing-2")
    assert billing.home.is_closed()


def allow_sharing(team, allowed=True):
    team.site.admin.run("tenant", "set", team.tenant, "--share", str(allowed).lower())


def test_sharing_needs_the_operators_leave_and_is_for_topics(team, other):
    share = Acl(f"User:{other.tenant}/{other.admin.login}", READ, TOPIC, "orders")
    assert codes(team.access.try_acls(share)) == [POLICY_VIOLATION]
    allow_sharing(team)
    unknown, everyone = (share._replace(principal=f"User:{other.tenant}/{name}") for name in ("nobody", "*"))
    results = team.access.try_acls(share, unknown, share._replace(resource=GROUP), everyone)
    assert codes(results) == [NONE, NONE, POLICY_VIOLATION, errors.INVALID_REQUEST]


@pytest.mark.newest
@pytest.mark.parametrize("ending", ["ACL", "share"])
def test_a_guest_reads_a_shared_topic_by_name_until_that_ends(team, other, ending):
    orders, payroll = (t.spelled(team.prefix + t.name) for t in team.session.create_all("orders", "payroll"))
    team.session.write(orders, b"shared")
    own = other.session.create("own")
    login = other.declare("guest")
    # A grant there would now be listed.
    team.site.admin.put("/listing", {"namespaces": [team.home]})
    guest, bystander = other.connect(login), other.connect(login)
    allow_sharing(team)
    team.access.add(share := Acl(f"User:{other.tenant}/{login.login}", READ, TOPIC, "orders"))

    assert guest.read(orders) == [b"shared"]
    guest.commit("readers", orders)
    assert read_error(guest, orders, version=17) == NONE
    refusals = {write_error(guest, orders), read_error(guest, payroll), read_error(other.session, orders)}
    assert refusals == {TOPIC_AUTHORIZATION_FAILED}
    assert guest.listing() == ["own"]
    member = members.ConsumerMember(guest, "by-pattern")
    member.beat(SubscribedTopicRegex=".*")
    member.await_topics(own)

    guest.home.send("Fetch", 12, **fetch_request(orders, offset=1, MinBytes=1, MaxWaitMs=60_000))
    team.access.remove(share) if ending == "ACL" else allow_sharing(team, False)
    assert guest.home.is_closed()
    # A connection that never used the share is not the owner's to close.
    assert read_error(bystander, orders) == TOPIC_AUTHORIZATION_FAILED


def test_an_observer_watches_lag_and_does_no_more(team, other):
    orders = team.session.create("orders")
    team.session.write(orders, b"1", b"2", b"3")
    team.session.commit("billing", orders)
    # A team cannot hide from it, and its own cannot give it more.
    team.access.add(Acl("User:*", ALL, TOPIC, "*", permission=DENY))
    other.access.add(Acl("User:*", ALL, TOPIC, "*"), Acl("User:*", ALL, GROUP, "*"))
    own = other.session.create("own").spelled(other.prefix + "own")
    observer = other.connect(other.declare("lag", observer=True))
    topic, group = orders.spelled(team.prefix + "orders"), team.prefix + "billing"

    names = observer.listing()
    assert {topic.name, own.name} <= set(names) and not [name for name in names if name.startswith("_")]
    assert group in groups_of(observer)
    assert observer.end_offset(topic.name) - observer.committed(group)[topic.name] == 2
    assert observer.home.call("DescribeGroups", Groups=[group])["Groups"][0]["GroupState"] == "Empty"

    for target in (topic, own):
        refusals = {read_error(observer, target), read_error(observer, target, 13), write_error(observer, target)}
        assert refusals == {TOPIC_AUTHORIZATION_FAILED}
    for api, fields, refusal in [
        ("CreateTopics", {"Topics": [new_topic(other.prefix + "new")]}, TOPIC_AUTHORIZATION_FAILED),
        ("DeleteTopics", {"Topics": [{"Name": topic.name}]}, TOPIC_AUTHORIZATION_FAILED),
        ("OffsetCommit", commit_request(group, topic), GROUP_AUTHORIZATION_FAILED),
        ("JoinGroup", {"GroupId": other.prefix + "new"}, GROUP_AUTHORIZATION_FAILED),
        ("DeleteGroups", {"GroupsNames": [group]}, GROUP_AUTHORIZATION_FAILED),
        ("InitProducerId", {"TransactionalId": None}, errors.CLUSTER_AUTHORIZATION_FAILED),
    ]:
        assert errors.code_of(observer.home.call(api, **fields)) == refusal, api


def test_operators_see_a_teams_users_and_acls(team):
    ops = team.site.admin
    payroll = team.session.create_all("orders", "payroll")[1]
    denial = Acl("User:svc", WRITE, TOPIC, "orders", permission=DENY)
    user = team.make_user("svc", Acl("User:svc", READ, TOPIC, "orders"), denial)

    rows = [line.split() for line in ops.run("acl", "list", "--namespace", team.home).stdout.splitlines()[1:]]
    assert rows == [
        [team.home, permission, "User:svc", "*", operation, "topic", "literal", "orders"]
        for permission, operation in (("allow", "read"), ("deny", "write"))
    ]
    clients = ops.items("/clients", q=team.tenant)
    assert {client["login"]: client["made_by_team"] for client in clients} == {
        team.admin.login: False,
        user.login: True,
    }
    assert user.login in ops.run("client", "list", "--search", team.tenant).stdout
    assert ops.json("explain", "--as", user.login, "orders")["operations"] == ["read", "describe"]
    assert "no ACL" in ops.run("explain", "--as", user.login, "payroll", status=None).stdout
    lines = ops.run("topic", "access", f"{team.home}/orders").stdout.splitlines()
    assert [line for line in lines if user.login in line and "consume" in line and "produce" not in line]

    assert read_error(team.connect(user), payroll) == TOPIC_AUTHORIZATION_FAILED
    eventually(
        lambda: [e for e in team.site.audit() if e.get("login") == user.login and "no ACL" in e.get("reason", "")]
    )
    assert user.token not in str(team.site.audit()) + team.site.proxy.log()

    ops.run("acl", "revoke", team.home, "User:svc")
    assert team.access.acls() == {denial}
    assert "acl list" in ops.run("acl", "revoke", team.home, "User:svc", status=1).stderr
