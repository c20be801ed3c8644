"""A file's rows as items to classify."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from classifier.errors import BadInput
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.files.file_reading import destination_of, read_file
from classifier.tables.cells.texts import Coded
from classifier.tables.options import ClassifyOptions, ColumnRole, RoleOptions
from classifier.tables.parsing.columns import Faults, parse
from classifier.tables.roles.matching import match_columns, missing_features, require_features
from classifier.tables.table import Column, Table
from classifier.tables.wording import quoted


@dataclass
class Items:
    """`values` [rows, columns] is as the engine takes it, and all blank in a row that is at fault."""

    table: Table
    values: np.ndarray
    sources: dict[int, Column]
    numeric: list[Column]
    decimal: str
    labels: Coded | None
    faults: Faults
    messages: list[str]

    def text_of(self, row: int, column: int) -> str:
        return self.sources[column].text(row)


def read_items(path: Path, options: ClassifyOptions, snapshot: Snapshot) -> Items:
    schema, destination = snapshot.schema, destination_of(snapshot)
    plan = match_columns(read_file(path, options, destination), destination, RoleOptions(match=options.match))
    require_features(plan, destination)
    missing = missing_features(plan, destination)
    needed = [schema.names[at] for at in missing if schema.features[at].weight]
    if needed and not options.allow_missing:
        raise BadInput(
            f"The file has no column for {quoted(needed, 50)}. {plan.table.describe_columns()} "
            "Add what is missing, say which column holds it (option: match), or classify without it "
            "(option: allow_missing).",
            field="file",
        )
    parsed = parse(plan, destination)
    values = np.full((len(plan.table), len(schema.slots)), np.nan)
    columns = [at for each in plan.features for at in schema.layout.span(plan.choices[each].feature or 0)]
    for at, read in zip(columns, parsed.features, strict=True):
        if isinstance(read, Coded):
            read = np.asarray(schema.kinds[schema.layout.places[at]].encode([*read.texts, None]))[read.codes]
        values[:, at] = read
    values[parsed.faults.found] = np.nan
    messages = [*plan.table.messages, *plan.messages, *parsed.messages]
    if missing:
        messages.append(f"The file has no column for {quoted([schema.names[at] for at in missing], 50)}.")
    sources, numeric = dict(zip(columns, parsed.sources, strict=True)), plan.having(ColumnRole.NUMERIC)
    return Items(plan.table, values, sources, numeric, parsed.decimal, parsed.labels, parsed.faults, messages)
