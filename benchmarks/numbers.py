"""Held-out error of a predicted number after a default import, beside what the site showed and promised."""

import csv
import io
from statistics import fmean, geometric_mean
from typing import NamedTuple

import pandas as pd

from benchmarks.accuracy_tables import Table, evaluation_of, imported
from benchmarks.measure import check, corpus_file, print_table
from benchmarks.served import result_of, running
from tests.server import Client

TARGET, GOAL = 0.87, 0.80


class Outcome(NamedTuple):
    error: float  # mean absolute, over all the rows held out
    shown: float
    coverage: float
    splits: str

    def cells(self) -> list[str]:
        return [f"{self.shown / self.error:.2f}", f"{self.coverage:.1%}", self.splits]


def held_out(api: Client, table: Table, **options: str) -> Outcome:
    answers, evaluations = [], []
    for kept, rest in table.folds():
        dataset = imported(api, kept, **options)
        evaluations.append(evaluation_of(api, dataset))
        check(evaluations[-1]["mean_absolute_error"] is not None, "the label was not taken for a number")
        result = result_of(api, f"{dataset}classify-file/", files=rest.as_upload())
        answers.append(pd.read_csv(io.BytesIO(api.get(result["download"]).content)))
    rows = pd.concat(answers, ignore_index=True)
    check(len(rows) == len(table.rows) and rows["predicted value"].notna().all(), "some rows have no value")
    return Outcome(
        (rows["predicted value"] - rows["label"]).abs().mean(),
        fmean(each["mean_absolute_error"] for each in evaluations),
        rows["label"].between(rows["low"], rows["high"]).mean(),
        ", ".join(sorted({each["split"] for each in evaluations})),
    )


def main() -> None:
    with corpus_file("numbers/peers.tsv").open(encoding="utf-8") as file:
        peers = {row["table"]: row for row in csv.DictReader(file, delimiter="\t")}
    with running(workers=1) as (_, api):
        outcomes = {name: held_out(api, Table.read(name, "numbers")) for name in peers}
    ratios = {
        name: [
            each / float(row["forest"])
            for each in (float(row["knn"]), float(row["lightgbm"]), outcomes[name].error)
        ]
        for name, row in peers.items()
    }
    means = [geometric_mean(column) for column in zip(*ratios.values(), strict=True)]
    print_table(
        ["Table", "Error", "Tuned KNN", "LightGBM", "knnsite", "Shown / held-out", "Coverage", "Split"],
        (
            [name, f"{outcome.error:,.5g}", *(f"{each:.3f}" for each in ratios[name]), *outcome.cells()]
            for name, outcome in outcomes.items()
        ),
    )
    print(f"As a share of the forest's error: tuned KNN {means[0]:.3f}, LightGBM {means[1]:.3f}.")
    print(f"knnsite {means[2]:.3f}: the target is {TARGET}, and the goal {GOAL}.")
    print(f"Mean coverage {fmean(each.coverage for each in outcomes.values()):.1%} (target 94 to 97%).")
