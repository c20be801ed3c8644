"""The ways a request is turned down. Every door shows these to the user as they are."""

from itertools import islice

from msgspec import Struct

MOST_FIELDS = 20
_LONGEST_NAME = 200


class Error(Struct):
    code: str
    message: str
    fields: dict[str, str]


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


class Refusal(Exception):
    """A message for the user. `field` names the input at fault; `fields` names several at once."""

    code = "invalid"
    status = 400

    def __init__(self, message: str, *, field: str | None = None, fields: dict[str, str] | None = None):
        super().__init__(message)
        self.message = message
        self.fields = fields or ({field: message} if field else {})

    def describe(self, *, brief: bool = False) -> Error:
        """Short, whatever was sent: a reply must not be many times the size of a bad request."""
        longest, most = (150, 1) if brief else (4000, MOST_FIELDS)
        fields = islice(self.fields.items(), most)
        shown = {_cut(name, _LONGEST_NAME): _cut(problem, longest) for name, problem in fields}
        return Error(self.code, _cut(self.message, longest), shown)


class BadInput(Refusal, ValueError):
    """The input cannot be used as given."""


class SignInNeeded(Refusal):
    code = "not_authenticated"
    status = 401


class Forbidden(Refusal):
    code = "forbidden"
    status = 403


class NotFound(Refusal):
    code = "not_found"
    status = 404


class Conflict(Refusal):
    """The request is sound, but not in the dataset's present state."""

    code = "conflict"
    status = 409


class TooLarge(Refusal):
    code = "too_large"
    status = 413


class Busy(Refusal):
    """The same request may succeed a little later."""

    code = "busy"
    status = 429


class Unavailable(Refusal):
    """The server's disk or database is out of order."""

    code = "unavailable"
    status = 503
