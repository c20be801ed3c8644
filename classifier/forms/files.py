"""Choosing a file, and saying how to read it."""

from typing import Any

from django import forms
from django.core.files.base import ContentFile

from classifier.services.files.file_options import options_of
from classifier.tables.options import DELIMITERS, ClassifyOptions

AUTOMATIC = ("", "Automatic")
HELP = {name: option.help for name, option in options_of(ClassifyOptions).items()}


class FileForm(forms.Form):
    file = forms.FileField(required=False, label="Choose a file, or drop one here", allow_empty_file=True)
    cells = forms.CharField(
        required=False,
        strip=False,
        label="Or paste cells from a spreadsheet",
        widget=forms.Textarea({"rows": 5, "wrap": "off", "spellcheck": "false"}),
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        pasted = given.get("cells", "").strip()
        if given.get("file") and pasted:
            self.add_error("cells", "Choose a file or paste cells, not both.")
        elif pasted:
            given["file"] = ContentFile(given["cells"].encode(), name="Pasted cells")
        elif not given.get("file") and not self.errors:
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
    encoding = forms.CharField(required=False, help_text="Such as utf-8 or windows-1252.")
    blank = forms.CharField(required=False, label="Also blank", help_text="Such as -999; missing")

    def reading_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ReadingForm.base_fields]

    def reading_is_set(self) -> bool:
        return any(field.value() or field.errors for field in self.reading_fields())

    def options(self) -> dict[str, Any]:
        """For the services. Fields that failed their check are left out."""
        given = {name: value for name, value in self.cleaned_data.items() if name not in FileForm.base_fields}
        return given | {"blank": given.get("blank", "").split(";")}


class ClassifyFileForm(FileForm, ReadingForm):
    rank_by = forms.ChoiceField(required=False, label="Order of the rows")
    type = forms.ChoiceField(
        required=False, label="Download as", choices=[("csv", "CSV"), ("xlsx", "Excel workbook")]
    )
    allow_missing = forms.BooleanField(required=False, label=HELP["allow_missing"].removesuffix("."))

    def __init__(self, *args: Any, labels: list[str]) -> None:
        super().__init__(*args)
        ranks = [("", "As in the file"), *((label, f"Likeliest {label} first") for label in labels)]
        self.fields["rank_by"].choices = ranks  # type: ignore[attr-defined]
