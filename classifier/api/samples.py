from django.conf import settings
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.views import APIView

from classifier.api import paging
from classifier.api.codec import Reply, limited_list
from classifier.api.openapi import documented
from classifier.api.paging import Listing
from classifier.models import Role
from classifier.services.access import get_dataset
from classifier.services.database import consistent_read
from classifier.services.store.browsing import (
    StoredSample,
    describe_samples,
    find_samples,
    get_sample,
    read_sample,
)
from classifier.services.store.curation import delete_samples
from classifier.services.store.samples import SampleInput, add_samples, update_sample
from classifier.services.store.schema import schema_of

_FILTERS = [
    OpenApiParameter("label", str, description="For numbers, also a range: `100..200`, `100..` or `..200`"),
    OpenApiParameter(
        "search",
        str,
        description="Words, in any order, of the title, key, label, texts, extra columns or nominal values",
    ),
]


class SampleList(APIView):
    @documented(
        Listing[StoredSample], operation_id="datasets_samples_list", parameters=_FILTERS + paging.PARAMETERS
    )
    def get(self, request: Request, slug: str) -> Reply:
        """The samples, in the order of their ids. A wide dataset's pages may be shorter than was asked."""
        user, query = request.user, request.query_params
        with consistent_read():
            schema = schema_of(get_dataset(user=user, slug=slug))
            samples = find_samples(schema, label=query.get("label", ""), search=query.get("search", ""))
            page, link = paging.paginate(
                request, samples, most=max(1, settings.LIMITS.reply_values // schema.layout.width)
            )
        return Reply(Listing(describe_samples(schema, page), link))

    @documented(StoredSample | list[StoredSample], request=SampleInput | list[SampleInput], status=201)
    def post(self, request: Request, slug: str) -> Reply:
        """Add one sample or a list, all or nothing. One whose `key` exists updates that sample."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        many = isinstance(request.data, list)
        given = limited_list(request, request.data, "samples") if many else [request.data]
        stored = add_samples(user=request.user, dataset=dataset, samples=given)
        return Reply(stored if many else stored[0], 201)


class OneSample(APIView):
    @documented(StoredSample)
    def get(self, request: Request, slug: str, id: int) -> Reply:
        """One sample."""
        return Reply(read_sample(get_dataset(user=request.user, slug=slug), id))

    @documented(StoredSample, request=SampleInput)
    def patch(self, request: Request, slug: str, id: int) -> Reply:
        """Change the keys given, and within `values` the features given."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        return Reply(update_sample(user=request.user, dataset=dataset, sample_id=id, data=request.data))

    @documented(None, status=204)
    def delete(self, request: Request, slug: str, id: int) -> Reply:
        """Delete the sample. Its id is never given to another."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        delete_samples(user=request.user, dataset=dataset, selection=[get_sample(dataset, id).pk])
        return Reply(status=204)
