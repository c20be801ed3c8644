"""Choosing a file, and saying how to read it."""

import re
from typing import Any

from django import forms
from django.core.files.base import ContentFile

from classifier.forms.widgets import KeepingSelect
from classifier.services.files.file_options import options_of
from classifier.tables.options import DELIMITERS, ClassifyOptions

AUTOMATIC = ("", "Automatic")
MATCH_INPUT = re.compile(r"match-[0-9]{1,5}")
PASTED = "Pasted cells"
HELP = {name: option.help for name, option in options_of(ClassifyOptions).items()}


class FileForm(forms.Form):
    file = forms.FileField(required=False, label="Choose a file, or drop one here", allow_empty_file=True)
    cells = forms.CharField(
        required=False,
        strip=False,
        label="Or paste cells from a spreadsheet",
        widget=forms.Textarea({"rows": 5, "wrap": "off", "spellcheck": "false"}),
    )

    # The name of an earlier upload, which serves if no other is given.
    kept_file = ""

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        pasted = given.get("cells", "").strip()
        if given.get("file") and pasted:
            self.add_error("cells", "Choose a file or paste cells, not both.")
        elif pasted:
            given["file"] = ContentFile(given["cells"].encode(), name=PASTED)
        elif not (given.get("file") or self.kept_file or self.errors):
            self.add_error("file", "Choose a file, or paste some cells.")
        return given


class ReadingForm(forms.Form):
    sheet = forms.CharField(required=False, help_text="Its name or position.")
    header = forms.ChoiceField(
        required=False, choices=[AUTOMATIC, ("true", "The first row"), ("false", "There is none")]
    )
    first_line = forms.IntegerField(required=False, min_value=1, help_text=HELP["first_line"])
    delimiter = forms.ChoiceField(
        required=False, choices=[AUTOMATIC, *((name, name.capitalize()) for name in DELIMITERS)]
    )
    decimal = forms.ChoiceField(
        required=False,
        label="Decimal mark",
        choices=[AUTOMATIC, ("point", "Point: 1.5"), ("comma", "Comma: 1,5")],
    )
    date_order = forms.ChoiceField(
        required=False,
        label="Order in dates",
        choices=[
            AUTOMATIC,
            ("dmy", "Day first: 31/12/2025"),
            ("mdy", "Month first: 12/31/2025"),
            ("ymd", "Year first: 25/12/31"),
        ],
    )
    encoding = forms.CharField(required=False, help_text="Such as utf-8 or windows-1252.")
    blank = forms.CharField(required=False, label="Also blank", help_text="Such as -999; missing")

    def offer_sheets(self, sheets: list[str]) -> None:
        """As a list to choose from, in which a name that the workbook lacks stays until it is changed."""
        if sheets:
            names = dict.fromkeys(filter(None, [*sheets, self["sheet"].value()]))
            self.fields["sheet"].widget = forms.Select(choices=[AUTOMATIC, *((name, name) for name in names)])
            self["sheet"].help_text = ""

    def matches(self) -> list[str]:
        """The renamed columns, each as COLUMN=FEATURE."""
        given = self.data if self.is_bound else self.initial
        return [str(given[name]) for name in given if MATCH_INPUT.fullmatch(name) and given[name]]

    def reading_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ReadingForm.base_fields]

    def reading_is_set(self) -> bool:
        return any(field.value() or field.errors for field in self.reading_fields())

    def options(self) -> dict[str, Any]:
        """For the services. Fields that failed their check are left out."""
        given = {name: value for name, value in self.cleaned_data.items() if name not in FileForm.base_fields}
        return given | {"blank": given.get("blank", "").split(";"), "match": self.matches()}


class ClassifyFileForm(FileForm, ReadingForm):
    rank_by = forms.ChoiceField(required=False, label="Order of the rows")
    type = forms.ChoiceField(
        required=False,
        label="Download as",
        choices=[("", "Like the upload"), ("csv", "CSV"), ("xlsx", "Excel workbook"), ("parquet", "Parquet")],
    )
    where = forms.CharField(
        required=False, label="Only samples where", help_text="Such as type=flat; rooms>=2"
    )
    same = forms.CharField(
        required=False, label="And with the row's own", help_text="Features, such as town; type"
    )
    allow_missing = forms.BooleanField(required=False, label=HELP["allow_missing"].removesuffix("."))

    def __init__(self, *args: Any, labels: list[str], **more: Any) -> None:
        super().__init__(*args, **more)
        ranks = {"": "As in the file"} | {label: f"Likeliest {label} first" for label in labels}
        self.fields["rank_by"].choices = ranks  # type: ignore[attr-defined]
        self.fields["rank_by"].widget = KeepingSelect(ranks)

    def options(self) -> dict[str, Any]:
        given = super().options()
        return given | {name: given.get(name, "").split(";") for name in ("where", "same")}

    def filter_is_set(self) -> bool:
        return bool(self["where"].value() or self["same"].value())

    def choices(self) -> dict[str, str]:
        """What was sent besides the file, to fill the form with if the job fails."""
        kept = self.base_fields.keys() - FileForm.base_fields.keys()
        return {name: self.data[name] for name in self.data if name in kept or MATCH_INPUT.fullmatch(name)}
