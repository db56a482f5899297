"""What an operator does in the console, checked by its effect on real clients and on Kafka."""

import json
import re
import tomllib

import pytest
from playwright.sync_api import expect

from tests.e2e.support.admin import Login
from tests.e2e.support.waiting import wait_for


def test_a_tenant_goes_from_nothing_to_a_working_client(tab, site, tenant):
    tab.button("New namespace").click()
    expect(tab.dialog.get_by_label("Add it to the listing")).to_be_checked()
    tab.unfold("Quotas")
    tab.confirm("Create", {"Tenant": tenant, "Name": "prod", "Topics": 4})
    tab.expect_page(f"{tenant}/prod")
    assert f"{tenant}/prod" in site.admin.get("/listing")["namespaces"]

    tab.button("New topic").click()
    tab.fill({"Name": "orders", "Partitions": 2})
    expect(tab.dialog.get_by_role("checkbox")).to_have_count(0)
    tab.confirm("Create")
    tab.expect_page("orders")
    wait_for(lambda: len(site.direct.leaders(f"{tenant}.prod.orders")), 2)

    tab.open("clients")
    tab.button("New client").click()
    tab.confirm("Create", {"Name": "app", "Vertical": "prod", "Tenant": tenant})
    token = tab.dialog.get_by_label("Token", exact=True).input_value()
    tab.answer("Done")
    site.user(Login(f"app-prod-{tenant}", token)).produce("orders", ["first order"])
    expect(tab.rows("Tokens")).to_have_count(1)
    assert token not in tab.page.content()

    tab.open(f"topics/{tenant}/prod/orders")
    expect(tab.rows("Partitions")).to_have_count(2)
    tab.follow("Access")
    expect(tab.rows()).to_contain_text([f"app-prod-{tenant}YesYesYesread, write"])
    tab.follow("Messages")
    expect(tab.main.locator(".message")).to_contain_text(["first order"])
    tab.follow(f"{tenant}/prod")
    expect(tab.main.locator(".tiles")).to_contain_text("Topics1 of 4")


def test_local_names_and_aliases_are_edited_shown_and_explained(tab, site, tenant, filed):
    client = site.new_client(tenant)
    site.admin.run("grant", "add", client.login, f"{filed}/prod/rates", "consume")
    tab.open(f"namespaces/{tenant}/prod")
    tab.button("Edit").click()
    tab.unfold("Names that tools make up")
    tab.answer("Save", {"Local names": "db.*", "Topic aliases": "rates"})
    expect(tab.dialog.get_by_role("alert")).to_contain_text("name = tenant/namespace/topic")
    tab.confirm("Save", {"Topic aliases": f"rates = {filed}/prod/rates\nconstructor = a/b/c"})
    expect(tab.main).to_contain_text(f"rates stands for {filed}/prod/rates")
    stored = site.admin.get(f"/namespaces/{tenant}/prod")
    assert (stored["local_names"], sorted(stored["topic_aliases"])) == (["db.*"], ["constructor", "rates"])
    tab.open("explain", query=f"?login={client.login}&name=rates")
    expect(tab.main).to_contain_text(f"Alias for{filed}/prod/rates")


def test_a_topic_is_listed_grown_and_deleted_only_after_asking(tab, site, tenant):
    site.admin.post("/namespaces", {"id": f"{tenant}/prod"})
    tab.open("topics", query=f"?namespace={tenant}/prod")
    expect(tab.main).to_contain_text(f"No topics in {tenant}/prod yet")
    tab.button("New topic").click()
    expect(tab.dialog.get_by_label(f"Add {tenant}/prod to the listing")).to_be_checked()
    tab.answer("Create", {"Name": "no spaces", "Partitions": 1})
    expect(tab.dialog.get_by_role("alert")).to_contain_text("no spaces")
    assert not site.admin.get(f"/namespaces/{tenant}/prod")["listed"]
    tab.confirm("Create", {"Name": "orders"})
    assert site.admin.get(f"/namespaces/{tenant}/prod")["listed"]

    tab.button("Grow").click()
    tab.confirm("Grow", {"Partitions in all": 3})
    wait_for(lambda: len(site.direct.leaders(f"{tenant}.prod.orders")), 3)
    expect(tab.main).to_contain_text("with 3 partitions")

    tab.button("Delete").click()
    tab.answer("Delete topic", {"Type orders to confirm": "order"})
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Type orders exactly")
    assert site.direct.topics(tenant) == {f"{tenant}.prod.orders"}
    tab.confirm("Delete topic", {"Type orders to confirm": "orders"})
    tab.expect_page("Topics")
    wait_for(lambda: site.direct.topics(tenant), set())


