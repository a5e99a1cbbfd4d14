from django.urls import path

from dashboard.access import EDIT, RUN_TURNS, VERSIONS, page
from dashboard.pages.costs import costs
from dashboard.pages.filters import filters, mark
from dashboard.pages.keywords import keywords
from dashboard.pages.levers import levers
from dashboard.pages.overview import overview
from dashboard.pages.playground import playground
from dashboard.pages.refusals import refusals, selections
from dashboard.pages.review import replay_progress
from dashboard.pages.roles import list_tools, roles
from dashboard.pages.routing import routing
from dashboard.pages.savings import savings
from dashboard.pages.switching import steer_rollout, switch_mode
from dashboard.pages.turns import turn, turns
from dashboard.pages.versions import version

urlpatterns = [
    path("", page(overview), name="overview"),
    path("costs/", page(costs), name="costs"),
    path("refusals/", page(refusals), name="refusals"),
    path("selections/", page(selections), name="selections"),
    path("tenants/<slug:slug>/", page(routing), name="routing"),
    path("tenants/<slug:slug>/keywords/", page(keywords), name="keywords"),
    path("tenants/<slug:slug>/levers/", page(levers), name="levers"),
    path("tenants/<slug:slug>/models/", page(roles), name="roles"),
    path("tenants/<slug:slug>/models/tools/", page(list_tools, EDIT), name="list-tools"),
    path("tenants/<slug:slug>/playground/", page(playground, RUN_TURNS), name="playground"),
    path("tenants/<slug:slug>/turns/", page(turns), name="turns"),
    path("tenants/<slug:slug>/turns/<slug:turn_id>/", page(turn), name="turn"),
    path("tenants/<slug:slug>/refusals/", page(refusals), name="tenant-refusals"),
    path("tenants/<slug:slug>/selections/", page(selections), name="tenant-selections"),
    path("tenants/<slug:slug>/costs/", page(costs), name="tenant-costs"),
    path("tenants/<slug:slug>/mode/", page(switch_mode, EDIT), name="switch-mode"),
    path("tenants/<slug:slug>/rollout/", page(steer_rollout, EDIT), name="rollout"),
    path("tenants/<slug:slug>/savings/", page(savings), name="savings"),
    path("tenants/<slug:slug>/filters/", page(filters), name="filters"),
    path("tenants/<slug:slug>/turns/<slug:turn_id>/mark/", page(mark, EDIT), name="mark"),
    path("tenants/<slug:slug>/replays/<int:preview_id>/", page(replay_progress), name="replay"),
    path("tenants/<slug:slug>/versions/<int:number>/", page(version, VERSIONS), name="version"),
]
