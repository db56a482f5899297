"""Keycloak's service accounts log in by rule, and its people sign in to the console."""

import re
from contextlib import closing

import jwt
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from playwright.sync_api import expect

from tests.e2e.cli.test_openapi import OPERATIONS, check
from tests.e2e.console.browser import PATIENCE_MS, chromium
from tests.e2e.security.deployment import log_in_with_jwt
from tests.e2e.support.admin import Operator
from tests.e2e.support.waiting import wait_for
from tests.e2e.wire import errors
from tests.e2e.wire.client import Client
from tests.e2e.wire.session import eventually

from .realm import PASSWORD, service_token, token_endpoint

# The first test waits for Keycloak.
pytestmark = pytest.mark.timeout(600)


def subject_of(token):
    return jwt.decode(token, options={"verify_signature": False})["sub"]


def settings_of(site, issuer, name):
    """librdkafka asks Keycloak for its tokens itself."""
    return {
        "bootstrap.servers": site.proxy.bootstrap,
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "OAUTHBEARER",
        "sasl.oauthbearer.method": "oidc",
        "sasl.oauthbearer.client.id": name,
        "sasl.oauthbearer.client.secret": PASSWORD,
        "sasl.oauthbearer.token.endpoint.url": token_endpoint(issuer),
    }


def test_service_accounts_log_in_by_rule_and_stay_apart(site, issuer, teams):
    subjects = {name: subject_of(service_token(issuer, name)) for name in ("acme-app", "beta-app")}
    for name in subjects:
        settings = settings_of(site, issuer, name)
        admin = AdminClient(settings)
        admin.create_topics([NewTopic("orders", 1)])["orders"].result(60)
        producer = Producer(settings)
        producer.produce("orders", name)
        assert producer.flush(60) == 0
        with closing(Consumer(settings | {"group.id": "g"})) as consumer:
            consumer.assign([TopicPartition("orders", 0, 0)])
            assert consumer.poll(60).value() == name.encode()
        assert set(admin.list_topics(timeout=60).topics) == {"orders"}
    assert site.direct.values(f"{teams.acme}.prod.orders") == ["acme-app"]
    assert site.admin.items("/clients") == []

    logins = {(subjects["acme-app"], f"{teams.acme}/prod"), (subjects["beta-app"], f"{teams.beta}/prod")}
    eventually(lambda: {(line["login"], line["home"]) for line in site.audit("login")} == logins)
    with Client(site.proxy.bootstrap) as client:
        log_in_with_jwt(client, service_token(issuer, "acme-app"))
        assert not errors.absent_from(client.call("Metadata", 4, Topics=[{"Name": f"{teams.beta}.prod.orders"}]))
    (refusal,) = site.operator("viewer", teams.acme).items("/refusals")
    assert refusal["login"] == subjects["acme-app"]


@pytest.mark.parametrize(
    ("name", "cause", "is_told"),
    [
        ("homeless", '"absent/prod", and there is no such namespace', True),
        ("roleless", "no rule matches", False),
        ("for-another-service", "another audience", False),
    ],
)
def test_a_refused_jwt_is_logged_with_its_subject_and_cause(site, issuer, name, cause, is_told):
    token = service_token(issuer, name)
    with Client(site.proxy.bootstrap) as client:
        reply = log_in_with_jwt(client, token)
    assert not errors.absent_from(reply)
    assert (cause in reply["ErrorMessage"]) == is_told
    (line,) = eventually(lambda: [line for line in site.audit("login_failed") if line["login"] == subject_of(token)])
    assert cause in line["reason"]
    assert token.rpartition(".")[2] not in site.proxy.log() + str(site.audit())


def test_a_service_account_is_no_operator(site, issuer):
    service = Operator(site.proxy.admin_port, service_token(issuer, "acme-app"))
    assert "no rule makes an operator" in service.refused(401, "GET", "/whoami")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        yield page
    assert faults == []


def sign_in(page, site, person):
    page.goto(f"{site.admin.url}/#/topics")
    page.get_by_role("button", name="Sign in with").click()
    page.locator("#username").fill(person)
    page.locator("#password").fill(PASSWORD)
    page.keyboard.press("Enter")


def test_an_operator_signs_in_and_uses_the_token_with_commands(site, page, teams):
    sign_in(page, site, "operator")
    expect(page.get_by_role("heading", level=1)).to_have_text("Topics")
    expect(page.locator(".operator")).to_contain_text(f"tenant {teams.acme}")
    assert page.url == f"{site.admin.url}/#/topics"

    # As after its expiry, the proxy refuses the token, and the console has the issuer renew it.
    page.evaluate("sessionStorage.setItem('tenantry-token', 'stale')")
    with page.expect_response("**/sign-in/token") as renewal:
        page.get_by_role("button", name="Token for commands").click()
    check(renewal.value.request.post_data_json, OPERATIONS["finishSignIn"].spec["requestBody"])
    check(renewal.value.json(), OPERATIONS["finishSignIn"].spec["responses"]["200"])
    token = page.get_by_role("dialog").get_by_label("Token", exact=True).input_value()

    person = Operator(site.proxy.admin_port, token)
    person.run("topic", "create", f"{teams.acme}/prod/signed")
    assert [space["id"] for space in person.items("/namespaces")] == [f"{teams.acme}/prod"]
    person.run("topic", "create", f"{teams.beta}/prod/signed", status=1)
    person.refused(403, "POST", "/namespaces", {"id": f"{teams.acme}/more"})
    assert [line["login"] for line in site.audit("admin_change")] == [f"operator ({subject_of(token)})"]
    with Client(site.proxy.bootstrap) as client:
        assert not errors.absent_from(log_in_with_jwt(client, token))

    page.get_by_role("button", name="Done").click()
    page.get_by_role("button", name="Log out").click()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_person_with_no_role_is_told_so(site, page):
    sign_in(page, site, "visitor")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("no rule makes an operator", re.IGNORECASE))
    assert page.evaluate("sessionStorage.length") == 0
    wait_for(lambda: any("no rule" in line["reason"] for line in site.audit("admin_login_failed")))


def test_an_answer_that_this_tab_did_not_ask_for_is_not_redeemed(site, page):
    calls = []
    page.on("request", lambda request: calls.append(request.url))
    page.goto(f"{site.admin.url}/?state=chosen&code=someone-elses")
    expect(page.get_by_role("alert")).to_contain_text("not begun in this tab")
    assert not [url for url in calls if url.endswith("/sign-in/token")]


def test_the_sign_in_routes_refuse_what_is_not_theirs(site, issuer):
    start = {"issuer": issuer, "redirect_uri": f"{site.admin.url}/"}
    check(site.admin.post("/sign-in/start", start), OPERATIONS["startSignIn"].spec["responses"]["200"])
    site.admin.refused(404, "POST", "/sign-in/start", start | {"issuer": site.admin.url})
    assert "verifier" in site.admin.refused(400, "POST", "/sign-in/token", start | {"code": "c"})
    made_up = start | {"code": "c", "verifier": "v" * 43}
    assert "invalid_grant" in site.admin.refused(401, "POST", "/sign-in/token", made_up)
