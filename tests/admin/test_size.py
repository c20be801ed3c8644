"""What a page costs does not depend on the number of samples, and the widest datasets work."""

import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from classifier.models import Sample
from classifier.services.store.samples import add_samples
from tests.admin.pages import stored, url

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="About SQLite's locks and plans")


def pages_of(dataset):
    sample, label = dataset.samples.last(), dataset.labels.first()
    later = f"{dataset.pk}-{sample.pk - 1}"
    filters = [{}, {"dataset": dataset.slug}, {"dataset": dataset.slug, "label": label.text}]
    return [
        reverse("admin:index"),
        url("dataset_changelist"),
        url("label_changelist"),
        url("label_change", label.pk),
        url("sample_add", dataset=dataset.slug),
        *(url(f"dataset_{page}", dataset.pk) for page in ("change", "delete")),
        *(url(f"sample_{page}", sample.pk) for page in ("change", "delete")),
        *(
            url("sample_changelist", **chosen, **page)
            for chosen in filters
            for page in ({}, {"after": later})
        ),
    ]


def queries_of(client, address):
    client.get(address)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(address).status_code == 200
    return [query["sql"] for query in queries]


def test_query_counts_do_not_grow(client_of, owner, fruit):
    client = client_of(owner)
    few = [len(queries_of(client, address)) for address in pages_of(fruit)]
    add_samples(
        user=owner, dataset=fruit, samples=[{"label": "apple", "values": [n, "red"]} for n in range(300)]
    )
    assert [len(queries_of(client, address)) for address in pages_of(fruit)] == few


@on_sqlite
def test_no_page_counts_sorts_or_scans_samples(client_of, owner, fruit, numbers):
    client, table = client_of(owner), Sample._meta.db_table
    queries = [
        sql for address in pages_of(numbers) for sql in queries_of(client, address) if f'"{table}"' in sql
    ]
    assert queries
    for sql in queries:
        with connection.cursor() as cursor:
            plan = str(cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())
        assert "COUNT(" not in sql and "TEMP B-TREE" not in plan and f"SCAN {table}" not in plan, (sql, plan)


@on_sqlite
@pytest.mark.django_db(transaction=True)
def test_pages_open_while_another_process_writes(client_of, admin_user, owner, fruit):
    client = client_of(admin_user)
    pages = [*pages_of(fruit), url("dataset_add"), reverse("admin:auth_user_add")]
    pages += [reverse(f"admin:auth_user_{page}", args=[owner.pk]) for page in ("change", "delete")]
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as writer:
        writer.execute("BEGIN IMMEDIATE")
        for address in pages:
            assert client.get(address).status_code == 200, address


def test_a_table_of_genes(client_of, visit, make_dataset, editor):
    names = [f"pixel {number}" for number in range(20_000)]
    dataset = make_dataset(dict.fromkeys(names, "numeric"), [(*range(20_000), "a")])
    listing = visit(url("sample_changelist")).follow("Later features")
    assert listing.rows()[0][2:] == [str(number) for number in range(12, 24)]
    visit(url("sample_change", stored(dataset)[0]["id"], feature="PIXEL 19999")).submit(f19999="-1")
    last_page = visit(url("dataset_change", dataset.pk, page=39)).follow("Later features")
    assert "Features 19,501 to 20,000 of 20,000" in last_page.text
    last_page.submit(f19999_name="last")
    assert stored(dataset)[0]["values"] == {**dict(zip(names[:-1], range(19_999), strict=True)), "last": -1}


def test_the_most_labels(visit, make_dataset):
    make_dataset({"n": "numeric"}, [(number, f"kind {number}") for number in range(10_000)])
    listing = visit(url("sample_changelist", label="kind 9999"))
    assert len(listing.main.select("select[name=label] option")) == 10_001
    assert listing.rows()[0][1:] == ["kind 9999", "9999"]
    merged = visit(url("label_changelist", q="9999")).follow("kind 9999").submit(label="kind 0")
    assert "Merged the label “kind 9999” into “kind 0”" in merged.text
