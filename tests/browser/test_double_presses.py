"""Finds the site's forms by following its links, and presses each button twice on a slow connection."""

import re
from collections import Counter, defaultdict
from itertools import count
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.urls import is_valid_path
from playwright.sync_api import expect

from tests.browser.visits import PASSWORD, Visit
from tests.server import Server, wait_for

TABLE = "grams,kind\n" + "".join(f"{n},{'light' if n < 20 and n % 9 != 5 else 'heavy'}\n" for n in range(40))
FILE = {"name": "table.csv", "mimeType": "text/csv", "buffer": TABLE.encode()}
# One action may add many rows to these. Every other table may gain one row at most.
MANY_AT_ONCE = {"sample", "feature", "label", "category", "batch", "change"}
# The job worker also fills these unasked.
EVALUATIONS = {"doubt", "evaluation"}
# Buttons that destroy are pressed after the rest, and these after those.
LAST = ["admin:auth_user_delete", "admin:classifier_dataset_delete", "delete-dataset"]
# A script sends this form and shows the answer in the same page.
IN_THE_BACKGROUND = {"dataset"}
DOWNLOADS = {"export", "job-download"}
# These must be found, and store something. Any other that is found is pressed as well.
EXPECTED = {
    "join: Create the account",
    "login: Sign in",
    "logout: Sign out",
    "new-dataset: Create the dataset",
    "import-preview: Import",
    "dataset-import-preview: Import",
    "save: Save as a sample",
    "undo: Undo the import",
    "undo: Redo",
    "admin:classifier_sample_add: Save",
    "admin:classifier_sample_change: Save",
    "admin:classifier_label_change: Save",
    "admin:classifier_dataset_delete: Delete the dataset",
}
EXPECTED_VIEWS = {"copy", "new-token", "invitations", "change-password", "review", "share", "classify-file"}

BUTTONS = """() => [...document.querySelectorAll("button, input[type=submit]")].map((button) => {
    if (button.type !== "submit" || button.form?.method !== "post" || button.ariaHidden) return null;
    const action = button.getAttribute("formaction") ?? button.form.getAttribute("action") ?? "";
    const text = button.textContent.trim() || button.value;
    return [new URL(action, location).href, text, button.matches(".danger")];
})"""
FILL = """({ form }, known) => {
    for (const field of form.elements) {
        if (["hidden", "file", "submit"].includes(field.type)) continue;
        if (field.type === "password") field.value = known.password;
        else if (field.matches(".action-select")) field.checked = !form.querySelector("td :checked");
        else if (field.matches("select")) field.selectedIndex += field.matches(":invalid, [name=action]");
        else if (field.name in known) field.value = known[field.name];
        else if (field.required && !field.value) field.value = known.name;
    }
}"""


