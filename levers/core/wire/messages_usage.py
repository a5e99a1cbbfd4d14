"""Usage as Anthropic Messages reports it."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from levers.core.usage import TOKEN_KINDS, Usage
from levers.core.wire.base import MOST_CALLS, Reply
from levers.core.wire.decoding import as_name


class _CacheCreation(Struct):
    ephemeral_1h_input_tokens: int | None = None


class _ServerTools(Struct):
    web_search_requests: int | None = None


class UsageReport(Struct):
    type: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation: _CacheCreation | None = None
    server_tool_use: _ServerTools | None = None
    service_tier: str | None = None
    speed: str | None = None
    iterations: "list[UsageReport] | None" = None


def read_usage(report: UsageReport, reply: Reply) -> None:
    """Each report is a running total: it replaces what it gives, and nulls change nothing."""
    changes = _given(report)
    # Compaction and advice are both billed, and both left out of the totals.
    steps = [(step, Usage(**_given(step))) for step in report.iterations or ()]
    for step, usage in steps:
        if step.type == "compaction":
            for kind in changes.keys() & TOKEN_KINDS:
                changes[kind] += getattr(usage, kind)
    if steps:
        advice = [(as_name(s.model), usage) for s, usage in steps if s.type == "advisor_message"]
        reply.advisors = [step for step in advice[:MOST_CALLS] if step[1].is_possible]
    reply.set_usage(replace(reply.usage or Usage(), **changes))


def _given(report: UsageReport) -> dict[str, Any]:
    values = {
        "uncached": report.input_tokens,
        "cache_read": report.cache_read_input_tokens,
        "cache_write": report.cache_creation_input_tokens,
        "output": report.output_tokens,
        "cache_write_1h": report.cache_creation and report.cache_creation.ephemeral_1h_input_tokens,
        "web_searches": report.server_tool_use and report.server_tool_use.web_search_requests,
        "service_tier": report.service_tier,
        "speed": report.speed,
    }
    return {name: value for name, value in values.items() if value is not None}
