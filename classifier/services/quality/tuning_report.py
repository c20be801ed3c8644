"""What a tuning found and did, in users' words."""

from dataclasses import asdict

from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.tuning import MIN_SAMPLES
from classifier.services.quality.results import Changed, TuningReport
from classifier.services.store.schema import Schema
from classifier.values import counted

_VERDICTS = {"better": "better", "worse": "worse", "within_margin": "within the margin"}


def tuning_report(
    schema: Schema, goal: str, found: TunedSettings, result: TunedSettings, *, against_defaults: bool
) -> TuningReport:
    """`found` is the best that tuning found, and `result` what the dataset is to have."""
    before, after = asdict(schema.settings), asdict(result.settings)
    weights = list(zip(schema.features, schema.layout.split_weights(result.weights)[0], strict=True))
    settings, comparison = result.settings, found.comparison
    report = TuningReport(
        goal=str(goal),
        tuned=comparison is not None,
        message=f"Tuning needs {MIN_SAMPLES} samples, two labels and a feature that varies, so k was simply "
        f"set to {settings.k}. Accuracy cannot be judged yet.",
        settings=settings,
        changed_settings=[Changed(key, before[key], now) for key, now in after.items() if before[key] != now],
        changed_weights=[Changed(each.name, each.weight, now) for each, now in weights if each.weight != now],
        untuned_accuracy=found.untuned_accuracy,
        applied=result is found,
        score_count=len(result.scores) if schema.dataset.use_scores else 0,
    )
    if comparison is None:
        return report
    report.before, report.after, report.verdict_margin = (
        comparison.before,
        comparison.after,
        comparison.margin,
    )
    gain = comparison.after - comparison.before
    report.verdict = "within_margin" if abs(gain) <= comparison.margin else "better" if gain > 0 else "worse"
    measure, former = goal.replace("_", " "), "default" if against_defaults else "present"
    verdict = f"{_VERDICTS[report.verdict]} (± {100 * comparison.margin:.1f} points)"
    if report.applied:
        used = sum(weight > 0 for _, weight in weights)
        scores = f" and {counted(report.score_count, 'score')}" if report.score_count else ""
        report.message = (
            f"Tuning chose k = {settings.k}, {settings.metric} distance and a {settings.vote} vote, "
            f"on {used:,} of {counted(len(weights), 'feature')}{scores}. {measure.capitalize()} went from "
            f"{comparison.before:.1%}{' under the default settings' if against_defaults else ''} to "
            f"{comparison.after:.1%}: {verdict}."
        )
    else:
        outcome = "now apply" if against_defaults else "stay"
        report.message = (
            f"Tuning could not beat the {former} settings, so they {outcome}. "
            f"Their {measure} is {comparison.before:.1%}, and the best that it found got "
            f"{comparison.after:.1%}: {verdict}."
        )
    return report
