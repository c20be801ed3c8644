"""The estimators' parameters, checked against the columns of X."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import msgspec
import numpy as np

from classifier.errors import BadInput
from classifier.estimators.features import EXTRA, Features, Wanted
from classifier.estimators.frames import Frame, arrow_column, as_texts
from classifier.kinds import KINDS
from classifier.knn.settings import check_weight
from classifier.values import check_count, listed, quote


def plain(value: Any) -> Any:
    """In Python's own types: `np.True_` is True, and a series or a set is a list."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        return value.item()
    return list(map(plain, value)) if isinstance(value, Collection) and not isinstance(value, str) else value


def given_flag(value: object, parameter: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise BadInput(f"{parameter} must be True or False, not {quote(value)}", field=parameter)
    return bool(value)


def position(column: object, headings: list[Hashable] | None, width: int, parameter: str) -> int:
    """A text is a column's name, and a number its position from 0."""
    if not isinstance(column, str):
        return check_count(parameter, column, 0, width - 1)
    if column not in (headings or ()):
        known = f"Its columns are {listed(list(map(quote, headings)))}" if headings else "It has no names"
        raise BadInput(f"{parameter}: X has no column {quote(column)}. {known}.", field=parameter)
    return (headings or []).index(column)


def given_kinds(frame: Frame, nominal: Any, kinds: Any, groups: Any) -> dict[int, Wanted]:
    """By the position of the column. One that names the groups is not measured unless asked for."""
    if not isinstance(kinds, Mapping | None):
        raise BadInput('kinds must be a dict, such as {"zip": "nominal"}.', field="kinds")
    columns = np.ravel(np.array(() if nominal is None else nominal, object))
    given = {position(each, frame.names, frame.width, "nominal"): Wanted("nominal") for each in columns}
    for column, kind in (kinds or {}).items():
        given[position(column, frame.names, frame.width, "kinds")] = _wanted(kind)
    if isinstance(groups, str):
        given.setdefault(position(groups, frame.names, frame.width, "groups"), Wanted(EXTRA))
    return given


def _wanted(given: object) -> Wanted:
    """A kind's name, or a dict with that as `kind` and the kind's options beside it."""
    options = dict(given) if isinstance(given, Mapping) else {"kind": given}
    if (kind := options.pop("kind", None)) not in (*KINDS, EXTRA):
        raise BadInput(f"kinds: {quote(kind)} is not one of {', '.join([*KINDS, EXTRA])}.", field="kinds")
    try:
        KINDS.get(kind, KINDS["numeric"])(options)
    except msgspec.ValidationError as error:
        raise BadInput(f"kinds: the options do not suit the kind {kind}: {error}.", field="kinds") from None
    return Wanted(kind, options)


def column_kinds(frame: Frame, given: dict[int, Wanted], *, tune: bool) -> list[Wanted]:
    """An array holds numbers unless told otherwise. So does an untuned table that could be such an array."""
    if frame.names and (tune or frame.numbers is None):
        from classifier.estimators.proposing import holds_numbers, propose  # It loads the importer.

        untold = (frame.column(at, numeric=True) for at in range(frame.width) if at not in given)
        if tune or not all(map(holds_numbers, untold)):
            return propose(frame, given)
    return [given.get(at, Wanted()) for at in range(frame.width)]


def given_weights(weights: Any, features: Features) -> dict[int, float]:
    """By the position of the column."""
    if weights is None:
        return {}
    headings, width = features.headings, features.width
    # A series that is indexed by the columns' names may list them in any order.
    is_named = (
        headings
        and hasattr(weights, "iloc")
        and all(isinstance(key, str) and key in headings for key in weights.index)
    )
    if isinstance(weights, Mapping) or is_named:
        pairs = [(position(column, headings, width, "weights"), each) for column, each in weights.items()]
        if unmeasured := [at for at, weight in pairs if at not in features.sources and weight]:
            column = quote(headings[unmeasured[0]] if headings else unmeasured[0])
            raise BadInput(f"weights: {column} is not measured. Give it a kind in `kinds`.", field="weights")
    elif np.shape(weights) == (width,):
        pairs = list(enumerate(weights))
    else:
        raise BadInput(f"weights needs one number for each of the {width} columns", field="weights")
    return {at: check_weight(weight) for at, weight in pairs}


def given_relations(frame: Frame, groups: Any, time: Any) -> dict[str, Any]:
    """As `Fitted.related` holds them."""
    related = {}
    for key, parameter, given in (("group", "groups", groups), ("time", "time", time)):
        if isinstance(given, str):
            related[key] = frame.name(position(given, frame.names, frame.width, parameter))
        elif given is not None:
            if np.ndim(given) != 1 or len(given) != frame.count:
                raise BadInput(f"{parameter} needs one value for each of the {frame.count} rows of X.")
            related[key] = as_texts(arrow_column(given))
    return related
