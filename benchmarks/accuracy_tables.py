"""The public tables that accuracy is measured on, taken through a real server as a user would."""

import csv
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.measure import check, corpus_file
from benchmarks.served import result_of
from tests.server import Client

FOLDS = 3


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # the label is last

    @classmethod
    def read(cls, name: str, folder: str = "accuracy") -> "Table":
        with corpus_file(f"{folder}/{name}.csv").open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        return cls(header, rows)

    @property
    def labels(self) -> list[str]:
        return [row[-1] for row in self.rows]

    def relabelled(self, labels: list[str]) -> "Table":
        return Table(self.header, [[*row[:-1], label] for row, label in zip(self.rows, labels, strict=True)])

    def folds(self) -> Iterator[tuple["Table", "Table"]]:
        """The rows to import and those to hold out. Row i is held out in fold i mod 3."""
        for fold in range(FOLDS):
            kept = [row for place, row in enumerate(self.rows) if place % FOLDS != fold]
            yield Table(self.header, kept), Table(self.header, self.rows[fold::FOLDS])

    def as_upload(self) -> dict[str, tuple[str, str]]:
        text = io.StringIO()
        csv.writer(text).writerows([self.header, *self.rows])
        return {"file": ("table.csv", text.getvalue())}


def peer_scores() -> dict[str, dict[str, float]]:
    """By table: scikit-learn's `default`, `tuned` and `forest`, in percent."""
    with corpus_file("accuracy/peers.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {row["table"]: {key: float(row[key]) for key in ("default", "tuned", "forest")} for row in rows}


def imported(api: Client, table: Table, **options: str) -> str:
    """The new dataset's path. With no options, it is tuned."""
    result = result_of(api, "imports/", files=table.as_upload(), data={"label": "label", **options})
    check(result["imported"] == len(table.rows), "some rows were not imported")
    return f"datasets/{result['dataset']}/"


def evaluation_of(api: Client, dataset: str) -> dict[str, Any]:
    return api.get(f"{dataset}quality/").json()["evaluation"]
