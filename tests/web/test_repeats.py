"""Forms that are sent twice, too late, or to the wrong place."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta
from threading import Event

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.db.models import F
from django.test import Client

from classifier.errors import Busy
from classifier.models import Dataset, Job, Token
from classifier.models.submissions import Submission
from classifier.services.access import OPERATOR
from classifier.services.people.invitations import invite
from classifier.services.people.submissions import SentForm
from classifier.views import datasets
from tests.admin.pages import stored, url

# Only what is committed is remembered.
pytestmark = pytest.mark.django_db(transaction=True)

PASSWORD = "three nearest films"
STONES = {"name": "Stones", "numeric": "grams\r\nwidth"}
SIGN_IN = {"sign-in-username": "owner", "sign-in-password": PASSWORD}


def new_browser(like=None):
    browser = Client(enforce_csrf_checks=True, headers={"Origin": "http://testserver"})
    if like:
        browser.cookies = deepcopy(like.cookies)
    return browser


@pytest.fixture
def browser(owner):
    owner.set_password(PASSWORD)
    owner.save()
    browser = new_browser()
    browser.force_login(owner)
    return browser


def select(page, selector):
    return BeautifulSoup(page.content, "html.parser").select(selector)


def hidden(page):
    return {each["name"]: each.get("value", "") for each in select(page, "main form input[type=hidden]")}


def notices(page):
    return [each.get_text() for each in select(page, "main > .notice")]


def let_time_pass(**time):
    Submission.objects.update(time=F("time") - timedelta(**time))


def test_a_repeat_acts_once_and_a_reloaded_page_or_other_text_acts_again(browser):
    form = hidden(browser.get("/new/")) | STONES
    assert [browser.post("/new/", form).url for _ in range(2)] == ["/datasets/stones/"] * 2
    assert browser.post("/new/", form | {"numeric": "kilos"}).url == "/datasets/stones-2/"
    assert browser.post("/new/", hidden(browser.get("/new/")) | STONES).url == "/datasets/stones-3/"


def test_a_repeat_waits_for_the_first(browser, monkeypatch):
    form, repeat_waits = hidden(browser.get("/new/")) | STONES, Event()
    create, outcome = datasets.create_dataset, SentForm.outcome
    monkeypatch.setattr(datasets, "create_dataset", lambda **given: repeat_waits.wait(30) and create(**given))
    monkeypatch.setattr(SentForm, "outcome", lambda self: repeat_waits.set() or outcome(self))

    def send(_):
        try:
            return new_browser(browser).post("/new/", form).url
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(send, range(3))) == ["/datasets/stones/"] * 3
    assert Dataset.objects.count() == 1


@pytest.mark.parametrize("first_reply", ["lost", "received", "followed"])
def test_there_is_one_true_message(browser, fruit, first_reply):
    address = url("sample_change", stored(fruit)[0]["id"])
    form = hidden(browser.get(address)) | {"name": "Cox"}
    first = new_browser(browser) if first_reply == "lost" else browser
    first.post(address, form, follow=first_reply == "followed")
    page = browser.post(address, form, follow=True)
    assert notices(page) == ["Changed the name of “Cox”. Undo it in the history"]


def test_a_late_repeat_says_that_it_did_nothing(browser):
    form = hidden(browser.get("/new/")) | STONES
    browser.post("/new/", form)
    let_time_pass(hours=1)
    # As site.js sends it, when Back has loaded the page again.
    again = hidden(browser.get("/new/")) | STONES | {"first-token": form["csrfmiddlewaretoken"]}
    page = browser.post("/new/", again, follow=True)
    assert page.redirect_chain == [("/datasets/stones/", 302)]
    assert ["nothing was done again" in each for each in notices(page)] == [True]
    let_time_pass(days=7)
    browser.post("/new/", hidden(browser.get("/new/")) | STONES)
    assert Submission.objects.count() == 1


def test_a_token_is_shown_to_a_second_click_but_never_stored_or_shown_later(browser):
    form = hidden(browser.get("/accounts/")) | {"name": "script"}
    first, second = (browser.post("/accounts/tokens/", form) for _ in range(2))
    (field,) = select(second, ".secret input")
    secret = field["value"]
    assert secret in first.text and "no-store" in second["Cache-Control"]
    assert Client().get("/api/v1/datasets/", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    assert secret.encode() not in bytes(Submission.objects.get().outcome)
    let_time_pass(minutes=1)
    assert secret not in browser.post("/accounts/tokens/", form, follow=True).text
    assert Token.objects.count() == 1


def test_after_signing_out_a_repeat_shows_no_token(browser):
    form = hidden(browser.get("/accounts/")) | {"name": "script"}
    browser.post("/accounts/tokens/", form)
    Session.objects.all().delete()
    assert not select(browser.post("/accounts/tokens/", form, follow=True), ".secret")


@pytest.mark.parametrize("first_reply", ["lost", "received"])
def test_joining_twice_signs_in_once(first_reply):
    browser, link = new_browser(), f"/join/{invite(user=OPERATOR, name='Jo', uses=1, days=1)}/"
    form = hidden(browser.get(link)) | {"username": "jo", "password1": PASSWORD, "password2": PASSWORD}
    (new_browser(browser) if first_reply == "lost" else browser).post(link, form)
    page = browser.post(link, form, follow=True)
    assert notices(page) == ["Welcome, jo. You are signed in."]
    assert page.wsgi_request.user == User.objects.get()


def test_signing_out_and_in_again_from_old_pages_works():
    User.objects.create_user("jo", password=PASSWORD)
    browser = new_browser()
    first = {"first-token": hidden(browser.get("/accounts/login/"))["csrfmiddlewaretoken"]}
    for _ in range(2):
        form = hidden(browser.get("/accounts/login/")) | first | {"username": "jo", "password": PASSWORD}
        assert browser.post("/accounts/login/", form, follow=True).wsgi_request.user.is_authenticated
        form = {"csrfmiddlewaretoken": hidden(browser.get("/new/"))["csrfmiddlewaretoken"]} | first
        assert not browser.post("/accounts/logout/", form, follow=True).wsgi_request.user.is_authenticated


def test_a_file_of_the_same_name_with_other_contents_is_no_repeat(browser, fruit):
    address = "/datasets/fruit/classify-file/"
    form = hidden(browser.get(address))
    for grams in (1, 1, 2):
        file = SimpleUploadedFile("items.csv", f"grams,colour\n{grams},red\n".encode())
        assert browser.post(address, form | {"file": file}).status_code == 302
    assert [job.state for job in Job.objects.all()] == ["done"] * 2


def test_a_form_that_stored_nothing_is_tried_again(browser, monkeypatch):
    def busy(**_):
        raise Busy("Not now.")

    form = hidden(browser.get("/new/")) | STONES
    with monkeypatch.context() as patch:
        patch.setattr(datasets, "create_dataset", busy)
        assert "Not now." in browser.post("/new/", form).text
    assert browser.post("/new/", form).url == "/datasets/stones/"


def test_a_first_request_that_never_ended_is_not_repeated(browser):
    form = hidden(browser.get("/new/")) | STONES
    browser.post("/new/", form)
    Submission.objects.update(outcome=None)
    let_time_pass(minutes=1)
    page = browser.post("/new/", form)
    assert (page.status_code, "See whether it took effect" in page.text) == (429, True)
    assert browser.post("/new/", hidden(page)).status_code == 429
    assert Dataset.objects.count() == 1


def test_an_outage_keeps_the_form(browser, monkeypatch):
    def down(_):
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(SentForm, "claim", down)
        page = browser.post("/new/", hidden(browser.get("/new/")) | STONES)
    assert page.status_code == 503
    assert browser.post("/new/", hidden(page)).url == "/datasets/stones/"


def test_an_answer_writes_nothing(browser, fruit, django_assert_max_num_queries):
    form = hidden(browser.get("/datasets/fruit/")) | {"f0": "1"}
    with django_assert_max_num_queries(50) as queries:
        assert browser.post("/datasets/fruit/", form, headers={"HX-Request": "true"}).status_code == 200
    assert not [query for query in queries if re.match("INSERT|UPDATE|DELETE", query["sql"])]


@pytest.mark.parametrize("door", ["site", "admin", "private"])
def test_an_ended_session_loses_nothing(browser, fruit, door):
    address, typed, done = {
        "site": ("/new/", STONES, lambda: Dataset.objects.filter(features__name="width").exists()),
        "admin": (url("sample_add", dataset="fruit"), {"label": "fig"}, lambda: len(stored(fruit)) == 5),
        "private": ("/datasets/fruit/copy/", {"name": "B"}, lambda: Dataset.objects.count() == 2),
    }[door]
    form = hidden(browser.get(address)) | typed
    Session.objects.all().delete()
    asking = browser.post(address, form)
    assert "Your session has ended" in asking.text and "Fruit" not in asking.text
    wrong = browser.post(address, hidden(asking) | SIGN_IN | {"sign-in-password": "a slip"})
    assert select(wrong, ".notice.error") and "a slip" not in wrong.text and not done()
    lost = new_browser(browser).post(address, hidden(wrong) | SIGN_IN)
    page = browser.post(address, hidden(wrong) | SIGN_IN, follow=True)
    assert page.redirect_chain[0][0] == lost.url
    assert page.wsgi_request.user.username == "owner" and done()


def test_wrong_passwords_lock_that_way_in_too(browser):
    browser.logout()
    page = browser.get("/accounts/login/")
    for slip in range(5):
        page = browser.post("/new/", hidden(page) | STONES | SIGN_IN | {"sign-in-password": str(slip)})
    assert page.status_code == 429
    form = hidden(browser.get("/accounts/login/")) | STONES | SIGN_IN
    assert browser.post("/new/", form).status_code == 429
    assert not Dataset.objects.exists()


def test_a_password_is_not_kept(browser):
    form = hidden(browser.get("/accounts/")) | {"old_password": PASSWORD}
    Session.objects.all().delete()
    assert browser.post("/accounts/password/", form).url == "/accounts/login/?next=/accounts/password/"


def test_a_form_outdated_by_another_tab_is_offered_again_but_another_sites_is_not(browser):
    form = hidden(browser.get("/new/")) | STONES
    del browser.cookies["csrftoken"]
    assert not hidden(browser.post("/new/", form, headers={"Origin": "https://elsewhere.invalid"}))
    page = browser.post("/new/", form)
    assert page.status_code == 403 and not Dataset.objects.exists()
    assert browser.post("/new/", hidden(page)).url == "/datasets/stones/"


@pytest.mark.parametrize(
    ("address", "page"),
    [
        ("/datasets/fruit/save/", "/datasets/fruit/"),
        ("/datasets/fruit/quality/tune/", "/datasets/fruit/quality/"),
        ("/datasets/fruit/share/1/remove/", "/datasets/fruit/share/"),
        ("/datasets/fruit/undo/", "/datasets/fruit/history/"),
        ("/accounts/tokens/1/revoke/", "/accounts/"),
        ("/admin/logout/", "/admin/"),
    ],
)
def test_an_address_that_only_takes_a_form_leads_to_its_page(browser, fruit, address, page):
    opened = browser.get(address, follow=True)
    assert (opened.status_code, opened.wsgi_request.path) == (200, page)
