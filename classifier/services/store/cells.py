"""The values of one item or sample, as a user typed or sent them."""

from collections.abc import Mapping, Sequence

from classifier.errors import MOST_FIELDS, BadInput
from classifier.kinds.base import Value
from classifier.kinds.numeric import are_plain_numbers
from classifier.services.store.schema import Schema
from classifier.values import LONGEST_SPELLING, counted, fold, listed, quote

GivenValues = dict[str, Value] | list[Value]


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
    if not (problems or schema.layout.converted) and are_plain_numbers(values):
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
