import re
from dataclasses import asdict, dataclass, field
from typing import Any
from urllib import parse

from django import forms
from django.http import HttpRequest

from classifier.admin.feature_pages import FEATURES_A_PAGE, FeaturePage
from classifier.admin.stored_form import Shown, StoredForm, text_input
from classifier.errors import BadInput
from classifier.forms.datasets import LABEL_CHOICES
from classifier.forms.errors import as_sentence
from classifier.forms.settings import read_settings, setting_fields, setting_texts
from classifier.kinds import KINDS
from classifier.kinds.date_parsing import ORDERS
from classifier.models import Dataset, Feature, Role
from classifier.services.access import role_of
from classifier.services.inputs import text_field
from classifier.services.store.datasets import SETTING_NAMES, create_dataset, update_dataset
from classifier.services.store.features import parse_weight
from classifier.services.store.schema import schema_of
from classifier.values import number_text

_NEW_ROW = re.compile(r"new[0-9]{1,6}(?=_name$)")
_TICKED = ("remove", "keep_case")
# A date's order is chosen along with its kind.
_DATE_CHOICES = {"": "date"} | {order: f"date, {text.removeprefix('the ')}" for order, text in ORDERS.items()}
_DATE_ORDERS = {choice: order for order, choice in _DATE_CHOICES.items()}


def _kind_choices() -> list[str]:
    return [choice for kind in KINDS for choice in (_DATE_ORDERS if kind == "date" else [kind])]


def _extra_input(name: str) -> forms.Field:
    choices = [("", "Not measured"), *((choice, f"Measure as {choice}") for choice in _kind_choices())]
    return text_input(name, widget=forms.Select(choices=choices))


def _kind_data(choice: str) -> dict[str, Any]:
    if choice in _DATE_ORDERS:
        return {"kind": "date", "options": {"order": _DATE_ORDERS[choice]}}
    return {"kind": choice or None}


@dataclass
class FeatureRow:
    """A row of the table of features. The template draws it: thousands of widgets take seconds."""

    prefix: str
    stored: Feature | None
    name: str = ""
    kind: str = ""
    weight: str = ""
    remove: bool = False
    keep_case: bool = False
    errors: dict[str, Any] = field(default_factory=dict)

    @property
    def kinds(self) -> list[str]:
        """What its kind may be set to. Of stored features, only a date has a choice."""
        if self.stored is None:
            return _kind_choices()
        return list(_DATE_ORDERS) if self.stored.kind == "date" else []

    def parts(self) -> dict[str, str]:
        """Its fields' names, by what each holds."""
        parts = ["name", "weight"]
        parts += ["kind"] if self.kinds else []
        parts += ["remove"] if self.stored else []
        parts += ["keep_case"] if self.stored and self.stored.coded else []
        return {part: f"{self.prefix}_{part}" for part in parts}

    @property
    def wanted(self) -> bool:
        return not self.remove if self.stored else bool(self.name.strip() or self.weight.strip())

    def as_data(self) -> dict[str, Any]:
        data = {"name": self.name, "weight": self.weight, **_kind_data(self.kind)}
        if self.stored:
            data["id"] = self.stored.pk
            if self.stored.coded:
                data["options"] = {"keep_case": self.keep_case}
        return data


