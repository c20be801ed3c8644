from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema, inline_serializer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from classifier.api import shapes
from classifier.api.codec import limited_list
from classifier.services.access import get_dataset
from classifier.services.answering.answers import OPTIONS, classify_item, classify_items
from classifier.services.inputs import object_with

_RESULT = PolymorphicProxySerializer(
    "AnswerOrError", [shapes.Answer, shapes.ErrorReply], resource_type_field_name=None, many=True
)


class Classify(APIView):
    @extend_schema(request=shapes.Item, responses=shapes.Answer)
    def post(self, request: Request, slug: str) -> Response:
        """Classify one item. A setting given here holds for this call alone."""
        dataset = get_dataset(user=request.user, slug=slug)
        data = object_with(request.data, ("values", *OPTIONS), what="The request")
        return Response(classify_item(dataset=dataset, values=data.get("values"), options=data))


class ClassifyBatch(APIView):
    @extend_schema(request=shapes.Items, responses=inline_serializer("Answers", {"results": _RESULT}))
    def post(self, request: Request, slug: str) -> Response:
        """Classify many items at one revision. An item that fails gives `error` in its place."""
        dataset = get_dataset(user=request.user, slug=slug)
        data = object_with(request.data, ("items", *OPTIONS), what="The request")
        items = limited_list(request, data.get("items"), "items")
        return Response({"results": classify_items(dataset=dataset, items=items, options=data)})
