"""Names and messages stay text, and another site gets nothing done through an operator's browser."""

import http.server
import threading
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

MARKUP = '"><img src=/injected onerror=alert(1)><script>alert(2)</script><b>#?%2F&amp;'

FORGE = """
async ([url, body]) => {
  const outcomes = {};
  const attempts = {
    simple: { mode: "no-cors", headers: { "Content-Type": "text/plain" } },
    json: { headers: { "Content-Type": "application/json" } },
    bearer: { headers: { Authorization: "Bearer guess" } },
  };
  for (const [name, options] of Object.entries(attempts)) {
    const sent = fetch(url, { method: "POST", body, credentials: "include", ...options });
    outcomes[name] = await sent.then((reply) => reply.type, () => "blocked");
  }
  return outcomes;
}
"""
# As plain text, a field is sent as name=value, which this makes into valid JSON.
POST_FORM = """
([url, id]) => {
  const form = Object.assign(document.createElement("form"), { method: "POST", action: url, enctype: "text/plain" });
  form.append(Object.assign(document.createElement("input"), { name: `{"id": "${id}", "app_id": "`, value: '"}' }));
  document.body.append(form);
  form.submit();
}
"""


def test_hostile_names_and_messages_stay_text(tab, site, tenant):
    client = site.new_client(tenant, aliases=[MARKUP])
    user = site.user(client)
    user.create_topic("orders")
    producer = user.producer()
    producer.produce("orders", f"{MARKUP}\u202e\x00", key=MARKUP, headers={MARKUP: MARKUP})
    assert producer.flush(60) == 0
    user.kcat("-L", "-t", MARKUP)

    def is_text(times):
        expect(tab.main.get_by_text(MARKUP)).to_have_count(times)
        assert tab.main.locator("img, script, b").count() == 0

    with user.consumer(MARKUP, client_id=MARKUP, enable_auto_commit=False) as consumer:
        consumer.subscribe(["orders"])
        consumer.commit(consumer.poll(60), asynchronous=False)
        tab.open(f"topics/{tenant}/prod/orders")
        is_text(1)
        tab.follow(MARKUP)
        tab.expect_page(MARKUP)
        expect(tab.rows("Members").get_by_role("cell").first).to_have_text(MARKUP)
        is_text(4)

    tab.open(f"topics/{tenant}/prod/orders/messages")
    tab.main.locator(".message summary").click()
    is_text(6)
    expect(tab.main.locator("pre").last).to_have_text(rf"{MARKUP}\u202e\u0000")
    tab.open("clients", client.login)
    is_text(1)
    tab.open("refusals", query=f"?q={tenant}")
    expect(tab.rows().first).to_contain_text(MARKUP)
    tab.open("clients", query=f"/{quote(MARKUP + 'nobody', safe='')}")
    expect(tab.main.get_by_role("alert")).to_contain_text("<img src=")
    assert tab.main.locator("img, script, b").count() == 0


def test_the_policy_stops_a_script_that_does_get_into_the_page(tab):
    tab.page.evaluate(
        """() => document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"}))"""
    )
    assert tab.page.evaluate("window.ran") is None
    tab.open("explain")
    assert any("CSP violation: script-src" in fault for fault in tab.faults)
    tab.faults.clear()


@pytest.fixture
def other_site():
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<!doctype html><body>Another site")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_another_site_can_neither_change_anything_nor_frame_the_console(tab, site, tenant, other_site):
    url, namespace = f"{site.admin.url}/api/v1/namespaces", f"{tenant}/forged"
    other = tab.page.context.new_page()
    other.goto(other_site)
    outcomes = other.evaluate(FORGE, [url, f'{{"id": "{namespace}"}}'])
    assert outcomes == {"simple": "blocked", "json": "blocked", "bearer": "blocked"}

    with other.expect_console_message(lambda message: "frame-ancestors" in message.text):
        other.evaluate(
            "src => document.body.append(Object.assign(document.createElement('iframe'), {src}))", tab.page.url
        )
    with other.expect_response(url) as sent:
        other.evaluate(POST_FORM, [url, namespace])
    assert sent.value.status == 401
    site.admin.refused(404, "GET", f"/namespaces/{namespace}")
    assert tab.page.context.cookies() == []
