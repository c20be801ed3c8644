"""An evaluation as it is stored: figures, with labels by code and features by id."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from classifier.knn.quality.evaluation import Evaluation
from classifier.knn.quality.flattery import flattering_duplicates, give_aways
from classifier.knn.quality.folds import Tuning
from classifier.knn.quality.importance import importance
from classifier.knn.quality.scores import Scores
from classifier.knn.quality.survey import Survey
from classifier.knn.quality.tuning import MIN_SAMPLES
from classifier.services.arrays.snapshots import Snapshot


def find(snapshot: Snapshot, evaluation: Evaluation, survey: Survey, tuning: Tuning | None) -> dict[str, Any]:
    schema, samples = snapshot.schema, snapshot.samples
    scores = Scores.of(evaluation.truth, evaluation.answered)
    commonest = int(samples.label_counts.argmax())
    judged = bool(len(samples) >= MIN_SAMPLES and np.count_nonzero(samples.label_counts) > 1)
    duplicates = flattering_duplicates(evaluation, survey) if judged else None
    shares = importance(samples, schema.settings, schema.weights).tolist()
    by_k = [Scores.of(evaluation.truth, answered) for answered in evaluation.answered_by_k]
    pairs, counts = np.unique(np.stack([evaluation.truth, evaluation.answered]), axis=1, return_counts=True)
    return {
        "figures": {
            "settings": asdict(schema.settings),
            "sample_count": len(samples),
            "examined": len(evaluation.ids),
            "unanswered": int(np.count_nonzero(evaluation.answered < 0)),
            "judged": judged,
            "cross_validated": bool(tuning and tuning.rehearsals),
            "accuracy": scores.accuracy,
            "margin": scores.margin,
            "balanced_accuracy": scores.balanced_accuracy,
            "by_k": [
                {"k": k, "accuracy": each.accuracy, "balanced_accuracy": each.balanced_accuracy}
                for k, each in zip(evaluation.ks, by_k, strict=True)
            ],
        },
        "baseline": [commonest, float(np.mean(evaluation.truth == commonest))],
        "labels": [
            [code, int(scores.sampled[code]), scores.precision(code), scores.recall(code)]
            for code in np.flatnonzero(scores.sampled + scores.answered).tolist()
        ],
        "confusion": np.vstack([pairs, counts]).T.tolist(),
        "features": [
            [each.pk, each.weight, share] for each, share in zip(schema.features, shares, strict=True)
        ],
        "duplicates": duplicates and asdict(duplicates),
        "give_aways": [schema.features[at].pk for at in give_aways(samples, schema.weights)]
        if judged
        else [],
        "tuned_elsewhere": not (tuning or schema.dataset.settings_by_user or (schema.weights == 1).all()),
    }


def confusion_cells(evaluation: Evaluation) -> dict[str, list[int]]:
    cells = defaultdict(list)
    columns = (evaluation.ids, evaluation.truth, evaluation.answered)
    for sample_id, truth, answered in zip(*(column.tolist() for column in columns), strict=True):
        cells[cell_key(truth, answered)].append(sample_id)
    return cells


def cell_key(truth: int, answered: int) -> str:
    return f"{truth},{answered}"
