"""A tenant with one of everything, and every route that leads to any of it."""

import json
import re
from dataclasses import dataclass

from django.urls import URLResolver, get_resolver
from django.utils import timezone

from dashboard.models import ApiToken
from levers.actors import Actor
from levers.catalogue import add_tools
from levers.core.tools import ToolDefinition
from levers.drafts import save_draft
from levers.keys import issue_key
from levers.members import grant
from levers.models import McpServer, ModelProfile, Provider
from levers.publishing import create_tenant, publish
from runtime.simulator import Call, Say
from telemetry import rollouts, tasks
from telemetry.models import Price
from tests import history, shop


@dataclass
class Furnished:
    tenant: object
    parameters: dict


def furnish(traffic, users, slug, word, text):
    """Every name in it holds `word`, and everything that is said in it holds `text`."""
    actor, tool, model = Actor(f"{word} actor"), f"{word} tool", f"{word} model"
    provider = Provider.objects.create(name=f"{slug}-provider", kind="simulator")
    McpServer.objects.create(name=f"{slug}-server", document={"name": "s", "command": [word]})
    ModelProfile.objects.create(model=model, forcing="always", binds_tools=False)
    traffic.profiles = ModelProfile.added()
    Price.objects.create(model=model, uncached=1, output=1)
    settings = {
        "name": f"{word} name",
        "default_provider": provider.name,
        "model": {"model_name": model},
        "system_prompt": word,
        "tool_routing_mode": "observe",
        "procedural_force_tool_choice": "soft",
        "scope_filter_mode": "observe",
        "scope": {"keywords": [f"{word} scope"], "refusal_message": word},
        "capabilities": {word: {"keywords": [f"{word} group"], "tools": [tool]}},
        "procedures": [shop.SETTINGS["procedures"][0] | {"id": word}],
        "tool_trigger_keywords": shop.KEYWORDS | {tool: [f"{word} keyword"]},
    }
    tenant = create_tenant(shop.composition(slug, **settings), actor)
    publish(tenant, tenant.live.composition.changed(recall_target=0.9), actor, None, word)
    add_tools(tenant.pk, [ToolDefinition(tool, 9, word, {"title": word})], timezone.now())
    turns = {"Refund": Call("verify_identity"), "Restart": Call(tool), "Who is": Say(text)}
    for opening, step in turns.items():
        tools = shop.tools("chat", [*shop.TOOLS, tool])
        body = shop.body("chat", f"{opening} {text}?", model=model, tools=tools)
        reply = _reply(model, step)
        traffic.send("chat", body, slug=slug, answer=reply, conversation_id=f"{word} {opening}")
    person = users.objects.create(username=f"{slug}-person")
    conversation = tenant.conversations.create(key="c", end_user=text)
    conversation.turns.create(turn=slug, messages="[]", trace=f'[{{"text": "{text}"}}]')
    token = ApiToken(owner=person, label=word)
    token.issue()
    learned = {"map": history.small_map(tool, word.replace(" ", "").replace(":", ""))}
    learning = tenant.learnings.create(
        setting="learned_keywords",
        recall=0.9,
        digest="d",
        map=json.dumps(learned["map"]),
        result={},
    )
    edited = tenant.live.composition.changed(
        tool_trigger_keywords={tool: ["restart"]}, learned_keywords=learned
    )
    save_draft(tenant, person, actor, edited, tenant.live)
    rollouts.start(tenant, actor, word)
    tasks.forecast_some()
    preview = tasks.preview_now_or_soon(tenant, edited)
    upload = tenant.uploads.create(name=word, result={"problems": [word]})
    return Furnished(
        tenant,
        {
            "slug": slug,
            "turn_id": tenant.turns.get(missed__isnull=False).pk,
            "tool_id": tenant.catalogue.get(name=tool).pk,
            "memory_id": tenant.memories.create(text=text, end_user=text).pk,
            "member_id": grant(tenant, person, "owner", actor, reads_text=True).pk,
            "key_id": issue_key([tenant], actor, word)[0].pk,
            "token_id": token.pk,
            "preview_id": preview.pk,
            "replay_id": preview.pk,
            "learning_id": learning.pk,
            "erasure_id": tenant.erasures.create(actor=word, finished_at=timezone.now()).pk,
            "import_id": upload.pk,
            "username": person.username,
            "name": provider.name,
            "object_id": provider.pk,
            "id": person.pk,
            "model": "m",
            "key": "c",
            "kind": "csv",
            "number": 1,
            "app_label": "levers",
            "content_type_id": 1,
            "url": "x",
        },
    )


def _reply(model, step):
    message = {"role": "assistant", "content": getattr(step, "text", None)}
    if isinstance(step, Call):
        call = {"name": step.tool_names[0], "arguments": "{}"}
        message["tool_calls"] = [{"id": step.tool_names[0], "type": "function", "function": call}]
    usage = {"prompt_tokens": 900, "completion_tokens": 10}
    return {"id": "r", "model": model, "choices": [{"message": message}], "usage": usage}


def routes(patterns=None, prefix="/"):
    """Each as a template for `str.format`."""
    for pattern in patterns or get_resolver().url_patterns:
        path = re.sub(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>", r"{\1\2}", str(pattern.pattern))
        path = prefix + path.strip("^$")
        if not isinstance(pattern, URLResolver):
            yield path
        elif pattern.url_patterns:
            yield from routes(pattern.url_patterns, path)
