from django.urls import URLPattern, include, path

from dashboard.access import EDIT, OWN, READ_TEXT, page
from dashboard.pages import conversation, keys, learning, members, memories, settings
from dashboard.pages.audit import audit
from dashboard.pages.bulk_switching import switch_several
from dashboard.pages.costs import costs
from dashboard.pages.erasures import erasures
from dashboard.pages.filters import filters, mark
from dashboard.pages.following import follow
from dashboard.pages.imports import import_conversations
from dashboard.pages.keyword_files import export_keywords, import_keywords
from dashboard.pages.keyword_trials import keyword_results, try_message
from dashboard.pages.keywords import keywords
from dashboard.pages.learned_maps import learned_keywords, learned_scope
from dashboard.pages.levers import levers
from dashboard.pages.overview import overview
from dashboard.pages.playground import playground
from dashboard.pages.refusals import refusals, selections
from dashboard.pages.review import replay_progress
from dashboard.pages.roles import list_tools, roles
from dashboard.pages.routing import routing
from dashboard.pages.savings import savings
from dashboard.pages.start import add_tenant, choose_provider
from dashboard.pages.switching import steer_rollout, switch_mode
from dashboard.pages.tokens import revoke_token, tokens
from dashboard.pages.tools import forget_tool, tools
from dashboard.pages.turns import turns
from dashboard.pages.versions import version, versions


def _reports(prefix: str) -> list[URLPattern]:
    """Each of these is there both for one tenant and for all."""
    views = (turns, refusals, selections, costs, audit)
    return [path(f"{v.__name__}/", page(v), name=prefix + v.__name__) for v in views]


_of_a_tenant = [
    path("", page(routing), name="routing"),
    path("mode/", page(switch_mode, EDIT), name="switch-mode"),
    path("rollout/", page(steer_rollout, EDIT), name="rollout"),
    path("replays/<int:preview_id>/", page(replay_progress), name="replay"),
    path("keywords/", page(keywords), name="keywords"),
    path("keywords/try/", page(try_message), name="try"),
    path("keywords/results/", page(keyword_results), name="keyword-results"),
    path("keywords/import/", page(import_keywords, EDIT), name="import-keywords"),
    path("keywords/export.<slug:kind>", page(export_keywords), name="export-keywords"),
    path("keywords/suggest/", page(learning.suggest, EDIT), name="suggest-keywords"),
    path("learn/", page(learned_keywords), name="learn"),
    path("learn/start/", page(learning.start_keywords, EDIT, READ_TEXT), name="start-learning"),
    path("learn-scope/", page(learned_scope), name="learn-scope"),
    path("learn-scope/start/", page(learning.start_scope, EDIT, READ_TEXT), name="start-scope"),
    path("learnings/<int:learning_id>/", page(learning.progress), name="learning"),
    path("learnings/<int:learning_id>/draft/", page(learning.take, EDIT), name="take-learning"),
    path("tools/", page(tools), name="tools"),
    path("tools/<int:tool_id>/forget/", page(forget_tool, EDIT), name="forget-tool"),
    path("levers/", page(levers), name="levers"),
    path("models/", page(roles), name="roles"),
    path("models/tools/", page(list_tools, EDIT), name="list-tools"),
    path("memories/", page(memories.memories, READ_TEXT), name="memories"),
    path("memories/<int:memory_id>/", page(memories.memories, READ_TEXT), name="memory"),
    path("memories/<int:memory_id>/erase/", page(memories.erase, EDIT, READ_TEXT), name="forget"),
    path("turns/<slug:turn_id>/", page(conversation.conversation), name="turn"),
    path("turns/<slug:turn_id>/mark/", page(mark, EDIT, READ_TEXT), name="mark"),
    path("turns/<slug:turn_id>/erase/", page(conversation.erase, OWN), name="erase"),
    path("import/", page(import_conversations, EDIT), name="import"),
    path("filters/", page(filters), name="filters"),
    path("savings/", page(savings), name="savings"),
    path("versions/", page(versions), name="versions"),
    path("versions/<int:number>/", page(version), name="version"),
    path("playground/", page(playground, READ_TEXT), name="playground"),
    path("settings/", page(settings.settings), name="settings"),
    path("settings/follow/", page(follow, EDIT), name="follow"),
    path("settings/take-back/", page(settings.take_back, OWN), name="take-back"),
    path("settings/delete/", page(settings.delete, OWN), name="delete-tenant"),
    path("keys/", page(keys.keys, OWN), name="keys"),
    path("keys/<int:key_id>/first-call/", page(keys.first_call, OWN), name="first-call"),
    path("keys/<int:key_id>/revoke/", page(keys.revoke, OWN), name="revoke-key"),
    path("erasures/", page(erasures, OWN), name="erasures"),
    path("members/", page(members.members, OWN), name="members"),
    path("members/<int:member_id>/remove/", page(members.remove, OWN), name="remove-member"),
    *_reports("tenant-"),
]
urlpatterns = [
    path("", page(overview), name="overview"),
    path("switch/", page(switch_several), name="switch-several"),
    path("start/", page(choose_provider), name="start"),
    path("start/tenant/", page(add_tenant), name="add-tenant"),
    path("tokens/", page(tokens), name="tokens"),
    path("tokens/<int:token_id>/revoke/", page(revoke_token), name="revoke-token"),
    *_reports(""),
    path("tenants/<slug:slug>/", include(_of_a_tenant)),
]
