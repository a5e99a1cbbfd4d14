"""A tenant's catalogue."""

import json

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.access import EDIT, actor_of
from dashboard.forms import ToolsField
from dashboard.pages.shell import asked, render_page
from levers.catalogue import MOST_TOOLS, add_all_tools, is_full
from levers.core.wire import MalformedError
from levers.models import CatalogueTool, Tenant

TOOLS_PER_PAGE = 50


class ToolsForm(forms.Form):
    tools = ToolsField(
        label="Add tools from a file",
        help_text="The JSON tools array of a request, in Anthropic's or OpenAI's format.",
    )


@require_http_methods(["GET", "HEAD", "POST"])
def tools(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    form, search = ToolsForm(), asked(request, "q")
    rows = tenant.catalogue.filter(Q(name__icontains=search) | Q(description__icontains=search))
    if request.method == "POST":
        actor_of(request).require(tenant, EDIT)
        if search and "forget" in request.POST:
            return _forget_found(request, tenant, rows)
        form = ToolsForm(request.POST, request.FILES)
        if form.is_valid() and _add(request, tenant, form):
            return redirect("tools", tenant.slug)
    page = Paginator(rows.order_by("-tokens", "name"), TOOLS_PER_PAGE).get_page(
        asked(request, "page")
    )
    return render_page(
        request,
        "tools",
        tenant,
        status=422 if form.errors else 200,
        form=form,
        full_at=MOST_TOOLS if is_full(tenant) else 0,
        search=search,
        page=page,
        rows=[(tool, json.dumps(tool.parameters, indent=2, ensure_ascii=False)) for tool in page],
    )


def _add(request: HttpRequest, tenant: Tenant, form: ToolsForm) -> bool:
    try:
        add_all_tools(tenant.pk, found := form.cleaned_data["tools"], timezone.now())
    except MalformedError as error:
        form.add_error("tools", str(error))
        return False
    messages.success(request, f"The file has {len(found):,} tools, now in the catalogue.")
    return True


def _forget_found(
    request: HttpRequest, tenant: Tenant, rows: QuerySet[CatalogueTool]
) -> HttpResponse:
    count, _ = rows.delete()
    actor_of(request).did("data erased", tenant, f"The definitions of {count:,} tools.")
    messages.success(
        request, f"{count:,} tools are out of the catalogue, until they are seen again."
    )
    return redirect("tools", tenant.slug)


@require_POST
def forget_tool(request: HttpRequest, tenant: Tenant, tool_id: int) -> HttpResponse:
    tool = get_object_or_404(tenant.catalogue, pk=tool_id)
    tool.delete()
    actor_of(request).did("data erased", tenant, f"The definition of the tool {tool}.")
    messages.success(request, f"{tool} is out of the catalogue, until it is seen again.")
    return redirect("tools", tenant.slug)
