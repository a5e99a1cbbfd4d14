"""The settings of a composition that are not edited on a page of their own."""

from typing import Any

from django import forms
from unfold import widgets

from dashboard.wording import DELIVERIES
from levers.core.composition import Composition
from levers.core.validation import CompositionError
from levers.models import Provider, Tenant
from levers.publishing import check_references, rebase
from levers.tenants import lock_tenants

SETTINGS = (
    "default_provider",
    "routes",
    "tool_delivery",
    "recall_target",
    "text_retention_days",
)


class RoutesField(forms.CharField):
    def prepare_value(self, value: object) -> object:
        if isinstance(value, dict):
            return "\n".join(f"{prefix} = {provider}" for prefix, provider in value.items())
        return value

    def clean(self, value: object) -> dict[str, str]:
        routes = {}
        for line in filter(str.strip, super().clean(value).splitlines()):
            prefix, _, provider = (part.strip() for part in line.rpartition("="))
            if not prefix or prefix in routes:
                raise forms.ValidationError(
                    f"{line!r}: write each prefix once, as prefix = provider."
                )
            routes[prefix] = provider
        return routes


def _provider_choices() -> list[tuple[str, str]]:
    by_format = ("", "By format: anthropic for Messages, openai for the others")
    return [by_format, *Provider.objects.values_list("name", "name")]


class TenantForm(forms.ModelForm[Tenant]):
    """Validates to a `composition`, which the admin publishes."""

    base = forms.IntegerField(required=False, widget=forms.HiddenInput)
    default_provider = forms.ChoiceField(
        required=False,
        choices=_provider_choices,
        widget=widgets.UnfoldAdminSelectWidget,
        help_text="Choose the simulator for a dry run that needs no API key.",
    )
    routes = RoutesField(
        required=False,
        widget=widgets.UnfoldAdminTextareaWidget({"rows": 2, "placeholder": "gpt- = openai"}),
        help_text="One a line: a model prefix, =, a provider. The longest prefix wins.",
    )
    tool_delivery = forms.ChoiceField(
        choices=[(name, f"{name}: {what}") for name, what in DELIVERIES.items()],
        widget=widgets.UnfoldAdminSelectWidget,
        help_text="How Enforce puts a subset on the wire. Savings shows what each would cost.",
    )
    recall_target = forms.FloatField(
        widget=widgets.UnfoldAdminDecimalFieldWidget,
        help_text="The share of tool-using turns that must keep their tools, between 0 and 1.",
    )
    text_retention_days = forms.IntegerField(
        label="Days to keep conversation text",
        widget=widgets.UnfoldAdminIntegerFieldWidget,
        help_text=(
            "Messages are stored with e-mail addresses, card numbers and secrets masked, so that a "
            "new keyword map can be judged on past turns. Enter 0 to store no text."
        ),
    )

    class Meta:
        model = Tenant
        fields = ["name", "slug"]
        help_texts = {"slug": "Its name in commands, URLs and X-Levers-Tenant. It cannot change."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        live = self.instance.live_version
        shown = live.composition if live else Composition(slug="new")
        self.initial = {name: getattr(shown, name) for name in SETTINGS} | dict(self.initial)
        self.initial["base"] = live.number if live else None

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        try:
            self.composition = self._edited()
            check_references(self.composition)
        except CompositionError as error:
            for problem in error.problems:
                field, _, message = problem.partition(": ")
                self.add_error(*((field, message) if field in self.fields else (None, problem)))

    def _edited(self) -> Composition:
        data, tenant = self.cleaned_data, self.instance
        settings = {name: data[name] for name in ("name", *SETTINGS)}
        settings["default_provider"] = settings["default_provider"] or None
        if tenant.pk is None:
            return Composition.parse(settings | {"slug": data["slug"]})
        live = lock_tenants([tenant.pk])[tenant.pk].live
        base = tenant.versions.filter(number=data["base"]).first() or live
        edited, clashes = rebase(base.composition.changed(**settings), base, live)
        if clashes:
            raise CompositionError(*(f"{clash}. Reload the page to see it." for clash in clashes))
        return edited
