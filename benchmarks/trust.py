"""Plausible labels and the unusual note on held-out items, and doubts on labels changed at random."""

from collections import Counter
from statistics import fmean, pstdev
from typing import Any

import numpy as np

from benchmarks.accuracy_tables import Table, imported, peer_scores
from benchmarks.measure import check, print_table
from benchmarks.served import running
from classifier.values import BLANK_TEXTS
from tests.knn.quality.tables import blobs
from tests.server import Client

CHANGED_SHARE = 0.05
DEVIATIONS = 10

Answer = dict[str, Any]


def classified(api: Client, dataset: str, items: list[list[Any]]) -> list[Answer]:
    return api.post(f"{dataset}classify-batch/", json={"items": items}).json()["results"]


def is_unusual(answer: Answer) -> bool:
    return any(note["code"] == "unusual" for note in answer.get("notes", []))


def moved_away(kept: Table, items: list[list[str]], features: list[dict[str, Any]]) -> list[list[Any]]:
    """Each number that counts moves ten standard deviations. With no such number, all values are unseen."""
    counting = [column for column, feature in enumerate(features) if feature["weight"]]
    numeric = [column for column in counting if features[column]["kind"] == "numeric"]
    random, moved = np.random.default_rng(0), [list[Any](item) for item in items]
    for column in numeric:
        step = DEVIATIONS * pstdev(float(row[column]) for row in kept.rows if row[column] not in BLANK_TEXTS)
        for item, sign in zip(moved, random.choice([-1, 1], len(moved)).tolist(), strict=True):
            if item[column] not in BLANK_TEXTS:
                item[column] = float(item[column]) + sign * step
    return moved if numeric else [["never seen"] * len(features) for _ in items]


def held_out_answers(api: Client, table: Table) -> tuple[list[str], list[Answer], list[Answer]]:
    """The true labels, the answers, and the answers to the same items moved away."""
    labels, answers, distant = [], [], []
    for kept, held_out in table.folds():
        dataset = imported(api, kept)
        features, items = api.get(dataset).json()["features"], [row[:-1] for row in held_out.rows]
        check(len(features) == len(items[0]), "a column did not become a feature")
        labels += held_out.labels
        answers += classified(api, dataset, items)
        distant += classified(api, dataset, moved_away(kept, items, features))
    return labels, answers, distant


def caught_share(api: Client, table: Table, seed: int) -> float:
    """Of the samples whose labels were changed, the share among as many of the top doubts."""
    random, labels = np.random.default_rng(seed), table.labels
    changed = random.choice(len(labels), round(CHANGED_SHARE * len(labels)), replace=False).tolist()
    for row in changed:
        labels[row] = random.choice(sorted(set(table.labels) - {labels[row]}))
    dataset = imported(api, table.relabelled(labels))
    first_id = api.get(f"{dataset}samples/", params={"page_size": 1}).json()["results"][0]["id"]
    top = api.get(f"{dataset}doubts/", params={"page_size": len(changed)}).json()["results"]
    return len({doubt["id"] - first_id for doubt in top} & set(changed)) / len(changed)


def doubts_with_none_wrong(api: Client, table: Table) -> list[str]:
    dataset, (rare, count) = imported(api, table), Counter(table.labels).most_common()[-1]
    doubts = api.get(f"{dataset}doubts/", params={"page_size": 1000}).json()["results"]
    return [str(len(doubts)), f"{sum(doubt['label'] == rare for doubt in doubts) / count:.1%}"]


def overlapping(apart: float) -> Table:
    """Two bell curves, this many deviations apart. One sample in ten is of the second."""
    values, labels = blobs([1800, 200], apart, width=3)
    rows = [[*map(str, row), f"class {label}"] for row, label in zip(values.tolist(), labels, strict=True)]
    return Table(["a", "b", "c", "label"], rows)


def report_answers(api: Client) -> None:
    figures, rare = {}, 0.0
    for name in peer_scores():
        labels, answers, distant = held_out_answers(api, Table.read(name))
        sets = [answer.get("plausible_labels") or [] for answer in answers]
        covered = [label in found for label, found in zip(labels, sets, strict=True)]
        shares = (
            100 * fmean(flags) for flags in (covered, map(is_unusual, answers), map(is_unusual, distant))
        )
        figures[name] = [len(set(labels)), fmean(map(len, sets)), *shares]
        if name == "bank":
            rare = fmean(held for held, label in zip(covered, labels, strict=True) if label == "yes")
    rows = [*figures.items(), ("Mean", np.mean(list(figures.values()), axis=0))]
    print_table(
        ["Table", "Labels", "Set size", "True label in set, %", "Unusual, %", "Unusual when moved, %"],
        ([name, f"{count:.3g}", *(f"{figure:.2f}" for figure in row)] for name, (count, *row) in rows),
    )
    print(f"Targets: 94% in the set, under 3% unusual. Bank's rare yes is in {rare:.1%} (target 90%).\n")


def main() -> None:
    with running(workers=1) as (_, api):
        report_answers(api)
        tables = {f"{apart} deviations apart": overlapping(apart) for apart in (1, 2, 3, 4)}
        tables |= {name: Table.read(name) for name in ("churn", "bank", "adult")}
        print_table(
            ["Labels that overlap", "Doubts", "Share of the rare label doubted (target 5%)"],
            ([name, *doubts_with_none_wrong(api, table)] for name, table in tables.items()),
        )
        print_table(
            ["Table", "Changed labels in the top 5% of doubts, three seeds (target 70%)"],
            (
                [name, ", ".join(f"{caught_share(api, Table.read(name), seed):.0%}" for seed in range(3))]
                for name in ("bean", "breast-cancer", "dating")
            ),
        )
