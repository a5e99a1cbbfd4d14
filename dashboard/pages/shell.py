from typing import Any

from django.contrib import admin
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from dashboard.plotly_script import script_name
from levers.core.fields import MODES
from levers.models import Tenant
from levers.tenants import with_live_versions


def tenant_or_404(slug: str) -> Tenant:
    return get_object_or_404(with_live_versions(), slug=slug)


def render_page(
    request: HttpRequest, template: str, title: str, *, status: int = 200, **context: Any
) -> HttpResponse:
    shared = {"title": title, "modes": MODES, "plotly_script": script_name()}
    context = admin.site.each_context(request) | shared | context
    return render(request, f"dashboard/{template}.html", context, status=status)


def page_of(request: HttpRequest, rows: QuerySet[Any], total: int, size: int) -> Page[Any]:
    paginator = Paginator(rows, size)
    paginator.count = total  # From the rollups. Counting the rows would take longer than the page.
    return paginator.get_page(request.GET.get("page"))
