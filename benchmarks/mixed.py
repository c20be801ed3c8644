"""Tables that are not clean and Euclidean, against a scikit-learn pipeline."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.measure import best_time, check, corpus_file, duration, print_table, ratio
from benchmarks.workloads import Workload, letter
from classifier.knn import KNNClassifier
from classifier.knn.settings import Settings
from tests.knn import reference

_CHECKED_ITEMS = 40


def adult() -> tuple[Workload, list[int]]:
    """The UCI census table, and its nominal columns. Both sides get those as codes, with NaN for a blank."""
    frame = pd.read_csv(corpus_file("tables/adult.data"), header=None, skipinitialspace=True, na_values="?")
    labels = frame.pop(frame.columns[-1]).to_numpy()
    nominal = list(frame.select_dtypes(exclude="number"))
    for column in nominal:
        codes = pd.factorize(frame[column])[0]
        frame[column] = np.where(codes < 0, np.nan, codes)
    return Workload.split(frame.to_numpy(float), labels, 25_000), nominal


def row(name: str, workload: Workload, nominal: list[int], metric: str) -> list[str]:
    values, labels, items, truth = workload
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), nominal),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    pipeline = make_pipeline(columns, KNeighborsClassifier(metric=metric, n_jobs=-1)).fit(values, labels)
    model = KNNClassifier(metric=metric, nominal=nominal).fit(values, labels)
    ours, predicted = best_time(lambda: model.predict(items))
    theirs, their_labels = best_time(lambda: pipeline.predict(items))
    is_nominal = np.isin(np.arange(values.shape[1]), nominal)
    for item in np.linspace(0, len(items) - 1, _CHECKED_ITEMS, dtype=int):
        expected = reference.answer(
            values, labels, items[item], Settings(metric=metric), is_nominal, alphabet=str
        )
        check(predicted[item] == expected.label, f"{name}: item {item} differs from the reference")
    accuracy = f"{np.mean(predicted == truth):.3f} and {np.mean(their_labels == truth):.3f}"
    return [
        f"{name}, {metric}",
        workload.shape,
        f"{len(items):,}",
        duration(theirs),
        duration(ours),
        ratio(theirs, ours),
        accuracy,
    ]


def rows() -> Iterator[list[str]]:
    yield row("Letter", letter(), [], "manhattan")
    yield row("Letter", letter(), [], "chebyshev")
    yield row("Adult", *adult(), "euclidean")
    yield row("Adult", *adult(), "manhattan")


def main() -> None:
    print_table(
        ["Table", "Samples x features", "Items", "Pipeline", "Ours", "Ratio", "Accuracy, ours and its"],
        rows(),
    )
