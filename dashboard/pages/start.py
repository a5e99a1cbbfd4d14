"""From an empty installation to a tenant: its provider first, then the tenant itself."""

from itertools import chain, count
from typing import Any
from urllib.parse import urlsplit

from asgiref.sync import async_to_sync
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import slugify
from django.views.decorators.http import require_http_methods

from dashboard.access import administrator
from dashboard.forms import KeyField
from dashboard.pages.shell import asked, render_page
from dashboard.wording import BY_FORMAT, RETENTION, key_status
from levers.actors import Actor
from levers.core.providers import ProviderConfig
from levers.core.validation import CompositionError
from levers.models import Provider, Tenant
from levers.publishing import create_tenant
from levers.references import read_composition
from runtime.keys import has_key
from runtime.probe import probe

_KINDS = {
    "anthropic": "Anthropic",
    "openai": "OpenAI",
    "openai-compatible": "An OpenAI-compatible server",
    "simulator": "The built-in simulator, which needs no key",
}


def _report(form: forms.Form, error: CompositionError) -> None:
    for problem in error.problems:
        field, _, message = problem.partition(": ")
        form.add_error(*((field, message) if field in form.fields else (None, problem)))


class ProviderForm(forms.Form):
    kind = forms.ChoiceField(label="Provider", choices=_KINDS, widget=forms.RadioSelect)
    # Given back after a failed test, to the one who has just typed it.
    api_key = KeyField(
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)
    )
    base_url = forms.CharField(
        label="Base URL",
        required=False,
        help_text="What you would give the SDK. Leave it empty for the provider's own address.",
    )

    def provider(self) -> Provider:
        """Not yet saved. A like one is used again, unless that would replace its key."""
        kind, url, key = (self.cleaned_data[name] for name in ("kind", "base_url", "api_key"))
        url, key = ("", "") if kind == "simulator" else (url, key)
        url = ProviderConfig.parse({"name": "new", "kind": kind, "base_url": url}).base_url
        alike = Provider.objects.filter(kind=kind, base_url=url).order_by("pk")
        usable = (
            row
            for row in alike
            if not key or row.config.stored_key == key or not has_key(row.config)
        )
        provider = next(usable, None) or Provider(
            name=_free_name(kind, url), kind=kind, base_url=url
        )
        if key:
            provider.store_key(key)
        return provider


def _free_name(kind: str, url: str) -> str:
    stem = slugify((urlsplit(url).hostname or "").replace(".", "-"))[:45] or kind
    taken = set(Provider.objects.values_list("name", flat=True))
    return next(
        name for name in chain([stem], (f"{stem}-{n}" for n in count(2))) if name not in taken
    )


@require_http_methods(["GET", "HEAD", "POST"])
def choose_provider(request: HttpRequest) -> HttpResponse:
    actor, failure = administrator(request), ""
    form = ProviderForm(request.POST or None, initial={"kind": "anthropic"})
    try:
        provider = form.provider() if form.is_valid() else None
    except CompositionError as error:
        _report(form, error)
        provider = None
    if provider:
        works, sentence = (True, "") if "untested" in request.POST else _tested(provider)
        if works:
            provider.save()
            actor.changed_shared(provider)
            messages.success(request, sentence or f"{provider} is saved, untested.")
            return redirect(reverse("add-tenant", query={"provider": provider.name}))
        failure = sentence
    built_in = Provider.objects.filter(name__in=["anthropic", "openai"])
    keys = {_KINDS[row.name]: key_status(row.config) for row in built_in if has_key(row.config)}
    status = 422 if request.method == "POST" else 200
    context = {"form": form, "failure": failure, "keys": keys}
    return render_page(request, "start_provider", "Get started", status=status, **context)


def _tested(provider: Provider) -> tuple[bool, str]:
    if not has_key(provider.config):
        return False, "Enter its API key below."
    return async_to_sync(probe)(provider.config)


class TenantForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="One agent, or one customer of it.")
    slug = forms.CharField(
        label="Short name (optional)",
        required=False,
        help_text="For commands and URLs. It is made from the name, and cannot change.",
    )
    extends = forms.ChoiceField(
        label="Follows",
        required=False,
        help_text="It takes that tenant's keywords and settings from now on, but not its modes.",
    )
    default_provider = forms.ChoiceField(label="Provider", required=False)
    text_retention_days = forms.IntegerField(
        label="Days to keep conversation text",
        required=False,
        widget=forms.NumberInput({"placeholder": "30, or as the tenant that it follows"}),
        help_text=RETENTION,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: Any = self.fields
        providers = Provider.objects.values_list("name", "name")
        fields["default_provider"].choices = [("", BY_FORMAT), *providers]
        fields["extends"].choices = [
            ("", "No other tenant"),
            *Tenant.objects.values_list("slug", "name"),
        ]
        if len(fields["extends"].choices) == 1:
            del fields["extends"]
            fields["text_retention_days"].initial = 30

    def create(self, actor: Actor) -> Tenant:
        given = {
            name: value for name, value in self.cleaned_data.items() if value not in ("", None)
        }
        if not given.setdefault("slug", slugify(given["name"])[:50].strip("-_")):
            raise CompositionError("slug: give one in Latin letters, as the name has none")
        stated = given | {"tool_routing_mode": "observe"}  # It changes nothing, and shows the most.
        return create_tenant(read_composition(stated, actor, None), actor, stated)


@require_http_methods(["GET", "HEAD", "POST"])
def add_tenant(request: HttpRequest) -> HttpResponse:
    actor, provider = administrator(request), asked(request, "provider")
    # By format, both of the official providers can be reached.
    initial = {"default_provider": "" if provider in ("anthropic", "openai") else provider}
    form = TenantForm(request.POST or None, initial=initial)
    try:
        if form.is_valid():
            then = "import" if "import" in request.GET else "keys"
            return redirect(then, form.create(actor).slug)
    except CompositionError as error:
        _report(form, error)
    status = 422 if form.errors else 200
    return render_page(request, "start_tenant", "Add a tenant", status=status, form=form)
