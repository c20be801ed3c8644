"""The item to classify, and the settings to classify it with."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms

from classifier.errors import BadInput
from classifier.forms import links
from classifier.forms.errors import showing_refusals
from classifier.forms.features import feature_fields, field_name, read_values
from classifier.forms.filters import ROW_FIELD, FilterRows
from classifier.forms.settings import read_settings, setting_fields, setting_texts
from classifier.forms.widgets import SuggestingInput, TextBox
from classifier.kinds.base import Value
from classifier.knn.model import Model
from classifier.knn.settings import check_metric
from classifier.lazy import lazy
from classifier.services.answering.models import model_of
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.salience import leading_features
from classifier.services.store.cells import ParsedValues
from classifier.services.store.datasets import SETTING_NAMES
from classifier.services.store.schema import Schema
from classifier.values import listed, quote

_MOST_UNFOLDED = 10
# A browser takes seconds over tens of thousands of fields, and nobody types in them.
_WIDEST_DRAWN_WHOLE, _DRAWN_OF_WIDE = 1000, 100
_LONGEST_SHORT_NAME = 32
_MOST_SUGGESTED_LABELS = 500


def texts_of(schema: Schema, values: Sequence[Value]) -> dict[str, str]:
    """An item as the form would send it."""
    pairs = zip(schema.features, values, strict=True)
    return {field_name(feature): "" if value is None else str(value) for feature, value in pairs}


class ItemForm(forms.Form):
    """Bound if there are any texts, which go by field. A setting that they lack is the dataset's own."""

    def __init__(self, snapshot: Snapshot, texts: Mapping[str, str]):
        self.snapshot, self.schema = snapshot, snapshot.schema
        self.field_names = [field_name(feature) for feature in self.schema.features]
        self._defaults = setting_texts(self.schema.settings)
        self.filter = FilterRows(self.schema, texts)
        wide = len(self.field_names) > _WIDEST_DRAWN_WHOLE
        places = leading_features(snapshot, _DRAWN_OF_WIDE if wide else _WIDEST_DRAWN_WHOLE)
        fields = feature_fields(snapshot, new_values=False, places=places)
        fields |= setting_fields(self.schema.settings) | self.filter.fields(places)
        unknown = texts.keys() - fields.keys() - set(self.field_names)
        self._unknown = [
            key for key in texts if key in unknown and texts[key] and not ROW_FIELD.fullmatch(key)
        ]
        super().__init__({**self._defaults, **texts} if texts else None)
        self.fields = fields
        self.values: ParsedValues | None = None
        self.settings = self.schema.settings
        self.filter_options: dict[str, Any] = {}

    @lazy
    def model(self) -> Model:
        return model_of(self.snapshot, evaluation_stamp="")

    def clean(self) -> None:
        if self._unknown:
            keys = listed([quote(key) for key in self._unknown])
            message = f"The dataset has no such feature as {keys}. It may have been removed since."
            self.add_error(None, message)
        self.values = read_values(self, self.schema, self.data)
        self.settings = read_settings(self, self.schema.settings)
        with showing_refusals(self):
            check_metric(self.settings.metric, self.schema.layout.types, self.schema.weights)
        self.filter_options = self.filter.read(self, self.model)

    @lazy
    def _leading_names(self) -> list[str]:
        return [self.field_names[place] for place in leading_features(self.snapshot, _MOST_UNFOLDED)]

    def leading_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._leading_names]

    @lazy
    def other_fields(self) -> list[forms.BoundField]:
        self.is_valid()  # Checking may add fields.
        drawn = self.fields.keys() - set(self._leading_names)
        return [self[name] for name in self.field_names if name in drawn]

    @lazy
    def undrawn(self) -> dict[int, str]:
        """By slot, the texts of the features that a very wide form has no field for."""
        if len(self.other_fields) + len(self._leading_names) == len(self.field_names):
            return {}
        pairs = zip(self.schema.features, self.field_names, strict=True)
        return {feature.slot: self.data.get(name, "") for feature, name in pairs if name not in self.fields}

    def undrawn_count(self) -> int:
        return sum(map(bool, self.undrawn.values()))

    def packed_undrawn(self) -> str:
        return links.pack(self.undrawn)

    def filter_fields(self) -> list[list[forms.BoundField]]:
        return [[self[f"{key}{n}"] for key in ("on", "is", "to")] for n in self.filter.numbers]

    def has_texts(self) -> bool:
        """Similar texts say more than their plot does, so they come first."""
        return any(self.schema.features[place].weight for place in self.schema.layout.textual)

    def has_groups(self) -> bool:
        """Whether a filter is likely to be wanted. If not, it is folded away with the settings."""
        return bool(self.schema.layout.coded or len(self.model.dates))

    def has_long_names(self) -> bool:
        """As a survey's questions are, which need the form's whole width."""
        return max(map(len, self.schema.names)) > _LONGEST_SHORT_NAME

    def setting_fields(self) -> list[forms.BoundField]:
        unused = "balanced" if self.schema.dataset.predicts_number else ""
        return [self[name] for name in SETTING_NAMES if name != unused]

    def faulty_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.errors if name in self.fields]

    def others_faulty(self) -> bool:
        return any(field.name in self.errors for field in self.other_fields)

    def own_settings(self) -> dict[str, str]:
        """Those that differ from the dataset's, as typed."""
        return {name: typed for name, text in self._defaults.items() if (typed := self[name].value()) != text}

    def is_blank(self) -> bool:
        return self.is_valid() and all(value is None for value in (self.values or {}).values())

    def to_save(self) -> ParsedValues | None:
        if self.is_bound and self.errors:
            raise BadInput("Correct the item first.")
        if not self.is_bound or self.is_blank():
            raise BadInput("Fill in at least one of the item's values.")
        return self.values

    def marker(self) -> str:
        return links.marker_for(self.schema)

    @lazy
    def query(self) -> str:
        """The item, its filter and every setting, since the dataset's own may change. Check it first."""
        values = [self.data.get(name, "").strip() for name in self.field_names]
        return links.query_for(self.schema, values, self.filter.texts() | setting_texts(self.settings))

    def link(self) -> str:
        return links.link_to(self.schema.dataset.get_absolute_url(), self.query)


class PasteForm(forms.Form):
    row = forms.Field(
        label="A row of your table",
        help_text="The values in the features' order, or any columns under their headings.",
        required=False,
        widget=TextBox({"rows": 3, "spellcheck": "false", "form": "item"}),
    )


class SaveForm(forms.Form):
    """What an item lacks to be a sample. The label starts empty: a prediction is no true label."""

    label = forms.Field(required=False)
    name = forms.Field(label="Name (optional)", required=False, widget=SuggestingInput)

    def __init__(self, schema: Schema, data: Mapping[str, str] | None = None, **options: Any):
        super().__init__(data, **options)
        suggestions = [each.text for each in schema.used_labels[:_MOST_SUGGESTED_LABELS]]
        self.fields["label"].widget = SuggestingInput(suggestions)
        self.fields["label"].label = f"Its true {schema.dataset.label_name}"
        for field in self.fields.values():
            field.widget.attrs["form"] = "item"
