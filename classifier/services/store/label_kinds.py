"""Turning a dataset's labels from categories into numbers, or back."""

from django.conf import settings

from classifier.errors import BadInput
from classifier.kinds import LABEL_KINDS
from classifier.kinds.number_label import SHARED_LABEL, NumberLabels
from classifier.knn.scores import NO_SCORES
from classifier.models import Dataset
from classifier.services.store.browsing import samples_of
from classifier.services.store.changes import Edit
from classifier.services.store.conversions import Conversion
from classifier.services.store.schema import Schema
from classifier.services.store.scores import set_scores
from classifier.services.store.versions import Version
from classifier.services.store.vocabulary import unused_or_new
from classifier.values import listed, number_text, quote


def parse_label_kind(given: object) -> str:
    if not isinstance(given, str) or given not in LABEL_KINDS:
        kinds = listed(list(LABEL_KINDS), last="or")
        raise BadInput(f"label_kind must be {kinds}, not {quote(given)}.", field="label_kind")
    return given


class LabelsToNumbers(Conversion):
    def __init__(self, schema: Schema):
        self._numbers, refused = {}, []
        for label in schema.used_labels:
            try:
                self._numbers[label.pk] = NumberLabels.parse(label.text)
            except BadInput:
                refused.append(quote(label))
        if refused:
            advice = "Rename them or delete their samples first."
            raise BadInput(f"Some labels are not numbers: {listed(refused)}. {advice}", field="label_kind")

    def reserve(self, dataset: Dataset) -> None:
        self._shared_id = unused_or_new(dataset, [SHARED_LABEL])[0].pk

    def convert(self, versions: list[Version], rows: slice) -> list[Version]:
        return [
            each._replace(label_id=self._shared_id, number=self._numbers[each.label_id]) for each in versions
        ]

    def finish(self, edit: Edit) -> list[str]:
        _set_kind(edit, "number")
        return ["made the labels numbers"]


class LabelsToCategories(Conversion):
    def __init__(self, schema: Schema):
        numbers = samples_of(schema.dataset).order_by("number").values_list("number", flat=True).distinct()
        settings.LIMITS.check_dataset(labels=numbers.count())
        self._numbers = list(numbers)

    def reserve(self, dataset: Dataset) -> None:
        labels = unused_or_new(dataset, [number_text(number or 0) for number in self._numbers])
        self._label_ids = {number: label.pk for number, label in zip(self._numbers, labels, strict=True)}

    def convert(self, versions: list[Version], rows: slice) -> list[Version]:
        return [each._replace(label_id=self._label_ids[each.number], number=None) for each in versions]

    def finish(self, edit: Edit) -> list[str]:
        _set_kind(edit, "category")
        return ["made the labels categories"]


def _set_kind(edit: Edit, kind: str) -> None:
    """The scores go, as they were fitted to the other kind."""
    edit.set(edit.dataset, label_kind=kind)
    set_scores(edit, NO_SCORES)
