"""Remembers the routes on which a provider has rejected one of our deliveries."""

from collections.abc import Iterable

from levers.core.events import RefusalEvent, Stamp, refusal
from levers.core.refusals import Kind

# After this, one new conversation tries the delivery again. That is the check.
RETRY_SECONDS = 3600
REJECTION_STATUSES = (400, 403, 422)


class Rejections:
    """Each process learns by itself, at the price of one resent call an hour."""

    def __init__(self) -> None:
        self._until: dict[tuple[int, str, str, str], float] = {}

    def usable(self, stamp: Stamp, provider: str, model: str, choices: Iterable[str]) -> list[str]:
        route = stamp.tenant_id, provider, model
        return [name for name in choices if self._until.get((*route, name), 0) <= stamp.at]

    def note(self, stamp: Stamp, provider: str, model: str, delivery: str) -> RefusalEvent:
        self._until = {route: at for route, at in self._until.items() if at > stamp.at}
        self._until[stamp.tenant_id, provider, model, delivery] = stamp.at + RETRY_SECONDS
        reason = (
            f"Provider {provider!r} rejected a call with the delivery `{delivery}`, and took it "
            f"without. New conversations on {model} avoid that delivery for an hour."
        )
        return refusal(stamp, Kind.LEVER_FAULT, "delivery_rejected", reason, model=model)
