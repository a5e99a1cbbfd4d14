"""Puts an agent together, from a configuration in code or from a stored tenant."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches

from levers.core.mcp_servers import McpServerConfig
from levers.core.validation import unknown
from runtime.agent.agent import Agent
from runtime.agent.callbacks import CallbackManager
from runtime.agent.config import FrameworkConfig
from runtime.agent.host import Host, LocalHost
from runtime.providers.base import ModelProvider
from runtime.tools.base import Tool


class SymfonicAgent(Agent):
    """Give it a `model_provider` and a `config`, or the slug of a stored `tenant`."""

    def __init__(
        self,
        model_provider: ModelProvider | None = None,
        config: FrameworkConfig | None = None,
        *,
        tenant: str | None = None,
        tools: Iterable[Tool | Callable[..., object]] = (),
        mcp_servers: Iterable[McpServerConfig] = (),
        callbacks: Iterable[object] = (),
    ) -> None:
        if tenant is not None and config is not None:
            raise ValueError("A stored tenant has its own composition; give `tenant` or `config`.")
        if not isinstance(model_provider, ModelProvider) and (model_provider or tenant is None):
            raise TypeError(
                "`model_provider` must have `get_chat_model` and `supports_forced_tool_choice`, as "
                "`AnthropicProvider()` does. Only a stored `tenant` can go without one."
            )
        if tenant is not None:
            host = _stored_host(tenant, model_provider)
        else:
            assert model_provider is not None
            self._model_provider, self._config = model_provider, config or FrameworkConfig()
            host = LocalHost(model_provider, self._config)
        super().__init__(host, tools, mcp_servers, callbacks)
        if config is not None:
            _refuse_misspelt_tools(config, [tool.name for tool in self._tools])
        # Published recipes for these levers reach for `_deps`, `_config` and `_model_provider`.
        self._deps = {CallbackManager: self.callbacks}


def _refuse_misspelt_tools(config: FrameworkConfig, names: list[str]) -> None:
    """A procedure for a misspelt tool guards nothing. Other names may be an MCP server's."""
    named = {tool for p in config.procedures for tool in (p.action_tool, *p.prerequisites)}
    unguarded = sorted(set(names) - named)
    for stranger in sorted(named.difference(names)):
        if get_close_matches(stranger, unguarded, cutoff=0.85):
            raise ValueError(f"procedures: {unknown('tool', stranger, unguarded)}")


def _stored_host(slug: str, provider: ModelProvider | None) -> Host:
    # Imported here, so that an agent with a configuration of its own loads no Django.
    from symfonic_site.embedding import open_installation

    open_installation()
    from runtime.stored.host import StoredHost

    return StoredHost(slug, provider)
