"""The lists in which a user says which column holds a feature that was not found."""

from typing import TYPE_CHECKING, NamedTuple

from classifier.tables.options import ColumnRole

if TYPE_CHECKING:
    from classifier.services.files.previews import Preview

_MOST_FEATURES, _MOST_COLUMNS = 50, 200


class Renamed(NamedTuple):
    feature: str
    options: list[tuple[str, str]]  # each a value for the option `match`, and the column's heading


def renamed_features(preview: "Preview", names: list[str], matches: list[str]) -> list[Renamed]:
    """Those of the features `names` that are missing or were matched by hand, if any column is free."""
    taken = matches[:_MOST_FEATURES]
    free = [
        column.heading
        for column in preview.columns
        if column.role in (ColumnRole.EXTRA, "")
        or any(pair.startswith(f"{column.heading}=") for pair in taken)
    ][:_MOST_COLUMNS]
    missing = set(preview.missing)
    features = [name for name in names if name in missing or any(pair.endswith(f"={name}") for pair in taken)]
    return [
        Renamed(name, [(f"{heading}={name}", heading) for heading in free])
        for name in (features[:_MOST_FEATURES] if free else ())
    ]
