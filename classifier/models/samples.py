"""Samples, and the batches that make many of them appear or vanish in one write."""

import orjson
from django.db import models

from classifier.models.datasets import Dataset, Label
from classifier.values import MAX_TEXT, sample_title


class Batch(models.Model):
    class State(models.TextChoices):
        STAGING = "staging", "Being written by an import"
        VISIBLE = "visible"
        KEPT = "kept", "Hidden, and kept for undo"
        DISCARDED = "doomed", "Hidden, and waiting to be erased"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="batches")
    state = models.CharField(max_length=10, choices=State, db_index=True)
    # Samples added one by one gather in a batch that no import owns.
    typed = models.BooleanField(default=False)
    # None of its samples has a lower id. This stands in for an index, which would slow every import.
    first_id = models.PositiveBigIntegerField(default=0)
    # The revision whose undo needs these samples.
    kept_for = models.PositiveBigIntegerField(default=0)
    touched = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.state} batch {self.pk}"


class VisibleSamples(models.Manager["Sample"]):
    def get_queryset(self) -> models.QuerySet["Sample"]:
        return super().get_queryset().filter(batch__state=Batch.State.VISIBLE)


class Sample(models.Model):
    # Only the services write these keys, under the dataset's lock; checking each row would double an
    # import's time on PostgreSQL.
    dataset = models.ForeignKey(
        Dataset, models.DO_NOTHING, related_name="samples", db_index=False, db_constraint=False
    )
    batch = models.ForeignKey(Batch, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    label = models.ForeignKey(Label, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    name = models.CharField(max_length=MAX_TEXT, blank=True)
    key = models.CharField(max_length=MAX_TEXT, blank=True)
    # Little-endian float64 by feature slot. NaN is a blank, as is any slot past the end.
    packed = models.BinaryField()
    # The values of text features, by slot. Null for none, as that column was added without rewriting rows.
    texts_json = models.TextField(null=True, blank=True)  # noqa: DJ001
    # The label of a dataset that predicts a number. All its samples share one `label` row.
    number = models.FloatField(null=True, blank=True)
    # Text, since PostgreSQL's JSON type would reorder the columns.
    extra_json = models.TextField(blank=True)
    # The revision that last edited it, or 0 if none has since its import.
    revision = models.PositiveBigIntegerField(default=0)
    # On a hidden row: the sample whose other version this is. An edit and its undo swap the two.
    version_of = models.PositiveBigIntegerField(null=True, blank=True)

    objects = VisibleSamples()
    every = models.Manager["Sample"]()

    class Meta:
        indexes = [
            models.Index(fields=["dataset", "id"], name="samples_by_dataset"),
            models.Index(fields=["label", "id"], name="samples_by_label"),
            models.Index(fields=["key", "dataset"], name="samples_by_key", condition=models.Q(key__gt="")),
        ]

    def __str__(self) -> str:
        return sample_title(self.pk, self.name, self.key)

    @property
    def extra(self) -> dict[str, str]:
        return orjson.loads(self.extra_json) if self.extra_json else {}
