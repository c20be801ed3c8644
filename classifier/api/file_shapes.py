"""The multipart bodies, for the OpenAPI schema alone."""

from collections.abc import Sequence
from typing import Any

from rest_framework import serializers as s

from classifier.api.shapes import Shape
from classifier.services.files.file_options import (
    CHOICES,
    CLASSIFY_OPTIONS,
    FLAGS,
    HELP,
    IMPORT_OPTIONS,
    LISTS,
)


def _field(name: str) -> s.Field:
    common: dict[str, Any] = {"required": False, "help_text": HELP[name]}
    if name in LISTS:
        return s.ListField(child=s.CharField(), **common)
    if name in CHOICES:
        return s.ChoiceField(CHOICES[name], **common)
    if name == "first_line":
        return s.IntegerField(min_value=1, **common)
    return s.BooleanField(**common) if name in FLAGS else s.CharField(**common)


def _body(title: str, options: Sequence[str], **more: s.Field) -> type[Shape]:
    return type(title, (Shape,), {"file": s.FileField(), **more, **{name: _field(name) for name in options}})


Import = _body(
    "Import", IMPORT_OPTIONS, dataset=s.SlugField(required=False, help_text="The dataset to add to.")
)
ClassifyFile = _body("ClassifyFile", CLASSIFY_OPTIONS)
