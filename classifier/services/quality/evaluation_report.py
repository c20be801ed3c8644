"""A stored evaluation in users' words, as the API returns it and the quality page shows it."""

from collections.abc import Mapping
from itertools import chain, islice
from typing import Any

from msgspec import convert
from msgspec.structs import asdict

from classifier.errors import NotFound
from classifier.knn.quality.evaluation import RARE
from classifier.knn.quality.split_finding import Relation
from classifier.knn.quality.tuning import MIN_SAMPLES
from classifier.models import Dataset, Evaluation, Label, Sample
from classifier.services.inputs import text_field, whole_field
from classifier.services.quality.caveats import TOO_FEW, caveats, column_name, split_message, warnings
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
from classifier.services.quality.score_summaries import summarise_scores
from classifier.services.quality.tuning_records import (
    is_as_tuned,
    samples_since_tuning,
    tuning_in_force,
)
from classifier.services.store.browsing import samples_by_id
from classifier.services.store.schema import Schema
from classifier.values import quote

MAX_MATRIX_LABELS = 300
MAX_MIX_UPS = 20
_MISSED_RECALL = 0.5
_MIN_MISSED = 5
_DUE_SHARE = 1 / 3


def quality_report(schema: Schema) -> QualityReport:
    """The last evaluation, whether it is of the present revision, and the tuning in force."""
    stored = (
        Evaluation.objects.defer("cells", "calibration")
        .filter(dataset=schema.dataset)
        .exclude(stamp="")
        .first()
    )
    tuning = tuning_in_force(schema.dataset, "choices")
    added = samples_since_tuning(schema.dataset)
    return QualityReport(
        current=stored is not None and stored.stamp == schema.dataset.stamp,
        evaluation=describe_evaluation(schema, stored) if stored else None,
        tuning=convert(tuning.report, TuningReport) if tuning else None,
        as_tuned=is_as_tuned(schema),
        added_since_tuning=added,
        tuning_due=added >= max(MIN_SAMPLES, _DUE_SHARE * schema.dataset.sample_count),
        scores_enabled=schema.dataset.use_scores,
        scores=summarise_scores(schema),
    )


def describe_evaluation(schema: Schema, stored: Evaluation) -> EvaluationReport:
    if not stored.findings:
        count = schema.dataset.sample_count
        return EvaluationReport(schema.settings, count, revision=stored.revision, caveats=[TOO_FEW])
    findings, texts = convert(stored.findings, Findings), schema.label_kind.texts
    rows = sorted(findings.labels, key=lambda row: schema.label_kind.rank[row.code])
    in_matrix = {row.code for row in sorted(rows, key=lambda row: -row.samples)[:MAX_MATRIX_LABELS]}
    codes = [row.code for row in rows if row.code in in_matrix]
    counts = {(truth, answered): count for truth, answered, count in findings.confusion if answered >= 0}
    mix_ups = sorted((pair for pair in counts if pair[0] != pair[1]), key=lambda pair: -counts[pair])
    names = {feature.pk: feature.name for feature in schema.features}
    commonest_count = max(row.samples for row in rows)
    figures, (commonest, guessing) = findings.figures, findings.baseline
    figures.baseline, figures.caveats = Baseline(texts[commonest], guessing), list(caveats(findings, names))
    figures.split_message, relation = split_message(findings, names), findings.relation or Relation()
    figures.rare_labels = [RareLabel(texts[code], *rest) for code, *rest in findings.rare_labels]
    report = EvaluationReport(
        **asdict(figures),
        revision=stored.revision,
        group=column_name(relation.group, names),
        time=column_name(relation.time, names),
        overlapping_labels=[texts[code] for code in findings.overlapping],
        labels=[texts[code] for code in codes],
        confusion=[[counts.get((truth, answered), 0) for answered in codes] for truth in codes],
        mix_ups=[MixUp(texts[pair[0]], texts[pair[1]], counts[pair]) for pair in mix_ups[:MAX_MIX_UPS]],
        per_label=[LabelMetrics(texts[row.code], row.samples, row.precision, row.recall) for row in rows],
        missed_labels=[
            texts[row.code]
            for row in rows
            if _MIN_MISSED <= row.samples < RARE * commonest_count and (row.recall or 0) < _MISSED_RECALL
        ],
        features=[
            FeatureShare(names[pk], weight, share)
            for pk, weight, share in sorted(findings.features, key=lambda row: -row[2])
            if pk in names
        ],
    )
    report.warnings = list(warnings(report))
    return report


def summary_lines(result: object) -> list[str]:
    """An evaluation's or a tuning's result, or the JSON of one, for a terminal."""
    figures = convert(result, Headline, from_attributes=True)
    notes = [note.message for note in figures.caveats + figures.warnings]
    if figures.baseline is None or TOO_FEW in figures.caveats:
        return notes
    return [
        f"Accuracy: {figures.accuracy:.1%} ± {figures.margin:.1%}",
        f"Balanced accuracy: {figures.balanced_accuracy:.1%}",
        f"Always guessing {quote(figures.baseline.label)}: {figures.baseline.accuracy:.1%}",
        *filter(None, [figures.split_message]),
        *(
            f"{quote(each.label)}, ranked by its share of the vote: AUC {each.auc:.2f}; "
            f"{each.top_tenth:.0%} of the top tenth are right, against {each.prevalence:.0%} of all."
            for each in figures.rare_labels
        ),
        *notes,
    ]


def evaluated_revision(dataset: Dataset) -> int | None:
    evaluations = Evaluation.objects.filter(dataset=dataset).exclude(stamp="")
    return evaluations.values_list("revision", flat=True).first()


def cell_samples(schema: Schema, query: Mapping[str, Any], *, size: int) -> tuple[list[Sample], int | None]:
    """A page of the samples that had `label` and were `answered` so, and the `cursor` of the next."""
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
