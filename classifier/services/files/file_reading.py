"""Reading a file for a new dataset or an existing one. Importing this loads pyarrow."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings

from classifier.errors import BadInput
from classifier.models import Dataset
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.files.file_options import options_as
from classifier.tables.formats.workbook import is_workbook
from classifier.tables.options import ReadOptions, RoleOptions
from classifier.tables.reader import PREVIEW_BYTES, estimate_rows, read_table
from classifier.tables.roles.matching import Destination, KnownFeature, match_columns
from classifier.tables.roles.plan import ColumnPlan
from classifier.tables.roles.proposing import propose_roles
from classifier.tables.table import Table


def destination_of(snapshot: Snapshot, options: Mapping[str, Any]) -> Destination:
    schema = snapshot.schema
    remembered = Dataset.every.values("import_profile", "extra_columns").get(pk=schema.dataset.pk)
    largest = np.maximum(snapshot.samples.stats.high, -snapshot.samples.stats.low)
    signs = {
        each["slot"]: each["sign"] for each in remembered["import_profile"].get("columns", []) if each["sign"]
    }
    if options.get("mode") == "replace":
        # No stored number stays, so the file's own units stand.
        signs, largest = {}, np.zeros_like(largest)
    return Destination(
        label_name=schema.dataset.label_name,
        features=[
            KnownFeature(
                each.name,
                each.kind,
                each.slot,
                schema.kinds[place],
                _texts_in_use(snapshot, place),
                signs.get(each.slot, ""),
                largest[schema.layout.starts[place]],
            )
            for place, each in enumerate(schema.features)
        ],
        labels=[label.text for label in schema.used_labels],
        extra_columns=remembered["extra_columns"],
        profile=remembered["import_profile"],
    )


def _texts_in_use(snapshot: Snapshot, place: int) -> list[str]:
    kind, column = snapshot.schema.kinds[place], snapshot.schema.layout.starts[place]
    codes = np.flatnonzero(snapshot.samples.code_counts(column)).tolist() if kind.coded else []
    return [kind.vocabulary.texts[code] for code in codes]


def read_file(
    path: Path, options: Mapping[str, Any], destination: Destination | None, *, preview: bool = False
) -> Table:
    named = options_as(RoleOptions, options)
    wanted = [named.label, named.name_column, *named.key, *named.numeric, *named.nominal, *named.ignore]
    names = [name for name in wanted if name and not name.removeprefix("#").isdecimal()]
    return read_table(
        path,
        options_as(ReadOptions, options),
        settings.LIMITS,
        known=destination.known_names if destination else names,
        least_columns=len(destination.features) if destination else 0,
        preview=preview,
    )


def refuse_if_too_large(path: Path, options: Mapping[str, Any], destination: Destination | None) -> None:
    """Judge a large text file by its start and its line ends, before it takes any memory."""
    if path.stat().st_size <= 2 * PREVIEW_BYTES or is_workbook(path):
        return
    # Reading the whole file words any other fault better.
    with suppress(BadInput):
        start = read_file(path, options, destination, preview=True)
        features = len(
            destination.features if destination else plan_columns(start, options, destination).features
        )
        settings.LIMITS.check_dataset(samples=estimate_rows(path, start), features=features)


def plan_columns(table: Table, options: Mapping[str, Any], destination: Destination | None) -> ColumnPlan:
    roles = options_as(RoleOptions, options)
    return match_columns(table, destination, roles) if destination else propose_roles(table, roles)
