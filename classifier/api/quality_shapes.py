"""The shapes of tuning, evaluation and doubts, for the OpenAPI schema alone."""

from rest_framework import serializers as s

from classifier.api.shapes import Note, Page, Shape
from classifier.models import Doubt, Tuning


class TuningGoal(Shape):
    goal = s.ChoiceField(Tuning.Goal.values, default=Tuning.Goal.ACCURACY.value)


class DoubtedSample(Shape):
    id = s.IntegerField()
    name = s.CharField(allow_blank=True)
    label = s.CharField()
    suggested = s.CharField(help_text="For an extreme value, the sample's own label")
    score = s.FloatField(min_value=0, max_value=1)
    reason = s.ChoiceField(Doubt.Reason.values)
    feature = s.CharField(allow_null=True, help_text="The feature with the extreme value")


class DoubtPage(Page):
    results = DoubtedSample(many=True)
    revision = s.IntegerField(allow_null=True, help_text="Of the evaluation; null if there has been none")


class Baseline(Shape):
    label = s.CharField(help_text="The commonest label")
    accuracy = s.FloatField(help_text="What always guessing it scores")


class LabelScores(Shape):
    label = s.CharField()
    samples = s.IntegerField()
    precision = s.FloatField(allow_null=True)
    recall = s.FloatField(allow_null=True)


class MixUp(Shape):
    label = s.CharField()
    answered = s.CharField()
    samples = s.IntegerField()


class ScoresAtK(Shape):
    k = s.IntegerField()
    accuracy = s.FloatField()
    balanced_accuracy = s.FloatField()


class FeaturePart(Shape):
    name = s.CharField()
    weight = s.FloatField()
    share = s.FloatField(help_text="Its part in the distance between two typical samples")


class Evaluation(Shape):
    revision = s.IntegerField()
    examined = s.IntegerField(help_text="All the samples or, of a large dataset, a seeded subset")
    judged = s.BooleanField(help_text="False while there are too few samples for the figures to mean much")
    cross_validated = s.BooleanField(
        required=False, help_text="Each sample was judged by tuning done without it"
    )
    sample_count = s.IntegerField(required=False)
    unanswered = s.IntegerField(required=False)
    settings = s.DictField(required=False)
    accuracy = s.FloatField(allow_null=True)
    margin = s.FloatField(allow_null=True, help_text="Half the width of the accuracy's 95% interval")
    balanced_accuracy = s.FloatField(allow_null=True)
    baseline = Baseline(allow_null=True)
    caveats = Note(many=True)
    labels = s.ListField(child=s.CharField(), help_text="The order of the rows and columns of `confusion`")
    confusion = s.ListField(child=s.ListField(child=s.IntegerField()), help_text="[true label][answer]")
    mix_ups = MixUp(many=True)
    per_label = LabelScores(many=True)
    missed_labels = s.ListField(child=s.CharField(), help_text="Rare labels that are mostly missed")
    by_k = ScoresAtK(many=True)
    features = FeaturePart(many=True)


class TuningReport(Shape):
    goal = s.CharField()
    tuned = s.BooleanField(help_text="False if the samples were too few, so that only k was set")
    message = s.CharField()
    revision = s.IntegerField()
    settings = s.DictField()
    changed_settings = s.ListField(child=s.DictField(), help_text="Each has `name`, `from` and `to`")
    changed_weights = s.ListField(child=s.DictField(), help_text="Each has `name`, `from` and `to`")
    untuned_accuracy = s.FloatField(allow_null=True, help_text="Under the default settings")


class QualityReport(Shape):
    current = s.BooleanField(help_text="Whether the evaluation is of the present revision")
    evaluation = Evaluation(allow_null=True)
    tuning = TuningReport(allow_null=True)
