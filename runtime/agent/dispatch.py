"""From a reply's tool calls to their results: the user's hook, then the gate, then the tool."""

import asyncio
import copy
import logging
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from msgspec.structs import replace

from levers.core.composition import Composition
from levers.core.enforcement import block_event
from levers.core.events import ExtensionEvent, refusal
from levers.core.procedures import Block, blocked_tools
from levers.core.refusals import Kind
from levers.core.wire.decoding import as_name
from runtime.agent.callbacks import call_subscriber
from runtime.agent.events import ToolCallEvent, ToolResultEvent
from runtime.agent.reporter import Reporter
from runtime.agent.toolbox import HYDRATE, Toolbox
from runtime.providers.messages import ToolCall, ToolMessage
from runtime.tools.base import ToolContext, ToolResult
from runtime.tools.execution import run_tool

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dispatcher:
    composition: Composition
    toolbox: Toolbox
    reporter: Reporter
    context: ToolContext
    model: str

    async def dispatch(
        self, calls: Sequence[ToolCall], succeeded: Set[str], results: dict[int, ToolMessage]
    ) -> None:
        """Results go into `results` as they come, so that a timeout loses none that are in."""
        # All are judged before any runs: a call cannot rely on another of the same reply.
        blocked = blocked_tools(self.composition.procedures, succeeded, self.context.state)
        vetted = [await self._vet(call, blocked) for call in calls]

        async def settle(position: int, call: ToolCall, objection: str) -> None:
            results[position] = message = await self._result(call, objection, len(calls))
            await self.reporter.emit(
                ToolResultEvent(
                    *self.reporter.stamp.fields,
                    call.id,
                    call.name,
                    copy.deepcopy(call.arguments),
                    message.content,
                    message.is_error,
                    was_run=not objection,
                )
            )

        await asyncio.gather(*(settle(n, *pair) for n, pair in enumerate(vetted)))

    async def _result(self, call: ToolCall, objection: str, calls: int) -> ToolMessage:
        if objection:
            result = ToolResult(f"Not run. {objection}", is_error=True)
        else:
            tool, seconds = self.toolbox.runnable[call.name], self.composition.tool_timeout_seconds
            result = await run_tool(tool, call.arguments, self.context, seconds, calls)
        return ToolMessage(
            result.content, tool_call_id=call.id, name=call.name, is_error=result.is_error
        )

    async def _vet(self, call: ToolCall, blocked: Mapping[str, Block]) -> tuple[ToolCall, str]:
        """The call to run, and why it must not run, if it must not."""
        await self.reporter.emit(self._event(call))
        try:
            call = await self._rewritten(call)
        except Exception as error:
            # The hook may be what makes the call safe.
            logger.exception("An on_tool_call_dispatch hook failed")
            reason = f"The hook raised {type(error).__name__}."
            await self._report(Kind.LEVER_FAULT, "hook_failed", reason, call)
            return call, "The application could not prepare this call."
        toolbox = self.toolbox
        if call.name not in toolbox.runnable or call.name not in toolbox.catalogue.toolset.names:
            return call, f"There is no tool {as_name(call.name)!r} at present."
        if block := blocked.get(call.name):
            stamp = self.reporter.stamp
            await self.reporter.emit(block_event(stamp, Kind.GATE_BLOCK, block, self.model))
            return call, block.reason
        if call.name not in toolbox.callable:
            reason = f"{call.name} is not available in this turn."
            await self._report(Kind.GATE_BLOCK, "withheld_tool", reason, call)
            way_out = f" Ask {HYDRATE} for it." if HYDRATE in toolbox.callable else ""
            return call, reason + way_out
        return call, ""

    async def _rewritten(self, call: ToolCall) -> ToolCall:
        """The history keeps the model's own call, whatever is run in its place."""
        for hook in self.reporter.callbacks.methods("on_tool_call_dispatch"):
            event = self._event(call)
            answer = await call_subscriber(hook, event)
            new = event if answer is None else answer  # It may also have edited the event.
            name, arguments = (
                (new.get("name", call.name), new.get("arguments", call.arguments))
                if isinstance(new, Mapping)
                else (new.name, new.arguments)  # type: ignore[attr-defined]
            )
            if not isinstance(name, str) or not isinstance(arguments, dict | str):
                raise TypeError("A rewritten call needs a `name` and a dict of `arguments`")
            if (name, arguments) != (call.name, call.arguments):
                payload = {
                    "call_id": as_name(call.id),
                    "from_tool": as_name(call.name),
                    "to_tool": as_name(name),
                    "arguments_changed": arguments != call.arguments,
                }
                stamp = self.reporter.stamp
                await self.reporter.emit(
                    ExtensionEvent(*stamp.fields, "tool_call_rewritten", payload)
                )
                call = replace(call, name=name, arguments=arguments)
        return call

    def _event(self, call: ToolCall) -> ToolCallEvent:
        # A copy, or a subscriber could alter the model's own arguments in the history.
        arguments = copy.deepcopy(call.arguments)
        return ToolCallEvent(*self.reporter.stamp.fields, call.id, call.name, arguments)

    async def _report(self, kind: Kind, cause: str, reason: str, call: ToolCall) -> None:
        stamp = self.reporter.stamp
        await self.reporter.emit(
            refusal(stamp, kind, cause, reason, tool=call.name, model=self.model)
        )
