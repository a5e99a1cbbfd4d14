"""The audit log, of one tenant or of all that a person may see."""

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from dashboard.access import actor_of
from dashboard.downloads import csv_download
from dashboard.pages.shell import asked, render_page
from levers.models import Tenant, Via

ENTRIES_PER_PAGE = 50
_ACTIONS = (
    *("published", "switched", "rollout", "access", "account", "key", "data erased"),
    *("learning", "installation", "refusal spike"),
)


@require_safe
def audit(request: HttpRequest, tenant: Tenant | None = None) -> HttpResponse:
    entries = actor_of(request).audit_log(tenant)
    if action := asked(request, "action", _ACTIONS):
        entries = entries.filter(action__startswith=action)
    if via := asked(request, "via", Via.values):
        entries = entries.filter(via=via)
    for word in asked(request, "q").split():
        fields = ("slug", "actor", "detail", "reason")
        entries = entries.filter(Q(*((f"{f}__icontains", word) for f in fields), _connector=Q.OR))
    if asked(request, "export"):
        rows = entries.values_list("at", "slug", "actor", "via", "action", "detail", "reason")
        header = ["at", "tenant", "actor", "via", "action", "detail", "reason"]
        return csv_download(
            "audit-log", header, ([at.isoformat(), *rest] for at, *rest in rows.iterator())
        )
    page = Paginator(entries, ENTRIES_PER_PAGE).get_page(asked(request, "page"))
    return render_page(
        request, "audit", tenant or "Audit log", page=page, actions=_ACTIONS, ways=Via.choices
    )
