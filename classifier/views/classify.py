from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from classifier.services.access import get_dataset


def classify(request: HttpRequest, slug: str) -> HttpResponse:
    return render(request, "datasets/base.html", {"dataset": get_dataset(user=request.user, slug=slug)})
