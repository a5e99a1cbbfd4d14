"""What settings need of the dashboard, so it must not import a model."""

from django.conf import settings
from django.contrib.admin.apps import SimpleAdminConfig
from django.http import HttpRequest
from django.templatetags.static import static

UNFOLD = {
    "SITE_TITLE": "symfonic-levers",
    "SITE_HEADER": "symfonic-levers",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "href": lambda request: static("dashboard/icon.svg")}],
    "SHOW_VIEW_ON_SITE": False,
    "SHOW_HISTORY": False,
    "COLORS": {"primary": {"500": "#a78bfa", "600": "#7c3aed", "700": "#6d28d9"}},
    "STYLES": [lambda request: static("dashboard/frame.css")],
    "SCRIPTS": [lambda request: static("dashboard/frame.js")],
}


class AdminConfig(SimpleAdminConfig):
    """The URLs load the admin's pages; commands need not."""

    default_site = "dashboard.admin_site.Site"


def demo_flag(request: HttpRequest) -> dict[str, bool]:
    return {"is_demo": settings.LEVERS_DEMO}
