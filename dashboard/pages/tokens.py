"""A person's own API tokens."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.access import actor_of, signed_in
from dashboard.forms import label_in
from dashboard.models import ApiToken
from dashboard.pages.shell import render_page


@require_http_methods(["GET", "HEAD", "POST"])
def tokens(request: HttpRequest) -> HttpResponse:
    owner, secret = signed_in(request), ""
    if request.method == "POST":
        with transaction.atomic():
            secret = (token := ApiToken(owner=owner, label=label_in(request.POST))).issue()
            actor_of(request).did("key made", None, f"API token {token}")
    rows = ApiToken.objects.filter(owner=owner)
    return render_page(request, "tokens", "API tokens", rows=rows, secret=secret)


@require_POST
@transaction.atomic
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(ApiToken, owner=signed_in(request), pk=token_id)
    if not token.revoked_at:
        token.revoke()
        actor_of(request).did("key revoked", None, f"API token {token}")
    messages.success(request, f"The token {token} no longer works.")
    return redirect("tokens")
