"""Adding, renaming, reweighting and removing features. No sample is rewritten."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Max

from classifier.errors import BadInput
from classifier.knn.settings import check_weight
from classifier.models import Feature
from classifier.services.inputs import about, object_with, text_field
from classifier.services.store.changes import Edit
from classifier.values import fold, listed, number_text, parse_number, quote


@dataclass(frozen=True)
class WantedFeature:
    """`id` names a stored feature, which may then be renamed. None for `kind` or `weight` keeps it."""

    id: object
    name: str
    kind: str | None
    weight: float | None


def parse_features(given: object) -> list[WantedFeature]:
    if not isinstance(given, list) or not given:
        raise BadInput("features must be a list of at least one feature.", field="features")
    settings.LIMITS.check_dataset(features=len(given))
    wanted: dict[str, WantedFeature] = {}
    with about("features"):
        for each in given:
            feature = _parse_feature(each)
            if wanted.setdefault(fold(feature.name), feature) is not feature:
                raise BadInput(f"two features are named {quote(feature.name)}")
    return list(wanted.values())


def _parse_feature(given: object) -> WantedFeature:
    data = object_with(given, ("name", "kind", "weight", "id"), what="A feature")
    name = text_field(data.get("name"), "name", required=True)
    with about(name):
        if (kind := data.get("kind")) not in (None, *Feature.Kind.values):
            raise BadInput(f"kind must be numeric or nominal, not {quote(kind)}")
        weight = parse_number(data.get("weight"))
        return WantedFeature(data.get("id"), name, kind, None if weight is None else check_weight(weight))


def set_features(edit: Edit, wanted: Sequence[WantedFeature]) -> list[str]:
    """Make the dataset's features the wanted ones, matched by id or else by name. Returns what changed."""
    stored = {feature.pk: feature for feature in edit.dataset.features.all()}
    matches = _match(stored, wanted)
    renamed, reweighted = [], []
    for want, feature in matches:
        if feature is None:
            continue
        if want.kind not in (None, feature.kind):
            message = (
                f"{quote(feature.name)} is {feature.kind}; to change its kind, remove it and add another."
            )
            raise BadInput(message, field="features")
        former = edit.set(
            feature, name=want.name, weight=feature.weight if want.weight is None else want.weight
        )
        if "name" in former:
            renamed.append(f"{quote(former['name'])} to {quote(feature.name)}")
        if "weight" in former:
            reweighted.append(f"{quote(feature.name)} to {number_text(feature.weight)}")
    kept = {feature.pk for _, feature in matches if feature}
    removed = [feature for pk, feature in stored.items() if pk not in kept]
    for feature in removed:
        edit.set(feature, removed=True)
    added = add_features(edit, [want for want, feature in matches if feature is None])
    if added or removed:
        edit.touch(None)
    if added:
        edit.check_size()
    if reweighted:
        edit.set(edit.dataset, settings_by_user=True)
    phrases = {
        "added feature": [quote(feature) for feature in added],
        "removed feature": [quote(feature) for feature in removed],
        "renamed feature": renamed,
        "set the weight of": reweighted,
    }
    return [f"{verb} {listed(parts)}" for verb, parts in phrases.items() if parts]


def _match(
    stored: Mapping[int, Feature], wanted: Sequence[WantedFeature]
) -> list[tuple[WantedFeature, Feature | None]]:
    claimed = [want.id for want in wanted if want.id is not None]
    if any(type(pk) is not int or pk not in stored for pk in claimed) or len(set(claimed)) < len(claimed):
        raise BadInput("Each feature's id must be that of one of this dataset's features.", field="features")
    by_name = {fold(stored[pk].name): stored[pk] for pk in stored.keys() - claimed}
    return [
        (want, stored[want.id] if isinstance(want.id, int) else by_name.get(fold(want.name)))
        for want in wanted
    ]


def add_features(edit: Edit, wanted: Sequence[WantedFeature]) -> list[Feature]:
    last_slot = Feature.every.filter(dataset=edit.dataset).aggregate(last=Max("slot", default=-1))["last"]
    features = Feature.every.bulk_create(
        Feature(
            dataset=edit.dataset,
            slot=slot,
            name=want.name,
            kind=want.kind or Feature.Kind.NUMERIC,
            weight=1.0 if want.weight is None else want.weight,
        )
        for slot, want in enumerate(wanted, last_slot + 1)
    )
    edit.undo_steps += [["set", "feature", feature.pk, {"removed": True}] for feature in features]
    return features