class Presser:
    def __init__(self, visit, server):
        self.page, self.server, self.words = visit.page, server, (f"word{n}" for n in count())
        self.addresses = defaultdict(dict)  # by view, in the order found
        self.opened, self.waiting, self.stored = set(), {}, {}
        self.network = self.page.context.new_cdp_session(self.page)
        self.network.send("Network.enable")
        # Routing turns the cache off, and no form needs the plotting library. Both would triple the time.
        self.page.unroute_all()
        self.network.send("Network.setBlockedURLs", {"urls": ["*/plotly/*"]})
        self.posts, self.documents = [], []
        self.page.on(
            "response", lambda got: got.request.is_navigation_request() and self.documents.append(got)
        )
        self.page.on("request", lambda sent: sent.method == "POST" and self.posts.append(sent))

    def buttons(self):
        """Notes the page's links, and gives its buttons that are not yet pressed, by name."""
        for link in self.page.evaluate("[...document.links].map((each) => each.href)"):
            view = link.startswith(self.server.url) and view_of(link)
            if view and view not in DOWNLOADS and not view.startswith("api:"):
                self.addresses[view][link.partition("#")[0]] = True
        found = {}
        for place, button in enumerate(self.page.evaluate(BUTTONS)):
            if button and (view := view_of(button[0])) not in IN_THE_BACKGROUND:
                name = f"{view}: {re.sub(r'[0-9]+', 'N', button[1].partition(':')[0])}"
                found.setdefault(name, (place, button[2]))
        return {name: each for name, each in found.items() if name not in self.stored}

    def explore(self):
        while views := [view for view in self.addresses if view not in self.opened]:
            self.opened.add(views[0])
            self.page.goto(next(iter(self.addresses[views[0]])))
            self.note_buttons()

    def note_buttons(self):
        for name, (_, destroys) in self.buttons().items():
            self.addresses[view_of(self.page.url)][self.page.url] = True
            turn = LAST.index(view) + 2 if (view := name.split(": ")[0]) in LAST else destroys
            self.waiting.setdefault(name, (turn, self.page.url))

    def press_all(self):
        """The newest first, as Redo does not last. If a page has gone, another of its kind stands in."""
        while self.explore() or self.waiting:
            name = min(reversed(self.waiting), key=lambda each: self.waiting[each][0])
            _, address = self.waiting.pop(name)
            addresses = [address, *reversed(self.addresses[view_of(address)])]
            for each in [] if name in self.stored else addresses[:4]:
                if self.page.url != each or not self.documents or self.documents[-1].request.method != "GET":
                    self.page.goto(each)
                if name in self.buttons():
                    self.press(name)
                    break

    def press(self, name):
        button = self.page.locator("button, input[type=submit]").nth(self.buttons()[name][0])
        button.evaluate(FILL, self.values_for(name))
        for field in self.page.locator("input[type=file]").all():
            field.set_input_files(FILE)
        self.stored[name] = False
        if not button.evaluate("each => each.form.noValidate || each.form.checkValidity()"):
            return
        before = self.rows()
        reply = self.press_twice(button)
        self.check(name, before, reply)
        asks = reply.request.method == "POST" and not self.stored[name]
        if name.endswith("Sign out"):
            self.page.goto("/accounts/login/")
        if signed_out := self.page.locator("header a:text-is('Sign in')").count():
            self.stored.pop("login: Sign in", None)
        if asks or signed_out:
            # No address leads back to a question.
            for following in list(self.buttons())[-1:]:
                self.press(following)
        else:
            self.note_buttons()

    def values_for(self, name):
        """By the field's name."""
        word, slug = next(self.words), re.sub(".*/datasets/|/.*", "", self.page.url)
        users = {"share": "bob", "admin:auth_user_add": word, "admin:auth_user_change": "ann"}
        texts = {"label": word, "name": word, "numeric": "grams", "row": "3", "f0": "3", "confirmation": slug}
        people = {"username": users.get(name.split(": ")[0], "head"), "owner-username": "head"}
        return texts | people | {"password": PASSWORD}

    def press_twice(self, button):
        self.delay(200)
        self.posts.clear()
        with self.page.expect_event("load"):
            button.evaluate("each => { each.click(); setTimeout(() => each.click(), 100); }")
        reply = self.documents[-1]
        self.delay(0)
        wait_for(
            lambda: not self.server.query("SELECT 1 FROM classifier_job WHERE state IN ('queued', 'running')")
        )
        if view_of(self.page.url) == "job":
            self.page.goto(self.page.url)
        return reply

    def delay(self, milliseconds):
        conditions = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        self.network.send("Network.emulateNetworkConditions", conditions | {"latency": milliseconds})

    def rows(self):
        """How many rows each table has, and how often each line of history stands."""
        tables = {
            model._meta.model_name: model._meta.db_table
            for model in apps.get_models()
            if model._meta.app_label in ("classifier", "auth") and model._meta.model_name not in EVALUATIONS
        }
        tables["job"] += " WHERE user_id IS NOT NULL"
        counts = ", ".join(f"(SELECT COUNT(*) FROM {table})" for table in tables.values())
        (found,) = self.server.query(f"SELECT {counts}")
        changes = self.server.query("SELECT dataset_id, summary FROM classifier_change")
        return Counter(dict(zip(tables, found, strict=True))), Counter(changes)

    def check(self, name, before, reply):
        tables, changes = (now - then for now, then in zip(self.rows(), before, strict=True))
        self.stored[name] = bool(tables)
        said = self.page.locator("main > .notice").all_inner_texts()
        complaints = self.page.locator(".notice.error, [aria-invalid=true], #refusal").count()
        wrong = {
            "was not sent twice": sum(each.is_navigation_request() for each in self.posts) != 2,
            "acted twice": any(n > 1 for key, n in (tables + changes).items() if key not in MANY_AT_ONCE),
            "ended on an error page": reply.status != 200,
            "said more than one thing": len(said) > 1,
            "complained after acting": tables and complaints,
            "denied what it did": changes and any("nothing" in each.lower() for each in said),
        }
        assert not [fault for fault, found in wrong.items() if found], (name, said, tables, changes)
        if name.startswith("new-token"):
            token = self.page.locator(".secret input").input_value()
            assert self.server.client(token).get("datasets/").status_code == 200


