"""One call, as it passes through the gateway."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from levers.core.conversation import reply_ending
from levers.core.delivery import UNTOUCHED, Rewrite
from levers.core.enforcement import stop_message
from levers.core.events import LeverEvent, Outcome, Stamp, refusal
from levers.core.live import LiveTenant
from levers.core.masking import mask
from levers.core.procedures import State
from levers.core.providers import ProviderConfig
from levers.core.refusals import Kind
from levers.core.wire import MalformedError, Reply, Request
from levers.core.wire.writing import Delivery
from levers.deciding import NO_MEANING, Meaning
from runtime.gateway.errors import GatewayError
from runtime.gateway.guard import Guard
from runtime.ledger import Entry


@dataclass(frozen=True, slots=True)
class Caller:
    tenant: LiveTenant
    conversation_id: str = ""  # From X-Levers-Conversation.
    is_retry: bool = False
    state: State = field(default_factory=dict)  # From X-Levers-State.
    meaning: Meaning = NO_MEANING  # Of the last user message, for a semantic map.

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
    rewrite: Rewrite = UNTOUCHED  # The conversation's, as it will be if this call is accepted.
    # Given `force_was_named`, the forms to try after a rejection.
    fallbacks: Callable[[bool], Iterable[tuple[Rewrite, Delivery]]] = lambda force_was_named: ()
    rejected: list[Delivery] = field(default_factory=list)  # The forms that the provider refused.
    force_was_named: bool = False  # By the first refusal.
    succeeded: set[str] = field(default_factory=set)
    events: list[LeverEvent] = field(default_factory=list)
    guard: Guard | None = None
    # With either of these, the gateway replies by itself.
    answer: bytes = b""
    error: GatewayError | None = None
    reply: Reply = field(default_factory=Reply)
    fault: str = ""
    is_traced: bool = False  # The ledger has been asked what this call follows.
    is_sent: bool = True
    finished: bool = False

    @property
    def needs_ledger(self) -> bool:
        """Whether its conversation could be rejected if the ledger forgot this call."""
        return bool(self.entry and self.entry.bound and self.rewrite.delivery == "defer")

    def fall_back(self, error: bytes) -> bool:
        """After a rejection: take the next form to try, if there is one."""
        if not self.rejected:
            self.force_was_named = bool(self.delivery.forced) and b"tool_choice" in error
        self.rejected.append(self.delivery)
        tried = [delivery.body for delivery in self.rejected]
        forms = self.fallbacks(self.force_was_named)
        fallback = next((form for form in forms if form[1].body not in tried), None)
        if fallback:
            self.rewrite, self.delivery = fallback
            if self.guard and not self.delivery.forced:
                self.guard.force = None
        return fallback is not None

    def note_fault(self, cause: str, what: str, error: Exception) -> None:
        self.fault = mask(f"{what}: {type(error).__name__}: {error}")[:500]
        model = self.request.model
        self.events.append(refusal(self.stamp, Kind.LEVER_FAULT, cause, self.fault, model=model))

    @property
    def stamp(self) -> Stamp:
        ids = (self.entry.conversation_id, self.entry.turn_id) if self.entry else ()
        return self.caller.tenant.stamp(self.started_at, *ids)

    def read_whole_reply(self, body: bytes) -> str:
        """Read a reply that is not a stream, and return `objection()`."""
        try:
            self.request.format.read_reply(body, self.reply)
        except MalformedError:
            self.reply.partly_unread = True  # It is still the caller's to receive.
        self.reply.ended = True
        return self.objection()

    def objection(self) -> str:
        """Why hard forcing keeps the reply from the client, if it does."""
        stop = self.guard and self.guard.objection_to(self.reply)
        return stop_message(stop) if stop else ""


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
