"""The filter as rows of the item's form. Each row names a feature or the label, a test, and a value."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, cast

import msgspec
from django import forms

from classifier.errors import BadInput
from classifier.forms.errors import as_sentence
from classifier.forms.features import field_name
from classifier.forms.widgets import KeepingSelect, SuggestingInput
from classifier.knn.model import Model
from classifier.knn.reading.where import Bounds, Test, Where, can_filter, parse_filter, where_of
from classifier.services.store.schema import Schema
from classifier.values import counted, listed, parse_text, quote

ROW_FIELD = re.compile("(on|is|to)([0-9]{1,2})")
_MOST_ROWS = 100
# The stylesheet shows only the first of the empty rows.
_SPARE_ROWS = 4
_MOST_OFFERED = 300
_LABEL = "label"
_TESTS = {"same": "same as item", "is": "is", "min": "at least", "max": "at most"}


class Row(NamedTuple):
    subject: str  # a feature's field name, or "label"
    test: str
    value: str


class FilterRows:
    """Empty rows are dropped, and the others keep their numbers, which the page's script goes by."""

    def __init__(self, schema: Schema, texts: Mapping[str, str]):
        self._schema = schema
        numbers = sorted(int(key[2:]) for key in texts if key.startswith("on") and ROW_FIELD.fullmatch(key))
        self.rows = {
            n: Row(texts[f"on{n}"], texts.get(f"is{n}") or "same", texts.get(f"to{n}", "").strip())
            for n in numbers
            if texts.get(f"on{n}")
        }
        spare = [n for n in range(_MOST_ROWS) if n > max(self.rows, default=-1)][:_SPARE_ROWS]
        self.numbers = [*self.rows, *spare]
        features = zip(schema.features, schema.names, strict=True) if self.rows else ()
        self._names = {field_name(feature): name for feature, name in features}
        label_name = schema.dataset.label_name
        self._names[_LABEL] = _LABEL if label_name in schema.names else label_name

    def fields(self, places: Iterable[int]) -> dict[str, forms.Field]:
        """The features at `places` are offered, and any that a row names already."""
        schema = self._schema
        offered = [schema.features[place] for place in places if can_filter(schema.kinds[place])]
        subjects = {"": "Choose a feature…"} | {
            field_name(each): each.name for each in offered[:_MOST_OFFERED]
        }
        subjects |= {row.subject: self._name(row) for row in self.rows.values()}
        subjects[_LABEL] = schema.dataset.label_name
        fields = {}
        for position, n in enumerate(self.numbers, 1):
            title = f"Filter {position}"
            widgets = {
                "on": KeepingSelect(subjects, {"aria-label": f"{title}: feature"}),
                "is": KeepingSelect(_TESTS, {"aria-label": f"{title}: test"}),
                "to": SuggestingInput(**{"aria-label": f"{title}: value", "placeholder": "value"}),
            }
            for key, widget in widgets.items():
                fields[f"{key}{n}"] = forms.Field(label=title, required=False, widget=widget)
        return fields

    def texts(self) -> dict[str, str]:
        return _as_texts(self.rows.values())

    def read(self, form: forms.BaseForm, model: Model) -> dict[str, Any]:
        """For a form's `clean`: the options `where` and `same`. Errors go beside their rows."""
        sound: list[Row] = []
        for n, row in self.rows.items():
            try:
                parse_filter(model, **self._options([*sound, row]))
                sound.append(row)
            except BadInput as error:
                form.add_error(f"on{n}", as_sentence(next(iter(error.fields.values()), error.message)))
        return self._options(sound)

    def _options(self, rows: list[Row]) -> dict[str, Any]:
        if unknown := {row.test for row in rows} - _TESTS.keys():
            raise BadInput(f"there is no such test as {quote(unknown.pop())}")
        conditions = [
            (self._name(row), cast(Test, row.test), row.value) for row in rows if row.test != "same"
        ]
        return {
            "where": where_of(conditions),
            "same": [self._name(row) for row in rows if row.test == "same"],
        }

    def names(self) -> list[str]:
        return [self._name(row) for row in self.rows.values()]

    def _name(self, row: Row) -> str:
        return self._names.get(row.subject, row.subject)

    def describe(self, qualified: int) -> str:
        values: dict[tuple[str, str], list[str]] = {}
        for row in self.rows.values():
            values.setdefault((self._name(row), row.test), []).append(row.value)
        clauses = [
            f"{name} is {'as in the item' if test == 'same' else ' or '.join(each)}"
            if test in ("same", "is")
            else f"{name} is {_TESTS[test]} {each[0]}"
            for (name, test), each in values.items()
        ]
        total = counted(self._schema.dataset.sample_count, "sample")
        return f"{qualified:,} of the {total} qualified: those where {listed(clauses)}."


def rows_from(schema: Schema, where: str, same: str) -> dict[str, str]:
    """Texts by field, from what a written link gives: `where` as JSON, and `same` as names with commas."""
    try:
        conditions = list(_conditions(msgspec.json.decode(where or "{}", type=Where)))
    except (msgspec.DecodeError, UnicodeError):
        raise BadInput('In a link, where is JSON, such as {"type": ["condo"], "beds": {"min": 2}}.') from None
    names = [same] if schema.place(same) is not None else same.split(",")
    conditions += [(name, "same", None) for name in names if name]
    if len(conditions) > _MOST_ROWS:
        raise BadInput(f"A link may hold at most {_MOST_ROWS} conditions.")
    places = [schema.place(name) for name, _, _ in conditions]
    return _as_texts(
        Row(name if place is None else field_name(schema.features[place]), test, parse_text(value))
        for place, (name, test, value) in zip(places, conditions, strict=True)
    )


def _conditions(where: Where) -> Iterator[tuple[str, str, object]]:
    """One that gives no value becomes a row with none, which the form then points out."""
    for name, given in where.items():
        if isinstance(given, Bounds):
            yield from [(name, test, value) for test, value in given.ends().items()] or [(name, "min", None)]
        else:
            yield from (
                (name, "is", value) for value in (given if isinstance(given, list) else [given]) or [""]
            )


def _as_texts(rows: Iterable[Row]) -> dict[str, str]:
    return {
        f"{key}{n}": text
        for n, row in enumerate(rows)
        for key, text in zip(("on", "is", "to"), row[:2] if row.test == "same" else row, strict=False)
    }
