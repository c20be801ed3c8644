"""What a user may say about a file. Whatever is left empty is worked out from the file."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct, defstruct

from classifier.errors import TooLarge
from classifier.kinds import KINDS
from classifier.kinds.date_parsing import Order
from classifier.limits import MB, Limits

DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
FILE_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
# The sheet of an exported workbook that describes the dataset, and the key for it in a Parquet export.
DESCRIPTION_SHEET = "knnsite"
DECIMAL_MARKS = {"point": ".", "comma": ","}
LabelKind = Literal["category", "number"]


class ColumnRole(StrEnum):
    """The name of any kind of feature is a role too. Those here have rules of their own in files."""

    LABEL = "label"
    NAME = "name"
    KEY = "key"
    NUMERIC = "numeric"
    NOMINAL = "nominal"
    DATE = "date"
    TEXT = "text"
    VECTOR = "vector"
    EXTRA = "extra"
    IGNORED = "ignored"


# The option that gives a column each role.
ROLE_OPTIONS: dict[str, str] = {kind: kind for kind in KINDS} | {
    ColumnRole.NAME: "name_column",
    ColumnRole.KEY: "key",
    ColumnRole.EXTRA: "extra",
    ColumnRole.IGNORED: "ignore",
}


def doc(text: str) -> Meta:
    """An option's help, for the commands, the forms and the API's schema."""
    return Meta(description=text)


class ReadOptions(Struct, omit_defaults=True):
    sheet: Annotated[str, doc("A workbook's sheet: its name, or its position from 1.")] = ""
    header: Annotated[bool | None, doc("Whether the table's first row names its columns.")] = None
    first_line: Annotated[int | None, doc("The line on which the table starts.")] = None
    delimiter: Annotated[str, doc("One character, or tab, comma, semicolon, bar or space.")] = ""
    decimal: Annotated[str, doc("The decimal mark: point or comma.")] = ""
    date_order: Annotated[Order, doc("The order of day, month and year in dates such as 01/02/03.")] = ""
    encoding: Annotated[str, doc("The text's encoding, such as utf-8 or windows-1252.")] = ""
    blank: Annotated[list[str], doc("A further text that means a blank, such as -999.")] = []


class FileOptions(ReadOptions):
    match: Annotated[list[str], doc("COLUMN=FEATURE, for a feature whose column has another name.")] = []


if TYPE_CHECKING:
    _KindOptions = FileOptions
else:
    _FIELDS = [(kind, Annotated[list[str], doc(f"A column to make a {kind} feature.")], []) for kind in KINDS]
    _KindOptions = defstruct("KindOptions", _FIELDS, bases=(FileOptions,))


class RoleOptions(_KindOptions):
    """Each column is given by its name, or by its position from 1. Each kind of feature is an option too."""

    label: Annotated[str, doc("The column that holds the labels: its name, or its position from 1.")] = ""
    label_kind: Annotated[
        Literal["", "category", "number"],
        doc("What the label is. By default, a number if it is a measurement."),
    ] = ""
    name_column: Annotated[str, doc("The column that names each sample.")] = ""
    key: Annotated[list[str], doc("A column that identifies a sample, so that its row updates it.")] = []
    extra: Annotated[list[str], doc("A column to keep with the samples, but not measure.")] = []
    ignore: Annotated[list[str], doc("A column to leave out.")] = []
    group: Annotated[str, doc("The column that the rows of one subject share, or auto, or none.")] = ""
    time: Annotated[str, doc("The column that orders the rows in time, or auto, or none.")] = ""

    def named_columns(self) -> list[tuple[str, str, str]]:
        """Each column that is given a role, with that role and the option."""
        named = []
        for role, option in {ColumnRole.LABEL: "label", **ROLE_OPTIONS}.items():
            given = getattr(self, option)
            named += [(name, role, option) for name in ([given] if isinstance(given, str) else given) if name]
        return named


class ImportOptions(RoleOptions):
    name: Annotated[str, doc("The new dataset's name. By default, the file's.")] = ""
    mode: Annotated[Literal["append", "replace"], doc("Add to the samples, or replace them all.")] = "append"
    skip_bad_rows: Annotated[bool, doc("Leave out rows with a bad cell, instead of storing nothing.")] = False
    tune: Annotated[bool | None, doc("Find the best settings. By default, for a new dataset only.")] = None
    dry_run: Annotated[bool, doc("Report what would happen, and store nothing.")] = False


class ClassifyOptions(FileOptions):
    rank_by: Annotated[str, doc("Sort the rows by this label's share of the vote.")] = ""
    type: Annotated[Literal["csv", "xlsx", "parquet"], doc("The type of file to write.")] = "csv"
    allow_missing: Annotated[bool, doc("Classify even if the file lacks some of the features.")] = False
    where: Annotated[list[str], doc("What a neighbour must meet: a=b, a>=b, a<=b, or the API's JSON.")] = []
    same: Annotated[list[str], doc("A feature on which a neighbour must equal the item.")] = []


def check_upload_size(size: int, limits: Limits) -> None:
    if size > limits.upload_bytes:
        raise TooLarge(
            f"The file is larger than the limit of {limits.upload_bytes / MB:,g} MB.", field="file"
        )
