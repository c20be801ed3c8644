"""Storing what an evaluation leaves for answers, and carrying it to a copy or through a file."""

from typing import Any

from django.utils import timezone
from msgspec import convert, to_builtins

from classifier.knn.quality.trust import Trust
from classifier.models import Dataset, Evaluation
from classifier.models.datasets import new_stamp
from classifier.services.answering.models import measure_of
from classifier.services.store.changes import locked
from classifier.services.store.schema import Schema, current_schema


def stored_calibration(schema: Schema, trust: Trust[int] | None) -> dict[str, Any] | None:
    """For an evaluation to store.

    A copy cannot tell which samples its weights were learned from, so its own figures are a little flattered.
    The calibration that it came with is not, and stays until the copy changes.
    """
    if (earlier := _stored(schema)) and earlier.get("carried_at") == schema.dataset.stamp:
        return earlier
    return {"for": measure_of(schema), **to_builtins(trust)} if trust else None


def exported_trust(schema: Schema) -> Trust[str] | None:
    """None unless the dataset's own answers use one now."""
    if (stored := _stored(schema)) is None or stored["for"] != measure_of(schema):
        return None
    trust = convert(stored, Trust[int])
    texts = {label.code: label.text for label in schema.used_labels}
    return trust.relabelled(texts.get) if trust.suits(schema.dataset.sample_count) else None


def restore_trust(dataset: Dataset, trust: Trust[str] | None) -> None:
    """Give a new dataset, once it has been shown, that of the one it was made from."""
    if trust is None:
        return
    with locked(dataset) as fresh:
        schema = current_schema(dataset.pk)
        by_code = trust.relabelled(lambda text: label.code if (label := schema.label(text)) else None)
        calibration = {"for": measure_of(schema), "carried_at": fresh.stamp, **to_builtins(by_code)}
        # With no stamp, the row holds no evaluation yet.
        unevaluated = {"revision": 0, "stamp": "", "rests_until": timezone.now(), "findings": {}, "cells": {}}
        Evaluation.objects.update_or_create(
            {"calibration": calibration}, {"calibration": calibration, **unevaluated}, dataset=fresh
        )
        fresh.evaluation_stamp = dataset.evaluation_stamp = new_stamp()
        fresh.save(update_fields=["evaluation_stamp"])


def _stored(schema: Schema) -> dict[str, Any] | None:
    return Evaluation.objects.filter(dataset=schema.dataset).values_list("calibration", flat=True).first()
