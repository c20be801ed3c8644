"""Turning a dataset's labels from categories into numbers, or back."""

from collections import Counter

from django.conf import settings

from classifier.errors import BadInput
from classifier.kinds import LABEL_KINDS
from classifier.kinds.number_label import SHARED_LABEL, NumberLabels
from classifier.knn.scores import NO_SCORES
from classifier.services.store.changes import Edit
from classifier.services.store.scores import set_scores
from classifier.services.store.versions import Version, every_version, replace_samples
from classifier.services.store.vocabulary import unused_or_new
from classifier.values import listed, number_text, quote


def parse_label_kind(given: object) -> str:
    if not isinstance(given, str) or given not in LABEL_KINDS:
        kinds = listed(list(LABEL_KINDS), last="or")
        raise BadInput(f"label_kind must be {kinds}, not {quote(given)}.", field="label_kind")
    return given


def set_label_kind(edit: Edit, kind: str) -> list[str]:
    """Returns what changed. The scores go, as they were fitted to the other kind."""
    if kind == edit.dataset.label_kind:
        return []
    before = every_version(edit, "Changing the kind of label")
    after = _as_numbers(edit, before) if kind == "number" else _as_categories(edit, before)
    edit.set(edit.dataset, label_kind=kind)
    replace_samples(edit, after)
    edit.count(Counter(each.label_id for each in after), lost=[each.label_id for each in before])
    edit.check_size()
    set_scores(edit, NO_SCORES)
    edit.touch(None)
    return ["made the labels numbers" if kind == "number" else "made the labels categories"]


def _as_numbers(edit: Edit, versions: list[Version]) -> list[Version]:
    numbers, refused = {}, []
    for label in edit.schema.used_labels:
        try:
            numbers[label.pk] = NumberLabels.parse(label.text)
        except BadInput:
            refused.append(quote(label))
    if refused:
        message = (
            f"Some labels are not numbers: {listed(refused)}. Rename them or delete their samples first."
        )
        raise BadInput(message, field="label_kind")
    (shared,) = unused_or_new(edit.dataset, [SHARED_LABEL])
    return [each._replace(label_id=shared.pk, number=numbers[each.label_id]) for each in versions]


def _as_categories(edit: Edit, versions: list[Version]) -> list[Version]:
    texts = {each.number: number_text(each.number or 0) for each in versions}
    settings.LIMITS.check_dataset(labels=len(texts))
    labels = dict(zip(texts, unused_or_new(edit.dataset, list(texts.values())), strict=True))
    return [each._replace(label_id=labels[each.number].pk, number=None) for each in versions]
