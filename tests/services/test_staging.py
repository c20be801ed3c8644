import numpy as np
import pytest
from django.db import connection

from classifier.models import Dataset, Sample
from classifier.services.database import fetch_rows
from classifier.services.store.samples import add_samples
from classifier.services.store.staging import SampleTable, staging


def test_a_key_added_to_an_empty_dataset_while_a_file_is_read_is_updated(owner, make_dataset):
    dataset = make_dataset({"x": "numeric"})
    as_the_job_saw_it = Dataset.objects.get()
    add_samples(user=owner, dataset=dataset, samples=[{"key": "k", "label": "old", "values": [1]}])
    table = SampleTable(list(dataset.features.all()), np.ones((1, 1)), {}, np.array([0]), ["new"], keys=["k"])

    with staging(user=owner, dataset=as_the_job_saw_it, table=table) as staged, staged.showing("a table"):
        pass

    assert list(Sample.objects.values_list("key", "label__text")) == [("k", "new")]


def test_a_long_table_is_stored_in_order_with_its_numbers_exact(owner, make_dataset):
    dataset = make_dataset({"x": "numeric"})
    Dataset.objects.update(label_kind="number")
    random = np.random.default_rng(0)
    numbers = random.normal(size=10_001) * 10.0 ** random.integers(-90, 90, 10_001)
    values, names = random.normal(size=(10_001, 1)), [f"n{row}" for row in range(10_001)]
    table = SampleTable(list(dataset.features.all()), values, {}, names=names, numbers=numbers)

    with staging(user=owner, dataset=dataset, table=table) as staged, staged.showing("a table"):
        pass

    stored = Sample.objects.order_by("pk").values_list("name", "number", "packed")
    assert [(name, number, bytes(packed)) for name, number, packed in stored] == [
        (name, number, row.tobytes()) for name, number, row in zip(names, numbers, values, strict=True)
    ]


@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "sqlite", reason="These settings are SQLite's.")
def test_the_commit_that_shows_a_table_is_synced(owner, make_dataset):
    dataset = make_dataset({"x": "numeric"})
    usual = fetch_rows("PRAGMA synchronous", [])
    table = SampleTable(list(dataset.features.all()), np.ones((1, 1)), {}, np.array([0]), ["new"])

    with staging(user=owner, dataset=dataset, table=table) as staged, staged.showing("a table"):
        assert fetch_rows("PRAGMA synchronous", []) == usual == [(2,)]
