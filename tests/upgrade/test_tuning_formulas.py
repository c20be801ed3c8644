"""A tuning that was stored with its formulas among its choices, and without its samples' ids."""

from importlib import import_module

from django.apps import apps

from classifier.models import Dataset, Tuning
from classifier.services.quality.evaluation import evaluate_dataset
from classifier.services.quality.tuning import start_tuning
from classifier.services.quality.tuning_records import recall_tuning
from classifier.services.store.schema import schema_of
from classifier.services.store.stored_scores import ScoreCodec
from tests.quality_datasets import slanted


def test_it_is_evaluated_as_it_was(owner, make_dataset):
    result = start_tuning(user=owner, dataset=slanted(make_dataset)).result
    dataset, tuning = Dataset.objects.get(), Tuning.objects.get()
    schema, codec = schema_of(dataset), ScoreCodec(dataset)
    chosen = recall_tuning(schema).chosen
    used = [chosen.scores, *(one for each in chosen.by_fold for one in (each.scores, each.final_scores))]
    del tuning.choices["all_ids"], tuning.choices["score_weights"]
    tuning.choices |= {
        "formulas": [codec.encode(schema.by_slot(each)) for each in used],
        "scores": [*range(7)],
    }
    tuning.formulas = ""
    tuning.save()

    import_module("classifier.migrations.0009_number_doubts").move_formulas(apps, None)
    recalled = recall_tuning(schema).chosen
    assert result["score_count"] == len(recalled.scores) == len(recalled.by_fold[2].final_scores) == 1
    assert "formulas" not in Tuning.objects.get().choices
    assert evaluate_dataset(dataset, lambda share: None).accuracy == result["accuracy"]
