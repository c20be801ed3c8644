"""Made-up tables of dates, texts, vectors, groups and numbers to predict, in gzipped and Parquet files."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.doors.tables import BATCH_ITEMS, FILE_ROWS, LABELS

Columns = dict[str, Any]
SLUG, LABEL, GROUP = "records", "outcome", "customer"
# Every table has these, so that one filter suits them all.
WHERE, SAME = "sold>=2022-01-01", "region"
_ROWS_A_GROUP = 5


def tickets(random: np.random.Generator, labels: np.ndarray) -> Columns:
    """Texts of 5 to 40 words, in which each label favours some words of a long-tailed vocabulary."""
    letters = np.array(list("aeioubdgklmnprst"))
    words = np.array(["".join(random.choice(letters, random.integers(2, 10))) for _ in range(8000)])
    ranks = random.zipf(1.2, (len(labels), 40))
    ranks += (random.random(ranks.shape) < 0.15) * (labels[:, None] + 1) * 500
    lengths = random.integers(5, 41, len(labels))
    texts = [" ".join(row[:length]) for row, length in zip(words[ranks % len(words)], lengths, strict=True)]
    return {"message": texts, LABEL: np.array(LABELS)[labels]}


def spectra(random: np.random.Generator, labels: np.ndarray) -> Columns:
    vectors = random.normal(0, 0.3, (len(LABELS), 96))[labels] + random.normal(size=(len(labels), 96))
    return {"spectrum": vectors.round(4).tolist(), LABEL: np.array(LABELS)[labels]}


def sales(random: np.random.Generator, labels: np.ndarray) -> Columns:
    sizes = np.exp(random.normal(0, 0.5, (len(labels), 6)))
    prices = 900 * sizes[:, 0] * np.sqrt(sizes[:, 1]) * np.exp(random.normal(labels / 10, 0.1))
    columns = {f"size {column}": values.round(2) for column, values in enumerate(sizes.T)}
    return columns | {LABEL: prices.round()}


@dataclass
class Records:
    make: Callable[[np.random.Generator, np.ndarray], Columns]
    samples: int
    suffix: str  # .parquet or .csv.gz

    def __str__(self) -> str:
        return f"{self.samples:,} {self.make.__name__}"

    @cached_property
    def rows(self) -> pa.Table:
        """The samples, and then the rows to classify. The rows of one customer are alike."""
        random, count = np.random.default_rng(2028), self.samples + FILE_ROWS
        groups = np.arange(count) // _ROWS_A_GROUP
        labels = random.integers(len(LABELS), size=count)[groups]
        regions = np.where(random.random(count) < 0.3, labels, random.integers(20, size=count))
        common = {
            GROUP: [f"C{group:06}" for group in groups],
            "sold": np.datetime64("2020-01-01") + random.integers(1400, size=count) + 10 * labels,
            "region": [f"region {chr(97 + region)}" for region in regions],
        }
        common |= {f"rating {n}": random.normal(labels % (3 + n), 2).round(2) for n in range(3)}
        return pa.table(common | self.make(random, labels))

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        rows = self.rows.slice(self.samples, BATCH_ITEMS).drop_columns([GROUP, LABEL]).to_pylist()
        return json.loads(json.dumps(rows, default=str))

    def new_sample(self, turn: int) -> dict[str, Any]:
        return {"values": self.items[turn], "label": self.rows[LABEL][turn].as_py()}

    def write(self, folder: Path) -> tuple[Path, Path]:
        """The file of samples, and the file to classify."""
        files = folder / f"{SLUG}{self.suffix}", folder / f"unknown{self.suffix}"
        _write(self.rows.slice(0, self.samples), files[0])
        _write(self.rows.slice(self.samples), files[1])
        return files


def _write(rows: pa.Table, path: Path) -> None:
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(rows, path)
    else:
        with pa.CompressedOutputStream(path, "gzip") as file:
            pyarrow.csv.write_csv(rows, file)
