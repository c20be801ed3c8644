"""The review queue: one doubtful sample at a time, beside its neighbours."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from classifier.errors import BadInput, Conflict, NotFound
from classifier.models import Dataset, Role
from classifier.services.access import Actor, get_dataset
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.inputs import whole_field
from classifier.services.quality.doubts import (
    RULINGS,
    Case,
    lay_out,
    next_case,
    open_doubts,
    rule_on,
    unkeep_sample,
)
from classifier.services.quality.evaluation_report import last_evaluation, leading_features
from classifier.services.quality.results import EvaluationReport
from classifier.services.store.history import undo
from classifier.values import number_text

LISTED_NEIGHBOURS = 10
LISTED_EXTRAS = 8
_UNDO_KEYS = ("kept", "changed")
_MOST_SKIPPED = 900  # ids that one query may name


@require_http_methods(["GET", "HEAD", "POST"])
def review(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    # Skipped samples are remembered by id, since each evaluation ranks the doubts anew.
    session_key = f"skipped-{dataset.pk}"
    skipped: list[int] = request.session.get(session_key, [])
    if request.method == "POST":
        to_undo: dict[str, int] = {}
        try:
            if request.POST.get("action") == "skip":
                sample_id = whole_field(request.POST.get("sample"), "sample")
                request.session[session_key] = [*skipped, sample_id][-_MOST_SKIPPED:]
            elif request.POST.get("action") == "restart":
                request.session.pop(session_key, None)
            else:
                message, to_undo = _act(request.user, dataset, request.POST)
                messages.success(request, message)
        except (BadInput, Conflict, NotFound) as refusal:
            messages.error(request, refusal.message)
        return redirect(reverse("review", args=[slug], query=to_undo))

    with snapshots.pinned(dataset) as snapshot:
        doubts = open_doubts(user=request.user, dataset=dataset)
        case, left = next_case(snapshot, doubts.exclude(sample__in=skipped))
        passed = doubts.filter(sample__in=skipped).count()
        evaluation, _ = last_evaluation(snapshot.schema)
        context = {
            "dataset": dataset,
            "count": passed + left,
            "skipped": passed,
            "evaluation": evaluation,
            "to_undo": {key: request.GET[key] for key in _UNDO_KEYS if key in request.GET},
            **(_card(snapshot, case, evaluation) if case else {}),
        }
    return render(request, "quality/review.html", context)


def _card(snapshot: Snapshot, case: Case, evaluation: EvaluationReport | None) -> dict[str, Any]:
    schema, doubt, (sample, neighbours) = snapshot.schema, case.doubt, lay_out(snapshot, case)
    features = leading_features(schema, evaluation, doubt.feature)
    card = {
        "doubt": doubt,
        "extras": list(sample.extra.items())[:LISTED_EXTRAS],
        "features": features,
        "other_features": len(schema.features) - len(features),
        "sample": sample,
        "neighbours": neighbours[:LISTED_NEIGHBOURS],
        "voters": len(neighbours),
    }
    if schema.dataset.predicts_number:
        expected, suggested = case.evidence.expected, case.evidence.suggested
        return card | {
            "expected": expected,
            # What the neighbours imply is an estimate, so it is never offered as the true value.
            "correction": None if suggested == expected else number_text(suggested),
            "with_adjusted": bool(schema.scores.unit),
        }
    return card | {
        "agreeing": sum(each.sample.label == doubt.label.text for each in neighbours),
        "suggesting": sum(each.sample.label == doubt.suggested.text for each in neighbours),
        "labels": [label.text for label in schema.used_labels if label.pk != doubt.label_id],
    }


def _act(user: Actor, dataset: Dataset, form: QueryDict) -> tuple[str, dict[str, int]]:
    """Returns what to tell the user, and what an undo will need."""
    action = form.get("action", "")
    if action == "undo":
        if "changed" in form:
            change = undo(user=user, dataset=dataset, revision=whole_field(form["changed"], "changed"))
            return f"Undid: {change.summary}", {}
        unkeep_sample(user=user, dataset=dataset, sample_id=whole_field(form.get("kept"), "kept"))
        return "The sample is back in the queue.", {}
    if action not in RULINGS:
        raise BadInput("Choose keep, relabel or delete.")
    sample_id, seen = (whole_field(form.get(key), key) for key in ("sample", "revision"))
    summary, revision = rule_on(
        user=user,
        dataset=dataset,
        sample_id=sample_id,
        seen_revision=seen,
        action=action,
        label=form.get("label"),
    )
    return f"{summary}.", {"changed": revision} if revision else {"kept": sample_id}
