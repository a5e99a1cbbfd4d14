"""Turns a finished call into events."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from levers.core.events import (
    CallEvent,
    Event,
    RefusalEvent,
    TurnProgressEvent,
    new_id,
    refusal,
)
from levers.core.refusals import Kind
from levers.core.tools import estimate_tokens
from levers.core.usage import Usage
from runtime.announcer import ToolAnnouncer
from runtime.gateway.call import Ending, OpenCall
from runtime.refusal_log import log_refusal

_ENCODED_FILE = re.compile(rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000,}+")
_TOKENS_PER_FILE = 1000


class Recorder:
    def __init__(
        self,
        append: Callable[[Sequence[Event]], object],
        log: Callable[[RefusalEvent], None] = log_refusal,
    ) -> None:
        self._append, self._log = append, log
        self._announcer = ToolAnnouncer()

    def record(self, call: OpenCall, ending: Ending) -> None:
        tenant, tools, at = call.caller.tenant, call.request.tools, call.started_at
        events: list[Event] = [*self._announcer.news(tenant.id, at, tools)]
        events += [*call.events, *_violations(call, ending)]
        for event in events:
            if isinstance(event, RefusalEvent):
                self._log(event)
        text = ending.text if tenant.composition.text_retention_days else ""
        if call.entry and (ending.called or text):
            events.append(TurnProgressEvent(tenant.id, at, call.entry.turn_id, ending.called, text))
        if call.is_sent:
            events.append(made := _call_event(call, ending))
            events += [_advice_event(made, model, usage) for model, usage in call.reply.advisors]
        self._append(events)
        self._announcer.mark_told(tenant.id, at, tools)


def _violations(call: OpenCall, ending: Ending) -> Iterator[RefusalEvent]:
    for tool in sorted(call.delivery.withheld & set(ending.called)):
        reason = f"{tool} was withheld. The gateway delivered the model's call all the same."
        about = {"tool": tool, "model": call.request.model}
        yield refusal(call.stamp, Kind.ROUTING_MISS, "withheld_tool", reason, **about)


def _call_event(call: OpenCall, ending: Ending) -> CallEvent:
    usage, is_estimate = _usage(call, ending)
    delivery = call.delivery
    return CallEvent(
        *call.stamp.fields,
        call_id=new_id(call.started_at),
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
        layout=call.request.layout if call.entry else None,
        delivery=delivery.name,
        forced_tool=delivery.forced,
        needs_gateway=call.needs_ledger,
        cache_miss=call.reply.cache_miss,
        obstacle=delivery.obstacle or "",
        violations=tuple(name for name in ending.called if name in delivery.withheld),
        fault=call.fault,
    )


def _advice_event(call: CallEvent, model: str, usage: Usage) -> CallEvent:
    """An advisor is billed at its own model's rates, so it is a call of its own."""
    toolless = {"tools_offered": 0, "tools_sent": 0, "withheld_tokens": 0, "violations": ()}
    return replace(
        call,
        call_id=new_id(call.at),
        model=model,
        usage=usage,
        layout=None,
        obstacle="",
        **toolless,
    )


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
