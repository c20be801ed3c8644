import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from classifier.models import Job

pytestmark = pytest.mark.django_db


def test_all_is_well(client):
    assert client.get("/health/").json() == {"status": "ok", "database": "ok", "disk": "ok", "jobs": "ok"}


def test_trouble_that_leaves_answers_working_is_told_with_a_200(client, monkeypatch):
    Job.objects.create(kind="import")
    Job.objects.update(heartbeat=timezone.now() - timedelta(minutes=2))
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=0))
    reply = client.get("/health/")
    assert reply.status_code == 200
    assert reply.json() == {
        "status": "degraded",
        "database": "ok",
        "disk": "nearly full",
        "jobs": "no worker",
    }


def test_a_lost_database_is_a_503_that_names_no_address(client):
    def fail(*_):
        raise OperationalError("connection to db.internal failed")

    with connection.execute_wrapper(fail):
        reply = client.get("/health/")
    assert (reply.status_code, reply.json()) == (503, {"status": "down", "database": "unreachable"})


def test_a_pooler_that_connects_and_then_says_nothing_is_a_503(client, monkeypatch):
    def accept_and_ignore():
        with pooler.accept()[0] as peer:
            peer.recv(1000)
            # AuthenticationOk, then ReadyForQuery.
            peer.sendall(b"R\0\0\0\x08\0\0\0\0" + b"Z\0\0\0\x05I")
            return b"".join(iter(lambda: peer.recv(1000), b""))

    with socket.create_server(("127.0.0.1", 0)) as pooler, ThreadPoolExecutor() as pool:
        pooler.settimeout(30)
        address = {"host": "127.0.0.1", "port": pooler.getsockname()[1]}
        address |= {"sslmode": "disable", "gssencmode": "disable"}
        received = pool.submit(accept_and_ignore)
        with monkeypatch.context() as patch:
            patch.setattr(connection, "vendor", "postgresql")
            patch.setattr(connection, "get_connection_params", lambda: address)
            assert client.get("/health/").status_code == 503
    assert b"SELECT 1" in received.result()
