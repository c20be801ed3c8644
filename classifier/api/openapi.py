from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema

from classifier.api.shapes import ErrorReply

_ERRORS = {
    400: "The input cannot be used",
    401: "A token is needed, or the one given is unknown",
    403: "The user's role does not allow it",
    404: "It does not exist, or the user may not see it",
    409: "It clashes with what is stored",
    413: "It is past a limit",
    429: "Too much at once: wait for Retry-After seconds",
    503: "The server's disk is full, or its database is down",
}


class SchemaWithErrors(AutoSchema):
    """Any route may answer with any of the errors."""

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        errors = {
            str(status): self._get_response_for_code(ErrorReply, status) | {"description": description}
            for status, description in _ERRORS.items()
        }
        return super()._get_response_bodies(direction) | errors

    def get_auth(self) -> list[Any]:
        """The empty requirement says that public datasets need no token."""
        return [*super().get_auth(), {}]


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "classifier.api.authentication.BearerAuthentication"
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
