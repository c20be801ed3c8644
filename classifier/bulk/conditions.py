"""`where` and `same` as a command or an upload gives them: in texts."""

import re
from collections.abc import Sequence

import orjson

from classifier.errors import BadInput
from classifier.knn.reading.where import Test, where_of
from classifier.values import quote

_SIGNS: dict[str, Test] = {">=": "min", "<=": "max", "=": "is"}
_CONDITION = re.compile(r"(.+?)(>=|<=|=)(.*)", re.DOTALL)


def filter_values(where: Sequence[str], same: Sequence[str]) -> dict[str, object]:
    """Both as the API takes them. One text may hold the API's own JSON."""
    given: dict[str, object] = {}
    if where:
        is_json = len(where) == 1 and where[0].startswith("{")
        given["where"] = _json(where[0], "where") if is_json else where_of(map(_condition, where))
    if same:
        given["same"] = _json(same[0], "same") if len(same) == 1 and same[0].startswith('["') else list(same)
    return given


def _json(text: str, option: str) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"{option} is not valid JSON: {error}.", field=option) from None


def _condition(text: str) -> tuple[str, Test, str]:
    if not (found := _CONDITION.fullmatch(text)):
        raise BadInput(f"where: {quote(text)} is not name=value, name>=value or name<=value.", field="where")
    return found[1].strip(), _SIGNS[found[2]], found[3].strip()
