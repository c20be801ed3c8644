"""Creating, changing and deleting datasets."""

import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import chain, count
from typing import Any

from django.db import IntegrityError, transaction
from django.utils.text import slugify

from classifier.errors import BadInput, Conflict
from classifier.knn.definitions import SLUG, DatasetDefinition, FeatureDefinition, SettingChanges
from classifier.knn.settings import Settings
from classifier.models import Change, Dataset, Job, Role
from classifier.services.access import Actor, require_role, require_sign_in
from classifier.services.inputs import flag_field, object_with, text_field
from classifier.services.store.changes import Edit, editing, k_for_size, locked
from classifier.services.store.conversions import Conversion, converting
from classifier.services.store.features import add_features, parse_features, set_features
from classifier.services.store.label_kinds import LabelsToCategories, LabelsToNumbers, parse_label_kind
from classifier.services.store.letter_case import set_label_case
from classifier.services.store.schema import current_schema
from classifier.values import MAX_EXTRA_TEXT, quote

SETTING_NAMES = tuple(asdict(Settings()))


def parse_settings(base: Settings, given: object) -> Settings:
    """`base` with the given keys changed."""
    changes = object_with(given, SettingChanges, what="settings")
    return replace(base, **changes) if changes else base


@transaction.atomic
def create_dataset(*, user: Actor, data: object, k_follows_size: bool = False) -> Dataset:
    """`data` has the shape of a dataset in the API."""
    with locked(stage_dataset(user=user, data=data, k_follows_size=k_follows_size)) as dataset:
        reveal_dataset(dataset, slug=data.get("slug") if isinstance(data, Mapping) else None)
    return dataset


@transaction.atomic
def stage_dataset(*, user: Actor, data: object, k_follows_size: bool = False) -> Dataset:
    """A dataset that nobody sees until `reveal_dataset`.

    `k_follows_size` is for the pages, which do not ask for a k. Programs get the documented default.
    """
    require_sign_in(user)
    given = object_with(data, DatasetDefinition, what="A dataset")
    texts = _parse_texts({"name": None, **given})
    features = parse_features(given.get("features"))
    if any(want.from_extra is not None for want in features):
        raise BadInput("A new dataset has no extra columns to make features of.", field="features")
    defaults = Settings(k=k_for_size(0)) if k_follows_size else Settings()
    dataset = Dataset.every.create(
        slug=_hidden_slug(),
        state=Dataset.State.STAGING,
        owner_id=user.pk,
        public=flag_field(given.get("public", False), "public"),
        label_kind=parse_label_kind(given.get("label_kind", "category")),
        label_keep_case=flag_field(given.get("label_keep_case", False), "label_keep_case"),
        settings_by_user=bool(given.get("settings"))
        or any(want.weight not in (None, 1) for want in features),
        k_follows_size=k_follows_size,
        **texts,
        **asdict(parse_settings(defaults, given.get("settings", {}))),
    )
    with editing(user=user, dataset=dataset) as edit:
        add_features(edit, features)
        edit.check_size()
        edit.summary, edit.state = "Created the dataset", Change.State.FINAL
    return dataset


def reveal_dataset(dataset: Dataset, *, slug: object = None) -> None:
    """Give a staged dataset its address. The caller holds its lock."""
    dataset.state = Dataset.State.LIVE
    if slug not in (None, ""):
        _claim_slug(dataset, slug)
        return
    stem = slugify(dataset.name)[:70] or "dataset"
    taken = set(Dataset.every.filter(slug__startswith=stem).values_list("slug", flat=True))
    for candidate in chain([stem], (f"{stem}-{number}" for number in count(2))):
        if candidate not in taken:
            with suppress(Conflict):
                _claim_slug(dataset, candidate)
                return


def _claim_slug(dataset: Dataset, slug: object) -> None:
    if not isinstance(slug, str) or not re.fullmatch(SLUG, slug):
        raise BadInput("slug must be 1 to 80 letters, digits, hyphens and underscores.", field="slug")
    dataset.slug = slug
    try:
        with transaction.atomic():
            dataset.save(update_fields=["slug", "state"])
    except IntegrityError:
        raise Conflict(f"The slug {quote(slug)} is taken.", field="slug") from None


def _hidden_slug() -> str:
    """No user's slug has a dot."""
    return f".{secrets.token_hex(16)}"


def _parse_texts(given: Mapping[str, object]) -> dict[str, str]:
    texts = {
        key: text_field(given[key], key, required=True) for key in ("name", "label_name") if key in given
    }
    if "description" in given:
        texts["description"] = text_field(given["description"], "description", limit=MAX_EXTRA_TEXT)
    return texts


