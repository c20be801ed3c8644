"""A Parquet export as a fitted estimator. Only JSON and plain columns are read, so no code from it runs."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import to_builtins

from classifier.errors import BadInput
from classifier.estimators.arrow_types import readable
from classifier.estimators.features import Features
from classifier.estimators.fitted import Fitted, Target, new_model
from classifier.estimators.frames import Frame, as_texts, frame_of
from classifier.estimators.targets import label_numbers
from classifier.kinds import KINDS
from classifier.kinds.base import Kind
from classifier.kinds.category import CategoryLabels
from classifier.kinds.layout import Layout
from classifier.kinds.nominal import Nominal
from classifier.kinds.number_label import NumberLabels
from classifier.kinds.vocabulary import Vocabulary
from classifier.knn.definitions import FeatureDefinition
from classifier.knn.description import METADATA_KEY, Description
from classifier.knn.model import Calibrated
from classifier.knn.score_definitions import read_scores
from classifier.knn.scores import NO_SCORES
from classifier.knn.settings import Settings
from classifier.values import quote

_ADVICE = "Export the dataset again, as Parquet."


def load_export(path: str | PathLike[str]) -> Fitted:
    table, description = _read(path)
    roles = [column.role for column in description.columns]
    frame = frame_of(table.select([at for at, role in enumerate(roles) if role in KINDS]))
    kinds = [_kind(each, frame, at) for at, each in enumerate(description.features)]
    names = [feature.name for feature in description.features]
    features = Features(len(names), [*names], list(range(len(names))), Layout(kinds))
    rows = features.read(replace(frame, names=[*names]))
    target = _target(table.column(roles.index("label")), description)
    weights = features.layout.weights([1 if f.weight is None else f.weight for f in description.features])
    scores = read_scores(description.scores, names, features.layout, target.kind.code).on(weights > 0)
    settings = Settings(**to_builtins(description.dataset.settings or {}))
    model = new_model(
        features, rows, target, settings, weights, scores if description.scores.enabled else NO_SCORES
    )
    if description.trust:
        codes = {text: code for code, text in enumerate(target.kind.texts)}
        model = replace(model, calibrated=Calibrated.of(description.trust.relabelled(codes.get), target.kind))
    texts = {
        (column.role, column.name if column.role == "extra" else ""): as_texts(cells.combine_chunks())
        for column, cells in zip(description.columns, table.columns, strict=True)
        if column.role in ("name", "key", "extra")
    }
    extras = {name: cells for (role, name), cells in texts.items() if role == "extra"}
    stored = rows.stored if features.layout.derived else None
    return Fitted(features, model, stored, extras, texts.get(("name", "")), texts.get(("key", "")))


def _read(path: str | PathLike[str]) -> tuple[pa.Table, Description]:
    name = quote(Path(path).name)
    # Opened here, because pyarrow would take a text such as s3://... for an address to fetch.
    with Path(path).open("rb") as opened:
        try:
            file = pq.ParquetFile(opened, arrow_extensions_enabled=False)
            if not (text := (file.metadata.metadata or {}).get(METADATA_KEY)):
                raise BadInput(f"{name} is no export of a dataset: read its table, and call fit.")
            description, table = Description.parse(text, name, _ADVICE), file.read()
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise BadInput(f"{name} cannot be read as Parquet: {quote(error)}. {_ADVICE}") from None
    if table.column_names != [column.heading for column in description.columns]:
        raise BadInput(f"The columns of {name} are not those that were exported. {_ADVICE}")
    if not table.num_rows:
        raise BadInput(f"{name} holds no samples.")
    return table, description


def _stored_texts(cells: pa.Array, kind: Kind, keep_case: bool) -> Vocabulary:
    """Texts that the site kept apart, such as `2` and `2.0`, stay apart."""
    vocabulary = Vocabulary(keep_case=keep_case)
    vocabulary.add(filter(None, kind.parse_distinct(readable(cells, kind))[0]), distinct=True)
    return vocabulary


def _kind(feature: FeatureDefinition, frame: Frame, at: int) -> Kind:
    kind = feature.new_kind()
    if kind.coded:
        kind.vocabulary = _stored_texts(frame.column(at), kind, kind.options.keep_case)
    return kind


def _target(cells: pa.ChunkedArray, description: Description) -> Target:
    name = description.dataset.label_name or "label"
    if description.dataset.label_kind == "number":
        numbers = label_numbers(cells, len(cells))
        return Target(NumberLabels(), np.zeros(len(cells), np.int32), numbers, name)
    reader, keep_case = Nominal({}), bool(description.dataset.label_keep_case)
    reader.vocabulary = _stored_texts(column := cells.combine_chunks(), reader, keep_case)
    codes = reader.read(readable(column, reader)).stored[:, 0]
    if np.isnan(codes).any():
        raise BadInput(f"Row {np.isnan(codes).argmax()} of the file has no usable label. {_ADVICE}")
    return Target(CategoryLabels(reader.vocabulary.texts, keep_case=keep_case), codes, name=name)