def test_grants_rights_and_tokens_are_edited_in_place(tab, site, tenant):
    site.admin.post("/namespaces", {"id": f"{tenant}/eu"})
    client = site.new_client(tenant)

    def rights(name):
        return site.admin.get("/explain", login=client.login, name=name).get("rights")

    tab.open("clients", client.login)
    tab.button("New grant").click()
    tab.confirm("Grant", {"Target": f"{tenant}/eu"})
    assert rights(f"{tenant}.eu.rates") == ["consume"]
    produce = tab.main.get_by_role("switch", name=f"produce on {tenant}/eu")
    produce.click()
    expect(produce).to_be_checked()
    assert rights(f"{tenant}.eu.rates") == ["produce", "consume"]

    tab.main.get_by_role("switch", name=f"manage on {tenant}/prod").click()
    tab.answer("Cancel")
    assert "manage" in rights("orders")
    tab.main.get_by_role("switch", name=f"manage on {tenant}/prod").click()
    tab.confirm("Take away")
    assert rights("orders") == ["produce", "consume"]

    tab.button(f"Remove the grant on {tenant}/eu").click()
    tab.confirm("Remove grant")
    assert rights(f"{tenant}.eu.rates") is None

    tab.main.get_by_role("button", name="Revoke token").click()
    tab.confirm("Revoke")
    expect(tab.main).to_contain_text("No tokens")
    assert site.admin.items(f"/clients/{client.login}/tokens") == []


def test_a_topic_leads_to_the_reason_for_its_consumers_lag(tab, site, tenant):
    user = site.user(site.new_client(tenant))
    user.create_topic("orders")
    user.produce("orders", [str(number) for number in range(10)])
    with user.consumer("billing", enable_auto_commit=False) as consumer:
        consumer.subscribe(["orders"])
        consumer.commit(consumer.consume(3, 60)[-1], asynchronous=False)
    tab.open(f"topics/{tenant}/prod/orders")
    expect(tab.rows("Groups").get_by_role("cell").last).to_have_text("7")
    tab.follow("billing")
    expect(tab.main).to_contain_text("No consumer is in this group.")
    expect(tab.fact("Lag")).to_have_text("7")


def test_a_refusal_leads_to_its_explanation(tab, site, tenant, filed):
    client = site.new_client(tenant)
    site.user(client).kcat("-L", "-t", f"{filed}.prod.secrets")
    tab.open("refusals", query=f"?q={client.login}")
    expect(tab.rows().first).to_contain_text(f"{filed}.prod.secrets")
    tab.rows().first.get_by_role("link", name="Explain").click()
    tab.expect_page("Explain")
    expect(tab.main).to_contain_text("Refused with TOPIC_AUTHORIZATION_FAILED")

    tab.fill({"Topic name": "orders"}, tab.main)
    tab.button("Explain").click()
    expect(tab.fact("Name on the cluster")).to_have_text(f"{tenant}.prod.orders")
    tab.page.reload()
    expect(tab.fact("Namespace")).to_have_text(f"{tenant}/prod")
    expect(tab.fact("Rights").locator(".badge")).to_have_text(["produce", "consume", "manage"])


