"""Chromium, and an operator's tab in it."""

import shutil
from contextlib import contextmanager
from urllib.parse import quote

from playwright.sync_api import expect, sync_playwright

from devtools.chromium import FLAGS

PATIENCE_MS = 60_000
# Scripts that the tests inject are exempt from the page's policy, so this sees every violation.
REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", (event) => console.error(`CSP violation: ${event.violatedDirective}`))
"""


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "chromium is not on PATH; install it"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


class Tab:
    """Notes in `faults` each script error, policy violation, pop-up and request to another origin."""

    def __init__(self, context, operator):
        self.operator = operator
        self.faults = []
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.add_init_script(REPORT_VIOLATIONS)
        self.page.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))
        self.page.on("dialog", lambda dialog: (self.faults.append(f"pop-up: {dialog.message}"), dialog.dismiss()))
        self.page.on("console", self._note_message)
        self.page.on("request", self._note_request)
        self.main = self.page.get_by_role("main")
        self.dialog = self.page.get_by_role("dialog")
        self.toast = self.page.locator("#toast")

    def _note_message(self, message):
        # Chromium logs every refusal by the API, which the tests provoke on purpose.
        refusal = message.text.startswith("Failed to load resource") and "/api/v1/" in message.location["url"]
        if message.type in ("error", "warning") and not refusal:
            self.faults.append(f"{message.type}: {message.text} {message.location['url']}")

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(f"{self.operator.url}/"):
            self.faults.append(f"request to another origin: {request.url}")

    def visit(self, *path, query=""):
        self.page.goto(f"{self.operator.url}/#/{'/'.join(quote(part) for part in path)}{query}")

    def log_in(self):
        self.page.get_by_label("Operator token").fill(self.operator.token)
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("navigation", name="Sections")).to_be_visible()

    def settle(self):
        expect(self.main.get_by_role("heading", level=1)).to_be_visible()
        expect(self.main.locator(".loading")).to_have_count(0)

    def open(self, *path, query=""):
        """Shows a page once all its parts have loaded, even if it is the one shown already."""
        self.page.evaluate("document.querySelector('main').replaceChildren(); history.replaceState(null, '', '#/-')")
        self.visit(*path, query=query)
        self.settle()

    def expect_page(self, title):
        expect(self.main.get_by_role("heading", level=1)).to_have_text(title)

    def button(self, name):
        return self.main.get_by_role("button", name=name, exact=True)

    def buttons(self):
        return set(self.main.get_by_role("button").all_inner_texts())

    def follow(self, name):
        self.main.get_by_role("link", name=name, exact=True).click()

    def rows(self, table=None):
        return self.main.get_by_role("table", name=table).locator("tbody tr")

    def fact(self, term):
        return self.main.locator("dt").get_by_text(term, exact=True).locator("xpath=ancestor-or-self::dt/../dd")

    def fill(self, fields, within=None):
        for label, value in fields.items():
            control = (within or self.dialog).get_by_label(label, exact=True)
            if isinstance(value, bool):
                control.set_checked(value)
            elif control.evaluate("node => node.tagName") == "SELECT":
                control.select_option(label=value)
            else:
                control.fill(str(value))

    def unfold(self, summary):
        self.page.locator("summary", has_text=summary).click()

    def answer(self, verb, fields=None):
        self.fill(fields or {})
        self.dialog.get_by_role("button", name=verb, exact=True).click()

    def confirm(self, verb, fields=None):
        """Answers the dialog, and waits until it has done its work and closed."""
        asked = self.dialog.element_handle()
        self.answer(verb, fields)
        settled = "dialog => !dialog.open || dialog.querySelector('[role=alert]') !== null"
        while not asked.evaluate(settled):
            self.page.wait_for_timeout(30)
        assert not asked.evaluate("dialog => dialog.open"), self.dialog.get_by_role("alert").inner_text()
