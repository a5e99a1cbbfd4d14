from collections.abc import Container
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme

from dashboard.access import actor_of
from dashboard.plotly_script import script_name
from levers.core.fields import MODES
from levers.models import Tenant

_COUNTED_AHEAD = 2000


def render_page(
    request: HttpRequest, template: str, about: Tenant | str, *, status: int = 200, **context: Any
) -> HttpResponse:
    """`about` is the page's tenant, or else its title."""
    tenant, actor = about if isinstance(about, Tenant) else None, actor_of(request)
    may = dict.fromkeys(actor.rights_in(tenant.pk) if tenant else (), True)
    shared: dict[str, Any] = {
        "title": str(about),
        "tenant": tenant,
        "modes": MODES,
        "plotly_script": script_name(),
    }
    shared["may"] = may | {"administer": actor.is_administrator}
    return render(request, f"dashboard/{template}.html", shared | context, status=status)


def page_of(request: HttpRequest, rows: QuerySet[Any], total: int, size: int) -> Page[Any]:
    paginator = Paginator(rows, size)
    paginator.count = total  # From the rollups. Counting the rows would take longer than the page.
    return paginator.get_page(request.GET.get("page"))


def page_of_events(request: HttpRequest, rows: QuerySet[Any], total: int, size: int) -> Page[Any]:
    """The rollups' `total` includes events that are gone, so the rows just ahead are counted."""
    horizon = page_of(request, rows, total, size).end_index() + _COUNTED_AHEAD
    stored = rows[:horizon].count()
    return page_of(request, rows, stored if stored < horizon else total, size)


def asked(request: HttpRequest, name: str, choices: Container[str] | None = None) -> str:
    """A parameter of the URL, or nothing if it is not one of the choices."""
    value = request.GET.get(name, "").replace("\0", "").strip()[:300]
    return value if choices is None or value in choices else ""


def way_back(request: HttpRequest) -> str:
    back = request.POST.get("next", "")
    is_here = back.startswith("/") and url_has_allowed_host_and_scheme(back, allowed_hosts=None)
    return back if is_here else "/"
