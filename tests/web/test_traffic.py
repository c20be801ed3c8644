import logging
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import Client, RequestFactory
from django.test.utils import CaptureQueriesContext

from classifier.services.people import throttle
from classifier.services.people.tokens import create_token
from classifier.web import traffic
from knnsite.logs import NotAgain, WithoutSecrets


@pytest.fixture
def clock(monkeypatch, settings, movies):
    """Each request takes `cost` seconds of work, and no time passes unless the test says so."""
    settings.VISITOR_SECONDS = 30
    clock = SimpleNamespace(now=1000.0, worked=0.0, cost=16.0)

    def thread_time():
        clock.worked += clock.cost
        return clock.worked

    for module in (traffic, throttle):
        monkeypatch.setattr(
            module, "time", SimpleNamespace(monotonic=lambda: clock.now, thread_time=thread_time)
        )
    return clock


def classify(client, slug="movies", values=(18, 90), **extra):
    return client.post(f"/api/v1/datasets/{slug}/classify/", {"values": values}, "application/json", **extra)


def test_costly_visitors_wait_and_then_go_on(client, clock):
    assert [classify(client).status_code for _ in range(2)] == [200, 200]
    clock.cost = 0
    refused = classify(client)
    assert (refused.status_code, refused["Retry-After"], refused.json()["error"]["code"]) == (
        429,
        "4",
        "busy",
    )
    assert client.get("/datasets/movies/").status_code == 429
    clock.now += 4
    assert classify(client).status_code == 200


def test_one_costly_visitor_shuts_nobody_out_of_the_rest(client, clock, penguins, owner):
    while classify(client).status_code == 200:
        pass
    clock.cost = 0
    assert classify(client, REMOTE_ADDR="10.0.0.2").status_code == 200
    assert classify(client, "penguins", {"body_mass_g": 4000}).status_code == 200
    assert client.get("/accounts/login/").status_code == 200
    assert classify(client, HTTP_AUTHORIZATION="Bearer false").status_code == 401
    assert client.get("/datasets/movies/", HTTP_AUTHORIZATION="Bearer false").status_code == 429
    client.force_login(owner)
    assert classify(client).status_code == client.get("/datasets/movies/").status_code == 200


def test_a_class_of_thirty_each_asking_every_two_seconds_is_never_refused(client, clock):
    clock.cost = 0.02
    for _ in range(30 * 10):
        clock.now += 2 / 30
        assert classify(client).status_code == 200


def test_a_download_counts_while_it_streams(client, clock):
    clock.cost = 0
    reply = client.get("/api/v1/datasets/movies/export/?type=csv")
    clock.cost = 31
    assert b"Amped II" in reply.getvalue()
    assert classify(client).status_code == 429


def test_the_work_of_users_is_not_counted_against_their_address(client, clock, owner):
    client.force_login(owner)
    for _ in range(3):
        classify(client), client.get("/datasets/movies/")
    client.logout()
    assert classify(client).status_code == 200


def test_a_token_gains_no_query(clock, settings, owner):
    header, counts = {"Authorization": f"Bearer {create_token(user=owner, name='t')}"}, []
    classify(Client(headers=header))
    for middleware in (settings.MIDDLEWARE, []):
        settings.MIDDLEWARE = middleware
        with CaptureQueriesContext(connection) as queries:
            assert classify(Client(headers=header)).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        (0, "10.0.0.1", "127.0.0.1"),
        (1, "10.0.0.1, 10.0.0.2", "10.0.0.2"),
        (2, "10.0.0.1, 10.0.0.2", "10.0.0.1"),
        (2, "10.0.0.2", "127.0.0.1"),
        (1, "unknown", "127.0.0.1"),
    ],
)
def test_only_our_own_proxies_are_believed(settings, proxies, forwarded, address):
    settings.PROXIES = proxies
    assert traffic.client_address(RequestFactory().get("/", HTTP_X_FORWARDED_FOR=forwarded)) == address


def test_the_request_log_has_no_values(client, settings, movies, caplog):
    settings.LOG_REQUESTS = True
    client.get("/datasets/movies/?fights=31337")
    assert "GET '/datasets/movies/' 200" in caplog.text
    assert "31337" not in caplog.text


@pytest.mark.parametrize(
    "line",
    ["Not Found: /join/s3cret/", "Bearer s3cret", "postgres://knn:s3cret@db/knn", "next=/join/s3cret/"],
)
def test_logs_hide_secrets(line):
    shown = WithoutSecrets().format(logging.makeLogRecord({"msg": "%s", "args": (line,)}))
    assert shown == line.replace("s3cret", "[hidden]")


def test_a_repeated_message_is_logged_once():
    once = NotAgain()
    assert [once.filter(logging.makeLogRecord({"msg": each})) for each in "aaba"] == [
        True,
        False,
        True,
        False,
    ]
