"""The user's choice of the columns that relate a dataset's rows."""

from collections.abc import Mapping

from msgspec import Struct

from classifier.errors import BadInput
from classifier.models import Dataset
from classifier.models.quality import SplitChoice
from classifier.related_columns import EXTRA, FEATURE
from classifier.services.access import Actor
from classifier.services.inputs import object_with, text_field
from classifier.services.store.changes import Edit, editing
from classifier.values import fold, listed, quote

# What users call the samples' own names and keys, when those are the column.
NAME, KEY = "(name)", "(key)"


class SplitColumns(Struct):
    """Each is a column's name, "" for none, or null to have it found automatically."""

    group: str | None = None
    time: str | None = None


def column_names(dataset: Dataset) -> dict[str, str]:
    """The name of each column that can be chosen, by its source."""
    features = {f"{FEATURE}{pk}": name for pk, name in dataset.features.values_list("pk", "name")}
    return {f"{EXTRA}{name}": name for name in dataset.extra_columns} | features | {NAME: NAME, KEY: KEY}


def chosen_sources(dataset: Dataset) -> SplitColumns:
    """A column that has since been removed counts as automatic."""
    stored = SplitChoice.objects.filter(dataset=dataset).values_list("group", "time").first() or ()
    known = {"", *column_names(dataset)} if any(stored) else {""}
    return SplitColumns(*(source if source in known else None for source in stored))


def chosen_columns(dataset: Dataset) -> SplitColumns:
    sources, names = chosen_sources(dataset), column_names(dataset)
    return SplitColumns(*(source and names[source] for source in (sources.group, sources.time)))


def choose_split(*, user: Actor, dataset: Dataset, data: object) -> None:
    """As one change that can be undone. `data` has any of the keys of SplitColumns."""
    with editing(user=user, dataset=dataset) as edit:
        if phrases := set_split(edit, object_with(data, SplitColumns, what="The request")):
            edit.summary = f"Set {listed(phrases)}"


def set_split(edit: Edit, columns: Mapping[str, object]) -> list[str]:
    """Returns a phrase for each of `group` and `time` that changed."""
    if not columns:
        return []
    names = column_names(edit.dataset)
    sources = {key: _source(names, value, key) for key, value in columns.items()}
    changed = edit.set(SplitChoice.objects.get_or_create(dataset=edit.dataset)[0], **sources)
    words = {None: "automatic", "": "none"} | {source: quote(name) for source, name in names.items()}
    return [f"the {key} column to {words[sources[key]]}" for key in changed]


def copy_split(edit: Edit, source: Dataset) -> None:
    chosen = chosen_columns(source)
    if chosen != SplitColumns():
        set_split(edit, {"group": chosen.group, "time": chosen.time})


def _source(names: dict[str, str], value: object, field: str) -> str | None:
    if value is None:
        return None
    if not (wanted := text_field(value, field)):
        return ""
    sources = {fold(name): source for source, name in names.items()}
    sources |= {name: source for source, name in names.items()}
    if (source := sources.get(wanted) or sources.get(fold(wanted))) is None:
        raise BadInput(f"This dataset has no feature or extra column called {quote(wanted)}.", field=field)
    return source
