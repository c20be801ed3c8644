"""The ways a request is turned down. Every door shows these to the user as they are."""

from msgspec import Struct


class Error(Struct):
    code: str
    message: str
    fields: dict[str, str]


class Refusal(Exception):
    """A message for the user. `field` names the input at fault; `fields` names several at once."""

    code = "invalid"
    status = 400

    def __init__(self, message: str, *, field: str | None = None, fields: dict[str, str] | None = None):
        super().__init__(message)
        self.message = message
        self.fields = fields or ({field: message} if field else {})

    def describe(self) -> Error:
        return Error(self.code, self.message, self.fields)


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
