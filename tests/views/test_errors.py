import pytest
from django.test import Client

from classifier.views import home


def test_a_missing_page(client, db):
    page = client.get("/nowhere/")
    assert (page.status_code, "Nothing is here" in page.text) == (404, True)


def test_a_form_without_its_token(movies):
    page = Client(enforce_csrf_checks=True).post("/datasets/movies/", {"f0": "1"})
    assert (page.status_code, "reload the page" in page.text) == (403, True)


def test_an_unknown_host(client):
    page = client.get("/", headers={"Host": "elsewhere.invalid"})
    assert (page.status_code, "KNNSITE_ALLOWED_HOSTS" in page.text) == (400, True)


def test_a_failure_shows_no_details(db, monkeypatch):
    monkeypatch.setattr(home, "datasets_for", lambda user: {}["a secret"])
    page = Client(raise_request_exception=False).get("/")
    assert (page.status_code, "Something went wrong" in page.text, "secret" in page.text) == (
        500,
        True,
        False,
    )


@pytest.mark.parametrize("path", ["/", "/nowhere/", "/admin/", "/api/v1/docs/"])
def test_only_the_sites_own_script_files_may_run(client, db, path):
    policy = dict(each.split(" ", 1) for each in client.get(path)["Content-Security-Policy"].split("; "))
    assert policy.get("script-src", policy["default-src"]) == "'self'"
