from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

import symfonic_site.celery  # noqa: F401 - pages queue jobs, so the app must be set up by now
from dashboard.api import api

admin.autodiscover()

urlpatterns = [
    path("", include("dashboard.urls")),
    path("api/v1/", api.urls),
    path("oidc/", include("symfonic_site.oidc.urls")),
    path("admin/", RedirectView.as_view(pattern_name="overview")),
    path("admin/", admin.site.urls),
]
