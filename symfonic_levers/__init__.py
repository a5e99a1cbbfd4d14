"""The Python API. These names are the ones that stay; the modules behind them may move."""

from levers.core.classifier import IntentVerdict
from levers.core.composition import Capability, Scope
from levers.core.events import (
    CallEvent,
    ExtensionEvent,
    ForceCheckedEvent,
    ProcedureSelectionEvent,
    RefusalEvent,
    ToolRoutingDecisionEvent,
    TurnEvent,
)
from levers.core.mcp_servers import McpServerConfig
from levers.core.procedures import Procedure
from levers.core.profiles import ModelProfile
from levers.core.roles import ModelConfig
from levers.core.routing import DomainTemplate, narrow_tools_for_intent
from levers.core.usage import Usage
from runtime.agent.callbacks import CallbackManager
from runtime.agent.config import AgentConfig, FrameworkConfig, RunScope
from runtime.agent.errors import HardStopError, TurnError
from runtime.agent.events import (
    LLMPreCallEvent,
    MemoryLoadedEvent,
    TextEvent,
    ToolCallEvent,
    ToolResultEvent,
    TurnDecidedEvent,
    TurnEndedEvent,
    TurnStartedEvent,
)
from runtime.agent.turn import TurnResult
from runtime.providers.anthropic import AnthropicProvider
from runtime.providers.base import ChatModel, ModelProvider, Prompt, ProviderError
from runtime.providers.compatible import OpenAICompatibleProvider
from runtime.providers.messages import AIMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from runtime.providers.openai import OpenAIProvider
from runtime.providers.router import MultiProviderRouter
from runtime.providers.simulated import SimulatorProvider
from runtime.tools.base import ToolContext, ToolResult
from runtime.tools.functions import function_tool
from symfonic_levers.agent import SymfonicAgent

__all__ = [
    "AIMessage",
    "AgentConfig",
    "AnthropicProvider",
    "CallEvent",
    "CallbackManager",
    "Capability",
    "ChatModel",
    "DomainTemplate",
    "ExtensionEvent",
    "ForceCheckedEvent",
    "FrameworkConfig",
    "HardStopError",
    "HumanMessage",
    "IntentVerdict",
    "LLMPreCallEvent",
    "McpServerConfig",
    "MemoryLoadedEvent",
    "ModelConfig",
    "ModelProfile",
    "ModelProvider",
    "MultiProviderRouter",
    "OpenAICompatibleProvider",
    "OpenAIProvider",
    "Procedure",
    "ProcedureSelectionEvent",
    "Prompt",
    "ProviderError",
    "RefusalEvent",
    "RunScope",
    "Scope",
    "SimulatorProvider",
    "SymfonicAgent",
    "SystemMessage",
    "TextEvent",
    "ToolCall",
    "ToolCallEvent",
    "ToolContext",
    "ToolMessage",
    "ToolResult",
    "ToolResultEvent",
    "ToolRoutingDecisionEvent",
    "TurnDecidedEvent",
    "TurnEndedEvent",
    "TurnError",
    "TurnEvent",
    "TurnResult",
    "TurnStartedEvent",
    "Usage",
    "function_tool",
    "narrow_tools_for_intent",
]
