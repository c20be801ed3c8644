"""Fields for k and the other settings."""

from dataclasses import asdict, replace
from typing import Any

from django import forms

from classifier.errors import BadInput
from classifier.forms.errors import show_refusal
from classifier.forms.widgets import KeepingSelect, SuggestingInput
from classifier.knn.settings import MAX_K, METRICS, SCALINGS, Settings
from classifier.services.inputs import whole_field

_CHOICES = {
    "metric": ("Distance", {metric: metric.capitalize() for metric in METRICS}),
    "scaling": ("Scaling", {scaling: scaling.capitalize() for scaling in SCALINGS}),
    "vote": ("Vote", {"uniform": "Uniform", "distance": "By distance", "steep": "Steep"}),
    "balanced": ("Balance the labels", {"false": "No", "true": "Yes"}),
}


def setting_texts(settings: Settings) -> dict[str, str]:
    """As the fields send them."""
    return {name: str(value).lower() for name, value in asdict(settings).items()}


def setting_fields(initial: Settings) -> dict[str, forms.Field]:
    k = SuggestingInput(type="number", min="1", max=str(MAX_K))
    fields = {"k": forms.Field(label="Neighbours (k)", widget=k)}
    for name, (label, choices) in _CHOICES.items():
        fields[name] = forms.Field(label=label, widget=KeepingSelect(choices))
    for name, text in setting_texts(initial).items():
        fields[name].required, fields[name].initial = False, text
    return fields


def read_settings(form: forms.BaseForm, settings: Settings) -> Settings:
    """For a form's `clean`: `settings` with those that are filled in. Errors go beside their fields."""
    for name in asdict(settings):
        if text := (form.cleaned_data.get(name) or "").strip():
            try:
                settings = replace(settings, **{name: _parse(name, text)})
            except BadInput as error:
                show_refusal(form, error)
    return settings


def _parse(name: str, text: str) -> Any:
    if name == "k":
        return whole_field(text, "k", low=1, high=MAX_K)
    return {"true": True, "false": False}.get(text, text) if name == "balanced" else text
