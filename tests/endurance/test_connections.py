"""PostgreSQL's connections, when the site is idle and when the server is silent."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.endurance.tables import MOVIE, imported
from tests.server import Server, wait_for

HELD = """
    SELECT count(*) FROM pg_stat_activity WHERE application_name = 'knnsite' AND datname = current_database()
"""


@pytest.fixture
def server(tmp_path, postgres):
    with Server(tmp_path, postgres=postgres.url) as server:
        server.secret = server.token()
        yield server


def classify_at_once(server, count):
    def classify(_):
        return server.client(server.secret).post("datasets/movies/classify/", json=MOVIE).status_code

    with ThreadPoolExecutor(count) as pool:
        return set(pool.map(classify, range(count)))


def test_idle_connections_are_closed_and_come_back(server):
    for _ in range(3):
        imported(server.client(server.secret), b"x,kind\n1,a\n2,b\n")
    assert classify_at_once(server, 64) == {200}
    ((busy,),) = server.query(HELD)
    # The job worker keeps one for the queue, four that listen to it, and three for its chores.
    wait_for(lambda: server.query(HELD) == [(8,)], 30, 0.5)
    print(f"\n{busy} connections after a burst, and 8 when idle")
    assert busy > 8
    assert classify_at_once(server, 64) == {200}
    imported(server.client(server.secret), b"x,kind\n1,a\n2,b\n")
    assert "Traceback" not in server.log


def test_a_silent_server_gets_503s_and_the_site_recovers(server, postgres):
    assert classify_at_once(server, 64) == {200}
    with postgres.silent():
        began = time.monotonic()
        assert server.client().get("/health/", timeout=60).status_code == 503
        health = time.monotonic() - began
        assert classify_at_once(server, 16) == {503}
        print(f"\n/health/ took {health:.0f} s, and the others {time.monotonic() - began - health:.0f} s")
    assert classify_at_once(server, 16) == {200}
    assert server.client().get("/health/").status_code == 200


def test_a_slow_query_on_a_sound_server_is_left_to_finish(server):
    with psycopg.connect(server.env["DATABASE_URL"]) as other, ThreadPoolExecutor() as pool:
        other.execute("LOCK TABLE classifier_token")
        answer = pool.submit(classify_at_once, server, 1)
        time.sleep(12)
        assert not answer.done()
        other.rollback()
        assert answer.result() == {200}
