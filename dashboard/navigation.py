"""The sidebar, and a tenant's tabs."""

from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from dashboard.access import EDIT, OWN, READ_TEXT, actor_of
from levers.actors import Right
from levers.models import Tenant


class Link(NamedTuple):
    label: str
    url: str
    is_current: bool
    icon: str = ""


_EVERYONES = (
    ("Tenants", "toggle_on", "overview", "/tenants/", "/start/", "/switch/"),
    ("Turns", "forum", "turns"),
    ("Refusals", "block", "refusals", "/selections/"),
    ("Costs", "payments", "costs"),
    ("Audit log", "fact_check", "audit"),
)
_ADMINISTRATORS = (
    ("Providers", "cloud", "admin:levers_provider_changelist"),
    ("Prices", "sell", "admin:telemetry_price_changelist"),
    ("Model profiles", "tune", "admin:levers_modelprofile_changelist"),
    ("MCP servers", "dns", "admin:levers_mcpserver_changelist"),
    ("People", "group", "admin:auth_user_changelist"),
)
_PERSONAL = (
    ("API tokens", "token", "tokens"),
    ("API reference", "code", "api:openapi-view"),
)

# Each tab's pages: the label, the URL's name, and the right that it needs.
_TABS: dict[str, list[tuple[str, str, Right]]] = {
    "Routing": [("Routing", "routing", Right.VIEW)],
    "Keywords": [
        ("Keyword map", "keywords", Right.VIEW),
        ("Learn", "learn", Right.VIEW),
        ("Tools", "tools", Right.VIEW),
    ],
    "Levers": [
        ("Switches and rules", "levers", Right.VIEW),
        ("Models", "roles", Right.VIEW),
        ("Memories", "memories", READ_TEXT),
    ],
    "Turns": [("Log", "tenant-turns", Right.VIEW), ("Import", "import", EDIT)],
    "Refusals": [
        ("Refusals", "tenant-refusals", Right.VIEW),
        ("Forced turns", "tenant-selections", Right.VIEW),
        ("To review", "filters", Right.VIEW),
        ("Learn the scope", "learn-scope", Right.VIEW),
    ],
    "Costs": [("Spend", "tenant-costs", Right.VIEW), ("Savings", "savings", Right.VIEW)],
    "History": [("Versions", "versions", Right.VIEW), ("Audit log", "tenant-audit", Right.VIEW)],
    "Playground": [("Playground", "playground", READ_TEXT)],
    "Settings": [
        ("General", "settings", Right.VIEW),
        ("Keys", "keys", OWN),
        ("Members", "members", OWN),
        ("Erase data", "erasures", OWN),
    ],
}
_ACROSS_TENANTS = (("Refusals", "refusals"), ("Forced turns", "selections"))


def sidebar(request: HttpRequest) -> dict[str, list[Link]]:
    groups = {"": _EVERYONES, "Installation": _ADMINISTRATORS, "Yours": _PERSONAL}
    if not actor_of(request).is_administrator:
        del groups["Installation"]
    return {title: [_entry(request, *row) for row in rows] for title, rows in groups.items()}


def _entry(request: HttpRequest, label: str, icon: str, name: str, *prefixes: str) -> Link:
    url = reverse(name)
    is_inside = request.path.startswith(prefixes if url == "/" else (url, *prefixes))
    return Link(label, url, request.path == url or is_inside, icon)


def tabs(request: HttpRequest, tenant: Tenant | None) -> tuple[list[Link], list[Link]]:
    """The tenant's tabs, and the pages of the current one if it has several."""
    if tenant is None:
        pages = [_entry(request, label, "", name) for label, name in _ACROSS_TENANTS]
        return [], pages if any(page.is_current for page in pages) else []
    rights, home = actor_of(request).rights_in(tenant.pk), reverse("routing", args=[tenant.slug])
    links, current = [], []
    for title, rows in _TABS.items():
        urls = {label: reverse(name, args=[tenant.slug]) for label, name, r in rows if r in rights}
        pages = [
            Link(label, url, request.path == url or (url != home and request.path.startswith(url)))
            for label, url in urls.items()
        ]
        if is_current := any(page.is_current for page in pages):
            current = pages
        if pages:
            links.append(Link(title, pages[0].url, is_current))
    return links, current if len(current) > 1 else []
