"""Turns the tables and labels given to `KNNClassifier` into the engine's numbers and codes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from classifier.errors import BadInput
from classifier.kinds.letter_case import case_matters
from classifier.kinds.nominal import Nominal, parse_nominal
from classifier.kinds.numeric import parse_number
from classifier.kinds.vocabulary import Vocabulary
from classifier.values import MAX_MAGNITUDE, check_count, fold


def _is_blank(value: object) -> bool:
    # NaN is unequal to itself; pandas' NA answers that comparison with itself.
    same = value == value
    return value is None or (same is value and not isinstance(value, bool | np.bool_)) or not same


def _text(value: object) -> str | None:
    return (
        None if _is_blank(value) else parse_nominal(value if isinstance(value, float | int) else str(value))
    )


def _distinct(column: np.ndarray) -> tuple[list[object], np.ndarray]:
    """The different values in order of first appearance, and each cell's place among them."""
    places: dict[Hashable, int] = {}
    cells = [places.setdefault(value, len(places)) for value in column.tolist()]
    return list(places), np.array(cells, np.int64)


def _coded(column: np.ndarray, kind: Nominal, *, learn: bool = False) -> np.ndarray:
    values, cells = _distinct(column)
    texts = [_text(value) for value in values]
    if learn:
        kind.vocabulary = Vocabulary(keep_case=case_matters(texts, np.bincount(cells).tolist()))
        kind.vocabulary.add(filter(None, texts))
    return np.array(kind.encode(texts), np.float64)[cells]


@dataclass(frozen=True)
class Labels:
    classes: np.ndarray  # sorted, each in its first spelling
    codes: np.ndarray  # [sample]
    rank: np.ndarray  # [class] its place in the order of folded texts
    kind: Nominal

    @classmethod
    def learn(cls, y: ArrayLike, count: int) -> "Labels":
        column = _label_column(y, count)
        codes = _coded(column, kind := Nominal({}, Vocabulary()), learn=True)
        if np.isnan(codes).any():
            raise BadInput(f"Row {np.isnan(codes).argmax()} of y is blank: every sample needs a label.")
        classes = column[np.unique(codes, return_index=True)[1]]
        texts = np.array([f"{fold(text)}\0{text}" for text in kind.vocabulary.texts], object)
        sortable = any(all(isinstance(label, each) for label in classes) for each in (Real, str))
        order = np.argsort(classes if sortable else texts)
        rank = np.argsort(np.argsort(texts[order]))
        return cls(classes[order], np.argsort(order)[codes.astype(np.int64)], rank, kind)


def share_equal(predicted: np.ndarray, y: ArrayLike, kind: Nominal) -> float:
    return float(np.mean(_coded(predicted, kind) == _coded(_label_column(y, len(predicted)), kind)))


def _label_column(y: ArrayLike, count: int) -> np.ndarray:
    column = _array(y)
    if column.shape not in ((count,), (count, 1)):
        raise BadInput(f"y needs one label for each of the {count} rows of X; its shape is {column.shape}.")
    column = column.reshape(count)
    all_texts = isinstance(y, list | tuple) and all(isinstance(label, str) for label in column)
    return column.astype(str) if all_texts else column


def _array(given: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise BadInput("The rows differ in length.") from error
    # numpy would turn the numbers and NaNs of a list that also holds text into text.
    made_text = array.dtype.kind == "U" and not isinstance(given, np.ndarray)
    return np.asarray(given, object) if made_text else array


@dataclass(frozen=True)
class Encoder:
    nominal: np.ndarray  # [feature]
    kinds: dict[int, Nominal]  # of the nominal columns
    names: list[object] | None  # of a data frame's columns

    @classmethod
    def learn(cls, X: ArrayLike, nominal: Sequence[int]) -> tuple["Encoder", np.ndarray]:
        """Also gives the encoded values."""
        table = _table(X)
        if not table.size:
            raise BadInput(f"X needs at least one sample and one feature; its shape is {table.shape}.")
        width = table.shape[1]
        columns = [check_count("nominal", each, 0, width - 1) for each in np.ravel(np.array(nominal, object))]
        kinds = {column: Nominal({}, Vocabulary()) for column in columns}
        encoder = cls(np.isin(np.arange(width), columns), kinds, _names(X))
        return encoder, encoder._values(table, learn=True)

    def encode(self, X: ArrayLike) -> np.ndarray:
        table, names = _table(X), _names(X)
        if table.shape[1] != len(self.nominal):
            raise BadInput(f"X has {table.shape[1]} features, but the samples have {len(self.nominal)}.")
        if names and self.names and names != self.names:
            raise BadInput(f"X must have the samples' columns, in their order: {self.names}.")
        return self._values(table)

    def _values(self, table: np.ndarray, *, learn: bool = False) -> np.ndarray:
        all_numbers = table.dtype.kind in "biuf"
        values = table.astype(float, "C", copy=bool(self.kinds)) if all_numbers else np.empty(table.shape)
        for column in self.kinds if all_numbers else range(table.shape[1]):
            kind, cells = self.kinds.get(column), table[:, column]
            try:
                values[:, column] = _coded(cells, kind, learn=learn) if kind else _numbers(cells)
            except (BadInput, TypeError) as error:
                hint = "" if kind else ". If it is not numeric, list it in `nominal`"
                raise BadInput(f"Column {column} of X: {error}{hint}.") from error
        if values.size and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > MAX_MAGNITUDE:
            row, column = np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0]
            raise BadInput(
                f"Row {row}, column {column} of X is not a finite number of magnitude at most 1e100."
            )
        return values


def _numbers(column: np.ndarray) -> np.ndarray:
    values, cells = _distinct(column)
    plain = (float(value) if isinstance(value, bool | np.bool_ | np.number) else value for value in values)
    return np.array([None if _is_blank(value) else parse_number(value) for value in plain], np.float64)[cells]


def _table(X: ArrayLike) -> np.ndarray:
    table = _array(X)
    if table.ndim != 2:
        raise BadInput(
            f"X must be a dense table of rows and columns, not of shape {table.shape}. "
            "For one item, pass [item]."
        )
    return table


def _names(X: object) -> list[object] | None:
    return list(X.columns) if hasattr(X, "columns") else None
