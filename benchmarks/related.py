"""On tables whose rows are related: the accuracy shown, beside what new subjects or later rows get."""

import csv
from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from benchmarks.accuracy_tables import Table, evaluation_of, imported
from benchmarks.measure import corpus_file, print_table
from benchmarks.served import running
from benchmarks.trust import classified, is_unusual
from tests.related_tables import TABLES, Made
from tests.server import Client

SEEDS = 3


def tables() -> Iterator[tuple[str, Made]]:
    for name in ("trial-arm", "outcome", "readings", "stocks"):
        (header, *rows), (_, *new_rows) = (
            csv.reader(corpus_file(f"related/{name}{part}.csv").read_text("utf-8").splitlines())
            for part in ("", "-new")
        )
        yield name, Made(header, rows, new_rows)
        yield f"{name}, shuffled", Made(header, rows, new_rows).shuffled()
    for name, (_, make) in TABLES.items():
        for seed in range(SEEDS):
            yield f"{name} ({seed})", make(seed)


def measure(api: Client, made: Made) -> list[str]:
    dataset = imported(api, Table(made.header, made.rows))
    evaluation, labels = evaluation_of(api, dataset), [row[-1] for row in made.new_rows]
    columns = [made.header.index(each["name"]) for each in api.get(dataset).json()["features"]]
    answers = classified(api, dataset, [[row[at] for at in columns] for row in made.new_rows])
    pairs = list(zip(answers, labels, strict=True))
    right = fmean(answer["label"] == label for answer, label in pairs)
    guessing = max(Counter(labels).values()) / len(labels)
    shares = [
        evaluation["accuracy"],
        evaluation["margin"],
        right,
        guessing,
        evaluation["accuracy"] - max(right, guessing),
        fmean(label in (answer["plausible_labels"] or []) for answer, label in pairs),
        fmean(map(is_unusual, answers)),
    ]
    return [evaluation["split"], *(f"{100 * share:.1f}" for share in shares)]


def main() -> None:
    header = ["Table", "Split", "Shown", "Margin", "New rows", "Guessing", "Excess (target 10)"]
    with running(workers=1) as (_, api):
        print_table(
            [*header, "True label in set (target 88)", "Unusual"],
            ([name, *measure(api, made)] for name, made in tables()),
        )
