"""Which model and provider serve each role, and whether L1 can force them."""

from dataclasses import dataclass

from levers.core.roles import DEFAULT_ROLE, ROLES
from runtime.agent.host import Setup
from runtime.providers.base import Route
from runtime.providers.router import MultiProviderRouter, why_not_forced


@dataclass(frozen=True)
class RoleRow:
    role: str
    model: str | None
    provider: str | None
    forces_ok: bool
    consumer: str  # What calls it. Empty if only your own code does.
    reason: str


def routing_table(setup: Setup) -> list[RoleRow]:
    roles = {**ROLES, DEFAULT_ROLE: "all other turns"}
    return [_row(setup, role, consumer) for role, consumer in roles.items()]


def _row(setup: Setup, role: str, consumer: str) -> RoleRow:
    config, provider = setup.tenant.composition.model_for(role), setup.provider
    if config is None:
        return RoleRow(role, None, None, False, consumer, "No model is set.")
    if isinstance(provider, MultiProviderRouter):
        provider = provider.provider_for(config)
    obstacle = why_not_forced(provider, config)
    route = provider.get_chat_model(config).route
    name = type(provider).__name__ if route == Route() else route.provider
    reason = obstacle.reason if obstacle else "It accepts a forced tool_choice."
    return RoleRow(role, config.model_name, name, obstacle is None, consumer, reason)
