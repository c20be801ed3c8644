"""`where` and `same`, as users give them, read into the engine's filter."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import Any, Literal, NamedTuple

from msgspec import UNSET, Struct, UnsetType, to_builtins

from classifier.errors import BadInput
from classifier.kinds.base import Kind
from classifier.kinds.date import Date
from classifier.kinds.nominal import Nominal
from classifier.kinds.number_label import NumberLabels
from classifier.kinds.numeric import Numeric
from classifier.knn.filters import NO_FILTER, Choice, Filter, Range
from classifier.knn.model import Model
from classifier.values import LONGEST_SPELLING, fold, listed, quote

_LABEL_CODES = -1


class Bounds(Struct, forbid_unknown_fields=True):
    """Both ends are included. A date without a time stands for that whole day."""

    min: float | str | UnsetType | None = UNSET
    max: float | str | UnsetType | None = UNSET

    def ends(self) -> dict[str, object]:
        return {key: value for key, value in to_builtins(self).items() if value is not None}


_Scalar = int | float | str | bool
Where = dict[str, _Scalar | list[_Scalar] | Bounds]
Same = list[str]
Test = Literal["is", "min", "max"]


class _Subject(NamedTuple):
    """A feature or the label."""

    name: str
    kind: Kind
    column: int


def can_filter(kind: Kind) -> bool:
    return isinstance(kind, Numeric | Nominal | Date)


def parse_filter(model: Model, where: object = None, same: object = None) -> Filter:
    """`where` and `same` are JSON values. With neither, the filter is false and lets every sample pass."""
    if where is None and same is None:
        return NO_FILTER
    conditions = _conditions(model, {} if where is None else where)
    labels = conditions.pop(_LABEL_CODES, None)
    return Filter(
        tuple(map(int, labels.values)) if isinstance(labels, Choice) else None,
        tuple(each for each in conditions.values() if isinstance(each, Range)),
        tuple(each for each in conditions.values() if isinstance(each, Choice)),
        _same_columns(model, [] if same is None else same),
    )


def where_of(conditions: Iterable[tuple[str, Test, object]]) -> dict[str, Any]:
    """`where` from a name, a test and a value for each condition. Several with `is` allow any of them."""
    where: dict[str, Any] = {}
    for name, test, value in conditions:
        given = where.setdefault(name, [] if test == "is" else {})
        if isinstance(given, list) != (test == "is"):
            raise _refusal("where", f"give {quote(name)} values or a range, but not both")
        if test == "is":
            given.append(value)
        elif given.setdefault(test, value) != value:
            raise _refusal("where", f"{quote(name)} has two of {test}")
    return where


def _refusal(field: str, problem: str) -> BadInput:
    return BadInput(f"{field}: {problem}.", fields={field: problem})


def _conditions(model: Model, where: object) -> dict[int, Range | Choice]:
    if not isinstance(where, Mapping):
        raise _refusal("where", 'it must be an object, such as {"type": ["condo"], "beds": {"min": 2}}')
    conditions: dict[int, Range | Choice] = {}
    for name, given in where.items():
        subject = _subject(model, name, "where")
        if subject.column in conditions:
            raise _refusal("where", f"{quote(subject.name)} is given twice")
        try:
            read = _range if isinstance(given, Mapping | Bounds) else _choice
            conditions[subject.column] = read(subject, given)
        except BadInput as error:
            raise _refusal("where", f"{quote(subject.name)}: {error.message.rstrip('.')}") from None
    return conditions


def _same_columns(model: Model, same: object) -> tuple[int, ...]:
    if not isinstance(same, list | tuple):
        raise _refusal("same", 'it must be a list of features, such as ["type"]')
    subjects = [_subject(model, name, "same") for name in same]
    if any(not 0 <= subject.column < model.width for subject in subjects):
        raise _refusal("same", f"an item has no {quote(model.label_name)} for a sample to equal")
    return tuple(dict.fromkeys(subject.column for subject in subjects))


def _subject(model: Model, name: object, field: str) -> _Subject:
    """A feature's name comes before the label's."""
    text = name if isinstance(name, str) and len(name) <= LONGEST_SPELLING else ""
    place = model.names.place(text)
    is_label = fold(text) in ("label", fold(model.label_name))
    if place is not None and (text in model.names or text != model.label_name):
        if not can_filter(model.layout.kinds[place]):
            raise _refusal(field, f"{quote(name)} is not a numeric, nominal or date feature")
        return _Subject(model.names[place], model.layout.kinds[place], int(model.layout.starts[place]))
    if not is_label:
        raise _refusal(field, f"there is no such feature as {quote(name)}; there are {listed(model.names)}")
    if isinstance(model.label_kind, NumberLabels):
        return _Subject(model.label_name, model.label_kind.numbers, len(model.all_weights) - 1)
    return _Subject(model.label_name, Nominal({}, model.label_kind), _LABEL_CODES)


def _range(subject: _Subject, given: Any) -> Range:
    if subject.kind.coded:
        raise BadInput("its values have no order, so list those that may pass")
    given = given.ends() if isinstance(given, Bounds) else given
    ends = {key: value for key, value in given.items() if value is not None}
    if not ends or not ends.keys() <= {"min", "max"}:
        raise BadInput("a range has the key min, max or both")
    low = _bounds(subject.kind, ends["min"])[0] if "min" in ends else -inf
    high = _bounds(subject.kind, ends["max"])[1] if "max" in ends else inf
    if low > high:
        raise BadInput(f"min {quote(ends['min'])} is past max {quote(ends['max'])}")
    return Range(subject.column, low, high)


def _choice(subject: _Subject, given: Any) -> Range | Choice:
    """A value that no sample has is no error: it lets none pass."""
    bounds = [
        _bounds(subject.kind, value) for value in (given if isinstance(given, list | tuple) else [given])
    ]
    if not bounds:
        raise BadInput("the list of values is empty")
    if all(low == high for low, high in bounds):
        return Choice(subject.column, tuple(low for low, _ in bounds if low >= 0 or not subject.kind.coded))
    if len(bounds) > 1:
        raise BadInput("give one day, month or year, or a range with min and max")
    return Range(subject.column, *bounds[0])


def _bounds(kind: Kind, given: object) -> tuple[float, float]:
    """The least and the most that the feature's first column holds for this value."""
    value: Any = kind.parse(given)
    if value is None:
        raise BadInput("a blank matches no sample, so give a value")
    if isinstance(kind, Date):
        return kind.bounds(value)
    number = kind.vocabulary.code(value) if kind.coded else value
    return float(number), float(number)
