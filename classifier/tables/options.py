"""What a user may say about a file. Whatever is left empty is worked out from the file."""

from dataclasses import dataclass, field
from enum import StrEnum

from classifier.errors import TooLarge
from classifier.limits import MB, Limits

DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
FILE_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
DECIMAL_MARKS = {"point": ".", "comma": ","}


class ColumnRole(StrEnum):
    """The name of any kind of feature is a role too. These two have rules of their own in files."""

    LABEL = "label"
    NAME = "name"
    KEY = "key"
    NUMERIC = "numeric"
    NOMINAL = "nominal"
    EXTRA = "extra"
    IGNORED = "ignored"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to find the cells. `sheet` is a name or a position from 1; `blank` adds blank markers."""

    sheet: str = ""
    header: bool | None = None
    first_line: int | None = None
    delimiter: str = ""
    decimal: str = ""
    encoding: str = ""
    blank: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class RoleOptions:
    """Roles chosen by the user. Each column is given by its name, or by its position from 1."""

    label: str = ""
    name_column: str = ""
    key: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)
    nominal: list[str] = field(default_factory=list)
    extra: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)


def check_upload_size(size: int, limits: Limits) -> None:
    if size > limits.upload_bytes:
        raise TooLarge(
            f"The file is larger than the limit of {limits.upload_bytes / MB:,g} MB.", field="file"
        )
