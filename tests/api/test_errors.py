from types import SimpleNamespace

import pytest
from django.db import OperationalError
from rest_framework.test import APIClient

from classifier.models import Category, Change, Label, Sample
from classifier.services.answering import answers

FRUIT = "/api/v1/datasets/fruit/"


def stored():
    return [model._base_manager.count() for model in (Sample, Label, Category, Change)]


def send(client, url, body):
    return client.post(url, body, content_type="application/json")


@pytest.mark.parametrize("route", ["classify/", "samples/"])
@pytest.mark.parametrize(
    ("values", "says"),
    [
        ('{"grams": "heavy"}', "“grams”: “heavy” is not a number"),
        ('{"grams": "NaN"}', "“NaN” is not a number"),
        ('{"grams": NaN}', "NaN"),
        ('{"grams": 1e999}', "1e999"),
        ('{"grams": "1e999"}', "not a finite number"),
        ('{"grams": 1e101}', "at most 1e100"),
        ('{"grams": true}', "not a number"),
        ('{"grams": "1,5"}', "decimal point"),
        ('{"colour": "re\\u0000d"}', "NUL"),
        ('{"colour": "\\ud800"}', "not valid JSON"),
        ('{"colour": "' + "x" * 201 + '"}', "200 characters"),
        ('{"colour": ' + "[" * 900 + "]" * 900 + "}", "not a text"),
        ('{"weight": 1}', "“weight”: there is no such feature"),
        ('{"grams": 1, "GRAMS": 2}', "twice"),
        ("[1]", "1 value for 2 features"),
        ("7", "values must be"),
        ('{"grams": 1', "not valid JSON"),
    ],
    ids=lambda text: text[:25],
)
def test_a_bad_value_is_named_and_nothing_is_stored(api, owner, fruit, route, values, says):
    before = stored()
    label = '"label": "new", ' if route == "samples/" else ""
    response = send(api(owner), FRUIT + route, f'{{{label}"values": {values}}}')

    assert response.status_code == 400
    assert set(response.json()["error"]) == {"code", "message", "fields"}
    assert says in response.json()["error"]["message"]
    assert stored() == before


@pytest.mark.parametrize(
    "option",
    [
        {"k": 0},
        {"k": 101},
        {"k": True},
        {"k": 2.5},
        {"metric": "cosine"},
        {"vote": []},
        {"show": 101},
        {"kk": 1},
    ],
)
def test_a_bad_option_is_named(api, owner, fruit, option):
    response = api(owner).post(f"{FRUIT}classify/", {"values": [1, "red"], **option})

    assert response.status_code == 400
    assert list(response.json()["error"]["fields"]) == list(option)


@pytest.mark.parametrize(
    "query", ["label=%00", "search=%00", "cursor=x", "page_size=1001", "cursor=" + "9" * 19]
)
def test_a_bad_query_is_named(api, owner, fruit, query):
    response = api(owner).get(f"{FRUIT}samples/?{query}")

    assert response.status_code == 400
    assert list(response.json()["error"]["fields"]) == [query.split("=")[0]]


@pytest.mark.parametrize("header", ["Bearer wrong", "Bearer", "Bearer \xff\xfe", "Bearer a b"])
def test_a_bad_token_is_a_401(movies, header):
    response = APIClient().get("/api/v1/datasets/movies/", HTTP_AUTHORIZATION=header)

    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")


def test_an_inactive_users_token_stops_working(api, owner, fruit):
    client = api(owner)
    owner.is_active = False
    owner.save()

    assert client.get(FRUIT).status_code == 401


def test_a_browser_login_needs_csrf(owner, fruit):
    client = APIClient(enforce_csrf_checks=True)
    client.force_login(owner)

    assert client.get(FRUIT).status_code == 200
    assert "CSRF" in client.delete(FRUIT).json()["error"]["message"]


def test_framework_errors_have_the_same_shape(api, owner, fruit):
    client = api(owner)
    replies = [
        client.get("/api/v1/nothing/"),
        client.post(f"{FRUIT}classify", {}),
        client.put(FRUIT, {}),
        client.post(f"{FRUIT}classify/", "{}", content_type="application/x-www-form-urlencoded"),
        client.get(f"{FRUIT}samples/{10**30}/"),
    ]

    assert [reply.status_code for reply in replies] == [404, 404, 405, 400, 404]
    assert all(reply.json()["error"]["message"] for reply in replies)


def test_a_locked_database_asks_for_a_retry(api, owner, fruit, monkeypatch):
    class Locked(Exception):
        sqlite_errorname = "SQLITE_BUSY"

    def fail(**arguments):
        raise OperationalError from Locked()

    monkeypatch.setattr("classifier.api.samples.add_samples", fail)
    response = api(owner).post(f"{FRUIT}samples/", {})

    assert (response.status_code, response["Retry-After"]) == (429, "5")


