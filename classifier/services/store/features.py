"""Adding, renaming, reweighting and removing features. No sample is rewritten."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from msgspec import ValidationError

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.kinds.names import unambiguous
from classifier.kinds.numeric import parse_number
from classifier.knn.definitions import FeatureDefinition
from classifier.knn.settings import check_weight
from classifier.models import Dataset, Feature
from classifier.services.inputs import about, object_with, text_field
from classifier.services.store.changes import Edit
from classifier.services.store.letter_case import set_feature_case
from classifier.values import fold, listed, number_text, quote


def parse_features(given: object) -> list[FeatureDefinition]:
    if not isinstance(given, list) or not given:
        raise BadInput("features must be a list of at least one feature.", field="features")
    settings.LIMITS.check_dataset(features=len(given))
    wanted: dict[str, FeatureDefinition] = {}
    with about("features"):
        for feature in map(_parse_feature, given):
            if wanted.setdefault(feature.name, feature) is not feature:
                raise BadInput(f"two features are named {quote(feature.name)}")
    return list(wanted.values())


def _parse_feature(given: object) -> FeatureDefinition:
    data = object_with(given, FeatureDefinition, what="A feature")
    name = text_field(data.get("name"), "name", required=True)
    with about(name):
        if (kind := data.get("kind")) not in (None, *KINDS):
            raise BadInput(f"kind must be {listed(list(KINDS), last='or')}, not {quote(kind)}")
        weight, source = parse_weight(data.get("weight")), data.get("from_extra")
        source = None if source is None else text_field(source, "from_extra", required=True)
        if not isinstance(options := data.get("options"), dict | None):
            raise BadInput(f"options must be an object, not {quote(options)}")
        return FeatureDefinition(name, kind, weight, options, data.get("id"), source)


def parse_weight(given: object) -> float | None:
    return None if (weight := parse_number(given)) is None else check_weight(weight)


def checked_options(want: FeatureDefinition, stored: Feature | None = None) -> dict[str, Any]:
    """A stored feature keeps the options that are left out."""
    kind, options = (stored.kind, stored.options) if stored else (want.kind or "numeric", {})
    try:
        return KINDS[kind](options | (want.options or {})).stored_options
    except ValidationError as error:
        raise BadInput(f"The options of {quote(want.name)}: {quote(error)}.", field="features") from None


def set_features(edit: Edit, wanted: Sequence[FeatureDefinition]) -> list[str]:
    """Make the dataset's features the wanted ones, matched by id or else by name. Returns what changed."""
    stored = list(edit.dataset.features.all())
    pairs = match_features(stored, wanted)
    kept = {feature for _, feature in pairs}
    removed = [feature for feature in stored if feature not in kept]
    with edit.many_features():
        phrases = _change(edit, [(want, feature) for want, feature in pairs if feature])
        for feature in removed:
            edit.set(feature, removed=True)
    added = add_features(edit, [want for want, feature in pairs if feature is None])
    if added or removed:
        edit.touch(None)
    if added:
        edit.check_size()
    return [
        *_phrase("added feature", list(map(quote, added))),
        *_phrase("removed feature", list(map(quote, removed))),
        *phrases,
    ]


def _phrase(verb: str, parts: list[str]) -> list[str]:
    return [f"{verb} {listed(parts)}"] if parts else []


def _change(edit: Edit, pairs: list[tuple[FeatureDefinition, Feature]]) -> list[str]:
    renamed, reweighted, others = [], [], []
    for want, feature in pairs:
        if (options := _new_options(want, feature)) != feature.options:
            others.append(_set_options(edit, feature, options))
        weight = feature.weight if want.weight is None else want.weight
        former = edit.set(feature, name=want.name, weight=weight)
        if "name" in former:
            renamed.append(f"{quote(former['name'])} to {quote(feature.name)}")
        if "weight" in former:
            reweighted.append(f"{quote(feature.name)} to {number_text(feature.weight)}")
            if edit.dataset.scores_stamp and 0 in (former["weight"], feature.weight):
                edit.touch(None)  # An ignored feature has no term in the scores.
    if reweighted:
        edit.set(edit.dataset, settings_by_user=True)
    return _phrase("renamed feature", renamed) + _phrase("set the weight of", reweighted) + others


def _set_options(edit: Edit, feature: Feature, options: dict[str, Any]) -> str:
    if feature.coded:
        return set_feature_case(edit, feature, options)
    if edit.set(feature, options=options)["options"].get("shares") != options.get("shares"):
        edit.set(edit.dataset, settings_by_user=True)
        edit.touch(None)  # An ignored part has no term in the scores.
    return f"changed the options of {quote(feature)}"


def _new_options(want: FeatureDefinition, feature: Feature) -> dict[str, Any]:
    """Of a stored feature's kind and options, only those that are `changeable` can change."""
    if want.kind in (None, feature.kind):
        options = feature.options if want.options is None else checked_options(want, feature)
        free = dict.fromkeys(KINDS[feature.kind].changeable)
        if options | free == feature.options | free:
            return options
    advice = "to change its kind or options, remove it and add another"
    raise BadInput(f"{quote(feature.name)} is {feature.kind}; {advice}.", field="features")


def match_features(
    features: Sequence[Feature], wanted: Sequence[FeatureDefinition]
) -> list[tuple[FeatureDefinition, Feature | None]]:
    """Each wanted feature, with the stored one that it means."""
    stored = {feature.pk: feature for feature in features}
    claimed = [want.id for want in wanted if want.id is not None]
    if any(type(pk) is not int or pk not in stored for pk in claimed) or len(set(claimed)) < len(claimed):
        raise BadInput("Each feature's id must be that of one of this dataset's features.", field="features")
    free = {feature.name: feature for pk, feature in stored.items() if pk not in claimed}
    names = [want.name for want in wanted if want.id is None]
    exact = {name: free.pop(name) for name in names if name in free}
    # Another case will do where it leaves no doubt, on either side.
    folds = Counter(fold(name) for name in names if name not in exact)
    loose = {key: free[name] for key, name in unambiguous(free).items() if folds[key] == 1}
    pairs = [
        (want, exact.get(want.name) or loose.get(fold(want.name)) if want.id is None else stored[want.id])
        for want in wanted
    ]
    for want, feature in pairs:
        if feature and want.from_extra is not None:
            raise BadInput(f"There is a feature {quote(feature)} already.", field="features")
    return pairs


def next_slot(dataset: Dataset) -> int:
    last = Feature.every.filter(dataset=dataset).last()
    return last.slots.stop if last else 0


def add_features(edit: Edit, wanted: Sequence[FeatureDefinition]) -> list[Feature]:
    features = Feature.every.bulk_create(_in_new_slots(edit.dataset, wanted))
    edit.undo_steps += [["set", "feature", feature.pk, {"removed": True}] for feature in features]
    return features


def reserve_features(dataset: Dataset, wanted: Sequence[FeatureDefinition]) -> list[Feature]:
    """Hidden features that keep their slots from others. They have no name, so erasing passes over them."""
    features = _in_new_slots(dataset, wanted)
    for feature in features:
        feature.name, feature.removed = "", True
    return Feature.every.bulk_create(features)


def _in_new_slots(dataset: Dataset, wanted: Sequence[FeatureDefinition]) -> list[Feature]:
    features, slot = [], next_slot(dataset)
    for want in wanted:
        last = Feature(dataset=dataset, slot=slot, name=want.name, kind=want.kind or "numeric")
        last.options, last.weight = checked_options(want), 1.0 if want.weight is None else want.weight
        features.append(last)
        slot = last.slots.stop
    return features
