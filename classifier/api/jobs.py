from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from classifier.api import shapes
from classifier.models import Job
from classifier.services.work.jobs import cancel_job, describe_job, get_job


def started(job: Job) -> Response:
    """The reply of every route that starts a job."""
    return Response(describe_job(job), 202)


class OneJob(APIView):
    @extend_schema(responses=shapes.JobState)
    def get(self, request: Request, id: UUID) -> Response:
        """A job's progress and, once it has ended, its result or error."""
        return Response(describe_job(get_job(user=request.user, job_id=id)))


class CancelJob(APIView):
    @extend_schema(request=None, responses=shapes.JobState)
    def post(self, request: Request, id: UUID) -> Response:
        """Stop a job that has not ended."""
        return Response(describe_job(cancel_job(user=request.user, job_id=id)))
