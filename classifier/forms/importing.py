"""The import preview's form. Its roles are plain inputs, as thousands of form fields would be slow."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from classifier.errors import BadInput
from classifier.forms.files import ReadingForm
from classifier.tables.options import ROLE_OPTIONS
from classifier.values import MAX_TEXT, quote

_ROLE_INPUT = re.compile(r"role-([0-9]{1,5})")
_RANGE = re.compile(r"([0-9]{1,4})(?:[-–]([0-9]{1,4}))?")


class ImportForm(ReadingForm):
    name = forms.CharField(required=False, max_length=MAX_TEXT, label="Name of the dataset")
    mode = forms.ChoiceField(
        required=False,
        label="The file’s rows",
        choices=[("append", "Add to the samples, or update them by key"), ("replace", "Replace all samples")],
    )
    skip_bad_rows = forms.BooleanField(required=False, label="Skip rows that have a bad cell")
    tune = forms.BooleanField(required=False, label="Find the best settings afterwards")

    def roles(self) -> dict[int, str]:
        """The roles that the user chose, by the column's position."""
        inputs = ((_ROLE_INPUT.fullmatch(name), role) for name, role in self.data.items())
        return {int(match[1]): role for match, role in inputs if match and role in ROLE_OPTIONS}

    def options(self) -> dict[str, Any]:
        options, label = super().options(), self.data.get("label", "")
        options["label"] = label and f"#{label}"
        for position, role in self.roles().items():
            if str(position) != label:
                options.setdefault(ROLE_OPTIONS[role], []).append(f"#{position}")
        # Of several, the last names the samples; the preview then shows what became of the others.
        options["name_column"] = options.get("name_column", [""])[-1]
        return options


def choices_from(posted: QueryDict) -> dict[str, str]:
    """What the user chose, with the role for many columns at once given to each of them."""
    kept = (*ImportForm.base_fields, "label", "columns")
    choices = {name: str(posted[name]) for name in posted if name in kept or _ROLE_INPUT.fullmatch(name)}
    if (role := posted.get("many_role")) in ROLE_OPTIONS or role == "proposed":
        positions = _positions(" ".join([*posted.getlist("pick"), posted.get("many_columns", "")]))
        choices |= {f"role-{position}": role for position in positions}
    return {name: value for name, value in choices.items() if value}


def _positions(text: str) -> set[int]:
    positions: set[int] = set()
    for part in set(re.split(r"[\s,;]+", re.sub(r" ?([-–]) ?", r"\1", text))) - {""}:
        if not (match := _RANGE.fullmatch(part)):
            raise BadInput(f"{quote(part)} is not a column’s number, or a range such as 3-20.")
        first, last = sorted((int(match[1]), int(match[2] or match[1])))
        positions.update(range(first, last + 1))
    return positions


def without_roles(choices: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in choices.items() if name in ImportForm.base_fields}
