"""Changes reach open connections and other replicas, outlive a restart, and stay within their limits."""

import select

import pytest

from devtools.proxy import default_binary, serve
from tests.e2e.support.admin import Deployment, Login
from tests.e2e.support.waiting import at_once
from tests.e2e.wire import errors, records
from tests.e2e.wire.client import Client
from tests.e2e.wire.errors import NONE, POLICY_VIOLATION, TOPIC_AUTHORIZATION_FAILED, UNACCEPTABLE_CREDENTIAL
from tests.e2e.wire.session import eventually, fetch_request, produce_request

from .access import ALL, DENY, EVERY_ACL, PREFIXED, READ, TOPIC, WRITE, Access, Acl, codes, quota_entry, upsertion
from .team import Team, read_error, write_error

READING, WRITING = (Acl("User:svc", operation, TOPIC, "orders") for operation in (READ, WRITE))


def test_a_new_right_serves_open_connections_on_both_replicas(team):
    orders, user = team.session.create("orders"), team.make_user("svc")
    near, far = team.connect(user), team.connect(user, replica=1)
    assert write_error(near, orders) == write_error(far, orders) == TOPIC_AUTHORIZATION_FAILED
    team.access.add(WRITING)
    assert write_error(near, orders) == NONE
    eventually(lambda: write_error(far, orders) == NONE)
    assert read_error(near, orders) == read_error(far, orders) == TOPIC_AUTHORIZATION_FAILED


