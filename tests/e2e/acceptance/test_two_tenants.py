"""Two tenants use the same topic name, group id and transactional id at once, each with stock clients."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest

from devtools import ROOT
from tests.e2e.support.waiting import at_once, wait_for

pytestmark = pytest.mark.core


class Kcat:
    """kcat has no admin calls: it creates a topic by naming it, and another client deletes."""

    def __init__(self, user):
        self.user = user

    def create(self):
        self.user.kcat("-L", "-t", "orders", "-Xallow.auto.create.topics=true")

    def topics(self):
        return [topic["topic"] for topic in json.loads(self.user.kcat("-L", "-J").stdout)["topics"]]

    def produce(self, values):
        self.user.kcat("-P", "-t", "orders", input="\n".join(values))

    def produce_in_transaction(self, values):
        self.user.kcat("-P", "-t", "orders", "-Xtransactional.id=writer", input="\n".join(values))

    def consume_in_group(self, count):
        arguments = ["-G", "billing", "-Xauto.offset.reset=earliest", "-c", str(count), "orders"]
        return self.user.kcat(*arguments).stdout.split()

    def groups(self):
        return sorted(self.user.groups())

    def delete(self):
        self.user.admin.delete_consumer_groups(["billing"])["billing"].result()
        self.user.delete_topic("orders")


class JavaTools:
    def __init__(self, user):
        self.tool = user.tool

    def create(self):
        self.tool("topics", "--create", "--topic", "orders", "--partitions", 3, "--replication-factor", 3)

    def topics(self):
        return self.tool("topics", "--list").stdout.split()

    def produce(self, values):
        self.tool("console-producer", "--topic", "orders", input="\n".join(values))

    def produce_in_transaction(self, values):
        # The tool draws each record from the payload file's lines, so the values must all be the same.
        (value,) = set(values)
        records = ["--num-records", len(values), "--throughput", -1, "--transactional-id", "writer"]
        with NamedTemporaryFile("w") as payload:
            print(value, file=payload, flush=True)
            self.tool("producer-perf-test", "--topic", "orders", "--payload-file", payload.name, *records)

    def consume_in_group(self, count):
        arguments = ["--topic", "orders", "--group", "billing", "--from-beginning", "--max-messages", count]
        return self.tool("console-consumer", *arguments, "--isolation-level", "read_committed").stdout.split()

    def groups(self):
        return self.tool("consumer-groups", "--list").stdout.split()

    def delete(self):
        assert "successful" in self.tool("consumer-groups", "--delete", "--group", "billing").stdout
        self.tool("topics", "--delete", "--topic", "orders")


@pytest.mark.parametrize("kind", [Kcat, pytest.param(JavaTools, marks=pytest.mark.full)])
def test_each_tenant_sees_only_its_own(kind, users, operator):
    clients = {user.tenant: kind(user) for user in users}
    tenants = acme, beta = list(clients)
    # The counts differ, so that an offset that crossed over would show.
    first = {acme: ["a1", "a2", "a3"], beta: ["b1", "b2", "b3", "b4", "b5"]}
    second = {acme: ["a-in-transaction"] * 2, beta: ["b-in-transaction"] * 4}

    at_once(lambda tenant: clients[tenant].create(), tenants)
    for tenant in tenants:
        wait_for(lambda prefix=tenant.prefix: operator.topics(prefix), {tenant.prefix + "orders"})

    # Each broker learns of a topic in its own time, and a client may ask any of them.
    def listings():
        seen = at_once(lambda tenant: clients[tenant].topics(), tenants)
        assert all(names in ([], ["orders"]) for names in seen), f"no other name may show, even once: {seen}"
        return seen

    wait_for(listings, [["orders"], ["orders"]])

    def write_and_read(tenant):
        client = clients[tenant]
        client.produce(first[tenant])
        assert sorted(client.consume_in_group(len(first[tenant]))) == first[tenant]
        assert operator.committed(tenant.prefix + "billing") == {tenant.prefix + "orders": len(first[tenant])}
        client.produce_in_transaction(second[tenant])
        assert client.consume_in_group(len(second[tenant])) == second[tenant], "the group resumes where it stopped"
        assert client.groups() == ["billing"]
        assert sorted(operator.values(tenant.prefix + "orders")) == sorted(first[tenant] + second[tenant])

    at_once(write_and_read, tenants)
    assert operator.transactional_ids() >= {acme.prefix + "writer", beta.prefix + "writer"}

    clients[acme].delete()
    wait_for(lambda: operator.topics(acme.prefix), set())
    assert operator.groups(acme.prefix) == set()
    assert operator.groups(beta.prefix) == {beta.prefix + "billing"}
    wait_for(listings, [[], ["orders"]])
    clients[beta].delete()
    wait_for(lambda: operator.topics(beta.prefix), set())


@pytest.mark.parametrize("suite", ["Topics", "Groups", "Transactions"])
def test_librdkafka(suite, proxy, cluster, acme, beta):
    """Runs a suite of tests/librdkafka. Each holds one test, which so gets tenants that are new."""
    program = Path(os.environ.get("TENANTRY_LIBRDKAFKA_TEST") or ROOT / "build" / "tests" / "librdkafka_test")
    settings = {"PROXY_BOOTSTRAP": proxy.bootstrap, "CLUSTER_BOOTSTRAP": cluster.bootstrap}
    for name, tenant in (("ACME", acme), ("BETA", beta)):
        settings |= {f"{name}_LOGIN": tenant.login, f"{name}_TOKEN": tenant.token, f"{name}_PREFIX": tenant.prefix}
    result = subprocess.run(
        [program, f"--gtest_filter={suite}.*"], env=os.environ | settings, capture_output=True, text=True, timeout=240
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ] 1 test." in result.stdout
