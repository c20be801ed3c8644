"""Held-out accuracy after a default import, beside the accuracy that the site showed."""

from statistics import fmean

import numpy as np

from benchmarks.accuracy_tables import Table, evaluation_of, imported, peer_scores
from benchmarks.measure import check, print_table
from benchmarks.served import result_of, running
from tests.server import Client

TARGET, GOAL = 86.2, 87


def held_out_and_shown(api: Client, table: Table) -> tuple[float, float]:
    right, shown = 0.0, []
    for kept, held_out in table.folds():
        dataset = imported(api, kept)
        evaluation = evaluation_of(api, dataset)
        check(evaluation["split"] == "rows", "independent rows were taken for related ones")
        shown.append(evaluation["accuracy"])
        result = result_of(api, f"{dataset}classify-file/", files=held_out.as_upload())
        right += result["accuracy"] * len(held_out.rows)
    return 100 * right / len(table.rows), 100 * fmean(shown)


def shown_and_chance_when_shuffled(api: Client, table: Table) -> tuple[float, float]:
    labels = np.random.default_rng(0).permutation(table.labels).tolist()
    dataset = imported(api, table.relabelled(labels))
    check(not api.get(f"{dataset}scores/").json()["scores"], "a score was kept for shuffled labels")
    evaluation = evaluation_of(api, dataset)
    return 100 * evaluation["accuracy"], 100 * evaluation["baseline"]["accuracy"]


def main() -> None:
    peers, scores = peer_scores(), {}
    with running(workers=1) as (_, api):
        for name, peer in peers.items():
            table = Table.read(name)
            scores[name] = [
                *peer.values(),
                *held_out_and_shown(api, table),
                *shown_and_chance_when_shuffled(api, table),
            ]
    _, tuned, _, held_out, shown, shuffled, chance = columns = np.array(list(scores.values())).T
    rows = [*scores.items(), ("Mean", columns.mean(axis=1))]
    print_table(
        [
            "Table",
            "Default",
            "Grid search",
            "Forest",
            "knnsite",
            "Shown",
            "Shown, labels shuffled",
            "Commonest label",
        ],
        ([name, *(f"{score:.2f}" for score in row)] for name, row in rows),
    )
    worst = int((held_out - tuned).argmin())
    print(f"Mean {held_out.mean():.2f}: the target is {TARGET}, and the goal {GOAL}.")
    print(
        f"Least lead over grid search: {(held_out - tuned)[worst]:+.2f} on {list(scores)[worst]} (target -2)."
    )
    errors = shown - held_out
    print(f"Shown less held-out: mean {errors.mean():+.2f}, mean size {abs(errors).mean():.2f} (target 1).")
    luck = shuffled - chance
    print(
        f"Shuffled, shown less guessing the commonest label: mean {luck.mean():+.2f}, most {luck.max():+.2f}."
    )
