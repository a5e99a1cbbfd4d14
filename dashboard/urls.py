from django.urls import path

from dashboard.access import EDIT, page
from dashboard.pages.costs import costs
from dashboard.pages.keywords import keywords
from dashboard.pages.overview import overview, switch_mode
from dashboard.pages.routing import routing

urlpatterns = [
    path("", page(overview), name="overview"),
    path("costs/", page(costs), name="costs"),
    path("tenants/<slug:slug>/", page(routing), name="routing"),
    path("tenants/<slug:slug>/keywords/", page(keywords), name="keywords"),
    path("tenants/<slug:slug>/costs/", page(costs), name="tenant-costs"),
    path("tenants/<slug:slug>/mode/", page(switch_mode, EDIT), name="switch-mode"),
]
