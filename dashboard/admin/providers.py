from typing import Any

from asgiref.sync import async_to_sync
from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST
from unfold import widgets

from dashboard.access import administrator
from dashboard.admin.base import NamedAdmin
from dashboard.forms import KeyField
from dashboard.wording import key_status
from levers.models import Provider
from runtime.probe import probe


class ProviderForm(forms.ModelForm[Provider]):
    api_key = KeyField(widget=widgets.UnfoldAdminPasswordWidget({"autocomplete": "new-password"}))
    forget_key = forms.BooleanField(
        label="Forget the stored key", required=False, widget=widgets.UnfoldBooleanWidget
    )

    class Meta:
        model = Provider
        fields = ["name", "kind", "base_url", "api_key_env"]

    def save(self, commit: bool = True) -> Provider:
        if (key := self.cleaned_data["api_key"]) or self.cleaned_data["forget_key"]:
            self.instance.store_key(key)
        return super().save(commit)


@admin.register(Provider)
class ProviderAdmin(NamedAdmin):
    heading, one = "Providers", "a provider"
    introduction = "Where calls are sent. Each tenant chooses its providers under Settings."
    form = ProviderForm
    list_display = ["name", "kind", "address", "key", "connection"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        fields = ["name", "kind", "base_url", "api_key", "forget_key", "api_key_env"]
        return [name for name in fields if name != "forget_key" or (obj and obj.sealed_key)]

    @admin.display
    def address(self, provider: Provider) -> str:
        return "built in" if provider.kind == "simulator" else provider.config.api_root

    @admin.display
    def key(self, provider: Provider) -> str:
        return key_status(provider.config)

    @admin.display
    def connection(self, provider: Provider) -> str:
        button = '<button class="lv-button" formaction="{}" aria-label="Test {}">Test</button>'
        return format_html(button, reverse("admin:test-provider", args=[provider.name]), provider)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(_test)
        return [path("<slug:name>/test/", view, name="test-provider"), *super().get_urls()]


@require_POST
def _test(request: HttpRequest, name: str) -> HttpResponse:
    administrator(request)
    works, sentence = async_to_sync(probe)(get_object_or_404(Provider, name=name).config)
    messages.add_message(request, messages.SUCCESS if works else messages.ERROR, sentence)
    return redirect("admin:levers_provider_changelist")
