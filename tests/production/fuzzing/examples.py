"""Bodies that the furnished tenant accepts. A schema cannot say which names exist."""

from levers.models import Rollout
from tests import history, shop

SLUG = "zebra"
_COMPOSITION = shop.SETTINGS | {
    "slug": SLUG,
    "name": "Zebra",
    "default_provider": "simulator",
    "routes": {"gpt": "simulator"},
    "model": {"model_name": "claude-sonnet-4-6", "max_tokens": 4096, "effort": "low"},
    "role_models": {"summary": {"model_name": "gpt-5.4"}},
    "system_prompt": "Help.",
    "tool_routing_mode": "observe",
    "scope_filter_mode": "observe",
    "recall_target": 0.9,
    "tool_trigger_keywords": {"get_order": ["order"]},
    "capabilities": {"orders": shop.CAPABILITIES["orders"]},
    "scope": shop.SCOPE,
    "learned_keywords": {"map": history.small_map("get_order", "order")},
}
_TOOLS = shop.tools("chat", ["bash"])
_MEMORY = {"text": "Likes tea.", "layer": "semantic", "end_user": "ann", "pinned": True}
_TURN = {"message": shop.REFUND, "conversation_id": "", "end_user": "ann", "state": {"a": "b"}}
_PROFILE = {"cache_minimum": 1024, "cache_minutes": 5, "tool_prompt_tokens": 0}

# By the name of the endpoint's function.
BODIES = {
    "create_tenant": _COMPOSITION | {"slug": "new", "extends": SLUG},
    "publish": _COMPOSITION,
    "save_draft": _COMPOSITION,
    "start_replay": {"composition": _COMPOSITION},
    "switch_modes": {"reason": "Why not", "intent_filter_mode": "observe"},
    "edit_keywords": {"tool_trigger_keywords": {"bash": ["run"]}},
    "add_to_catalogue": {"tools": _TOOLS},
    "decide_turn": {"messages": [shop.user(shop.REFUND)], "tools": _TOOLS},
    "learn_keywords": {"recall": 0.9, "semantic": False},
    "start_rollout": {"needs_approval": True, "reason": "Why not"},
    "advance_rollout": {"from_share": Rollout().share},
    "mark_off_topic_turn": {"is_right": True},
    "run_turn": _TURN | {"stream": False},
    "add_memory": _MEMORY,
    "edit_memory": _MEMORY,
    "erase": {"kind": "conversation", "id": "c", "confirm": ""},
    "create_key": {"tenants": [SLUG], "label": "New", "requests_per_minute": 60},
    "save_member": {"role": "owner", "reads_text": True},
    "save_provider": {"name": "new", "kind": "openai", "base_url": "http://127.0.0.1/v1"},
    "store_provider_key": {"api_key": "key"},
    "save_mcp_server": {"name": "new", "command": ["true"], "cwd": "/", "pass_env": ["A"]},
    "save_price": {"model": "new", "uncached": 1, "output": "2.5", "cache_read": 0.1},
    "save_model_profile": {"model": "new"} | _PROFILE,
}
IDS = {"start_rollout": {"slug": "shop"}}  # The furnished tenant has one running.
# For each file field, its JSON lines or its text.
UPLOADS = {
    "import_keyword_file": {"file": "tool,keywords\nbash,run\n"},
    "start_import": {
        "conversations": [shop.transcript("i", shop.REFUND, "bash")],
        "tools": [_TOOLS],
    },
    "learn_scope": {"examples": history.scope_lines(2)},
}
