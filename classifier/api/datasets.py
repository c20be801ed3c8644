from django.db.models import Prefetch, QuerySet
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.views import APIView

from classifier.api import paging
from classifier.api.codec import Reply
from classifier.api.jobs import JobState, started
from classifier.api.openapi import documented
from classifier.api.paging import Listing
from classifier.models import Dataset, Label, Role
from classifier.services.access import datasets_for, get_dataset, no_such_dataset, require_sign_in
from classifier.services.copying import start_copy
from classifier.services.database import consistent_read
from classifier.services.inputs import Text, object_with
from classifier.services.store.datasets import (
    DatasetDefinition,
    create_dataset,
    delete_dataset,
    update_dataset,
)


def _with_parts(datasets: QuerySet[Dataset]) -> QuerySet[Dataset]:
    labels = Prefetch("labels", Label.objects.filter(sample_count__gt=0).order_by("text"))
    return datasets.defer("import_profile").prefetch_related("features", labels)


class Copy(Struct):
    name: Text | None = None


def _describe(dataset: Dataset) -> DatasetDefinition:
    described = DatasetDefinition.of(dataset)
    labels = () if dataset.predicts_number else dataset.labels.all()
    described.labels = {label.text: label.sample_count for label in labels}
    described.extra_columns = dataset.extra_columns
    return described


def _reply(dataset: Dataset, status: int = 200) -> Reply:
    with consistent_read():
        for fresh in _with_parts(Dataset.objects.filter(pk=dataset.pk)):
            return Reply(_describe(fresh), status)
    raise no_such_dataset()


class Datasets(APIView):
    @documented(Listing[DatasetDefinition], operation_id="datasets_list", parameters=paging.PARAMETERS)
    def get(self, request: Request) -> Reply:
        """The datasets that the caller may see."""
        with consistent_read():
            page, link = paging.paginate(request, _with_parts(datasets_for(request.user)))
        return Reply(Listing([_describe(dataset) for dataset in page], link))

    @documented(DatasetDefinition, request=DatasetDefinition, status=201)
    def post(self, request: Request) -> Reply:
        """Create an empty dataset, private unless `public` is true."""
        require_sign_in(request.user)
        return _reply(create_dataset(user=request.user, data=request.data), 201)


class OneDataset(APIView):
    @documented(DatasetDefinition)
    def get(self, request: Request, slug: str) -> Reply:
        """A dataset's features, settings and label counts."""
        return _reply(get_dataset(user=request.user, slug=slug))

    @documented(DatasetDefinition, request=DatasetDefinition)
    def patch(self, request: Request, slug: str) -> Reply:
        """Change the keys given. `features` is the whole list: one that is left out is removed."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        return _reply(update_dataset(user=request.user, dataset=dataset, data=request.data))

    @documented(None, status=204)
    def delete(self, request: Request, slug: str) -> Reply:
        """Delete the dataset with its samples and history. This cannot be undone."""
        delete_dataset(user=request.user, dataset=get_dataset(user=request.user, slug=slug))
        return Reply(status=204)


class CopyDataset(APIView):
    @documented(JobState, request=Copy, status=202)
    def post(self, request: Request, slug: str) -> Reply:
        """Make a private copy. The job's result has its slug in `dataset`."""
        dataset = get_dataset(user=request.user, slug=slug)
        name = object_with(request.data, Copy, what="The request").get("name")
        return started(start_copy(user=request.user, dataset=dataset, name=name))
