"""A form over something stored, which others may change while it is open."""

from collections.abc import Mapping
from contextlib import suppress

import orjson
from django import forms
from django.db.models import Model
from django.http import HttpRequest, QueryDict

from classifier.forms.widgets import SuggestingInput
from classifier.models import Dataset
from classifier.values import quote

Shown = str | bool

_STALE = (
    "Someone else made a change after you opened this page, so nothing was saved. "
    "The form now has what you typed, and their version of the rest. Check it and save again."
)


def text_input(label: str, hint: str = "", widget: forms.Widget | None = None) -> forms.Field:
    """It checks nothing, as the services do that."""
    return forms.Field(label=label, help_text=hint, required=False, widget=widget or SuggestingInput())


class StoredForm(forms.Form):
    """The page carries what was stored when it was opened, which tells the user's edits from others'.

    A field that the user left alone takes the stored value exactly. So it cannot revert a newer edit,
    nor lose the line breaks that a browser drops from a one-line field.
    """

    dataset: Dataset | None

    def __init__(self, request: HttpRequest, fields: dict[str, forms.Field], stored: dict[str, Shown]):
        """`stored` has the present value of each field that stands for something stored."""
        self.user, self.stored = request.user, stored
        self.opened = _opened(request.POST) or stored
        data = self._merge(request.POST, fields) if request.method == "POST" else None
        super().__init__(data, initial=stored)
        self.fields.update(fields)

    def save(self) -> Model:
        """Write through a service, which may refuse."""
        raise NotImplementedError

    @property
    def stored_json(self) -> str:
        return orjson.dumps(self.stored).decode()

    def faulty_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.errors if name in self.fields]

    def _merge(self, posted: QueryDict, fields: Mapping[str, forms.Field]) -> Mapping[str, object]:
        data = {}
        for name, field in fields.items():
            typed = field.widget.value_from_datadict(posted, {}, name)
            if typed is None or typed == _as_posted(self.opened.get(name, ""), field.widget):
                data[name] = self.stored.get(name, "")
            else:
                data[name] = typed.replace("\r\n", "\n") if isinstance(typed, str) else typed
        return data

    def clean(self) -> None:
        newer = [name for name, value in self.stored.items() if value != self.opened.get(name, "")]
        if newer or self.opened.keys() - self.stored.keys():
            self.add_error(None, _STALE)
        for name in newer:
            self.add_error(name, f"Someone else changed this to {_described(self.stored[name])}.")


def _opened(posted: QueryDict) -> dict[str, Shown]:
    with suppress(orjson.JSONDecodeError):
        if isinstance(opened := orjson.loads(str(posted.get("opened"))), dict):
            return opened
    return {}


def _as_posted(value: Shown, widget: forms.Widget) -> Shown:
    """What a browser sends back for a field that was drawn with this value."""
    if not isinstance(value, str):
        return value
    line_break = "\r\n" if isinstance(widget, forms.Textarea) else ""
    return value.replace("\r\n", "\n").replace("\r", "\n").replace("\n", line_break)


def _described(value: Shown) -> str:
    if isinstance(value, bool):
        return "ticked" if value else "unticked"
    return quote(value) if value else "a blank"
