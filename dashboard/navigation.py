"""Unfold's configuration. Settings import this, so it must not import a model."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.templatetags.static import static
from django.urls import reverse_lazy


def demo_flag(request: HttpRequest) -> dict[str, bool]:
    return {"is_demo": settings.LEVERS_DEMO}


def _page(title: str, icon: str, name: str, *prefixes: str) -> dict[str, Any]:
    link = reverse_lazy(name)
    return {
        "title": title,
        "icon": icon,
        "link": link,
        "active": lambda request: request.path == link or request.path.startswith(prefixes),
    }


def _list(title: str, icon: str, model: str) -> dict[str, Any]:
    app, name = model.split(".")
    return {
        "title": title,
        "icon": icon,
        "link": reverse_lazy(f"admin:{app}_{name}_changelist"),
        "permission": lambda request: request.user.has_perm(f"{app}.view_{name}"),
    }


_GROUPS = {
    "": [
        _page("Tenants", "toggle_on", "overview", "/tenants/", "/admin/levers/tenant/"),
        _page("Refusals", "block", "refusals", "/selections/"),
        _page("Costs", "payments", "costs"),
        _list("Calls", "swap_horiz", "telemetry.call"),
    ],
    "Runtime": [
        _list("Conversations", "forum", "runtime.conversation"),
        _list("Memories", "psychology", "runtime.memory"),
        _list("MCP servers", "dns", "levers.mcpserver"),
    ],
    "Configuration": [
        _list("Catalogue", "build", "levers.cataloguetool"),
        _list("Versions", "history", "levers.version"),
        _list("Audit log", "fact_check", "levers.auditentry"),
        _list("Providers", "cloud", "levers.provider"),
        _list("Prices", "sell", "telemetry.price"),
        _list("Model profiles", "tune", "levers.modelprofile"),
    ],
    "Access": [
        _list("Gateway keys", "key", "levers.gatewaykey"),
        _list("API tokens", "token", "dashboard.apitoken"),
        _list("Users", "person", "auth.user"),
        _list("Groups", "group", "auth.group"),
        _page("API reference", "code", "api:openapi-view"),
    ],
}

UNFOLD = {
    "SITE_TITLE": "symfonic-levers",
    "SITE_HEADER": "symfonic-levers",
    "SITE_SYMBOL": "toggle_on",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "href": lambda request: static("dashboard/icon.svg")}],
    "SHOW_VIEW_ON_SITE": False,
    "SHOW_HISTORY": False,
    "STYLES": [lambda request: static("dashboard/pages.css")],
    "SIDEBAR": {"navigation": [{"title": name, "items": items} for name, items in _GROUPS.items()]},
}
