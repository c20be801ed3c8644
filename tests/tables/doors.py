"""Sending files through the API, where tests run jobs at once."""

import csv
import io

from django.core.files.uploadedfile import SimpleUploadedFile


def upload(content, name="table.csv"):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def send(client, path, content, **options):
    reply = client.post(f"/api/v1/{path}", {"file": upload(content), **options}, format="multipart")
    assert reply.status_code == 202, reply.content
    return reply.json()


def send_import(client, content, **options):
    return send(client, "imports/", content, **{"tune": False} | options)


def import_file(client, content, **options):
    job = send_import(client, content, **options)
    assert job["state"] == "done", job["error"]
    return job["result"]


def fetch(client, url):
    reply = client.get(url)
    assert reply.status_code == 200
    return b"".join(reply.streaming_content)


def classify_file(client, slug, content, **options):
    """The job's result, and the rows of its download."""
    job = send(client, f"datasets/{slug}/classify-file/", content, **options)
    assert job["state"] == "done", job["error"]
    text = fetch(client, job["result"]["download"]).decode("utf-8-sig")
    return job["result"], list(
        csv.DictReader(io.StringIO(text, newline=""), delimiter=job["result"]["delimiter"])
    )


def stored(client, slug):
    samples = client.get(f"/api/v1/datasets/{slug}/samples/?page_size=1000").json()["results"]
    return [{key: value for key, value in sample.items() if key != "id"} for sample in samples]
