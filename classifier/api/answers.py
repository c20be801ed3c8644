from typing import Annotated, Any

from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.views import APIView

from classifier.api.codec import Reply, encoded, limited_list
from classifier.api.openapi import documented, json_schema
from classifier.knn.reading.results import Answer, NumberAnswer
from classifier.services.access import get_dataset
from classifier.services.answering.answers import AnswerOptions, classify_item, classify_items
from classifier.services.answering.results import Failure
from classifier.services.inputs import object_with
from classifier.services.store.cells import GivenValues


class Item(AnswerOptions, kw_only=True):
    values: GivenValues


class Items(AnswerOptions, kw_only=True):
    items: list[GivenValues]


class Answers(Struct):
    results: list[Annotated[Any, Meta(extra_json_schema=json_schema((Answer, NumberAnswer, Failure)))]]


class Classify(APIView):
    @documented((Answer, NumberAnswer), request=Item)
    def post(self, request: Request, slug: str) -> Reply:
        """Classify one item. A setting given here holds for this call alone."""
        dataset = get_dataset(user=request.user, slug=slug)
        data = object_with(request.data, Item, what="The request")
        return Reply(
            classify_item(dataset=dataset, values=data.get("values"), options=AnswerOptions.parse(data))
        )


class ClassifyBatch(APIView):
    @documented(Answers, request=Items)
    def post(self, request: Request, slug: str) -> Reply:
        """Classify many items at one revision. An item that fails gives `error` in its place."""
        dataset = get_dataset(user=request.user, slug=slug)
        data = object_with(request.data, Items, what="The request")
        items = limited_list(request, data.get("items"), "items")
        options = AnswerOptions.parse(data)
        answers = classify_items(dataset=dataset, items=items, options=options, form=encoded)
        # The request is part of a cycle. Left in it, the items would be walked by each later collection.
        return Reply(Answers(answers), once_sent=items.clear)
