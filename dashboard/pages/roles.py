"""The routing table, and the rest of what the runtime runs a tenant with."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from dashboard.pages.editing import editor_view, posted_rows, posted_text
from levers.actors import Actor
from levers.core.composition import Composition
from levers.core.profiles import PROFILES
from levers.core.roles import DEFAULT_ROLE, ROLES, ModelConfig
from levers.core.validation import CompositionError
from levers.models import ModelProfile, Tenant
from levers.references import servers_open_to
from runtime.agent.errors import TurnError
from runtime.agent.routing_table import routing_table
from runtime.stored.catalogue import list_served_tools
from runtime.stored.host import StoredHost
from runtime.tools.errors import McpServerError

_COLUMNS = ("role", "model_name", "thinking", "budget_tokens", "effort", "max_tokens")
_TEXTS = (
    *("system_prompt", "manifest_cache_position", "max_steps"),
    *("tool_timeout_seconds", "turn_timeout_seconds"),
)
_FLAGS = ("procedural_render_preflight_in_l1", "write_episodes")
_THINKING_TYPES = ("adaptive", "enabled", "disabled", "between_tools")


@dataclass(frozen=True)
class RuntimeForm:
    models: list[dict[str, Any]]
    settings: dict[str, Any]

    @classmethod
    def of(cls, composition: Composition) -> "RuntimeForm":
        models = [_row(role, config) for role, config in _assigned(composition).items()]
        names = (*_TEXTS, *_FLAGS, "mcp_servers")
        return cls(models, {name: getattr(composition, name) for name in names})

    @classmethod
    def posted(cls, form: QueryDict) -> "RuntimeForm":
        settings: dict[str, Any] = {name: posted_text(form, name) or None for name in _TEXTS}
        settings |= {name: name in form for name in _FLAGS}
        settings["mcp_servers"] = form.getlist("mcp_servers")
        return cls(posted_rows(form, "model", *_COLUMNS), settings)

    def applied_to(self, composition: Composition) -> Composition:
        before = _assigned(composition)
        filled = [row for row in self.models if any(row[name].strip() for name in _COLUMNS[1:])]
        models = {row["role"]: _config(row, before.get(row["role"])) for row in filled}
        default = models.pop(DEFAULT_ROLE, None)
        return composition.changed(model=default, role_models=models, **self.settings)

    def context(self, tenant: Tenant, actor: Actor) -> dict[str, object]:
        try:
            table = routing_table(StoredHost(tenant.slug).setup())
        except TurnError:
            table = []
        chosen = self.settings["mcp_servers"]
        servers = servers_open_to(actor, tenant)
        thinking = (row["thinking"] for row in self.models if row.get("thinking"))
        return {
            "form": self,
            "table": table,
            # The chosen ones first, because their order decides whose tool keeps a shared name.
            "servers": dict.fromkeys([*chosen, *servers]),
            "thinking_types": dict.fromkeys([*_THINKING_TYPES, *thinking]),
            "model_names": sorted(
                {*PROFILES, *(ModelProfile.added() if actor.is_administrator else ())}
            ),
        }


def _assigned(composition: Composition) -> dict[str, ModelConfig | None]:
    roles = {role: composition.role_models.get(role) for role in ROLES}
    return {DEFAULT_ROLE: composition.model} | roles


def _row(role: str, config: ModelConfig | None) -> dict[str, Any]:
    fields = config.document() if config else {}
    thinking = fields.pop("thinking", {})
    shown = {"thinking": thinking.get("type"), "budget_tokens": thinking.get("budget_tokens")}
    return {"role": role} | fields | shown


def _config(row: dict[str, str], before: ModelConfig | None) -> dict[str, Any]:
    given = {name: row[name].strip() or None for name in _COLUMNS}
    kind, budget = given.pop("thinking"), given.pop("budget_tokens")
    if budget and kind != "enabled":
        raise CompositionError(f"{row['role']}: a budget goes only with enabled thinking")
    del given["role"]
    # A file can give thinking further fields, which this page must not lose.
    earlier = before.thinking.document() if before and before.thinking else {}
    others = earlier if earlier.get("type") == kind else {}
    return given | {"thinking": kind and others | {"type": kind, "budget_tokens": budget}}


roles = editor_view(RuntimeForm, "roles")


@require_POST
def list_tools(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    try:
        found = list_served_tools(tenant)
    except McpServerError as error:
        messages.error(request, str(error))
        return redirect("roles", tenant.slug)
    messages.success(request, f"The MCP servers list {len(found)} tools, now in the catalogue.")
    return redirect("keywords", tenant.slug)
