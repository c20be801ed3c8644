"""The import preview's form. Its roles are plain inputs, as thousands of form fields would be slow."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from django import forms
from django.http import QueryDict

from classifier.errors import BadInput
from classifier.forms.files import AUTOMATIC, MATCH_INPUT, ReadingForm
from classifier.tables.options import ROLE_OPTIONS, ColumnRole
from classifier.values import MAX_TEXT, quote

_ROLE_INPUT = re.compile(r"role-([0-9]{1,5})")
# The inputs whose value is a column's position, each named as its option is.
_COLUMN_INPUTS = ("label", "group", "time")
_LONGEST_RANGES = 2000
_MOST_COLUMNS = 100_000
_RANGE = re.compile(r"([0-9]{1,5})(?:[-–]([0-9]{1,5}))?")


class ImportForm(ReadingForm):
    name = forms.CharField(required=False, max_length=MAX_TEXT, label="Name of the dataset")
    label_kind = forms.ChoiceField(
        required=False,
        label="Kind of label",
        choices=[AUTOMATIC, ("category", "A category"), ("number", "A number to predict")],
    )
    mode = forms.ChoiceField(
        required=False,
        label="The file’s rows",
        choices=[("append", "Add, or update by key"), ("replace", "Replace all samples")],
    )
    skip_bad_rows = forms.BooleanField(required=False, label="Skip rows that have a bad cell")
    tune = forms.BooleanField(required=False, label="Find the best settings afterwards")

    def propose_label_kind(self, kind: str) -> None:
        if kind and not self["label_kind"].value():
            select = self.fields["label_kind"].widget
            select.choices = [("", f"Automatic: a {kind}"), *select.choices[1:]]

    def roles(self) -> dict[int, str]:
        """The roles that the user chose, by the column's position."""
        inputs = ((_ROLE_INPUT.fullmatch(name), role) for name, role in self.data.items())
        return {int(match[1]): role for match, role in inputs if match and role in ROLE_OPTIONS}

    def options(self) -> dict[str, Any]:
        options, label = super().options(), self.data.get("label", "")
        for name in _COLUMN_INPUTS:
            given = self.data.get(name, "")
            options[name] = f"#{given}" if given.isdecimal() else given
        for position, role in self.roles().items():
            if str(position) != label:
                options.setdefault(ROLE_OPTIONS[role], []).append(f"#{position}")
        # Of several, the last names the samples; the preview then shows what became of the others.
        options["name_column"] = options.get("name_column", [""])[-1]
        return options


def choices_from(posted: QueryDict, earlier: Mapping[str, str]) -> dict[str, str]:
    """What the user chose, with the role for many columns at once given to each of them.

    A column that the page did not list keeps its `earlier` role.
    """
    kept = (*ImportForm.base_fields, "repeats")
    choices = {name: role for name, role in earlier.items() if _ROLE_INPUT.fullmatch(name)}
    choices |= {name: str(posted[name]) for name in posted if name in kept or _is_about_columns(name)}
    if choices.get("repeats", "").isdecimal():
        choices[f"role-{choices.pop('repeats')}"] = ColumnRole.KEY.value
    if (role := posted.get("many_role")) in ROLE_OPTIONS or role == "proposed":
        positions = _positions(str(posted.get("many_columns", "")))
        positions |= {int(each) for each in posted.getlist("pick") if _ROLE_INPUT.fullmatch(f"role-{each}")}
        choices |= {f"role-{position}": role for position in positions}
    return {name: value for name, value in choices.items() if value}


def _positions(text: str) -> set[int]:
    if len(text) > _LONGEST_RANGES:
        raise BadInput(f"The columns’ numbers may take at most {_LONGEST_RANGES:,} characters.")
    # Marks on a line, as a few hundred long ranges would take seconds to add to a set.
    marked = np.zeros(_MOST_COLUMNS, bool)
    for part in set(re.split(r"[\s,;]+", re.sub(r" ?([-–]) ?", r"\1", text))) - {""}:
        if not (match := _RANGE.fullmatch(part)):
            raise BadInput(f"{quote(part)} is not a column’s number, or a range such as 3-20.")
        first, last = sorted((int(match[1]), int(match[2] or match[1])))
        marked[first : last + 1] = True
    return set(np.flatnonzero(marked).tolist())


def _is_about_columns(name: str) -> bool:
    return name in _COLUMN_INPUTS or bool(_ROLE_INPUT.fullmatch(name) or MATCH_INPUT.fullmatch(name))


def split_choices(choices: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Those about the file as a whole, and those about its columns."""
    about_columns = {name: value for name, value in choices.items() if _is_about_columns(name)}
    return {name: choices[name] for name in choices if name not in about_columns}, about_columns


def moved_choices(choices: Mapping[str, str], old: list[str], new: list[str]) -> dict[str, str]:
    """Choices made for the headings `old`, as they apply to `new`. Those for a column that is gone go too."""
    places = {heading: str(position) for position, heading in enumerate(new, 1)}
    positions = {str(position): places.get(heading, "") for position, heading in enumerate(old, 1)}
    moved = {}
    for name, value in choices.items():
        if role := _ROLE_INPUT.fullmatch(name):
            if position := positions.get(role[1]):
                moved[f"role-{position}"] = value
        elif name in _COLUMN_INPUTS and value.isdecimal():
            moved[name] = positions.get(value, "")
        elif not MATCH_INPUT.fullmatch(name) or value.startswith(tuple(f"{each}=" for each in new)):
            moved[name] = value
    return {name: value for name, value in moved.items() if value}
