"""The tools that a tenant is known to have."""

import json
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import chain, islice
from typing import IO

import msgspec
from django.db import transaction

from levers.core.advice import advise
from levers.core.composition import Composition
from levers.core.rules import Rules
from levers.core.suggestions import suggest_keywords
from levers.core.tools import Tool, ToolDefinition, Toolset, estimate_tokens, schema_left_out
from levers.core.validation import MOST_ENTRIES
from levers.core.wire import MalformedError
from levers.core.wire.decoding import check_values
from levers.core.wire.tool_list import read_tools
from levers.models import CatalogueTool, ModelProfile, Tenant

MOST_TOOLS = MOST_ENTRIES
MOST_FILE_BYTES = 20 * 1024 * 1024
_MOST_DEFINITION_BYTES = 100_000
_KEPT_OF_DESCRIPTION = 2000


def add_tools(tenant_id: int, definitions: Iterable[ToolDefinition], seen_at: datetime) -> int:
    """Update known tools, and add others while there is room. Returns how many found none."""
    latest = {definition.name: definition for definition in definitions}
    left_out = _without_room(tenant_id, latest)
    tools = (_as_kept(tool) for name, tool in latest.items() if name not in left_out)
    CatalogueTool.objects.bulk_create(
        [
            CatalogueTool(tenant_id=tenant_id, last_seen_at=seen_at, **msgspec.structs.asdict(tool))
            for tool in tools
        ],
        update_conflicts=True,
        unique_fields=["tenant", "name"],
        update_fields=["description", "parameters", "tokens", "last_seen_at"],
    )
    return len(left_out)


@transaction.atomic
def add_all_tools(tenant_id: int, definitions: Iterable[ToolDefinition], seen_at: datetime) -> None:
    """For an upload, whose sender is there to be told. Raises MalformedError."""
    if excess := add_tools(tenant_id, definitions, seen_at):
        raise MalformedError(
            f"Nothing was added: the catalogue would be {excess:,} past its limit of "
            f"{MOST_TOOLS:,} tools. Forget some on the Tools page first."
        )


def is_full(tenant: Tenant) -> bool:
    return tenant.catalogue.count() >= MOST_TOOLS


def _without_room(tenant_id: int, names: Collection[str]) -> set[str]:
    rows = CatalogueTool.objects.filter(tenant_id=tenant_id).order_by()
    room = max(0, MOST_TOOLS - rows.count())
    if len(names) <= room:
        return set()
    known = set(rows.values_list("name", flat=True))
    return set(islice((name for name in names if name not in known), room, None))


def _as_kept(tool: ToolDefinition) -> ToolDefinition:
    if tool.tokens <= estimate_tokens(_MOST_DEFINITION_BYTES):
        return tool
    schema = schema_left_out(f"in a definition of over {_MOST_DEFINITION_BYTES:,} bytes")
    return ToolDefinition(tool.name, tool.tokens, tool.description[:_KEPT_OF_DESCRIPTION], schema)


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
    definitions = read_tools(check_values(json.dumps(entries).encode())).definitions
    if len(definitions) > MOST_TOOLS:
        raise MalformedError(f"The list is past the limit of {MOST_TOOLS:,} tools")
    if not definitions:
        raise MalformedError("Expected a JSON array of tool definitions, each with a name")
    return definitions


def read_catalogue_file(file: IO[bytes]) -> tuple[ToolDefinition, ...]:
    """Raises MalformedError."""
    if len(content := file.read(MOST_FILE_BYTES + 1)) > MOST_FILE_BYTES:
        raise MalformedError(f"The file is past the limit of {MOST_FILE_BYTES:,} bytes")
    try:
        # Python writes Infinity, which is not JSON, and Windows writes UTF-16.
        return read_catalogue(json.loads(check_values(content), parse_constant=lambda name: None))
    except RecursionError:
        raise MalformedError("The JSON is nested too deeply") from None
    except ValueError as error:
        raise MalformedError(str(error)) from None


def suggestions_for(tenant: Tenant, composition: Composition) -> dict[str, list[str]]:
    """Keywords for the tools that have none and are not pinned."""
    settled = {*composition.tool_trigger_keywords, *composition.always_include_tools}
    found = suggest_keywords([tool.definition for tool in tenant.catalogue.all()])
    return {tool: keywords for tool, keywords in found.items() if tool not in settled}
