import pytest
from django.db import DatabaseError, connection, transaction
from django.test.utils import CaptureQueriesContext

from classifier.models import Batch, Dataset, Feature, Label
from classifier.services.access import OPERATOR, get_dataset
from classifier.services.database import Select, fetch_rows


def test_rows_are_the_same_whether_or_not_queries_are_logged(fruit):
    query = "SELECT slug, public, created, '100%%' FROM classifier_dataset WHERE id = %s AND name <> %s"
    with CaptureQueriesContext(connection) as queries:
        logged = fetch_rows(query, [fruit.pk, "%s?"])

    assert len(queries) == 1 and logged[0][::3] == ("fruit", "100%")
    assert fetch_rows(query, [fruit.pk, "%s?"]) == logged


def test_a_failed_query_raises_djangos_error(db):
    with pytest.raises(DatabaseError), transaction.atomic():
        fetch_rows("SELECT 1 FROM no_such_table", [])


def test_a_dataset_read_by_plain_sql_is_like_one_from_the_orm(fruit):
    plain, usual = get_dataset(user=OPERATOR, slug="fruit"), Dataset.objects.get(slug="fruit")
    assert plain.get_deferred_fields() == {"created", "extra_columns", "import_profile"}
    for field in Dataset._meta.concrete_fields:
        assert repr(getattr(plain, field.attname)) == repr(getattr(usual, field.attname))

    plain.name = "Other"
    plain.save()
    assert (Dataset.objects.get(slug="fruit").name, plain.owner) == ("Other", usual.owner)


def test_selected_rows_have_the_values_that_the_orm_gives(fruit):
    Dataset.objects.update(extra_columns=["é", "1"])
    for model in (Dataset, Feature, Label, Batch):
        selected = Select(model, "id > %s ORDER BY id")(0)
        expected = list(model._base_manager.order_by("pk").values())
        assert expected
        assert [{name: repr(vars(row)[name]) for name in expected[0]} for row in selected] == [
            {name: repr(value) for name, value in row.items()} for row in expected
        ]
