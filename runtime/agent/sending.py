"""Makes one model call of a turn, with its tools in the form that the conversation calls for."""

from collections.abc import Iterator
from dataclasses import dataclass

from levers.core.delivery import (
    UNTOUCHED,
    WHOLE,
    Form,
    Obstacle,
    Occasion,
    Rewrite,
    advance,
    begin,
    retreats,
)
from levers.core.masking import pseudonym
from runtime.agent.conversation import Conversation
from runtime.agent.host import Setup
from runtime.agent.metering import MeteredModel
from runtime.agent.reporter import Reporter
from runtime.agent.toolbox import Toolbox
from runtime.providers.base import OnText, Prompt, ProviderError
from runtime.providers.messages import AIMessage, Message
from runtime.rejections import REJECTION_STATUSES


@dataclass(frozen=True)
class Sender:
    setup: Setup
    conversation: Conversation
    toolbox: Toolbox
    reporter: Reporter
    model: MeteredModel

    async def send(self, said: list[Message], force: str, on_text: OnText) -> AIMessage:
        """If the provider rejects our form, the last one it accepted is tried, and then none."""
        messages, model, rejected = self.conversation.history + said, self.model, ""
        forms = self._forms(messages, force)
        attempt = next(forms)
        while True:
            rewrite, model.plan = attempt
            try:
                reply = await model.generate(self._prompt(messages, model.plan, force), on_text)
                break
            except ProviderError as error:
                is_rejection = error.status in REJECTION_STATUSES and error.usage is None
                if not is_rejection or (fallback := next(forms, None)) is None:
                    raise
                rejected, attempt = rejected or model.plan.delivery, fallback
        self.conversation.head.rewrites[model.route.format] = rewrite
        if rejected:
            route = model.route.provider, model.config.model_name
            await self.reporter.emit(
                self.setup.rejections.note(self.reporter.stamp, *route, rejected)
            )
        return reply

    def _forms(self, messages: list[Message], force: str) -> Iterator[tuple[Rewrite, Form]]:
        tenant, model, occasion = self.setup.tenant, self.model, self._occasion(messages)
        rewrite = before = self.conversation.head.rewrites.get(model.route.format, UNTOUCHED)
        obstacle, name = None, model.config.model_name
        if not before.delivery:
            wished, stamp = tenant.deliveries_for(name), self.reporter.stamp
            choices = self.setup.rejections.usable(stamp, model.route.provider, name, wished)
            is_enforced = tenant.withholds_in(self.conversation.id)
            if is_enforced and self.conversation.head.bound_tools is not None:
                # Deferring changes the prompt from its start, so it cannot begin under a signature.
                choices = [c for c in choices if c != "defer" or not occasion.abilities.obstacle]
            begun, obstacle = begin(choices, occasion, tenant.rules.deferrable)
            rewrite = begun if is_enforced else before
        rewrite, form = advance(rewrite, self.toolbox.callable, occasion)
        yield rewrite, form.because(obstacle) if obstacle else form
        if form.changes_anything:
            is_signed = occasion.abilities.obstacle is Obstacle.BOUND_THINKING
            for earlier, retreat in retreats(before, occasion, force, is_signed=is_signed):
                if earlier != rewrite:
                    yield earlier, retreat

    def _occasion(self, messages: list[Message]) -> Occasion:
        abilities, replies = self.model.abilities, [m for m in messages if isinstance(m, AIMessage)]
        if self.conversation.head.bound_tools is not None and abilities.is_messages:
            abilities = abilities._replace(obstacle=abilities.obstacle or Obstacle.BOUND_THINKING)
        called = {call.name for reply in replies for call in reply.tool_calls}
        return Occasion(abilities, self.toolbox.catalogue.toolset, called, len(replies))

    def _prompt(self, messages: list[Message], form: Form, force: str) -> Prompt:
        definitions, conversation = self.toolbox.catalogue.definitions, self.conversation
        return Prompt(
            messages,
            conversation.head.system,
            [tool for tool in definitions if form.listed is None or tool.name in form.listed],
            force,
            forbid_calls=form.allowed is not None and not form.allowed,
            form=form if form.deferred or form.allowed else WHOLE,
            end_user=pseudonym(self.setup.secret, self.setup.tenant.id, conversation.end_user),
        )
