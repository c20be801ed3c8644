"""The quality page: how accurate the answers are, and tuning."""

from heapq import nlargest
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_POST, require_safe
from msgspec import to_builtins

from classifier.forms.split import SplitForm
from classifier.models import Role, Tuning
from classifier.services.access import get_dataset, role_of
from classifier.services.database import consistent_read
from classifier.services.inputs import whole_field
from classifier.services.quality.doubts import open_doubts
from classifier.services.quality.evaluation import start_evaluation
from classifier.services.quality.evaluation_report import (
    cell_samples,
    last_evaluation,
    leading_features,
    quality_report,
)
from classifier.services.quality.results import EvaluationReport, ScoreSummary
from classifier.services.quality.split_choice import choose_split, chosen_columns, column_names
from classifier.services.quality.tuning import start_tuning
from classifier.services.quality.tuning_records import revision_to_undo
from classifier.services.store.browsing import describe_samples
from classifier.services.store.history import undo
from classifier.services.store.schema import Schema, schema_of
from classifier.services.store.scores import switch_scores
from classifier.views.history import confirm_undo
from classifier.views.quality_charts import k_chart, prediction_chart

MATRIX_LABELS = 30
LISTED_LABELS = 50
LISTED_FEATURES = 12
LISTED_SCORES = 8
LISTED_ERRORS = 10
LISTED_COLUMNS = 300
CELL_PAGE = 50


@gzip_page
@require_safe
def quality(request: HttpRequest, slug: str) -> HttpResponse:
    with consistent_read():
        dataset = get_dataset(user=request.user, slug=slug)
        schema = schema_of(dataset)
        report = quality_report(schema)
        context = {
            "dataset": dataset,
            **to_builtins(report),
            **_scores_shown(report.scores),
            "has_texts": bool(schema.layout.textual),
        }
        if role_of(request.user, dataset) >= Role.EDITOR:
            context["may_edit"] = True
            context["split_form"] = _split_form(schema)
            context["undo_revision"] = revision_to_undo(dataset)
            context["doubt_count"] = open_doubts(user=request.user, dataset=dataset).count()
    if report.evaluation and report.evaluation.examined:
        context |= _views_of(report.evaluation)
    return render(request, "quality/quality.html", context)


def _scores_shown(scores: list[ScoreSummary]) -> dict[str, Any]:
    """A text has a score for each label, and their tables would all say the same."""
    features = {part.feature for score in scores for part in score.parts}
    if len(features) == 1 and len(scores) > 1:
        return {"sole_feature": features.pop()}
    # The score that adjusts a number is the only one of weight 0, and comes first.
    heaviest = sorted(scores, key=lambda score: (score.weight > 0, -score.weight))
    return {"listed_scores": heaviest[:LISTED_SCORES], "other_scores": len(heaviest[LISTED_SCORES:])}


def _split_form(schema: Schema) -> SplitForm:
    chosen = chosen_columns(schema.dataset)
    # Of a wide table's plain numbers, only the first are offered. The API takes any.
    numbers = [each.name for each in schema.features if each.kind == "numeric"]
    hidden = set(numbers[LISTED_COLUMNS:]) - {chosen.group, chosen.time}
    names = [name for name in column_names(schema.dataset).values() if name not in hidden]
    return SplitForm(names, group=chosen.group, time=chosen.time)


def _views_of(evaluation: EvaluationReport) -> dict[str, Any]:
    labels, features, per_label = evaluation.labels, evaluation.features, evaluation.per_label
    if len(per_label) > LISTED_LABELS:
        per_label = sorted(per_label, key=lambda row: -row.samples)[:LISTED_LABELS]
    top_share = max((feature.share for feature in features), default=0) or 1
    return {
        "matrix": _matrix(labels, evaluation.confusion) if len(labels) <= MATRIX_LABELS else None,
        "upright_headings": len(labels) > 4 and max(map(len, labels)) > 3,
        "per_label": per_label,
        "chart": k_chart(evaluation.by_k, evaluation.settings.k),
        "scatter": prediction_chart(evaluation.predictions),
        "largest_errors": nlargest(
            LISTED_ERRORS, evaluation.predictions, key=lambda each: abs(each.value - each.label)
        ),
        "features": [(each, each.share / top_share) for each in features[:LISTED_FEATURES]],
        "other_features": len(features[LISTED_FEATURES:]),
        "other_share": sum(each.share for each in features[LISTED_FEATURES:]),
    }


def _matrix(labels: list[str], confusion: list[list[int]]) -> list[tuple[str, list[dict[str, Any]]]]:
    """Each cell is shaded by its share of the row, in four steps."""
    return [
        (
            label,
            [
                {"answered": answered, "count": count, "shade": count and min(3, 4 * count // sum(row))}
                for answered, count in zip(labels, row, strict=True)
            ],
        )
        for label, row in zip(labels, confusion, strict=True)
    ]


@require_safe
def cell(request: HttpRequest, slug: str) -> HttpResponse:
    with consistent_read():
        schema = schema_of(get_dataset(user=request.user, slug=slug))
        page, cursor = cell_samples(schema, request.GET, size=CELL_PAGE)
        features = leading_features(schema, last_evaluation(schema)[0])
    context = {
        "dataset": schema.dataset,
        "may_edit": role_of(request.user, schema.dataset) >= Role.EDITOR,
        "truth": request.GET["label"],
        "answered": request.GET["answered"],
        "features": features,
        "samples": describe_samples(schema, page),
        "cursor": cursor,
    }
    return render(request, "quality/cell.html", context)


@require_POST
def tune(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    goal = request.POST.get("goal", Tuning.Goal.ACCURACY)
    return redirect(start_tuning(user=request.user, dataset=dataset, goal=goal))


@require_POST
def evaluate(request: HttpRequest, slug: str) -> HttpResponse:
    return redirect(start_evaluation(user=request.user, dataset=get_dataset(user=request.user, slug=slug)))


@require_POST
def split(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    choose_split(user=request.user, dataset=dataset, data=SplitForm.columns(request.POST.dict()))
    return redirect(start_evaluation(user=request.user, dataset=dataset))


@require_POST
def scores(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    switch_scores(user=request.user, dataset=dataset, data={"enabled": request.POST.get("enabled") == "true"})
    return redirect(start_evaluation(user=request.user, dataset=dataset))


@require_POST
def undo_tuning(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    revision = whole_field(request.POST.get("revision"), "revision")
    if question := confirm_undo(request, dataset, revision):
        return question
    change = undo(user=request.user, dataset=dataset, revision=revision)
    messages.success(request, f"Undid: {change.summary}")
    return redirect("quality", slug)