def test_a_visitor_may_send_less_than_a_user(api, owner, movies):
    url = "/api/v1/datasets/movies/classify-batch/"
    many, padded = {"items": [[1, 1]] * 101}, '{"items": []}' + " " * 1_000_000

    assert "100 items" in api().post(url, many).json()["error"]["message"]
    assert "1 MB" in send(api(), url, padded).json()["error"]["message"]
    assert api(owner).post(url, many).status_code == send(api(owner), url, padded).status_code == 200


@pytest.mark.parametrize(
    ("limits", "route", "body", "says"),
    [
        ({"json_bytes": 100}, "classify/", {"values": [1, "x" * 150]}, "at most"),
        ({"json_items": 2}, "classify-batch/", {"items": [[1, None]] * 3}, "2 items"),
        ({"reply_values": 50}, "classify-batch/", {"items": [[1, None]] * 3, "show": 4}, "classify-file"),
        ({"batch_seconds": 0}, "classify-batch/", {"items": [[1, None]] * 99}, "classify-file"),
        ({"samples": 4}, "samples/", {"values": [1, "blue"], "label": "plum"}, "4 samples"),
        ({"cells": 9}, "samples/", {"values": [1, "blue"], "label": "plum"}, "9 cells"),
        ({"labels": 2}, "samples/", {"values": [1, "blue"], "label": "plum"}, "2 labels"),
    ],
)
def test_a_limit_is_named(api, owner, fruit, limit, limits, route, body, says):
    before = stored()
    limit(**limits)
    response = api(owner).post(FRUIT + route, body)

    assert response.status_code == 413
    assert says in response.json()["error"]["message"]
    assert stored() == before


@pytest.mark.parametrize(("each_item", "status", "answered"), [(0.001, 200, 1000), (0.1, 413, 32)])
def test_a_batchs_time_is_foretold_without_its_set_up(
    api, owner, fruit, monkeypatch, each_item, status, answered
):
    sizes, answer_part = [], answers._Reply._answer_part

    def counted(reply, items):
        sizes.append(len(items))
        return answer_part(reply, items)

    clock = SimpleNamespace(monotonic=lambda: 3 * bool(sizes) + each_item * sum(sizes))
    monkeypatch.setattr(answers, "time", clock)
    monkeypatch.setattr(answers._Reply, "_answer_part", counted)
    response = api(owner).post(FRUIT + "classify-batch/", {"items": [[1, None]] * 1000})

    assert (response.status_code, sum(sizes)) == (status, answered)


@pytest.mark.parametrize("sample", ['"key": 89440000000000000001', '"key": -9223372036854775809'])
def test_a_key_with_more_digits_than_a_number_keeps_is_refused(api, owner, fruit, sample):
    response = send(api(owner), FRUIT + "samples/", f'{{{sample}, "label": "pear", "values": [1, "red"]}}')

    assert response.status_code == 400
    assert "in quotes" in response.json()["error"]["fields"]["key"]


@pytest.mark.parametrize(
    "body",
    [
        {"values": {f"name {number}": 1 for number in range(20_000)}},
        {"values": {"x" * 300_000: 1}},
        {"x" * 300_000: 1},
        {"values": [1] * 50_000},
    ],
    ids=["many names", "long name", "long key", "many values"],
)
def test_a_refusal_is_short_whatever_was_sent(api, penguins, body):
    reply = api().post("/api/v1/datasets/penguins/classify/", body)

    assert reply.status_code == 400
    assert len(reply.content) < 2000


def test_only_the_first_failures_of_a_batch_are_told_in_full(api, owner, penguins):
    items = [{f"name {number}": 1 for number in range(30)}] * 1000

    reply = api(owner).post("/api/v1/datasets/penguins/classify-batch/", {"items": items})

    errors = [each["error"] for each in reply.json()["results"]]
    assert [len(error["fields"]) for error in errors] == [20] * 10 + [1] * 990
    assert all(error["message"].startswith("“name 0”: there is no such feature") for error in errors)
    assert len(reply.content) < 400 * len(items)


@pytest.mark.parametrize(
    ("values", "status"),
    [([[]] * 100_001, 413), ([0] * 100_002, 413), ({"fights": '"[{,\\' * 100_001}, 400)],
    ids=["lists", "entries", "marks within a text"],
)
def test_a_body_of_a_shape_that_no_route_takes_is_refused_unparsed(api, owner, movies, values, status):
    assert api(owner).post("/api/v1/datasets/movies/classify/", {"values": values}).status_code == status
