"""Figures, verdicts and access are right or marked, and input is neither lost nor bent."""

import socket
import ssl

import pytest
from playwright.sync_api import expect

from tests.e2e.admin.steps import allow_reading
from tests.e2e.support.admin import Deployment, unique
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import errors
from tests.e2e.wire.session import Session

NOON = 1_700_049_600_000


def test_an_offset_that_gives_no_lag_is_not_up_to_date(tab, site, tenant, opened):
    client = site.new_client(tenant)
    session, producer = opened(Session(site.proxy.bootstrap, *client)), site.user(client).producer()
    halved, trimmed = session.create("halved", partitions=2), session.create("trimmed")
    for topic, partition in [("halved", 0), ("halved", 1)] + [("trimmed", 0)] * 9:
        producer.produce(topic, "x", partition=partition)
    assert producer.flush(30) == 0
    session.commit("half", halved, offset=1)
    session.commit("beyond", trimmed, offset=99)
    session.commit("late", trimmed, offset=2)
    trim = [{"Name": "trimmed", "Partitions": [{"PartitionIndex": 0, "Offset": 6}]}]
    leader = session.node(site.user(client).leaders("trimmed")[0])
    assert errors.absent_from(leader.call("DeleteRecords", Topics=trim, TimeoutMs=30_000))

    for group, verdict, lag in [
        ("half", f"It has no commit on partition 1 of {tenant}.prod.halved.", "Unknown"),
        ("beyond", "Its offset is beyond the end of partition 0", "Unknown"),
        ("late", "4 offsets on partition 0", "7"),
    ]:
        tab.open(f"groups/{tenant}/prod/{group}")
        expect(tab.main.locator(".notice").first).to_contain_text(verdict)
        expect(tab.fact("Lag")).to_have_text(lag)
        expect(tab.main).not_to_contain_text("up to date")
    tab.open(f"topics/{tenant}/prod/halved")
    expect(tab.rows("Groups").get_by_role("cell").last).to_have_text("Unknown")


def test_messages_say_what_they_leave_out_and_a_search_has_an_address(tab, site, tenant):
    user = site.user(site.new_client(tenant))
    user.create_topic("orders")
    producer = user.producer(transactional_id="writer")
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce("orders", "v" * 70_000, headers={"long": "h" * 5000}, timestamp=NOON + 500)
    producer.produce("orders", "next second", timestamp=NOON + 1000)
    assert producer.flush(60) == 0
    tab.open(f"topics/{tenant}/prod/orders/messages")
    expect(tab.main).to_contain_text("A transaction is open on partition 0.")
    expect(tab.main).not_to_contain_text("empty")

    producer.commit_transaction(60)
    wait_for(lambda: len(site.admin.get(f"/topics/{tenant}/prod/orders/messages")["messages"]), 2)
    tab.unfold("Range")
    tab.fill({"Find": "v", "To time": "2023-11-15T12:00"}, tab.main)
    tab.button("Read").click()
    tab.follow("Access")
    tab.page.go_back()
    expect(tab.main.get_by_label("To time")).to_have_value("2023-11-15T12:00")
    expect(tab.main.locator(".message")).to_contain_text(["cut short"])
    tab.main.locator(".message summary").click()
    expect(tab.main.locator(".message .notice")).to_contain_text(["first 4 KiB", "first 64 KiB"])
    shown = site.admin.run("topic", "peek", f"{tenant}/prod/orders", "--to-time", "2023-11-15T12:00:00Z").stdout
    assert (shown.count("(cut short)"), "next second" in shown) == (2, False)


def test_access_is_shown_with_its_sources(new_tab, site, tenant, filed):
    guest, owner = site.new_client(tenant), site.new_client(filed, unique("ns"), admin=True, rights=[])
    home = site.admin.get(f"/clients/{owner.login}")["home"]
    site.admin.post("/topics", {"namespace": home, "name": "orders"})
    site.admin.patch(f"/tenants/{filed}", {"share": True})
    allow_reading(site.proxy, owner, f"{tenant}/unknown-prod-{tenant}")
    for target in (home, f"{home}/ord*"):
        site.admin.run("grant", "add", guest.login, target, "consume")

    tab = new_tab(site.operator("admin", filed))
    tab.open(f"topics/{home}/orders/access")
    expect(tab.main).to_contain_text("1 client of other tenants can use it too.")
    expect(tab.main).to_contain_text(f"User:{tenant}/unknown-prod-{tenant}")
    expect(tab.main).not_to_contain_text("No client can use")
    expect(tab.main).not_to_contain_text(guest.login)
    tab.open("explain", query=f"?login={owner.login}&name=db.public.users")
    expect(tab.main).to_contain_text("add it to your namespace's local_names")

    tab = new_tab(site.admin)
    tab.open(f"topics/{home}/orders/access")
    expect(tab.rows()).to_contain_text([f"Grant on {home} (consume) Grant on {home}/ord* (consume)"])
    tab.open("clients", guest.login)
    tab.button(f"Remove the grant on {home}/ord*").click()
    expect(tab.dialog).to_contain_text(f"This does not end its access. It still has rights there by:Grant on {home}")
    tab.confirm("Remove grant")
    expect(tab.toast).to_contain_text("still has rights there")
    tab.button(f"Remove the grant on {home}").click()
    expect(tab.dialog).to_contain_text("lose it at once")


