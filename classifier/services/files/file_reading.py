"""Reading a file for a new dataset or an existing one. Importing this loads pyarrow."""

from pathlib import Path

import numpy as np
from django.conf import settings
from msgspec import convert

from classifier.models import Dataset
from classifier.services.arrays.snapshots import Snapshot
from classifier.tables.options import ColumnRole, ReadOptions, RoleOptions
from classifier.tables.profile import Profile
from classifier.tables.reader import read_table
from classifier.tables.roles.matching import Destination, KnownFeature, number_label
from classifier.tables.table import Table


def destination_of(snapshot: Snapshot, *, replace: bool = False) -> Destination:
    schema = snapshot.schema
    remembered = Dataset.every.values("import_profile", "extra_columns").get(pk=schema.dataset.pk)
    profile = convert(remembered["import_profile"], Profile)
    largest = np.maximum(snapshot.samples.stats.high, -snapshot.samples.stats.low)
    signs = {each.slot: each.sign for each in profile.columns if each.sign}
    label_sign = next((each.sign for each in profile.columns if each.role == ColumnRole.LABEL), "")
    if replace:
        # No stored number stays, so the file's own units stand.
        signs, label_sign, largest = {}, "", np.zeros_like(largest)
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
        labels=[] if schema.dataset.predicts_number else [label.text for label in schema.used_labels],
        extra_columns=remembered["extra_columns"],
        profile=profile,
        label_keep_case=schema.dataset.label_keep_case,
        replacing=replace,
        number_label=number_label(label_sign, largest[-1]) if schema.dataset.predicts_number else None,
    )


def _texts_in_use(snapshot: Snapshot, place: int) -> list[str]:
    kind, column = snapshot.schema.kinds[place], snapshot.schema.layout.starts[place]
    codes = np.flatnonzero(snapshot.samples.code_counts(column)).tolist() if kind.coded else []
    return [kind.vocabulary.texts[code] for code in codes]


def read_file(
    path: Path, options: ReadOptions, destination: Destination | None, *, preview: bool = False
) -> Table:
    named = options.named_columns() if isinstance(options, RoleOptions) else []
    names = [name for name, _, _ in named if not name.removeprefix("#").isdecimal()]
    known, least = (destination.known_names, len(destination.features)) if destination else (names, 0)
    return read_table(path, options, settings.LIMITS, known=known, least_columns=least, preview=preview)
