"""One turn: from the user's message, through model calls and tools, to the answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from levers.core.conversation import reply_ending
from levers.core.enforcement import check_force, stop_message
from levers.core.events import ExtensionEvent, TurnProgressEvent
from levers.core.forcing import Selection
from levers.core.mcp_servers import McpServerConfig
from levers.core.tools import estimate_tokens
from levers.core.wire.decoding import as_name
from runtime.agent.conversation import Conversation, TurnRecord, no_result, succeeded_in
from runtime.agent.dispatch import Dispatcher
from runtime.agent.errors import HardStopError, TurnError
from runtime.agent.events import MemoryLoadedEvent, TextEvent, TurnEndedEvent, TurnStartedEvent
from runtime.agent.host import Setup
from runtime.agent.memory import MemoryStore
from runtime.agent.metering import MeteredModel
from runtime.agent.opening import Opening, open_turn
from runtime.agent.prompting import memory_lines, system_prompt, turn_context
from runtime.agent.reporter import Reporter
from runtime.agent.sending import Sender
from runtime.agent.toolbox import Toolbox
from runtime.providers.base import ProviderError
from runtime.providers.messages import AIMessage, HumanMessage, Message, ToolMessage
from runtime.tools.base import Tool, ToolContext


@dataclass(frozen=True)
class TurnResult:
    text: str
    conversation_id: str
    turn_id: str
    is_refused: bool = False  # By the scope filter.
    is_cut_short: bool = False  # By a token limit.
    tools_called: tuple[str, ...] = ()


class Turn:
    def __init__(
        self,
        setup: Setup,
        memories: MemoryStore,
        conversation: Conversation,
        record: TurnRecord,
        reporter: Reporter,
    ) -> None:
        self._setup, self._memories, self._reporter = setup, memories, reporter
        self._conversation, self._record = conversation, record
        self._composition = setup.tenant.composition
        self._toolbox = Toolbox(setup.tenant.rules, memories, reporter)
        self._said: list[Message] = []

    async def run(
        self, message: str, tools: Sequence[Tool], servers: Sequence[McpServerConfig]
    ) -> TurnResult:
        outcome, text, result = "interrupted", "", None
        try:
            await self._reporter.emit(TurnStartedEvent(*self._reporter.stamp.fields, message))
            result = await self._run_in_time(message, tools, servers)
            outcome, text = "refused" if result.is_refused else "completed", result.text
            return result
        except TurnError as error:
            error.conversation_id, error.turn_id = self._conversation.id, self._record.id
            outcome, text = error.cause, str(error)
            raise
        except Exception as error:
            outcome, text = "failed", f"The turn failed with {type(error).__name__}."
            raise
        finally:
            is_cut_short = bool(result and result.is_cut_short)
            ended = TurnEndedEvent(*self._reporter.stamp.fields, outcome, text, is_cut_short)
            # Saved first, so that whoever hears of the end can start the next turn.
            self._record.on_event(ended)
            await asyncio.shield(self._save(is_over=True))
            await self._reporter.emit(ended)

    async def _run_in_time(
        self, message: str, tools: Sequence[Tool], servers: Sequence[McpServerConfig]
    ) -> TurnResult:
        seconds = self._composition.turn_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                await self._toolbox.fill(tools, servers, self._conversation.head.bound_tools)
                return await self._answer(message)
        except TimeoutError:
            raise TurnError(f"The turn took more than {seconds:g} seconds.", "timeout") from None
        except ProviderError as error:
            raise TurnError(str(error), "provider_error") from error

    async def _answer(self, message: str) -> TurnResult:
        conversation, reporter, catalogue = (
            self._conversation,
            self._reporter,
            self._toolbox.catalogue,
        )
        stamp, announcer = reporter.stamp, self._setup.announcer
        if reporter.record(announcer.news(stamp.tenant_id, stamp.at, catalogue)):
            announcer.mark_told(stamp.tenant_id, stamp.at, catalogue)
        opening = await open_turn(self._setup, conversation, message, catalogue.toolset, stamp)
        await reporter.emit(*opening.events)
        if opening.plan.stop:
            raise HardStopError(stop_message(opening.plan.stop))
        if answer := opening.plan.answer:
            await reporter.emit(TextEvent(*reporter.stamp.fields, 1, answer))
            return TurnResult(answer, conversation.id, self._record.id, is_refused=True)
        offered = catalogue.toolset.names if opening.offered is None else opening.offered
        self._toolbox.callable.update(offered)
        if not conversation.history:
            conversation.head.system = system_prompt(self._composition, catalogue.definitions)
        self._said.append(HumanMessage(message, await self._context(message, opening)))
        reply = await self._converse(self._model(opening.role), opening.plan.force)
        called = tuple(m.name for m in self._said if isinstance(m, ToolMessage))
        ids = conversation.id, self._record.id
        return TurnResult(reply.content, *ids, is_cut_short=reply.is_cut_short, tools_called=called)

    async def _context(self, message: str, opening: Opening) -> str:
        conversation, pinned_only = self._conversation, opening.skips_memory
        memories = await self._memories.recall(
            message, conversation.end_user, pinned_only=pinned_only
        )
        await self._reporter.emit(
            MemoryLoadedEvent(*self._reporter.stamp.fields, memories, pinned_only)
        )
        stamp = self._reporter.stamp
        if pinned_only:
            self._reporter.record([ExtensionEvent(*stamp.fields, "memory_skipped", {})])
        elif opening.could_skip_memory:
            skippable = [memory for memory in memories if not memory.pinned]
            tokens = estimate_tokens(sum(map(len, memory_lines(skippable))))
            payload = {"memory_ids": [memory.id for memory in skippable], "tokens": tokens}
            self._reporter.record([ExtensionEvent(*stamp.fields, "memory_skippable", payload)])
        return turn_context(self._composition, memories, opening.offered, conversation.history)

    def _model(self, role: str) -> MeteredModel:
        config, toolset = self._setup.model_for(role), self._toolbox.catalogue.toolset
        chat = self._setup.provider.get_chat_model(config)
        model = MeteredModel(chat, config, role, self._reporter, toolset)
        if (
            chat.abilities.obstacle
            and self._toolbox.outage
            and self._conversation.head.bound_tools is None
        ):
            why = f"{config.model_name} would keep this conversation without those tools for good."
            raise TurnError(f"{self._toolbox.outage} {why}", "tools_unavailable")
        return model

    async def _converse(self, model: MeteredModel, force: Selection | None) -> AIMessage:
        conversation, most = self._conversation, self._composition.max_steps
        context = ToolContext(
            self._composition.slug, conversation.end_user, conversation.id, conversation.head.state
        )
        dispatcher = Dispatcher(
            self._composition, self._toolbox, self._reporter, context, model.config.model_name
        )
        for step in range(1, most + 1):
            reply = await self._call(model, step, force if step == 1 else None)
            self._said.append(reply)
            self._record.messages = self._said
            if model.abilities.obstacle:
                conversation.head.bound_tools = self._toolbox.catalogue.definitions
            if not reply.tool_calls:
                return reply
            if step == most or reply.is_cut_short:
                why = "The turn had no step left" if step == most else "The reply was cut short"
                self._said += [no_result(call, f"Not run. {why}.") for call in reply.tool_calls]
            else:
                await self._run_tools(dispatcher, reply)
        raise TurnError(f"The model was still calling tools after {most} steps.", "step_limit")

    async def _run_tools(self, dispatcher: Dispatcher, reply: AIMessage) -> None:
        await self._save(is_over=False)  # Should we die now, the next turn knows of these calls.
        results: dict[int, ToolMessage] = {}
        try:
            succeeded = succeeded_in(self._conversation.history + self._said)
            await dispatcher.dispatch(reply.tool_calls, succeeded, results)
        finally:
            self._said += [results.get(n) or no_result(c) for n, c in enumerate(reply.tool_calls)]

    async def _call(self, model: MeteredModel, step: int, force: Selection | None) -> AIMessage:
        reporter, streamed = self._reporter, False
        is_hard = self._composition.procedural_force_tool_choice == "hard"

        async def on_text(text: str) -> None:
            nonlocal streamed
            # Prose in the place of a hard force must not reach the user.
            if text and not (force and is_hard):
                streamed = True
                await reporter.emit(TextEvent(*reporter.stamp.fields, step, text))

        sender = Sender(self._setup, self._conversation, self._toolbox, reporter, model)
        reply = await sender.send(self._said, force.pre_tool if force else "", on_text)
        called, stamp = tuple(as_name(call.name) for call in reply.tool_calls), reporter.stamp
        text = reply_ending(reply.content) if self._composition.text_retention_days else ""
        reporter.record([TurnProgressEvent(stamp.tenant_id, stamp.at, stamp.turn_id, called, text)])
        if force:
            checked, ignored = check_force(stamp, force, called, model.config.model_name)
            await reporter.emit(checked, *filter(None, [ignored]))
            if ignored and is_hard:
                raise HardStopError(stop_message(ignored))
        if reply.content and not streamed:
            await reporter.emit(TextEvent(*reporter.stamp.fields, step, reply.content))
        return reply

    async def _save(self, *, is_over: bool) -> None:
        await self._setup.conversations.save(self._conversation, self._record, is_over=is_over)
