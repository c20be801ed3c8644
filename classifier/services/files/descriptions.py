"""All that an export says of its dataset besides the samples, as one versioned structure."""

import zipfile
import zlib
from pathlib import Path
from typing import IO

import msgspec
from msgspec import UNSET, to_builtins
from msgspec.structs import replace

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.knn.definitions import DatasetDefinition
from classifier.knn.description import METADATA_KEY, VERSION, Description, ExportedColumn
from classifier.models import Dataset
from classifier.services.arrays.scores import shown_scores
from classifier.services.quality.split_choice import SplitColumns, chosen_columns
from classifier.services.store.features import parse_features
from classifier.services.store.schema import Schema
from classifier.tables.formats.containers import is_parquet
from classifier.tables.options import DECIMAL_MARKS, DESCRIPTION_SHEET, ColumnRole
from classifier.tables.profile import Profile
from classifier.values import check_text, quote

SHEET_TITLE = "This sheet lets knnsite import the samples with their roles, settings and weights."
_CELL_CHARACTERS = 8000


class DatasetDescription(Description, kw_only=True):
    """In the `profile`, a feature's place stands for its slot."""

    settings_by_user: bool = False
    k_follows_size: bool = False
    split: SplitColumns = msgspec.field(default_factory=SplitColumns)
    profile: Profile = msgspec.field(default_factory=Profile)

    def check(self) -> None:
        """The rest is checked as the dataset is made."""
        parse_features(to_builtins(self.features))
        super().check()
        profile = self.profile
        if {column.role for column in profile.columns} - {*ColumnRole, *KINDS}:
            raise BadInput("its roles are not those of an export")
        if profile.decimal not in ("", *DECIMAL_MARKS.values()):
            raise BadInput("its decimal mark is neither a point nor a comma")
        names = [column.name for column in self.columns] + [column.name for column in profile.columns]
        for text in (*names, *(each.sign for each in profile.columns), *profile.blanks, profile.delimiter):
            check_text(text)


def describe_dataset(schema: Schema, columns: list[ExportedColumn]) -> DatasetDescription:
    dataset = Dataset.objects.get(pk=schema.dataset.pk)
    definition = DatasetDefinition.of(dataset)
    slots = [feature.slot for feature in schema.features]
    return DatasetDescription(
        VERSION,
        dataset=replace(definition, slug=UNSET, public=UNSET, revision=UNSET, sample_count=UNSET),
        columns=columns,
        settings_by_user=dataset.settings_by_user,
        k_follows_size=dataset.k_follows_size,
        split=chosen_columns(dataset),
        profile=msgspec.convert(dataset.import_profile, Profile).with_slots(slots, range(len(slots))),
        scores=shown_scores(schema),
    )


def sheet_cells(description: DatasetDescription) -> list[str]:
    """A title, and then JSON in pieces that fit a cell. Spaces are escaped, as programs may trim a cell."""
    text = msgspec.json.encode(description).decode().replace(" ", r"\u0020")
    starts = range(0, len(text), _CELL_CHARACTERS)
    return [SHEET_TITLE, *(text[start : start + _CELL_CHARACTERS] for start in starts)]


def has_description(file: Path | IO[bytes]) -> bool:
    """Whether it is an exported workbook or Parquet file, told without reading any rows."""
    return bool(parquet_description(file)) if is_parquet(file) else _has_sheet(file)


def parquet_description(file: Path | IO[bytes]) -> bytes:
    """Empty if there is none, or if the file is damaged, which reading its rows will say."""
    import pyarrow.parquet as pq  # Slow to load.

    try:
        return (pq.read_metadata(file).metadata or {}).get(METADATA_KEY, b"")
    except (ValueError, OSError):
        return b""
    finally:
        if not isinstance(file, Path):
            file.seek(0)


def _has_sheet(file: Path | IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(file) as book, book.open("xl/workbook.xml") as index:
            return f'name="{DESCRIPTION_SHEET}"'.encode() in index.read(1 << 16)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, EOFError, OSError):
        return False
    finally:
        if not isinstance(file, Path):
            file.seek(0)


parse_description = DatasetDescription.parse


def parse_sheet(cells: list[str]) -> DatasetDescription | None:
    """The reverse of `sheet_cells`. None for a user's own sheet that happens to have the name."""
    if len(cells) < 2 or not cells[1].startswith('{"version":'):
        return None
    advice = "Delete that sheet to import the samples alone."
    return parse_description("".join(cells[1:]), f"The sheet {quote(DESCRIPTION_SHEET)}", advice)