@pytest.mark.full
def test_a_namespace_is_edited_deactivated_and_released(tab, site, tenant):
    path = f"/namespaces/{tenant}/prod"
    site.admin.post("/namespaces", {"id": f"{tenant}/prod", "quota": {"topics": 5, "connections": 9}})
    site.admin.post("/topics", {"namespace": f"{tenant}/prod", "name": "orders"})
    tab.open(path[1:])
    tab.button("Edit").click()
    tab.unfold("Sharing")
    tab.answer("Save", {"Topics": "", "Partitions": 30, "consume": True, "Bounds on topic settings": "{"})
    expect(tab.dialog.get_by_role("alert")).to_contain_text("not valid JSON")
    # Somebody else's change to another key, made while the form is open, must stand.
    site.admin.patch(path, {"quota": {"connections": 11}})
    tab.confirm("Save", {"Bounds on topic settings": '{"retention.ms": {"max": 1000}}'})
    saved = site.admin.get(path)
    assert saved["quota"] == {"connections": 11, "partitions": 30}
    assert (saved["everyone"], saved["topic_settings"]) == (["consume"], {"retention.ms": {"max": 1000}})

    tab.button("Deactivate").click()
    tab.confirm("Deactivate")
    assert not site.admin.get(path)["active"]
    tab.button("Activate").click()
    expect(tab.button("Deactivate")).to_be_visible()

    tab.button("Delete").click()
    tab.answer("Delete namespace")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("orders")
    tab.dialog.get_by_label("Release its 1 topic").check()
    tab.confirm("Delete namespace")
    site.admin.refused(404, "GET", path)
    assert site.direct.topics(tenant) == {f"{tenant}.prod.orders"}


@pytest.mark.full
def test_a_rescan_reports_what_was_made_directly_and_a_record_can_be_forgotten(tab, site, tenant):
    site.admin.post("/namespaces", {"id": f"{tenant}/prod"})
    site.direct.create_topic(f"{tenant}.prod.direct")
    tab.open("topics", query=f"?q={tenant}")
    tab.button("Rescan").click()
    expect(tab.dialog).to_contain_text(re.compile(rf"newly recorded.*{tenant}\.prod\.direct"))
    tab.answer("Done")
    tab.follow("direct")
    tab.button("Forget").click()
    tab.confirm("Forget record")
    assert any(entry["api"].endswith("/direct/forget") for entry in site.audit("admin_change"))
    assert site.direct.topics(tenant) == {f"{tenant}.prod.direct"}


@pytest.mark.full
def test_a_client_is_edited_given_an_expiring_token_and_deleted(tab, site, tenant):
    login = site.new_client(tenant).login
    site.admin.post("/topics", {"namespace": f"{tenant}/prod", "name": "orders"})
    other = site.new_client(tenant, vertical="eu").login
    tab.open(f"topics/{tenant}/prod/orders/access")
    tab.button("Grant access").click()
    tab.confirm("Grant", {"Client": other})
    expect(tab.rows().filter(has_text=other)).to_contain_text(f"{other}NoYesNoread")

    tab.follow(login)
    site.admin.delete(f"/topics/{tenant}/prod/orders")  # or its name would change under the client
    tab.button("Edit").click()
    tab.confirm("Save", {"Other logins": f"svc.{tenant}", "Topic names": "The cluster's, with the prefix"})
    saved = site.admin.get(f"/clients/{login}")
    assert (saved["aliases"], saved["names"]) == ([f"svc.{tenant}"], "cluster")
    tab.button("New token").click()
    tab.confirm("Issue", {"Expires": "2099-01-31"})
    tab.answer("Done")
    assert any(
        (token["expires"] or "").startswith("2099-01-31") for token in site.admin.items(f"/clients/{login}/tokens")
    )
    tab.button("Delete").click()
    tab.confirm("Delete client")
    site.admin.refused(404, "GET", f"/clients/{login}")


@pytest.mark.full
def test_the_listing_is_left_alone_if_unticked_then_changed_and_reset(tab, site, tenant):
    tab.button("New namespace").click()
    tab.confirm("Create", {"Tenant": tenant, "Name": "prod", "Add it to the listing": False})
    assert not site.admin.get(f"/namespaces/{tenant}/prod")["listed"]
    tab.expect_page(f"{tenant}/prod")
    tab.open("listing")
    tab.button("Add namespace").click()
    tab.confirm("Add", {"Namespace": f"{tenant}/*"})
    assert site.admin.get(f"/namespaces/{tenant}/prod")["listed"]
    tab.button(f"Remove {tenant}/*").click()
    tab.confirm("Remove")
    assert not site.admin.get(f"/namespaces/{tenant}/prod")["listed"]
    tab.button("Turn on").click()
    tab.confirm("Turn on")
    assert site.admin.get("/listing")["granted"]
    tab.button("Reset").click()
    tab.confirm("Reset")
    assert site.admin.get("/listing") == {"namespaces": [], "granted": False, "live": False}


