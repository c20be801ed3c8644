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
