"""The values of one item or sample, as a user typed or sent them."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from classifier.errors import BadInput
from classifier.services.store.schema import Schema, Value
from classifier.services.store.vocabulary import Vocabulary
from classifier.values import MAX_MAGNITUDE, counted, listed, parse_nominal, parse_number, quote

_PLAIN_NUMBERS = {int, float}


def parse_values(schema: Schema, given: object, *, base: Sequence[Value] | None = None) -> list[Value]:
    """One checked value for each feature, from a full list or from {name: value} laid over `base`.

    Every bad value is named in the error's `fields`, by its feature.
    """
    values, problems = _in_feature_order(schema, given, base)
    if not (problems or schema.nominal_columns) and _are_plain_numbers(values):
        return values
    for column, feature in enumerate(schema.features):
        try:
            values[column] = (parse_nominal if feature.nominal else parse_number)(values[column])
        except BadInput as error:
            problems[feature.name] = error.message
    if problems:
        named = [f"{quote(name)}: {problem}" for name, problem in list(problems.items())[:5]]
        raise BadInput("; ".join(named) + ".", fields=problems)
    return values


def _in_feature_order(
    schema: Schema, given: object, base: Sequence[Value] | None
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
    values, problems, seen = list(base or [None] * width), {}, set()
    for name, value in given.items():
        column = schema.column(name)
        if column is None:
            problems[name] = f"there is no such feature; the features are {listed(schema.names)}"
        elif column in seen:
            problems[name] = "this feature is given twice"
        else:
            seen.add(column)
            values[column] = value
    return values, problems


def _are_plain_numbers(values: list) -> bool:
    """Passes what scripts usually send without a Python call for each value. NaN fails the comparison."""
    return set(map(type, values)) <= _PLAIN_NUMBERS and sum(map(abs, values)) <= MAX_MAGNITUDE


def encode_items(
    schema: Schema, rows: Sequence[Sequence[Value]], vocabularies: Mapping[int, Vocabulary] | None = None
) -> NDArray[np.float64]:
    """Parsed rows as the engine takes them, [n, d]: NaN for a blank, and -1 for a text never stored.

    `vocabularies`, by feature id, stand in for the schema's after new texts were stored.
    """
    if schema.nominal_columns:
        coded = [list(row) for row in rows]
        for column in schema.nominal_columns:
            vocabulary = (
                vocabularies[schema.features[column].pk] if vocabularies else schema.vocabulary(column)
            )
            for row in coded:
                if isinstance(text := row[column], str):
                    row[column] = vocabulary.code(text)
        rows = coded
    return np.array(rows, np.float64).reshape(len(rows), len(schema.features))
