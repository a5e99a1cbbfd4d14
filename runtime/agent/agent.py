"""The agent's interface, whoever hosts it."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from functools import partial
from typing import Any

import msgspec

from levers.core.events import TurnEvent, new_id
from levers.core.mcp_servers import McpServerConfig
from levers.core.roles import ModelConfig
from runtime.agent.callbacks import CallbackManager, subscribers_in
from runtime.agent.config import RunScope
from runtime.agent.conversation import Conversation, TurnRecord
from runtime.agent.errors import TurnError
from runtime.agent.events import TextEvent
from runtime.agent.host import Host, Setup
from runtime.agent.metering import MeteredModel
from runtime.agent.reporter import Reporter
from runtime.agent.routing_table import RoleRow, routing_table
from runtime.agent.run import Run
from runtime.agent.toolbox import HYDRATE
from runtime.agent.turn import Turn, TurnResult
from runtime.providers.base import ChatModel
from runtime.tools.base import Tool
from runtime.tools.functions import function_tool

MAX_MESSAGE_CHARS = 1_000_000
_LEASE_MARGIN_SECONDS = 30
_PAUSES = (0.01, 0.05, 0.2, 0.5)


class Agent:
    def __init__(
        self,
        host: Host,
        tools: Iterable[Tool | Callable[..., object]] = (),
        mcp_servers: Iterable[McpServerConfig] = (),
        callbacks: Iterable[object] = (),
    ) -> None:
        self._host, self._servers = host, tuple(mcp_servers)
        self._tools = [tool if isinstance(tool, Tool) else function_tool(tool) for tool in tools]
        for name, count in Counter([HYDRATE, *(tool.name for tool in self._tools)]).items():
            if count > 1:
                raise ValueError(f"The agent already has a tool named {name}; rename the other.")
        self.callbacks, self.memory = CallbackManager(callbacks), host.memories

    def run(
        self,
        message: str,
        *,
        scope: RunScope | None = None,
        state: Mapping[str, Any] | None = None,
        callbacks: Iterable[object] = (),
    ) -> Run:
        """One turn. `state` is added to the conversation's, for procedures and tools to read."""
        if not isinstance(message, str) or not message.strip():
            raise ValueError("The message must be text, and not empty.")
        if len(message) > MAX_MESSAGE_CHARS:
            raise ValueError(f"The message is longer than {MAX_MESSAGE_CHARS:,} characters.")
        if not isinstance(scope, RunScope | None):
            raise TypeError("`scope` must be a RunScope(end_user=…, conversation_id=…).")
        text = message.encode(errors="replace").decode()  # Half an emoji cannot be sent.
        plain_state = msgspec.to_builtins(dict(state or {}), str_keys=True)
        return Run(
            partial(self._turn, text, scope or RunScope(), plain_state, *subscribers_in(callbacks))
        )

    def stream_events(self, message: str, **options: Any) -> AsyncGenerator[TurnEvent]:
        """Every event of the turn. It takes the options of `run`."""
        return aiter(self.run(message, **options))

    def stream(self, message: str, **options: Any) -> AsyncGenerator[str]:
        """The model's text as it arrives. It takes the options of `run`."""
        last_step = 0

        def text_of(event: TurnEvent) -> str | None:
            nonlocal last_step
            if not isinstance(event, TextEvent):
                return None
            gap, last_step = "" if last_step in (0, event.step) else "\n\n", event.step
            return gap + event.text

        return self.run(message, **options).read(text_of)

    def resolve_model_config(self, role: str) -> ModelConfig:
        """The role's own model, or else the default one."""
        return self._host.setup().model_for(role)

    def get_chat_model(self, role: str = "action") -> ChatModel:
        """The role's model, for use outside a turn. Its calls are reported and costed."""
        setup = self._host.setup()
        config, reporter = setup.model_for(role), Reporter(setup, self.callbacks)
        return MeteredModel(setup.provider.get_chat_model(config), config, role, reporter)

    def routing_table(self) -> list[RoleRow]:
        return routing_table(self._host.setup())

    async def _turn(
        self, message: str, scope: RunScope, state: dict[str, Any], *subscribers: object
    ) -> TurnResult:
        setup, record = await self._host.asetup(), TurnRecord(new_id(time.time()))
        conversation = await _open(setup, scope, record.id)
        conversation.head.state.update(state)
        tracers = [record] if setup.conversations.keeps_traces else []
        callbacks = self.callbacks.including([*tracers, *subscribers])
        reporter = Reporter(setup, callbacks, conversation.id, record.id)
        turn = Turn(setup, self.memory, conversation, record, reporter)
        return await turn.run(message, self._tools, (*setup.mcp_servers, *self._servers))


async def _open(setup: Setup, scope: RunScope, turn_id: str) -> Conversation:
    """A stream that has just been left needs a moment to let go of its conversation."""
    seconds = setup.tenant.composition.turn_timeout_seconds + _LEASE_MARGIN_SECONDS
    for pause in _PAUSES:
        try:
            return await setup.conversations.open(scope, turn_id, seconds)
        except TurnError as error:
            if error.cause != "busy":
                raise
        await asyncio.sleep(pause)
    return await setup.conversations.open(scope, turn_id, seconds)
