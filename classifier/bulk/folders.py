"""Classifying a folder of files into a folder of Parquet files, a piece at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from urllib.parse import unquote
from uuid import uuid4

import numpy as np
import pyarrow as pa

from classifier.bulk.answers import Answerer, header_of
from classifier.bulk.items import Items, read_items
from classifier.bulk.totals import Totals
from classifier.errors import BadInput, Refusal
from classifier.limits import Limits
from classifier.tables.formats.containers import is_parquet
from classifier.tables.options import ClassifyOptions
from classifier.tables.pieces import Piece, WholeFile, fits_one_block, parquet_pieces, text_pieces
from classifier.tables.reader import read_table
from classifier.tables.roles.matching import Destination
from classifier.tables.table import Column, Table
from classifier.tables.writing.parquet_writer import parquet_chunks
from classifier.tables.writing.writers import ColumnChunk

SUFFIXES = (".parquet", ".parq", ".pq", ".csv", ".tsv", ".txt", ".gz")
# Spark and Hadoop leave this in a folder that is whole, and their readers pass over it.
SUCCESS = "_SUCCESS"
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
_UNFINISHED = ".unfinished"
_PART_CELLS = 2_000_000


def find_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The tables in it or below it, and the other files. Hidden ones are neither."""
    files = sorted(_files_below(folder, ()), key=lambda file: (str(file.parent), file.name))
    tables = {file for file in files if file.suffix.lower() in SUFFIXES or is_parquet(file)}
    return [file for file in files if file in tables], [file for file in files if file not in tables]


def _files_below(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if folder.resolve() in above:
        raise BadInput(f"{folder} is a link to a folder that holds it, so its rows would repeat.")
    for path in folder.iterdir():
        if not path.name.startswith((".", "_")):
            yield from _files_below(path, (*above, folder.resolve())) if path.is_dir() else [path]


def held_titles(all_ids: np.ndarray, titles: pa.ChunkedArray, ids: np.ndarray) -> list[str]:
    """With the first two given, an answerer's `titles` for a worker, which has no database."""
    return titles.take(all_ids.searchsorted(ids)).to_pylist()


@dataclass(frozen=True)
class FolderJob:
    """All that a worker needs. The files in `target` lie in the same subfolders as those in `source`."""

    answerer: Answerer
    destination: Destination
    options: ClassifyOptions
    limits: Limits
    source: Path
    target: Path

    def pieces(self, path: Path) -> list[Piece]:
        with self._about(path):
            if is_parquet(path):
                return [*parquet_pieces(path)]
            known, least = self.destination.known_names, len(self.destination.features)
            if fits_one_block(path):
                return [WholeFile(path, known, least)]
            start = read_table(
                path,
                self.options,
                replace(self.limits, upload_bytes=2**63),
                known=known,
                least_columns=least,
                preview=True,
            )
            # Matching names the columns of a file that has no header.
            decimal = self._items(replace(start, columns=[*start.columns]), path).parsed.decimal
            return [*text_pieces(path, start, decimal)]

    def classify(self, piece: Piece) -> Totals:
        """Safe to repeat: the piece's file appears whole, and under the same name."""
        relative, totals = piece.path.relative_to(self.source), Totals()
        path = self.target / relative.parent / f"{relative.name}.{piece.first_line:012}.parquet"
        with self._about(piece.path):
            parts = self._parts(piece, totals)
            if first := next(parts, None):
                _write(path, parquet_chunks(first[0], (batch for _, batch in chain([first], parts))))
        totals.errors = [f"{relative}: {error}" for error in totals.errors]
        return totals

    def _parts(self, piece: Piece, totals: Totals) -> Iterator[tuple[list[str], ColumnChunk]]:
        answerer = self.answerer
        for table, own in piece.tables(self.options, self.limits):
            header = header_of(table, answerer.headings, unique=True)
            items = self._items(table, piece.path)
            answers = answerer.answer(items)
            totals.add(Totals.of(answerer.model, items, answers))
            size = max(20, _PART_CELLS // len(header))
            for start in range(0, len(table), size):
                rows = np.arange(start, min(start + size, len(table)))
                yield (
                    header,
                    [*(each[start : start + size] for each in own), *answerer.columns(answers, rows)],
                )

    def _items(self, table: Table, path: Path) -> Items:
        """A folder named `region=north` gives its rows that column, as in Hive's partitioning."""
        names = {column.name for column in table.columns}
        for folder in path.parent.relative_to(self.source).parts:
            name, sign, value = map(unquote, folder.partition("="))
            if sign and name not in names:
                cells = pa.chunked_array([pa.repeat("" if value == _NULL_FOLDER else value, len(table))])
                table.columns.append(Column(name, len(table.columns) + 1, cells))
        return read_items(table, self.options, self.destination, self.answerer.model)

    @contextmanager
    def _about(self, path: Path) -> Iterator[None]:
        try:
            yield
        except Refusal as error:
            raise BadInput(f"{path.relative_to(self.source)}: {error.message}") from None


def _write(path: Path, chunks: Iterator[bytes]) -> None:
    """A worker that was thought dead may still be writing the same piece, so each has a file of its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid4()}{_UNFINISHED}")
    with unfinished.open("wb") as file:
        file.writelines(chunks)
    unfinished.replace(path)


def finish(target: Path) -> None:
    """Clear away what lost workers left, and mark the folder as whole."""
    for unfinished in target.rglob(f".*{_UNFINISHED}"):
        unfinished.unlink(missing_ok=True)
    (target / SUCCESS).touch()
