"""Where an agent's composition comes from, and where it keeps things."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from levers.core.events import Event
from levers.core.live import LiveTenant
from levers.core.mcp_servers import McpServerConfig
from levers.core.roles import ModelConfig
from levers.core.rules import Rules
from runtime.agent.config import FrameworkConfig
from runtime.agent.conversation import ConversationStore, LocalConversations
from runtime.agent.errors import TurnError
from runtime.agent.memory import LocalMemories, MemoryStore
from runtime.announcer import ToolAnnouncer
from runtime.providers.base import ModelProvider
from runtime.rejections import Rejections


@dataclass(frozen=True)
class Setup:
    """All that one turn runs with. It does not change in the middle of the turn."""

    tenant: LiveTenant
    provider: ModelProvider
    conversations: ConversationStore
    mcp_servers: Sequence[McpServerConfig] = ()
    record: Callable[[Sequence[Event]], object] | None = None  # To telemetry.
    secret: str = field(default_factory=secrets.token_hex, repr=False)  # For pseudonyms.
    rejections: Rejections = field(default_factory=Rejections)
    announcer: ToolAnnouncer = field(default_factory=ToolAnnouncer)

    def model_for(self, role: str) -> ModelConfig:
        composition = self.tenant.composition
        if model := composition.model_for(role):
            return model
        raise TurnError(
            f"Tenant {composition.slug!r} has no `model`. Choose one on its Models page, or in "
            "its composition file."
        )


class Host(Protocol):
    @property
    def memories(self) -> MemoryStore: ...

    def setup(self) -> Setup: ...

    async def asetup(self) -> Setup: ...


class LocalHost:
    """A fixed configuration, with everything kept in the process."""

    def __init__(self, provider: ModelProvider, config: FrameworkConfig) -> None:
        composition = config.composition()
        tenant = LiveTenant(0, 0, composition, Rules(composition))
        self._setup = Setup(tenant, provider, LocalConversations())
        self.memories = LocalMemories()

    def setup(self) -> Setup:
        return self._setup

    async def asetup(self) -> Setup:
        return self._setup
