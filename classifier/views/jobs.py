"""Following long work."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from classifier.errors import NotFound, SignInNeeded
from classifier.services.access import get_dataset, require_sign_in, role_of
from classifier.services.work.jobs import cancel_job, get_job, is_stalled, recent_jobs

_MOST_LISTED = 100


@require_safe
def job(request: HttpRequest, job_id: UUID) -> HttpResponse:
    """An open job's page polls this. Once the job or the user's access has ended, the page is reloaded."""
    polling = "HX-Request" in request.headers
    try:
        require_sign_in(request.user)
        found = get_job(user=request.user, job_id=job_id)
    except (SignInNeeded, NotFound):
        if polling:
            return HttpResponseClientRefresh()
        raise
    if polling and not found.open:
        return HttpResponseClientRefresh()
    context = {"job": found, "dataset": found.dataset, "result": found.result, "stalled": is_stalled(found)}
    return render(request, "jobs/job.html", context)


@require_safe
def jobs(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug)
    require_sign_in(request.user)
    recent = recent_jobs(user=request.user, dataset=dataset, role=role_of(request.user, dataset))
    return render(request, "datasets/jobs.html", {"dataset": dataset, "jobs": recent[:_MOST_LISTED]})


@require_POST
def cancel(request: HttpRequest, job_id: UUID) -> HttpResponse:
    return redirect(cancel_job(user=request.user, job_id=job_id))
