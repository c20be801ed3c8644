from drf_spectacular.utils import OpenApiParameter
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.views import APIView

from classifier.api import paging
from classifier.api.codec import Reply
from classifier.api.jobs import JobState, started
from classifier.api.openapi import documented
from classifier.api.paging import Listing
from classifier.models import Role, Tuning
from classifier.services.access import get_dataset
from classifier.services.arrays import snapshots
from classifier.services.arrays.scores import shown_scores
from classifier.services.database import consistent_read
from classifier.services.inputs import object_with
from classifier.services.quality.doubts import (
    describe_doubt,
    keep_sample,
    open_doubts,
    standing,
    unkeep_sample,
)
from classifier.services.quality.evaluation import start_evaluation
from classifier.services.quality.evaluation_report import cell_samples, last_evaluation, quality_report
from classifier.services.quality.results import DoubtedSample, QualityReport
from classifier.services.quality.split_choice import SplitColumns, choose_split, chosen_columns
from classifier.services.quality.tuning import start_tuning
from classifier.services.store.browsing import StoredSample, describe_samples
from classifier.services.store.schema import schema_of
from classifier.services.store.scores import ScoresDefinition, ScoreSwitch, switch_scores

_CELL = [
    OpenApiParameter("label", str, required=True, description="The samples' label when they were evaluated"),
    OpenApiParameter("answered", str, required=True, description="The label that the vote gave them"),
]


class TuningGoal(Struct):
    """For a number, `accuracy` means the least `mean_absolute_error`."""

    goal: Tuning.Goal = Tuning.Goal.ACCURACY


class DoubtListing(Listing[DoubtedSample]):
    """`revision` is that of the evaluation, or null if there has been none."""

    revision: int | None
    overlapping_labels: list[str]


class Tune(APIView):
    @documented(JobState, request=TuningGoal, status=202)
    def post(self, request: Request, slug: str) -> Reply:
        """Find and apply the best settings and weights, as one change that can be undone."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        goal = object_with(request.data, TuningGoal, what="The request").get("goal", Tuning.Goal.ACCURACY)
        return started(start_tuning(user=request.user, dataset=dataset, goal=goal))


class Evaluate(APIView):
    @documented(JobState, status=202)
    def post(self, request: Request, slug: str) -> Reply:
        """Answer each sample by the others. The job's result is the `evaluation` that quality/ returns."""
        return started(start_evaluation(user=request.user, dataset=get_dataset(user=request.user, slug=slug)))


class Quality(APIView):
    @documented(QualityReport)
    def get(self, request: Request, slug: str) -> Reply:
        """The last evaluation, and what the last tuning changed."""
        with consistent_read():
            return Reply(quality_report(schema_of(get_dataset(user=request.user, slug=slug))))


class Split(APIView):
    @documented(SplitColumns)
    def get(self, request: Request, slug: str) -> Reply:
        """The columns that users have said relate the rows. The evaluation says which were used."""
        return Reply(chosen_columns(get_dataset(user=request.user, slug=slug)))

    @documented(SplitColumns, request=SplitColumns)
    def patch(self, request: Request, slug: str) -> Reply:
        """Set or clear them, as one change that can be undone."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        choose_split(user=request.user, dataset=dataset, data=request.data)
        return Reply(chosen_columns(dataset))


class Scores(APIView):
    @documented(ScoresDefinition)
    def get(self, request: Request, slug: str) -> Reply:
        """The scores that tuning fitted, with every term."""
        with consistent_read():
            return Reply(shown_scores(schema_of(get_dataset(user=request.user, slug=slug))))

    @documented(ScoresDefinition, request=ScoreSwitch)
    def patch(self, request: Request, slug: str) -> Reply:
        """Switch them off or on, as one change that can be undone."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        switch_scores(user=request.user, dataset=dataset, data=request.data)
        return self.get(request, slug)


class CellSamples(APIView):
    @documented(Listing[StoredSample], parameters=_CELL + paging.PARAMETERS)
    def get(self, request: Request, slug: str) -> Reply:
        """The samples in one cell of the confusion matrix."""
        with consistent_read():
            schema = schema_of(get_dataset(user=request.user, slug=slug))
            page, cursor = cell_samples(schema, request.query_params, size=paging.page_size(request))
        return Reply(Listing(describe_samples(schema, page), paging.next_link(request, cursor)))


class Doubts(APIView):
    @documented(DoubtListing, parameters=paging.PARAMETERS)
    def get(self, request: Request, slug: str) -> Reply:
        """Samples that deserve a second look, most doubtful first, from the last evaluation."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        with snapshots.pinned(dataset) as snapshot:
            page, link = paging.paginate(request, open_doubts(user=request.user, dataset=dataset))
            evaluation, current = last_evaluation(snapshot.schema)
            if not current:
                page = [case.doubt for case in standing(snapshot, page)]
        results = [describe_doubt(each) for each in page]
        if evaluation is None:
            return Reply(DoubtListing(results, link, None, []))
        return Reply(DoubtListing(results, link, evaluation.revision, evaluation.overlapping_labels))


class KeepSample(APIView):
    @documented(None, status=204)
    def post(self, request: Request, slug: str, id: int) -> Reply:
        """Vouch for a sample: it stays out of the doubts while it has its present label or number."""
        keep_sample(user=request.user, dataset=get_dataset(user=request.user, slug=slug), sample_id=id)
        return Reply(status=204)

    @documented(None, status=204)
    def delete(self, request: Request, slug: str, id: int) -> Reply:
        """Let a kept sample be doubted again."""
        unkeep_sample(user=request.user, dataset=get_dataset(user=request.user, slug=slug), sample_id=id)
        return Reply(status=204)