def test_refusals_have_failed_connections_and_are_found_by_what_they_show(tab, site, tenant):
    client = site.new_client(tenant, aliases=[f"svc.{tenant}"])
    site.user(client._replace(login=f"svc.{tenant}")).kcat("-L", "-t", "no.such.namespace")
    with socket.create_connection(("127.0.0.1", site.proxy.port)) as plain, pytest.raises(OSError):
        ssl.create_default_context().wrap_socket(plain, server_hostname="localhost")
    for search, shown in [
        ("Connection failed", "it speaks TLS, and this listener expects plaintext"),
        (client.login, f"svc.{tenant}"),
        ("TOPIC_AUTHORIZATION_FAILED", f"svc.{tenant}"),
        ("Metadata", "no.such.namespace"),
    ]:
        tab.open("refusals", query=f"?q={search}")
        expect(tab.rows().first).to_contain_text(shown)


def test_ontologies_rescans_and_deletions_say_what_is_so(tab, site, tenant):
    site.admin.post("/namespaces", {"id": f"{tenant}/eu"})
    ontology = {"namespace": f"{tenant}/eu", "name": "meter", "notification": False, "schema_json": "{}"}
    topic = site.admin.post("/ontologies", ontology)["input_topic"]
    login = site.new_client(tenant, grants={f"{tenant}/eu": ["consume"]}).login
    tab.open("ontologies", query=f"?q={tenant}")
    expect(tab.rows()).to_contain_text(["Not enforced"])
    tab.follow(topic)
    tab.button("Delete").click()
    expect(tab.dialog).to_contain_text("The ontology meter makes it again")
    tab.answer("Cancel")

    with Session(site.direct.bootstrap) as direct:
        growth = [{"Name": topic, "Count": 7, "Assignments": None}]
        assert errors.absent_from(direct.home.call("CreatePartitions", Topics=growth, TimeoutMs=30_000))
        wait_for(
            lambda: {len(direct.describe(topic, direct.node(node))["Partitions"]) for node in direct.addresses}, {7}
        )
    tab.open("topics")
    tab.button("Rescan").click()
    expect(tab.dialog).to_contain_text(f"whose partitions or clusters had changed{topic}")
    tab.answer("Done")

    tab.open(f"namespaces/{tenant}/eu")
    tab.button("Delete").click()
    expect(tab.dialog).to_contain_text(f"Ontologies that go with itmeterGrants that go with it{login} on {tenant}/eu")
    site.admin.delete(f"/ontologies/{tenant}/eu/meter")


def test_no_input_is_lost_or_bent(tab, site, tenant):
    login = site.new_client(tenant, rights=[]).login
    tab.open("clients", login)
    tab.main.get_by_role("switch").evaluate_all("switches => switches.forEach((one) => one.click())")
    expect(tab.main.get_by_role("switch", checked=True)).to_have_count(3)
    assert site.admin.get(f"/clients/{login}")["rights"] == ["produce", "consume", "manage"]

    tab.button("Edit").click()
    tab.answer("Save", {"Home": f"{tenant}/pord"})
    expect(tab.dialog.get_by_role("alert")).to_contain_text(f"There is no namespace {tenant}/pord.")
    site.admin.refused(404, "GET", f"/namespaces/{tenant}/pord")
    held = []
    tab.page.route("**/clients/*", lambda route: held.append(route), times=1)
    tab.answer("Save", {f"Make the namespace {tenant}/pord": True})
    expect(tab.dialog).to_contain_text("cannot be cancelled")
    tab.answer("Close")
    held[0].continue_()
    expect(tab.toast).to_contain_text(f"Saved {login}.")

    tab.open(f"namespaces/{tenant}/pord")
    tab.button("New topic").click()
    tab.answer("Create", {"Name": "db.public.users"})
    expect(tab.dialog.get_by_role("alert")).to_contain_text("local_names")
    assert site.direct.topics(tenant) == set()


def test_back_returns_to_the_page_and_a_demotion_takes_the_buttons(new_tab, tmp_path, cluster):
    clients = "".join(f'[[client]]\nname = "c{number:02}"\n' for number in range(60))
    with Deployment(tmp_path, cluster.bootstrap, clients) as site:
        tab = new_tab(site.admin)
        tab.open("clients")
        tab.button("Next").click()
        tab.follow("c55-default-public")
        tab.expect_page("c55-default-public")
        tab.page.go_back()
        expect(tab.main).to_contain_text("51–60 of 60")

        site.proxy.config.write_text(site.proxy.config.read_text().replace('role = "admin"', 'role = "viewer"'))
        site.logs("policy reloaded")
        tab.follow("c55-default-public")
        expect(tab.toast).to_contain_text("Your role is now viewer.")
        expect(tab.button("New token")).to_have_count(0)
