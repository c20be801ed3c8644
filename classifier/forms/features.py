"""One typed field for each feature, for an item to classify or a sample to edit."""

from collections.abc import Iterable, Mapping

from django import forms

from classifier.errors import BadInput
from classifier.forms.errors import as_sentence
from classifier.forms.widgets import KeepingSelect, SuggestingInput, TextBox
from classifier.models import Feature
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.formats import day_text, rounded
from classifier.services.display.overview import value_counts
from classifier.services.store.cells import ParsedValues, parse_values
from classifier.services.store.schema import Schema
from classifier.values import counted, fold

_MOST_CHOICES_A_FIELD = 200
_MOST_CHOICES_A_FORM = 20_000


def field_name(feature: Feature) -> str:
    """By slot, so that a link outlives a renaming and no feature can clash with another field."""
    return f"f{feature.slot}"


def feature_fields(
    snapshot: Snapshot, *, new_values: bool = True, places: Iterable[int] | None = None
) -> dict[str, forms.Field]:
    """By `field_name`, for all or those at `places`. Without `new_values`, short lists are closed."""
    fields, features = {}, snapshot.schema.features
    for place in range(len(features)) if places is None else places:
        feature = features[place]
        widget, hint = _WIDGETS.get(feature.kind, _line_widget)(snapshot, place, new_values)
        fields[field_name(feature)] = forms.Field(
            label=feature.name,
            label_suffix="",
            required=False,
            widget=widget,
            help_text=hint if feature.weight else "Not counted: its weight is 0",
        )
    return fields


def read_values(form: forms.BaseForm, schema: Schema, kept: Mapping[str, str] = {}) -> ParsedValues | None:
    """For a form's `clean`: the values, or None after putting errors beside fields.

    `kept` has the texts of features that have no field. One that is at fault is given a field.
    """
    names = {feature.name: field_name(feature) for feature in schema.features}
    try:
        values = parse_values(
            schema, [form.cleaned_data.get(name, kept.get(name)) for name in names.values()]
        )
        return ParsedValues(zip((feature.pk for feature in schema.features), values, strict=True))
    except BadInput as error:
        for feature, problem in error.fields.items():
            if names[feature] not in form.fields:
                form.fields[names[feature]] = forms.Field(label=feature, required=False)
            form.add_error(names[feature], as_sentence(problem))
        return None


def _line_widget(snapshot: Snapshot, place: int, new_values: bool) -> tuple[forms.Widget, str]:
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
    widget = SuggestingInput(texts) if new_values or others or not texts else KeepingSelect.of(texts)
    return widget, f"Any of {len(texts) + others:,} values" if others else ""


def _date_widget(snapshot: Snapshot, place: int, new_values: bool) -> tuple[forms.Widget, str]:
    """A browser's own date field would drop the time and zone of a pasted or stored value."""
    stats, column = snapshot.samples.stats, snapshot.schema.layout.starts[place]
    widget = SuggestingInput(placeholder="YYYY-MM-DD")
    span = f"{day_text(stats.low[column])} to {day_text(stats.high[column])}" if stats.count[column] else ""
    return widget, span or "A date, with or without a time"


def _text_widget(snapshot: Snapshot, place: int, new_values: bool) -> tuple[forms.Widget, str]:
    return TextBox({"rows": 4, "dir": "auto"}), ""


def _vector_widget(snapshot: Snapshot, place: int, new_values: bool) -> tuple[forms.Widget, str]:
    length = snapshot.schema.kinds[place].options.length
    hint = f"{counted(length, 'number') if length else 'Numbers'} in a list, such as [0.1, 0.2, …]"
    return TextBox({"rows": 2, "spellcheck": "false"}), hint


# By kind: a feature's widget, and the hint below it.
_WIDGETS = {
    "numeric": _number_widget,
    "nominal": _choice_widget,
    "date": _date_widget,
    "text": _text_widget,
    "vector": _vector_widget,
}
