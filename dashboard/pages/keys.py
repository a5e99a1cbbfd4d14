"""A tenant's gateway keys, and the first call that a new one makes."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from dashboard.access import actor_of
from dashboard.forms import label_in
from dashboard.pages.shell import render_page
from levers.core.events import id_prefix
from levers.keys import as_seen_by, issue_key, revoke_key
from levers.models import GatewayKey, Provider, Tenant
from runtime.keys import has_key

_MESSAGES_KINDS = ("anthropic", "simulator")
_CHAT_KINDS = ("openai", "openai-compatible", "simulator")
_RATE = forms.IntegerField(required=False, min_value=1, max_value=GatewayKey.HIGHEST_RATE)
_SNIPPETS = {
    "anthropic": "Anthropic SDK",
    "openai": "OpenAI SDK",
    "curl": "curl",
    "langchain": "LangChain",
}


@require_http_methods(["GET", "HEAD", "POST"])
def keys(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        try:
            rate = _RATE.clean(request.POST.get("rate")) or GatewayKey.USUAL_RATE
        except forms.ValidationError as error:
            raise BadRequest(f"Requests a minute: {error.messages[0]}") from None
        # Shown in this response alone. A flash message would be stored on its way to the next.
        key, secret = issue_key([tenant], actor, label_in(request.POST), rate)
        origin = request.build_absolute_uri("/").rstrip("/")
        return render_page(request, "new_key", tenant, key=key, **_snippets(tenant, origin, secret))
    rows = [(key, *as_seen_by(key, actor)) for key in tenant.keys.prefetch_related("tenants")]
    return render_page(request, "keys", tenant, rows=rows, rate=_RATE, usual=GatewayKey.USUAL_RATE)


def _snippets(tenant: Tenant, origin: str, secret: str) -> dict[str, Any]:
    composition = tenant.live.composition
    own = composition.model.model_name if composition.model else ""
    claude = own if own.startswith("claude") else "claude-sonnet-4-6"
    other = own if own and own != claude else "gpt-5.4"
    names = composition.provider_for(claude, "anthropic"), composition.provider_for(other, "openai")
    providers = Provider.objects.in_bulk(names, field_name="name")
    takes_messages, takes_chat = (
        providers[name].kind in kinds and has_key(providers[name].config)
        for name, kinds in zip(names, (_MESSAGES_KINDS, _CHAT_KINDS), strict=True)
    )
    is_messages = takes_messages or not takes_chat
    # A model's name is users' text, and these go into code and a shell.
    models = {"claude": _plain(claude), "other": _plain(other)}
    values = {"origin": origin, "secret": secret, "is_messages": is_messages} | models
    return {
        "secret": secret,
        "lacks_key": not (takes_messages or takes_chat),
        "first_snippet": "anthropic" if is_messages else "openai",
        "snippets": [
            (name, label, render_to_string(f"dashboard/snippets/{name}.txt", values).strip())
            for name, label in _SNIPPETS.items()
        ],
    }


def _plain(model: str) -> str:
    return model if re.fullmatch(r"[\w.:/@-]+", model, re.ASCII) else "YOUR-MODEL"


@require_safe
def first_call(request: HttpRequest, tenant: Tenant, key_id: int) -> HttpResponse:
    """The tenant's latest call since the key was made. Calls do not record their key."""
    key = get_object_or_404(tenant.keys, pk=key_id)
    since = tenant.calls.filter(id__gte=id_prefix(key.created_at.timestamp()))
    return render_page(request, "first_call", tenant, key=key, call=since.order_by("id").last())


@require_POST
def revoke(request: HttpRequest, tenant: Tenant, key_id: int) -> HttpResponse:
    key = get_object_or_404(tenant.keys, pk=key_id)
    revoke_key(key, actor_of(request))
    messages.success(request, f"The key {key} no longer works for {tenant}.")
    return redirect("keys", tenant.slug)
