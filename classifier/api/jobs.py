from typing import Annotated, Any
from uuid import UUID

from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.views import APIView

from classifier.api.codec import Reply
from classifier.api.openapi import documented, json_schema
from classifier.errors import Error
from classifier.models import Job
from classifier.services.copying import CopyResult
from classifier.services.files.results import ClassifiedFile, ImportReport
from classifier.services.quality.results import EvaluationReport, TuningReport
from classifier.services.work.jobs import cancel_job, get_job

# By the job's kind. It is stored as JSON by the worker, so it is passed on as it is.
_RESULTS = json_schema((ImportReport, ClassifiedFile, TuningReport, EvaluationReport, CopyResult, None))


class JobState(Struct):
    id: UUID
    kind: str
    state: Annotated[str, Meta(extra_json_schema={"enum": Job.State.values})]
    progress: Annotated[float, Meta(ge=0, le=1)]
    result: Annotated[Any, Meta(extra_json_schema=_RESULTS)]
    error: Error | None


def _describe(job: Job) -> JobState:
    return JobState(job.pk, job.kind, job.state, job.progress, job.result, job.error and Error(**job.error))


def started(job: Job) -> Reply:
    """The reply of every route that starts a job."""
    return Reply(_describe(job), 202)


class OneJob(APIView):
    @documented(JobState)
    def get(self, request: Request, id: UUID) -> Reply:
        """A job's progress and, once it has ended, its result or error."""
        return Reply(_describe(get_job(user=request.user, job_id=id)))


class CancelJob(APIView):
    @documented(JobState)
    def post(self, request: Request, id: UUID) -> Reply:
        """Stop a job that has not ended."""
        return Reply(_describe(cancel_job(user=request.user, job_id=id)))
