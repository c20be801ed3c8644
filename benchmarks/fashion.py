"""Accuracy on Fashion-MNIST with standard scaling, k = 5 and the distance vote, beside scikit-learn's."""

from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import check, duration, print_table, ratio, timed
from benchmarks.workloads import Workload, fashion
from classifier.knn import KNNClassifier
from classifier.knn.warmup import warm_up

# scikit-learn's accuracy on all 10,000 items. Manhattan takes it minutes, so here it gets only the first few.
_THEIR_ACCURACY = {"euclidean": 0.8535, "manhattan": 0.8625}
_COMPARED = 1000


def row(workload: Workload, metric: str) -> list[str]:
    values, labels, items, truth = workload
    build, model = timed(lambda: KNNClassifier(metric=metric, vote="distance").fit(values, labels))
    whole, predicted = timed(lambda: model.predict(items))
    accuracy = np.mean(predicted == truth)
    check(abs(accuracy - _THEIR_ACCURACY[metric]) <= 0.001, f"{metric} accuracy is {accuracy}")
    peer = KNeighborsClassifier(metric=metric, weights="distance", n_jobs=-1)
    pipeline = make_pipeline(StandardScaler(), peer).fit(values, labels)
    pipeline.predict(items[:10])
    ours, _ = timed(lambda: model.predict(items[:_COMPARED]))
    theirs, their_labels = timed(lambda: pipeline.predict(items[:_COMPARED]))
    check((their_labels == predicted[:_COMPARED]).all(), f"{metric} labels differ from scikit-learn's")
    return [metric, f"{accuracy:.4f}", *map(duration, (build, whole, ours, theirs)), ratio(theirs, ours)]


def rows() -> Iterator[list[str]]:
    workload = fashion()
    for metric in _THEIR_ACCURACY:
        yield row(workload, metric)


def main() -> None:
    warm_up()
    print_table(
        ["Metric", "Accuracy", "Fit", "All items", f"First {_COMPARED:,}", "scikit-learn on those", "Ratio"],
        rows(),
    )