@pytest.mark.full
def test_an_ontology_is_created_and_its_rejects_are_read(tab, site, tenant):
    user = site.user(site.new_client(tenant))
    tab.open("ontologies")
    tab.button("New ontology").click()
    schema = json.dumps({"type": "object", "required": ["celsius"]})
    tab.confirm("Create", {"Namespace": f"{tenant}/prod", "Name": "Cooling", "JSON Schema": schema})
    tab.button("View the schema of Cooling").click()
    expect(tab.dialog).to_contain_text('"celsius"')
    tab.answer("Done")

    topic = f"ONTOLOGY-PROD-{tenant.upper()}-COOLING"
    user.produce(topic, ['{"kelvin": 1}'])
    wait_for(lambda: len(user.values(f"ERROR_{topic}")), 1)
    tab.follow(f"ERROR_{topic}")
    tab.follow("Messages")
    tab.main.locator(".message summary").click()
    expect(tab.main.locator(".message")).to_contain_text("celsius")

    tab.open("ontologies")
    tab.button("Delete Cooling").click()
    tab.confirm("Delete ontology")
    assert site.admin.items("/ontologies") == []


@pytest.mark.full
def test_messages_are_found_by_text_pattern_offset_and_time(tab, site, tenant):
    user = site.user(site.new_client(tenant))
    user.create_topic("orders")
    producer, noon = user.producer(), 1_700_049_600_000
    for number in range(30):
        producer.produce("orders", f'{{"id":9007199254740993,"n":"<{number}>"}}', timestamp=noon + number * 60_000)
    producer.produce("orders", b"\xff\xfe", timestamp=noon + 3_600_000)
    assert producer.flush(60) == 0
    tab.open(f"topics/{tenant}/prod/orders/messages")
    messages = tab.main.locator(".message")
    expect(messages).to_have_count(20)
    expect(messages.first).to_contain_text("base64 //4=")
    messages.nth(1).locator("summary").click()
    expect(messages.nth(1).locator("pre")).to_have_js_property(
        "textContent", '{\n  "id": 9007199254740993,\n  "n": "<29>"\n}'
    )

    def finds(fields, numbers):
        tab.fill(fields, tab.main)
        tab.button("Read").click()
        expect(messages).to_have_text([re.compile(f"<{number}>") for number in numbers])

    finds({"Find": "<7>"}, [7])
    finds({"Find": "<[12]5>", "As": "RE2 pattern", "Start with": "Oldest"}, [15, 25])
    finds({"Find": "("}, [])
    expect(tab.main.get_by_role("alert")).to_contain_text("pattern")
    tab.unfold("Range")
    finds({"Find": "", "Partition": 0, "From offset": 4, "Limit": 2}, [4, 5])
    finds({"From offset": "", "From time": "2023-11-15T12:10"}, [10, 11])


@pytest.mark.full
def test_traffic_reaches_the_charts(tab, site, tenant):
    user = site.user(site.new_client(tenant))
    user.create_topic("orders")
    tab.open(f"namespaces/{tenant}/prod")
    chart = tab.main.get_by_role("img", name="Produce since")
    expect(chart).to_have_accessible_name(re.compile("at most 0 B"))
    user.produce("orders", ["x" * 1000] * 500)
    expect(chart).to_have_accessible_name(re.compile(r"at most [\d.]+ kB"))


@pytest.mark.full
def test_the_policy_is_exported(tab, site, filed):
    with tab.page.expect_download() as download:
        tab.button("Export policy").click()
    assert f"{filed}/prod" in tomllib.loads(download.value.path().read_text())["namespace"]
