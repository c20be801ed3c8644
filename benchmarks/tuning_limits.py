"""Tuning and evaluation at the largest sizes that a dataset may have. This needs about 6 GB of memory."""

import numpy as np

from benchmarks.measure import duration, print_table, timed
from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.leakage import give_aways, leaking_duplicates
from classifier.knn.quality.screening import screen
from classifier.knn.quality.tuning import tune
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings

# Samples, features and labels.
SIZES = [(1_000_000, 16, 20), (10_000_000, 25, 20), (60_000, 4096, 20), (500_000, 32, 10_000)]
TELLING_FEATURES = 8


def make_samples(count: int, width: int, label_count: int) -> Samples:
    """Gaussian clusters in the first few features, and noise in the rest."""
    random = np.random.default_rng(0)
    labels, values = random.integers(label_count, size=count), random.standard_normal((count, width))
    centres = random.normal(0, np.log10(label_count), (label_count, TELLING_FEATURES))
    values[:, :TELLING_FEATURES] += centres[labels]
    return Samples.from_arrays(values, labels, np.arange(count), np.zeros(width, np.bool_))


def measure(count: int, width: int, label_count: int) -> list[str]:
    samples, rank = make_samples(count, width, label_count), np.arange(label_count)
    tuning_time, chosen = timed(lambda: tune(samples, Settings(), np.ones(width), rank))
    indexing_time, samples = timed(lambda: samples.indexed(chosen.settings, chosen.weights))

    def evaluate_fully() -> None:
        evaluation = evaluate(samples, chosen.settings, chosen.weights, rank, tuning=chosen)
        leaking_duplicates(evaluation, screen(samples, chosen.weights))
        give_aways(samples, chosen.weights)

    return [
        f"{count:,} x {width:,}, {label_count:,} labels",
        *map(duration, (tuning_time, indexing_time, timed(evaluate_fully)[0])),
        f"{chosen.weights[:TELLING_FEATURES].sum() / chosen.weights.sum():.0%}",
    ]


def main() -> None:
    measure(1000, TELLING_FEATURES, 2)
    header = [
        "Dataset",
        "Tuning",
        "Indexing",
        "Evaluation",
        f"Weight on the {TELLING_FEATURES} telling features",
    ]
    print_table(header, (measure(*size) for size in SIZES))