def view_of(address):
    match = is_valid_path(urlsplit(address).path)
    return match and match.view_name


@pytest.fixture
def own_server(chromium, tmp_path):
    with Server(tmp_path) as server:
        yield server


def test_every_button_pressed_twice_acts_once_and_says_so_once(browser, own_server):
    ann = own_server.client(own_server.token("ann", admin=False))
    imported = ann.post(
        "imports/", files={"file": ("weights.csv", TABLE)}, data={"label": "kind", "tune": False}
    )
    assert (
        ann.finish(imported)["state"] == ann.finish(ann.post("datasets/weights/evaluate/"))["state"] == "done"
    )
    own_server.token("bob", admin=False)
    with Visit(browser, own_server.url) as visit:
        presser = Presser(visit, own_server)
        visit.page.goto(own_server.administrator_link)
        presser.press("join: Create the account")
        presser.addresses.clear()
        visit.page.goto("/datasets/weights/?f0=3")
        presser.note_buttons()
        presser.press_all()
        visit.faults[:] = [each for each in visit.faults if "404" not in each and "plot" not in each.lower()]
    acted = {name for name, stored in presser.stored.items() if stored}
    assert EXPECTED - acted == EXPECTED_VIEWS - {name.split(": ")[0] for name in acted} == set()


def test_back_then_import_imports_once(signed_in, server, ann):
    page, jobs = signed_in.page, []
    page.goto("/import/")
    page.locator("input[type=file]").set_input_files(FILE | {"name": "Pressed again.csv"})
    page.locator("main button.primary").click()
    # Held back, since the preview goes once the import is done.
    (worker := server.job_worker()).suspend()
    try:
        for _ in range(2):
            page.get_by_role("button", name="Import", exact=True).click()
            page.wait_for_url("**/jobs/*/")
            jobs.append(page.url)
            page.go_back()
    finally:
        worker.resume()
    assert jobs[0] == jobs[1]
    page.goto(jobs[0])
    expect(page.get_by_role("link", name="See the samples")).to_be_visible()
    assert [each["name"] for each in ann.get("datasets/").json()["results"]].count("Pressed again") == 1


def test_back_to_a_page_that_is_loaded_again_adds_nothing_until_it_is_reloaded(signed_in, add_dataset):
    page, slug = signed_in.page, add_dataset("Once", {"grams": "numeric"}, [(1, "a")])
    page.goto(f"/admin/classifier/sample/add/?dataset={slug}&label=b")
    for reload, samples in [(False, 2), (False, 2), (True, 3)]:
        if reload:
            page.reload()
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.locator("#result_list tbody tr")).to_have_count(samples)
        page.go_back()


def test_after_an_ended_session_the_form_returns_with_its_error_in_view(visitor, ann):
    page = visitor.page
    page.set_viewport_size({"width": 390, "height": 300})
    visitor.sign_in("ann")
    page.goto("/new/")
    page.get_by_label("Name", exact=True).fill("Late")
    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Create the dataset").click()
    assert visitor.serious_faults() == []
    page.get_by_label("Username").fill("ann")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in and send").click()
    expect(page.get_by_label("Numeric features")).to_be_focused()
    expect(page.get_by_text("Name at least one feature")).to_be_in_viewport()
    expect(page.get_by_label("Name", exact=True)).to_have_value("Late")
    assert "403" in visitor.faults.pop()
