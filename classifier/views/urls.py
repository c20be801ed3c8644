from django.urls import path

from classifier.views import classify, home, jobs

urlpatterns = [
    path("", home.home, name="home"),
    path("datasets/<slug:slug>/", classify.classify, name="dataset"),
    path("jobs/<uuid:job_id>/", jobs.job, name="job"),
    path("jobs/<uuid:job_id>/cancel/", jobs.cancel, name="job-cancel"),
]
