from classifier.models import Job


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
