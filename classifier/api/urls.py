from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.negotiation import DefaultContentNegotiation

from classifier.api import answers, datasets, errors, files, history, jobs, quality, samples

app_name = "api"

urlpatterns = [
    path("datasets/<slug:slug>/classify/", answers.Classify.as_view(), name="classify"),
    path("datasets/<slug:slug>/classify-batch/", answers.ClassifyBatch.as_view(), name="classify-batch"),
    path("datasets/", datasets.Datasets.as_view(), name="datasets"),
    path("datasets/<slug:slug>/", datasets.OneDataset.as_view(), name="dataset"),
    path("datasets/<slug:slug>/copy/", datasets.CopyDataset.as_view(), name="copy"),
    path("datasets/<slug:slug>/samples/", samples.SampleList.as_view(), name="samples"),
    path("datasets/<slug:slug>/samples/<int:id>/", samples.OneSample.as_view(), name="sample"),
    path("datasets/<slug:slug>/history/", history.History.as_view(), name="history"),
    path("datasets/<slug:slug>/undo/", history.Undo.as_view(), name="undo"),
    path("datasets/<slug:slug>/redo/", history.Redo.as_view(), name="redo"),
    path("datasets/<slug:slug>/tune/", quality.Tune.as_view(), name="tune"),
    path("datasets/<slug:slug>/evaluate/", quality.Evaluate.as_view(), name="evaluate"),
    path("datasets/<slug:slug>/quality/", quality.Quality.as_view(), name="quality"),
    path("datasets/<slug:slug>/quality/samples/", quality.CellSamples.as_view(), name="quality-cell"),
    path("datasets/<slug:slug>/scores/", quality.Scores.as_view(), name="scores"),
    path("datasets/<slug:slug>/split/", quality.Split.as_view(), name="split"),
    path("datasets/<slug:slug>/doubts/", quality.Doubts.as_view(), name="doubts"),
    path("datasets/<slug:slug>/doubts/<int:id>/keep/", quality.KeepSample.as_view(), name="keep"),
    path("datasets/<slug:slug>/classify-file/", files.ClassifyFile.as_view(), name="classify-file"),
    path("datasets/<slug:slug>/export/", files.Export.as_view(), name="export"),
    path("imports/", files.Imports.as_view(), name="imports"),
    path("jobs/<uuid:id>/download/", files.Download.as_view(), name="download"),
    path("jobs/<uuid:id>/", jobs.OneJob.as_view(), name="job"),
    path("jobs/<uuid:id>/cancel/", jobs.CancelJob.as_view(), name="cancel-job"),
    path(
        "schema/",
        SpectacularAPIView.as_view(content_negotiation_class=DefaultContentNegotiation),
        name="schema",
    ),
    # The split view keeps its script out of the page, as the content security policy requires.
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
    re_path("", errors.no_such_route, name="no-such-route"),
]
