"""Choosing the columns that relate a dataset's rows."""

from collections.abc import Mapping, Sequence

from django import forms
from django.utils.text import Truncator

from classifier.forms.widgets import KeepingSelect

# A column's name is posted after an equals sign, so it cannot be taken for this.
_AUTOMATIC = "auto"
_LONGEST_TITLE = 60


class SplitForm(forms.Form):
    """A column is given by its name: None to have it found, and "" if there is none."""

    group = forms.Field(label="Rows of one subject share", required=False)
    time = forms.Field(label="Rows follow in time by", required=False)

    def __init__(self, names: Sequence[str], **chosen: str | None):
        super().__init__(
            initial={key: _AUTOMATIC if name is None else f"={name}" for key, name in chosen.items()}
        )
        titles = {f"={name}": Truncator(name).chars(_LONGEST_TITLE) for name in names}
        for field in self.fields.values():
            field.widget = KeepingSelect({_AUTOMATIC: "Automatic", "=": "None"} | titles)

    @classmethod
    def columns(cls, posted: Mapping[str, str]) -> dict[str, str | None]:
        sent = {key: posted.get(key, _AUTOMATIC) for key in cls.base_fields}
        return {key: None if value == _AUTOMATIC else value.removeprefix("=") for key, value in sent.items()}
