"""The tools that a tenant is known to have."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain

import msgspec

from levers.core.advice import advise
from levers.core.composition import Composition
from levers.core.rules import Rules
from levers.core.suggestions import suggest_keywords
from levers.core.tools import Tool, ToolDefinition, Toolset
from levers.core.wire import MalformedError
from levers.core.wire.tool_list import read_tools
from levers.models import CatalogueTool, ModelProfile, Tenant


def add_tools(tenant_id: int, definitions: Iterable[ToolDefinition], seen_at: datetime) -> None:
    """Add tools, or bring known ones up to date."""
    latest = {definition.name: definition for definition in definitions}
    CatalogueTool.objects.bulk_create(
        [
            CatalogueTool(tenant_id=tenant_id, last_seen_at=seen_at, **msgspec.structs.asdict(tool))
            for tool in latest.values()
        ],
        update_conflicts=True,
        unique_fields=["tenant", "name"],
        update_fields=["description", "parameters", "tokens", "last_seen_at"],
    )


def catalogue_toolset(tenant: Tenant) -> Toolset:
    return Toolset(Tool(*row) for row in tenant.catalogue.values_list("name", "tokens"))


def known_toolset(tenant: Tenant, rules: Rules) -> Toolset:
    """The tools to decide over when a message has none: the catalogue, or else those named."""
    catalogue = catalogue_toolset(tenant)
    named = [*rules.keywords, *sorted(rules.mapped), *chain(*rules.prerequisites.values())]
    named += chain(*(group.tools for group in rules.capabilities.values()))
    return catalogue if catalogue.tools else Toolset(Tool(name, 0) for name in dict.fromkeys(named))


def advice_on(tenant_id: int, composition: Composition) -> list[str]:
    names = CatalogueTool.objects.filter(tenant_id=tenant_id).values_list("name", flat=True)
    return advise(composition, set(names), ModelProfile.added())


def read_catalogue(data: object) -> tuple[ToolDefinition, ...]:
    """Read a `tools` array in any provider's format, bare or under a `tools` key."""
    entries = data.get("tools") if isinstance(data, dict) else data
    definitions = read_tools(msgspec.json.encode(entries)).definitions
    if not definitions:
        raise MalformedError("Expected a JSON array of tool definitions, each with a name")
    return definitions


def suggestions_for(tenant: Tenant, composition: Composition) -> dict[str, list[str]]:
    """Keywords for the tools that have none and are not pinned."""
    settled = {*composition.tool_trigger_keywords, *composition.always_include_tools}
    found = suggest_keywords([tool.definition for tool in tenant.catalogue.all()])
    return {tool: keywords for tool, keywords in found.items() if tool not in settled}
