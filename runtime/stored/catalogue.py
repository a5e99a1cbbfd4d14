"""Fills a tenant's catalogue from its MCP servers, without waiting for a first turn."""

from django.utils import timezone

from levers.catalogue import add_tools
from levers.core.tools import ToolDefinition
from levers.models import McpServer, Tenant
from runtime import background
from runtime.agent.toolbox import listed
from runtime.tools.mcp import mcp_tools


def list_served_tools(tenant: Tenant) -> tuple[ToolDefinition, ...]:
    """Raises McpServerError."""
    servers = McpServer.objects.filter(name__in=tenant.live.composition.mcp_servers)
    listings = [background.submit(mcp_tools(server.config)) for server in servers]
    definitions = listed(tool for listing in listings for tool in listing.result()).definitions
    add_tools(tenant.pk, definitions, timezone.now())
    return definitions
