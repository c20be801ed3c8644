"""The values of one item or sample, as a user typed or sent them."""

import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, compress, starmap
from typing import Any

import numpy as np

from classifier.errors import MOST_FIELDS, BadInput
from classifier.kinds.base import Value
from classifier.kinds.numeric import are_plain_numbers
from classifier.services.store.schema import Schema
from classifier.values import LONGEST_SPELLING, MAX_MAGNITUDE, counted, fold, listed, quote

GivenValues = dict[str, Value] | list[Value]
_MANY_ITEMS = 8


class ParsedValues(dict[int, Value]):
    """What a form has parsed already. By feature id, so a feature added meanwhile cannot shift them."""


def parse_values(
    schema: Schema, given: object, *, base: Sequence[Value] | None = None, is_item: bool = False
) -> list[Value]:
    """One checked value for each feature, from a full list or from {name: value} laid over `base`.

    Every bad value is named in the error's `fields`, by its feature. An item may be a whole row of the
    imported table: its other columns are passed over. A sample may not, as they would be lost.
    """
    if isinstance(given, ParsedValues):
        return [given.get(feature.pk) for feature in schema.features]
    values, problems = _in_feature_order(schema, given, base, is_item)
    if not (problems or schema.layout.converted) and are_plain_numbers(values, or_blank=True):
        return values
    for place, kind in enumerate(schema.kinds):
        try:
            values[place] = kind.parse(values[place])
        except BadInput as error:
            problems[schema.names[place]] = error.message
    if problems:
        named = [f"{quote(name)}: {problem}" for name, problem in list(problems.items())[:5]]
        raise BadInput("; ".join(named) + ".", fields=problems)
    return values


def parse_items(schema: Schema, items: Sequence[object]) -> tuple[Any, dict[int, BadInput]]:
    """A row of values for each item, blank for one that has an error."""
    with suppress(BadInput):
        if (rows := _parse_together(schema, items)) is not None:
            return rows, {}
    rows, errors = [], {}
    for item, given in enumerate(items):
        try:
            rows.append(parse_values(schema, given, is_item=True))
        except BadInput as error:
            # Its traceback would keep the whole request alive until the next full collection.
            errors[item] = error.with_traceback(None)
            rows.append([None] * len(schema.names))
    return rows, errors


def _parse_together(schema: Schema, items: Sequence[Any]) -> Any:
    """With no Python call for each value. None, or BadInput, if the items must be taken one by one."""
    rows, types = items, set(map(type, items))
    if not types <= {list, dict}:
        return None
    if dict in types:
        rows, problems = zip(*(_in_feature_order(schema, each, None, True) for each in items), strict=True)
        if any(problems):
            return None
    if not schema.layout.converted and (numbers := _as_numbers(rows, len(schema.names))) is not None:
        return numbers
    if len(rows) < _MANY_ITEMS or set(map(len, rows)) != {len(schema.names)}:
        return None
    columns = zip(schema.kinds, zip(*rows, strict=True), strict=True)
    return list(zip(*(kind.parse_all(cells) for kind, cells in columns), strict=True))


def _as_numbers(rows: Sequence[list], width: int) -> np.ndarray | None:
    """Packing checks each row's length and types, and is quicker than numpy's own ways to read a list."""
    try:
        numbers = np.frombuffer(b"".join(starmap(struct.Struct(f"{width}d").pack, rows))).reshape(
            len(rows), width
        )
    except struct.error:
        return None
    # It would take True and False for 1 and 0.
    suspect = (numbers == 0) | (numbers == 1)
    if suspect.any() and bool in set(map(type, chain.from_iterable(compress(rows, suspect.any(axis=1))))):
        return None
    return numbers if abs(numbers).max(initial=0) <= MAX_MAGNITUDE else None


def _is_other_column(schema: Schema, name: str, place: int | None, given: Mapping) -> bool:
    """`place` is that of the feature that the name could mean, which it does unless that is given too."""
    if place is not None and (schema.names[place] == name or schema.names[place] not in given):
        return False
    return len(name) <= LONGEST_SPELLING and fold(name) in schema.other_columns


def _in_feature_order(
    schema: Schema, given: object, base: Sequence[Value] | None, is_item: bool
) -> tuple[list, dict[str, str]]:
    width = len(schema.features)
    if isinstance(given, list):
        if len(given) != width:
            message = f"values has {counted(len(given), 'value')} for {counted(width, 'feature')}"
            raise BadInput(f"{message}: {listed(schema.names)}.", field="values")
        return list(given), {}
    if not isinstance(given, Mapping):
        raise BadInput("values must be an object of feature names and values, or a list.", field="values")
    if list(given) == schema.names:
        return list(given.values()), {}
    values, problems, seen = list(base or [None] * width), dict[str, str](), set()
    for name, value in given.items():
        if len(problems) == MOST_FIELDS:
            break
        place = schema.place(name) if len(name) <= LONGEST_SPELLING else None
        if is_item and _is_other_column(schema, name, place, given):
            continue
        if place is None:
            problems[name] = "there is no such feature" + (
                "" if problems else f"; the features are {listed(schema.names)}"
            )
        elif place in seen:
            problems[name] = "this feature is given twice"
        else:
            seen.add(place)
            values[place] = value
    return values, problems
