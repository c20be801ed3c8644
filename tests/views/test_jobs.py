from django.utils import timezone

from classifier.models import Job, Membership
from classifier.services.work.job_runs import STALE_AFTER


def test_an_open_job_refreshes_itself_and_can_be_cancelled(client, owner, outsider, movies):
    url = Job.objects.create(
        kind="copy", user=owner, dataset=movies, state="running", progress=0.4
    ).get_absolute_url()
    client.force_login(outsider)
    assert (client.get(url).status_code, client.post(f"{url}cancel/").status_code) == (404, 404)
    client.force_login(owner)
    running = client.get(url).text
    assert "40% done" in running
    assert '<noscript><meta http-equiv="refresh"' in running
    cancelled = client.post(f"{url}cancel/", follow=True).text
    assert "It was cancelled" in cancelled
    assert "http-equiv" not in cancelled
    assert client.get(url, headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_a_failed_job_says_why(client, owner):
    job = Job.objects.create(
        kind="import",
        user=owner,
        state="failed",
        options={"back": "/import/draft/"},
        error={"message": "Line 7 is short."},
    )
    client.force_login(owner)
    page = client.get(job.get_absolute_url()).text
    assert "Line 7 is short." in page
    assert 'href="/import/draft/">Change the choices' in page


def test_polling_reloads_the_page_once_access_has_ended(client, fruit, editor):
    url = Job.objects.create(kind="tune", user=editor, dataset=fruit, state="running").get_absolute_url()

    def reloads():
        return "HX-Refresh" in client.get(url, headers={"HX-Request": "true"})

    assert reloads()
    client.force_login(editor)
    assert not reloads()
    Membership.objects.filter(user=editor).delete()
    assert reloads()


def test_a_job_whose_worker_is_silent_does_not_claim_to_carry_on(client, owner):
    url = Job.objects.create(kind="import", user=owner, state="running").get_absolute_url()
    client.force_login(owner)
    assert "It carries on" in client.get(url).text
    Job.objects.update(heartbeat=timezone.now() - 2 * STALE_AFTER)
    page = client.get(url).text
    assert ("It carries on" in page, "worker is not answering" in page) == (False, True)


def test_a_dataset_lists_just_the_jobs_that_one_may_open(client, fruit, movies, owner, editor, viewer):
    started = [(owner, "tune", "running"), (viewer, "classify_file", "done"), (viewer, "import", "failed")]
    jobs = [
        Job.objects.create(kind=kind, user=user, dataset=fruit, state=state) for user, kind, state in started
    ]
    Job.objects.create(kind="copy", user=viewer, dataset=movies)
    Job.objects.create(kind="evaluate", dataset=fruit)
    for user, listed, unfinished in ((editor, jobs[::-1], True), (viewer, jobs[1:2], False)):
        client.force_login(user)
        head = client.get("/datasets/fruit/").text
        assert ('href="/datasets/fruit/jobs/"' in head, "1 unfinished" in head) == (True, unfinished)
        assert list(client.get("/datasets/fruit/jobs/").context["jobs"]) == listed
    client.logout()
    assert "/jobs/" not in client.get("/datasets/movies/").text


def test_the_home_page_leads_to_an_import_that_has_no_dataset_yet(client, owner, outsider):
    job = Job.objects.create(kind="import", user=owner, options={"file_name": "seeds.csv"})
    for user, listed in ((owner, True), (outsider, False)):
        client.force_login(user)
        assert (f'{job.get_absolute_url()}">Importing: seeds.csv' in client.get("/").text) == listed
