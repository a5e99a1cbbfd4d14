"""Turns a finished call into events."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from levers.core.events import CallEvent, Event, ToolsSeenEvent, TurnProgressEvent, new_id
from levers.core.tools import estimate_tokens
from levers.core.usage import Usage
from runtime.gateway.call import Ending, OpenCall

_ENCODED_FILE = re.compile(rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000,}+")
_TOKENS_PER_FILE = 1000
_MAX_ANNOUNCED = 50_000


class Recorder:
    def __init__(self, append: Callable[[Sequence[Event]], object]) -> None:
        self._append = append
        self._announced: set[tuple[int, str, float]] = set()

    def record(self, call: OpenCall, ending: Ending) -> None:
        tenant, tools, at = call.caller.tenant, call.request.tools, call.started_at
        events: list[Event] = []
        # Once a day, which keeps the catalogue's "last seen" true at next to no cost.
        announcement = (tenant.id, tools.toolset.digest, at // 86400)
        if announcement not in self._announced:
            toolset = tools.toolset
            events.append(
                ToolsSeenEvent(tenant.id, at, toolset.digest, toolset.tools, tools.definitions)
            )
        if call.decided:
            events.append(call.decided)
        text = ending.text if tenant.composition.text_retention_days else ""
        if call.entry and (ending.called or text):
            events.append(TurnProgressEvent(tenant.id, at, call.entry.turn_id, ending.called, text))
        made = _call_event(call, ending)
        advice = [_advice_event(made, model, usage) for model, usage in call.reply.advisors]
        self._append([*events, made, *advice])
        if len(self._announced) >= _MAX_ANNOUNCED:
            self._announced.clear()
        self._announced.add(announcement)


def _call_event(call: OpenCall, ending: Ending) -> CallEvent:
    usage, is_estimate = _usage(call, ending)
    delivery = call.delivery
    return CallEvent(
        tenant_id=call.caller.tenant.id,
        at=call.started_at,
        call_id=new_id(call.started_at),
        turn_id=call.entry.turn_id if call.entry else "",
        format=call.request.format.name,
        provider=call.provider.name,
        provider_kind=call.provider.kind,
        provider_url=call.provider.base_url,
        model=call.reply.model or call.request.model,
        status=ending.status,
        outcome=ending.outcome,
        duration_ms=max(0, round((ending.at - call.started_at) * 1000)),
        usage=usage,
        usage_is_estimate=is_estimate,
        tools_offered=len(call.request.tools.entries),
        tools_sent=delivery.tools_sent,
        withheld_tokens=delivery.withheld_tokens,
        obstacle=delivery.obstacle or "",
        violations=tuple(name for name in ending.called if name in delivery.withheld),
        fault=call.fault,
    )


def _advice_event(call: CallEvent, model: str, usage: Usage) -> CallEvent:
    """An advisor is billed at its own model's rates, so it is a call of its own."""
    toolless = {"tools_offered": 0, "tools_sent": 0, "withheld_tokens": 0, "violations": ()}
    return replace(call, call_id=new_id(call.at), model=model, usage=usage, obstacle="", **toolless)


def _usage(call: OpenCall, ending: Ending) -> tuple[Usage, bool]:
    """The call's usage, and whether it is only an estimate of what will be billed."""
    reply = call.reply
    if reply.usage and (reply.usage.prompt or reply.usage.output):
        return reply.usage, ending.outcome != "completed" or reply.partly_unread
    if ending.outcome == "failed" and ending.status >= 300:
        return Usage(), False
    # Asking a Chat stream for its usage would change the request, which observe must never do.
    text, files = _ENCODED_FILE.subn(b"", call.delivery.body)
    prompt = estimate_tokens(len(text)) + files * _TOKENS_PER_FILE
    return Usage(uncached=prompt, output=estimate_tokens(reply.output_chars)), True
