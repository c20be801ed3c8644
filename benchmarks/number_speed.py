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
from benchmarks.workloads import ENGINE, Workload
from classifier.knn import KNNRegressor

ITEMS = 20_000
TARGET, GOAL = 10, 20


def shaken(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """With a little noise in each number. Equal items would be searched once, and ties would differ."""
    numbers = frame.select_dtypes("number")
    noise = np.random.default_rng(seed).uniform(0, 0.001, numbers.shape) * numbers.std().to_numpy()
    return frame.assign(**(numbers + noise))


def public(name: str) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """Two thirds of the rows, their labels, and a batch drawn from the others."""
    frame = pd.read_csv(corpus_file(f"numbers/{name}.csv"))
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    labels, kept = frame.pop("label").to_numpy(float), np.arange(len(frame)) % 3 > 0
    items = frame[~kept].sample(ITEMS, replace=True, random_state=0, ignore_index=True)
    return frame[kept], labels[kept], shaken(items, 0)


def last_column(workload: Workload) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """Its last measurement is predicted from the others."""
    values, items = (pd.DataFrame(each[:, :-1]).add_prefix("f") for each in (workload.values, workload.items))
    return shaken(values, 0), workload.values[:, -1], shaken(items, 1)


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
    numeric = {name: last_column(ENGINE[name]()) for name in ("Letter", "Shuttle", "Satellite")}
    tables = numeric | {name: public(name) for name in ("abalone", "diamonds", "king-county", "ames")}
    leads: dict[bool, list[float]] = {False: [], True: []}

    def rows() -> Iterator[list[str]]:
        for name, (values, labels, items) in tables.items():
            for tune, found in leads.items():
                theirs, ours, agree = race(values, labels, items, tune)
                check(agree or tune or name not in numeric, "the values differ from scikit-learn's")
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
