"""The item to classify, and the settings to classify it with."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from django import forms

from classifier.forms import links
from classifier.forms.features import SuggestingInput, feature_fields, field_name, read_values
from classifier.forms.settings import read_settings, setting_fields, setting_texts
from classifier.kinds.base import Value
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.salience import leading_features
from classifier.services.store.cells import ParsedValues
from classifier.services.store.datasets import SETTING_NAMES
from classifier.services.store.schema import Schema
from classifier.values import listed, quote

# Mail programs and other sites add their own keys to the links that people share.
_NOT_OF_THE_ITEM = re.compile(r"item|csrfmiddlewaretoken|utm_\w+|\w+clid")
_MOST_UNFOLDED = 10
_LONGEST_SHORT_NAME = 32
_MOST_SUGGESTED_LABELS = 500


def texts_of(schema: Schema, values: Sequence[Value]) -> dict[str, str]:
    """An item as the form would send it."""
    pairs = zip(schema.features, values, strict=True)
    return {field_name(feature): "" if value is None else str(value) for feature, value in pairs}


class ItemForm(forms.Form):
    """Bound if `data` has settings, a packed item, or values by field or by feature name.

    A setting that it lacks is the dataset's own.
    """

    def __init__(self, snapshot: Snapshot, data: Mapping[str, str]):
        self.snapshot, self.schema = snapshot, snapshot.schema
        self.field_names = [field_name(feature) for feature in self.schema.features]
        self._defaults = setting_texts(self.schema.settings)
        fields = feature_fields(snapshot, new_values=False) | setting_fields(self.schema.settings)
        given = links.unpack(data["item"]) if "item" in data else {}
        for key, text in data.items():
            if key not in fields and key != "item" and (place := self.schema.place(key)) is not None:
                given[self.field_names[place]] = text
            elif not _NOT_OF_THE_ITEM.fullmatch(key):
                given[key] = text
        self._unknown = [key for key, text in given.items() if text and key not in fields]
        super().__init__(self._defaults | given if given else None)
        self.fields = fields
        self.values: ParsedValues | None = None
        self.settings = self.schema.settings

    def clean(self) -> None:
        if self._unknown:
            keys = listed([quote(key) for key in self._unknown])
            message = f"The dataset has no such feature as {keys}. It may have been removed since."
            self.add_error(None, message)
        self.values = read_values(self, self.schema)
        self.settings = read_settings(self, self.schema.settings)

    def leading_fields(self) -> list[forms.BoundField]:
        return [self[self.field_names[place]] for place in leading_features(self.snapshot, _MOST_UNFOLDED)]

    def other_fields(self) -> list[forms.BoundField]:
        leading = {field.name for field in self.leading_fields()}
        return [self[name] for name in self.field_names if name not in leading]

    def has_long_names(self) -> bool:
        """As a survey's questions are, which need the form's whole width."""
        return max(map(len, self.schema.names)) > _LONGEST_SHORT_NAME

    def setting_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in SETTING_NAMES]

    def faulty_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.errors if name in self.fields]

    def others_faulty(self) -> bool:
        return any(field.name in self.errors for field in self.other_fields())

    def settings_touched(self) -> bool:
        return any(self[name].value() != text for name, text in self._defaults.items())

    @cached_property
    def _by_slot(self) -> dict[int, str]:
        return {each.slot: self.data.get(field_name(each), "").strip() for each in self.schema.features}

    @cached_property
    def query(self) -> str:
        """The item, and the settings that are not the dataset's own. The form must have been checked."""
        changed = setting_texts(self.settings).items() - self._defaults.items()
        return links.query_for(self._by_slot, dict(sorted(changed)))

    def packed(self) -> str:
        return links.pack(self._by_slot)

    def link(self) -> str:
        return links.link_to(self.schema.dataset.get_absolute_url(), self.query)


class PasteForm(forms.Form):
    row = forms.Field(
        label="A row of your table",
        help_text="The values in the features' order, or any columns under their headings.",
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
    )


class SaveForm(forms.Form):
    """What an item lacks to be a sample."""

    label = forms.Field(required=False)
    name = forms.Field(label="Name (optional)", required=False)

    def __init__(self, schema: Schema, data: Mapping[str, str] | None = None, *, label: str = ""):
        super().__init__(data, initial={"label": label})
        suggestions = [each.text for each in schema.used_labels[:_MOST_SUGGESTED_LABELS]]
        self.fields["label"].widget = SuggestingInput(suggestions)
        self.fields["label"].label = f"Its true {schema.dataset.label_name}"
