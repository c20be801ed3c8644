"""The shapes of requests and replies, for the OpenAPI schema alone. The services check the input."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from classifier.knn.settings import MAX_K, MAX_SHOWN, MAX_WEIGHT, METRICS, SCALINGS, VOTES
from classifier.models import Change, Feature, Job
from classifier.values import MAX_TEXT

_VALUE = {"oneOf": [{"type": "number"}, {"type": "string", "nullable": True}]}
_NAMED_VALUES = {"type": "object", "additionalProperties": _VALUE}


class Shape(s.Serializer):
    # Declared here so that a field may be called `label`, as DRF's own attribute is.
    label: Any
    fields: Any


@extend_schema_field(_NAMED_VALUES)
class NamedValues(s.Field):
    """{feature name: value}, with null for a blank."""


@extend_schema_field({"oneOf": [_NAMED_VALUES, {"type": "array", "items": _VALUE}]})
class GivenValues(s.Field):
    """{feature name: value}, or a full list in feature order."""


class Error(Shape):
    code = s.CharField()
    message = s.CharField()
    fields = s.DictField(child=s.CharField())


class ErrorReply(Shape):
    error = Error()


class Settings(Shape):
    k = s.IntegerField(min_value=1, max_value=MAX_K, required=False)
    metric = s.ChoiceField(METRICS, required=False)
    scaling = s.ChoiceField(SCALINGS, required=False)
    vote = s.ChoiceField(VOTES, required=False)
    balanced = s.BooleanField(required=False)


class DatasetFeature(Shape):
    name = s.CharField(max_length=MAX_TEXT)
    kind = s.ChoiceField(Feature.Kind.values, required=False)
    weight = s.FloatField(min_value=0, max_value=MAX_WEIGHT, required=False)


class Dataset(Shape):
    slug = s.SlugField(max_length=80, required=False)
    name = s.CharField(max_length=MAX_TEXT)
    description = s.CharField(required=False, allow_blank=True)
    public = s.BooleanField(required=False)
    label_name = s.CharField(max_length=MAX_TEXT, required=False)
    features = DatasetFeature(many=True)
    settings = Settings(required=False)
    revision = s.IntegerField(read_only=True)
    sample_count = s.IntegerField(read_only=True)
    labels = s.DictField(child=s.IntegerField(), read_only=True)


class Page(Shape):
    next = s.URLField(allow_null=True)


class DatasetPage(Page):
    results = Dataset(many=True)


class Sample(Shape):
    id = s.IntegerField(read_only=True)
    name = s.CharField(max_length=MAX_TEXT, required=False, allow_blank=True)
    label = s.CharField(max_length=MAX_TEXT)
    values = GivenValues()
    key = s.CharField(max_length=MAX_TEXT, required=False, allow_null=True, allow_blank=True)
    extra = s.DictField(child=s.CharField(allow_blank=True), required=False)


class SamplePage(Page):
    results = Sample(many=True)


class Options(Settings):
    show = s.IntegerField(
        min_value=0, max_value=MAX_SHOWN, required=False, help_text="How many samples to list"
    )
    explain = s.BooleanField(required=False, help_text="Add `tie_rule`, and each neighbour's `parts`")


class Item(Options):
    values = GivenValues()


class Items(Options):
    items = s.ListField(child=GivenValues())


class Vote(Shape):
    label = s.CharField()
    share = s.FloatField()


class Note(Shape):
    code = s.CharField()
    message = s.CharField()


class Part(Shape):
    feature = s.CharField()
    gap = s.FloatField()
    share = s.FloatField()


class Neighbour(Shape):
    id = s.IntegerField()
    name = s.CharField(allow_blank=True)
    label = s.CharField()
    distance = s.FloatField()
    vote = s.FloatField()
    values = NamedValues()
    parts = Part(many=True, required=False)


class Answer(Shape):
    label = s.CharField()
    tie = s.BooleanField()
    tie_rule = Note(required=False, allow_null=True)
    votes = Vote(many=True)
    voter_count = s.IntegerField()
    neighbours = Neighbour(many=True, required=False)
    plausible_labels = s.ListField(child=s.CharField(), allow_null=True)
    notes = Note(many=True)
    revision = s.IntegerField()
    settings = Settings()


class JobState(Shape):
    id = s.UUIDField()
    kind = s.CharField()
    state = s.ChoiceField(Job.State.values)
    progress = s.FloatField(min_value=0, max_value=1)
    result = s.DictField(allow_null=True)
    error = Error(allow_null=True)


class Revision(Shape):
    revision = s.IntegerField()
    time = s.DateTimeField()
    user = s.CharField(allow_null=True)
    summary = s.CharField()
    undo = s.ChoiceField(Change.State.values)


class RevisionPage(Page):
    results = Revision(many=True)


class Undo(Shape):
    revision = s.IntegerField(required=False, help_text="Undo only if this is the latest change")


class Copy(Shape):
    name = s.CharField(max_length=MAX_TEXT, required=False)
