"""A real server and a real Chromium, for the journeys."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.visits import PASSWORD, Visit
from tests.server import Server

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        advice = "The browser tests need Chromium on the PATH: `apt install chromium`, on Debian."
        (pytest.fail if os.environ.get("KNNSITE_TEST_REQUIRE_BROWSER") else pytest.skip)(advice)
    return program


@pytest.fixture(scope="module")
def browser(chromium):
    """Not kept for the session: Django refuses queries in a thread that runs Playwright's event loop."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def server(chromium, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def ann(server):
    """An API client of the user ann, who is no administrator."""
    api = server.client(server.token("ann", admin=False))
    code = f"user = User.objects.get(username='ann'); user.set_password({PASSWORD!r}); user.save()"
    server.command("shell", "-c", code)
    return api


@pytest.fixture(scope="module")
def anns_cookies(browser, server, ann):
    with Visit(browser, server.url) as visit:
        visit.sign_in("ann")
        return visit.page.context.storage_state()


@pytest.fixture
def visitor(browser, server):
    with Visit(browser, server.url) as visit:
        yield visit


@pytest.fixture
def signed_in(browser, server, anns_cookies):
    with Visit(browser, server.url, storage_state=anns_cookies) as visit:
        yield visit


@pytest.fixture
def add_dataset(ann):
    """A private dataset of ann's. `features` is {name: kind}; a row is a sample's values, then its label."""

    def add(name, features, rows, *, names=None, **fields):
        listed = [{"name": feature, "kind": kind} for feature, kind in features.items()]
        slug = ann.post("datasets/", json={"name": name, "features": listed, **fields}).json()["slug"]
        samples = [
            {"values": values, "label": label, "name": names[place] if names else ""}
            for place, (*values, label) in enumerate(rows)
        ]
        assert ann.post(f"datasets/{slug}/samples/", json=samples).status_code == 201
        return slug

    return add
