"""An evaluation as it is stored: figures, with labels by code and features by id."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from classifier.knn.quality.assessment import assess_later
from classifier.knn.quality.importance import importance
from classifier.knn.quality.labelled import can_be_judged
from classifier.knn.quality.leakage import Duplicates, give_aways, leaking_duplicates, number_give_aways
from classifier.knn.quality.metrics import Metrics, accuracy_margin, ranking
from classifier.knn.quality.predictions import AnyPredictions, LabelPredictions, NumberPredictions
from classifier.knn.quality.screening import Screening
from classifier.knn.quality.split_finding import FoundSplit, Relation
from classifier.knn.split import Split
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.quality.number_findings import add_number_figures
from classifier.services.quality.results import AccuracyAtK, Figures
from classifier.services.quality.splits import labelled
from classifier.services.quality.tuning_records import StoredTuning, has_foreign_weights


class LabelRow(NamedTuple):
    code: int
    samples: int
    precision: float | None
    recall: float | None


class Findings(Struct, kw_only=True):
    """Those that have a default are not in evaluations stored by 0.1.0, or are only for labels."""

    figures: Figures
    features: list[tuple[int, float, float]]  # id, weight and share of the distance
    duplicates: Duplicates | None
    give_aways: list[int]
    tuned_elsewhere: bool
    relation: Relation | None = None
    split_refused: bool = False
    tuned_on_other_split: bool = False
    later_by: int | None = None  # the date feature that the figure for later items goes by
    baseline: tuple[int, float] | None = None  # the commonest label, and what guessing it scores
    labels: list[LabelRow] = []
    confusion: list[tuple[int, int, int]] = []  # true label, answer and count
    rare_labels: list[tuple[int, float, float, float]] = []  # the label, then the figures of a RareLabel
    overlapping: list[int] = []

    @property
    def numeric(self) -> bool:
        return self.baseline is None


def find(
    snapshot: Snapshot,
    found: FoundSplit,
    predictions: AnyPredictions,
    screening: Screening,
    tuning: StoredTuning | None,
) -> Findings:
    schema, samples = snapshot.schema, snapshot.samples
    numeric, learned = isinstance(predictions, NumberPredictions), bool(tuning and tuning.chosen.by_fold)
    judged = can_be_judged(samples, numeric=numeric)
    shares = importance(
        samples, schema.settings, schema.weights, schema.layout.starts, schema.scores
    ).tolist()
    leaking = (number_give_aways if numeric else give_aways)(samples, schema.weights) if judged else []
    findings = Findings(
        figures=Figures(
            settings=schema.settings,
            sample_count=len(samples),
            examined=len(predictions.ids),
            subset=len(predictions.review.ids) if len(predictions.review.ids) < len(samples) else None,
            judged=judged,
            cross_validated=learned,
            split=found.split.kind,
            unit_count=len(np.unique(predictions.units)),
        ),
        features=[(each.pk, each.weight, share) for each, share in zip(schema.features, shares, strict=True)],
        duplicates=leaking_duplicates(predictions, screening, found.split) if judged else None,
        give_aways=list(dict.fromkeys(schema.feature_at(column).pk for column in leaking)),
        tuned_elsewhere=tuning is None and has_foreign_weights(schema),
        relation=found.relation,
        split_refused=found.refused,
        tuned_on_other_split=learned and tuning is not None and tuning.relation != found.relation,
    )
    if isinstance(predictions, NumberPredictions):
        add_number_figures(findings.figures, predictions)
    else:
        _add_label_figures(findings, predictions)
    if findings.figures.judged:
        _add_later_figure(findings, snapshot, found.split)
    return findings


def _add_label_figures(findings: Findings, predictions: LabelPredictions) -> None:
    figures, truth, answered = findings.figures, predictions.truth, predictions.answered
    metrics = Metrics.of(truth, answered)
    figures.unanswered = int(np.count_nonzero(answered < 0))
    figures.accuracy, figures.balanced_accuracy = metrics.accuracy, metrics.balanced_accuracy
    figures.margin = accuracy_margin(answered == truth, predictions.units)
    if figures.split != "rows":
        figures.rows_accuracy = predictions.figure(predictions.answered_by_all)
    by_k = {k: Metrics.of(truth, row) for k, row in zip(predictions.ks, predictions.by_k.label, strict=True)}
    figures.by_k = [AccuracyAtK(k, each.accuracy, each.balanced_accuracy) for k, each in by_k.items()]
    commonest = int(metrics.sampled.argmax())
    findings.baseline = commonest, float(np.mean(truth == commonest))
    findings.labels = [
        LabelRow(code, int(metrics.sampled[code]), metrics.precision(code), metrics.recall(code))
        for code in np.flatnonzero(metrics.sampled + metrics.answered).tolist()
    ]
    findings.confusion = np.vstack(
        np.unique(np.stack([truth, answered]), axis=1, return_counts=True)
    ).T.tolist()
    findings.rare_labels = [
        (label, float(np.mean(truth == label)), *ranking(each, truth == label))
        for label, each in predictions.rare_shares.items()
    ]


def _add_later_figure(findings: Findings, snapshot: Snapshot, split: Split) -> None:
    schema, figures = snapshot.schema, findings.figures
    if later := assess_later(labelled(snapshot), schema.settings, schema.weights, schema.scores, split):
        findings.later_by = schema.features[later.place].pk
        if findings.numeric:
            figures.later_error = later.figure
        else:
            figures.later_accuracy = later.figure


def confusion_cells(predictions: LabelPredictions) -> dict[str, list[int]]:
    cells = defaultdict(list)
    columns = (predictions.ids, predictions.truth, predictions.answered)
    for sample_id, truth, answered in zip(*(column.tolist() for column in columns), strict=True):
        cells[cell_key(truth, answered)].append(sample_id)
    return cells


def cell_key(truth: int, answered: int) -> str:
    return f"{truth},{answered}"
