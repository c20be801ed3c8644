"""`KNNRegressor.predict` on a batch, against `KNeighborsRegressor` in a pipeline."""

from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.measure import best_time, check, corpus_file, duration, print_table, ratio
from benchmarks.workloads import letter
from classifier.knn import KNNRegressor

ITEMS = 20_000
TARGET, GOAL = 10, 20


def public(name: str) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """Two thirds of the rows, their labels, and the others repeated to make a batch."""
    frame = pd.read_csv(corpus_file(f"numbers/{name}.csv"))
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    labels, kept = frame.pop("label").to_numpy(float), np.arange(len(frame)) % 3 > 0
    return frame[kept], labels[kept], frame[~kept].sample(ITEMS, replace=True, random_state=0)


def letters() -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The last measurement from the others. A little noise parts the ties, so both sides must agree."""
    workload, random = letter(), np.random.default_rng(0)
    values, items = (
        each[:, :-1] + random.uniform(0, 0.01, each[:, :-1].shape)
        for each in (workload.values, workload.items)
    )
    return pd.DataFrame(values).add_prefix("f"), workload.values[:, -1], pd.DataFrame(items).add_prefix("f")


def race(
    values: pd.DataFrame, labels: np.ndarray, items: pd.DataFrame, tune: bool
) -> tuple[float, float, bool]:
    """The pipeline's time and ours, with the same k, metric and vote, and whether the values agree."""
    model = KNNRegressor(tune=tune).fit(values, labels)
    settings = model.settings_
    columns = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_include="category"),
        ),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    peer = KNeighborsRegressor(settings.k, weights=settings.vote, metric=settings.metric, n_jobs=-1)
    pipeline = make_pipeline(columns, peer).fit(values, labels)
    theirs, expected = best_time(lambda: pipeline.predict(items))
    ours, predicted = best_time(lambda: model.predict(items))
    return theirs, ours, bool(np.allclose(predicted, expected))


def main() -> None:
    tables = {"letter": letters()} | {
        name: public(name) for name in ("abalone", "diamonds", "king-county", "ames")
    }
    leads: dict[bool, list[float]] = {False: [], True: []}

    def rows() -> Iterator[list[str]]:
        for name, (values, labels, items) in tables.items():
            for tune, found in leads.items():
                theirs, ours, agree = race(values, labels, items, tune)
                check(agree or tune or name != "letter", "the values differ from scikit-learn's")
                found.append(theirs / ours)
                sizes = "{:,} x {}".format(*values.shape), f"{len(items):,}"
                yield [
                    f"{name}, tuned" if tune else name,
                    *sizes,
                    duration(theirs),
                    duration(ours),
                    ratio(theirs, ours),
                ]

    print_table(["Table", "Samples x features", "Items", "Pipeline", "Ours", "Ratio"], rows())
    untuned, tuned = map(geometric_mean, leads.values())
    print(f"Geometric mean {untuned:.1f} untuned, {tuned:.1f} tuned (target {TARGET}, goal {GOAL}).")
