import io
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.utils import timezone

from classifier.errors import BadInput, Busy, NotFound, Unavailable
from classifier.models import Dataset, Job, Membership, Role
from classifier.services.access import OPERATOR
from classifier.services.work import job_runs, jobs, queue
from tests.server import wait_for


@pytest.fixture
def queued(settings, monkeypatch):
    """Jobs wait in this list, in place of huey."""
    settings.RUN_JOBS_INLINE, messages = False, []
    monkeypatch.setattr(queue, "enqueue", messages.append)
    monkeypatch.setattr(queue, "is_empty", lambda: not messages)
    return messages


@pytest.fixture
def start(monkeypatch, queued, editor, fruit):
    """start(handler) queues a job that runs this function."""

    def start_job(handler, **options):
        monkeypatch.setattr(job_runs, "handler", handler, raising=False)
        kind = job_runs.JobKind("Trying", Role.EDITOR, "classifier.services.work.job_runs.handler")
        monkeypatch.setitem(job_runs.JOB_KINDS, "trial", kind)
        return jobs.start_job(user=editor, kind="trial", dataset=fruit, upload=io.BytesIO(b"x"), **options)

    return start_job


def run(job):
    job_runs.run_queued(job.pk)
    job.refresh_from_db()
    return job


def go_stale():
    Job.objects.update(heartbeat=timezone.now() - job_runs.STALE_AFTER - timedelta(seconds=1))


def test_a_repeated_message_runs_the_job_once(start):
    runs = []
    job = start(lambda attempt: runs.append(attempt.job.upload.read_bytes()) or {"ran": True})
    run(job)
    run(job)
    assert (runs, job.state, job.result, job.progress) == ([b"x"], "done", {"ran": True}, 1)
    assert not job.folder.exists()


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (BadInput("No."), "invalid"),
        (OSError(28, "full"), "unavailable"),
        (MemoryError(), "unavailable"),
        (KeyError("private"), "server_error"),
    ],
)
def test_a_failure_is_told_and_leaves_no_files(start, error, code):
    def fail(attempt):
        raise error

    job = run(start(fail))
    assert (job.state, job.error["code"]) == ("failed", code)
    assert "private" not in job.error["message"]
    assert not job.folder.exists()


def test_a_cancelled_job_commits_nothing(start, editor, fruit):
    def rename(attempt):
        jobs.cancel_job(user=editor, job_id=attempt.job.pk)
        with transaction.atomic():
            Dataset.objects.update(name="Changed")
            attempt.commit({})

    assert run(start(rename)).state == "cancelled"
    assert Dataset.objects.get().name == "Fruit"


def test_losing_its_upload_to_a_cancel_is_no_fault(start, editor, caplog):
    def read_late(attempt):
        jobs.cancel_job(user=editor, job_id=attempt.job.pk)
        attempt.job.upload.read_bytes()

    assert run(start(read_late)).state == "cancelled"
    assert not caplog.records


def test_a_superseded_attempt_commits_nothing(start):
    def stall_once(attempt):
        if attempt.job.attempt == 1:
            go_stale()
            job_runs.revive_jobs()
            job_runs.run_queued(attempt.job.pk)
        return {"attempt": attempt.job.attempt}

    assert run(start(stall_once)).result == {"attempt": 2}


def test_a_job_that_keeps_killing_its_worker_is_given_up(start, queued):
    def die(attempt):
        raise SystemExit

    job, states = start(die), []
    for _ in range(job_runs.MOST_ATTEMPTS):
        with pytest.raises(SystemExit):
            run(job)
        job_runs.revive_jobs()
        assert Job.objects.get().state == "running"
        go_stale()
        job_runs.revive_jobs()
        states.append(Job.objects.get().state)
    assert states == ["queued", "queued", "failed"]
    assert Job.objects.get().error["code"] == "interrupted"


def test_a_job_given_up_after_storing_its_work_is_done(start):
    start(dict)
    Job.objects.update(state="running", attempt=job_runs.MOST_ATTEMPTS, result={"imported": 5})
    go_stale()
    job_runs.revive_jobs()
    assert Job.objects.get().state == "done"


def test_a_failure_after_the_work_is_stored_is_a_message(start):
    def fail_late(attempt):
        attempt.commit({"imported": 5}, done=False)
        raise BadInput("Tuning failed.")

    job = run(start(fail_late))
    assert (job.state, job.error, job.result["imported"]) == ("done", None, 5)
    assert job.result["messages"] == ["This is stored, but a later step failed. Tuning failed."]


