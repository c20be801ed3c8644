import random

import numpy as np
import pytest
from django.utils import timezone

from classifier.errors import Conflict, TooLarge
from classifier.models import Batch, Change, Dataset, Sample
from classifier.services.arrays import snapshots
from classifier.services.arrays.loading import load_samples
from classifier.services.store.browsing import describe_samples, samples_of
from classifier.services.store.curation import delete_samples, relabel_samples, rename_label
from classifier.services.store.datasets import update_dataset
from classifier.services.store.history import REDO_KEPT, changes_of, next_to_redo, redo, trim_undo, undo
from classifier.services.store.samples import add_samples, update_sample
from classifier.services.store.schema import current_schema
from classifier.services.store.staging import SampleTable, staging
from classifier.services.work.housekeeping import tidy

LABELS = ["apple", "Apple", "banana", "plum", "pear"]


def state(dataset):
    """All that a user can see, after checking that the counts and the arrays agree with the rows."""
    schema = current_schema(dataset.pk)
    samples = describe_samples(schema, list(samples_of(schema.dataset)))
    counts = {label.text: label.sample_count for label in schema.used_labels}
    labels, keys = [each.label for each in samples], [each.key for each in samples if each.key]
    assert counts == {label: labels.count(label) for label in labels}
    assert schema.dataset.sample_count == len(samples) == Sample.objects.filter(dataset=dataset).count()
    assert len(keys) == len(set(keys))
    live, loaded = snapshots.current(schema.dataset).samples, load_samples(schema)
    assert live.ids().tolist() == [each.id for each in samples]
    np.testing.assert_equal(live.take(live.ids()), loaded.take(loaded.ids()))
    return samples, [(each.name, each.weight) for each in schema.features], schema.settings


def random_change(dice, user, dataset):
    schema, who = current_schema(dataset.pk), {"user": user, "dataset": dataset}
    ids = list(samples_of(schema.dataset).values_list("pk", flat=True))
    some, label = dice.sample(ids, min(len(ids), 2)), dice.choice(LABELS)
    keys = dice.sample(["", "k1", "k2", "k3", "k4"], 3)

    def values():
        return [
            dice.choice(["red", "blue", None] if each.kind == "nominal" else [1, 2.5, None])
            for each in schema.features
        ]

    def store_table(replace):
        features = [each for each in schema.features if each.kind == "numeric"][:1]
        numbers = np.full((3, len(features)), dice.random())
        table = SampleTable(features, numbers, {}, np.array([0, 1, 1]), [label, "fig"], keys=keys)
        with staging(**who, table=table, replace=replace) as staged, staged.showing("a table"):
            pass

    kept = [{"name": each.name} for each in schema.features[-2:]]
    changes = [
        lambda: add_samples(
            **who, samples=[{"label": label, "values": values(), "key": key} for key in keys]
        ),
        lambda: update_dataset(**who, data={"settings": {"k": dice.randint(1, 9)}}),
        lambda: update_dataset(**who, data={"features": [*kept, {"name": f"new {dataset.revision}"}]}),
        lambda: store_table(replace=False),
        lambda: store_table(replace=True),
    ]
    if ids:
        changes += [
            lambda: update_sample(
                **who, sample_id=some[0], data={"label": label, "values": values(), "name": label}
            ),
            lambda: delete_samples(**who, selection=some),
            lambda: relabel_samples(**who, selection=some, label=label),
            lambda: rename_label(**who, label=dice.choice(schema.used_labels).text, to=label),
        ]
    dice.choice(changes)()


@pytest.mark.parametrize("seed", range(6))
def test_undo_and_redo_walk_through_any_run_of_changes(owner, fruit, seed):
    dice, past, future = random.Random(seed), [], []
    Dataset.objects.update(k_follows_size=seed % 2)
    now = state(fruit)
    for _ in range(50):
        if future and dice.random() < 0.5:
            redo(user=owner, dataset=fruit)
            past.append(now)
            now = future.pop()
            assert state(fruit) == now
        elif past and dice.random() < (0.7 if future else 0.3):
            undo(user=owner, dataset=fruit)
            future.append(now)
            now = past.pop()
            assert state(fruit) == now
        else:
            revision = fruit.revision
            random_change(dice, owner, fruit)
            if fruit.revision > revision:
                past, future = [*past, now], []
            now = state(fruit)
        assert (next_to_redo(fruit) is not None) == bool(future)
        if dice.random() < 0.2:
            tidy()
    for earlier in reversed(past):
        undo(user=owner, dataset=fruit)
        assert state(fruit) == earlier
    tidy()
    for later in [*past, now][1:]:
        redo(user=owner, dataset=fruit)
        assert state(fruit) == later
    for _ in past:
        undo(user=owner, dataset=fruit)
    Change.objects.update(time=timezone.now() - REDO_KEPT)
    tidy()
    assert Sample.every.count() == 4
    with pytest.raises(Conflict, match="nothing to redo"):
        redo(user=owner, dataset=fruit)


def test_history_says_who_did_what(owner, editor, fruit):
    first = fruit.samples.order_by("pk").first()
    update_sample(user=editor, dataset=fruit, sample_id=first.pk, data={"name": "Cox", "label": "pear"})
    undo(user=owner, dataset=fruit)

    assert [(change.user, change.summary) for change in changes_of(user=editor, dataset=fruit)] == [
        (owner, "Undid: Changed “Cox” from “apple” to “pear”, and also the name"),
        (editor, "Changed “Cox” from “apple” to “pear”, and also the name"),
        (owner, "Added 4 samples"),
        (owner, "Created the dataset"),
    ]


@pytest.mark.parametrize(
    ("given", "summary"),
    [
        ([{"values": [2, "red"]}], "Changed “grams” of “a”"),
        ([{"values": [1, None], "extra": {"note": "soft"}}], "Changed “colour” and “note” of “a”"),
        ([{"label": "fig", "values": {}}], "Changed “a” from “plum” to “fig”, and also “grams” and “colour”"),
        ([{"name": "A"}, {"key": "b"}], "Added 1 sample and changed the name of 1 sample"),
    ],
)
def test_history_names_the_fields_that_changed(owner, fruit, given, summary):
    sample = {"key": "a", "label": "plum", "values": [1, "red"]}
    add_samples(user=owner, dataset=fruit, samples=[sample])
    add_samples(user=owner, dataset=fruit, samples=[sample | each for each in given])

    assert changes_of(user=owner, dataset=fruit).first().summary == summary


def test_undo_refuses_when_the_latest_change_is_not_the_one_seen(owner, fruit):
    seen = fruit.revision
    update_dataset(user=owner, dataset=fruit, data={"name": "Produce"})

    with pytest.raises(Conflict, match="Changed the name"):
        undo(user=owner, dataset=fruit, revision=seen)


def test_old_undo_data_is_let_go_but_the_latest_change_stays_undoable(owner, fruit, limit):
    for sample in fruit.samples.order_by("pk")[:3]:
        delete_samples(user=owner, dataset=fruit, selection=[sample.pk])
    limit(undo_bytes=1)
    trim_undo()
    tidy()

    assert (Sample.every.count(), Batch.objects.filter(state="kept").count()) == (2, 1)
    undo(user=owner, dataset=fruit)
    with pytest.raises(Conflict, match="nothing to undo"):
        undo(user=owner, dataset=fruit)
    assert Dataset.objects.get().sample_count == 2


def test_a_bulk_edit_has_a_limit(owner, fruit, limit):
    limit(bulk_samples=3)

    with pytest.raises(TooLarge, match="at most 3 samples"):
        delete_samples(user=owner, dataset=fruit, selection=samples_of(fruit))
