"""The OpenAPI schema, made from the types that replies are encoded from and requests are checked by."""

from typing import Any

import msgspec
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiResponse, extend_schema

from classifier.services.answering.results import Failure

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
_components: dict[str, Any] = {}


def json_schema(shape: Any) -> Any:
    """Of a type, or of any one of a tuple of types."""
    shapes = shape if isinstance(shape, tuple) else [shape]
    schemas, components = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    _components.update(components)
    return schemas[0] if len(schemas) == 1 else {"anyOf": list(schemas)}


_ERROR_REPLIES = {status: OpenApiResponse(json_schema(Failure), why) for status, why in _ERRORS.items()}


def documented(reply: Any, *, request: Any = None, status: int = 200, form: Any = None, **more: Any) -> Any:
    """`request` is the type of a JSON body, `form` of a multipart one. A dict of replies stays as it is."""
    replies = reply if isinstance(reply, dict) else {status: reply and json_schema(reply)}
    bodies = {"application/json": request, "multipart/form-data": form}
    body = {media: json_schema(shape) for media, shape in bodies.items() if shape}
    return extend_schema(request=body or None, responses=replies | _ERROR_REPLIES, **more)


def add_components(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"] = dict(sorted(_components.items()))
    return result


class OptionalTokenSchema(AutoSchema):
    def get_auth(self) -> list[Any]:
        """The empty requirement says that public datasets need no token."""
        return [*super().get_auth(), {}]


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "classifier.api.authentication.BearerAuthentication"
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
