"""Whatever is given as y, as labels or as numbers."""

import sys
import warnings
from collections.abc import Callable, Hashable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from classifier.errors import BadInput
from classifier.estimators.frames import array_of, is_blank
from classifier.kinds.category import CategoryLabels
from classifier.kinds.letter_case import case_matters
from classifier.kinds.nominal import parse_nominal
from classifier.kinds.numeric import parse_number
from classifier.kinds.vocabulary import Vocabulary
from classifier.values import MAX_MAGNITUDE

# Half stars make ten labels. More fractions than this are measurements.
_MOST_FRACTIONS = 20
_ROWS_TO_TELL = 10


class Labels(NamedTuple):
    kind: CategoryLabels
    codes: np.ndarray  # [sample]
    given: np.ndarray  # [code]: in its first spelling, and of the type that it was given in


def learn_vocabulary(texts: list[str | None], at: np.ndarray) -> Vocabulary:
    """As an import does. `at` has each row's place among the texts."""
    vocabulary = Vocabulary(keep_case=case_matters(texts, np.bincount(at, minlength=len(texts)).tolist()))
    vocabulary.add(filter(None, texts))
    return vocabulary


def learn_labels(y: Any, count: int) -> Labels:
    column = _column(y, count)
    values, at = _distinct(column)
    _refuse_measurements(values, count)
    texts = _parse_each(values, at, _text)
    vocabulary = learn_vocabulary(texts, at)
    kind = CategoryLabels(vocabulary.texts, keep_case=vocabulary.keep_case)
    codes = np.array([kind.code(text) for text in texts], np.int64)[at]
    return Labels(kind, codes, column[np.unique(codes, return_index=True)[1]])


def label_codes(y: Any, count: int, kind: CategoryLabels) -> np.ndarray:
    """Negative for a blank, and for a label that no sample has."""
    values, at = _distinct(_column(y, count))
    texts = (None if is_blank(value) else _text(value) for value in values)
    return np.array([kind.code(text) if text else -1 for text in texts], np.int64)[at]


def class_order(labels: np.ndarray, kind: CategoryLabels) -> np.ndarray:
    """The codes in scikit-learn's order, which is sorted. Labels of several types go by their texts."""
    sortable = any(all(isinstance(label, each) for label in labels) for each in (Real, str))
    return np.argsort(labels if sortable else kind.rank)


def label_numbers(y: Any, count: int) -> np.ndarray:
    column = _column(y, count)
    if column.dtype.kind in "biuf" and (np.abs(numbers := column.astype(np.float64)) <= MAX_MAGNITUDE).all():
        return numbers
    values, at = _distinct(column)
    return np.array(_parse_each(values, at, _number), np.float64)[at]


def _text(value: object) -> str | None:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return parse_nominal(value if isinstance(value, float | int) else str(value))


def _number(value: object) -> float | None:
    return parse_number(float(value) if isinstance(value, Real | np.bool_) else str(value))


def _distinct(column: np.ndarray) -> tuple[list[object], np.ndarray]:
    """The different values in order of first appearance, and each cell's place among them."""
    places: dict[Hashable, int] = {}
    try:
        at = [places.setdefault(value, len(places)) for value in column.tolist()]
    except TypeError:
        raise BadInput("y needs one label for each row, not a list of them.") from None
    return list(places), np.array(at, np.int64)


def _parse_each(values: list[object], at: np.ndarray, parse: Callable[[object], Any]) -> list[Any]:
    parsed = []
    for index, value in enumerate(values):
        try:
            parsed.append(None if is_blank(value) else parse(value))
        except BadInput as error:
            raise BadInput(f"Row {np.argmax(at == index)} of y: {error.message}.") from None
        if parsed[-1] is None:
            raise BadInput(f"Row {np.argmax(at == index)} of y is blank: every sample needs a label.")
    return parsed


def _refuse_measurements(values: list[object], count: int) -> None:
    many = len(values) > _MOST_FRACTIONS or 2 * len(values) > count >= _ROWS_TO_TELL
    if many and any(isinstance(value, float | np.floating) and 0 < value % 1 < 1 for value in values):
        raise BadInput(
            f"y is continuous: its {len(values):,} different numbers would each be a label. "
            "To predict a number, use KNNRegressor. If they are labels, pass them as texts."
        )


def _column(y: Any, count: int) -> np.ndarray:
    if y is None:
        raise BadInput("Fitting requires y to be passed, but the target y is None.")
    column = array_of(y)
    if column.shape not in ((count,), (count, 1)):
        raise BadInput(f"y needs one label for each of the {count} rows of X; its shape is {column.shape}.")
    if column.dtype.kind == "c":
        raise BadInput("Complex data not supported: y holds complex numbers.")
    if column.ndim == 2:
        category = getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", UserWarning)
        warnings.warn("A column-vector y was passed when a 1d array was expected.", category, stacklevel=4)
    # numpy brings a list's cells to one type: True beside 2 would become 1, and NaN beside a text "nan".
    if isinstance(y, list | tuple) and len(types := set(map(type, (given := np.array(y, object)).flat))) > 1:
        column = column if column.dtype.kind in "iuf" and not types & {bool, np.bool_} else given
    return column.reshape(count)


def name_of(y: Any) -> str:
    """What filters and explanations call the label: a series' own name, if it has one."""
    return name if isinstance(name := getattr(y, "name", None), str) and name else "label"
