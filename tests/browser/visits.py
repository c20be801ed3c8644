"""A browser tab that fails its test on a console error, a dialog, or a request to another host."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PASSWORD = "three nearest films"
MARKUP = "<img src=x onerror=alert(1)>"


class Visit:
    def __init__(self, browser, url, **options):
        self.url, self.faults = url, []
        options = {"base_url": url, "viewport": {"width": 1280, "height": 900}, **options}
        self.page = page = browser.new_context(**options).new_page()
        page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.route(lambda target: not target.startswith((f"{url}/", "data:", "blob:")), self._foreign)

    def _foreign(self, route):
        self.faults.append(f"request to {route.request.url}")
        route.abort()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.page.context.close()
        assert kind or self.faults == [], self.faults

    def sign_in(self, name):
        self.page.goto("/accounts/login/")
        self.page.get_by_label("Username").fill(name)
        self.page.get_by_label("Password").fill(PASSWORD)
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()

    def reach(self, target):
        """By the Tab key alone."""
        expect(target).to_be_visible()
        self.page.wait_for_load_state()
        element = target.element_handle()
        for _ in range(150):
            if element.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {target}")

    def press(self, role, name):
        self.reach(self.page.get_by_role(role, name=name, exact=True).first)
        self.page.keyboard.press("Enter")

    def type(self, label, text):
        self.reach(self.page.get_by_label(label, exact=True))
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.type(text)

    def expect_answer(self, label):
        expect(self.page.locator("#answer")).to_have_text(label)

    def wait_for_plot(self):
        expect(self.page.locator("#plot")).to_have_attribute("aria-busy", "false")

    def serious_faults(self):
        """What axe finds on the page as it stands."""
        violations = Axe().run(self.page).response["violations"]
        return [
            (each["id"], [node["html"][:150] for node in each["nodes"][:3]])
            for each in violations
            if each["impact"] in ("serious", "critical")
        ]

    def overflows(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")
