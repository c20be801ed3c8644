"""Checks on the shape of what a user sent, with errors that name the field."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from msgspec import Meta, Struct

from classifier.errors import BadInput
from classifier.values import MAX_TEXT, check_count, listed, parse_text, quote

Text = Annotated[str, Meta(max_length=MAX_TEXT)]


@contextmanager
def about(field: str) -> Iterator[None]:
    """Pin a complaint about a value on the field that held it."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{field}: {error.message}", fields={field: error.message}) from None


def object_with(data: object, shape: type[Struct] | Collection[str], *, what: str) -> Mapping[str, Any]:
    """`shape` is the one that the API's schema shows, or else the keys."""
    keys = shape.__struct_fields__ if isinstance(shape, type) else shape
    if not isinstance(data, Mapping):
        raise BadInput(f"{what} must be an object with the keys {listed(list(keys), most=12)}.")
    for key in data:
        if key not in keys:
            known = listed(list(keys), most=12)
            raise BadInput(f"{what} has the unknown key {quote(key)}; it takes {known}.", field=key)
    return data


def text_field(value: object, field: str, *, required: bool = False, limit: int = MAX_TEXT) -> str:
    with about(field):
        text = parse_text(value, limit=limit)
        if required and not text:
            raise BadInput("this must not be blank")
    return text


def flag_field(value: object, field: str) -> bool:
    if not isinstance(value, bool):
        raise BadInput(f"{field} must be true or false, not {quote(value)}.", field=field)
    return value


def whole_field(value: object, field: str, *, low: int = 0, high: int = 2**63 - 1) -> int:
    """A whole number, from JSON or from a query string."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        value = int(value)
    return check_count(field, value, low, high)
