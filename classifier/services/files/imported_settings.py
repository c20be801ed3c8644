"""What a dataset takes from a file besides its samples: its features, and how to read later files."""

from typing import Any

from msgspec import UNSET, to_builtins
from msgspec.structs import asdict, replace

from classifier.knn.definitions import DatasetDefinition, FeatureDefinition
from classifier.models import Feature
from classifier.services.files.file_options import file_stem
from classifier.services.files.import_file import ImportFile
from classifier.services.files.related_rows import split_columns
from classifier.services.quality.split_choice import set_split
from classifier.services.store.changes import Edit
from classifier.services.store.scores import restore_scores
from classifier.tables.options import ColumnRole
from classifier.tables.roles.plan import Choice
from classifier.tables.roles.remembering import make_profile
from classifier.values import listed, quote


def definition_of(file: ImportFile, file_name: str) -> DatasetDefinition:
    if file.restored:
        definition = file.restored.dataset
        name = file.options.name or definition.name
        return replace(definition, name=name, slug=UNSET, public=False)
    label, choices = file.plan.having(ColumnRole.LABEL)[0], file.plan.choices
    unweighted = file.plan.unweighted
    return DatasetDefinition(
        name=file.options.name or file_stem(file_name) or "Table",
        label_name=label.name,
        label_keep_case=bool(choices[label].keep_case),
        label_kind=file.plan.label_kind,
        features=[
            FeatureDefinition(
                each.name, choices[each].role, float(each not in unweighted), _options(choices[each])
            )
            for each in file.plan.features
        ],
    )


def _options(choice: Choice) -> dict[str, Any] | None:
    return choice.options | ({"keep_case": True} if choice.keep_case else {}) or None


def remember_file(edit: Edit, file: ImportFile, features: list[Feature]) -> None:
    """A dataset made from an export remembers the files that the exported one did."""
    slots = [feature.slot for feature in features]
    if file.restored:
        edit.set(edit.dataset, settings_by_user=file.restored.settings_by_user)
        restore_scores(edit, file.restored.scores)
    elif not file.destination:
        # A text that starts at weight 0 is the import's doing, so tuning may take it up.
        edit.set(edit.dataset, settings_by_user=False)
    else:
        _remember_options(edit, file, features)
    if file.restored and file.restored.profile.columns and not file.options.key:
        profile = file.restored.profile.with_slots(range(len(slots)), slots)
    else:
        earlier = file.destination.profile.columns if file.destination else []
        profile = make_profile(file.plan, slots, earlier, file.samples.blanks, file.samples.decimal)
    edit.set(edit.dataset, import_profile=to_builtins(profile))


def _remember_options(edit: Edit, file: ImportFile, features: list[Feature]) -> None:
    """Such as the order of day and month, for later files and for typed values."""
    for column, feature in zip(file.plan.features, features, strict=True):
        if (settled := file.plan.choices[column].options).items() - feature.options.items():
            for fresh in edit.dataset.features.filter(pk=feature.pk):
                edit.set(fresh, options=fresh.options | settled)
                edit.summary = edit.summary or f"Set how {quote(fresh.name)} is read"


def relate_rows(edit: Edit, file: ImportFile) -> None:
    exported = asdict(file.restored.split) if file.restored else {}
    chosen = {option: name for option, name in exported.items() if name is not None}
    if phrases := set_split(edit, chosen | split_columns(file.plan, file.destination, file.options)):
        edit.summary = edit.summary or f"Set {listed(phrases)}"
