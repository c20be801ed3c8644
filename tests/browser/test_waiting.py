"""The classify and job pages while the site is slow, down, or no longer open to the user."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.visits import PASSWORD, Visit


@pytest.fixture
def stones(add_dataset):
    slug = add_dataset("Stones", {"grams": "numeric"}, [(1, "pebble"), (900, "rock")], settings={"k": 1})
    return f"/datasets/{slug}/"


def hold_requests(page, path):
    """Those to this path, which wait until the test lets them go."""
    held = []
    page.route(f"**{path}", lambda route: held.append(route))
    return held


def forgive_failed_requests(visit):
    expected = re.compile("Failed to load resource|htmx:|Response Status Error")
    visit.faults[:] = [fault for fault in visit.faults if not expected.match(fault)]


def test_a_pending_answer_is_marked_and_nothing_uses_its_old_values(signed_in, ann, stones):
    page = signed_in.page
    page.goto(f"{stones}?f0=2")
    page.get_by_label("Its true label").fill("boulder")
    page.get_by_label("Name (optional)").fill("Big one")
    page.get_by_label("grams", exact=True).fill("800")
    signed_in.expect_answer("rock")
    hold_requests(page, stones)
    page.get_by_label("grams", exact=True).fill("5000")
    expect(page.locator("#verdict")).to_have_attribute("aria-busy", "true")
    expect(page.locator(".verdict")).to_have_css("opacity", "0.3")
    assert "?f0=5000&" in page.locator("#share").get_attribute("href")
    page.get_by_label("Name (optional)").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Saved as a sample")
    expect(page.get_by_label("Its true label")).to_have_value("")
    saved = ann.get(f"{stones[1:]}samples/").json()["results"][-1]
    assert (saved["values"], saved["label"], saved["name"]) == ({"grams": 5000}, "boulder", "Big one")


def test_a_request_for_older_values_is_dropped(signed_in, stones):
    page = signed_in.page
    page.goto(f"{stones}?f0=2")
    hold_requests(page, stones)
    with page.expect_request(f"**{stones}"):
        page.get_by_label("grams", exact=True).fill("3")
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))
    with page.expect_event("requestfailed"):
        page.get_by_label("grams", exact=True).fill("800")
    expect(page.locator("#verdict")).to_have_attribute("aria-busy", "true")


def test_a_refused_save_is_in_view_on_a_phone(signed_in, stones):
    page = signed_in.page
    page.set_viewport_size({"width": 390, "height": 600})
    page.goto(f"{stones}?f0=2")
    page.get_by_role("button", name="Save as a sample").click()
    expect(page.get_by_text("A sample needs a label")).to_be_in_viewport()
    expect(page).to_have_url(re.compile(rf"{stones}\?f0=2&"))


def test_an_answer_can_be_asked_for_again_once_the_site_is_back(signed_in, stones):
    page = signed_in.page
    page.goto(f"{stones}?f0=2")
    signed_in.wait_for_plot()
    page.context.set_offline(True)
    page.get_by_label("grams", exact=True).fill("800")
    expect(page.locator("#verdict")).to_contain_text("The site did not answer")
    expect(page.locator("#answer, #neighbours")).to_have_count(0)
    page.context.set_offline(False)
    page.get_by_role("button", name="Try again").click()
    signed_in.expect_answer("rock")
    expect(page.locator("#plot .js-line")).to_have_count(1)
    forgive_failed_requests(signed_in)


@pytest.mark.parametrize("cookie", ["sessionid", "csrftoken"])
def test_what_was_typed_outlasts_the_session(browser, server, stones, cookie):
    with Visit(browser, server.url) as visit:
        page = visit.page
        visit.sign_in("ann")
        page.goto(f"{stones}?f0=2")
        page.get_by_label("Its true label").fill("boulder")
        page.context.clear_cookies(name=re.compile(f"{cookie}|sessionid"))
        page.get_by_label("grams", exact=True).fill("800")
        page.get_by_role("link", name="Sign in again").click()
        page.get_by_label("Username").fill("ann")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        visit.expect_answer("rock")
        expect(page.get_by_label("Its true label")).to_have_value("boulder")
        forgive_failed_requests(visit)


@pytest.fixture
def open_job(server, ann):
    """The address of a job that no worker takes up, since its heartbeat lies in the future."""
    made = "Job.objects.create(kind='import', state='running', user=User.objects.get(username='ann'))"
    kept = "Job.objects.filter(pk=job.pk).update(heartbeat='2999-01-01T00:00Z')"
    code = f"job = {made}; {kept}; print(job.get_absolute_url())"
    yield server.command("shell", "-c", code).stdout.split()[-1]
    server.query("DELETE FROM classifier_job WHERE heartbeat > '2990-01-01'")


def test_a_job_page_says_when_it_cannot_tell(signed_in, open_job):
    page = signed_in.page
    page.goto(open_job)
    for offline in (True, False):
        page.context.set_offline(offline)
        expect(page.get_by_text("The site is not answering")).to_be_visible(visible=offline)
        expect(page.get_by_text("It carries on")).to_be_visible(visible=not offline)
    page.context.clear_cookies()
    expect(page.get_by_label("Password")).to_be_visible()
    forgive_failed_requests(signed_in)


def test_a_job_that_ends_does_not_cancel_a_link_that_was_followed(signed_in, server, open_job):
    page = signed_in.page
    page.goto(open_job)
    held = hold_requests(page, "/accounts/")
    page.get_by_role("link", name="ann", exact=True).click(no_wait_after=True)
    server.query("UPDATE classifier_job SET state = 'cancelled' WHERE heartbeat > '2990-01-01'")
    for _ in range(2):
        page.wait_for_event("response", lambda reply: "hx-refresh" in reply.headers)
    held[0].continue_()
    expect(page).to_have_url("/accounts/")
