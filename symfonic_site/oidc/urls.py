from django.conf import settings
from django.urls import URLPattern, path

app_name = "oidc"
urlpatterns: list[URLPattern] = []

if settings.LEVERS_OIDC:
    from symfonic_site.oidc import views  # It needs the extra.

    urlpatterns += [
        path("start/", views.start, name="start"),
        path("callback/", views.callback, name="callback"),
    ]
