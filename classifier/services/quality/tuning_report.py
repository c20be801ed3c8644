"""What a tuning found and did, in users' words."""

from dataclasses import asdict

import numpy as np

from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.labelled import MIN_SAMPLES
from classifier.knn.reading.amounts import amount
from classifier.knn.scores import Scores
from classifier.services.quality.caveats import figure_text
from classifier.services.quality.results import Changed, TuningReport
from classifier.services.quality.score_summaries import part_weights
from classifier.services.store.schema import Schema
from classifier.values import counted

_VERDICTS = {"better": "better", "worse": "worse", "within_margin": "within the margin"}


def tuning_report(
    schema: Schema, goal: str, found: TunedSettings, result: TunedSettings, *, against_defaults: bool
) -> TuningReport:
    """`found` is the best that tuning found, and `result` what the dataset is to have."""
    before, after = asdict(schema.settings), asdict(result.settings)
    weights = schema.layout.split_weights(result.weights)[0]
    settings, comparison = result.settings, found.comparison
    changed = np.unique(schema.layout.places[result.weights != schema.weights]).tolist()
    numeric = schema.dataset.predicts_number
    report = TuningReport(
        goal=str(goal),
        tuned=comparison is not None,
        message=f"Tuning needs {MIN_SAMPLES} samples, two {'different values' if numeric else 'labels'} "
        f"and a feature that varies, so k was simply set to {settings.k}. "
        f"{'The error' if numeric else 'Accuracy'} cannot be judged yet.",
        settings=settings,
        changed_settings=[Changed(key, before[key], now) for key, now in after.items() if before[key] != now],
        changed_weights=[
            Changed(
                schema.names[at],
                schema.features[at].weight,
                weights[at],
                part_weights(schema, at, result.weights),
            )
            for at in changed
        ],
        untuned_accuracy=found.untuned_accuracy,
        applied=result is found,
        score_count=len(result.scores) if schema.dataset.use_scores else 0,
    )
    if comparison is None:
        return report
    report.before, report.after = comparison.before, comparison.after
    report.verdict_margin, gain = comparison.margin, comparison.gain
    report.verdict = "within_margin" if abs(gain) <= comparison.margin else "better" if gain > 0 else "worse"
    measure, former = goal.replace("_", " "), "default" if against_defaults else "present"
    old, new = (figure_text(each, numeric) for each in (comparison.before, comparison.after))
    margin = amount(comparison.margin) if numeric else f"{100 * comparison.margin:.1f} points"
    verdict = f"{_VERDICTS[report.verdict]} (± {margin})"
    if report.applied:
        report.message = (
            f"Tuning chose k = {settings.k}, {settings.metric} distance and a {settings.vote} vote, "
            f"on {sum(weight > 0 for weight in weights):,} of {counted(len(weights), 'feature')}"
            f"{_about_scores(result.scores, report.score_count)}. {measure.capitalize()} went from "
            f"{old}{' under the default settings' if against_defaults else ''} to {new}: {verdict}."
        )
    else:
        outcome = "now apply" if against_defaults else "stay"
        report.message = (
            f"Tuning could not beat the {former} settings, so they {outcome}. "
            f"Their {measure} is {old}, and the best that it found got {new}: {verdict}."
        )
    return report


def _about_scores(scores: Scores, count: int) -> str:
    if count and scores.unit:
        return f", and adjusts the neighbours for their differences{', in percentages' * scores.logarithmic}"
    return f" and {counted(count, 'score')}" if count else ""
