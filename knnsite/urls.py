from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("classifier.api.urls")),
    path("admin/", admin.site.urls),
    path("", include("classifier.views.urls")),
]