LOSSES = {
    "allow deleted": lambda team: team.access.remove(READING),
    "deny made": lambda team: team.access.add(Acl("User:*", ALL, TOPIC, "ord", PREFIXED, DENY)),
    "password changed": lambda team: team.access.set_password("svc", "another"),
    "user deleted": lambda team: team.access.delete_password("svc"),
    "acl revoke": lambda team: team.site.admin.run("acl", "revoke", team.home, "User:svc"),
    "client delete": lambda team: team.site.admin.delete(f"/clients/{team.login_of('svc')}"),
    "suspend": lambda team: team.site.admin.run("suspend", team.login_of("svc")),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_ends_a_waiting_fetch_on_both_replicas(team, loss):
    orders, user = team.session.create("orders"), team.make_user("svc", READING)
    sessions = [team.connect(user, replica) for replica in (0, 1)]
    for session in sessions:
        eventually(lambda s=session: read_error(s, orders) == NONE)
        session.home.send("Fetch", 12, **fetch_request(orders, MinBytes=1, MaxWaitMs=60_000))
    LOSSES[loss](team)
    assert all(session.home.is_closed() for session in sessions)
    assert not team.logs_in(user) or read_error(team.connect(user), orders) == TOPIC_AUTHORIZATION_FAILED


def test_others_stay_connected_and_an_admin_can_deny_itself(team):
    orders = team.session.create("orders")
    bystander = team.connect(team.make_user("other", Acl("User:other", READ, TOPIC, "orders")))
    assert write_error(team.session, orders) == read_error(bystander, orders) == NONE
    team.make_user("svc", READING)
    team.access.remove(READING)
    team.access.add(denial := Acl("User:admin", ALL, TOPIC, "*", permission=DENY))
    assert write_error(team.session, orders) == TOPIC_AUTHORIZATION_FAILED
    team.access.remove(denial)
    assert write_error(team.session, orders) == read_error(bystander, orders) == NONE


def test_two_replicas_change_one_home_at_once(team):
    admins = [team.access, Access(team.connect(team.admin, replica=1).any)]
    acls = [[READING._replace(name=f"t-{replica}-{n}") for n in range(4)] for replica in (0, 1)]
    at_once(lambda replica: [admins[replica].add(acl) for acl in acls[replica]], [0, 1])
    for admin in admins:
        eventually(admin.acls, lambda found: found == {*acls[0], *acls[1]})


def test_a_quota_slows_its_user_and_lifts_none_of_an_operators(team):
    def throttle_ms(client):
        request = produce_request((orders, records.batch(b"x" * 200_000)))
        return team.connect(client).home.call("Produce", 9, **request)["ThrottleTimeMs"]

    orders = team.session.create("orders")
    slow, free = team.make_user("slow"), team.make_user("free", WRITING._replace(principal="User:*"))
    capped = team.declare("capped", quota={"produce_bytes_per_second": 10_000})
    team.access.set_quota(None, producer_byte_rate=10_000)
    for name in ("free", "capped"):
        team.access.set_quota(name, producer_byte_rate=1e9)
    assert [throttle_ms(client) > 0 for client in (slow, free, capped)] == [True, False, True]


def test_a_user_never_takes_a_login_of_another(team):
    declared = team.declare("app", aliases=[team.login_of("alias")])
    # Its login would be x-eu-prod-TENANT, as that of a client x in the home TENANT/eu-prod.
    team.site.admin.post("/namespaces", {"id": f"{team.tenant}/eu-prod"})
    for name in ("app", declared.login, "admin", "alias", "x-eu", "a/b", "*"):
        assert codes(team.access.try_users(upsertion(name))) == [UNACCEPTABLE_CREDENTIAL], name
    assert not team.access.users()
    assert team.logs_in(declared) and not team.logs_in(declared._replace(token="secret"))


def test_a_password_stops_working_once_its_login_is_declared(team):
    user = team.make_user("svc")
    session = team.connect(user)
    declared = team.declare("svc")
    assert session.any.is_closed()
    assert team.logs_in(declared) and not team.logs_in(user)


def test_a_name_that_holds_anothers_login_stays_at_home(team, other):
    orders = other.session.create("orders")
    user = team.make_user(other.admin.login, Acl("User:*", ALL, TOPIC, "*"), Acl("User:*", ALL, TOPIC, other.prefix))
    assert not team.logs_in(Login(other.admin.login, user.token))
    assert read_error(team.connect(user), orders.spelled(other.prefix + "orders")) == TOPIC_AUTHORIZATION_FAILED


def test_a_restart_and_a_restored_export_keep_everything(single, tmp_path):
    def check():
        with Client(site.proxy.bootstrap, *team.admin) as admin:
            assert Access(admin).everything() == made
        session = team.connect(user)
        assert (read_error(session, orders), write_error(session, orders)) == (NONE, TOPIC_AUTHORIZATION_FAILED)

    with Deployment(tmp_path, single.bootstrap) as site, Team(site) as team:
        orders = team.session.create("orders")
        user = team.make_user("svc", READING, Acl('User:"é\\', ALL, TOPIC, "'''", PREFIXED, DENY, "::1"))
        team.access.set_quota("svc", controller_mutation_rate=0.1, consumer_byte_rate=2**60)
        team.access.set_quota(None, producer_byte_rate=1e9)
        made = team.access.everything()
        site.proxy.restart()
        check()

        backup = site.admin.run("policy", "export").stdout
        assert user.token not in backup
        site.proxy.stop()
        config = tmp_path / "restored.toml"
        config.write_text(backup.replace(site.state_topic, f"{site.state_topic}-restored"))
        for is_first in (True, False):
            restored = serve(default_binary(), config, tmp_path / f"restored-{is_first}.log")
            try:
                check()
                # The team goes on from what the file has.
                admin = Access(team.connect(team.admin).any)
                admin.remove(EVERY_ACL._replace(permission=DENY))
                made = ({READING}, *made[1:])
                check()
            finally:
                assert restored.stop() == 0


def test_the_sizes_of_texts_and_salts(team):
    fields = {"name": "", "principal": "User:", "host": ""}
    fitting, too_long = (
        [READING._replace(**{f: lead.ljust(n, "x")}) for f, lead in fields.items()] for n in (255, 256)
    )
    results = team.access.try_acls(*fitting, *too_long, READING._replace(name="a\nb"))
    assert codes(results) == [NONE] * 3 + [errors.INVALID_REQUEST] * 4
    assert "255 bytes" in results[3]["ErrorMessage"]
    users = [upsertion("a", salt=bytes(128)), upsertion("b" * 64), upsertion("c", salt=bytes(129)), upsertion("d" * 65)]
    assert codes(team.access.try_users(*users)) == [NONE] * 2 + [UNACCEPTABLE_CREDENTIAL] * 2


def test_the_numbers_of_users_and_quota_values(team):
    password = upsertion("svc")
    results = team.access.try_users(*(password | {"Name": f"u{n}"} for n in range(1001)))
    assert codes(results) == [NONE] * 1000 + [POLICY_VIOLATION]
    assert "1000 users" in results[-1]["ErrorMessage"]
    team.access.set_password("u0", "another")
    rates = {"producer_byte_rate": 1, "consumer_byte_rate": 1, "request_percentage": 1, "controller_mutation_rate": 1}
    results = team.access.try_quotas(*(quota_entry(f"u{n}", **rates) for n in range(1001)))
    assert codes(results) == [NONE] * 1000 + [POLICY_VIOLATION]


def test_users_count_among_a_tenants_clients(team):
    team.site.admin.run("tenant", "set", team.tenant, "--quota", "clients=2")
    assert codes(team.access.try_users(upsertion("second"), upsertion("third"))) == [NONE, POLICY_VIOLATION]


@pytest.mark.full
def test_the_number_of_acls_and_the_rate_of_changes(single, tmp_path):
    with Deployment(tmp_path, single.bootstrap) as site, Team(site) as team:
        team.access.client.socket.settimeout(240)
        *acls, last = (READING._replace(name=f"t{n}") for n in range(20_001))
        assert set(codes(team.access.try_acls(*acls, last))) == {POLICY_VIOLATION}
        assert not team.access.acls()
        team.access.add(*acls)
        (full,) = team.access.try_acls(last)
        assert (full["ErrorCode"], full["ErrorMessage"]) == (POLICY_VIOLATION, "A namespace may have 20000 ACLs.")
        assert team.access.acls() == set(acls)

        # This call takes the home beyond the 25,000 values that it could save up.
        team.access.remove(EVERY_ACL)
        team.access.add(*acls[1:])
        assert codes(team.access.try_acls(last)) == [errors.THROTTLING_QUOTA_EXCEEDED]
        team.access.remove(acls[1])
        with Team(site) as other:
            other.access.add(last)


@pytest.mark.full
def test_the_number_of_calls_that_wait_for_the_state(oracle, tmp_path):
    with Deployment(tmp_path, oracle.bootstrap) as site, Team(site) as team:
        clients = [team.session.connect() for _ in range(70)]
        with oracle.frozen():
            for client in clients:
                client.send("CreateAcls", 3, Creations=[READING.as_creation()])
            # One is being written, and 64 wait.
            eventually(lambda: len(select.select([client.socket for client in clients], [], [], 0)[0]) >= 5)
        results = [errors.code_of(client.receive()) for client in clients]
        assert set(results) == {NONE, errors.THROTTLING_QUOTA_EXCEEDED} and results.count(NONE) >= 64
