import pytest
from django.db import connection

from classifier.services.database import in_order
from classifier.services.store.browsing import find_samples
from classifier.services.store.curation import delete_samples
from classifier.services.store.history import undo
from classifier.services.store.samples import add_samples
from classifier.services.store.schema import current_schema


@pytest.fixture
def second(make_dataset, owner):
    """A dataset whose samples come after another's, sorted by label."""
    for _ in range(2):
        dataset = make_dataset({"n": "numeric"})
        samples = [{"values": [number], "label": "ab"[number // 2000]} for number in range(4000)]
        add_samples(user=owner, dataset=dataset, samples=samples)
    return current_schema(dataset.pk)


@pytest.mark.parametrize(("label", "index"), [("", "samples_by_dataset"), ("b", "samples_by_label")])
def test_a_page_is_read_along_the_index_made_for_it(second, label, index):
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE" if connection.vendor == "postgresql" else "SELECT 1")
    rows = in_order(find_samples(second, label=label), "pk")
    for page in (rows[:10], rows.reverse()[:10]):
        assert index in page.explain()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Counts the steps of SQLite's virtual machine")
@pytest.mark.parametrize("label", ["", "b"])
def test_a_late_page_takes_no_more_steps_than_the_first(second, label):
    rows = find_samples(second, label=label)
    first, last = rows.first().pk, rows.last().pk

    def steps(after):
        taken = []
        connection.connection.set_progress_handler(lambda: taken.append(1), 1)
        assert len(rows.filter(pk__gt=after)[:10]) == 10
        connection.connection.set_progress_handler(None, 1)
        return len(taken)

    assert steps(last - 20) < 1.5 * steps(first)


def test_a_list_starts_past_deleted_samples_until_they_return(fruit, owner):
    ids = list(fruit.samples.order_by("pk").values_list("pk", flat=True))
    delete_samples(user=owner, dataset=fruit, selection=ids[:2])
    assert fruit.first_sample_id == ids[2]
    undo(user=owner, dataset=fruit)
    assert [sample.pk for sample in find_samples(current_schema(fruit.pk))] == ids
