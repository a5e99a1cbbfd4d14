"""Running one tool call, so that whatever the tool does, the model gets a result it can read."""

import asyncio
import json
import logging
from copy import deepcopy
from traceback import format_exception_only
from typing import Any

from pydantic_core import to_jsonable_python

from runtime.tools.base import Tool, ToolContext, ToolResult

logger = logging.getLogger(__name__)

MAX_RESULT_CHARS = 100_000
_MAX_REPLY_CHARS = 300_000  # Results stay in the history, which must still fit the model.
_EXCERPT_CHARS = 2_000


async def run_tool(
    tool: Tool,
    arguments: dict[str, Any] | str,
    context: ToolContext,
    timeout: float,
    calls: int = 1,
) -> ToolResult:
    """Raises only when the caller is cancelled. `calls` is how many its reply has made."""
    if isinstance(arguments, str):
        return _error("The tool was not run, because its arguments were not a valid JSON object.")
    limit = min(MAX_RESULT_CHARS, _MAX_REPLY_CHARS // calls)
    # A task of its own, so that a tool which ignores cancellation is left behind.
    attempt = asyncio.create_task(_attempt(tool, arguments, context, limit))
    try:
        await asyncio.wait([attempt], timeout=timeout)
    finally:
        attempt.cancel()
    if attempt.done() and not attempt.cancelled():
        return attempt.result()
    what = "was cancelled" if attempt.done() else f"gave no result within {timeout:g} seconds"
    logger.warning("Tool %s of tenant %s %s", tool.name, context.tenant, what)
    return _error(f"The tool {what}. It may still have acted, so check before calling it again.")


async def _attempt(
    tool: Tool, arguments: dict[str, Any], context: ToolContext, limit: int
) -> ToolResult:
    failure = "The tool failed with"
    try:
        value = await tool.call(deepcopy(arguments), context)
        failure = "The tool ran, but its result cannot be written as JSON:"
        return _result_of(value, limit)
    except (asyncio.CancelledError, GeneratorExit):
        raise
    except BaseException as error:  # SystemExit would stop the event loop if it left this task.
        logger.warning("Tool %s of tenant %s failed", tool.name, context.tenant, exc_info=True)
        return _error(f"{failure} {''.join(format_exception_only(error))[:_EXCERPT_CHARS].strip()}")


def _result_of(value: object, limit: int) -> ToolResult:
    content, is_error = value if isinstance(value, ToolResult) else (value, False)
    text = content if isinstance(content, str) else _json(content)
    if len(text) > limit:
        return _error(
            f"The tool ran, but its {'error' if is_error else 'result'} has {len(text):,} "
            f"characters, over the limit of {limit:,}. It begins:\n"
            f"{text[:_EXCERPT_CHARS]}"
        )
    if is_error:
        return _error(text if text.strip() else "The tool failed, and gave no reason.")
    return ToolResult(_encodable(text))


def _json(value: object) -> str:
    # Pydantic's own writer refuses lone surrogates. NaN and Infinity are not JSON, so become text.
    plain = json.loads(json.dumps(to_jsonable_python(value, fallback=str)), parse_constant=str)
    return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))


def _error(text: str) -> ToolResult:
    return ToolResult(_encodable(text), is_error=True)


def _encodable(text: str) -> str:
    """Lone surrogates, as in a badly encoded file name, become U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
