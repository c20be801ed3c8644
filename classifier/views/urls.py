from django.urls import path

from classifier.views import browsing, classify, datasets, history, home, jobs, quality, review

urlpatterns = [
    path("", home.home, name="home"),
    path("datasets/<slug:slug>/", classify.classify, name="dataset"),
    path("datasets/<slug:slug>/example/", classify.example, name="example"),
    path("datasets/<slug:slug>/paste/", classify.paste, name="paste"),
    path("datasets/<slug:slug>/save/", classify.save, name="save"),
    path("datasets/<slug:slug>/plot/", classify.plot, name="plot"),
    path("datasets/<slug:slug>/samples/", browsing.samples, name="samples"),
    path("datasets/<slug:slug>/overview/", browsing.overview, name="overview"),
    path("datasets/<slug:slug>/api/", browsing.snippets, name="snippets"),
    path("datasets/<slug:slug>/history/", history.history, name="history"),
    path("datasets/<slug:slug>/undo/", history.undo, name="undo"),
    path("datasets/<slug:slug>/copy/", datasets.copy, name="copy"),
    path("new/", datasets.new, name="new-dataset"),
    path("datasets/<slug:slug>/quality/", quality.quality, name="quality"),
    path("datasets/<slug:slug>/quality/samples/", quality.cell, name="quality-cell"),
    path("datasets/<slug:slug>/quality/tune/", quality.tune, name="tune"),
    path("datasets/<slug:slug>/quality/undo/", quality.undo_tuning, name="tune-undo"),
    path("datasets/<slug:slug>/quality/evaluate/", quality.evaluate, name="evaluate"),
    path("datasets/<slug:slug>/review/", review.review, name="review"),
    path("jobs/<uuid:job_id>/", jobs.job, name="job"),
    path("jobs/<uuid:job_id>/cancel/", jobs.cancel, name="job-cancel"),
]
