"""One typed field for each feature, for an item to classify or a sample to edit."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from classifier.errors import BadInput
from classifier.forms.errors import as_sentence
from classifier.models import Feature
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.overview import value_counts
from classifier.services.store.cells import ParsedValues, parse_values
from classifier.services.store.schema import Schema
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
        html = '<input type="text"{0} list="{1}_list"><datalist id="{1}_list">{2}</datalist>'
        return format_html(html, flatatt(attrs), name, options)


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


def feature_fields(snapshot: Snapshot, *, new_values: bool = True) -> dict[str, forms.Field]:
    """By `field_name`. Without `new_values`, short lists are closed."""
    fields = {}
    for place, feature in enumerate(snapshot.schema.features):
        widget, hint = _WIDGETS.get(feature.kind, _text_widget)(snapshot, place, new_values)
        fields[field_name(feature)] = forms.Field(
            label=feature.name,
            label_suffix="",
            required=False,
            widget=widget,
            help_text=hint if feature.weight else "Not counted: its weight is 0",
        )
    return fields


def read_values(form: forms.BaseForm, schema: Schema) -> ParsedValues | None:
    """For a form's `clean`: the values, or None after putting errors beside fields."""
    names = {feature.name: field_name(feature) for feature in schema.features}
    try:
        values = parse_values(schema, [form.cleaned_data.get(name) for name in names.values()])
        return ParsedValues(zip((feature.pk for feature in schema.features), values, strict=True))
    except BadInput as error:
        for feature, problem in error.fields.items():
            form.add_error(names[feature], as_sentence(problem))
        return None


def rounded(number: float, digits: int = 4) -> str:
    """To so many significant digits, but never coarser than a whole number."""
    whole = 10**digits <= abs(number) < 1e15
    return number_text(round(number) if whole else float(f"{number:.{digits}g}"))


def _text_widget(snapshot: Snapshot, place: int, new_values: bool) -> tuple[forms.Widget, str]:
    return SuggestingInput(), ""


def _number_widget(snapshot: Snapshot, place: int, new_values: bool) -> tuple[forms.Widget, str]:
    stats, column = snapshot.samples.stats, snapshot.schema.layout.starts[place]
    low, high = rounded(stats.low[column], 7), rounded(stats.high[column], 7)
    hint = f"Always {low}" if stats.constant[column] else f"{low} to {high}"
    return SuggestingInput(), hint if stats.count[column] else "A number"


def _choice_widget(snapshot: Snapshot, place: int, new_values: bool) -> tuple[forms.Widget, str]:
    most = min(_MOST_CHOICES_A_FIELD, _MOST_CHOICES_A_FORM // len(snapshot.schema.layout.coded))
    commonest, others = value_counts(snapshot, place, most)
    texts = sorted((text for text, _ in commonest), key=fold)
    widget = SuggestingInput(texts) if new_values or others or not texts else KeepingSelect(texts)
    return widget, f"Any of {len(texts) + others:,} values" if others else ""


# By kind: a feature's widget, and the hint below it.
_WIDGETS = {"numeric": _number_widget, "nominal": _choice_widget}
