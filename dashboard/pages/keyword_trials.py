"""What the keyword editor asks as one types, about a map that is not saved yet."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache, wraps
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from dashboard.access import READ_TEXT, View, actor_of, signed_in
from dashboard.wording import readable_problem
from levers.catalogue import known_toolset
from levers.core.composition import Composition
from levers.core.conversation import readable
from levers.core.decision import Situation
from levers.core.explanation import explain_tools
from levers.core.highlighting import highlight
from levers.core.rules import Rules
from levers.core.terms import is_everyday
from levers.core.validation import CompositionError
from levers.deciding import decide_now
from levers.models import Draft, Tenant, Version
from telemetry.judging import situation_of
from telemetry.keyword_hits import keyword_record
from telemetry.misses import latest_misses

MOST_CHARS = 4000


class _Map(msgspec.Struct):
    tool_trigger_keywords: dict[str, list[str]]
    always_include_tools: list[str]


class _Trial(msgspec.Struct):
    map: msgspec.Raw
    message: str = ""
    turn: str = ""  # A stored turn, whose conversation the message continues.


def _answering(answer: Callable[[HttpRequest, Tenant, _Trial, Rules], object]) -> View:
    @require_POST
    @wraps(answer)
    def view(request: HttpRequest, tenant: Tenant) -> HttpResponse:
        draft = tenant.drafts.filter(owner=signed_in(request)).defer("document").first()
        source, stamp = (
            (draft, draft.saved_at) if draft else (tenant.live, tenant.live.published_at)
        )
        try:
            trial = msgspec.json.decode(request.body, type=_Trial)
            rules = _rules(source, stamp, bytes(trial.map))
        except (msgspec.DecodeError, UnicodeError, CompositionError) as error:
            # To the editor this is an answer like any other, as a keyword may be half typed.
            return JsonResponse(
                {"problem": " ".join(map(readable_problem, str(error).splitlines()))}
            )
        found = msgspec.json.encode(answer(request, tenant, trial, rules))
        return HttpResponse(found, "application/json")

    return view


@lru_cache(maxsize=16)
def _rules(source: Draft | Version, stamp: datetime, edited: bytes) -> Rules:
    """The map is the same from one keystroke to the next, and preparing it is most of the work."""
    settings = msgspec.structs.asdict(msgspec.json.decode(edited, type=_Map))
    return Rules(Composition.parse(source.document | settings))


@_answering
def try_message(request: HttpRequest, tenant: Tenant, trial: _Trial, rules: Rules) -> object:
    situation = Situation(None)
    if trial.turn and actor_of(request).may(READ_TEXT, tenant):
        turn = tenant.turns.filter(pk=trial.turn.replace("\0", "")).first()
        situation = (turn and situation_of(turn)) or situation
    message, toolset = readable(trial.message) or "", known_toolset(tenant, rules)
    decision = decide_now(rules, msgspec.structs.replace(situation, message=message), toolset)
    matches = decision.verdict.matched_tool_keywords
    return {
        "label": decision.verdict.label,
        "pieces": highlight(message[:MOST_CHARS], (k for found in matches.values() for k in found)),
        "matches": matches,
        "tools": explain_tools(decision, toolset),
        "tokens": toolset.tokens,
        "saved_tokens": decision.saved_tokens,
        "forced_tool": decision.forced_tool,
        "in_scope": decision.in_scope,
    }


@_answering
def keyword_results(request: HttpRequest, tenant: Tenant, trial: _Trial, rules: Rules) -> object:
    """Counts for words of one's own choosing would tell what the stored text holds."""
    reads_text = actor_of(request).may(READ_TEXT, tenant)
    counted = rules.keywords if reads_text else tenant.live.composition.tool_trigger_keywords
    record = keyword_record(tenant, counted)

    def results(tool: str, keyword: str) -> dict[str, Any]:
        found: dict[str, Any] = {"is_broad": is_everyday(keyword)}
        if keyword in counted.get(tool, ()):
            hits, is_broad = record.hits[tool, keyword], record.is_too_broad(tool, keyword)
            found |= {"hits": hits, "misses": record.matched[keyword] - hits}
            found["is_broad"] |= is_broad
        return found

    return {
        "turns": record.turns,
        "keywords": {
            tool: {keyword: results(tool, keyword) for keyword in keywords}
            for tool, keywords in rules.keywords.items()
        },
        "missed": latest_misses(tenant) if reads_text else {},
    }
