from classifier.services.copying import start_copy


def test_a_finished_job_shows_its_result(client, outsider, movies):
    job = start_copy(user=outsider, dataset=movies)
    client.force_login(outsider)
    assert "Your copy has 6 samples" in client.get(job.get_absolute_url()).text
