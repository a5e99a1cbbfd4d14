"""One call, as it passes through the gateway."""

from dataclasses import dataclass, field

from levers.core.conversation import reply_ending
from levers.core.delivery import Delivery
from levers.core.events import Outcome, ToolRoutingDecisionEvent
from levers.core.providers import ProviderConfig
from levers.core.wire import Reply, Request
from levers.snapshot import LiveTenant
from runtime.ledger import Entry


@dataclass(frozen=True, slots=True)
class Caller:
    tenant: LiveTenant
    conversation_id: str = ""  # From X-Levers-Conversation.
    is_retry: bool = False

    @property
    def scope(self) -> tuple[int, str]:
        return self.tenant.id, self.conversation_id


@dataclass(slots=True)
class OpenCall:
    caller: Caller
    request: Request
    provider: ProviderConfig
    started_at: float
    delivery: Delivery
    entry: Entry | None = None  # None for a call that is part of no conversation.
    decided: ToolRoutingDecisionEvent | None = None  # Set on the first call of a turn.
    reply: Reply = field(default_factory=Reply)
    fault: str = ""
    finished: bool = False


@dataclass(frozen=True, slots=True)
class Ending:
    status: int
    outcome: Outcome
    at: float
    called: tuple[str, ...]
    text: str  # Masked.

    @classmethod
    def of(cls, reply: Reply, status: int, outcome: Outcome, at: float) -> "Ending":
        message = reply.message()
        called = tuple(dict.fromkeys(call.name for call in message.calls if call.name))
        return cls(status, outcome, at, called, reply_ending(message.text))
