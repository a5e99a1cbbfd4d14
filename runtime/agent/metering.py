"""Wraps a model so that each of its calls is announced, timed and costed."""

import time

from levers.core.delivery import WHOLE
from levers.core.events import CLIENT_CLOSED_REQUEST, CallEvent, Outcome, new_id
from levers.core.layout import FIVE_MINUTES, Layout, layout_of
from levers.core.roles import ModelConfig
from levers.core.tools import NO_TOOLS, Toolset, estimate_tokens
from levers.core.usage import Usage
from levers.core.wire.decoding import as_name
from runtime.agent.events import LLMPreCallEvent
from runtime.agent.reporter import Reporter
from runtime.providers.base import ChatModel, OnText, Prompt, ProviderError, Route
from runtime.providers.messages import AIMessage, HumanMessage, Message


class MeteredModel(ChatModel):
    def __init__(
        self,
        model: ChatModel,
        config: ModelConfig,
        role: str,
        reporter: Reporter,
        toolset: Toolset = NO_TOOLS,
    ) -> None:
        if not isinstance(model, ChatModel):
            raise TypeError(f"{type(model).__name__} must be a subclass of ChatModel.")
        self._model, self._role, self._reporter, self._toolset = model, role, reporter, toolset
        self.config, self.route, self.abilities = config, model.route, model.abilities
        self.plan = WHOLE  # The form of the call that is being made.

    async def generate(self, prompt: Prompt, on_text: OnText) -> AIMessage:
        in_prompt, layout = self.plan.in_prompt(self._toolset), _layout(prompt, self.route)
        withheld_tokens = self._toolset.tokens_outside(in_prompt)
        tool_tokens = self._toolset.tokens - withheld_tokens
        prompt_tokens = tool_tokens + layout.tokens
        await self._reporter.emit(
            LLMPreCallEvent(
                *self._reporter.stamp.fields,
                self._role,
                self.config.model_name,
                self.route.provider,
                list(self._toolset.in_order(in_prompt)),
                prompt.force,
                tool_tokens,
                prompt_tokens,
            )
        )
        stamp, reply, usage = self._reporter.stamp, AIMessage(), None
        outcome: Outcome = "interrupted"
        status = CLIENT_CLOSED_REQUEST
        try:
            reply = await self._model.generate(prompt, on_text)
            outcome, status, usage = "completed", 200, reply.usage
            return reply
        except ProviderError as error:
            outcome, status, usage = "failed", error.status, error.usage
            raise
        except Exception as error:  # A provider of the user's own may raise anything.
            outcome, status = "failed", 502
            cause = f"{type(error).__name__}: {error}"[:500]
            raise ProviderError(f"The call to {self.config.model_name} failed: {cause}") from error
        finally:
            is_free = outcome == "failed" and usage is None
            estimate = Usage(prompt_tokens, output=estimate_tokens(_length(reply)))
            await self._reporter.emit(
                CallEvent(
                    *stamp.fields,
                    call_id=new_id(stamp.at),
                    format=self.route.format,
                    provider=self.route.provider,
                    provider_kind=self.route.kind,
                    provider_url=self.route.url,
                    model=as_name(reply.model) or self.config.model_name,
                    status=status,
                    outcome=outcome,
                    duration_ms=max(0, round((time.time() - stamp.at) * 1000)),
                    usage=Usage() if is_free else usage or estimate,
                    usage_is_estimate=not is_free and (usage is None or outcome != "completed"),
                    tools_offered=len(self._toolset.tools),
                    tools_sent=len(in_prompt),
                    withheld_tokens=withheld_tokens,
                    role=self._role,
                    layout=layout if stamp.turn_id else None,
                    delivery=self.plan.delivery,
                    forced_tool=prompt.force,
                    obstacle=self.plan.obstacle or "",
                )
            )


def _layout(prompt: Prompt, route: Route) -> Layout:
    place = sum(isinstance(message, AIMessage) for message in prompt.messages)
    size = len(prompt.system) + sum(map(_length, prompt.messages))
    lifetime = FIVE_MINUTES if route.format == "messages" else 0
    return layout_of(place, size, prompt.system, prompt.messages[:1], (0, lifetime, lifetime))


def _length(message: Message) -> int:
    if isinstance(message, AIMessage):
        return len(message.content) + sum(len(str(call.arguments)) for call in message.tool_calls)
    return len(message.content) + (len(message.context) if isinstance(message, HumanMessage) else 0)
