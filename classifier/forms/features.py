"""One typed field for each feature, for an item to classify or a sample to edit."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from classifier.errors import BadInput
from classifier.forms.errors import as_sentence
from classifier.models import Feature
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.overview import commonest_values
from classifier.services.store.cells import parse_values
from classifier.services.store.schema import Schema, Value
from classifier.values import fold, number_text

_MOST_CHOICES_A_FIELD = 200
_MOST_CHOICES_A_FORM = 20_000


class SuggestingInput(forms.TextInput):
    """Takes any text. Drawn without a template, which would cost a wide dataset's form a second."""

    def __init__(self, suggestions: Sequence[str] = ()):
        super().__init__({"autocomplete": "off"})
        self.suggestions = suggestions

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        attrs = self.build_attrs(self.attrs, attrs) | {"name": name, "value": self.format_value(value)}
        if not self.suggestions:
            return format_html('<input type="text"{}>', flatatt(attrs))
        options = format_html_join("", '<option value="{}">', ((text,) for text in self.suggestions))
        return format_html(
            '<input type="text"{0} list="{1}_list"><datalist id="{1}_list">{2}</datalist>',
            flatatt(attrs),
            name,
            options,
        )


class KeepingSelect(forms.Widget):
    """A list that also shows the value it is given, which a pasted row or an old link may have brought."""

    def __init__(self, texts: Sequence[str]):
        super().__init__()
        self.texts = texts

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str | None:
        """Browsers rewrite the line breaks in a choice, which would make it a value never seen."""
        sent = data.get(name)
        lines = (sent or "").splitlines()
        return next((text for text in self.texts if len(lines) > 1 and text.splitlines() == lines), sent)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = self.format_value(value) or ""
        texts = dict.fromkeys(["", *self.texts, chosen])
        options = format_html_join(
            "",
            '<option value="{}"{}>{}</option>',
            ((text, " selected" * (text == chosen), text or "(blank)") for text in texts),
        )
        attrs = self.build_attrs(self.attrs, attrs) | {"name": name}
        return format_html("<select{}>{}</select>", flatatt(attrs), options)


def field_name(feature: Feature) -> str:
    """By slot, so that a link outlives a renaming and no feature can clash with another field."""
    return f"f{feature.slot}"


def feature_fields(
    snapshot: Snapshot, *, initial: Mapping[str, Value] | None = None, new_values: bool = True
) -> dict[str, forms.Field]:
    """By `field_name`. `initial` goes by feature name. Without `new_values`, short lists are closed."""
    schema = snapshot.schema
    most = min(_MOST_CHOICES_A_FIELD, _MOST_CHOICES_A_FORM // max(1, len(schema.nominal_columns)))
    fields = {}
    for column, feature in enumerate(schema.features):
        widget: forms.Widget
        if feature.nominal:
            texts = sorted(commonest_values(snapshot, column, most)[0], key=fold)
            count = np.count_nonzero(snapshot.samples.code_counts(column))
            widget = SuggestingInput(texts) if new_values or not 0 < count <= most else KeepingSelect(texts)
            hint = f"Any of {count:,} values" if count > most else ""
        else:
            widget, hint = SuggestingInput(), _range_hint(snapshot, column)
        fields[field_name(feature)] = forms.Field(
            label=feature.name,
            label_suffix="",
            required=False,
            widget=widget,
            help_text=hint if feature.weight else "Not counted: its weight is 0",
            initial=(initial or {}).get(feature.name),
        )
    return fields


def read_values(form: forms.BaseForm, schema: Schema) -> list[Value] | None:
    """For a form's `clean`: the values in feature order, or None after putting errors beside fields."""
    names = {feature.name: field_name(feature) for feature in schema.features}
    try:
        return parse_values(schema, [form.cleaned_data.get(name) for name in names.values()])
    except BadInput as error:
        for feature, problem in error.fields.items():
            form.add_error(names[feature], as_sentence(problem))
        return None


def rounded(number: float, digits: int = 4) -> str:
    """To so many significant digits, but never coarser than a whole number."""
    whole = 10**digits <= abs(number) < 1e15
    return number_text(round(number) if whole else float(f"{number:.{digits}g}"))


def _range_hint(snapshot: Snapshot, column: int) -> str:
    stats = snapshot.samples.stats
    if not stats.count[column]:
        return "A number"
    low, high = rounded(stats.low[column], 7), rounded(stats.high[column], 7)
    return f"Always {low}" if stats.constant[column] else f"{low} to {high}"
