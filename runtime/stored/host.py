"""Hosts an agent on a stored tenant. Each turn runs on the version that is live when it starts."""

import os
from collections.abc import Sequence
from datetime import datetime
from functools import cache, lru_cache

from django.conf import settings

from levers.core.composition import Composition
from levers.core.events import Event
from levers.core.live import LiveTenant
from levers.models import McpServer, ModelProfile, Provider, Version
from levers.tenants import get_tenant, steering
from runtime.agent.errors import TurnError
from runtime.agent.host import Setup
from runtime.announcer import ToolAnnouncer
from runtime.providers.base import ModelProvider
from runtime.providers.configured import provider_from
from runtime.providers.router import MultiProviderRouter
from runtime.rejections import Rejections
from runtime.stored.conversations import StoredConversations
from runtime.stored.database import off_the_loop, right_now
from runtime.stored.memories import StoredMemories
from telemetry import shortfall
from telemetry.outbox import Outbox


@cache
def _outbox_of(pid: int) -> Outbox:
    """By process, because a SQLite connection must not cross a fork."""
    return Outbox()


def _record(events: Sequence[Event]) -> None:
    try:
        _outbox_of(os.getpid()).append(events)
    except Exception:
        shortfall.add(1)
        raise


@lru_cache(maxsize=256)
def _prepared(
    version_id: int, published_at: datetime
) -> tuple[LiveTenant, Rejections, ToolAnnouncer]:
    """SQLite can give a deleted version's id to a new one, so the time is part of the key."""
    return Version.objects.get(pk=version_id).as_live, Rejections(), ToolAnnouncer()


def router_for(composition: Composition) -> ModelProvider:
    """Where no provider is named, Claude goes to `anthropic` and other models to `openai`."""
    routes, default = composition.routes, composition.default_provider
    if default is None and not any("claude".startswith(prefix) for prefix in routes):
        routes = {"claude": "anthropic"} | routes
    names, profiles = {default or "openai", *routes.values()}, ModelProfile.added()
    rows = Provider.objects.filter(name__in=names)
    providers = {row.name: provider_from(row.config, profiles) for row in rows}
    if gone := names - providers.keys():
        raise TurnError(f"This tenant's provider {min(gone)!r} no longer exists.")
    routed = {prefix: providers[name] for prefix, name in routes.items()}
    return MultiProviderRouter(providers[default or "openai"], routed)


class StoredHost:
    def __init__(self, slug: str, provider: ModelProvider | None = None) -> None:
        self._slug, self._provider = slug, provider
        self._tenant_id = right_now(lambda: get_tenant(slug).pk)
        self.memories = StoredMemories(self._tenant_id)

    def setup(self) -> Setup:
        return right_now(self._load)

    async def asetup(self) -> Setup:
        return await off_the_loop(self._load)()

    def _load(self) -> Setup:
        steered = steering(pk=self._tenant_id, slug=self._slug)
        live = Version.objects.filter(pk__in=steered).values_list("pk", "published_at").first()
        if live is None:
            raise TurnError(f"The tenant {self._slug!r} has been deleted.", "not_found")
        tenant, rejections, announcer = _prepared(*live)
        tenant = tenant.steered(*steered[live[0]])
        names = tenant.composition.mcp_servers
        servers = McpServer.objects.in_bulk(names, field_name="name")
        return Setup(
            tenant,
            self._provider or router_for(tenant.composition),
            StoredConversations(tenant),
            [servers[name].config for name in dict.fromkeys(names) if name in servers],
            _record,
            settings.SECRET_KEY,
            rejections,
            announcer,
        )
