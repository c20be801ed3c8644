"""What tuning and evaluation found. Only a SplitChoice raises a revision."""

from django.db import models

from classifier.models.changes import Change
from classifier.models.datasets import Dataset, Feature, Label
from classifier.models.samples import Sample


class SplitChoice(models.Model):
    """The columns that users say relate the rows: a column's source, "" for none, or null for automatic."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="+")
    group = models.JSONField(null=True)
    time = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"Split of {self.dataset}"


class Tuning(models.Model):
    """The latest one that has not been undone is in force."""

    class Goal(models.TextChoices):
        ACCURACY = "accuracy"
        BALANCED_ACCURACY = "balanced_accuracy"
        MEAN_ABSOLUTE_ERROR = "mean_absolute_error"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="tunings")
    # The change that applied its settings: an earlier tuning's, or none, if they were already in place.
    change = models.ForeignKey(Change, models.CASCADE, null=True, related_name="+")
    report = models.JSONField()
    # What was chosen, with and without each fold. Weights are by feature id.
    choices = models.JSONField()
    # The scores that go with those, one a line. They can be large, and only an evaluation reads them.
    formulas = models.TextField(default="", db_default="")

    def __str__(self) -> str:
        return f"Tuning of {self.dataset}"


class Evaluation(models.Model):
    """The latest one. It holds label codes and feature ids, so that names are always today's."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="evaluation")
    revision = models.PositiveBigIntegerField()
    stamp = models.CharField(max_length=16)
    # A slow evaluation is refreshed less often.
    rests_until = models.DateTimeField()
    findings = models.JSONField()
    calibration = models.JSONField(null=True)
    # Sample ids for each cell of the confusion matrix, keyed "true code,answered code".
    cells = models.JSONField()

    def __str__(self) -> str:
        return f"Evaluation of {self.dataset} at revision {self.revision}"


class Doubt(models.Model):
    """Stored most doubtful first."""

    class Reason(models.TextChoices):
        NEIGHBOURS = "neighbours"
        IDENTICAL = "identical"
        EXTREME = "extreme"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="doubts")
    sample = models.ForeignKey(
        Sample, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    label = models.ForeignKey(Label, models.CASCADE, related_name="+")
    suggested = models.ForeignKey(Label, models.CASCADE, related_name="+")
    # Where the label is a number: the sample's own, and the one that is suggested.
    number = models.FloatField(null=True)
    suggested_number = models.FloatField(null=True)
    score = models.FloatField()
    reason = models.CharField(max_length=10, choices=Reason)
    feature = models.ForeignKey(Feature, models.CASCADE, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Doubt about sample {self.sample_id}"


class KeptSample(models.Model):
    """An editor has vouched for this sample with this label or number."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="kept_samples")
    sample = models.ForeignKey(
        Sample, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    label = models.ForeignKey(Label, models.CASCADE, related_name="+")
    number = models.FloatField(null=True)
    # The values that were vouched for. A wild value that comes later is doubted all the same.
    packed = models.BinaryField(default=b"")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sample", "label"], name="kept_once")]

    def __str__(self) -> str:
        return f"Sample {self.sample_id}, kept"