def update_dataset(
    *, user: Actor, dataset: Dataset, data: object, seen_revision: int | None = None
) -> Dataset:
    """Change the keys given, all or none. `features`, if given, is the whole new list.

    With `seen_revision`, refuse if more than its samples has changed since.
    """
    require_role(user, dataset, Role.EDITOR)
    given, schema = object_with(data, DatasetDefinition, what="A dataset"), current_schema(dataset.pk)
    texts = _parse_texts(given)
    features = parse_features(given["features"]) if "features" in given else []
    conversions: list[Conversion] = []
    if any(want.from_extra is not None for want in features):
        from classifier.services.store.extra_features import ExtrasToFeatures  # Loads pyarrow, which is slow.

        conversions.append(extras := ExtrasToFeatures(schema, features))
        features = extras.wanted
    if parse_label_kind(given.get("label_kind", schema.dataset.label_kind)) != schema.dataset.label_kind:
        conversions.append(
            (LabelsToCategories if schema.dataset.predicts_number else LabelsToNumbers)(schema)
        )
    with converting(schema, conversions) as show_converted, transaction.atomic():
        with editing(user=user, dataset=dataset) as edit:
            if seen_revision is not None and _redefined_since(edit.dataset, seen_revision):
                raise Conflict("Someone changed this dataset since you opened it. Reload it and try again.")
            edit.read_schema()
            phrases = [f"changed the {key.replace('_', ' ')}" for key in edit.set(edit.dataset, **texts)]
            phrases += show_converted(edit)
            phrases += _change_definition(edit, given, features)
            if conversions:
                edit.check_size()
            edit.summary = _sentence(phrases)
        _publish(user, dataset, given)
    return dataset


def _change_definition(edit: Edit, given: Mapping[str, Any], features: list[FeatureDefinition]) -> list[str]:
    phrases = []
    if "label_keep_case" in given:
        phrases += set_label_case(edit, keep=flag_field(given["label_keep_case"], "label_keep_case"))
    if features:
        phrases += set_features(edit, features)
    if given.get("settings", {}) != {}:
        wanted = parse_settings(edit.dataset.settings, given["settings"])
        phrases += set_settings(edit, wanted, chose_k="k" in given["settings"])
    return phrases


def _redefined_since(dataset: Dataset, revision: int) -> bool:
    """A change that lists the samples it touched changed nothing else."""
    return not all(dataset.changes.filter(revision__gt=revision).values_list("touched", flat=True))


def set_settings(edit: Edit, wanted: Settings, *, by_user: bool = True, chose_k: bool = True) -> list[str]:
    changed = list(edit.set(edit.dataset, **asdict(wanted)))
    if chose_k and edit.set(edit.dataset, k_follows_size=False) and "k" not in changed:
        changed.insert(0, "k")
    if changed:
        edit.set(edit.dataset, settings_by_user=by_user)
    return [f"set {name} to {str(getattr(wanted, name)).lower()}" for name in changed]


def _publish(user: Actor, dataset: Dataset, given: Mapping[str, object]) -> None:
    """The owner's part of a change. Undo passes over it, or an editor could publish by undoing."""
    public, slug = flag_field(given.get("public", dataset.public), "public"), given.get("slug", dataset.slug)
    if (public, slug) == (dataset.public, dataset.slug):
        return
    with editing(user=user, dataset=dataset, role=Role.OWNER) as edit:
        phrases = []
        if edit.set(edit.dataset, public=public):
            phrases.append("made the dataset public" if public else "made the dataset private")
        if slug != edit.dataset.slug:
            _claim_slug(edit.dataset, slug)
            phrases.append(f"changed the slug to {quote(slug)}")
        edit.summary, edit.state = _sentence(phrases), Change.State.PASSED_OVER


def _sentence(phrases: list[str]) -> str:
    text = "; ".join(phrases)
    return text[:1].upper() + text[1:]


def delete_dataset(*, user: Actor, dataset: Dataset, seen_revision: int | None = None) -> None:
    """It vanishes at once; housekeeping erases its rows a few thousand at a time."""
    with locked(dataset) as dataset:
        require_role(user, dataset, Role.OWNER)
        if seen_revision not in (None, dataset.revision):
            raise Conflict("Someone changed the dataset after you were asked, so it was not deleted.")
        dataset.state, dataset.slug = Dataset.State.DELETED, _hidden_slug()
        dataset.save(update_fields=["state", "slug"])
        dataset.jobs.filter(state__in=Job.OPEN).update(state=Job.State.CANCELLED)
