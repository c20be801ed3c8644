"""The same three folds on tables outside the corpus, with scikit-learn's grid search run beside them."""

from collections.abc import Iterator

import numpy as np
from sklearn import datasets

from benchmarks.accuracy import held_out_and_shown
from benchmarks.accuracy_tables import FOLDS, Table
from benchmarks.measure import print_table
from benchmarks.served import running
from benchmarks.tuning import grid_search
from benchmarks.workloads import fashion, mlbench

ROWS = 900
MLBENCH = {
    "Sonar": "Class",
    "Vowel": "Class",
    "Zoo": "type",
    "DNA": "Class",
    "Satellite": "classes",
    "LetterRecognition": "lettr",
}


def tables() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name in ("iris", "wine", "digits"):
        table = getattr(datasets, f"load_{name}")()
        yield name, table.data, table.target
    for name, label in MLBENCH.items():
        yield name, *mlbench(name, label, 20_000)[:2]
    yield "Fashion-MNIST", *fashion()[:2]


def grid_search_score(values: np.ndarray, labels: np.ndarray) -> float:
    folds, right = np.arange(len(labels)) % FOLDS, 0
    for held_out in (folds == fold for fold in range(FOLDS)):
        model = grid_search().fit(values[~held_out], labels[~held_out])
        right += int(np.sum(model.predict(values[held_out]) == labels[held_out]))
    return 100 * right / len(labels)


def main() -> None:
    scores = {}
    with running(workers=1) as (_, api):
        for name, values, labels in tables():
            rows = np.random.default_rng(0).permutation(len(labels))[:ROWS]
            header = [*(f"feature {column}" for column in range(values.shape[1])), "label"]
            table = Table(header, np.column_stack([values[rows], labels[rows]]).astype(str).tolist())
            scores[name] = [grid_search_score(values[rows], labels[rows]), *held_out_and_shown(api, table)]
    scores["Mean"] = np.mean(list(scores.values()), axis=0).tolist()
    print_table(
        ["Table", "Grid search", "knnsite", "Shown"],
        ([name, *(f"{score:.1f}" for score in row)] for name, row in scores.items()),
    )
