"""The tools that a tenant is known to have."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from levers.core.tools import Tool, ToolDefinition, Toolset
from levers.core.validation import unknown
from levers.core.wire import MalformedError
from levers.core.wire.tool_list import read_tools
from levers.models import CatalogueTool, Tenant, Version

_MOST_SUGGESTIONS = 10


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


def known_toolset(tenant: Tenant) -> Toolset:
    """The tools to decide over when a message comes with none: the catalogue, or else the map."""
    catalogue = catalogue_toolset(tenant)
    mapped = tenant.live.composition.tool_trigger_keywords
    return catalogue if catalogue.tools else Toolset(Tool(name, 0) for name in mapped)


def misspelt_tools(version: Version) -> list[str]:
    """A remark on each mapped tool that the tenant's catalogue does not have, once it has any."""
    known = list(version.tenant.catalogue.values_list("name", flat=True))
    strangers = version.composition.tool_trigger_keywords.keys() - known if known else ()
    # Each suggestion compares a name with the whole catalogue.
    remarks = [unknown("tool", name, known) for name in sorted(strangers)[:_MOST_SUGGESTIONS]]
    rest = ", ".join(sorted(strangers)[_MOST_SUGGESTIONS:])
    return [*remarks, f"also {rest}"] if rest else remarks


def read_catalogue(data: object) -> tuple[ToolDefinition, ...]:
    """Read a `tools` array in any provider's format, bare or under a `tools` key."""
    entries = data.get("tools") if isinstance(data, dict) else data
    definitions = read_tools(msgspec.json.encode(entries)).definitions
    if not definitions:
        raise MalformedError("Expected a JSON array of tool definitions, each with a name")
    return definitions
