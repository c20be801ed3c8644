"""Reading an export as the dataset that it describes. Importing this loads pyarrow."""

from pathlib import Path

from django.conf import settings
from msgspec.structs import replace

from classifier.kinds import KINDS
from classifier.kinds.vocabulary import Vocabulary
from classifier.services.files.descriptions import (
    DatasetDescription,
    has_description,
    parquet_description,
    parse_description,
    parse_sheet,
)
from classifier.tables.formats.containers import is_parquet
from classifier.tables.formats.workbook import read_workbook
from classifier.tables.options import DESCRIPTION_SHEET, ROLE_OPTIONS, ColumnRole, ReadOptions, RoleOptions
from classifier.tables.roles.matching import Destination, KnownFeature, number_label
from classifier.tables.roles.plan import CHOSEN, Choice, ColumnPlan, chosen_roles
from classifier.tables.roles.proposing import propose_roles
from classifier.tables.table import Table

EXPORTED = "as in the exported dataset"


def read_description(path: Path) -> DatasetDescription | None:
    if not has_description(path):
        return None
    if is_parquet(path):
        advice = "Save the file without its metadata to import the samples alone."
        return parse_description(parquet_description(path), "The file's description of its dataset", advice)
    sheet = ReadOptions(sheet=DESCRIPTION_SHEET)
    grid = read_workbook(path, sheet, mark=".", rows=None, limits=settings.LIMITS)
    return parse_sheet(grid.columns[0].to_pylist())


def is_as_described(table: Table, description: DatasetDescription, options: RoleOptions) -> bool:
    """Whether the columns are still those exported, and the user gave none of them another role."""
    if [column.name for column in table.columns] != [column.heading for column in description.columns]:
        return False
    if options.label_kind not in ("", described_destination(description).label_kind):
        return False
    chosen, _ = chosen_roles(table, options)
    return all(role == description.columns[column.position - 1].role for column, role in chosen.items())


def described_destination(description: DatasetDescription) -> Destination:
    """The dataset before it has samples, so that cells are read by its features' own options."""
    features = []
    for place, feature in enumerate(description.features):
        role, options = feature.kind or "numeric", feature.options or {}
        kind = KINDS[role](options, Vocabulary(keep_case=options.get("keep_case", False)))
        features.append(KnownFeature(feature.name, role, place, kind))
    dataset = description.dataset
    return Destination(
        dataset.label_name or "label",
        features,
        label_keep_case=bool(dataset.label_keep_case),
        number_label=number_label() if dataset.label_kind == "number" else None,
    )


def described_plan(table: Table, description: DatasetDescription, options: RoleOptions) -> ColumnPlan:
    """For a table that `is_as_described`. The user may choose another key."""
    plan, places = ColumnPlan(table, {}), iter(range(len(description.features)))
    for column, exported in zip(table.columns, description.columns, strict=True):
        choice = plan.choices[column] = Choice(exported.role, EXPORTED)
        choice.feature = next(places) if exported.role in KINDS else None
        choice.stored_as = exported.name if exported.role == ColumnRole.EXTRA else ""
    plan.label_kind = described_destination(description).label_kind
    plan.keys = chosen_roles(table, options)[1] or plan.having(ColumnRole.KEY)
    for column in set(plan.having(ColumnRole.KEY)) - set(plan.keys):
        plan.choices[column] = Choice(ColumnRole.EXTRA, "another key was chosen")
    plan.messages.append("The file is an export: its roles, settings and weights are kept.")
    return plan


def altered_plan(table: Table, description: DatasetDescription, options: RoleOptions) -> ColumnPlan:
    """For an export whose columns or roles were changed: its roles stand where the user gave none."""
    chosen, keys = chosen_roles(table, options)
    given, kept = {*chosen.values(), *[ColumnRole.KEY] * bool(keys)}, []
    options = replace(options)
    for exported in description.columns:
        column = table.named(exported.heading)
        is_single = exported.role in (ColumnRole.LABEL, ColumnRole.NAME, ColumnRole.KEY)
        if column and column not in (*chosen, *keys) and not (is_single and exported.role in given):
            option, position = ROLE_OPTIONS.get(exported.role, "label"), f"#{column.position}"
            before = getattr(options, option)
            setattr(options, option, position if isinstance(before, str) else [*before, position])
            kept.append(column)
            if exported.role == ColumnRole.LABEL:
                options.label_kind = options.label_kind or described_destination(description).label_kind
    plan = propose_roles(table, options)
    for choice in (plan.choices[column] for column in kept):
        choice.reason = EXPORTED if choice.reason == CHOSEN else choice.reason
    plan.messages.append(
        "The columns or roles differ from the export's, so its settings and weights are not kept."
    )
    return plan
