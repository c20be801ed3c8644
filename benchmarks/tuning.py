"""The time to tune a table of 4,500 rows, against scikit-learn's grid search."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmarks.accuracy_tables import Table, imported
from benchmarks.measure import best_time, corpus_file, duration, print_table, ratio, timed
from benchmarks.served import result_of, running
from tests.server import Client

GRID = {
    "scale": [StandardScaler(), MinMaxScaler()],
    "knn__n_neighbors": [1, 3, 5, 9, 15, 21, 31],
    "knn__weights": ["uniform", "distance"],
    "knn__p": [1, 2],
}


def grid_search() -> GridSearchCV:
    pipeline = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
    return GridSearchCV(pipeline, GRID, cv=5, n_jobs=-1)


def grid_search_seconds(name: str) -> float:
    """Blanks are filled and nominal columns encoded beforehand, off the peer's clock."""
    frame = pd.read_csv(corpus_file(f"accuracy/{name}.csv"), na_values="?")
    labels = pd.factorize(frame.pop("label"))[0]
    values = pd.get_dummies(frame.fillna(frame.mean(numeric_only=True))).to_numpy(np.float64)
    grid_search().fit(values[:200], labels[:200])  # starts its processes
    return timed(lambda: grid_search().fit(values, labels))[0]


def job_seconds(api: Client, name: str) -> float:
    """From the request to the finished job, which has also evaluated the result and listed the doubts."""
    dataset = imported(api, Table.read(name), tune="false")
    return best_time(lambda: result_of(api, f"{dataset}tune/"), runs=3)[0]


def main() -> None:
    with running(workers=1) as (_, api):
        ours = {name: job_seconds(api, name) for name in ("adult", "bean", "churn")}
    peers = {name: grid_search_seconds(name) for name in ours}
    print_table(
        ["Table", "GridSearchCV", "knnsite's tuning job", "Times faster (target 10, goal 20)"],
        (
            [name, duration(peers[name]), duration(ours[name]), ratio(peers[name], ours[name])]
            for name in ours
        ),
    )
