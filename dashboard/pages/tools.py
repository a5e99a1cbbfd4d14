"""A tenant's catalogue."""

import json

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.access import EDIT, actor_of
from dashboard.forms import ToolsField
from dashboard.pages.shell import asked, render_page
from levers.catalogue import add_tools
from levers.models import Tenant

TOOLS_PER_PAGE = 50


class ToolsForm(forms.Form):
    tools = ToolsField(
        label="Add tools from a file",
        help_text="The JSON tools array of a request, in Anthropic's or OpenAI's format.",
    )


@require_http_methods(["GET", "HEAD", "POST"])
def tools(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    form = ToolsForm()
    if request.method == "POST":
        actor_of(request).require(tenant, EDIT)
        if (form := ToolsForm(request.POST, request.FILES)).is_valid():
            add_tools(tenant.pk, found := form.cleaned_data["tools"], timezone.now())
            messages.success(request, f"The file has {len(found):,} tools, now in the catalogue.")
            return redirect("tools", tenant.slug)
    search = asked(request, "q")
    rows = tenant.catalogue.filter(Q(name__icontains=search) | Q(description__icontains=search))
    page = Paginator(rows.order_by("-tokens", "name"), TOOLS_PER_PAGE).get_page(
        asked(request, "page")
    )
    return render_page(
        request,
        "tools",
        tenant,
        status=422 if form.errors else 200,
        form=form,
        search=search,
        page=page,
        rows=[(tool, json.dumps(tool.parameters, indent=2, ensure_ascii=False)) for tool in page],
    )


@require_POST
def forget_tool(request: HttpRequest, tenant: Tenant, tool_id: int) -> HttpResponse:
    tool = get_object_or_404(tenant.catalogue, pk=tool_id)
    tool.delete()
    actor_of(request).did("data erased", tenant, f"The definition of the tool {tool}.")
    messages.success(request, f"{tool} is out of the catalogue, until it is seen again.")
    return redirect("tools", tenant.slug)
