from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import resolve_url
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from symfonic_site.oidc.admission import SignInError, admit
from symfonic_site.oidc.client import redirect_to_issuer, returning_person

_DESTINATION = "oidc_destination"


@require_GET
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    destination = request.session[_DESTINATION] = _on_this_site(request, request.GET.get("next"))
    try:
        return redirect_to_issuer(request, request.build_absolute_uri(reverse("oidc:callback")))
    except SignInError as error:
        return _refuse(request, error, destination)


@require_GET
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    destination = _on_this_site(request, request.session.pop(_DESTINATION, None))
    try:
        user = admit(returning_person(request))
    except SignInError as error:
        return _refuse(request, error, destination)
    # The session must name a backend that loads users. One that only guards passwords goes first.
    auth.login(request, user, settings.AUTHENTICATION_BACKENDS[-1])
    return HttpResponseRedirect(destination)


def _on_this_site(request: HttpRequest, url: str | None) -> str:
    if url and url_has_allowed_host_and_scheme(url, {request.get_host()}, request.is_secure()):
        return url
    return resolve_url(settings.LOGIN_REDIRECT_URL)


def _refuse(request: HttpRequest, error: SignInError, destination: str) -> HttpResponse:
    messages.error(request, str(error))
    return redirect_to_login(destination)
