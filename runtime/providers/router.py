"""Sends each model to its own provider, and asks any provider about forcing."""

from collections.abc import Mapping

from levers.core.profiles import Unforceable
from levers.core.providers import by_longest_prefix
from levers.core.roles import ModelConfig
from runtime.providers.base import ChatModel, ModelProvider
from runtime.providers.sdk import ProfiledProvider


class MultiProviderRouter:
    """`routes` maps the start of a model's name to its provider. The longest match wins."""

    def __init__(self, default: ModelProvider, routes: Mapping[str, ModelProvider] = {}) -> None:
        self.default = _checked(default, "`default`")
        self.routes = {
            prefix: _checked(provider, f"The route {prefix!r}")
            for prefix, provider in routes.items()
        }

    def provider_for(self, config: ModelConfig) -> ModelProvider:
        """The provider that serves the model, through any routers nested in this one."""
        return _serving(self._route(config), config)

    def get_chat_model(self, config: ModelConfig) -> ChatModel:
        return self._route(config).get_chat_model(config)

    def supports_forced_tool_choice(self, config: ModelConfig) -> bool:
        return self._route(config).supports_forced_tool_choice(config)

    def refusal_reason(self, config: ModelConfig) -> str | None:
        why = why_not_forced(self._route(config), config)
        return why.reason if why else None

    def _route(self, config: ModelConfig) -> ModelProvider:
        routed = by_longest_prefix(self.routes, config.model_name)
        return self.default if routed is None else routed


def why_not_forced(provider: ModelProvider, config: ModelConfig) -> Unforceable | None:
    if provider.supports_forced_tool_choice(config):
        return None
    explain = getattr(provider, "refusal_reason", None)
    reason = (explain and explain(config)) or (
        f"{type(provider).__name__} does not support a forced tool_choice for {config.model_name}."
    )
    serving = _serving(provider, config)
    known = serving.why_unforceable(config) if isinstance(serving, ProfiledProvider) else None
    return Unforceable(known.cause if known else "provider", reason)


def _serving(provider: ModelProvider, config: ModelConfig) -> ModelProvider:
    return provider.provider_for(config) if isinstance(provider, MultiProviderRouter) else provider


def _checked(provider: object, place: str) -> ModelProvider:
    if isinstance(provider, type):
        raise TypeError(f"{place} is the class {provider.__name__}; pass an instance of it.")
    if not isinstance(provider, ModelProvider):
        raise TypeError(
            f"{place} must be a model provider, with `get_chat_model` and "
            f"`supports_forced_tool_choice`, not {type(provider).__name__}."
        )
    return provider
