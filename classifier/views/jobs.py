"""Following long work."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from classifier.services.access import require_sign_in
from classifier.services.work.job_runs import JOB_KINDS
from classifier.services.work.jobs import cancel_job, get_job


@require_safe
def job(request: HttpRequest, job_id: UUID) -> HttpResponse:
    require_sign_in(request.user)
    found = get_job(user=request.user, job_id=job_id)
    if "HX-Request" in request.headers and not found.open:
        return HttpResponseClientRefresh()
    title = JOB_KINDS[found.kind].title
    context = {"job": found, "dataset": found.dataset, "result": found.result, "title": title}
    return render(request, "jobs/job.html", context)


@require_POST
def cancel(request: HttpRequest, job_id: UUID) -> HttpResponse:
    return redirect(cancel_job(user=request.user, job_id=job_id))
