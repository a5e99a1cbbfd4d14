"""The keyword map editor."""

import re
from dataclasses import dataclass

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from dashboard.access import EDIT, require, signed_in
from dashboard.pages.shell import render_page, tenant_or_404
from levers.core.changes import ConflictError, describe_changes
from levers.core.composition import Composition
from levers.core.fields import KEYWORD_SEPARATOR
from levers.core.validation import CompositionError
from levers.models import Draft, Tenant, Version
from levers.publishing import publish_draft, rebase, save_draft
from telemetry.misses import misses_by_tool
from telemetry.tasks import refresh_evidence

_FIELD_PATH = re.compile(r"^tool_trigger_keywords\.(.*?)\[\d+\]:")


@dataclass(frozen=True)
class Entries:
    """The map as it stands in the form, which may not be valid."""

    keywords: dict[str, list[str]]
    pins: list[str]

    @classmethod
    def of(cls, composition: Composition) -> "Entries":
        return cls(composition.tool_trigger_keywords, composition.always_include_tools)

    @classmethod
    def posted(cls, form: QueryDict) -> "Entries":
        keywords: dict[str, list[str]] = {}
        for tool, text in zip(form.getlist("tool"), form.getlist("keywords"), strict=False):
            if words := [word.strip() for word in KEYWORD_SEPARATOR.split(text) if word.strip()]:
                keywords.setdefault(tool.strip(), []).extend(words)
        return cls(keywords, form.getlist("pinned"))

    def applied_to(self, composition: Composition) -> Composition:
        if "" in self.keywords:
            raise CompositionError("Name the tool that the keywords in the last row belong to.")
        # In their old order, so that saving an untouched page changes nothing.
        pins = [tool for tool in composition.always_include_tools if tool in self.pins]
        pins += [tool for tool in self.pins if tool not in pins]
        return composition.changed(tool_trigger_keywords=self.keywords, always_include_tools=pins)


@require_http_methods(["GET", "HEAD", "POST"])
def keywords(request: HttpRequest, slug: str) -> HttpResponse:
    tenant = tenant_or_404(slug)
    draft = tenant.drafts.filter(owner=signed_in(request)).first()
    if request.method == "POST":
        return _submit(request, tenant, draft)
    if draft is None:
        return _editor(request, tenant, Entries.of(tenant.live.composition), tenant.live)
    changes = list(describe_changes(draft.base.composition.document(), draft.document))
    entries = Entries.of(draft.composition)
    return _editor(request, tenant, entries, draft.base, draft=draft, draft_changes=changes)


def _submit(request: HttpRequest, tenant: Tenant, draft: Draft | None) -> HttpResponse:
    user, action = require(request, EDIT), request.POST.get("action")
    if action == "discard":
        tenant.drafts.filter(owner=user).delete()
        messages.success(request, "Your draft was discarded.")
        return redirect("keywords", tenant.slug)
    base, entries = _posted_base(request, tenant), Entries.posted(request.POST)
    start = draft.composition if draft and draft.base == base else base.composition
    try:
        edited = entries.applied_to(start)
        with transaction.atomic():
            draft = save_draft(tenant, user, edited, base)
            version = publish_draft(draft) if action == "publish" else None
    except ConflictError as error:
        # The form now starts from the live version, so publishing again is a knowing choice.
        merged = Entries.of(rebase(edited, base, tenant.live)[0])
        problems = [*error.problems, "Your edit is still below. Publish again to replace theirs."]
        return _editor(request, tenant, merged, tenant.live, problems=problems, status=409)
    except CompositionError as error:
        problems = [_FIELD_PATH.sub(r"\1:", problem) for problem in error.problems]
        return _editor(request, tenant, entries, base, problems=problems, status=422)
    if version is None:
        messages.success(request, "Your draft is saved. Nothing changes until you publish it.")
        return redirect("keywords", tenant.slug)
    messages.success(request, f"Version {version.number} is live.")
    refresh_evidence(draft.tenant)
    return redirect("routing", tenant.slug)


def _posted_base(request: HttpRequest, tenant: Tenant) -> Version:
    try:
        return tenant.versions.get(number=int(request.POST["base"]))
    except (KeyError, ValueError, Version.DoesNotExist):
        raise BadRequest("The form names no version of this tenant.") from None


def _editor(
    request: HttpRequest,
    tenant: Tenant,
    entries: Entries,
    base: Version,
    *,
    status: int = 200,
    **context: object,
) -> HttpResponse:
    catalogue = tenant.catalogue.order_by("-tokens", "name").values("name", "description", "tokens")
    tools = {tool["name"]: dict(tool) for tool in catalogue}
    for name in [*entries.keywords, *entries.pins]:
        tools.setdefault(name, {"name": name, "unseen": True})
    tools.pop("", None)
    misses = misses_by_tool(tenant)
    for name, tool in tools.items():
        tool["keywords"] = ", ".join(entries.keywords.get(name, ()))
        tool["pinned"], tool["misses"] = name in entries.pins, misses[name]
    return render_page(
        request,
        "keywords",
        tenant.name,
        status=status,
        tenant=tenant,
        tab="keywords",
        base=base,
        tools=tools.values(),
        nameless_keywords=", ".join(entries.keywords.get("", ())),
        has_catalogue=bool(catalogue),
        **context,
    )
