"""A stored evaluation in users' words, as the API returns it and the quality page shows it."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from django.db.models import QuerySet
from msgspec import convert
from msgspec.structs import asdict

from classifier.errors import NotFound
from classifier.kinds.category import CategoryLabels
from classifier.knn.quality.evaluation import RARE
from classifier.knn.quality.labelled import MIN_SAMPLES
from classifier.knn.quality.split_finding import Relation
from classifier.knn.reading.amounts import amount
from classifier.models import Dataset, Evaluation, Feature, Label, Sample
from classifier.services.inputs import text_field, whole_field
from classifier.services.quality.caveats import (
    FEW_SAMPLES,
    caveats,
    column_name,
    split_message,
    too_few,
    warnings,
)
from classifier.services.quality.evaluation_findings import Findings, cell_key
from classifier.services.quality.results import (
    Baseline,
    EvaluationReport,
    FeatureShare,
    Headline,
    LabelMetrics,
    MixUp,
    QualityReport,
    RareLabel,
    TuningReport,
)
from classifier.services.quality.score_summaries import part_weights, summarise_scores
from classifier.services.quality.tuning_records import (
    is_as_tuned,
    samples_since,
    tuning_in_force,
)
from classifier.services.store.browsing import samples_by_id
from classifier.services.store.schema import Schema
from classifier.values import quote

MAX_MATRIX_LABELS = 300
MAX_MIX_UPS = 20
SHOWN_FEATURES = 8
_MISSED_RECALL = 0.5
_MIN_MISSED = 5
_DUE_SHARE = 1 / 3


def quality_report(schema: Schema) -> QualityReport:
    """The last evaluation, whether it is of the present revision, and the tuning in force."""
    evaluation, current = last_evaluation(schema)
    tuning = tuning_in_force(schema.dataset)
    added = samples_since(schema.dataset, tuning) if tuning else 0
    return QualityReport(
        current=current,
        evaluation=evaluation,
        tuning=convert(tuning.report, TuningReport) if tuning else None,
        as_tuned=tuning is not None and is_as_tuned(schema, tuning),
        added_since_tuning=added,
        tuning_due=added >= max(MIN_SAMPLES, _DUE_SHARE * schema.dataset.sample_count),
        scores_enabled=schema.dataset.use_scores,
        scores=summarise_scores(schema),
    )


def last_evaluation(schema: Schema) -> tuple[EvaluationReport | None, bool]:
    """And whether it is of the present revision."""
    stored = _evaluations(schema.dataset).defer("cells", "calibration").first()
    return (
        (describe_evaluation(schema, stored), stored.stamp == schema.dataset.stamp)
        if stored
        else (None, False)
    )


def leading_features(
    schema: Schema, evaluation: EvaluationReport | None, first: Feature | None = None
) -> list[Feature]:
    """The few that matter most, to show beside a sample."""
    names = chain(
        [first.name] if first else [],
        (each.name for each in evaluation.features) if evaluation else [],
        schema.names,
    )
    by_name = dict(zip(schema.names, schema.features, strict=True))
    return [by_name[name] for name in islice(dict.fromkeys(names), SHOWN_FEATURES)]


def _evaluations(dataset: Dataset) -> QuerySet[Evaluation]:
    """A row with no stamp only holds the calibration that a copy came with."""
    return Evaluation.objects.filter(dataset=dataset).exclude(stamp="")


def describe_evaluation(schema: Schema, stored: Evaluation) -> EvaluationReport:
    if not stored.findings:
        count, notes = schema.dataset.sample_count, [too_few(schema.dataset.predicts_number)]
        return EvaluationReport(schema.settings, count, revision=stored.revision, caveats=notes)
    findings, names = convert(stored.findings, Findings), {each.pk: each.name for each in schema.features}
    places = {pk: place for place, pk in enumerate(names)}
    figures, relation = findings.figures, findings.relation or Relation()
    figures.caveats, figures.split_message = list(caveats(findings, names)), split_message(findings, names)
    report = EvaluationReport(
        **asdict(figures),
        revision=stored.revision,
        group=column_name(relation.group, names),
        time=column_name(relation.time, names),
        features=[
            FeatureShare(names[pk], weight, share, part_weights(schema, places[pk], schema.weights))
            for pk, weight, share in sorted(findings.features, key=lambda row: -row[2])
            if pk in names
        ],
    )
    if findings.baseline:
        _describe_labels(report, findings, schema.label_kind)
    report.warnings = list(warnings(report))
    return report


def _describe_labels(report: EvaluationReport, findings: Findings, labels: CategoryLabels) -> None:
    assert findings.baseline
    texts, (commonest, guessing) = labels.texts, findings.baseline
    rows = sorted(findings.labels, key=lambda row: labels.rank[row.code])
    in_matrix = {row.code for row in sorted(rows, key=lambda row: -row.samples)[:MAX_MATRIX_LABELS]}
    codes = [row.code for row in rows if row.code in in_matrix]
    counts = {(truth, answered): count for truth, answered, count in findings.confusion if answered >= 0}
    mix_ups = sorted((pair for pair in counts if pair[0] != pair[1]), key=lambda pair: -counts[pair])
    commonest_count = max(row.samples for row in rows)
    report.baseline = Baseline(texts[commonest], guessing)
    report.rare_labels = [RareLabel(texts[code], *rest) for code, *rest in findings.rare_labels]
    report.overlapping_labels = [texts[code] for code in findings.overlapping]
    report.labels = [texts[code] for code in codes]
    report.confusion = [[counts.get((truth, answered), 0) for answered in codes] for truth in codes]
    report.mix_ups = [MixUp(texts[pair[0]], texts[pair[1]], counts[pair]) for pair in mix_ups[:MAX_MIX_UPS]]
    report.per_label = [LabelMetrics(texts[row.code], row.samples, row.precision, row.recall) for row in rows]
    report.missed_labels = [
        texts[row.code]
        for row in rows
        if _MIN_MISSED <= row.samples < RARE * commonest_count and (row.recall or 0) < _MISSED_RECALL
    ]


def summary_lines(result: object) -> list[str]:
    """An evaluation's or a tuning's result, or the JSON of one, for a terminal."""
    figures = convert(result, Headline, from_attributes=True)
    notes = [note.message for note in figures.caveats + figures.warnings]
    if figures.baseline is None or any(note.code == FEW_SAMPLES for note in figures.caveats):
        return notes
    return [
        *_headline_lines(figures, figures.baseline),
        *filter(None, [figures.split_message]),
        *(
            f"{quote(each.label)}, ranked by its share of the vote: AUC {each.auc:.2f}; "
            f"{each.top_tenth:.0%} of the top tenth are right, against {each.prevalence:.0%} of all."
            for each in figures.rare_labels
        ),
        *notes,
    ]


def _headline_lines(figures: Headline, baseline: Baseline) -> Iterator[str]:
    if figures.mean_absolute_error is None:
        yield f"Accuracy: {figures.accuracy:.1%} ± {figures.margin:.1%}"
        yield f"Balanced accuracy: {figures.balanced_accuracy:.1%}"
        yield f"Always guessing {quote(baseline.label)}: {baseline.accuracy:.1%}"
        return
    yield f"Mean absolute error: {amount(figures.mean_absolute_error)} ± {amount(figures.margin or 0)}"
    median, error = amount(baseline.value or 0), amount(baseline.mean_absolute_error or 0)
    yield f"Always guessing the median, {median}: {error}"
    if figures.r2 is not None:
        yield f"R²: {figures.r2:.3f}"
    if figures.coverage is not None:
        yield f"The interval holds the true value for {figures.coverage:.1%} of the samples."


def evaluated_revision(dataset: Dataset) -> int | None:
    return _evaluations(dataset).values_list("revision", flat=True).first()


def cell_samples(schema: Schema, query: Mapping[str, Any], *, size: int) -> tuple[list[Sample], int | None]:
    """A page of the samples that had `label` and were `answered` so, and the `cursor` of the next."""
    if schema.dataset.predicts_number:
        raise NotFound("This dataset predicts a number, so it has no confusion matrix.")
    codes = [
        _label(schema, text_field(query.get(key), key, required=True)).code for key in ("label", "answered")
    ]
    after = whole_field(query.get("cursor", 0), "cursor")
    cells = Evaluation.objects.filter(dataset=schema.dataset).values_list("cells", flat=True).first() or {}
    queries = samples_by_id(schema.dataset, [pk for pk in cells.get(cell_key(*codes), []) if pk > after])
    page = list(islice(chain.from_iterable(rows[: size + 1] for rows in queries), size + 1))
    return page[:size], page[size - 1].pk if len(page) > size else None


def _label(schema: Schema, text: str) -> Label:
    if (label := schema.label(text)) is None:
        raise NotFound(f"This dataset has no label {quote(text)}.")
    return label