def test_a_cancel_after_the_work_is_stored_does_not_deny_it(start, editor):
    def cancel_late(attempt):
        attempt.commit({"imported": 5}, done=False)
        jobs.cancel_job(user=editor, job_id=attempt.job.pk)
        return {"imported": 5, "tuned": True}

    job = run(start(cancel_late))
    assert job.state == "done"
    assert job.result == {"imported": 5, "messages": ["This is stored, but a later step was cancelled."]}


def test_a_message_that_the_queue_lost_is_sent_again_once(start, queued):
    job = start(dict)
    queued.clear()
    job_runs.revive_jobs()
    job_runs.revive_jobs()
    assert queued == [job.pk]


def test_a_stopping_worker_hands_its_jobs_back_with_their_uploads(start):
    job = run(start(lambda attempt: job_runs.hand_back() or {}))
    assert (job.state, job.result, job.upload.exists()) == ("queued", None, True)


def test_long_jobs_leave_places_for_small_ones(start):
    running = []

    def run_the_others(attempt):
        running.append(sorted(Job.objects.filter(state="running").values_list("long", flat=True)))
        for other in Job.objects.filter(state="queued").order_by("-long"):
            job_runs.run_queued(other.pk)
        return {}

    first, *_ = [start(run_the_others, long=long) for long in (True, True, True, False)]
    run(first)
    assert running[:3] == [[True], [True, True], [False, True, True]]


def test_the_role_is_checked_again_when_the_job_runs(start, editor):
    job = start(lambda attempt: {"name": attempt.dataset.name})
    Membership.objects.filter(user=editor).update(role=Role.VIEWER)
    assert run(job).error["code"] == "forbidden"
    with pytest.raises(NotFound):
        jobs.get_job(user=editor, job_id=job.pk)


def test_waiting_jobs_are_limited(start, limit, settings):
    limit(waiting_jobs=2)
    start(dict), start(dict)
    with pytest.raises(Busy, match="2 jobs waiting"):
        start(dict)
    assert len(list(settings.UPLOAD_DIR.glob("jobs/*"))) == 2


def test_a_nearly_full_disk_refuses_the_job(start, monkeypatch, settings):
    monkeypatch.setattr(jobs.shutil, "disk_usage", lambda path: SimpleNamespace(free=1_000_000))
    with pytest.raises(Unavailable, match="nearly full"):
        start(dict)
    assert not Job.objects.exists()
    assert not list(settings.UPLOAD_DIR.glob("jobs/*"))


def test_ctrl_c_cancels_the_job_of_a_command(start):
    def interrupted(attempt):
        raise KeyboardInterrupt

    start(interrupted).delete()
    with pytest.raises(KeyboardInterrupt):
        jobs.run_job_now(user=OPERATOR, kind="trial")
    assert Job.objects.get().state == "cancelled"


@pytest.mark.django_db(transaction=True)
def test_the_heartbeat_carries_progress_out_and_a_cancel_in(start, editor, monkeypatch):
    monkeypatch.setattr(job_runs, "HEARTBEAT_SECONDS", 0.01)
    before = set(threading.enumerate())

    def work(attempt):
        attempt.report(0.5)
        wait_for(lambda: Job.objects.get().progress == 0.5, 10)
        jobs.cancel_job(user=editor, job_id=attempt.job.pk)
        wait_for(lambda: attempt.report(0.6), 10)

    began = timezone.now()
    job = run(start(work))
    assert (job.state, job.progress) == ("cancelled", 0.5)
    assert job.heartbeat > began
    wait_for(lambda: set(threading.enumerate()) <= before, 10)


@pytest.mark.parametrize("loss", [{"is_active": False}, {"is_superuser": False}])
def test_the_user_is_checked_again_when_the_job_commits(start, editor, django_user_model, loss):
    users = django_user_model.objects.filter(pk=editor.pk)

    def rename(attempt):
        dataset = attempt.dataset
        users.update(**loss)
        with transaction.atomic():
            Dataset.objects.update(name="Changed")
            attempt.commit({}, dataset=dataset)

    job = start(rename)
    users.update(is_superuser=True)
    Membership.objects.filter(user=editor).update(role=Role.VIEWER)
    assert run(job).state == "failed"
    assert (job.error["code"], Dataset.objects.get().name) == ("forbidden", "Fruit")
