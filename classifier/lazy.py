"""An attribute that is worked out on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """As `functools.cached_property`, which in Python 3.11 holds one lock for all of a class's objects.

    There, one request's slow step would hold up every other request that reaches the same attribute.
    """

    def __init__(self, make: Callable[[Any], T]):
        self._make = make

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._make.__name__] = self._make(instance)
        return value
