"""An evaluation as it is stored: figures, with labels by code and features by id."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from classifier.knn.quality.evaluation import Predictions
from classifier.knn.quality.importance import importance
from classifier.knn.quality.leakage import Duplicates, give_aways, leaking_duplicates
from classifier.knn.quality.metrics import Metrics, accuracy_margin, ranking
from classifier.knn.quality.screening import Screening
from classifier.knn.quality.split_finding import FoundSplit, Relation
from classifier.knn.quality.tuning import MIN_SAMPLES
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.quality.results import AccuracyAtK, Figures
from classifier.services.quality.tuning_records import StoredTuning, has_foreign_weights


class LabelRow(NamedTuple):
    code: int
    samples: int
    precision: float | None
    recall: float | None


class Findings(Struct):
    figures: Figures
    baseline: tuple[int, float]  # the commonest label, and what guessing it scores
    labels: list[LabelRow]
    confusion: list[tuple[int, int, int]]  # true label, answer and count
    features: list[tuple[int, float, float]]  # id, weight and share of the distance
    duplicates: Duplicates | None
    give_aways: list[int]
    tuned_elsewhere: bool
    # Evaluations stored by 0.1.0 lack the rest.
    relation: Relation | None = None
    split_refused: bool = False
    tuned_on_other_split: bool = False
    rare_labels: list[tuple[int, float, float, float]] = []  # the label, then the figures of a RareLabel
    overlapping: list[int] = []


def find(
    snapshot: Snapshot,
    found: FoundSplit,
    predictions: Predictions,
    screening: Screening,
    tuning: StoredTuning | None,
) -> Findings:
    schema, samples, truth = snapshot.schema, snapshot.samples, predictions.truth
    metrics = Metrics.of(truth, predictions.answered)
    commonest = int(metrics.sampled.argmax())
    judged = bool(len(samples) >= MIN_SAMPLES and np.count_nonzero(samples.label_counts) > 1)
    shares = importance(
        samples, schema.settings, schema.weights, schema.layout.starts, schema.scores
    ).tolist()
    by_k = {k: Metrics.of(truth, row) for k, row in zip(predictions.ks, predictions.by_k.label, strict=True)}
    pairs, counts = np.unique(np.stack([truth, predictions.answered]), axis=1, return_counts=True)
    telling = give_aways(samples, schema.weights) if judged else []
    learned = bool(tuning and tuning.chosen.by_fold)
    return Findings(
        figures=Figures(
            settings=schema.settings,
            sample_count=len(samples),
            examined=len(predictions.ids),
            subset=len(predictions.review.ids) if len(predictions.review.ids) < len(samples) else None,
            unanswered=int(np.count_nonzero(predictions.answered < 0)),
            judged=judged,
            cross_validated=learned,
            split=found.split.kind,
            unit_count=len(np.unique(predictions.units)),
            rows_accuracy=float(np.mean(predictions.answered_by_all == truth))
            if found.split.kind != "rows"
            else None,
            accuracy=metrics.accuracy,
            margin=accuracy_margin(predictions.answered == truth, predictions.units),
            balanced_accuracy=metrics.balanced_accuracy,
            by_k=[AccuracyAtK(k, each.accuracy, each.balanced_accuracy) for k, each in by_k.items()],
        ),
        baseline=(commonest, float(np.mean(truth == commonest))),
        labels=[
            LabelRow(code, int(metrics.sampled[code]), metrics.precision(code), metrics.recall(code))
            for code in np.flatnonzero(metrics.sampled + metrics.answered).tolist()
        ],
        confusion=np.vstack([pairs, counts]).T.tolist(),
        features=[(each.pk, each.weight, share) for each, share in zip(schema.features, shares, strict=True)],
        duplicates=leaking_duplicates(predictions, screening, found.split) if judged else None,
        give_aways=list(dict.fromkeys(schema.feature_at(column).pk for column in telling)),
        tuned_elsewhere=tuning is None and has_foreign_weights(schema),
        relation=found.relation,
        split_refused=found.refused,
        tuned_on_other_split=learned and tuning is not None and tuning.relation != found.relation,
        rare_labels=[
            (label, float(np.mean(truth == label)), *ranking(each, truth == label))
            for label, each in predictions.rare_shares.items()
        ],
    )


def confusion_cells(predictions: Predictions) -> dict[str, list[int]]:
    cells = defaultdict(list)
    columns = (predictions.ids, predictions.truth, predictions.answered)
    for sample_id, truth, answered in zip(*(column.tolist() for column in columns), strict=True):
        cells[cell_key(truth, answered)].append(sample_id)
    return cells


def cell_key(truth: int, answered: int) -> str:
    return f"{truth},{answered}"
