from django.urls import include, path

from classifier import admin

urlpatterns = [
    path("api/v1/", include("classifier.api.urls")),
    path("admin/", admin.site.urls),
    path("", include("classifier.views.urls")),
    path("", include("classifier.views.team_urls")),
]

handler400 = "classifier.views.errors.bad_request"
handler403 = "classifier.views.errors.forbidden"
handler404 = "classifier.views.errors.not_found"
handler500 = "classifier.views.errors.server_error"
