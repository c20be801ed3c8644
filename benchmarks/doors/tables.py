"""Made-up field surveys: skewed measurements, blanks, categories and names, unlike any other workload."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

LABELS = [f"kind {letter}" for letter in "ABCDEFGHIJKL"]
FILE_ROWS = 10_000
BATCH_ITEMS = 1_000


@dataclass
class Survey:
    samples: int
    numeric: int
    nominal: int

    def __str__(self) -> str:
        width = self.numeric + self.nominal
        return f"{self.samples:,} x {width:,}" + (", mostly nominal" if self.nominal > self.numeric else "")

    @cached_property
    def rows(self) -> pa.Table:
        """The samples, and then the rows to classify."""
        random, count = np.random.default_rng(2027), self.samples + FILE_ROWS
        labels = random.integers(len(LABELS), size=count)
        columns: dict[str, Any] = {
            "name": [f"Plot {row:x} north" for row in random.permutation(count).tolist()]
        }
        for column in range(self.numeric):
            size = np.exp(random.normal(0, 0.5, len(LABELS))[labels] + random.normal(column % 5, 0.4, count))
            columns[f"measure {column}"] = pa.array(size.round(column % 3), mask=random.random(count) < 0.01)
        for column in range(self.nominal):
            texts = pa.array([f"type {chr(97 + code)}" for code in range(3 + column % 9)])
            usual = random.integers(len(texts), size=len(LABELS))[labels]
            codes = np.where(random.random(count) < 0.4, usual, random.integers(len(texts), size=count))
            columns[f"habitat {column}"] = texts.take(codes)
        return pa.table(columns | {"kind": pa.array(LABELS).take(labels)})

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        return self.rows.slice(self.samples, BATCH_ITEMS).drop_columns(["name", "kind"]).to_pylist()

    def write(self, folder: Path) -> tuple[Path, Path]:
        """The file of samples, and the file to classify."""
        files = folder / "survey.csv", folder / "unknown.csv"
        pyarrow.csv.write_csv(self.rows.slice(0, self.samples), files[0])
        pyarrow.csv.write_csv(self.rows.slice(self.samples), files[1])
        return files
