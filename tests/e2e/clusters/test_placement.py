"""One listener serves each client from its home's cluster."""

import pytest

from tests.e2e.admin.steps import partitions, readiness
from tests.e2e.doctor.doctor import examine
from tests.e2e.support.admin import Login
from tests.e2e.wire import errors, records
from tests.e2e.wire.client import Client, LoginFailed
from tests.e2e.wire.session import eventually, new_topic, produce_request


def placed(tenant, *clusters):
    return f'[namespace."{tenant.name}/prod"]\nclusters = {list(clusters)}\n'


@pytest.fixture
def policy(acme, beta):
    grant = f'grants = {{ "{beta.name}/prod" = ["produce", "consume", "manage"] }}'
    return f"[listing]\ngranted = true\n{placed(acme, 'near')}{placed(beta, 'far')}{acme.toml(grant)}{beta.toml()}"


def cluster_id(session):
    return session.any.call("Metadata", 12, Topics=[])["ClusterId"]


def test_each_client_gets_its_homes_cluster_and_only_that_ones_outages(deploy, policy, routes, acme, beta, near, far):
    site = deploy(policy)
    users = {tenant: site.user(tenant, cluster="either") for tenant in (acme, beta)}
    for tenant, user in users.items():
        user.create_topic("orders", 3)
        user.produce("orders", [tenant.name] * 9)
        assert user.values("orders") == [tenant.name] * 9
    held = {tenant: [partitions(direct, tenant.prefix + "orders") for direct in (near, far)] for tenant in users}
    assert held == {acme: [3, 0], beta: [0, 3]}

    routes["near"].cut()
    eventually(lambda: not site.admin.items("/clusters", q="near")[0]["reachable"])
    users[beta].produce("orders", ["still served"])
    assert readiness(site.admin)[0] == 200


def test_the_id_of_either_cluster_is_accepted_before_the_login(deploy, policy, near, far, opened):
    site = deploy(policy)
    eventually(lambda: all(cluster["reachable"] for cluster in site.admin.items("/clusters")))
    host, port = site.proxy.listeners["either"].split(":")

    def expecting(cluster, node):
        software = {"ClientSoftwareName": "test", "ClientSoftwareVersion": "1"}
        client = opened(Client(f"{host}:{int(port) + 2}"))  # of the brokers 1001 and 1
        return client.call("ApiVersions", 5, ClusterId=cluster, NodeId=node, **software)["ErrorCode"]

    assert [expecting(cluster_id(near), 1001), expecting(cluster_id(far), 1)] == [errors.NONE] * 2
    assert [expecting(cluster_id(far), 1001), expecting("another", 1)] == [errors.REBOOTSTRAP_REQUIRED] * 2


def test_a_grant_on_a_topic_elsewhere_says_so_and_reaches_no_namesake(deploy, policy, connect, acme, beta, near, far):
    far.create(beta.prefix + "rates")
    namesake = near.create(beta.prefix + "rates")
    guest = connect(deploy(policy), acme, "either")

    assert guest.describe(namesake.name)["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
    assert guest.listing() == []
    for version in (9, 13):
        reply = guest.home.call("Produce", version, **produce_request((namesake, records.batch(b"astray"))))
        (refusal,) = reply["Responses"][0]["PartitionResponses"]
        assert refusal["ErrorCode"] == errors.TOPIC_AUTHORIZATION_FAILED
        assert "live only on cluster far" in refusal["ErrorMessage"]
    assert near.end_offset(namesake.name) == 0


def test_no_topic_is_made_on_a_cluster_that_its_namespace_does_not_list(deploy, policy, connect, acme, far):
    old = far.create(acme.prefix + "old")
    astray = connect(deploy(policy), acme, "far")

    (refusal,) = astray.home.call("CreateTopics", 7, Topics=[new_topic("made")])["Topics"]
    assert refusal["ErrorCode"] == errors.POLICY_VIOLATION and "live only on cluster near" in refusal["ErrorMessage"]
    for version in (1, 12):
        reply = astray.home.call("Metadata", version, Topics=[{"Name": "used"}], AllowAutoTopicCreation=True)
        assert errors.found_in(reply) == {errors.TOPIC_AUTHORIZATION_FAILED}
    astray.write(old.spelled("old"), b"what is there stays in reach")
    assert [name for name in far.listing() if name.startswith(acme.prefix)] == [old.name]


def test_a_home_that_moves_takes_its_clients_along(deploy, connect, acme, near, far):
    site = deploy(listeners={"either": 'clusters = ["near", "far"]', "only-far": 'clusters = ["far"]'})
    site.admin.post("/namespaces", {"id": f"{acme.name}/prod", "clusters": ["near"]})
    client = Login(*site.new_client(acme.name))
    before = connect(site, client, "either")
    assert cluster_id(before) == cluster_id(near)
    with pytest.raises(LoginFailed, match="lives on cluster near, which this listener does not serve"):
        connect(site, client, "only-far")

    site.admin.run("namespace", "set", f"{acme.name}/prod", "--clusters", "near,far")
    assert cluster_id(before) == cluster_id(near)
    site.admin.run("namespace", "set", f"{acme.name}/prod", "--clusters", "far,near")
    assert before.any.is_closed()
    assert cluster_id(connect(site, client, "either")) == cluster_id(far)


def test_doctor_names_what_could_not_fail_over(deploy, acme, beta, near, far):
    near.create(acme.prefix + "uneven", partitions=3)
    far.create(acme.prefix + "uneven", partitions=2)
    report = examine(deploy(placed(beta, "far") + acme.toml(), state=None).proxy, 1)
    assert f"{acme.prefix}uneven (2 on far, 3 on near)" in report
    assert f"{beta.name}/prod" in next(line for line in report.splitlines() if "cannot fail over" in line)
    assert report.count("FAIL") == 1
