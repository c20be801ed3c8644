"""Starting a dataset, from nothing or from another."""

import re

from django import forms

from classifier.kinds import KINDS

LABEL_CHOICES = [("category", "Categories, such as species"), ("number", "Numbers, such as prices")]


def _rarer_kind(label: str, hint: str, example: str) -> forms.Field:
    widget = forms.Textarea({"rows": 1, "placeholder": example})
    return forms.Field(label=label, help_text=f"{hint} One on each line.", required=False, widget=widget)


class CopyForm(forms.Form):
    name = forms.Field(label="Name of the copy", required=False)


class NewDatasetForm(forms.Form):
    name = forms.Field(widget=forms.TextInput({"placeholder": "Fruit"}))
    label_name = forms.Field(
        label="What do you want to find out?",
        help_text="The name of the label, such as species or grade.",
        required=False,
        widget=forms.TextInput({"placeholder": "label"}),
    )
    label_kind = forms.ChoiceField(label="Labels are", choices=LABEL_CHOICES, required=False)
    numeric = forms.Field(
        label="Numeric features",
        help_text="Things you measure or count. One on each line.",
        required=False,
        widget=forms.Textarea({"rows": 4, "placeholder": "grams\nwidth in cm"}),
    )
    nominal = forms.Field(
        label="Nominal features",
        help_text="Things you pick from a list. One on each line.",
        required=False,
        widget=forms.Textarea({"rows": 4, "placeholder": "colour"}),
    )
    date = _rarer_kind("Date features", "Days, with or without a time.", "sold on")
    text = _rarer_kind("Text features", "Free text, in any language.", "message")
    vector = _rarer_kind("Vector features", "Lists of numbers, such as embeddings.", "embedding")

    def clean(self) -> None:
        if not self._features():
            self.add_error("numeric", "Name at least one feature, of any kind.")

    def _features(self) -> list[dict[str, str]]:
        return [
            {"name": name, "kind": kind}
            for kind in KINDS
            for name in _names(self.cleaned_data.get(kind) or "")
        ]

    def definition(self) -> dict[str, object]:
        label_name = (self.cleaned_data["label_name"] or "").strip() or "label"
        return {
            "name": self.cleaned_data["name"],
            "label_name": label_name,
            "label_kind": self.cleaned_data["label_kind"] or "category",
            "features": self._features(),
        }


def _names(text: str) -> list[str]:
    """One on each line; or, on a single line, a spreadsheet's headings or a list with commas."""
    separators = r"[\r\n\t]" if re.search(r"[\r\n\t]", text.strip()) else ","
    return [name for name in re.split(separators, text) if name.strip()]