class DatasetForm(StoredForm):
    def __init__(self, request: HttpRequest, dataset: Dataset | None = None, _row_id: int = 0):
        schema = schema_of(dataset) if dataset else None
        self.dataset, self.shown = dataset, schema.dataset if schema else Dataset()
        self.owns = dataset is None or role_of(request.user, dataset) == Role.OWNER
        self.features = schema.features if schema else []
        self.feature_page = FeaturePage(request, self.features)
        self.rows = [FeatureRow(f"f{each.slot}", each) for each in self.feature_page.features]
        self.rows += [FeatureRow(prefix, None) for prefix in _new_rows(request, blank=1 if dataset else 4)]
        self.about = _about_fields() | (_owner_fields(new=dataset is None) if self.owns else {})
        fields = self.about | setting_fields(self.shown.settings) | self._row_fields()
        names = self.shown.extra_columns[:FEATURES_A_PAGE]
        self.extras = {f"extra_{parse.quote(name, safe='')}": name for name in names}
        fields |= {key: _extra_input(name) for key, name in self.extras.items()}
        super().__init__(request, fields, self._stored_values())
        for row in self.rows:
            for part, name in row.parts().items():
                setattr(row, part, (self.data if self.is_bound else self.stored).get(name, ""))

    def _row_fields(self) -> dict[str, forms.Field]:
        tick = forms.BooleanField(required=False)
        return {
            name: tick if part in _TICKED else text_input(f"{part} of {row.stored or 'a new feature'}")
            for row in self.rows
            for part, name in row.parts().items()
        }

    def _stored_values(self) -> dict[str, Shown]:
        stored = {name: getattr(self.shown, name) for name in self.about} | setting_texts(self.shown.settings)
        for row in self.rows:
            if row.stored:
                stored[f"{row.prefix}_name"] = row.stored.name
                stored[f"{row.prefix}_weight"] = number_text(row.stored.weight)
                if row.kinds:
                    stored[f"{row.prefix}_kind"] = _DATE_CHOICES[row.stored.options.get("order", "")]
                if row.stored.coded:
                    stored[f"{row.prefix}_keep_case"] = row.stored.keep_case
        return stored

    def setting_inputs(self) -> list[forms.BoundField]:
        return [self[name] for name in SETTING_NAMES if name != "balanced" or not self.shown.predicts_number]

    def has_case(self) -> bool:
        return not self.shown.predicts_number or any(each.coded for each in self.feature_page.features)

    def clean(self) -> None:
        self.settings = read_settings(self, self.shown.settings)
        super().clean()
        for row in self.rows:
            names = row.parts()
            try:
                if row.wanted:
                    text_field(row.name, "name", required=True)
                    parse_weight(row.weight)
            except BadInput as error:
                part = "name" if "name" in error.fields else "weight"
                self.add_error(names[part], as_sentence(error.fields.get(part, error.message)))
            row.errors = {part: self.errors[name] for part, name in names.items() if name in self.errors}

    def extra_inputs(self) -> list[forms.BoundField]:
        return [self[key] for key in self.extras]

    def _wanted_features(self) -> list[dict[str, Any]]:
        shown = set(self.feature_page.features)
        wanted = [{"id": each.pk, "name": each.name} for each in self.features if each not in shown]
        wanted += [row.as_data() for row in self.rows if row.wanted]
        chosen = {name: choice for key, name in self.extras.items() if (choice := self.cleaned_data[key])}
        return wanted + [{"name": name, "from_extra": name, **_kind_data(chosen[name])} for name in chosen]

    def save(self) -> Dataset:
        data = {name: self.cleaned_data[name] for name in self.about}
        data["features"] = self._wanted_features()
        # Settings that nobody chose are left for tuning to choose.
        if self.settings != self.shown.settings:
            data["settings"] = asdict(self.settings)
        if self.dataset is None:
            self.dataset = create_dataset(user=self.user, data=data)
            return self.dataset
        return update_dataset(
            user=self.user, dataset=self.dataset, data=data, seen_revision=self.shown.revision
        )


def _new_rows(request: HttpRequest, *, blank: int) -> list[str]:
    """The prefixes of the rows that were sent, which a script may have added to, or else of `blank` rows."""
    sent = [match[0] for name in request.POST if (match := _NEW_ROW.match(name))]
    return sent or [f"new{number}" for number in range(blank)]


def _about_fields() -> dict[str, forms.Field]:
    return {
        "name": text_input("Name"),
        "label_name": text_input("What a label is", "Such as species, genre or grade."),
        "label_kind": text_input(
            "Labels are",
            "Tune again after changing this.",
            forms.Select(choices=LABEL_CHOICES),
        ),
        "label_keep_case": forms.BooleanField(required=False, label="The labels"),
        "description": text_input("Description", widget=forms.Textarea({"rows": 3})),
    }


def _owner_fields(*, new: bool) -> dict[str, forms.Field]:
    advice = (
        "Leave it empty to have it made from the name." if new else "Changing it breaks links and scripts."
    )
    return {
        "slug": text_input("Slug", f"The dataset's name in addresses. {advice}"),
        "public": forms.BooleanField(
            required=False, help_text="Anyone can see, export and classify with it, without signing in."
        ),
    }
